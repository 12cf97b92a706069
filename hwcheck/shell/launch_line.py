"""Splits a launch line into its launcher, wrappers, container and program. It runs nothing."""

import os
import re
from typing import Dict, Iterator, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck.shell import launch_options as options
from hwcheck.shell.launch_options import Grammar, grammar_of
from hwcheck.shell.program_names import CONTAINER_ENGINES, runs_a_command
from hwcheck.text import shorten

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_NOT_FOR_THE_PROBE = (options.INPUT, options.OUTPUT, options.OUTPUT_TREE, options.DROPPED)
_SHELL_KEYWORDS = ("time", "exec", "command")
_ONLY_PRINT = ("help", "version", "usage")


class CannotSplit(ValueError):
    """Where the program begins is not certain, or the line cannot be tried without running it."""


class ClosedContainer(CannotSplit):
    """The program runs in a container that only the real launch can enter."""


class BrokenLine(CannotSplit):
    """The real launch would fail too."""


class Option(NamedTuple):
    """`words` are the option and its values, as they stand on the line."""

    name: str
    meaning: str
    values: Sequence[str]
    words: Sequence[str]


class Step(NamedTuple):
    """One launcher, wrapper or container engine. `words` are those that the probe runs under."""

    program: str
    role: str
    words: Sequence[str]
    options: Sequence[Option]
    operands: Sequence[str] = ()
    is_of_the_shell: bool = False  # An assignment or a keyword, which needs no program.

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    def values(self, meaning: str) -> List[str]:
        return [each.values[0] for each in self.options if each.meaning == meaning]


class Container(NamedTuple):
    engine: str
    image: str


class Changes(NamedTuple):
    """What steps do to the folder and the environment. A value of None unsets."""

    folder: str
    variables: Dict[str, Optional[str]]
    clears: bool

    def applied_to(self, env: Dict[str, str]) -> Dict[str, str]:
        merged = {**({} if self.clears else env), **self.variables}
        return {name: value for name, value in merged.items() if value is not None}


class LaunchLine(NamedTuple):
    """`prefix` is all before the program, and `command` the program with its arguments."""

    prefix: Sequence[str]
    steps: Sequence[Step]
    command: Sequence[str]

    def step(self, role: str) -> Optional[Step]:
        return next((step for step in self.steps if step.role == role), None)

    def values(self, meaning: str) -> List[str]:
        return [value for step in self.steps for value in step.values(meaning)]

    @property
    def launcher(self) -> Optional[str]:
        step = self.step(options.LAUNCHER)
        return step.name if step else None

    @property
    def ranks(self) -> Optional[int]:
        """Returns the number that the line asks for, or None if it leaves that to the launcher."""
        counts = self.values(options.RANKS)
        return int(counts[-1]) or None if counts else None

    @property
    def container(self) -> Optional[Container]:
        step = self.step(options.CONTAINER)
        return Container(step.name, step.operands[0]) if step else None

    @property
    def oversubscribes(self) -> bool:
        """Returns whether the line asks for more ranks than CPUs to be allowed."""
        return any(
            option.meaning == options.OVERSUBSCRIBES
            or re.search(r"(?i):(oversubscribe|overload-allowed)", " ".join(option.values))
            for step in self.steps
            for option in step.options
        )

    @property
    def variables(self) -> Dict[str, Optional[str]]:
        return changes_of(self.steps).variables

    @property
    def folder(self) -> str:
        return changes_of(self.steps).folder


def split(words: Sequence[str]) -> LaunchLine:
    """Returns the parts of a line, given as the words that a shell would pass on.

    Raises CannotSplit.
    """
    rest = list(words)
    steps = list(_steps(rest))
    if not rest or not rest[0]:
        raise BrokenLine("the line names no program")
    line = LaunchLine(words[: len(words) - len(rest)], steps, rest)
    _refuse_doubts(line)
    return line


def split_at_launcher(words: Sequence[str]) -> Optional[LaunchLine]:
    """Returns the line with all that follows its launcher as the command, or None if it has none.

    Raises CannotSplit.
    """
    rest = list(words)
    steps: List[Step] = []
    for step in _steps(rest):
        steps.append(step)
        if step.role == options.LAUNCHER:
            if not rest or not rest[0]:
                raise BrokenLine("the line names no program")
            return LaunchLine(words[: len(words) - len(rest)], steps, rest)
    return None


def _steps(rest: List[str]) -> Iterator[Step]:
    """Takes one step after the other off `rest`."""
    assignments = _assignments(rest)
    if assignments:
        yield Step("", options.LEFT_OUT, (), assignments, is_of_the_shell=True)
    is_keyword = True
    while rest:
        grammar = grammar_of(rest[0])
        if not grammar:
            return
        is_keyword &= rest[0] in _SHELL_KEYWORDS
        yield _step(rest, grammar)._replace(is_of_the_shell=is_keyword)


def changes_of(steps: Sequence[Step]) -> Changes:
    folder, clears = "", False
    variables: Dict[str, Optional[str]] = {}
    for option in (option for step in steps for option in step.options):
        if option.meaning == options.FOLDER:
            folder = os.path.join(folder, option.values[0])
        elif option.meaning == options.CLEARS:
            variables, clears = {}, True
        elif option.meaning == options.UNSETS:
            variables[option.values[0]] = None
        elif option.meaning in (options.SETS, options.SETS_LIST):
            joined = "=".join(option.values)
            for each in joined.split(",") if option.meaning == options.SETS_LIST else [joined]:
                name, equals, value = each.partition("=")
                variables.update({name: value} if equals else {})
    return Changes(folder, variables, clears)


