"""Counts PAPI events in a command and all its children."""

import ctypes
import errno
import time
from typing import Dict, List, Optional, Sequence, Set, Tuple

from hwcheck.node.papi.libpapi import Library
from hwcheck.node.pmu.command_counters import Counters, Counts, count

_INHERIT_OPTION, _INHERIT_ALL = 28, 1
_CPU_COMPONENT = "perf_event"
_OPTION_WORDS = 1024
# These read RAPL's 32 bits only when asked to. Some releases allow for one wrap, and none for two.
_WRAPPING = ("rapl", "powercap", "cray_rapl")
# A range of 65,536 J lasts this long at 2,000 W.
_MAX_GAP_SECONDS = 32


class Attaching(Library):
    """A libpapi in this very process. Load it only after a child has shown that it works."""

    def start(self, names: Sequence[str], component: int, pid: Optional[int]) -> ctypes.c_int:
        """Returns a running event set, for `pid` and its children or else for the whole node."""
        papi, handle = self._papi, ctypes.c_int(-1)
        self._check(papi.PAPI_create_eventset(ctypes.byref(handle)))
        self._check(papi.PAPI_assign_eventset_component(handle, component))
        if pid is not None:
            option = (ctypes.c_int * _OPTION_WORDS)(handle.value, _INHERIT_ALL)
            self._check(papi.PAPI_set_opt(_INHERIT_OPTION, option))
            self._check(papi.PAPI_attach(handle, ctypes.c_ulong(pid)))
        for name in names:
            self._check(papi.PAPI_add_event(handle, self._code(name) or 0))
        self._check(papi.PAPI_start(handle))
        return handle

    def counts(self, handle: ctypes.c_int, size: int, stop: bool) -> List[Optional[int]]:
        values = (ctypes.c_longlong * size)()
        read = self._papi.PAPI_stop if stop else self._papi.PAPI_read
        # PAPI pins its events, and cannot read one that has lost its counter.
        return [None] * size if read(handle, values) else list(values)

    def _check(self, result: int) -> None:
        if result:
            raise OSError(errno.EINVAL, f"PAPI: {self._message(result)}")


class _EnergyWatch:
    """Follows the energy events of one event set. A total that ever falls has lost a lap."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._last = {name: 0 for name in names if "ENERGY" in name.upper()}
        self._seen = time.monotonic()
        self._lost: Set[str] = set()

    def note(self, values: Sequence[Optional[int]]) -> List[Optional[int]]:
        """Returns the values, with None for each that has been wrong."""
        is_late, self._seen = time.monotonic() - self._seen > _MAX_GAP_SECONDS, time.monotonic()
        for name, value in zip(self._names, values):
            if name in self._last:
                if is_late or value is None or value < self._last[name]:
                    self._lost.add(name)
                self._last[name] = value or 0
        return [None if name in self._lost else value for name, value in zip(self._names, values)]


class PapiCounters(Counters):
    def __init__(self, library: Attaching, names: Sequence[str]) -> None:
        self._library = library
        self._by_component: Dict[int, List[str]] = {}
        for name in names:
            component = (library.event(name) or {}).get("component", 0)
            self._by_component.setdefault(component, []).append(name)
        self._started: List[Tuple[int, bool, List[str], ctypes.c_int]] = []
        self._watches: Dict[int, _EnergyWatch] = {}

    def only(self, shared: bool) -> Counters:
        for component in list(self._by_component):
            if (self._library.component(component, False)["name"] != _CPU_COMPONENT) != shared:
                del self._by_component[component]
        return self

    def attach(self, pids: Sequence[int]) -> None:
        for component, names in self._by_component.items():
            kind = self._library.component(component, False)["name"]
            shared = kind != _CPU_COMPONENT
            for copy, pid in enumerate(pids[:1] if shared else pids):
                handle = self._library.start(names, component, None if shared else pid)
                self._started.append((copy, shared, names, handle))
                if kind in _WRAPPING:
                    self._watches[handle.value] = _EnergyWatch(names)

    def sample(self) -> None:
        for _, _, names, handle in self._started:
            if handle.value in self._watches:
                self._values(handle, len(names), stop=False)

    def _values(self, handle: ctypes.c_int, size: int, stop: bool) -> List[Optional[int]]:
        values, watch = self._library.counts(handle, size, stop), self._watches.get(handle.value)
        return watch.note(values) if watch else values

    def read(self, copy: int) -> Counts:
        return {
            name: count(value, modes="" if shared else "u", shared=shared)
            for owner, shared, names, handle in self._started
            if owner == copy
            for name, value in zip(names, self._values(handle, len(names), stop=True))
        }

    def close(self) -> None:
        while self._started:
            self._library.release(self._started.pop()[3])
