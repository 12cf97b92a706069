"""Picks the records whose energy, NUMA counters and uncore events add up to a launch's."""

from typing import Dict, Iterator, List, Sequence, Tuple

from hwcheck.campaign import causes, likeness
from hwcheck.campaign.records import Reading, Record
from hwcheck.engine.outcome import warned
from hwcheck.model import Finding
from hwcheck.text import listed

Span = Tuple[float, float]

# Ranks that count for themselves start and end a little apart.
_SHARE_APART, _SECONDS_APART = 0.1, 0.25


def by_machine(ranks: Sequence[Record]) -> List[List[Record]]:
    found: Dict[str, List[Record]] = {}
    for record in ranks:
        found.setdefault(record.machine or record.host, []).append(record)
    return list(found.values())


def readers(ranks: Sequence[Record]) -> List[Record]:
    """Returns those that hold each node's readings, so that no moment is counted twice."""
    return [record for own in by_machine(ranks) for record in _readers(own)]


def shared_counts(record: Record) -> Dict[str, Reading]:
    counts = record.node_wide.counts if record.node_wide else record.copies[0].counts
    return {name: count for name, count in counts.items() if count.shared}


def seconds(ranks: Sequence[Record]) -> float:
    """Returns a launch's time: the longest for which a node ran it, or else a rank."""
    together = (own for own in by_machine(ranks) if own[0].machine)
    return max([*(record.seconds for record in ranks), *map(_busy_seconds, together)])


def judge(ranks: Sequence[Record]) -> Iterator[Finding]:
    for own in by_machine(ranks) if len(ranks) > 1 else ():
        chosen, whole = _readers(own), _busy_seconds(own)
        covered = sum(end - start for start, end in map(_span, chosen))
        matters = any(record.energy.joules or shared_counts(record) for record in chosen)
        if matters and abs(covered - whole) > max(_SHARE_APART * whole, _SECONDS_APART):
            summary = f"{own[0].host} was read for {covered:.2f} s, and ran ranks for {whole:.2f} s"
            yield causes.finding(causes.RANKS, warned(causes.NODE_TIME_DIFFERS, summary), "node")
            break
    yield from _late_start(ranks)
    for name, kinds in likeness.unlike_processors(ranks).items():
        summary = f"{name} differs: {listed(kinds, 3)}"
        yield causes.finding(causes.ALIKE, warned(causes.NODES_DIFFER, summary), "nodes")


def _late_start(ranks: Sequence[Record]) -> Iterator[Finding]:
    """Warns if one node waited for another's start. A wrong clock would shift its end too."""
    nodes = [(min(r.started for r in own), own) for own in by_machine(ranks) if own[0].machine]
    nodes.sort(key=lambda pair: pair[0])
    if len(nodes) < 2:
        return
    (began, early), (joined, late) = nodes[0], nodes[-1]
    whole = _busy_seconds(early)
    waited = min(joined - began, whole - _busy_seconds(late))
    if waited > max(_SHARE_APART * whole, _SECONDS_APART):
        summary = f"{early[0].host} ran {waited:.2f} of {whole:.2f} s before {late[0].host} began"
        yield causes.finding(causes.RANKS, warned(causes.NODE_TIME_DIFFERS, summary), "nodes")


def _readers(ranks: Sequence[Record]) -> List[Record]:
    if not any(record.node_wide for record in ranks):  # Each has read the node for itself.
        return [max(ranks, key=lambda record: record.seconds)]
    # There are several if a rank came late, or if containers kept the ranks from meeting.
    chosen: List[Record] = []
    holders = (record for record in ranks if record.node_wide)
    for record in sorted(holders, key=lambda each: _span(each)[0] - _span(each)[1]):
        start, end = _span(record)
        if all(end <= other[0] or other[1] <= start for other in map(_span, chosen)):
            chosen.append(record)
    return chosen


def _span(record: Record) -> Span:
    timed = record.node_wide or record
    return timed.started, timed.started + timed.seconds


def _busy_seconds(ranks: Sequence[Record]) -> float:
    """Returns for how long at least one of a node's ranks ran."""
    total, reached = 0.0, float("-inf")
    for record in sorted(ranks, key=lambda each: each.started):
        total += max(record.ended - max(record.started, reached), 0)
        reached = max(reached, record.ended)
    return total
