"""The measurements, each on all of its cores side by side."""

import time
from contextlib import closing
from typing import Dict, Mapping, NamedTuple, Optional, Sequence

from hwcheck.node.energy import DOMAINS
from hwcheck.node.energy.meter import Meter, best_meter
from hwcheck.node.performance import loads, team
from hwcheck.node.performance.kernels import InstructionSet, Kernels
from hwcheck.node.performance.layout import Core
from hwcheck.node.seam import Node
from hwcheck.node.system import load
from hwcheck.node.system.facts import CPU_FOLDER

_LOOK_SECONDS, _SAMPLE_SECONDS = 0.2, 0.02


class Sensors(NamedTuple):
    """`watts` is by package. `throttlings` is by CPU, for those whose kernel counts them."""

    watts: Dict[str, float]
    throttlings: Dict[int, int]


def look_at_cpus() -> Dict[int, float]:
    """Returns for what share of a moment each CPU is busy, before any load."""
    times = load.CpuTimes()
    time.sleep(_LOOK_SECONDS)
    return times.shares()[0]


def measure_bandwidth(
    instructions: InstructionSet, *, cores: Sequence[Core], sizes: Mapping[int, int], seconds: float
) -> team.Run:
    kernels = Kernels(instructions)
    work = {core.cpu: loads.Triad(kernels, core.numa, sizes[core.cpu]) for core in cores}
    return team.run_together(work, seconds)


def measure_latency(
    instructions: InstructionSet, *, cores: Sequence[Core], seconds: float
) -> team.Run:
    kernels = Kernels(instructions)
    return team.run_together({core.cpu: loads.Chase(kernels, core.numa) for core in cores}, seconds)


def measure_flops(
    instructions: InstructionSet, *, node: Node, cores: Sequence[Core], seconds: float
) -> team.Run:
    """Returns a run whose `watched` is the Sensors."""
    kernels = Kernels(instructions)
    with closing(best_meter(node)) as meter:
        readable = [tally.counter for tally in meter.tallies if not tally.error]
    packages = [counter for counter in readable if counter.domain == "package"]

    def watch(start: float) -> Dict[str, float]:
        time.sleep(max(start + loads.WARM_UP_SLICES * loads.SLICE_SECONDS - time.monotonic(), 0))
        end = start + (loads.WARM_UP_SLICES + loads.FLOP_SLICES) * loads.SLICE_SECONDS
        with Meter(node, packages) as meter:
            while packages and time.monotonic() + _SAMPLE_SECONDS < end:
                time.sleep(min(_SAMPLE_SECONDS, meter.interval))
                meter.sample()
        least, most = DOMAINS["package"].min_watts, DOMAINS["package"].max_watts
        sound = (each for each in meter.tallies if each.joules and least <= each.watts <= most)
        return {tally.counter.name: tally.watts for tally in sound}

    before = {core.cpu: _throttlings(node, core.cpu) for core in cores}
    run = team.run_together({core.cpu: loads.Arithmetic(kernels) for core in cores}, seconds, watch)
    counts = {
        cpu: (_throttlings(node, cpu) or 0) - count
        for cpu, count in before.items()
        if count is not None
    }
    return run._replace(watched=Sensors(run.watched, counts))


def _throttlings(node: Node, cpu: int) -> Optional[int]:
    folder = f"{CPU_FOLDER}/cpu{cpu}/thermal_throttle"
    counts = [node.read_int(f"{folder}/{part}_throttle_count") for part in ("core", "package")]
    return None if counts == [None, None] else sum(filter(None, counts))
