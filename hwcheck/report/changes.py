"""What differs between two reports. Measured values count only beyond their noise."""

from typing import Dict, Iterator, List, NamedTuple, Optional, Tuple

from hwcheck import model
from hwcheck.engine import peers, reach
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.node.system import comparing
from hwcheck.nodeset import fold
from hwcheck.report import drift, outliers
from hwcheck.report.page import BOLD, GREEN, RED, Page, Style
from hwcheck.secrets import HIDDEN

Difference = Tuple[str, str, Optional[str], Optional[str]]

_HEADINGS = {
    "node": "Nodes:",
    "verdict": "Verdicts:",
    "check": "Checks:",
    "value": "Values:",
    "fact": "Facts:",
}


class Change(NamedTuple):
    """`kind` is node, verdict, check, value or fact. None stands for what was not there."""

    kind: str
    name: str
    old: Optional[str]
    new: Optional[str]
    nodes: List[str]


def between(old: Report, new: Report, tolerance: Optional[float] = None) -> List[Change]:
    """`tolerance` is the share by which a value may move, however little noise it has."""
    before, after = ({node.name: node for node in report.nodes} for report in (old, new))
    if len(before) == len(after) == 1:  # A good node and a bad one, or two tags of an image.
        before = {new.nodes[0].name: old.nodes[0]}
    nodes_with: Dict[Difference, List[str]] = {}
    for name in {**before, **after}:
        for difference in _differences(before.get(name), after.get(name)):
            nodes_with.setdefault(difference, []).append(name)
    changes = [Change(*difference, nodes) for difference, nodes in nodes_with.items()]
    in_both = ((name, before[name], after[name]) for name in after if name in before)
    changes += [Change("value", *moved) for moved in drift.between(in_both, tolerance)]
    return sorted(changes, key=lambda change: list(_HEADINGS).index(change.kind))


def _differences(old: Optional[NodeReport], new: Optional[NodeReport]) -> Iterator[Difference]:
    if old is None or new is None:
        yield "node", "node", old.verdict if old else None, new.verdict if new else None
        return
    if old.verdict != new.verdict:
        yield "verdict", "verdict", old.verdict, new.verdict
    if old.find(reach.ANSWER.id) or new.find(reach.ANSWER.id):
        # Of a node that did not answer, nothing else is known to have changed.
        first, second = (node.find(reach.ANSWER.id) for node in (old, new))
        states = [_state(check) if check else "answered" for check in (first, second)]
        if states[0] != states[1]:
            yield "check", reach.ANSWER.id, states[0], states[1]
        return
    before, after = _checks(old), _checks(new)
    for name in {**before, **after}:
        # A node that was checked alone had no peers to be held against.
        is_one_sided = name == peers.KEEPS_UP.id and not (name in before and name in after)
        if before.get(name) != after.get(name) and not is_one_sided:
            yield "check", name, before.get(name), after.get(name)
    for name, was, now in _known_facts(old, new):
        if was != now and not (was and now and comparing.alike(name, was, now)):
            yield "fact", name, was, now


def _known_facts(
    old: NodeReport, new: NodeReport
) -> Iterator[Tuple[str, Optional[str], Optional[str]]]:
    """Yields each fact with its two values, but none that a report did not or could not read."""
    before, after = _facts(old), _facts(new)
    settings = [node.facts.get("settings") for node in (old, new)]
    # A setting's file goes with its driver, and that is a change.
    may_lack = {"spec", *(name for each in settings if all(settings) for name in each or ())}
    for name in {**before, **after}:
        if name in may_lack or (name in before and name in after):
            yield name, before.get(name), after.get(name)
    machines = [node.facts.get("machine") or {} for node in (old, new)]
    for name in comparing.names_in(machines) if machines[0] != machines[1] else ():
        was, now = (comparing.look_up(machine, name) for machine in machines)
        if was is not None and now is not None:
            yield name, was, now
    old_seals, new_seals = (node.facts.get("cmdline_seals") or {} for node in (old, new))
    for name, seal in new_seals.items():
        earlier = old_seals.get(name, seal)
        if earlier != seal and earlier.partition(":")[0] == seal.partition(":")[0]:
            yield f"cmdline.{name}", HIDDEN, "another hidden value"


def _checks(node: NodeReport) -> Dict[str, str]:
    return {check.label: _state(check) for check in node.checks}


def _state(check: Finding) -> str:
    cause = f" ({check.cause})" if check.cause else ""
    return check.status + cause + ("" if check.required else ", not required")


def _facts(node: NodeReport) -> Dict[str, str]:
    named = {
        "CPU": node.facts.get("cpu_model"),
        "architecture": node.facts.get("arch"),
        "user": node.facts.get("user"),
        "spec": node.spec and node.spec["sha256"][:12],
    }
    return {**outliers.traits(node.facts), **{name: str(v) for name, v in named.items() if v}}


def render(changes: List[Change], style: Style) -> str:
    if not changes:
        return "Nothing changed.\n"
    page, kind = Page(style), None
    for change in changes:
        if change.kind != kind:
            kind = change.kind
            page.gap()
            page.add(_HEADINGS[kind], "", colour=BOLD)
        step = f"{change.old or 'not there'} -> {change.new or 'not there'}"
        label = step if kind in ("node", "verdict") else f"{change.name}: {step}"
        page.add(label, f"on {fold(change.nodes)}", 2, _colour(change), hang=4)
    return str(page)


def _colour(change: Change) -> str:
    if change.kind != "verdict":
        return ""
    return RED if model.worst([str(change.old), str(change.new)]) == change.new else GREEN
