"""Holds the energy counters against something: another route, or the same socket at rest."""

from itertools import combinations
from typing import Dict, List, Sequence, Tuple

from hwcheck.engine.outcome import Outcome, failed, passed, unknown
from hwcheck.model import FAIL, PASS
from hwcheck.node import Node, energy
from hwcheck.node.energy import CRAY, Counter
from hwcheck.node.energy.load_contrast import measure_draw
from hwcheck.node.energy.meter import Tally
from hwcheck.proofs.energy import causes
from hwcheck.proofs.energy.proof import Proof
from hwcheck.text import listed

# The routes read one register, so only their timing differs. A wrong unit is a power of two.
MAX_RATIO = 1.25
# AMD's `core` is one core by one route, and another core by the next.
COMPARED = ("package", "dram", "psys")
MIN_RISE, MIN_MORE_BUSY, MAX_IDLE_BUSY = 1.05, 0.5, 0.1
_LOAD_SECONDS = (0.3, 1, 2)


def comparable(counters: Dict[str, List[Counter]], routes: Sequence[str], domain: str) -> List[str]:
    """Returns those of the routes that read the domain's registers. Cray has its own sensors."""
    having = (route for route in routes if any(c.domain == domain for c in counters[route]))
    return [route for route in having if route != CRAY and domain in COMPARED]


def judge_agreement(proof: Proof, routes: Sequence[str], domain: str) -> Outcome:
    # A route that is itself at fault has a finding of its own.
    sound = [route for route in routes if proof.judge_route(route, [domain]).status == PASS]
    pairs = _pairs(proof.tallies, sound, domain)
    if pairs and _ratio(pairs[0]) > MAX_RATIO:  # We may have been held up between two readings.
        pairs = _pairs(proof.measure_for_longer(), sound, domain)
    if not pairs:
        return passed(f"only one route gives each {domain} counter", verified=False)
    if _ratio(pairs[0]) > MAX_RATIO:
        both = " and ".join(f"{t.watts:.3g} W in {t.counter.route}" for t in pairs[0])
        return failed(causes.ROUTES_DISAGREE, f"{pairs[0][0].counter.name} gives {both}")
    return passed(f"{listed(sound)} agree within {_ratio(pairs[0]) - 1:.1%}", routes=sound)


def _pairs(
    tallies: Sequence[Tally], routes: Sequence[str], domain: str
) -> List[Tuple[Tally, Tally]]:
    """Returns each two readings of one counter, those that differ most first."""
    own = [t for t in tallies if t.counter.route in routes and t.counter.domain == domain]
    pairs = combinations((tally for tally in own if tally.counts and not tally.lost), 2)
    same = [(one, other) for one, other in pairs if one.counter.name == other.counter.name]
    return sorted(same, key=_ratio, reverse=True)


def _ratio(pair: Tuple[Tally, Tally]) -> float:
    low, high = sorted(tally.watts for tally in pair)
    return high / low


def judge_load(node: Node, counters: Sequence[Counter], sockets: Dict[int, List[int]]) -> Outcome:
    """Judges one route's package counters, socket by socket."""
    packages = [counter for counter in energy.distinct(counters) if counter.domain == "package"]
    outcomes = [
        _judge_socket(node, socket, cpus, [c for c in packages if c.socket in (None, socket)])
        for socket, cpus in sockets.items()
    ]
    if not outcomes:
        return unknown(causes.LOAD_UNTRIED, "the node does not say which CPUs each socket has")
    faults = sorted((each for each in outcomes if each.cause), key=lambda each: each.status != FAIL)
    return faults[0] if faults else passed("; ".join(each.summary for each in outcomes))


def _judge_socket(node: Node, socket: int, cpus: List[int], counters: List[Counter]) -> Outcome:
    ours = sorted(set(cpus).intersection(node.allowed_cpus()))
    if not ours:
        return unknown(causes.LOAD_UNTRIED, f"the job has no CPU of socket {socket}")
    for seconds in _LOAD_SECONDS:
        idle, loaded = (
            node.probe(measure_draw, spinning, cpus, seconds, node=node, counters=counters)
            for spinning in ([], ours)
        )
        summary = f"socket {socket} draws {idle.watts:.1f} W idle and {loaded.watts:.1f} W loaded"
        if loaded.watts > idle.watts * MIN_RISE:
            return passed(summary)
        # A socket that others keep busy may be at its power limit already.
        if idle.busy > MAX_IDLE_BUSY or loaded.busy - idle.busy < MIN_MORE_BUSY:
            summary += f", but its CPUs went from {idle.busy:.0%} to {loaded.busy:.0%} busy"
            return unknown(causes.LOAD_UNTRIED, summary)
    return failed(causes.IGNORES_LOAD, f"by {counters[0].route}, {summary}")
