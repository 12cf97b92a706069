"""Lists the completions of a half-typed command line, from the commands' own parsers."""

from argparse import Action
from typing import Dict, Iterable, List, Tuple

from hwcheck import areas
from hwcheck.campaign import catalogue
from hwcheck.cli import COMMANDS, command_module
from hwcheck.cli.parser import Parser
from hwcheck.cli.shell_scripts import SCRIPTS
from hwcheck.hooks import KINDS
from hwcheck.proofs.metrics.recipes import METRICS

Offer = Tuple[str, Dict[str, str]]

NOTHING, FILES, FOLDERS, PROGRAMS, USERS = "nothing", "files", "folders", "programs", "users"
_KIND_BY_VALUE = {"FILE": FILES, "PATH": FILES, "DIR": FOLDERS, "PROGRAM": PROGRAMS}
# These take any text, so their parsers list no choices.
_USUAL_VALUES = {
    "via": (NOTHING, ("ssh", "slurm")),
    "engine": (PROGRAMS, ("podman", "docker", "apptainer", "singularity")),
    "user": (USERS, ()),
    "image": (FILES, ("self",)),
}


def parser_of(name: str) -> Parser:
    parser: Parser = command_module(name).PARSER
    return parser


def complete(words: List[str]) -> Offer:
    """Returns the kind of word that the shell may add, such as files, and our candidates."""
    typed = words[-1]
    # bash makes three words of --format=json.
    earlier = [word for word in words[:-1] if word != "="]
    if not earlier and not typed.startswith("-"):
        kind, offered = NOTHING, COMMANDS
    elif earlier and earlier[0] in COMMANDS:
        kind, offered = _within(earlier[0], earlier[1:], typed)
    else:
        kind, offered = _within("check", earlier, typed)
    return kind, {word: about for word, about in offered.items() if word.startswith(typed)}


def _within(name: str, earlier: List[str], typed: str) -> Offer:
    parser = parser_of(name)
    if "--" in earlier:
        return _operand(name, len(earlier) - earlier.index("--") - 1)
    valued = {flag: option for flag, option in parser.flags.items() if option.nargs != 0}
    flag, equals, value = typed.partition("=")
    if equals and flag in valued:
        kind, offered = _value(valued[flag], value)
        return kind, {f"{flag}={word}": about for word, about in offered.items()}
    if typed.startswith("-"):
        return _flags(parser)
    if earlier and earlier[-1] in valued:
        return _value(valued[earlier[-1]], typed)
    operands = sum(
        not word.startswith("-") and before not in valued
        for before, word in zip(["", *earlier], earlier)
    )
    return _operand(name, operands) if operands < parser.max_operands else _flags(parser)


def _flags(parser: Parser) -> Offer:
    return NOTHING, {each.option_strings[-1]: each.help or "" for each in parser.flags.values()}


def _value(option: Action, typed: str) -> Offer:
    if option.metavar == "AREA,...":
        return NOTHING, _in_a_list(typed, _plain(areas.NAMES))
    if option.metavar == "CAUSE,...":
        return NOTHING, _in_a_list(typed, _causes())
    if option.metavar == "METRIC,...":
        return NOTHING, _in_a_list(typed, _plain(METRICS))
    if option.dest in _USUAL_VALUES:
        kind, usual = _USUAL_VALUES[option.dest]
        return kind, _plain(usual)
    return _KIND_BY_VALUE.get(str(option.metavar), NOTHING), _plain(option.choices or ())


def _in_a_list(typed: str, offered: Dict[str, str]) -> Dict[str, str]:
    done, comma, _ = typed.rpartition(",")
    named = done.split(",")
    return {done + comma + word: about for word, about in offered.items() if word not in named}


def _operand(name: str, position: int) -> Offer:
    if name == "explain":
        checks = {check.id: check.proves for check in catalogue.CHECKS.values()}
        return NOTHING, {**_causes(), **checks}
    if name == "hook":
        return NOTHING, _plain(KINDS)
    if name == "completion":
        return NOTHING, _plain(() if position else SCRIPTS)
    if name == "run" and not position:
        return PROGRAMS, {}
    return (NOTHING if name == "plan" else FILES), {}


def _causes() -> Dict[str, str]:
    return {name: cause.title for name, cause in sorted(catalogue.CAUSES.items())}


def _plain(words: Iterable[str]) -> Dict[str, str]:
    return dict.fromkeys(words, "")
