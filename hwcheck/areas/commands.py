"""The area `commands`: a site's own checks."""

import math
import re
from functools import partial
from typing import Any, Dict, Iterator, List, Optional, Pattern

from hwcheck import patterns
from hwcheck.engine import as_root, bounds, causes
from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.engine.job import shells
from hwcheck.engine.outcome import Cause, Fix, Measured, Outcome, absent, failed, passed, unknown
from hwcheck.errors import InputError
from hwcheck.model import HIGHER, LOWER, Finding
from hwcheck.node.proc import programs, shell_input
from hwcheck.spec.fields import Bounded, Flag, Integer, ListOf, Number, OneOf, Text
from hwcheck.text import amount, last_line, shorten

DEFAULT_SECONDS = 30
_NUMBER = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_ONLY_A_NUMBER = rf"^[ \t]*({_NUMBER})[ \t\r]*$"
_VALUE_KEYS = ("value", "unit", "better", "min", "max")

COMMAND = Check("commands.command", "A site's command ends in time, as expected")

COMMAND_FAILED = Cause(
    "command-failed",
    "a site's command ends with the wrong exit status",
    "A command under [[commands]] ran in the job's environment, and its status was not the one "
    "that the spec expects.",
    Fix(user="Run the command by hand in the job's environment."),
)
COMMAND_OUTPUT = Cause(
    "command-output",
    "a site's command prints the wrong output",
    "Its output lacks what `output` asks for, or holds what `not_output` forbids. Both are "
    "regular expressions, sought in standard output and standard error. They are Python's, with "
    "grep's classes such as `[[:space:]]`.",
    Fix(user="Run the command by hand in the job's environment, and compare its output."),
)
COMMAND_LATE = Cause(
    "command-late",
    "a site's command misses its deadline",
    f"It was ended after its `timeout`, which is {DEFAULT_SECONDS} seconds by default.",
    Fix(user="Find what it waits for, or raise its `timeout`."),
)
NO_COMMANDS = Cause(
    "no-commands",
    "the spec has no commands",
    "The area `commands` is required, but there is nothing for it to run.",
    Fix(user="Add a [[commands]] table with `run`, or do not require the area."),
)


def check(context: Context) -> Iterator[Finding]:
    if not context.required:
        return
    if not context.table:
        yield context.attempt(COMMAND, lambda: absent(NO_COMMANDS, "the spec has no [[commands]]"))
    for entry in context.table:
        yield context.attempt(COMMAND, partial(_judge, context, entry), _name(entry))


def _name(entry: Dict[str, Any]) -> str:
    return str(entry.get("name") or entry["run"])


def _judge(context: Context, entry: Dict[str, Any]) -> Outcome:
    if entry.get("intrusive") and context.plan.passive:
        return unknown(causes.PASSIVE, "not tried with --passive")
    node, seconds = context.node, entry.get("timeout", DEFAULT_SECONDS)
    shell = shells.shell_words(entry.get("shell") or _default_shell(context))
    as_root.vet_text([entry["run"]], node.env, shell)
    done = node.probe(shell_input.run_text, shell, entry["run"], env=node.env, seconds=seconds)
    fix = Fix(user=entry.get("fix", ""))
    said = last_line(done.stderr) or last_line(done.stdout)
    ending = f": {said}" if said else ""
    expected = entry.get("status", 0)
    if done.timed_out:
        return failed(COMMAND_LATE, f"did not finish in {seconds:g} s{ending}", fix)
    if done.status != expected:
        return failed(COMMAND_FAILED, f"{done.ending}, not {expected}{ending}", fix)
    fault = _judge_output(entry, done, fix)
    if fault or not any(key in entry for key in _VALUE_KEYS):
        return fault or passed(done.ending)
    return _judge_value(entry, done, fix)


def _default_shell(context: Context) -> str:
    """Returns bash or sh, not the job's shell, so that a command means the same for all users."""
    return "/bin/bash" if context.node.exists("/bin/bash") else "/bin/sh"


