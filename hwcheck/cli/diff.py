"""`hwcheck diff`."""

import json
from typing import List

from hwcheck import api, values
from hwcheck.cli import console, diff_campaigns
from hwcheck.cli.parser import Parser
from hwcheck.errors import InputError
from hwcheck.report import changes

PARSER = Parser(
    "hwcheck diff OLD NEW",
    "Says which verdicts, checks, values and facts differ between two reports saved as JSON. "
    "Exits 0 if none do, and 1 if any does. Given two campaigns, it gives each figure's ratio, "
    "and exits 1 for a difference beyond the noise and the tolerance, or 3 if it cannot tell.",
    max_operands=2,
)
PARSER.add_argument(
    "--format", metavar="FORMAT", choices=("text", "json"), default="text", help="text or json"
)
PARSER.add_argument(
    "--tolerance",
    metavar="PERCENT",
    type=values.fraction,
    help="a smaller difference does not count; by default 5, or 5 to 10 for reports",
)
diff_campaigns.add_options(PARSER)


class _Arguments(diff_campaigns.CampaignArguments):
    format: str


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    if len(options.operands) < 2:
        raise InputError(f"name two reports or two campaigns: {PARSER.usage}")
    if diff_campaigns.applies(options):
        return diff_campaigns.main(options)
    old, new = map(api.load, options.operands)
    found = changes.between(old, new, options.tolerance)
    if options.format == "json":
        content = {"schema": 1, "changes": [change._asdict() for change in found]}
        console.write(json.dumps(content, indent=1) + "\n")
    else:
        console.write(changes.render(found, console.style()))
    return 1 if found else 0
