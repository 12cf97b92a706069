"""`hwcheck audit`."""

import os
from typing import List, Optional, Tuple

from hwcheck import textfile
from hwcheck.campaign import labels
from hwcheck.campaign.audit import inputs, rendering
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.audit.readers import tools
from hwcheck.campaign.audit.trends import Trend
from hwcheck.cli import console, results
from hwcheck.cli.parser import ANY_NUMBER, Many, Parser, add_anchor, add_format
from hwcheck.errors import InputError
from hwcheck.proofs.pmdumptext_config import MAX_CONFIG_BYTES, Config
from hwcheck.report import loading
from hwcheck.text import listed, shorten, suggestion


def _sockets(text: str) -> Tuple[str, int]:
    host, _, number = text.rpartition("=")
    if not (number.isdecimal() and len(number) < 5 and int(number)):
        raise ValueError(f"'{shorten(text, 60)}' is not a number of sockets, or HOST=NUMBER")
    return host, int(number)


PARSER = Parser(
    "hwcheck audit [OPTION...] FILE...",
    "Turns saved measurements into one table, and flags the numbers that cannot be trusted. "
    f"It reads the results of {tools()}. A FILE may be a folder, or - for standard input.",
    ANY_NUMBER,
    examples={
        "Make a web page of what `hwcheck run` measured": (
            "hwcheck audit hwcheck-results -o results.html"
        ),
        "Merge two outputs of perf stat into one row": "hwcheck audit setA.txt setB.txt",
    },
    exit_codes="0 if it found no fault, 1 if it found one, 2 for bad input",
)
add = PARSER.add_argument_group("what to expect").add_argument
add(
    "--expect",
    metavar="TREND",
    type=Trend,
    action=Many,
    help="flag results that break this trend, such as 'cycles falls with cores'",
)
add_anchor(add, "an event whose count must agree between runs, to show that they did the same work")
add(
    "--sockets",
    metavar="[HOST=]N",
    type=_sockets,
    action=Many,
    help="how many sockets each node has, or that host",
)
add(
    "--pcp-config",
    metavar="FILE",
    help="the config that pmdumptext was given, to find columns that it dropped",
)
add("--strict", action="store_true", help="treat warnings as faults")

add = PARSER.add_argument_group("results").add_argument
add_format(add, [*rendering.FORMATS.values(), rendering.RUNS])
results.add_options(add)
add(
    "--roofs",
    metavar="REPORT",
    action=Many,
    help="a report from `hwcheck --only performance`, for the roofline plot on the HTML page",
)
add("-v", "--verbose", action="store_true", help="list every finding and counter")


class _Arguments(results.ResultArguments):
    expect: List[Trend]
    anchor: List[str]
    sockets: List[Tuple[str, int]]
    pcp_config: Optional[str]
    strict: bool
    format: str
    roofs: List[str]
    verbose: bool


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    if not options.operands:
        raise InputError(f"name the files to audit; usage: {PARSER.usage}")
    results.check_outputs(options.output)
    stated = Expectations(
        options.anchor,
        options.tolerance,
        options.expect,
        dict(options.sockets),
        _metrics(options.pcp_config) if options.pcp_config else [],
        options.strict,
        [loading.merged([path]) for path in options.roofs],
    )
    runs, passed_over = inputs.read(options.operands, labels.parse(options.label))
    if passed_over:
        console.complain(f"found no results in {listed(passed_over)}")
    read = {os.path.realpath(run.path) for run in runs} | set(map(os.path.realpath, options.roofs))
    for path, _ in options.output:
        if os.path.realpath(path) in read:
            raise InputError(f"--output {path} would overwrite results")
    known = {name for run in runs for name in run.counters}
    for anchor in options.anchor:
        if not any(f"{name}:".startswith(f"{anchor}:") or f"/{anchor}/" in name for name in known):
            raise InputError(f"--anchor: no run has '{anchor}'{suggestion(anchor, sorted(known))}")
    audit = Audit(runs, stated)
    try:
        console.write(rendering.render(audit, options.format, console.style(options.verbose)))
    finally:
        results.save(audit, options.output)
    return 0 if audit.trusted else 1


def _metrics(path: str) -> List[str]:
    config = Config(textfile.read_limited(path, MAX_CONFIG_BYTES, "the config"))
    unread = [fault for fault in config.faults if fault.startswith("line ")]
    if unread or not config.wanted:
        raise InputError(f"{path}: {unread[0] if unread else 'it names no metric'}")
    return [wanted.text for wanted in config.wanted]