def _judge_output(entry: Dict[str, Any], done: programs.Completed, fix: Fix) -> Optional[Outcome]:
    streams = (done.stdout, done.stderr)
    wanted, forbidden = entry.get("output"), entry.get("not_output")
    if wanted and not any(_pattern(wanted).search(text) for text in streams):
        ending = _how_it_ends(done)
        return failed(COMMAND_OUTPUT, f"its output lacks /{shorten(wanted)}/; {ending}", fix)
    for text in streams if forbidden else ():
        match = _pattern(str(forbidden)).search(text)
        if match:
            line = text[text.rfind("\n", 0, match.start()) + 1 :].partition("\n")[0]
            return failed(COMMAND_OUTPUT, f"it printed: {shorten(line)}", fix)
        if len(text.encode()) >= programs.MAX_OUTPUT:
            limit = f"{programs.MAX_OUTPUT >> 20} MiB"
            return unknown(COMMAND_OUTPUT, f"only the first {limit} of its output were searched")
    if forbidden and any(map(_pattern(patterns.with_word_edges(forbidden)).search, streams)):
        advice = Fix(user=r"In `not_output`, write \b for a word's edge, or < and > for the signs.")
        return unknown(COMMAND_OUTPUT, r"`not_output` matches if \< and \> are word edges", advice)
    return None


def _judge_value(entry: Dict[str, Any], done: programs.Completed, fix: Fix) -> Outcome:
    pattern, streams = entry.get("value", _ONLY_A_NUMBER), (done.stdout, done.stderr)
    if any(len(text.encode()) >= programs.MAX_OUTPUT for text in streams):
        return unknown(COMMAND_OUTPUT, "its output is too long to be searched for a value")
    found = {word.strip() for text in streams for word in _pattern(pattern).findall(text)}
    if not found:
        what = f"/{shorten(pattern)}/" if "value" in entry else "a line with only a number"
        return failed(COMMAND_OUTPUT, f"its output lacks {what}; {_how_it_ends(done)}", fix)
    if len(found) > 1:  # To pick one would leave the others unbounded.
        advice = Fix(user="Make `value` match one number, or have the command print the worst.")
        return unknown(COMMAND_OUTPUT, f"it printed {len(found)} different values", advice)
    word = found.pop()
    if not (re.fullmatch(_NUMBER, word) and math.isfinite(float(word))):
        return failed(COMMAND_OUTPUT, f"its value is no number: '{shorten(word, 60)}'", fix)
    measured = Measured(float(word), entry.get("unit", ""), entry.get("better"))
    breach = bounds.breach(measured.value, measured.unit, entry)
    if breach:
        return failed(bounds.OUT_OF_BOUNDS, breach, fix).with_value(measured)
    return passed(amount(measured.value, measured.unit)).with_value(measured)


def _how_it_ends(done: programs.Completed) -> str:
    said = last_line(done.stdout) or last_line(done.stderr)
    return f"it ends with: {said}" if said else "there is none"


def _value_pattern(text: str) -> None:
    if _pattern(text).groups > 1:
        raise ValueError("it may have one group, around the number; write others as (?:...)")


def _pattern(text: str) -> Pattern[str]:
    try:
        return patterns.for_text(text)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None


class _Commands(ListOf):
    def _validate_content(self, value: List[Any], where: str) -> None:
        super()._validate_content(value, where)
        names = list(map(_name, value))
        for number, name in enumerate(names):
            if name in names[:number]:
                first = names.index(name) + 1
                raise InputError(f"{where}[{number + 1}] needs another name than {where}[{first}]")


AREA = Area(
    "commands",
    check,
    _Commands(
        Bounded(
            {
                "name": Text("Its name in the report; by default the command itself"),
                "run": Text("The command, run in the job's environment and folder"),
                "shell": Text("By default bash, else sh", parse=shells.shell_words),
                "status": Integer("The exit status that it must have; by default 0", 0, 255),
                "output": Text(
                    "A regular expression that must be found in its output", parse=_pattern
                ),
                "not_output": Text(
                    "A regular expression that must not be found in its output", parse=_pattern
                ),
                "timeout": Number(f"Seconds; by default {DEFAULT_SECONDS}", 0.01, 86400),
                "intrusive": Flag("It takes counters or loads a CPU, so --passive leaves it out"),
                "fix": Text("What to tell the user when it fails"),
                "value": Text(
                    "A regular expression whose group captures a number from its output; by "
                    "default a line with only a number",
                    parse=_value_pattern,
                ),
                "unit": Text("That number's unit"),
                "better": OneOf(
                    (HIGHER, LOWER),
                    "Which way is better. The node is then compared with others of its hardware",
                ),
            },
            required=["run"],
        ),
        "A site's own checks",
    ),
    harmless_keys=(
        "name",
        "status",
        "output",
        "not_output",
        "timeout",
        "intrusive",
        "fix",
        *_VALUE_KEYS,
    ),
    subject_keys=("name", "run"),
    bears_on={"fix": "", "intrusive": ""},
)
