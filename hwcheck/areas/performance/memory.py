"""Each NUMA node's bandwidth and latency, held against those of its twins."""

from collections import Counter
from typing import Any, Callable, Dict, List, NamedTuple, Sequence

from hwcheck.areas.performance import arrays, causes
from hwcheck.areas.performance.repeats import Bench, Figure, figure, usual
from hwcheck.engine.outcome import Outcome, failed, passed, unknown
from hwcheck.model import HIGHER, LOWER
from hwcheck.node import cpulist
from hwcheck.node.performance import measuring
from hwcheck.node.performance.layout import Core
from hwcheck.node.performance.team import Run
from hwcheck.text import counted

_LEAST_LOCAL = 0.95


class _Reading(NamedTuple):
    """One NUMA node in one run. Twins have the same `build`."""

    figure: Figure
    build: Any
    conditions: str
    evidence: Dict[str, Any]


class _Quantity(NamedTuple):
    """A NUMA node is slow below the share `least` of its twins' speed."""

    unit: str
    better: str
    least: float
    read: Callable[[Run, Sequence[Core]], _Reading]

    def speed(self, reading: _Reading) -> float:
        return reading.figure.value if self.better == HIGHER else 1 / reading.figure.value


def subject(numa: int) -> str:
    return f"numa-{numa}"


def bandwidth(bench: Bench, plan: arrays.Arrays) -> Dict[str, Outcome]:
    cores = [core for core in bench.layout.cores if core.cpu in plan.sizes]
    name = bench.instructions.name

    def measure() -> Run:
        options: Any = {"cores": cores, "sizes": plan.sizes, "seconds": bench.seconds}
        return bench.node.probe(measuring.measure_bandwidth, bench.instructions, **options)

    def read(run: Run, own: Sequence[Core]) -> _Reading:
        rates = [run.results[core.cpu]["rates"] for core in own]
        figures = {
            stores: figure(list(map(sum, zip(*(each[stores] for each in rates)))), 1e-9)
            for stores in rates[0]
        }
        best = max(figures, key=figures.__getitem__)
        # A chiplet's link limits its cores, so it matters how they are spread.
        spread = Counter((core.last_cache, core.kind) for core in own)
        caches = counted(len({core.last_cache for core in own}), "last-level cache")
        conditions = f"{name}, {counted(len(own), 'core')} on {caches}"
        evidence = {
            "cpus": cpulist.fold(core.cpu for core in own),
            "cores": len(own),
            "instructions": name,
            "stores": best,
            "bytes": sum(plan.sizes[core.cpu] for core in own),
        }
        build = sorted((kind, count) for (_, kind), count in spread.items())
        small = ", small arrays" if plan.are_small else ""
        return _Reading(figures[best], build, conditions + small, evidence)

    # One channel lost of eight costs 12.5%.
    return _judge(bench, plan, cores, measure, _Quantity("GB/s", HIGHER, 0.9, read))


def latency(bench: Bench, plan: arrays.Arrays) -> Dict[str, Outcome]:
    groups = arrays.by_numa_node(bench.layout.cores)
    # A NUMA node's first CPU often takes the interrupts.
    cores = [
        min(own, key=lambda core: (core.kind, -core.cpu))
        for number, own in groups.items()
        if number not in plan.refused
    ]

    def measure() -> Run:
        probe = measuring.measure_latency
        return bench.node.probe(probe, bench.instructions, cores=cores, seconds=bench.seconds)

    def read(run: Run, own: Sequence[Core]) -> _Reading:
        result = run.results[own[0].cpu]
        pages = "huge pages" if result["huge"] else "small pages"
        build = own[0].kind, pages
        return _Reading(figure(result["seconds"], 1e9), build, pages, {"cpus": str(own[0].cpu)})

    # It depends on where on the chip the core lies.
    return _judge(bench, plan, cores, measure, _Quantity("ns", LOWER, 0.75, read))


def _judge(
    bench: Bench,
    plan: arrays.Arrays,
    cores: Sequence[Core],
    measure: Callable[[], Run],
    quantity: _Quantity,
) -> Dict[str, Outcome]:
    groups = arrays.by_numa_node(cores)

    def readings(run: Run) -> Dict[int, _Reading]:
        local = (n for n, own in groups.items() if _local_share(run, own) >= _LEAST_LOCAL)
        return {number: quantity.read(run, groups[number]) for number in local}

    def suspects(run: Run) -> List[int]:
        seen = readings(run)
        return [n for n in groups if n not in seen or _pace(quantity, seen, n) < quantity.least]

    runs = bench.undisturbed(measure, suspects) if cores else []
    outcomes, each_run = dict(plan.refused), list(map(readings, runs))
    for number, own in groups.items():
        if all(number in seen for seen in each_run):
            # The run in which it did best beside its twins.
            seen = max(each_run, key=lambda seen: _pace(quantity, seen, number))
            outcomes[number] = _outcome(quantity, seen, number)
        else:
            share = min(_local_share(run, own) for run in runs)
            summary = f"only {share:.0%} of its cores' memory came from it"
            outcomes[number] = unknown(causes.MEMORY_NOT_LOCAL, summary)
    return {subject(number): outcome for number, outcome in outcomes.items()}


def _outcome(quantity: _Quantity, seen: Dict[int, _Reading], number: int) -> Outcome:
    own, twins = seen[number], _twins(seen, number)
    summary = f"{own.figure.value:.1f} {quantity.unit} ({own.conditions})"
    pace = _pace(quantity, seen, number)
    if pace < quantity.least:
        theirs = own.figure.value / pace if quantity.better == HIGHER else own.figure.value * pace
        summary += f", where its twins have {theirs:.1f}; measured twice"
        outcome = failed(causes.SLOW_MEMORY, summary, None, **own.evidence)
    else:
        alone = "; it has no twin here" if len(twins) == 1 else ""
        outcome = passed(summary + alone, **own.evidence)
    return outcome.with_value(own.figure.measured(quantity.unit, quantity.better, own.conditions))


def _twins(seen: Dict[int, _Reading], number: int) -> List[_Reading]:
    """Returns the readings of the NUMA nodes that are built like this one, and its own."""
    return [reading for reading in seen.values() if reading.build == seen[number].build]


def _pace(quantity: _Quantity, seen: Dict[int, _Reading], number: int) -> float:
    """Returns its speed as a share of its twins'."""
    return quantity.speed(seen[number]) / usual(list(map(quantity.speed, _twins(seen, number))))


def _local_share(run: Run, cores: Sequence[Core]) -> float:
    shares = [run.results[core.cpu]["local"] for core in cores]
    # A kernel without NUMA says nothing, and has only local memory.
    return float(sum(1 if share is None else share for share in shares) / len(shares))
