"""Proves the energy meter that a run reads."""

from hwcheck.engine.context import Plan
from hwcheck.engine.outcome import Outcome, StopCheck, absent
from hwcheck.model import PASS
from hwcheck.node import Node, energy
from hwcheck.node.energy.meter import best_meter
from hwcheck.proofs.energy import access
from hwcheck.proofs.energy.proof import Proof
from hwcheck.proofs.metrics.causes import NO_RECIPE
from hwcheck.proofs.metrics.recipes import JOULES, LOOSE, Proven
from hwcheck.text import listed


def prove(node: Node) -> Proven:
    """Returns what a run's joules add up. Raises StopCheck.

    No workload takes a known amount of energy, so the proof is loose: each counter must rise under
    load, at a power that its hardware can draw.
    """
    found = access.Routes(node)
    _require(access.judge_source(found))
    _require(access.judge_access(found))
    with node.probe(best_meter, node) as meter:
        counters = energy.addable([tally.counter for tally in meter.tallies])
    if not counters:
        raise StopCheck(absent(NO_RECIPE, "this user can read no energy of a package or the node"))
    proof, route = Proof(found, Plan({}, [], [])), counters[0].route
    watts = []
    for domain in dict.fromkeys(counter.domain for counter in counters):
        # An idle card may stand still.
        if domain != "accelerator":
            outcome = _require(proof.judge_route(route, [domain]))
            watts += [f"{name} {power:.1f} W" for name, power in outcome.evidence["watts"].items()]
    summary = f"{route} gives {listed(watts)} under load; within loose bounds"
    return Proven(JOULES, " + ".join(c.name for c in counters), LOOSE, summary, node_wide=True)


def _require(outcome: Outcome) -> Outcome:
    if outcome.status != PASS:
        raise StopCheck(outcome)
    return outcome
