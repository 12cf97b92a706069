"""argparse as every command uses it: operands anywhere, no abbreviations, errors of one line."""

import argparse
import re
import textwrap
from typing import Any, Callable, Collection, Dict, List, Optional, Sequence, TypeVar

from hwcheck import __version__, values
from hwcheck.cli import console
from hwcheck.engine.runner import DEFAULT_TIMEOUT
from hwcheck.errors import InputError
from hwcheck.text import shorten, suggestion

ANY_NUMBER = float("inf")
VERDICT_CODES = "0 if ready, 1 if not ready, 2 for bad input, 3 if it could not tell"
_WIDTH = 80
_OPTION = re.compile(r"-\D")


class Arguments(argparse.Namespace):
    """A parsed command line. Each command's subclass declares its options."""

    operands: List[str]


A = TypeVar("A", bound=Arguments)


class Parser(argparse.ArgumentParser):
    """Declare no positional: Python 3.6 cannot intermix them, so operands are what is left over.

    `examples` has each command line under what it does. `more` follows them, as it is.
    """

    def __init__(
        self,
        usage: str,
        about: str,
        max_operands: float = 0,
        examples: Optional[Dict[str, str]] = None,
        exit_codes: str = "",
        more: str = "",
    ) -> None:
        self.examples = examples or {}
        shown = "".join(f"\n  # {what}\n  {line}" for what, line in self.examples.items())
        parts = (textwrap.fill(about, _WIDTH), shown and f"examples:{shown}", more)
        super().__init__(
            "hwcheck",
            usage,
            "\n\n".join(filter(None, parts)),
            textwrap.fill(f"Exit codes: {exit_codes}.", _WIDTH) if exit_codes else None,
            formatter_class=lambda prog: _Formatter(prog, width=_WIDTH, max_help_position=26),
            add_help=False,
        )
        self.max_operands = max_operands
        self._negative_number_matcher = re.compile(r"-\d")  # -1.toml is a value, as -1 is.
        self._optionals.title = "options"
        self.add_argument("-h", "--help", action="help", help="show this help")
        self.add_argument(
            "--version",
            action="version",
            version=f"hwcheck {__version__}",
            help="print hwcheck's version",
        )

    @property
    def flags(self) -> Dict[str, argparse.Action]:
        return {flag: action for action in self._actions for flag in action.option_strings}

    def parse(self, words: Sequence[str], into: A) -> A:
        """Returns `into`, filled. Raises InputError, or SystemExit after --help or --version."""
        end = words.index("--") if "--" in words else len(words)
        self._check_spelling(words[:end])
        _, operands = self.parse_known_args(words[:end], into)
        into.operands = [*operands, *words[end + 1 :]]
        if len(into.operands) > self.max_operands:
            raise InputError(f"unexpected '{shorten(into.operands[-1], 60)}'; usage: {self.usage}")
        return into

    def _check_spelling(self, words: Sequence[str]) -> None:
        """Refuses what argparse would misread, such as -only, which it takes for `-o nly`."""
        for before, word in zip(["", *words], words):
            if not _OPTION.match(word):
                continue
            flag, equals, value = word.partition("=")
            if before in self.flags and self.flags[before].nargs is None:
                raise self._lacks_value(before)
            if flag not in self.flags:
                hint = suggestion(flag, [name for name in self.flags if name.startswith("--")])
                raise InputError(f"unknown option '{shorten(flag, 60)}'{hint}")
            if equals and self.flags[flag].nargs == 0:
                raise InputError(f"{flag} takes no value")
            if equals and value in ("", "--"):
                raise self._lacks_value(flag)
            if self.flags[flag].dest in ("help", "version"):
                break

    def _lacks_value(self, flag: str) -> InputError:
        name = self.flags[flag].option_strings[-1]
        return InputError(f"{name} needs a value: {name}={self.flags[flag].metavar}")

    def error(self, message: str) -> Any:
        missing = re.fullmatch(r"argument (?:-\w/)?(\S+): expected one argument", message)
        raise self._lacks_value(missing.group(1)) if missing else InputError(message)

    def _get_value(self, action: argparse.Action, word: str) -> Any:
        """Keeps the message of a type's ValueError, and suggests the nearest of the choices."""

        def convert(word: str) -> Any:
            if action.choices:
                return values.one_of(word, list(action.choices), str(action.metavar).lower())
            return action.type(word) if callable(action.type) else word

        return values.converted(action.option_strings[-1], word, convert)

    def _print_message(self, message: str, file: Any = None) -> None:
        console.write(message)


def add_format(add: Callable[..., object], names: Collection[str], default: str = "text") -> None:
    about = f"what to print: {', '.join(names)}; {default} by default"
    add("--format", metavar="FORMAT", choices=names, default=default, help=about)


def add_anchor(add: Callable[..., object], about: str) -> None:
    add("--anchor", metavar="EVENT", action=Many, help=about)


def add_metrics(add: Callable[..., object]) -> None:
    about = "flops, memory, cache, branch, energy, or a recipe from the spec"
    add("--metrics", metavar="METRIC,...", action=Many, help=about)


def add_timeout(add: Callable[..., object], about: str) -> None:
    add("--timeout", metavar="SECONDS", type=values.seconds, default=DEFAULT_TIMEOUT, help=about)


class Many(argparse._AppendAction):
    """For a repeatable option: its values as a list, which is empty if it is not given."""

    def __init__(self, **options: Any) -> None:
        super().__init__(default=[], **options)


class Once(argparse.Action):
    """For --spec: if the last one won, requirements would be dropped in silence."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: Optional[str] = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            raise InputError(f"{flag} is given twice")
        setattr(namespace, self.dest, value)


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def add_usage(self, usage: Any, actions: Any, groups: Any, prefix: Any = None) -> None:
        super().add_usage(usage, actions, groups, "Usage: ")

    def _format_action_invocation(self, action: argparse.Action) -> str:
        """Returns `-o, --output FILE`, as Python 3.13 does."""
        value = self._format_args(action, "") if action.nargs != 0 else ""
        return f"{', '.join(action.option_strings)} {value}".rstrip()
