"""Holds a group's counts against their bounds, whether perf_event_open or PAPI counts them."""

import math
from typing import Any, Callable, Dict, Iterable, List, Mapping, NamedTuple, Optional, Sequence

from hwcheck.engine.outcome import Fix, Outcome, failed, warned
from hwcheck.model import WARN
from hwcheck.node import Node, cpulist
from hwcheck.node.pmu import workloads
from hwcheck.node.pmu.counting import BASELINE_TURNS, Trial
from hwcheck.node.system import facts
from hwcheck.proofs.counters import causes, floating_point
from hwcheck.proofs.counters.bounds import OF_QUANTITY, Bound, Bounds
from hwcheck.proofs.counters.quantities import quantity_of
from hwcheck.text import counted

# Takes a workload, the CPUs and the turns. Its events had their counters all the time.
Measure = Callable[[str, List[int], int], Sequence[Trial]]

# Interrupts and other processes disturb a count. Trying again escapes a burst of them.
_TRIES = 4
_TURNS = 50_000
_OWN_TURNS = {
    **dict.fromkeys([*workloads.ARITHMETIC, *workloads.WAITING], 10_000),
    # A block that ran once is in the cache.
    workloads.CODE_MEMORY: workloads.CODE_PAGES - BASELINE_TURNS,
    # More than a predictor can learn by heart.
    workloads.COIN_TOSSES: 200_000,
    workloads.TOSSES: 200_000,
}


class Reading(NamedTuple):
    """One event's count over one workload. `total` takes in the interpreter's share."""

    bound: Bound
    cpu: int
    turns: int
    value: int
    total: int

    @property
    def is_right(self) -> bool:
        return self.bound.least <= self.value / self.turns <= self.bound.most

    @property
    def is_lost(self) -> bool:
        """Returns whether an exact count is too low for noise to explain, which only ever adds."""
        return self.bound.exact and self.total < self.bound.least * self.turns

    def __str__(self) -> str:
        return f"{self.value / self.turns:.2f} a turn of {self.bound.workload}"


def bounds_of(name: str) -> Bounds:
    """Returns the bounds of an event of the cores, by a name that Linux, perf or libpfm has."""
    tally = floating_point.tally_of(name)
    return tally.bounds() if tally else OF_QUANTITY.get(quantity_of(name) or "", ())


def offered(node: Node) -> List[str]:
    return workloads.offered(node.arch or "", facts.first_cpu(node).get("flags", "").split())


def read(measure: Measure, wanted: Sequence[Bounds], cpus: List[int]) -> List[List[Reading]]:
    """Returns each event's readings. Each workload runs once for the whole group.

    An exact event's first trigger runs on all the CPUs, and the rest on the first.
    """
    readings: List[List[Reading]] = [[] for _ in wanted]
    firsts = [next(bound for bound in bounds if bound.triggers) for bounds in wanted if bounds]
    everywhere = {bound.workload for bound in firsts if bound.exact}
    for workload in dict.fromkeys(bound.workload for bounds in wanted for bound in bounds):
        own = {n: each for n, its in enumerate(wanted) for each in its if each.workload == workload}
        for group in _settle(measure, workload, own, cpus if workload in everywhere else cpus[:1]):
            for position, reading in group.items():
                readings[position].append(reading)
    return readings


def _settle(
    measure: Measure, workload: str, bounds: Dict[int, Bound], cpus: List[int]
) -> List[Dict[int, Reading]]:
    """Returns the readings of each CPU by the events' positions, after retrying noise."""
    turns = _OWN_TURNS.get(workload, _TURNS)
    best: Dict[int, Dict[int, Reading]] = {cpu: {} for cpu in cpus}
    for _ in range(_TRIES):
        for trial in measure(workload, cpus, turns):
            group = best[trial.cpu]
            for n, bound in bounds.items():
                if n not in group or _may_be_noise(group[n]):
                    group[n] = Reading(bound, trial.cpu, turns, trial.counts[n], trial.totals[n])
        cpus = [cpu for cpu in cpus if any(map(_may_be_noise, best[cpu].values()))]
        if not cpus:
            break
    return list(best.values())


def _may_be_noise(reading: Reading) -> bool:
    return not (reading.is_right or reading.is_lost)


def fault_in(readings: Mapping[str, Sequence[Reading]]) -> Optional[Outcome]:
    """Returns the first failure among the events' readings, else the first warning, else None."""
    faults = filter(None, (_fault_of(name, own) for name, own in readings.items()))
    return min(faults, key=lambda fault: fault.status == WARN, default=None)


def description(readings: Sequence[Reading]) -> str:
    """Returns what to say of one event whose readings are all right."""
    first = next(reading for reading in readings if reading.bound.triggers)
    bounds = "exact" if first.bound.exact else "within loose bounds"
    tried = counted(len({reading.bound for reading in readings}), "workload")
    return f"counted {first}; {bounds} over {tried}"


def evidence(readings: Sequence[Reading]) -> Dict[str, Any]:
    """Returns one event's count for a turn of each workload, and whether its bounds are exact."""
    if not readings:
        return {}
    worst_last = sorted(readings, key=lambda reading: not reading.is_right)
    per_turn = {each.bound.workload: round(each.value / each.turns, 4) for each in worst_last}
    return {"exact": readings[0].bound.exact, "per_turn": per_turn}


def dead_cores(symptom: str, dead: Iterable[int], others: Iterable[int], **seen: Any) -> Outcome:
    """Returns the failure of an event that reads 0 on some CPUs, and counts on the others."""
    fix = Fix(
        user=f"Keep the job on the CPUs that count: taskset -c {cpulist.fold(others)}.",
        admin="Take the node out of service and power it off and on. Under a hypervisor, pin "
        "the guest to cores of one kind, whose PMU the host leaves free.",
    )
    summary = f"{symptom} on {cpulist.named(dead)}, though it counts on other CPUs"
    return failed(causes.COUNTS_NOTHING, summary, fix, **seen)


def _fault_of(name: str, readings: Sequence[Reading]) -> Optional[Outcome]:
    """An event that never moves fails. Otherwise only an exact bound can."""
    wrong = [reading for reading in readings if not reading.is_right]
    if not wrong:
        return None
    moving = {reading.cpu for reading in readings if reading.bound.triggers and reading.total}
    dead = [reading for reading in wrong if reading.bound.triggers and reading.cpu not in moving]
    first = (dead or wrong)[0]
    cpus = [reading.cpu for reading in dead or wrong if reading.bound == first.bound]
    where = f"on {cpulist.named(cpus)}"
    seen = {"faulty_cpus": cpulist.fold(cpus), **evidence(readings)}
    if dead:
        symptom = f"{name} read 0 over {first.bound.workload}"
        if moving:
            return dead_cores(symptom, cpus, moving, **seen)
        return failed(causes.COUNTS_NOTHING, f"{symptom} {where}", None, **seen)
    summary = f"{name} counted {first}, not {_expected(first.bound)}, {where}"
    if first.bound.exact:
        return failed(causes.COUNTS_WRONG, summary, None, **seen)
    return warned(causes.COUNTS_UNEXPECTED, summary, None, verified=False, **seen)


def _expected(bound: Bound) -> str:
    if not bound.triggers:
        return f"under {bound.most:g}"
    if bound.most == math.inf:
        return f"{bound.least:g} or more"
    return f"{bound.least:g} to {bound.most:g}"
