"""`hwcheck report`."""

import gc
from typing import List

from hwcheck import api
from hwcheck.cli import output
from hwcheck.cli.parser import ANY_NUMBER, VERDICT_CODES, Parser
from hwcheck.errors import InputError

PARSER = Parser(
    "hwcheck report FILE... [OPTION...]",
    "Shows reports that were saved with `hwcheck -o FILE.json`, merged into one and in any "
    "format. A FILE may be a folder of .json files, or - for standard input.",
    ANY_NUMBER,
    examples={
        "Show every check of a saved report": "hwcheck report node.json --verbose",
        "Merge two reports into one web page": "hwcheck report rack.json again.json -o rack.html",
    },
    exit_codes=VERDICT_CODES,
)
output.add_options(PARSER)


def main(words: List[str]) -> int:
    return output.with_nagios_exit_codes(_main, words)


def _main(words: List[str]) -> int:
    options = PARSER.parse(words, output.OutputArguments())
    if not options.operands:
        raise InputError(f"name the reports to read: {PARSER.usage}")
    output.prepare(options)
    gc.disable()  # Nothing that is read becomes garbage before the program ends.
    return output.deliver(api.load(*options.operands), options)
