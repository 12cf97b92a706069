"""`hwcheck run`."""

import functools
import shlex
from typing import List

from hwcheck import values
from hwcheck.campaign import figures
from hwcheck.campaign.run import driver
from hwcheck.campaign.run.settings import Console, Files, Settings, described, status_of
from hwcheck.cli import console, results
from hwcheck.cli.parser import ANY_NUMBER, Arguments, Many, Once, Parser, add_anchor, add_metrics
from hwcheck.errors import InputError

_count = functools.partial(values.whole_number, limit=10_000)


def _launcher(text: str) -> List[str]:
    words = shlex.split(text)
    if not words:
        raise ValueError("it names no launcher")
    return words


PARSER = Parser(
    "hwcheck run [OPTION...] -- [LAUNCHER ...] COMMAND...",
    "Measures a command. It checks the node, runs the command once for each set of events that "
    "fits the counters, merges the results, and flags any that cannot be trusted. Under srun or "
    "mpirun it counts each rank. If it is interrupted, give the same line again and it goes on "
    "where it stopped.",
    ANY_NUMBER,
    examples={
        "FLOP/s and energy of an MPI program, over five repeats": (
            "hwcheck run --metrics flops,energy --repeat 5 -- srun ./solver"
        ),
        "Count events of your choice, and save a table": (
            "hwcheck run -e cycles,branch-misses --label size=2 -o out.csv -- ./solver 2"
        ),
    },
    exit_codes="the command's own, or 125 if hwcheck refuses to run it, fails, or cannot trust "
    "the result",
)
add = PARSER.add_argument_group("what to count").add_argument
add(
    "-e",
    "--events",
    metavar="EVENT,...",
    action=Many,
    help="the events to count; by default those of the spec",
)
add_metrics(add)
add_anchor(
    add, "an event to count in every set, to show that the runs did the same work; repeatable"
)
add(
    "--spec",
    metavar="FILE",
    action=Once,
    help="a spec with the sets of events, and any checks that the node must pass first",
)
add(
    "--set",
    metavar="NAME",
    dest="set_name",
    help="count only this set, in one run, and merge nothing",
)
add(
    "--with",
    metavar="WAY",
    dest="source",
    choices=("perf", "papi", "craypat"),
    help="what to count with: perf, papi or craypat",
)
add(
    "--figure",
    metavar="NAME=PATTERN",
    type=figures.parse,
    action=Many,
    help="record a number that the command prints, as in 'triad=Triad: +([0-9.]+)'; repeatable",
)

add = PARSER.add_argument_group("how to run").add_argument
add(
    "--repeat",
    metavar="N",
    type=_count,
    default=1,
    help="how many times to run each set; 1 by default",
)
add("--copies", metavar="N", type=_count, default=1, help="run N copies of the command at once")
add(
    "--baseline",
    metavar="N",
    type=_count,
    default=0,
    help="add N runs without counters, to time the command by itself",
)
add(
    "--warmup",
    metavar="N",
    type=lambda word: 0 if word == "0" else _count(word),
    default=0,
    help="begin with N runs that are left out of the result",
)
add("-q", "--quiet", action="store_true", help="save the command's output, but do not show it")
add("--no-check", action="store_true", help="do not check the node first")
add(
    "--launcher",
    metavar="'WORDS'",
    type=_launcher,
    default=[],
    help="the launcher and its options, where hwcheck cannot tell them from the program",
)
add(
    "--allow-launcher",
    action="store_true",
    help="count the launcher and all that it starts on this node as one command, not rank by rank",
)

add = PARSER.add_argument_group("results").add_argument
add(
    "--results",
    metavar="DIR",
    default="hwcheck-results",
    help="the folder that keeps all runs; hwcheck-results by default",
)
results.add_options(add)
add("-v", "--verbose", action="store_true", help="list every finding and counter")


def main(words: List[str]) -> int:
    """Returns 125 for every failure of ours, so that no other status passes for the command's."""
    try:
        files = Files(results.check_outputs, results.save, console.save)
        return driver.measure(_settings(words), Console(console.complain, console.tell), files)
    except Exception as error:
        console.complain(described(error))
        return status_of(error)


def _settings(words: List[str]) -> Settings:
    options = vars(PARSER.parse(words, Arguments()))
    argv = options.pop("operands")
    if not argv:
        raise InputError(f"give the command to measure; usage: {PARSER.usage}")
    return Settings(argv, **options)
