"""Sorts a fleet's values into series: the same thing, measured alike on the same hardware."""

from typing import Callable, Dict, Iterator, List, Optional, Sequence, Tuple

from hwcheck import areas
from hwcheck.model import Finding, NodeReport
from hwcheck.node.system import comparing
from hwcheck.report import scatter

MIN_PEERS, MAX_MEASUREMENTS, _FOR_A_MEDIAN = 5, 5, 3
# The least margin, as a share: the first, or up to the second for a value that is noisy in itself.
_LEAST_MARGIN, _LEAST_IF_NOISY = 0.05, 0.08
# Hardware that scatters more than this allows is not healthy. A site's command may.
_MOST_MARGIN = 0.15
# Chips differ for good, so some healthy node of many lies past the margin. Hardly any lies so far.
FAR, _FAR_DEVIATIONS, _ENOUGH_FOR_A_DEVIATION = 0.08, 5, 20
_MARGIN_AMONG_FEW, _FAR_AMONG_FEW = 0.09, 0.2
_LARGE_MEMORY = 1.4

BEHIND, SUSPECT, TRAILING, FINE = WORST_FIRST = "behind", "suspect", "trailing", "fine"

Way = Tuple[Optional[str], ...]


def way(check: Finding) -> Way:
    """Returns what two values must share to be compared."""
    return check.id, check.subject, check.unit, check.conditions, check.better


class Series:
    """`members` has each node's finding. `sample` is any one of those."""

    def __init__(self, members: List[Tuple[NodeReport, Finding]]) -> None:
        self.members = members
        self.sample = members[0][1]
        self.values = [scatter.typical(check) for _, check in members]
        self.has_peers = len(members) >= MIN_PEERS
        self._sign = scatter.sign(self.sample)
        scores = [self._sign * value for value in self.values]
        if self.has_peers:
            # A handful of nodes may agree by chance.
            noise = scatter.median(check.noise or 0 for _, check in members)
            least = max(_LEAST_MARGIN, min(3 * noise, _LEAST_IF_NOISY))
            norm = scatter.norm(scores, least, _MOST_MARGIN if has_twins(self.sample) else None)
        else:
            norm = scatter.norm(scores, _MARGIN_AMONG_FEW, _MARGIN_AMONG_FEW)
        self._far = (FAR if self.has_peers else _FAR_AMONG_FEW) * abs(norm.centre)
        if len(members) >= _ENOUGH_FOR_A_DEVIATION:
            self._far = min(self._far, _FAR_DEVIATIONS * norm.deviation)
        self.is_judged = self.sample.better is not None and len(members) > 1
        self.centre = self._sign * norm.centre if self.is_judged else scatter.median(self.values)
        self.margin = norm.margin
        self.limit = self.centre - self._sign * self.margin

    def lag(self, value: float) -> float:
        """Returns how far it is behind the centre, in the value's unit."""
        return self._sign * (self.centre - value)

    def lagging(self) -> Iterator[Tuple[NodeReport, Finding, str]]:
        """Yields each member that is behind by half the margin or more, with how it stands."""
        for (node, check), value in zip(self.members, self.values) if self.is_judged else ():
            all_measured = scatter.measurements(check)
            # Of two, the mean counts here: one good measurement does not undo a bad one.
            middle = scatter.median(all_measured) if len(all_measured) == 2 else value
            if max(self.lag(value), self.lag(middle)) <= self.margin / 2:
                continue
            if self.lag(value) <= self.margin:
                yield node, check, FINE
            elif len(all_measured) > 2 or self._always_behind(check):
                yield node, check, BEHIND if self._once_far(check) else TRAILING
            else:
                yield node, check, SUSPECT

    def in_doubt(self) -> Iterator[Tuple[NodeReport, Finding]]:
        """Yields the members that another measurement could clear or convict."""
        for node, check, _ in self.lagging():
            is_clear = self._always_behind(check) and self._once_far(check)
            if not is_clear and len(scatter.measurements(check)) < MAX_MEASUREMENTS:
                yield node, check
        # One node's luck must not set the standard.
        pairs = zip(self.members, self.values) if self.is_judged else ()
        leaders = [member for member, value in pairs if self.lag(value) <= self.margin]
        if len(leaders) == 1 and len(scatter.measurements(leaders[0][1])) < _FOR_A_MEDIAN:
            yield leaders[0]

    def ahead(self) -> List[str]:
        """Returns the nodes that are better by more than the margin. The rest may all be slow."""
        pairs = zip(self.members, self.values) if self.is_judged else ()
        return [node.name for (node, _), value in pairs if -self.lag(value) > self.margin]

    def _always_behind(self, check: Finding) -> bool:
        lags = list(map(self.lag, scatter.measurements(check)))
        return len(lags) > 1 and min(lags) > self.margin

    def _once_far(self, check: Finding) -> bool:
        return max(map(self.lag, scatter.measurements(check))) > self._far


