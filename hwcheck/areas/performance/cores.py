"""The cores under full load: their FLOP rate beside their twins', their clock and their power."""

import statistics
from collections import Counter
from typing import Dict, List, Sequence, Set

from hwcheck.areas.performance import causes, checks
from hwcheck.areas.performance.repeats import Bench, Figure, figure, rounded, usual
from hwcheck.engine.context import Check
from hwcheck.engine.outcome import Measured, Outcome, absent, failed, passed, warned
from hwcheck.model import HIGHER
from hwcheck.node import cpulist
from hwcheck.node.performance import kernels, measuring
from hwcheck.node.performance.layout import Core, Layout
from hwcheck.node.performance.team import Run
from hwcheck.text import counted

# At its power limit, one chip runs up to a tenth slower than another of its model.
_LEAST_OF_TWINS = 0.85
# A socket boosts higher with fewer cores at work, so one with under this share is no measure.
_LIKE_LOAD = 0.9
# Wide vectors lower a healthy core's clock below its base, AVX-512 the most.
_LEAST_OF_BASE, _LEAST_OF_BASE_AVX512 = 0.7, 0.5


def groups(layout: Layout) -> Dict[str, List[Core]]:
    """Returns the cores of each socket and kind, by their subject."""
    found: Dict[str, List[Core]] = {}
    for core in sorted(layout.cores, key=lambda core: (core.socket, core.kind, core.cpu)):
        kind = f"-kind-{core.kind}" if layout.is_hybrid else ""
        found.setdefault(f"socket-{core.socket}{kind}", []).append(core)
    return found


def under_load(bench: Bench) -> Dict[Check, Dict[str, Outcome]]:
    """Returns the outcomes of four checks by subject. "" stands for none."""
    cores = bench.layout.cores

    def measure() -> Run:
        probe, node = measuring.measure_flops, bench.node
        return node.probe(probe, bench.instructions, node=node, cores=cores, seconds=bench.seconds)

    runs = bench.undisturbed(
        measure, lambda run: _slow(bench.layout, run) | _held_back(bench, run) | _overheated(run)
    )
    slow = set.intersection(*(_slow(bench.layout, run) for run in runs))
    rates, clocks = _best(runs, "flops"), _best(runs, "hertz")
    expected = _expected(bench.layout, rates)
    flops, clock = {}, {}
    for subject, own in groups(bench.layout).items():
        conditions = _conditions(bench, own[0].socket)
        flops[subject] = _flops(bench, own, rates, expected[own[0].cpu], slow)
        middle = statistics.median_low(clocks[core.cpu] for core in own)
        outcome = passed(f"{middle.value:.2f} GHz ({conditions})")
        clock[subject] = outcome.with_value(middle.measured("GHz", HIGHER, conditions))
    return {
        checks.FLOPS: flops,
        checks.CLOCK: clock,
        checks.THROTTLING: {"": _throttling(bench, runs, clocks)},
        checks.POWER: _power(bench, runs[-1].watched.watts),
    }


def _conditions(bench: Bench, socket: int) -> str:
    loaded = sum(core.socket == socket for core in bench.layout.cores)
    return f"{bench.instructions.name}, {counted(loaded, 'core')} loaded"


def _best(runs: Sequence[Run], key: str) -> Dict[int, Figure]:
    """Returns each CPU's better figure, in billions."""
    return {cpu: max(figure(run.results[cpu][key], 1e-9) for run in runs) for cpu in runs[0].lost}


def _expected(layout: Layout, rates: Dict[int, Figure]) -> Dict[int, float]:
    """Returns for each CPU the rate of its twins."""
    loaded = Counter(core.socket for core in layout.cores)
    expected: Dict[int, float] = {}
    for own in groups(layout).values():
        kind, least = own[0].kind, _LIKE_LOAD * loaded[own[0].socket]
        twins = [c for c in layout.cores if c.kind == kind and loaded[c.socket] >= least]
        rate = max(usual([rates[core.cpu].value for core in some]) for some in (twins, own))
        expected.update({core.cpu: rate for core in own})
    return expected


