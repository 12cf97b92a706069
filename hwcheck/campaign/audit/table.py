"""The result as CSV: a row for each configuration, or for each run."""

import csv
import io
import time
from typing import Any, Dict, List, Sequence, Tuple

from hwcheck.campaign.audit import derived, metric_columns
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.merge import Row, is_sound
from hwcheck.campaign.measurement import Measurement
from hwcheck.text import printable

Sections = List[Dict[str, Any]]

_FIXED = ("command", "trusted", "flags", "runs", "ranks", "scope")


def render(audit: Audit) -> str:
    return joined([sections(audit, row) for row in audit.rows])


def joined(rows: Sequence[Sections]) -> str:
    """Returns the table of these rows, which may be of several audits."""
    # A label such as ranks=4 or sockets=1 must not be lost under our column of that name.
    taken = {heading for own in rows for cells in own[1:] for heading in cells}
    rows = [
        [{f"label {key}" if key in taken else key: value for key, value in labels.items()}, *rest]
        for labels, *rest in rows
    ]
    headings = [
        heading
        for section in zip(*rows)
        for heading in dict.fromkeys(heading for cells in section for heading in cells)
    ]
    headings = list(dict.fromkeys(headings))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, headings))
    for own in rows:
        cells = {heading: value for section in own for heading, value in section.items()}
        writer.writerow(_cell(cells.get(heading)) for heading in headings)
    return text.getvalue()


def sections(audit: Audit, row: Row) -> Sections:
    """Returns the row's cells by heading, in groups. The first has its labels."""
    raised = " ".join(sorted({each.cause for each in audit.about(row) if each.cause}))
    fixed = (row.command, row.trusted, raised, row.size, row.ranks, row.scope)
    variant = {"variant": row.variant} if row.variant else {}
    found: Sections = [row.labels, variant, dict(zip(_FIXED, fixed))]
    for spreads in (row.figures, row.counters):
        found.append({})
        for name, spread in spreads.items():
            found[-1][name] = spread and spread.mean
            found[-1][f"{name} stdev"] = spread and spread.stdev
            if name in row.proofs:
                found[-1][f"{name} proof"] = row.proofs[name]
    found.append({})
    for name, each in row.across_ranks.items():
        found[-1].update({f"{name} rank min": each.least, f"{name} rank max": each.most})
    return [*found, row.hardware]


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
