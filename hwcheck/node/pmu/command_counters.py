"""Counts perf events in a command and all its children."""

import os
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck.node.pmu import perf_event
from hwcheck.node.pmu.perf_event import (
    ANY_CPU,
    DISABLED,
    ENABLE_ON_EXEC,
    EVERY_PROCESS,
    INHERIT,
    SOFTWARE,
    USER_ONLY,
    Event,
)

Counts = Dict[str, Dict[str, Any]]


class Counters:
    """The base class, which counts nothing."""

    def modes(self) -> Dict[str, str]:
        """Returns the modes that depend on what the user may count, as `count` spells them."""
        return {}

    def only(self, shared: bool) -> "Counters":
        """Leaves out all but the whole node's events, or all but the command's. Returns itself."""
        return self

    def attach(self, pids: Sequence[int]) -> None:
        """Attaches to processes that have not started to run. Raises OSError."""

    def sample(self) -> None:
        """Reads the counters that could wrap. Call it as often as the energy meter's."""

    def read(self, copy: int) -> Counts:
        """Returns the counts of one copy of the command. Copy 0 also has the whole node's."""
        return {}

    def close(self) -> None:
        pass


def count(
    value: Optional[float],
    running: float = 1,
    unit: str = "",
    modes: str = "",
    shared: bool = False,
) -> Dict[str, Any]:
    """Returns a count as a run's record stores it."""
    return {"value": value, "running": running, "unit": unit, "modes": modes, "shared": shared}


class CommandEvent(NamedTuple):
    """An event on one PMU. With `cpus`, the PMU is shared and counts every process."""

    name: str
    pmu: str
    event: Event
    cpus: Sequence[int]
    scale: float
    unit: str

    def open(self, flags: int, pid: int, cpu: int, leader: int = -1) -> int:
        try:
            return perf_event.open_event(self.event.with_flags(flags), pid, cpu, leader)
        except OSError as error:
            raise OSError(
                error.errno, f"the kernel refused {self.name}: {error.strerror}"
            ) from None

    @property
    def modes(self) -> str:
        if self.event.flags & perf_event.EXCLUDE_KERNEL:
            return "u"
        return "k" if self.event.flags & perf_event.EXCLUDE_USER else ""


def in_every_allowed_mode(event: Event) -> Event:
    """Returns the event with kernel mode added if this user may count that, as perf does."""
    both = event._replace(flags=event.flags & ~USER_ONLY)
    return event if perf_event.open_error(both) else both


class PerfCounters(Counters):
    def __init__(self, wanted: Sequence[CommandEvent]) -> None:
        self._wanted = wanted
        self._open: List[Tuple[int, CommandEvent, int]] = []

    def modes(self) -> Dict[str, str]:
        return {each.name: each.modes for each in self._wanted}

    def only(self, shared: bool) -> Counters:
        self._wanted = [each for each in self._wanted if bool(each.cpus) == shared]
        return self

    def attach(self, pids: Sequence[int]) -> None:
        for copy, pid in enumerate(pids):
            leaders: Dict[str, int] = {}
            for each in (each for each in self._wanted if not each.cpus):
                # One group for each PMU, so that its events cover the very same stretch of time.
                leader = -1 if each.event.type == SOFTWARE else leaders.get(each.pmu, -1)
                flags = INHERIT | (DISABLED | ENABLE_ON_EXEC if leader < 0 else 0)
                descriptor = each.open(flags, pid, ANY_CPU, leader)
                self._open.append((copy, each, descriptor))
                leaders.setdefault(each.pmu, descriptor)
        # Last, since they count from now on.
        for each in self._wanted:
            for cpu in each.cpus:
                self._open.append((0, each, each.open(0, EVERY_PROCESS, cpu)))

    def read(self, copy: int) -> Counts:
        readings: Dict[str, List[Tuple[CommandEvent, int, int, int]]] = {}
        for owner, each, descriptor in self._open:
            if owner == copy:
                readings.setdefault(each.name, []).append((each, *perf_event.read(descriptor)))
        return {name: _total(own) for name, own in readings.items()}

    def close(self) -> None:
        while self._open:
            os.close(self._open.pop()[2])


def _total(readings: Sequence[Tuple[CommandEvent, int, int, int]]) -> Dict[str, Any]:
    first = readings[0][0]
    shares = [running / enabled if enabled else 0 for _, _, enabled, running in readings]
    # A process is on one kind of core at a time, while shared PMUs all count at once.
    share = min(shares) if first.cpus else min(sum(shares), 1)
    value = sum(value * each.scale for each, value, _, _ in readings)
    return count(
        value if share else None, round(share, 6), first.unit, first.modes, bool(first.cpus)
    )
