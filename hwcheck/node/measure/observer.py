"""Looks at a running command now and then: what runs, which files it uses, and how long it waits.

The looks grow rarer as the run goes on. Whatever lasts for a tenth of the run is seen.
"""

import collections
import os
import time
from typing import Callable, Dict, List, Mapping, Optional, Sequence, Set, Tuple

from hwcheck.node.proc import procfs
from hwcheck.node.system import load

_MIN_PAUSE, _MAX_PAUSE = 0.004, 5.0
_SHARE_OF_RUN = 0.08
# However many processes there are, looking takes a twentieth of one CPU at most.
_PAUSE_PER_LOOK = 20
_MAX_DESCRIPTORS = 256

# Takes a process's program, words and environment, and returns the launcher that they show, if any.
Recogniser = Callable[[str, Sequence[str], Mapping[str, str]], Optional[str]]


class Observer:
    """`programs` ran or were loaded, each with its change time; `files` were open or named."""

    def __init__(self, root: int, cpus: Sequence[int], launcher_of: Optional[Recogniser]) -> None:
        self.programs: Dict[str, int] = {}
        self.files: Set[str] = set()
        self.launcher_seconds: Dict[str, float] = collections.defaultdict(float)
        self._root = root
        self._cpus = cpus
        self._launcher_of = launcher_of
        self._launchers: Dict[Tuple[int, str], Optional[str]] = {}
        self._threads: Dict[str, Tuple[int, int]] = {}
        self._sizes: Dict[int, Tuple[str, str]] = {}
        self._own_words = procfs.read(root, "cmdline")
        self._busy_before = load.busy_seconds_by_cpu()
        self._began = self._looked = time.monotonic()
        self.next_look = self._began + _MIN_PAUSE

    def look(self) -> None:
        now, spent = time.monotonic(), time.process_time()
        launchers = {self._look_at(pid) for pid in procfs.below(self._root)}
        for name in filter(None, launchers):
            self.launcher_seconds[name] += now - self._looked
        pause = min(max(_SHARE_OF_RUN * (now - self._began), _MIN_PAUSE), _MAX_PAUSE)
        self._looked = now
        self.next_look = now + max(pause, _PAUSE_PER_LOOK * (time.process_time() - spent))

    def scheduling(self) -> Dict[str, float]:
        """Returns the seconds that the threads were seen to run and wait, and the CPUs' load."""
        busy = {
            cpu: now - self._busy_before.get(cpu, now)
            for cpu, now in load.busy_seconds_by_cpu().items()
        }
        return {
            "ran": sum(ran for ran, _ in self._threads.values()) / 1e9,
            "waited": sum(waited for _, waited in self._threads.values()) / 1e9,
            "longest_wait": max((waited for _, waited in self._threads.values()), default=0) / 1e9,
            "cpus_busy": round(sum(busy.get(cpu, 0) for cpu in self._cpus), 3),
            "node_busy": round(sum(busy.values()), 3),
        }

    def _look_at(self, pid: int) -> Optional[str]:
        """Returns the launcher that the process shows."""
        line = procfs.read(pid, "cmdline")
        if not line or line == self._own_words:  # It has ended, or is not the command yet.
            return None
        for thread in procfs.listing(pid, "task"):
            times = procfs.read(pid, f"task/{thread}/schedstat").split()
            if times:
                self._threads[thread] = (int(times[0]), int(times[1]))
        for number in procfs.listing(pid, "fd")[:_MAX_DESCRIPTORS]:
            if int(number) > 2:
                self.files.add(procfs.link(pid, f"fd/{number}"))
        self._note_programs(pid, line)
        if (pid, line) not in self._launchers:
            words, folder = line.split("\0")[:-1], procfs.link(pid, "cwd")
            self.files.update(os.path.join(folder, word) for word in words if folder)
            recognise, env = self._launcher_of, procfs.environment(pid)
            program = procfs.link(pid, "exe")
            self._launchers[pid, line] = recognise(program, words, env) if recognise else None
        return self._launchers[pid, line]

    def _note_programs(self, pid: int, line: str) -> None:
        # Reading the map holds up a process that allocates, so only when its code has grown.
        size = (line, procfs.read(pid, "status").partition("VmLib:")[2].partition("\n")[0])
        if self._sizes.get(pid) == size:
            return
        self._sizes[pid] = size
        for path in _mapped_code(pid):
            try:
                self.programs.setdefault(path, os.stat(path).st_ctime_ns)
            except OSError:
                continue  # It has been deleted, or is in a container's own tree.


def _mapped_code(pid: int) -> List[str]:
    rows = (row.split(None, 5) for row in procfs.read(pid, "maps").splitlines())
    return [row[5] for row in rows if len(row) == 6 and "x" in row[1] and row[5][0] == "/"]
