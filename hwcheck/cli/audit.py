"""`hwcheck audit`."""

import os
from typing import List, Optional, Tuple

from hwcheck import textfile
from hwcheck.campaign import labels
from hwcheck.campaign.audit import inputs, rendering
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.audit.readers import TOOLS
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
    f"Reads the results of {TOOLS}, merges the runs of each configuration, and flags what cannot "
    "be trusted. A FILE may be a folder, or - for standard input. Exits 0 if it found no fault, "
    "1 if it did, and 2 on bad input.",
    ANY_NUMBER,
)
add = PARSER.add_argument_group("what to expect").add_argument
add(
    "--expect",
    metavar="TREND",
    type=Trend,
    action=Many,
    help="such as 'cycles falls with cores'",
)
add_anchor(add, "an event that must agree between runs")
add(
    "--sockets",
    metavar="[HOST=]N",
    type=_sockets,
    action=Many,
    help="how many each node, or that host, has",
)
add("--pcp-config", metavar="FILE", help="pmdumptext's config, to find dropped columns")
add("--strict", action="store_true", help="warnings fail")

add = PARSER.add_argument_group("results").add_argument
add_format(add, [*rendering.FORMATS.values(), rendering.RUNS])
results.add_options(add)
add("--roofs", metavar="REPORT", action=Many, help="a report of the area performance, for the page")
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
