"""Child processes with a deadline."""

import os
import select
import signal
import time
from contextlib import closing, suppress
from typing import Callable, Iterable, Iterator, List, Optional, Tuple

from hwcheck.node import native

PR_SET_PDEATHSIG = 1
# A buffer past 128 KiB is mapped and unmapped for each read.
_READ_BYTES, _MAX_PIPE_BYTES = 64 * 1024, 1024 * 1024
# Halved in each generation, so that a child can end its own children before it is killed.
_grace_seconds = 1.0
_is_child = False
_RAISING_SIGNALS = (signal.SIGTERM, signal.SIGHUP, signal.SIGINT)


class Terminated(BaseException):
    """SIGTERM or SIGHUP as an exception, so that children are ended on the way out."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


def raise_when_terminated() -> None:
    """Makes SIGTERM and SIGHUP raise Terminated."""

    def handler(number: int, frame: object) -> None:
        raise Terminated(number)

    signal.signal(signal.SIGTERM, handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        signal.signal(signal.SIGHUP, handler)
    # If our caller ignores SIGCHLD, no exit status could be read.
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def die_when_terminated() -> None:
    """Restores SIGTERM's default, for a childless process that may hang where no handler runs."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)


def die_when_signalled() -> None:
    """For the way out, where Python would print any exception that a handler raised."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)


def end_with(parent: int) -> None:
    """Has the kernel send this process SIGTERM when its parent dies, even of SIGKILL."""
    native.try_prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != parent:
        os._exit(1)


def is_child() -> bool:
    """Returns whether this is a Child, which gets SIGTERM and time to tidy up if hwcheck dies."""
    return _is_child


def restore_signals() -> None:
    """Restores the two signals that Python ignores, or a program would inherit that."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)


def signal_name(number: int) -> str:
    try:
        return signal.Signals(number).name
    except ValueError:
        return f"signal {number}"


class ExitStatus:
    """How a child ended.

    `status` is its exit code, minus its signal, or None past the deadline. `error` is the
    exception that ended a fork of ours.
    """

    def __init__(self, status: Optional[int], error: Optional[str] = None) -> None:
        self.status = status
        self.error = error

    @property
    def timed_out(self) -> bool:
        return self.status is None

    @property
    def ending(self) -> str:
        """Returns how it ended, as the end of a sentence: "exited with status 1"."""
        if self.error:
            return f"failed with {self.error}"
        if self.status is None:
            return "did not finish in time"
        if self.status < 0:
            return f"was killed by {signal_name(-self.status)}"
        return f"exited with status {self.status}"


class Child(ExitStatus):
    """Runs `body` in a fork with a session of its own. Leaving the `with` ends that session."""

    def __init__(self, body: Callable[[], object], seconds: float, grace: float = 0) -> None:
        global _grace_seconds, _is_child
        super().__init__(None)
        self.allow(seconds)
        self._grace = grace or _grace_seconds
        self._reaped: Optional[int] = None
        self._is_closed = False
        parent = os.getpid()
        # Python's own hooks after a fork would print a handler's exception, and lose the signal.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, _RAISING_SIGNALS)
        try:
            self.pid = os.fork()
            if self.pid == 0:
                status = 1
                try:
                    _grace_seconds, _is_child = _grace_seconds / 2, True
                    os.setsid()
                    raise_when_terminated()
                    end_with(parent)
                    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
                    body()
                    status = 0
                finally:
                    os._exit(status)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def __enter__(self) -> "Child":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._is_closed:  # Its number may be another process's by now.
            return
        if not self._has_ended():
            self._signal_all(signal.SIGTERM)
            self._wait_until(time.monotonic() + self._grace)
        self._signal_all(signal.SIGKILL)
        # A process stuck on a dead mount never ends, so even this wait is bounded.
        self._wait_until(time.monotonic() + self._grace)
        self._is_closed = True

    def allow(self, seconds: float) -> None:
        """Sets the deadline to `seconds` from now."""
        self.deadline = time.monotonic() + seconds

    def output(
        self, pipes: Iterable[int], feed: Optional[Tuple[int, bytes]] = None
    ) -> Iterator[Tuple[int, bytes]]:
        """Yields what arrives on each pipe until the child ends or is late, and sets `status`.

        `feed` is a pipe and the bytes to write to it; that pipe is closed here.
        """
        with closing(Exchange(pipes, feed)) as exchange:
            # A daemon that it started may hold the pipes open, so its end counts too.
            ended = False
            while exchange.pipes and not ended and time.monotonic() < self.deadline:
                ended = self._has_ended()
                yield from exchange.read(0, _MAX_PIPE_BYTES) if ended else exchange.read(0.05)
        self._wait_until(self.deadline)
        self.status = self._reaped

    def _has_ended(self) -> bool:
        if self._reaped is None:
            pid, status = os.waitpid(self.pid, os.WNOHANG)
            if pid:
                killed = os.WIFSIGNALED(status)
                self._reaped = -os.WTERMSIG(status) if killed else os.WEXITSTATUS(status)
        return self._reaped is not None

    def _wait_until(self, deadline: float) -> None:
        pause = 0.0001
        while not self._has_ended() and time.monotonic() < deadline:
            time.sleep(pause)
            pause = min(pause * 1.5, 0.02)

    def _signal_all(self, number: int) -> None:
        try:
            os.killpg(self.pid, number)
        except (ProcessLookupError, PermissionError):
            if self._reaped is None:  # It has not made its session yet.
                with suppress(OSError):
                    os.kill(self.pid, number)


