"""The command line. Each command is a module that parses, calls and prints."""

import importlib
import os
import signal
import sys
from types import ModuleType
from typing import List, Optional, Sequence

from hwcheck import secrets
from hwcheck.cli import console
from hwcheck.errors import InputError
from hwcheck.node import LiveNode, utf8_mode
from hwcheck.node.proc import child_process
from hwcheck.node.proc.isolation import describe_exception
from hwcheck.text import shorten, suggestion

BAD_INPUT, UNKNOWN = 2, 3
INTERRUPTED = 128 + signal.SIGINT

# Besides the check itself, which needs no command word.
COMMANDS = {
    "rehearse": "try a job's srun or mpirun line without running its program",
    "init": "draft a spec: the file that says what a job needs",
    "explain": "say what a cause in a report means, and how to fix it",
    "plan": "split events into sets that fit the counters",
    "run": "measure a program: events, FLOP/s, memory traffic, energy",
    "audit": "tabulate saved measurements, and flag those not to be trusted",
    "report": "show saved reports, merged and in any format",
    "diff": "compare two reports, or two campaigns of measured runs",
    "hook": "check a node for Slurm, Node Health Check or Prometheus",
    "save": "save parts of this node's /proc and /sys for a bug report",
    "pack": "write hwcheck as a single file, to copy to a cluster",
    "schema": "print the JSON Schema of reports",
    "completion": "print the completion script for bash, zsh or fish",
}


def main(argv: Optional[Sequence[str]] = None) -> int:
    _open_standard_streams()
    try:
        child_process.raise_when_terminated()
        if sys.version_info < (3, 7):
            utf8_mode.enter()
        return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except InputError as error:
        console.complain(str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except child_process.Terminated as terminated:
        return 128 + terminated.number
    except Exception as error:
        if isinstance(error, FileNotFoundError) and not LiveNode().working_folder():
            console.complain("the current folder has been removed; change to another")
            return BAD_INPUT
        console.complain(f"internal error, please report it: {describe_exception(error)}")
        return UNKNOWN
    finally:
        if argv is None:
            child_process.die_when_signalled()


def command_module(name: str) -> ModuleType:
    return importlib.import_module(f"hwcheck.cli.{name}")


def _dispatch(words: List[str]) -> int:
    secrets.known().hide_words(words)
    if words[:1] == ["help"]:
        words = [*words[1:2], "--help"]
    name = words.pop(0) if words and not words[0].startswith("-") else "check"
    if name != "check" and name not in COMMANDS:
        hint = suggestion(name, [*COMMANDS, "--version"])
        raise InputError(f"unknown command '{shorten(name, 60)}'{hint}")
    status: int = command_module(name).main(words)
    return status


def _open_standard_streams() -> None:
    """Opens /dev/null for any that the caller closed, or our first pipe would take its number."""
    for number in (0, 1, 2):
        try:
            os.fstat(number)
        except OSError:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
