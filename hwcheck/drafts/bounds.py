"""Drafts bounds from what was measured on a good node."""

from typing import Any, Dict, List, Sequence

from hwcheck.model import HIGHER, Finding, NodeReport

# A bound lies this far beyond the worst measurement, or so many times that one's noise.
_ROOM, _NOISES, _MOST_ROOM = 0.1, 3, 0.5


def from_reports(reports: Sequence[NodeReport]) -> List[Dict[str, Any]]:
    """Returns one bound for each check, or for each of its subjects if those are no twins."""
    by_id: Dict[str, Dict[str, List[Finding]]] = {}
    for check in (check for report in reports for check in report.checks if check.better):
        by_id.setdefault(check.id, {}).setdefault(check.subject or "", []).append(check)
    found = []
    for by_subject in by_id.values():
        together = [check for checks in by_subject.values() for check in checks]
        best = [max(check.value or 0 for check in checks) for checks in by_subject.values()]
        is_one_way = len({check.conditions for check in together}) == 1
        if is_one_way and min(best) >= (1 - _ROOM) * max(best):
            found.append(_bound(together, ""))
        else:
            found += [_bound(checks, subject) for subject, checks in by_subject.items()]
    return found


def _bound(checks: List[Finding], subject: str) -> Dict[str, Any]:
    last = checks[-1]
    values = [check.value or 0 for check in checks if check.conditions == last.conditions]
    room = min(max(_ROOM, *(_NOISES * (check.noise or 0) for check in checks)), _MOST_ROOM)
    key, limit = "max", max(values) * (1 + room)
    if last.better == HIGHER:
        key, limit = "min", min(values) * (1 - room)
    texts = {"id": last.id, "subject": subject, "conditions": last.conditions}
    return {**{name: text for name, text in texts.items() if text}, key: float(f"{limit:.3g}")}
