"""What a reader must know beside the verdict: how old it is, and what it leaves unproven."""

import calendar
import re
import time
from typing import Dict, List, Optional

from hwcheck import model
from hwcheck.engine import peers
from hwcheck.model import NodeReport, Report
from hwcheck.nodeset import brief
from hwcheck.text import counted, listed

MAX_LINES = 8
_UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def seconds_of(moment: str) -> int:
    """Returns a report's time as seconds since 1970."""
    return calendar.timegm(tuple(map(int, re.findall("[0-9]+", moment))))


def age(moment: str) -> str:
    seconds = time.time() - seconds_of(moment)
    for unit, length in _UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "under a minute ago" if seconds > -60 else "in the future by this clock"


def ages(report: Report) -> List[str]:
    """Returns a line for each age among saved reports, the oldest first."""
    if not report.loaded:
        return []
    names_at: Dict[str, List[str]] = {}
    for node in report.nodes:
        for part in node.parts or [node]:
            names_at.setdefault(part.time or report.time, []).append(node.name)
    groups: Dict[str, List[str]] = {}
    for moment in sorted(names_at):
        groups.setdefault(moment if len(names_at) <= MAX_LINES else age(moment), []).append(moment)
    spans = list(groups.values())
    if len(spans) > MAX_LINES:
        spans[MAX_LINES - 1 :] = [[moment for span in spans[MAX_LINES - 1 :] for moment in span]]
    lines = []
    for span in spans:
        names = brief({name for moment in span for name in names_at[moment]})
        when = " to ".join(dict.fromkeys((span[0], span[-1])))
        how_old = " to ".join(dict.fromkeys((age(span[0]), age(span[-1]))))
        lines.append(f"Checked {how_old} ({when}): {names}")
    return lines


def unproven(report: Report) -> List[str]:
    """Returns a line for each way in which nodes were proven less than their verdict suggests."""
    empty, in_part, unverified, alone = [], [], [], []
    labels: Dict[str, None] = {}
    for node in report.nodes:
        if not any(check.required for check in node.checks) and node.scope != "saved":
            empty.append(node.name)
        if cpus_proven_in_part(node) is not None:
            in_part.append(node.name)
        if any(check.cause == peers.TOO_FEW.id for check in node.checks):
            alone.append(node.name)
        own = unverified_labels(node)
        if own:
            unverified.append(node.name)
            labels.update(dict.fromkeys(own))
    lines = (
        (empty, "No required check was left to pass, so nothing was proven"),
        (in_part, "Counting was proven only on the CPUs that the check could use"),
        (unverified, f"The value of {listed(list(labels))} was not verified"),
        (alone, "Too few nodes have this hardware to find one that is only a little slow"),
    )
    return [f"{text}: {brief(names)}" for names, text in lines if names]


def cpus_proven_in_part(node: NodeReport) -> Optional[int]:
    """Returns the number of CPUs on which counting was proven, unless that is all of them."""
    proof, online = node.find("counters.instructions"), node.facts.get("cpus")
    proven = proof.evidence.get("cpu_count") if proof else None
    return proven if isinstance(proven, int) and online and proven < online else None


def unverified_labels(node: NodeReport) -> List[str]:
    """Returns the required checks that passed with no known answer to compare with."""
    passes = (check for check in node.checks if check.required and check.status == model.PASS)
    return [check.label for check in passes if check.evidence.get("verified") is False]
