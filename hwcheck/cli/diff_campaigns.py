"""`hwcheck diff`, when it is given two campaigns."""

import glob
import json
import os
from typing import List, Optional

from hwcheck.campaign import records
from hwcheck.campaign.audit import inputs
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.audit.merge import TOLERANCE
from hwcheck.campaign.compare import text
from hwcheck.campaign.compare.comparison import Comparison, Question
from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Many, Parser
from hwcheck.errors import InputError
from hwcheck.text import listed


class CampaignArguments(Arguments):
    format: str
    tolerance: Optional[float]
    figure: List[str]
    higher_is_better: List[str]
    lower_is_better: List[str]
    only_worse: bool
    verbose: bool


def add_options(parser: Parser) -> None:
    add = parser.add_argument_group("for campaigns").add_argument
    add("--figure", metavar="NAME", action=Many, help="compare only this figure; repeatable")
    for way in ("higher", "lower"):
        about = f"a figure that is better when {way}; repeatable"
        add(f"--{way}-is-better", metavar="NAME", action=Many, help=about)
    add("--only-worse", action="store_true", help="exit 1 only for a change that may be worse")
    add("-v", "--verbose", action="store_true", help="show every configuration and figure")


def applies(options: CampaignArguments) -> bool:
    """Returns whether the operands are results of runs. Refuses these options for reports."""
    paths = options.operands
    is_ours = any(map(_is_in_a_campaign, paths))
    if (is_ours or all(map(os.path.exists, paths))) and not any(map(_is_report, paths)):
        return True
    if is_ours and not all(map(_is_report, paths)):
        raise InputError("name two campaigns or two reports, not one of each")
    if options.figure or options.higher_is_better or options.lower_is_better or options.only_worse:
        raise InputError("--figure, --only-worse and --...-is-better are for campaigns")
    return False


def _is_in_a_campaign(path: str) -> bool:
    return records.campaign_of(os.path.join(os.path.abspath(path), "")) is not None


def _is_report(path: str) -> bool:
    """Returns whether it starts like a report of nodes, or is a folder with one, or a pipe."""
    if os.path.isdir(path):
        files = glob.glob(os.path.join(glob.escape(path), "*.json"))
        return not _is_in_a_campaign(path) and any(map(_is_report, files))
    return records.is_report(path) if os.path.isfile(path) else os.path.exists(path)


def main(options: CampaignArguments) -> int:
    tolerance = TOLERANCE if options.tolerance is None else options.tolerance
    old, new = (_audit(path, max(tolerance, TOLERANCE)) for path in options.operands)
    stated = (options.figure, options.higher_is_better, options.lower_is_better)
    comparison = Comparison(old, new, Question(tolerance, *stated, options.only_worse))
    if options.format == "json":
        console.write(json.dumps(comparison.to_json(), indent=1) + "\n")
    else:
        console.write(text.render(comparison, console.style(options.verbose)))
    return comparison.exit_code


def _audit(path: str, tolerance: float) -> Audit:
    folder = os.path.dirname(path) or "."
    is_beside_runs = os.path.isfile(path) and os.path.exists(os.path.join(folder, records.MARKER))
    if is_beside_runs and os.path.basename(path).startswith("results."):
        raise InputError(f"{path} is a merged result; name the campaign's folder, {folder}")
    runs, passed_over = inputs.read([path], {})
    if passed_over:
        console.complain(f"found no results in {listed(passed_over)}")
    return Audit(runs, Expectations(tolerance=tolerance))
