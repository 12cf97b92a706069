"""Finds the place in a command line at which hwcheck goes between a launcher and its program."""

import os
from typing import List, NamedTuple, Optional

from hwcheck.campaign.run.settings import Settings
from hwcheck.errors import InputError
from hwcheck.node import Node
from hwcheck.shell import launch_line
from hwcheck.shell.launch_line import BrokenLine, CannotSplit
from hwcheck.shell.program_names import starts_ranks
from hwcheck.shell.sole_launcher import launcher_in

_SAY_WHERE = "Say where the program begins: hwcheck run --launcher '{} ...' -- PROGRAM"


class LaunchWords(NamedTuple):
    """`trial` is `launcher` without the options that would use the run's input or output files."""

    name: str
    launcher: List[str]
    trial: List[str]
    program: List[str]


def find(node: Node, settings: Settings) -> Optional[LaunchWords]:
    """Returns the parts of the line, or None if it is to be counted as it is. Raises InputError."""
    if settings.launcher and settings.source == "craypat":
        raise InputError("with CrayPat the launcher is part of the command; drop --launcher")
    if settings.launcher:
        words = _as_given(settings.launcher, settings.argv)
    elif settings.source == "craypat" or settings.allow_launcher:
        return None
    else:
        found = _split(node, settings.argv)
        if not found:
            return None
        words = found
    if settings.copies > 1:
        raise InputError("--copies cannot be combined with a launcher; use its ranks")
    if ":" in words.program and starts_ranks(words.name):
        raise InputError(
            "the line starts several programs, with : between them. "
            "Put `hwcheck run --set A --` before each, or start them from one script"
        )
    return words


def _as_given(launcher: List[str], argv: List[str]) -> LaunchWords:
    program = argv[len(launcher) :] if argv[: len(launcher)] == launcher else argv
    if not program:
        raise InputError("the line names no program")
    name = next(filter(starts_ranks, launcher), launcher[0])
    return LaunchWords(os.path.basename(name), launcher, launcher, program)


def _split(node: Node, argv: List[str]) -> Optional[LaunchWords]:
    try:
        line, doubt = launch_line.split_at_launcher(argv), None
    except CannotSplit as error:
        line, doubt = None, error
    if line:
        trial = [word for step in line.steps for word in step.words]
        return LaunchWords(line.launcher or "", list(line.prefix), trial, list(line.command))
    name = launcher_in(node, argv)
    if not name:
        return None
    if isinstance(doubt, BrokenLine):
        raise InputError(str(doubt))
    if doubt and starts_ranks(name):
        reason = str(doubt).replace("cannot be rehearsed", "may change what the ranks run")
        raise InputError(f"{reason}. {_SAY_WHERE.format(name)}")
    advice = (
        f"Run hwcheck where the work runs: {name} ... hwcheck run"
        if not starts_ranks(name)
        else _SAY_WHERE.format(name)
    )
    raise InputError(
        f"this would count {name} and not the work that it starts. {advice}. "
        "If the work does run below it on this node, give --allow-launcher"
    )
