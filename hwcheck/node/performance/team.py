"""Runs a load on many CPUs at the same moment, and sees what else had them meanwhile.

Each CPU gets a process: threads would queue for the interpreter's lock, and for page faults.
"""

import gc
import mmap
import os
import time
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, Callable, Dict, Iterator, Mapping, NamedTuple, Tuple

from hwcheck.node.performance.kernels import WrongResult
from hwcheck.node.proc.child_process import ExitStatus, die_when_terminated
from hwcheck.node.proc.isolation import ForkedStream
from hwcheck.node.system import load

_POLL_SECONDS, _NOTICE_SECONDS = 0.003, 0.01
_DONE, _WRONG, _ERRNO = range(3)


class Start:
    """The moment at which all begin. It lies in memory that the forks share."""

    def __init__(self) -> None:
        self._shared: Any = memoryview(mmap.mmap(-1, mmap.PAGESIZE)).cast("d")

    def announce(self) -> float:
        self._shared[0] = moment = time.monotonic() + _NOTICE_SECONDS
        return moment

    def wait(self) -> float:
        while not self._shared[0]:
            time.sleep(_POLL_SECONDS)
        while time.monotonic() < self._shared[0]:
            pass
        return float(self._shared[0])


class Load:
    """One CPU's work. Its methods are called in this order, in that CPU's process."""

    def prepare(self) -> None:
        pass

    def run(self, start: float) -> None:
        raise NotImplementedError

    def results(self) -> Dict[str, Any]:
        """Returns plain data."""
        raise NotImplementedError


class Run(NamedTuple):
    """All but `watched` are by CPU. The shares are of the load's time.

    lost    the share for which the load did not have its CPU
    stolen  the share that the hypervisor says it took
    others  the share for which each CPU without a load was busy
    """

    results: Dict[int, Dict[str, Any]]
    lost: Dict[int, float]
    stolen: Dict[int, float]
    others: Dict[int, float]
    watched: Any = None


class Miscomputed(Exception):
    def __init__(self, cpu: int, kernel: str) -> None:
        super().__init__(cpu, kernel)
        self.cpu = cpu
        self.kernel = kernel


class WorkerLost(Exception):
    def __init__(self, exit: ExitStatus) -> None:
        super().__init__(exit.ending)
        self.exit = exit


def run_together(
    loads: Mapping[int, Load], seconds: float, watch: Callable[[float], Any] = lambda start: None
) -> Run:
    """Returns what the loads measured, and what `watch` returned, which runs here meanwhile."""
    start = Start()
    with ExitStack() as stack:
        workers = {}
        for cpu, own in loads.items():
            stream = ForkedStream(partial(_work, cpu, own, start), seconds)
            workers[cpu] = stream, stack.enter_context(closing(iter(stream)))

        def answers() -> Dict[int, Any]:
            return {cpu: _answer(cpu, *worker) for cpu, worker in workers.items()}

        answers()
        times = load.CpuTimes()
        watched = watch(start.announce())
        lost = answers()
        busy, stolen = times.shares()
        results = answers()
    others = {cpu: share for cpu, share in busy.items() if cpu not in loads}
    return Run(results, lost, {cpu: stolen.get(cpu, 0) for cpu in loads}, others, watched)


def _answer(cpu: int, stream: ForkedStream, messages: Iterator[Any]) -> Any:
    for kind, value in messages:
        if kind == _WRONG:
            raise Miscomputed(cpu, value)
        if kind == _ERRNO:
            raise OSError(value, os.strerror(value))
        return value
    raise WorkerLost(stream)


def _work(cpu: int, own: Load, start: Start) -> Iterator[Tuple[int, Any]]:
    gc.disable()  # It would pause the load, and copy the parent's pages.
    die_when_terminated()
    try:
        os.sched_setaffinity(0, [cpu])
        own.prepare()
        yield _DONE, None
        began, used = start.wait(), time.process_time()
        own.run(began)
        yield _DONE, max(1 - (time.process_time() - used) / (time.monotonic() - began), 0)
        yield _DONE, own.results()
    except WrongResult as wrong:
        yield _WRONG, str(wrong)
    except OSError as error:
        yield _ERRNO, error.errno
