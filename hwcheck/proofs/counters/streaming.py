"""Reads the units that a whole node shares while one CPU streams through memory."""

import errno
from typing import List, Sequence, Tuple

from hwcheck.engine.outcome import Outcome, StopCheck
from hwcheck.node import Node
from hwcheck.node.pmu import workloads
from hwcheck.node.pmu.counting import Trial
from hwcheck.node.pmu.stream_counting import count_stream
from hwcheck.node.system import facts
from hwcheck.proofs.counters import holders, known_answers, proof
from hwcheck.proofs.counters.placement import Layout, Placement

TURNS = workloads.STREAM_TURNS
# With more of other traffic than this share of the stream, only a sum that is too low shows
# anything.
QUIET = 0.25
# Every unit has four counters or more, of which a collector may hold some.
_EVENTS_AT_ONCE = 2


def cpus(layout: Layout) -> List[int]:
    """Returns one of the job's CPUs for each NUMA node's memory."""
    node, allowed = layout.node, set(layout.allowed)
    lists = (f"{facts.NUMA_FOLDER}/node{number}/cpulist" for number in facts.numa_nodes(node))
    groups = [allowed.intersection(node.read_cpus(path) or ()) for path in lists]
    return sorted({min(group) for group in groups if group}) or [min(allowed)]


def has_other_memory(layout: Layout) -> bool:
    """Returns whether there is HBM, which older kernels list as type 14, or a memory cache."""
    node, names = layout.node, [pmu.name for pmu in layout.pmus]
    caches = (f"{facts.NUMA_FOLDER}/node{n}/memory_side_cache" for n in facts.numa_nodes(node))
    has_units = any("hbm" in name or name.startswith("uncore_type_14_") for name in names)
    return has_units or any(map(node.is_dir, caches))


def read(
    node: Node, placements: Sequence[Sequence[Placement]], cpu: int, workload: str
) -> List[Tuple[Placement, Trial]]:
    """Returns what each unit counted of each event. Raises StopCheck if one could not count."""
    rounds = [
        [
            (each, reader)
            for own in placements[start : start + _EVENTS_AT_ONCE]
            for each in own
            for reader in each.cpus
        ]
        for start in range(0, len(placements), _EVENTS_AT_ONCE)
    ]
    taps = [[(each.event, reader) for each, reader in own] for own in rounds]
    trials = node.probe(count_stream, taps, cpu, TURNS, workload)
    # Intel lists units that one socket lacks.
    readings = [
        (each, trial)
        for (each, _), trial in zip((tap for own in rounds for tap in own), trials)
        if trial.error != errno.EINVAL
    ]
    for each, trial in readings:
        if known_answers.fault_in(trial, ()):
            raise StopCheck(_obstacle(node, each.changed(cpus=[trial.cpu])))
    if not readings:
        raise StopCheck(_obstacle(node, placements[0][0]))
    return readings


def _obstacle(node: Node, placement: Placement) -> Outcome:
    alone = proof.Proof(node, [placement])
    if alone.faults:
        return proof.diagnose(node, alone)
    symptom = f"{placement.pmu} did not keep {_EVENTS_AT_ONCE} counters free"
    return holders.busy(node, symptom, on_cores=False)
