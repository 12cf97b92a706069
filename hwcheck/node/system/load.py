"""How many tasks besides this one want a CPU. None means that the node does not say."""

import os
import time
from typing import Dict, Optional, Sequence, Tuple

from hwcheck.node.seam import Node

_SAMPLES, _PAUSE_SECONDS = 11, 0.01


def glance(node: Node) -> Optional[int]:
    """Returns the lesser of the count now and the last minute's average.

    Alone, the first may be chance and the second a job that is over.
    """
    reading = _read(node)
    return min(reading) if reading else None


def watch(*, node: Node) -> Optional[int]:
    """Returns the median count over a tenth of a second."""
    counts = []
    for _ in range(_SAMPLES):
        time.sleep(_PAUSE_SECONDS)
        reading = _read(node)
        if reading is None:
            return None
        counts.append(reading[1])
    return sorted(counts)[_SAMPLES // 2]


def busy_seconds(cpus: Sequence[int]) -> float:
    """Returns how long any task has run on these CPUs since the boot."""
    busy = busy_seconds_by_cpu()
    return sum(busy.get(cpu, 0) for cpu in cpus)


def busy_seconds_by_cpu() -> Dict[int, float]:
    return {cpu: busy / os.sysconf("SC_CLK_TCK") for cpu, (busy, _) in _ticks().items()}


class CpuTimes:
    """How each CPU has spent its time since this was made."""

    def __init__(self) -> None:
        self._began, self._before = time.monotonic(), _ticks()

    def shares(self) -> Tuple[Dict[int, float], Dict[int, float]]:
        """Returns by CPU the share in tasks, and the hypervisor's. One tick may be rounding."""
        now = _ticks()
        passed = (time.monotonic() - self._began) * os.sysconf("SC_CLK_TCK")
        busy, stolen = (
            {
                cpu: max(now[cpu][kind] - before[kind] - 1, 0) / passed
                for cpu, before in self._before.items()
                if cpu in now
            }
            for kind in (0, 1)
        )
        return busy, stolen


def _ticks() -> Dict[int, Tuple[int, int]]:
    """Returns each CPU's ticks in tasks, and those that were stolen from it."""
    try:
        with open("/proc/stat", encoding="ascii") as file:
            rows = [row[3:].split() for row in file if row[:3] == "cpu" and row[3].isdigit()]
    except OSError:
        return {}
    return {int(row[0]): (sum(map(int, row[1:4])), sum(map(int, row[8:9]))) for row in rows}


def _read(node: Node) -> Optional[Tuple[int, int]]:
    """Returns the last minute's load average, and the other runnable tasks now."""
    words = (node.read("/proc/loadavg") or "").split()
    try:
        return round(float(words[0])), max(int(words[3].partition("/")[0]) - 1, 0)
    except (IndexError, ValueError, OverflowError):
        return None
