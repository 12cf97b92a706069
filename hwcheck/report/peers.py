"""Gives each node that has values the finding fleet.peers: does it keep up with its peers?

The finding follows from the values alone, so it is made anew whenever reports are merged.
"""

import copy
from typing import Dict, Iterable, List, NamedTuple, Optional, Sequence, Set, Tuple

from hwcheck.engine import peers
from hwcheck.engine.context import to_finding
from hwcheck.engine.outcome import Outcome, failed, passed, unknown, warned
from hwcheck.model import FAIL, Finding, NodeReport
from hwcheck.node.system import comparing
from hwcheck.report import outliers, scatter, unlike
from hwcheck.report.series import (
    BEHIND,
    FINE,
    MIN_PEERS,
    SUSPECT,
    WORST_FIRST,
    Kind,
    Series,
    kinds,
    way,
)
from hwcheck.text import amount, counted, listed, shorten

_FACTS_IN_A_SUMMARY, _MAX_IN_EVIDENCE = 4, 50
# One chip that is slow by chance shows in its clock and in its FLOP rate.
_LAGS_OF_ONE_CHIP = 2


class _Lag(NamedTuple):
    series: Series
    check: Finding
    standing: str

    @property
    def share(self) -> float:
        lag, centre = self.series.lag(scatter.typical(self.check)), abs(self.series.centre)
        return lag / centre if centre else float("inf")

    def __str__(self) -> str:
        series, check = self.series, self.check
        by = f"{self.share:.0%} " if self.share < 100 else ""
        times = len(scatter.measurements(check))
        how_often = {1: "once", 2: "twice"}.get(times, f"{times} times")
        return (
            f"{check.label} is {amount(scatter.typical(check), check.unit)}, {by}behind its "
            f"peers' {amount(series.centre)} (measured {how_often})"
        )


def forget(node: NodeReport) -> None:
    node.checks = [check for check in node.checks if check.id != peers.KEEPS_UP.id]


def judge(nodes: Sequence[NodeReport]) -> None:
    for node in nodes:
        forget(node)
    for kind in kinds(nodes):
        _judge_kind(kind)


def in_doubt(nodes: Sequence[NodeReport]) -> Dict[str, Set[str]]:
    """Returns the nodes to measure again, each with the areas of its doubtful values."""
    found: Dict[str, Set[str]] = {}
    for kind in kinds(nodes):
        for series in kind.series:
            for node, check in series.in_doubt():
                found.setdefault(node.name, set()).add(check.area)
    return found


def add_measurements(node: NodeReport, later: NodeReport) -> bool:
    """Takes in the values and faults of a later check in the same run. Returns whether any."""
    again = {way(check): check for check in later.checks if check.value is not None}
    faults = {c.key: c for c in later.checks if c.status == FAIL and c.value is None}
    checks = []
    for check in node.checks:
        new = again.get(way(check)) if check.value is not None else None
        if new:
            # A fault stands, though it did not show the second time.
            kept, other = (new, check) if check.works else (check, new)
            repeats = [*(check.repeats or ()), other.value or 0]
            check = copy.copy(kept)  # Other nodes may share the original.
            check.repeats = repeats
        elif check.status != FAIL:  # Such as a wrong result that only the second load brought out.
            check = faults.get(check.key, check)
        checks.append(check)
    before, node.checks = node.checks, checks
    return checks != before


def link_measurements(parts: Iterable[NodeReport]) -> None:
    """Gives a value that was measured once the one before it. The reports come oldest first."""
    before: Dict[object, Tuple[Optional[str], float]] = {}
    for part in parts:
        part.checks = list(part.checks)
        for number, check in enumerate(part.checks):
            if check.value is None or not check.better:
                continue
            key = part.facts.get("hostname"), way(check)
            time, value = before.get(key, (part.time, 0))
            if time != part.time and not check.repeats:  # Else it may be one report, given twice.
                part.checks[number] = copy.copy(check)
                part.checks[number].repeats = [value]
            before[key] = part.time, scatter.typical(check)


