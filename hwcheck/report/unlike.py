"""Finds the nodes that drop out of a comparison, because they were measured in another way.

Offline cores and another NUMA layout change a value's conditions, and must not hide a slow node.
"""

from typing import Dict, FrozenSet, Iterator, List, NamedTuple, Tuple

from hwcheck.model import LOWER, Finding, NodeReport
from hwcheck.report import scatter
from hwcheck.report.series import FAR, MIN_PEERS, Kind, Series, Way, has_twins, way

# So many of the nodes show what the hardware can do, though they are not the most.
_ENOUGH_TO_LEAD = 0.3
_MOST_FOR_SMALL_PAGES = 1.5


class Unlike(NamedTuple):
    is_harmless: bool
    summary: str


class _Layout(NamedTuple):
    """The nodes that have the same subjects and conditions for one check, with their findings."""

    ways: FrozenSet[Way]
    nodes: Dict[NodeReport, List[Finding]]
    whole: float

    @property
    def sample(self) -> List[Finding]:
        return next(iter(self.nodes.values()))


def find(kind: Kind) -> Dict[NodeReport, Unlike]:
    """Returns each such node with the gravest way in which it is unlike the others."""
    mixed = [
        (group, _layouts(group))
        for group in kind.by_check().values()
        if group[0].sample.better and any(len(each.members) < len(kind.nodes) for each in group)
    ]
    weak = dict(pair for _, layouts in reversed(mixed) if layouts for pair in _weak(layouts))
    found: Dict[NodeReport, Unlike] = {}
    for group, layouts in mixed:
        # However many the weak nodes are, the others need not be like them.
        sound = [layout for layout in layouts if not weak.keys() >= layout.nodes.keys()]
        for node, unlike in _rare(group, sound) if sound else ():
            if node not in found or found[node].is_harmless:
                found[node] = unlike
    return {**found, **weak}


def _weak(layouts: List[_Layout]) -> Iterator[Tuple[NodeReport, Unlike]]:
    """Yields the nodes that reach far less as a whole than those with another layout."""
    enough = min(MIN_PEERS, _ENOUGH_TO_LEAD * sum(len(layout.nodes) for layout in layouts))
    leading = [layout for layout in layouts if len(layout.nodes) >= enough]
    best = max(leading or layouts, key=lambda layout: layout.whole)
    for layout in layouts:
        if 0 < layout.whole < (1 - FAR) * best.whole:
            lack = f"; the whole node has {1 - layout.whole / best.whole:.0%} less"
            unlike = Unlike(False, _difference(layout.sample, best.sample) + lack)
            yield from ((node, unlike) for node in layout.nodes)


def _rare(group: List[Series], layouts: List[_Layout]) -> Iterator[Tuple[NodeReport, Unlike]]:
    """Yields the nodes whose layout is not the usual one, and gives them too few peers."""
    usual = max(layouts, key=lambda layout: len(layout.nodes))
    with_peers = {way(series.sample) for series in group if series.has_peers}
    for layout in layouts:
        is_rare = len(layout.nodes) < min(MIN_PEERS, len(usual.nodes))
        has_peers = layout.ways <= with_peers and not layout.ways < usual.ways
        if is_rare and not has_peers and not layout.ways > usual.ways:
            for node, own in layout.nodes.items():
                yield node, Unlike(_is_harmless(own, usual.sample), _difference(own, usual.sample))


def _layouts(group: List[Series]) -> List[_Layout]:
    """Returns none for a node that lacks some of its values: their findings say why."""
    findings: Dict[NodeReport, List[Finding]] = {}
    for node, check in (member for series in group for member in series.members):
        findings.setdefault(node, []).append(check)
    sample = group[0].sample
    layouts: Dict[FrozenSet[Way], Dict[NodeReport, List[Finding]]] = {}
    for node, own in findings.items():
        if not has_twins(sample) or sum(check.id == sample.id for check in node.checks) == len(own):
            layouts.setdefault(frozenset(map(way, own)), {})[node] = own
    return [
        _Layout(ways, nodes, scatter.median(map(_whole, nodes.values())))
        for ways, nodes in layouts.items()
    ]


def _whole(findings: List[Finding]) -> float:
    """Returns what all cores reach together, or 0 if the values do not add up, as latencies."""
    parts = (f.evidence.get("total", scatter.typical(f)) for f in findings if "cores" in f.evidence)
    return sum(part for part in parts if isinstance(part, (int, float)) and 0 < part < 1e100)


def _is_harmless(own: List[Finding], theirs: List[Finding]) -> bool:
    """Returns whether small pages explain it. A healthy node may have no huge ones to spare."""
    worst, usual = (max(map(scatter.typical, each)) for each in (own, theirs))
    return own[0].better == LOWER and has_twins(own[0]) and worst <= _MOST_FOR_SMALL_PAGES * usual


def _difference(own: List[Finding], theirs: List[Finding]) -> str:
    by_key = {check.key: check for check in own}
    for usual in theirs:
        check = by_key.get(usual.key)
        if check is None:
            return f"it has no {usual.label}, which its peers have"
        if way(check) != way(usual):
            how, other = (each.conditions or each.unit for each in (check, usual))
            return f"{usual.label} was measured with {how}, and its peers' with {other}"
    return f"it has more parts for {own[0].id} than its peers"
