"""Whether an event counts, and whether a set of them counts together."""

from typing import Dict, List, Optional, Sequence

from hwcheck.engine.outcome import Fix, Outcome, StopCheck, absent, failed
from hwcheck.model import FAIL
from hwcheck.node import Node
from hwcheck.node.pmu import counting
from hwcheck.node.pmu.perf_event import EXCLUDE_KERNEL, EXCLUDE_USER
from hwcheck.node.pmu.workloads import WALK
from hwcheck.proofs.counters import bounds, causes, known_answers, quantities, resolving, values
from hwcheck.proofs.counters.placement import Layout, Placement
from hwcheck.proofs.counters.proof import SUSTAINED_TURNS, Proof, diagnose, judge

_WALK_TURNS, _TURNS_TO_START = 200_000, 1000
_FOUR_FLOPS, _EIGHT_FLOPS = "fp_arith_inst_retired.4_flops", "fp_arith_inst_retired.8_flops"


def judge_events(layout: Layout, names: Sequence[str], sustained: bool = False) -> Outcome:
    """Tries the events together, on every CPU. Each is expected to open by itself.

    `sustained` adds a run that is long enough to be multiplexed.
    """
    node, groups = layout.node, resolving.groups(layout, names)
    for group in groups:
        for placement in group:
            _refuse_miscoded(layout, placement)
    proofs = [Proof(node, group) for group in groups]
    if any(proof.faults for proof in proofs):
        return judge(node, proofs)
    readings: Dict[str, List[values.Reading]] = {}
    for group in groups:
        for placement, own in zip(group, _readings(layout, group)):
            readings.setdefault(placement.name, []).extend(own)
    silences = (_silent_cache_event(node, proof, readings) for proof in proofs)
    silent = next(filter(None, silences), None)
    if sustained:
        proofs += [Proof(node, on_one_cpu(group), SUSTAINED_TURNS) for group in groups]
    outcome = judge(node, proofs, readings)
    return silent if silent and outcome.status != FAIL else outcome


def start_together(layout: Layout, names: Sequence[str]) -> bool:
    """Runs the check's trial briefly, on one CPU of each PMU, and with no known answers."""
    for group in resolving.groups(layout, names):
        probe = counting.count_whole_cpus if group[0].system_wide else counting.count_loop
        own = [placement.event for placement in group]
        (trial,) = layout.node.probe(probe, own, group[0].cpus[:1], _TURNS_TO_START)
        if known_answers.fault_in(trial, ()):
            return False
    return True


def on_one_cpu(group: Sequence[Placement]) -> List[Placement]:
    return [placement.changed(cpus=placement.cpus[:1]) for placement in group]


def _refuse_miscoded(layout: Layout, placement: Placement) -> None:
    """Raises StopCheck for a name that perf's tables for Skylake-SP and Cascade Lake get wrong."""
    if _EIGHT_FLOPS not in placement.name.lower():
        return
    if resolving.place(layout, _FOUR_FLOPS)[0].event.config == placement.event.config:
        summary = f"this CPU's table gives {_EIGHT_FLOPS} the code of {_FOUR_FLOPS}"
        fix = Fix(user="Add up its masks 256b_packed_single and 512b_packed_double instead.")
        raise StopCheck(absent(causes.EVENT_UNKNOWN, summary, fix))


def _readings(layout: Layout, group: Sequence[Placement]) -> List[List[values.Reading]]:
    """Returns each event's readings over the workloads for it. Raises StopCheck if they stall."""
    node = layout.node

    def measure(workload: str, cpus: List[int], turns: int) -> List[counting.Trial]:
        plain = [each.changed(cpus=cpus, answer=known_answers.NOT_KNOWN) for each in group]
        proof = Proof(node, plain, turns, workload=workload)
        if proof.faults:
            raise StopCheck(diagnose(node, proof))
        return proof.right

    return values.read(measure, [_bounds(layout, each) for each in group], group[0].cpus)


def _bounds(layout: Layout, placement: Placement) -> bounds.Bounds:
    """Returns the bounds that are left to try. The loop has proven a verified event already."""
    flags = placement.event.flags
    is_shared = any(pmu.name == placement.pmu and not pmu.is_core for pmu in layout.pmus)
    if placement.answer.verified or is_shared or flags & EXCLUDE_USER:
        return ()
    known = values.bounds_of(quantities.perfs_word(placement.name))
    own = known if flags & EXCLUDE_KERNEL else bounds.at_least(known)
    return bounds.usable(own, values.offered(layout.node)) if own else ()


def _silent_cache_event(
    node: Node, proof: Proof, readings: Dict[str, List[values.Reading]]
) -> Optional[Outcome]:
    """Returns a fault if a cache event with no readings reads 0 during a walk through memory."""
    for position, placement in enumerate(proof.group):
        answer = placement.answer
        seen = readings[placement.name] or any(trial.totals[position] for trial in proof.right)
        if seen or not isinstance(answer, known_answers.TriggeredByWalk):
            continue
        cpu = placement.cpus[0]
        (trial,) = node.probe(counting.count_workload, [placement.event], [cpu], _WALK_TURNS, WALK)
        if trial.running_ns and not trial.totals[0]:
            summary = f"{placement.name} read 0 over a walk through memory, on CPU {cpu}"
            outcome = failed(causes.COUNTS_NOTHING, summary)
            return outcome if answer.certain else outcome.as_warning()
    return None
