"""Reads what a node shares once for all of its ranks, from the first's start to the last's end.

The first rank to come forks a keeper. It holds the ranks back until all are there, so that none
of hwcheck's own start is counted, and gives its readings to the last one that ends. No rank can do
this job: it must exit when its program does, or the launcher would not learn of a failure.
"""

import os
import signal
import socket
import time
from contextlib import closing
from typing import Callable, Dict, Optional

from hwcheck.errors import InputError
from hwcheck.node.measure import meeting
from hwcheck.node.measure.whole_node import OwnWatch, Readings, Watch, no_readings
from hwcheck.node.pmu.command_counters import Counters
from hwcheck.node.proc import child_process, reaper
from hwcheck.node.seam import Node

# Ranks end nearly together. Those that wait for the last add nothing to the node's counts.
_SECONDS_FOR_THE_OTHERS = 1
_MAX_KEEPERS = 5
_LOST = ConnectionError(0, "the process that counts for the whole node was killed")
_GO, _DONE = {"go": True}, {"done": True}


class SharedWatch(Watch):
    """A rank's side. `counters` gives the node-wide counters, and is called only in a keeper."""

    def __init__(
        self, node: Node, name: str, ranks_here: Optional[int], counters: Callable[[], Counters]
    ) -> None:
        self._node = node
        self._name = name
        self._ranks_here = ranks_here
        self._counters = counters
        self._line = self._join()

    def _join(self) -> meeting.Line:
        for _ in range(_MAX_KEEPERS):
            met = meeting.attend(self._name)
            if isinstance(met, meeting.Line):
                return met
            with met:
                _fork_keeper(self._node, met, self._ranks_here, self._counters)
        raise _LOST

    def start(self) -> None:
        for _ in range(_MAX_KEEPERS):
            self._line.send(_GO)
            answer = self._line.receive()
            if answer == _GO:
                return
            if answer:
                raise ConnectionError(0, answer["error"])
            # That keeper's ranks had all ended. Another one takes over from here.
            self._line.close()
            self._ranks_here = 1
            self._line = self._join()
        raise _LOST

    def stop(self, has_failed: bool) -> Readings:
        self._line.send(_DONE)
        answer = self._line.receive()
        if not answer:
            raise _LOST
        if not has_failed:
            child_process.ready([self._line.number], _SECONDS_FOR_THE_OTHERS)
        return no_readings() if answer == _DONE else dict(answer)

    def close(self) -> None:
        self._line.close()


def _fork_keeper(
    node: Node, listener: socket.socket, expected: Optional[int], counters: Callable[[], Counters]
) -> None:
    if os.fork():
        return
    try:
        # It outlives this rank, ends with the last, and holds none of the launcher's descriptors.
        os.setsid()
        signal.set_wakeup_fd(-1)
        signal.pthread_sigmask(signal.SIG_BLOCK, {*range(1, signal.SIGSYS + 1)} - {signal.SIGCHLD})
        reaper.close_all_but(listener.fileno())
        for _ in range(3):
            os.open(os.devnull, os.O_RDWR)
        _keep(node, listener, expected, counters)
    finally:
        os._exit(0)


def _keep(
    node: Node, listener: socket.socket, expected: Optional[int], make: Callable[[], Counters]
) -> None:
    lines = [line for line in meeting.gather(listener, expected) if line.receive()]
    with closing(OwnWatch(node)) as watch:
        try:
            counters = make()
            watch.start()
            counters.attach([os.getpid()])
        except (InputError, OSError) as error:
            for line in lines:
                line.send({"error": getattr(error, "strerror", None) or str(error)})
            return
        started = time.time()
        for line in lines:
            line.send(_GO)

        def sample() -> None:
            watch.sample()
            counters.sample()

        last = _serve(listener, {line.number: line for line in lines}, sample, watch.interval)
        readings = watch.stop(False)
        window = {"started": started, "seconds": time.time() - started, "counts": counters.read(0)}
        # Before a late rank's keeper can open them anew.
        counters.close()
        listener.close()
        if last:
            last.send({**readings, "node_wide": window})


def _serve(
    listener: socket.socket,
    running: Dict[int, meeting.Line],
    sample: Callable[[], None],
    interval: float,
) -> Optional[meeting.Line]:
    """Returns the line of the last rank to end. One that comes late may start at once."""
    due, ended = time.monotonic() + interval, []
    while running:
        for number in child_process.ready([listener.fileno(), *running], due - time.monotonic()):
            if number == listener.fileno():
                late = meeting.accept_or_none(listener)
                running.update({late.number: late} if late else {})
                continue
            message = running[number].receive()
            if message == _GO:
                running[number].send(_GO)
                continue
            ended.append(running.pop(number))
            if not running:
                return ended[-1]
            ended[-1].send(_DONE)
        if time.monotonic() >= due:
            sample()
            due = time.monotonic() + interval
    return None
