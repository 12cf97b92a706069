"""Merges reports. What was required of a node stands until a later report tries it again."""

import copy
import os
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck import model
from hwcheck.engine import reach, verdict
from hwcheck.errors import InputError
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.nodeset import natural_order
from hwcheck.report import peers, retries
from hwcheck.text import shorten


class _Standing(NamedTuple):
    """The result that stands for a required check, and the reports that it comes from."""

    check: Finding
    tried_in: NodeReport
    required_in: NodeReport
    pending_areas: Tuple[Optional[str], ...] = ()  # Of a node that did not answer.


def merge(reports: Sequence[Report]) -> Report:
    reports = sorted(reports, key=lambda report: report.time)
    by_name: Dict[str, List[NodeReport]] = {}
    for report in reports:
        for node in report.nodes:
            for part in node.parts or [node]:
                part.time = part.time or report.time
                part.name = part.facts.pop("shared_name", None) or part.name
                peers.forget(part)
                by_name.setdefault(part.name, []).append(part)
    nodes = [node for parts in by_name.values() for node in _nodes_of_one_name(parts)]
    nodes.sort(key=lambda node: natural_order(node.name))
    peers.judge(nodes)
    login = next((report.login for report in reversed(reports) if report.login), None)
    oldest = min(part.time or "" for node in nodes for part in node.parts or [node])
    return Report(nodes, oldest, reports[-1].version, login)


def _nodes_of_one_name(parts: List[NodeReport]) -> List[NodeReport]:
    if len(parts) == 1:
        return parts
    name = parts[0].name
    if len({part.scope == "image" for part in parts}) > 1:
        # Apptainer and --network=host give an image the name of the node that it runs on.
        raise InputError(
            f"{shorten(name, 60)} is a node in one report and an image in another; "
            "merge the two kinds apart"
        )
    # Within one second the order is unknown, so the worse report counts as the later.
    parts.sort(key=lambda part: (part.time, -model.WORST_FIRST.index(part.verdict)))
    peers.link_measurements(parts)
    by_identity: Dict[object, List[NodeReport]] = {}
    for number, part in enumerate(parts):
        # An image that did not even start is taken for the next one of its name that did.
        answered = (each for each in parts[number:] if not each.find(reach.ANSWER.id))
        nameless = part.scope == "image" and not part.facts.get("image_id")
        known = next(answered, parts[-1]) if nameless else part
        by_identity.setdefault(_identity(known), []).append(part)
    nodes = [_merged(each) for each in by_identity.values()]
    for number, node in enumerate(nodes, 1):
        if len(nodes) > 1 and node.scope != "node":
            node.name = f"{name} ({'saved tree' if node.scope == 'saved' else number})"
            node.facts = dict(node.facts, shared_name=name)
    return nodes


def _identity(node: NodeReport) -> object:
    if node.scope != "image":
        return node.scope
    if node.facts.get("image_id"):
        return node.facts["image_id"], node.facts.get("image")
    # With no id, nothing shows that two reports are of one image.
    return node.time, node.facts.get("image"), tuple((c.key, c.status) for c in node.checks)


def _merged(parts: List[NodeReport]) -> NodeReport:
    """Returns one report from those of one node or image, which come the oldest first."""
    results: List[_Standing] = []
    for part in parts:
        found = {check.key: check for check in part.checks}
        left = (_after(result, part, found.get(result.check.key)) for result in results)
        results = [result for result in left if result]
        for check in part.checks:
            if check.id == reach.ANSWER.id:
                pending = tuple(retries.unanswered_areas(part)) or (None,)
                results.append(_Standing(check, part, part, pending))
            elif check.required:
                results.append(_Standing(check, part, part))
    latest = parts[-1]
    needed = {
        latest,
        *(result.tried_in for result in results),
        *(result.required_in for result in results),
    }
    if len(needed) == 1:
        return latest
    kept = [part for part in parts if part in needed]
    facts = next((p.facts for p in reversed(kept) if not p.find(reach.ANSWER.id)), latest.facts)
    earlier = [
        area
        for result in results
        for area in result.required_in.required
        if area in (result.check.area, *result.pending_areas)
    ]
    required = list(dict.fromkeys([*earlier, *latest.required]))
    spec = latest.spec if all(part.spec == latest.spec for part in kept) else None
    node = NodeReport(latest.name, latest.scope, facts, _checks(results, latest), required, spec)
    node.time, node.parts = latest.time, kept
    return node


def _after(result: _Standing, new: NodeReport, again: Optional[Finding]) -> Optional[_Standing]:
    """Returns the result that stands after `new`, or None if `new` settles the check."""
    check, old = result.check, result.tried_in
    unchanged = again is not None and again.status == check.status
    if old.time == new.time and check.status != model.PASS and not unchanged:
        return result
    if result.pending_areas:
        pending_areas = tuple(
            area for area in result.pending_areas if not retries.answers_for(area, old, new)
        )
        return result._replace(pending_areas=pending_areas) if pending_areas else None
    if again is None:
        return None if retries.is_gone(check, old, new) else result
    if not retries.replaces(again, new, check, old):
        return result
    if again.required or again.waived is not None:
        return None
    if check.status == model.PASS and again.status not in (model.PASS, *retries.FAULTS):
        return result  # Nobody asked for it this time, and it was not tried.
    promoted = copy.copy(again)  # Other nodes share the original.
    promoted.required = True
    return _Standing(promoted, new, result.required_in)


def _checks(results: List[_Standing], latest: NodeReport) -> List[Finding]:
    """Returns the latest report's checks, with the worst standing result of each required one."""
    broken = {
        result.check.id for result in results if result.check.status in (model.FAIL, model.ABSENT)
    }
    worst: Dict[Tuple[str, Optional[str]], Finding] = {}
    for result in results:
        check = result.check
        if result.tried_in is not latest and check.status != model.PASS:
            check = _carried_over(result, latest, check.blocked_by in broken)
        if check.key not in worst or _severity(check) <= _severity(worst[check.key]):
            worst[check.key] = check
    return list({**{check.key: check for check in latest.checks}, **worst}.values())


def _severity(check: Finding) -> Tuple[int, int]:
    if_required = model.VERDICT_IF_REQUIRED[check.status]
    return model.WORST_FIRST.index(if_required), model.MOST_SEVERE_FIRST.index(check.status)


def _carried_over(result: _Standing, latest: NodeReport, root_is_broken: bool) -> Finding:
    """Returns the finding with a summary that says which earlier report it is from."""
    check, old = copy.copy(result.check), result.tried_in
    if check.status == model.BLOCKED and not root_is_broken:
        verdict.unblock(check)
    origin = [f"found {old.time}"]
    if retries.user(old) and retries.user(old) != retries.user(latest):
        origin.append(f"as {retries.user(old)}")
    if old.spec and old.spec != latest.spec:
        origin.append(f"with the spec {os.path.basename(old.spec['source'])}")
    check.summary += f" ({' '.join(origin)}; not tried again in the same way)"
    return check
