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
    "Says what changed. For two reports saved as JSON, it lists the verdicts, checks, values and "
    "facts that differ. For two campaigns (folders that `hwcheck run` wrote), it gives the ratio "
    "of each figure, and says whether the change is more than noise.",
    max_operands=2,
    examples={
        "What changed on the nodes since they were accepted?": (
            "hwcheck diff baseline.json today.json"
        ),
        "Did the program get slower?": "hwcheck diff before/ after/ --only-worse",
    },
    exit_codes="0 if nothing differs, 1 if something does, 2 for bad input, 3 if it could not "
    "tell. In campaigns, only a difference beyond both the noise and the tolerance "
    "counts",
)
PARSER.add_argument(
    "--format", metavar="FORMAT", choices=("text", "json"), default="text", help="text or json"
)
PARSER.add_argument(
    "--tolerance",
    metavar="PERCENT",
    type=values.fraction,
    help="ignore smaller differences; by default 5 for campaigns, and 5 to 10 for reports",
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