class Kind:
    """The nodes of one hardware that have values."""

    def __init__(self, title: str, nodes: List[NodeReport]) -> None:
        self.title = title
        self.nodes = nodes
        members: Dict[Way, List[Tuple[NodeReport, Finding]]] = {}
        for node in nodes:
            for check in node.checks:
                if check.value is not None:
                    members.setdefault(way(check), []).append((node, check))
        self.series = list(map(Series, members.values()))

    def by_check(self) -> Dict[str, List[Series]]:
        """Returns the series of each check, whose subjects are twins, or of each site's command."""
        groups: Dict[str, List[Series]] = {}
        for each in self.series:
            check = each.sample
            groups.setdefault(check.id if has_twins(check) else check.label, []).append(each)
        return groups


def has_twins(check: Finding) -> bool:
    """Returns whether its subjects are parts of the hardware, and not entries of a spec."""
    area = areas.ALL.get(check.area)
    return not (area and area.subject_keys)


def kinds(nodes: Sequence[NodeReport]) -> List[Kind]:
    """Returns the kinds of hardware. Nothing that a fault can lower or remove makes a kind."""
    by_cpu: Dict[str, List[NodeReport]] = {}
    for node in nodes:
        if node.scope == "node" and any(check.value is not None for check in node.checks):
            cpu = node.facts.get("cpu_model") or node.facts.get("arch") or "unknown CPU"
            by_cpu.setdefault(cpu, []).append(node)
    found = []
    for cpu, with_cpu in by_cpu.items():
        for product, of_product in _split(with_cpu, lambda node: _fact(node, "product")).items():
            for size, own in _split(of_product, _size_among(of_product)).items():
                found.append(Kind(", ".join(filter(None, (cpu, product, size))), own))
    return sorted(found, key=lambda kind: -len(kind.nodes))


def _fact(node: NodeReport, name: str) -> str:
    return comparing.look_up(node.facts.get("machine") or {}, name) or ""


def _size_among(nodes: List[NodeReport]) -> Callable[[NodeReport], str]:
    """Returns what tells the large-memory nodes, whose other DIMMs have another speed."""
    sizes = {node: comparing.gibibytes(_fact(node, "memory")) or 0 for node in nodes}
    usual = scatter.median(sizes.values())
    return lambda node: "large memory" if 0 < _LARGE_MEMORY * usual <= sizes[node] else ""


def _split(
    nodes: List[NodeReport], label: Callable[[NodeReport], str]
) -> Dict[str, List[NodeReport]]:
    """Returns the nodes by label. Those too few to be each other's peers join the most."""
    groups: Dict[str, List[NodeReport]] = {}
    for node in nodes:
        groups.setdefault(label(node), []).append(node)
    largest = max(groups, key=lambda name: len(groups[name]))
    # With no label, as from an older report, a node is not known to be any different.
    for name in [name for name in groups if len(groups[name]) < MIN_PEERS or not name]:
        if name != largest:
            groups[largest] += groups.pop(name)
    return groups