def _refuse_doubts(line: LaunchLine) -> None:
    name = os.path.basename(line.command[0])
    if _ASSIGNMENT.match(line.command[0]):
        variable = line.command[0].partition("=")[0]
        raise BrokenLine(f"{variable}=... would be run as the program; put `env` before it")
    if name in CONTAINER_ENGINES:
        raise ClosedContainer(f"hwcheck cannot look into a container of {name}")
    if runs_a_command(line.command):
        raise CannotSplit(f"{name} runs another program, and hwcheck does not know its options")
    for role in (options.LAUNCHER, options.CONTAINER):
        names = [step.name for step in line.steps if step.role == role]
        if len(names) > 1:
            raise CannotSplit(f"the line has one {role} inside another: {', '.join(names)}")
    if line.launcher and ":" in line.command:
        raise CannotSplit("the line starts several programs, with : between them")
    for image in line.values(options.IMAGE):
        raise ClosedContainer(f"only {line.launcher} can enter {shorten(image, 60)}")
    image = line.container.image if line.container else ""
    if "://" in image and not image.startswith("instance://"):
        raise ClosedContainer(f"{shorten(image, 60)} would have to be downloaded")
    for count in line.values(options.RANKS):
        if not re.fullmatch(r"[0-9]{1,9}", count):
            raise BrokenLine(f"'{shorten(count, 60)}' stands where the number of ranks should")


def _assignments(rest: List[str]) -> List[Option]:
    """Takes the leading NAME=VALUE words off `rest`."""
    found = []
    while rest and _ASSIGNMENT.match(rest[0]):
        word = rest.pop(0)
        found.append(Option("", options.SETS, [word], [word]))
    return found


def _step(rest: List[str], grammar: Grammar) -> Step:
    """Takes one program and its own words off `rest`."""
    program = rest.pop(0)
    name = os.path.basename(program)
    found = list(_options(name, grammar, rest))
    if grammar.subcommands:
        word = rest.pop(0) if rest else ""
        if word not in grammar.subcommands:
            refusal = ClosedContainer if grammar.role == options.CONTAINER else CannotSplit
            known = " or ".join(f"`{name} {each}`" for each in grammar.subcommands)
            raise refusal(f"`{name} {shorten(word, 60)}` cannot be rehearsed, only {known}")
        found += [Option(word, "", (), [word]), *_options(name, grammar, rest)]
    if name in ("env", "time"):
        found += _assignments(rest)
    operands = rest[: grammar.operands]
    del rest[: grammar.operands]
    kept = [word for each in found if each.meaning not in _NOT_FOR_THE_PROBE for word in each.words]
    words = [] if grammar.role == options.LEFT_OUT else [program, *kept, *operands]
    return Step(program, grammar.role, words, found, operands)


def _options(program: str, grammar: Grammar, rest: List[str]) -> Iterator[Option]:
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word == "--":
            yield Option("", "", (), [word])
            return
        for flag, attached in _unbundled(word, grammar):
            yield _option(program, grammar, flag, attached, rest)


def _unbundled(word: str, grammar: Grammar) -> Iterator[Tuple[str, Optional[str]]]:
    """Yields each option in the word, with the value that is attached to it."""
    if word.startswith("--") or not grammar.getopt or word == "-":
        flag, equals, value = word.partition("=")
        yield flag, value if equals else None
        return
    for place, letter in enumerate(word[1:], 2):
        # srun's -K1 and nice's -10 are one option each.
        if grammar.arity.get(letter) or word[place:].isdigit():
            yield f"-{letter}", word[place:] or None
            return
        yield f"-{letter}", None


def _option(
    program: str, grammar: Grammar, flag: str, attached: Optional[str], rest: List[str]
) -> Option:
    name = flag[2:] if flag.startswith("--") else flag[1:]
    meaning, arity = grammar.meaning.get(name, ""), grammar.arity.get(name)
    is_short = grammar.getopt and not flag.startswith("--")
    if meaning == options.REFUSED or name in _ONLY_PRINT:
        raise CannotSplit(f"{program} {flag} cannot be rehearsed")
    if grammar.getopt and not is_short and (len(name) < 2 or arity is None):
        # getopt takes the start of a name for the whole: --out=x would write to x.
        arity = None
        attached = None if any(each.startswith(name) for each in grammar.meaning) else attached
    if attached is not None and (arity is not None or not is_short):
        return Option(name, meaning, [attached], [flag + ("" if is_short else "=") + attached])
    if arity == options.NUMBER:
        arity = int(bool(rest) and rest[0].isdigit())
    elif arity == options.NAME_AND_VALUE:
        # With two dashes it may be PALS's, which takes one word.
        arity = 1 if rest and "=" in rest[0] else None if flag.startswith("--") else 2
    if arity is None:
        raise CannotSplit(f"hwcheck does not know {program}'s option {shorten(flag, 60)}")
    if len(rest) < arity:
        raise BrokenLine(f"{program} {flag} lacks its value")
    values = rest[:arity]
    del rest[:arity]
    return Option(name, meaning, values, [flag, *values])
