"""Finds the values that moved between two reports by more than their noise."""

import math
from typing import Dict, Iterable, Iterator, List, NamedTuple, Optional, Tuple

from hwcheck.model import Finding, NodeReport
from hwcheck.report import scatter
from hwcheck.text import amount

# No smaller change is drift. It takes more where too few nodes show how runs scatter, and for a
# value that has no better side, such as power.
_LEAST, _LEAST_AMONG_FEW, _LEAST_WITH_NO_SIDE = 0.05, 0.08, 0.1
_ENOUGH_FOR_A_SCATTER = 10


class _Pair(NamedTuple):
    node: str
    old: Finding
    new: Finding

    @property
    def change(self) -> float:
        """Returns it as a share of the old value, and no more than a millionfold."""
        old, new = scatter.typical(self.old), scatter.typical(self.new)
        share = (new - old) / abs(old) if old else new and math.copysign(math.inf, new)
        return max(-1e6, min(share, 1e6))


def between(
    nodes: Iterable[Tuple[str, NodeReport, NodeReport]], tolerance: Optional[float] = None
) -> Iterator[Tuple[str, str, str, List[str]]]:
    """Yields a value's label, what it was and is, and the nodes on which it moved that way."""
    groups: Dict[Tuple[Optional[str], ...], List[_Pair]] = {}
    for name, old_node, new_node in nodes:
        before = {check.key: check for check in old_node.checks if check.value is not None}
        for new in new_node.checks if before else ():
            old = before.get(new.key)
            if old and new.value is not None:
                key = (*new.key, *_how(old), *_how(new), new_node.facts.get("cpu_model"))
                groups.setdefault(key, []).append(_Pair(name, old, new))
    # The more values there are, the further the luckiest of them strays.
    deviations = math.sqrt(2 * math.log(100 * sum(map(len, groups.values())) + 1))
    for pairs in groups.values():
        if _how(pairs[0].old) != _how(pairs[0].new):
            yield _described(pairs, is_comparable=False)
            continue
        moved = _moved(pairs, deviations, tolerance)
        for side in ([p for p in moved if p.change < 0], [p for p in moved if p.change > 0]):
            if side:
                yield _described(side, is_comparable=True)


def _how(check: Finding) -> Tuple[Optional[str], Optional[str]]:
    return check.unit, check.conditions


def _moved(pairs: List[_Pair], deviations: float, tolerance: Optional[float]) -> List[_Pair]:
    sample, changes = pairs[0].new, [pair.change for pair in pairs]
    has_scatter = len(pairs) >= _ENOUGH_FOR_A_SCATTER
    least = _LEAST if has_scatter else _LEAST_AMONG_FEW
    if tolerance is not None:
        least = tolerance
    elif not sample.better:
        least = _LEAST_WITH_NO_SIDE
    margin, shift = least, 0.0
    if has_scatter:
        norm = scatter.norm([1 + scatter.sign(sample) * change for change in changes], _LEAST)
        margin, shift = max(least, deviations * norm.deviation), scatter.median(changes)
    return [
        pair
        for pair, change in zip(pairs, changes)
        if abs(change) > max(margin, 3 * math.hypot(pair.old.noise or 0, pair.new.noise or 0))
        # What one node's noise hides is plain when most nodes moved the same way.
        or (min(abs(shift), abs(change)) > least and change * shift > 0)
    ]


def _described(pairs: List[_Pair], is_comparable: bool) -> Tuple[str, str, str, List[str]]:
    """Returns what `between` yields. Of several nodes, the values are those of the middle one."""
    ordered = sorted(pairs, key=lambda pair: pair.change)
    middle = ordered[(len(pairs) - 1) // 2]
    old, new = (amount(scatter.typical(check), check.unit) for check in (middle.old, middle.new))
    if not is_comparable:
        old += f" with {middle.old.conditions}" if middle.old.conditions else ""
        new += f" with {middle.new.conditions}" if middle.new.conditions else ""
    elif max(abs(ordered[0].change), abs(ordered[-1].change)) < 1e6:
        ends = dict.fromkeys(f"{pair.change:+.0%}" for pair in (ordered[0], ordered[-1]))
        new += f" ({' to '.join(ends)})"
    return middle.new.label, old, new, [pair.node for pair in pairs]
