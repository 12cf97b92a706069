"""Metrics for node_exporter's textfile collector, which takes no timestamps."""

import re
from collections import Counter
from typing import Callable, Iterator, List, Optional, Sequence, Tuple

from hwcheck import model
from hwcheck.model import NodeReport, Report
from hwcheck.report import caveats
from hwcheck.report.page import Style
from hwcheck.text import printable

Samples = Iterator[Tuple[str, float]]
Metric = Tuple[str, str, Callable[[NodeReport], Samples]]


def _ready(node: NodeReport) -> Samples:
    yield "", int(node.verdict == model.READY)


def _verdict(node: NodeReport) -> Samples:
    own = node.verdict
    return ((f',verdict="{verdict}"', int(verdict == own)) for verdict in model.WORST_FIRST)


def _checks(node: NodeReport) -> Samples:
    statuses = [check.status for check in node.checks if check.required]
    return ((f',status="{status}"', statuses.count(status)) for status in model.MOST_SEVERE_FIRST)


def _causes(node: NodeReport) -> Samples:
    counts = Counter(
        (check.cause, check.status, check.required)
        for check in node.checks
        if check.cause and (check.required or check.status != model.ABSENT)
    )
    for (cause, status, required), count in counts.items():
        needed = str(required).lower()
        yield f',cause={_quoted(cause)},status="{status}",required="{needed}"', count


def _counters(node: NodeReport) -> Samples:
    if node.facts.get("counters") is not None:
        yield "", node.facts["counters"]


def _values(node: NodeReport) -> Samples:
    for check in node.checks:
        if check.value is not None:
            labels = {"check": check.id, "subject": check.subject, "unit": check.unit}
            yield "".join(f",{k}={_quoted(text or '')}" for k, text in labels.items()), check.value


_METRICS = (
    ("ready", "1 if the node was proven ready for measuring.", _ready),
    ("verdict", "1 for the verdict that the node got.", _verdict),
    ("required_checks", "Required checks with this status.", _checks),
    ("cause", "Checks that name this cause.", _causes),
    ("counters", "Hardware counters that counted at once.", _counters),
    ("value", "What a check measured, in the unit that the label gives.", _values),
)


def pieces(report: Report, style: Style) -> Iterator[str]:
    yield from _samples(_METRICS, [(node, f"node={_quoted(node.name)}") for node in report.nodes])
    seconds = caveats.seconds_of(report.time)
    yield _heading("last_run_timestamp_seconds", "When the report was made.")
    yield f"hwcheck_last_run_timestamp_seconds {seconds}\n"


def withdrawn(text: str) -> Optional[str]:
    """Returns metrics that call each node of these `unknown`, or None if they name no node."""
    labels = re.findall(r"^hwcheck_ready\{(node=.*)\} [01]$", text, re.MULTILINE)
    unknown = [(NodeReport("", "node", {}, [], []), label) for label in labels]
    return "".join(_samples(_METRICS[:2], unknown)) if labels else None


def _samples(metrics: Sequence[Metric], nodes: List[Tuple[NodeReport, str]]) -> Iterator[str]:
    for name, about, samples in metrics:
        yield _heading(name, about) + "".join(
            f"hwcheck_{name}{{{label}{more}}} {value}\n"
            for node, label in nodes
            for more, value in samples(node)
        )


def _heading(name: str, about: str) -> str:
    return f"# HELP hwcheck_{name} {about}\n# TYPE hwcheck_{name} gauge\n"


def _quoted(text: str) -> str:
    """Returns a label's value in ASCII: the collector refuses a file that is no valid UTF-8."""
    text = printable(text).encode("ascii", "backslashreplace").decode()
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
