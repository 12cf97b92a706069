"""The result as CSV: a row for each configuration, or for each run."""

import csv
import io
import time
from typing import Any, Dict, List, Tuple

from hwcheck.campaign.audit import derived, metric_columns
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.merge import Row, is_sound
from hwcheck.campaign.measurement import Measurement
from hwcheck.text import printable

_FIXED = ("command", "trusted", "flags", "runs", "ranks", "scope")


def render(audit: Audit) -> str:
    rows = [_sections(audit, row) for row in audit.rows]
    headings = [
        heading
        for section in zip(*rows)
        for heading in dict.fromkeys(heading for cells in section for heading in cells)
    ]
    headings = list(dict.fromkeys(headings))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, headings))
    for sections in rows:
        cells = {heading: value for section in sections for heading, value in section.items()}
        writer.writerow(_cell(cells.get(heading)) for heading in headings)
    return text.getvalue()


def _sections(audit: Audit, row: Row) -> List[Dict[str, Any]]:
    raised = " ".join(sorted({each.cause for each in audit.about(row) if each.cause}))
    fixed = (row.command, row.trusted, raised, row.size, row.ranks, row.scope)
    variant = {"variant": row.variant} if row.variant else {}
    sections: List[Dict[str, Any]] = [variant, dict(zip(_FIXED, fixed))]
    for spreads in (row.figures, row.counters):
        sections.append({})
        for name, spread in spreads.items():
            sections[-1][name] = spread and spread.mean
            sections[-1][f"{name} stdev"] = spread and spread.stdev
            if name in row.proofs:
                sections[-1][f"{name} proof"] = row.proofs[name]
    sections.append(row.hardware)
    # A label such as ranks=4 or sockets=1 must not be lost under our column of that name.
    taken = {
        name for each in audit.rows for name in (*each.figures, *each.counters, *each.hardware)
    }
    taken.update(_FIXED, ("variant" for each in audit.rows if each.variant))
    labels = {f"label {key}" if key in taken else key: value for key, value in row.labels.items()}
    return [labels, *sections]


def render_runs(audit: Audit) -> str:
    """Returns a row for each single run, also for those that the means leave out."""
    described = [(row, _of_run(audit, run)) for row in audit.rows for run in row.all_runs]
    columns = dict.fromkeys(name for part in (0, 1) for _, own in described for name in own[part])
    labels = dict.fromkeys(key for row in audit.rows for key in row.labels)
    variant = ["variant"] if any(row.variant for row in audit.rows) else []
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    named = (f"label {key}" if key in columns or key in variant else key for key in labels)
    writer.writerow(map(_cell, (*named, *variant, *columns)))
    for row, (figures, counts) in described:
        cells = map({**figures, **counts}.get, columns)
        own = (*map(row.labels.get, labels), *(row.variant for _ in variant), *cells)
        writer.writerow(map(_cell, own))
    return text.getvalue()


def _of_run(audit: Audit, run: Measurement) -> Tuple[Dict[str, Any], Dict[str, Any]]:
    """Returns the run's description with its figures, and its counts."""
    found = audit.runs[run]
    began = (
        time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(run.started))
        if 0 < run.started < 1e11
        else None
    )
    about = {
        "path": run.path,
        "set": run.set_name,
        "started": began,
        "hosts": " ".join(run.hosts),
        "command": run.command,
        "status": run.status,
        "trusted": is_sound(found),
        "merged": run.is_whole,
        "flags": " ".join(sorted({each.cause for each in found if each.cause})),
        "runs": run.repeats,
        "ranks": run.ranks,
        "seconds": run.seconds,
        **derived.of_run(run),
        **metric_columns.of_run(run),
    }
    counts = {name: count.value for name, count in {**run.counters, **run.meters}.items()}
    for name, value in run.figures.items():
        about[f"own_{name}" if name in about or name in counts else name] = value
    return about, {**counts, **run.numa}


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, str):
        text = printable(value)
        # A spreadsheet would run such text as a formula.
        return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
    return value
