"""A campaign's result as one HTML page, with no script. Its plots are SVG."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from hwcheck.campaign.audit import metric_columns, table
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.html_page import chart, plots, roofs
from hwcheck.campaign.audit.merge import Row
from hwcheck.campaign.audit.spread import Spread, amount
from hwcheck.model import FAIL
from hwcheck.proofs.metrics.recipes import LOOSE, UNPROVEN
from hwcheck.report.formats import html
from hwcheck.text import shorten

Columns = dict[str, list[Spread | None]]

_MAX_PLOTS = 60
_RATES = [name for name in metric_columns.ORDER if "_per_" in name]
_DOUBTS = {LOOSE: "loose proof", UNPROVEN: "not proven"}
_TITLES = {
    "gflop_per_s": "GFLOP/s",
    "double_gflop_per_s": "GFLOP/s, double",
    "single_gflop_per_s": "GFLOP/s, single",
    "memory_gb_per_s": "Memory GB/s",
    "flops_per_byte": "FLOPs per byte",
    "gflop_per_joule": "GFLOP per joule",
    "flops": "FLOPs",
    "memory_bytes": "Memory bytes",
    "seconds": "Seconds",
    "joules": "Joules",
    "watts": "Watts",
}


def render(audit: Audit) -> str:
    rows = audit.rows
    figures, counters = _columns([r.figures for r in rows]), _columns([r.counters for r in rows])
    zero = [name for name, spreads in (*figures.items(), *counters.items()) if _is_zero(spreads)]
    for name in zero:
        (figures if name in figures else counters).pop(name)
    leading = {name: figures.pop(name) for name in _leading(rows) if name in figures}
    layout = plots.Layout(rows)
    large = [plots.scaling(layout)]
    placed = list(filter(plots.rate_and_intensity, rows))
    if placed:
        large.append(plots.roofline(layout, *roofs.of_rows(placed, audit.reports)))
    series = [item for own in (leading, figures, counters) for item in own.items() if any(item[1])]
    drawn = series if len(rows) > 1 else []
    return html.page(
        Path(__file__).with_name("campaign.html.j2"),
        audit=audit,
        leading=leading,
        sheets={"Other figures": figures, "Counts": counters},
        zero=zero,
        doubts=_doubts(rows),
        is_numbered=len(rows) > 1 and not layout.name,
        large=list(filter(None, large)),
        small=[plots.of_figure(layout, _title(*each), each[1]) for each in drawn[:_MAX_PLOTS]],
        not_drawn=len(drawn[_MAX_PLOTS:]),
        across=list(
            dict.fromkeys(n for row in rows for n, e in row.across_ranks.items() if e.most)
        ),
        facts=_facts(rows),
        raised=sorted(audit.raised(), key=lambda pair: (pair[1].status != FAIL, pair[1].cause)),
        causes=audit.causes(),
        merged_csv=table.render(audit),
        runs_csv=table.render_runs(audit),
        colours=chart.COLOURS,
        amount=amount,
        title=_title,
        shorten=shorten,
        address=_address,
        file_name=lambda text: re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:60] or "plot",
    )


def _columns(tables: Sequence[Mapping[str, Spread | None]]) -> Columns:
    names = dict.fromkeys(name for each in tables for name in each)
    return {name: [each.get(name) for each in tables] for name in names}


def _is_zero(spreads: Sequence[Spread | None]) -> bool:
    return any(spreads) and all(each.min == each.max == 0 for each in spreads if each)


def _leading(rows: Sequence[Row]) -> list[str]:
    """Returns the rates, the program's own figures, the time, and other metrics asked for."""
    own = (name for row in rows for name in row.printed)
    asked = (name for row in rows for name, proof in row.proofs.items() if proof != UNPROVEN)
    others = (name for name in asked if not name.endswith(("flops", "_bytes", "_misses")))
    return list(dict.fromkeys([*_RATES, *own, "seconds", *others]))


def _doubts(rows: Sequence[Row]) -> dict[str, str]:
    """Returns a remark for each metric that some row has without an exact proof."""
    return {
        name: remark
        for proof, remark in _DOUBTS.items()
        for row in rows
        for name in row.proofs
        if row.proofs[name] == proof
    }


def _title(name: str, spreads: Sequence[Spread | None]) -> str:
    unit = next((each.unit for each in spreads if each), "")
    return f"{name} ({unit})" if unit else _TITLES.get(name, name)


def _facts(rows: Sequence[Row]) -> dict[str, list[str]]:
    """Returns what describes the runs: one text if all rows agree, and else one for each."""
    each_row = [
        {"command": row.command, "runs": row.size, "counts are of": row.scope, **row.hardware}
        for row in rows
    ]
    names = dict.fromkeys(name for facts in each_row for name in facts)
    texts = {name: [str(facts.get(name, "")) for facts in each_row] for name in names}
    return {name: own[:1] if len(set(own)) == 1 else own for name, own in texts.items() if any(own)}


def _address(kind: str, text: str) -> str:
    """Returns a link's address that holds the file itself."""
    return f"data:{kind};charset=utf-8," + quote(str(text), safe="/=:,;()", errors="replace")
