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
    "Checks the node, runs the command once for each set of events, and merges and audits the "
    "results. Under srun or mpirun it counts each rank. Started again, it goes on where it "
    "stopped. It passes on the command's status, and exits 125 if it refuses, fails or cannot "
    "trust the result.",
    ANY_NUMBER,
)
add = PARSER.add_argument_group("what to count").add_argument
add(
    "-e",
    "--events",
    metavar="EVENT,...",
    action=Many,
    help="events to split into sets; else the spec's",
)
add_metrics(add)
add_anchor(add, "an event to put in every set; repeatable")
add("--spec", metavar="FILE", action=Once, help="the sets, and what else the node must pass")
add(
    "--set",
    metavar="NAME",
    dest="set_name",
    help="run just this set, once, as a prefix for the command",
)
add(
    "--with",
    metavar="WAY",
    dest="source",
    choices=("perf", "papi", "craypat"),
    help="who counts: perf, papi or craypat",
)
add(
    "--figure",
    metavar="NAME=PATTERN",
    type=figures.parse,
    action=Many,
    help="a number that the command prints, as 'triad=Triad: +([0-9.]+)'; repeatable",
)

add = PARSER.add_argument_group("how to run").add_argument
add("--repeat", metavar="N", type=_count, default=1, help="runs of each set; 1 by default")
add("--copies", metavar="N", type=_count, default=1, help="copies of the command that run at once")
add(
    "--baseline",
    metavar="N",
    type=_count,
    default=0,
    help="further runs that count nothing, for the time",
)
add(
    "--warmup",
    metavar="N",
    type=lambda word: 0 if word == "0" else _count(word),
    default=0,
    help="runs that come first and are left out of the result",
)
add("-q", "--quiet", action="store_true", help="keep the command's output without showing it")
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
    help="count a launcher and all below it on this node as one command",
)

add = PARSER.add_argument_group("results").add_argument
add(
    "--results",
    metavar="DIR",
    default="hwcheck-results",
    help="the campaign's folder; hwcheck-results by default",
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
