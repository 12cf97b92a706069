"""Renders an audit in each format."""

import json
from typing import Dict, List, Optional, Tuple

from hwcheck import optional
from hwcheck.campaign.audit import table
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.derived import REMOTE_SHARE
from hwcheck.campaign.audit.merge import Row
from hwcheck.campaign.audit.spread import Spread, amount
from hwcheck.model import FAIL, WARN, Finding
from hwcheck.proofs.metrics.recipes import LOOSE, UNPROVEN
from hwcheck.report.page import BOLD, GREEN, RED, YELLOW, Page, Style
from hwcheck.text import counted, shorten

FORMATS = {".txt": "text", ".json": "json", ".csv": "csv", ".html": "html"}
# The CSV of single runs, and the ending that asks for it.
RUNS, RUNS_ENDING = "runs", ".runs.csv"
HTML_MODULE = "hwcheck.campaign.audit.html_page"
_PROOFS = {LOOSE: "  (loose proof)", UNPROVEN: "  (not proven)"}
_MAX_FINDINGS, _MAX_COUNTERS = 8, 40


def render(audit: Audit, name: str, style: Style) -> str:
    if name == "json":
        return json.dumps(audit.to_json(), indent=1) + "\n"
    if name == "csv":
        return table.render(audit)
    if name == RUNS:
        return table.render_runs(audit)
    if name == "html":
        return str(optional.need(HTML_MODULE, "HTML", "Jinja2").render(audit))
    page = Page(style)
    runs = sum(run.repeats for run in audit.runs)
    size = f" {counted(runs, 'run')} in {counted(len(audit.rows), 'configuration')}"
    status, verdict = audit.headline
    page.add(verdict.upper(), size, colour={FAIL: RED, WARN: YELLOW}.get(status, GREEN))
    add_causes(page, audit)
    for row in audit.rows:
        _add_row(page, row)
    page.gap()
    for where, each in audit.findings():
        if not each.cause and (style.verbose or not where):
            page.add(each.status, f"{each.label}: {each.summary}  {where}", colour=GREEN)
    return str(page).rstrip() + "\n"


def add_causes(page: Page, audit: Audit) -> None:
    causes = audit.causes()
    by_cause: Dict[str, List[Tuple[str, Finding]]] = {}
    for where, each in audit.raised():
        by_cause.setdefault(str(each.cause), []).append((where, each))
    for cause, found in by_cause.items():
        first = found[0][1]
        page.gap()
        colour = RED if first.status == FAIL else YELLOW
        page.add(f"{first.status.upper()} {cause}:", causes[cause].title, colour=colour)
        # Every run of a rotation has the node's warnings.
        is_once = not first.id.startswith("audit.")
        found = list({each.summary: ("", each) for _, each in found}.values()) if is_once else found
        shown = found if page.style.verbose else found[:_MAX_FINDINGS]
        for where, each in shown:
            page.add("-", ": ".join(filter(None, (where, each.subject, each.summary))), 2)
        if len(shown) < len(found):
            page.add("-", f"and {len(found) - len(shown)} more", 2)
        if first.fix:
            page.add_fix(first.fix, 2)


def _add_row(page: Page, row: Row) -> None:
    page.gap()
    about = "; ".join(filter(None, (counted(row.size, "run"), row.scope)))
    page.add(shorten(row.name, 80), f"({about})", colour=BOLD)
    # Every run of ours reads the node's NUMA counters, unasked.
    unasked = {name for run in row.runs if run.is_own for name in run.numa}
    unasked.update(n for n, each in row.figures.items() if n == REMOTE_SHARE and not each.max)
    figures, counters = (
        [pair for pair in own.items() if page.style.verbose or pair[0] not in unasked]
        for own in ({**dict.fromkeys(row.leading), **row.figures}, row.counters)
    )
    shown = counters if page.style.verbose else counters[:_MAX_COUNTERS]
    for name, spread in [*figures, *shown]:
        mean = amount(spread.mean) if spread else "no value"
        proof = _PROOFS.get(row.proofs.get(name, ""), "")
        page.add(mean.rjust(22), f" {name}{_remark(spread)}{proof}", 2)
    if len(shown) < len(counters):
        page.add("", f"and {len(counters) - len(shown)} more counters", 2)
    if row.across_ranks:
        page.add("Least and most on one rank", "", 2)
    for name, each in list(row.across_ranks.items())[
        : None if page.style.verbose else _MAX_COUNTERS
    ]:
        page.add(f"{amount(each.least)} to {amount(each.most)}".rjust(22), f" {name}", 2)


def _remark(spread: Optional[Spread]) -> str:
    unit = f" ({spread.unit})" if spread and spread.unit else ""
    if spread and spread.stdev is not None and spread.mean:
        return f"{unit}  +- {abs(spread.stdev / spread.mean):.1%} over {spread.runs} runs"
    return unit