class Exchange:
    """Reads `pipes`, and meanwhile feeds one without ever waiting for its reader.

    `feed` is that pipe and the bytes to write to it. It is closed here.
    """

    def __init__(self, pipes: Iterable[int], feed: Optional[Tuple[int, bytes]]) -> None:
        self.pipes = set(pipes)
        self._unsent = {feed[0]: memoryview(feed[1])} if feed else {}
        for pipe in self._unsent:
            os.set_blocking(pipe, False)

    def read(self, seconds: float, size: int = _READ_BYTES) -> Iterator[Tuple[int, bytes]]:
        """Yields each pipe that has data within the time, with it. One that ends leaves `pipes`."""
        for pipe in ready(self.pipes, seconds, self._unsent):
            if pipe in self._unsent:
                self._feed(pipe, self._unsent[pipe])
                continue
            data = os.read(pipe, size)
            if data:
                yield pipe, data
            else:
                self.pipes.remove(pipe)

    def close(self) -> None:
        if self._unsent:
            os.close(self._unsent.popitem()[0])

    def _feed(self, pipe: int, rest: memoryview) -> None:
        try:
            self._unsent[pipe] = rest[os.write(pipe, rest) :]
        except BrokenPipeError:
            self._unsent[pipe] = rest[:0]
        if not self._unsent[pipe]:
            self.close()


class Pipes:
    """Makes pipes, and closes whichever ends are still open when the `with` is left."""

    def __init__(self) -> None:
        self._ends: List[int] = []

    def __enter__(self) -> "Pipes":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close(*self._ends)

    def new(self) -> Tuple[int, int]:
        ends = os.pipe()
        self._ends += ends
        return ends

    def release(self, end: int) -> int:
        """Returns the end, which the caller must then close."""
        self._ends.remove(end)
        return end

    def close(self, *ends: int) -> None:
        for end in ends:
            os.close(self.release(end))


def ready(
    to_read: Iterable[int], seconds: Optional[float], to_write: Iterable[int] = ()
) -> List[int]:
    """Returns the descriptors that are ready, once there is one or the time is up."""
    poller = select.poll()
    for descriptor in to_read:
        poller.register(descriptor, select.POLLIN)
    for descriptor in to_write:
        poller.register(descriptor, select.POLLOUT)
    return [each for each, _ in poller.poll(None if seconds is None else 1000 * max(seconds, 0))]


def write_all(pipe: int, data: bytes) -> None:
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(pipe, rest) :]
        except BlockingIOError:  # ssh and some launchers leave our streams non-blocking.
            ready([], None, [pipe])
