"""Small helpers for the text that people read."""

import difflib
from typing import Iterable, List, Optional, Sequence


def printable(text: str) -> str:
    """Returns one line with no control characters, so that a node cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def shorten(text: str, limit: int = 200) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."


def last_line(text: str) -> str:
    """Returns the last line of a program's output, where most say what went wrong."""
    lines = text.strip().splitlines()
    return shorten(lines[-1].strip()) if lines else ""


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def amount(value: float, unit: Optional[str] = None, digits: int = 4) -> str:
    """Returns "98.25 GB/s". A number of up to 15 digits keeps all before the point."""
    form = ".0f" if 10**digits <= abs(value) + 0.5 < 1e15 else f".{digits}g"
    return f"{value:{form}} {unit or ''}".rstrip()


def listed(words: Sequence[str], limit: int = 6) -> str:
    shown = ", ".join(words[:limit])
    return shown if len(words) <= limit else f"{shown} and {len(words) - limit} more"


def set_name(number: int) -> str:
    """Returns A to Z for 0 to 25, then AA, AB and so on."""
    before, letter = divmod(number, 26)
    return (set_name(before - 1) if before else "") + chr(ord("A") + letter)


def near(word: str, choices: Iterable[str], most: int) -> List[str]:
    """Returns the choices that are close to the word, the closest first."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    matches = difflib.get_close_matches(word.lower()[:200], list(by_lower_case), n=most)
    return [by_lower_case[match] for match in matches]


def nearest(word: str, choices: Iterable[str]) -> Optional[str]:
    return next(iter(near(word, choices, 1)), None)


def did_you_mean(word: str, choices: Iterable[str], most: int = 1) -> str:
    """Returns "; did you mean ...?", or "" if no choice is near."""
    matches = " or ".join(f"'{match}'" for match in near(word, choices, most))
    return f"; did you mean {matches}?" if matches else ""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Returns the end of an error message: the nearest choice, or else a list of them."""
    known = list(choices)
    return did_you_mean(word, known) or (f"; choose from {listed(known, 20)}" if known else "")