def _slow(layout: Layout, run: Run) -> Set[int]:
    rates = _best([run], "flops")
    expected = _expected(layout, rates)
    return {cpu for cpu, rate in rates.items() if rate.value < _LEAST_OF_TWINS * expected[cpu]}


def _flops(
    bench: Bench, cores: Sequence[Core], rates: Dict[int, Figure], expected: float, slow: Set[int]
) -> Outcome:
    own = {core.cpu: rates[core.cpu] for core in cores}
    values = [rate.value for rate in own.values()]
    slowest, conditions = min(own.values()), _conditions(bench, cores[0].socket)
    evidence = {
        "cpus": cpulist.fold(own),
        "cores": len(own),
        "instructions": bench.instructions.name,
        "total": rounded(sum(values)),
        "median": rounded(statistics.median(values)),
        "per_core": list(map(rounded, values)),
    }
    blamed = slow.intersection(own)
    if blamed:
        summary = (
            f"down to {slowest.value:.1f} GFLOP/s on {cpulist.named(blamed)} ({conditions}), "
            f"where its twins have {expected:.1f}; measured twice"
        )
        outcome = failed(causes.SLOW_CORE, summary, None, slow=cpulist.fold(blamed), **evidence)
    else:
        summary = f"{slowest.value:.1f} to {max(values):.1f} GFLOP/s a core ({conditions})"
        outcome = passed(summary, **evidence)
    return outcome.with_value(slowest.measured("GFLOP/s", HIGHER, conditions))


def _held_back(bench: Bench, run: Run) -> Set[int]:
    least = _LEAST_OF_BASE_AVX512 if bench.instructions == kernels.AVX512 else _LEAST_OF_BASE
    clocks = _best([run], "hertz")
    return {c.cpu for c in bench.layout.cores if clocks[c.cpu].value < least * (c.base_ghz or 0)}


def _overheated(run: Run) -> Set[int]:
    return {cpu for cpu, count in run.watched.throttlings.items() if count > 0}


def _throttling(bench: Bench, runs: Sequence[Run], clocks: Dict[int, Figure]) -> Outcome:
    bases = {core.cpu: core.base_ghz for core in bench.layout.cores if core.base_ghz}
    held = set.intersection(*(_held_back(bench, run) for run in runs))
    if held:
        cpu = min(held, key=clocks.__getitem__)
        summary = (
            f"{clocks[cpu].value:.2f} GHz on {cpulist.named(held)}, "
            f"with a base clock of {bases[cpu]:.2f}; measured twice"
        )
        return failed(causes.THROTTLED, summary, cpus=cpulist.fold(held))
    hot = list(map(_overheated, runs))
    if any(hot):
        cpus, twice = set.union(*hot), len(hot) > 1 and all(hot)
        summary = f"the kernel saw {cpulist.named(cpus)} throttled for heat"
        summary += " in both measurements" if twice else " in one measurement"
        return (failed if twice else warned)(causes.THROTTLED, summary, cpus=cpulist.fold(cpus))
    signs = ["no core ran far below its base clock"] if bases else []
    signs += ["the kernel counted no throttling"] if runs[0].watched.throttlings else []
    if not signs:
        return absent(causes.SENSOR_HIDDEN, "it shows no base clock, and counts no throttling")
    return passed(", and ".join(signs))


def _power(bench: Bench, watts: Dict[str, float]) -> Dict[str, Outcome]:
    if not watts:
        return {"": absent(causes.SENSOR_HIDDEN, "no package's energy counter gave a reading")}
    loaded = cpulist.named(core.cpu for core in bench.layout.cores)
    conditions = f"{bench.instructions.name} on {loaded}"
    return {
        name: passed(f"{drawn:.0f} W ({conditions})").with_value(
            Measured(rounded(drawn), "W", conditions=conditions)
        )
        for name, drawn in watts.items()
    }