def _judge_kind(kind: Kind) -> None:
    judged = [series for series in kind.series if series.sample.better]
    lags: Dict[NodeReport, List[_Lag]] = {}
    for series in judged:
        for node, check, standing in series.lagging():
            if standing != FINE:
                lags.setdefault(node, []).append(_Lag(series, check, standing))
    odd = unlike.find(kind)
    healthy = [node for node in kind.nodes if node not in lags and node not in odd]
    census = outliers.census(healthy) if lags or odd else {}
    fewest: Dict[NodeReport, int] = {}
    for series in sorted(judged, key=lambda series: -len(series.members)):
        fewest.update((node, len(series.members)) for node, _ in series.members)
    shared: Dict[object, Finding] = {}
    for node, size in fewest.items():
        counts = any(check.required and check.better for check in node.checks)
        if node in lags or node in odd:
            differences, found = _differences(node, census), []
            if node in lags:
                worst_first = sorted(lags[node], key=_gravity)
                # A value that is waived does not count here either.
                required = worst_first[0].check.required
                found.append(_finding(node, _lagging(worst_first, differences), required))
            if node in odd:
                say = warned if odd[node].is_harmless else unknown
                summary = odd[node].summary + _said(differences)
                outcome = say(peers.UNLIKE, summary, facts=differences)
                found.append(_finding(node, outcome, counts))
            finding = min(found, key=lambda each: (not each.required, each.works))
        else:
            key = size, counts, _waivers(node).get(peers.TOO_FEW.id)
            if key not in shared:
                shared[key] = _finding(node, _keeping_up(size), counts and size >= MIN_PEERS)
            finding = shared[key]
        node.checks = [*node.checks, finding]


def _gravity(lag: _Lag) -> Tuple[bool, int, bool, float]:
    return not lag.check.required, WORST_FIRST.index(lag.standing), lag.series.has_peers, -lag.share


def _keeping_up(size: int) -> Outcome:
    others = counted(size - 1, "other node")
    if size >= MIN_PEERS:
        return passed(f"it keeps up with {others} of the same hardware")
    summary = f"it has {others} to be compared with, and a small lag needs {MIN_PEERS - 1}"
    return unknown(peers.TOO_FEW, summary)


def _lagging(lags: List[_Lag], differences: Dict[str, str]) -> Outcome:
    more = f", and {counted(len(lags) - 1, 'more value')}" if len(lags) > 1 else ""
    summary = f"{lags[0]}{more}{_said(differences)}"
    values = list(map(str, lags[:_MAX_IN_EVIDENCE]))
    standing, has_peers = lags[0].standing, lags[0].series.has_peers
    if standing == SUSPECT:
        return unknown(peers.SUSPECT, summary, values=values, facts=differences)
    is_no_chance = differences or len(lags) > _LAGS_OF_ONE_CHIP
    if standing == BEHIND or (has_peers and is_no_chance):
        return failed(peers.BEHIND, summary, values=values, facts=differences)
    if has_peers:
        return warned(peers.TRAILING, summary, values=values, facts=differences)
    return unknown(peers.TOO_FEW, summary, values=values, facts=differences)


def _differences(node: NodeReport, census: Dict[str, outliers.NodesByValue]) -> Dict[str, str]:
    """Returns where it is unlike most healthy peers. What fewest of them share comes first."""
    found = []
    own_names = comparing.names_in([node.facts.get("machine") or {}])
    tables = {name.partition(".")[0] for name in census}
    for name in {**census, **dict.fromkeys(own_names)}:
        # An item that no peer has is not in the census. Those of their tables are.
        lacking = {comparing.NONE: [""]} if name.partition(".")[0] in tables else {}
        values, own = census.get(name, lacking), outliers.value_of(node.facts, name)
        usual = max(values, key=lambda value: len(values[value]), default=None)
        if own is not None and usual is not None and not comparing.alike(name, own, usual):
            found.append((len(values.get(own, ())), name, f"{own}, not {usual}"))
    found.sort(key=lambda each: each[0])
    return {name: text for _, name, text in found[:_MAX_IN_EVIDENCE]}


def _said(differences: Dict[str, str]) -> str:
    if not differences:
        return ". No fact that was read sets it apart"
    each = [f"{name} ({shorten(text, 120)})" for name, text in differences.items()]
    return f". It differs in {listed(each, _FACTS_IN_A_SUMMARY)}"


def _waivers(node: NodeReport) -> Dict[str, str]:
    """Returns the reason by cause, from the spec with which its values were last measured."""
    measured = [part for part in node.parts if any(check.better for check in part.checks)]
    request = (measured or [node])[-1].request or {}
    return request.get("peers_waived") or {}


def _finding(node: NodeReport, outcome: Outcome, required: bool) -> Finding:
    finding = to_finding(peers.KEEPS_UP.id, outcome)
    finding.waived = _waivers(node).get(finding.cause or "")
    finding.required = required and finding.waived is None
    return finding
