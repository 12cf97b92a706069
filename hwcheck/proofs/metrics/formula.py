"""A recipe's formula: numbers, event names, brackets and + - * /, and nothing else."""

import math
import operator
import re
from functools import lru_cache
from typing import Dict, List, Mapping, NamedTuple, Optional, Tuple, Union

from hwcheck.text import shorten

MAX_LENGTH, MAX_EVENTS = 4000, 64
_OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
_RANKS = {"(": 0, "+": 1, "-": 1, "*": 2, "/": 2}
# Names have hyphens and slashes in them, so those two are operators only with blanks around them.
_WORDS = re.compile(r"[()+*]|[^\s()+*]+")
_NUMBER = re.compile(r"-?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]-?[0-9]+)?")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_.:=-]*(?:/[A-Za-z0-9_.,=-]+/[uk:]*)?")


class Formula(NamedTuple):
    """`steps` are its numbers, names and operators, in postfix order."""

    events: Tuple[str, ...]
    steps: Tuple[Union[float, str], ...]

    def value(self, counts: Mapping[str, float]) -> Optional[float]:
        """Returns the result, or None if it divides by 0 or is too large for a number."""
        stack: List[float] = []
        for step in self.steps:
            if not isinstance(step, str):
                stack.append(step)
            elif step not in _OPERATIONS:
                stack.append(float(counts[step]))
            else:
                right, left = stack.pop(), stack.pop()
                result = math.nan if step == "/" and not right else _OPERATIONS[step](left, right)
                if not math.isfinite(result):
                    return None
                stack.append(result)
        return stack[0]


@lru_cache(maxsize=256)
def parse(text: str) -> Formula:
    """Returns the formula. Raises ValueError with what is wrong in it."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a formula has at most {MAX_LENGTH} characters")
    steps: List[Union[float, str]] = []
    waiting: List[str] = []
    events: Dict[str, None] = {}
    wants_value = True
    for word in _WORDS.findall(text):
        if (word in _OPERATIONS or word == ")") == wants_value:
            raise _misplaced(f"'{shorten(word, 60)}'", wants_value)
        if word == "(":
            waiting.append(word)
        elif wants_value:
            steps.append(_operand(word, events))
        else:
            while waiting and _RANKS[waiting[-1]] >= _RANKS.get(word, 1):
                steps.append(waiting.pop())
            if word != ")":
                waiting.append(word)
            elif not waiting:
                raise ValueError("a ')' closes no bracket")
            else:
                waiting.pop()
        wants_value = word in _RANKS
    if wants_value:
        raise _misplaced("the end", wants_value)
    if "(" in waiting:
        raise ValueError("a '(' is not closed")
    if not 0 < len(events) <= MAX_EVENTS:
        raise ValueError(f"a formula names 1 to {MAX_EVENTS} events, not {len(events)}")
    return Formula(tuple(events), (*steps, *reversed(waiting)))


def _misplaced(what: str, wants_value: bool) -> ValueError:
    wanted = "a number or an event" if wants_value else "one of + - * /"
    return ValueError(f"{wanted} must come before {what}")


def _operand(word: str, events: Dict[str, None]) -> Union[float, str]:
    if _NUMBER.fullmatch(word) and math.isfinite(float(word)):
        return float(word)
    if not _NAME.fullmatch(word):
        hint = "; put blanks around - and /" if "-" in word or "/" in word else ""
        raise ValueError(f"'{shorten(word, 60)}' is no number and no event{hint}")
    events[word] = None
    return word
