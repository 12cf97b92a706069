"""Runs copies of a command side by side, counted from their first instruction."""

import os
import resource
import select
import time

from hwcheck import TYPE_CHECKING
from hwcheck.node import numastat, process, programs, reaper
from hwcheck.node.energy.meter import best_meter

if TYPE_CHECKING:
    import signal
    from collections.abc import Mapping, Sequence
    from typing import Any

    from hwcheck.node import Node
    from hwcheck.node.command_counters import Counters
    from hwcheck.node.energy.meter import Meter
else:
    import _signal as signal  # The public wrapper is slow to import.

# As long as Slurm waits by default, since a program may save its state when told to end.
_SECONDS_TO_END = 30
_PIPE_SIZE = 1024 * 1024


class Launch:
    """`stdin` is a file that each copy opens, or None for ours. `echo` shows their output too."""

    def __init__(
        self,
        argv: "Sequence[str]",
        env: "Mapping[str, str]",
        copies: int,
        stdin: "str | None",
        echo: bool,
    ) -> None:
        self.argv = argv
        self.env = env
        self.copies = copies
        self.stdin = stdin
        self.echo = echo


def measure(node: "Node", launch: Launch, counters: "Counters", folder: str) -> "dict[str, Any]":
    """Keeps the output in `folder`, and gives the measured part of a record. Raises OSError."""
    with process.Pipes() as pipes, _Copies(launch, counters, pipes) as copies:
        gate, opener = pipes.new()
        for number in range(launch.copies):
            copies.fork(folder, f".{number + 1}" if launch.copies > 1 else "", gate, opener)
        before = numastat.read(node)
        with best_meter(node) as meter:
            copies.wait_until_ready()
            counters.attach(list(copies.running))
            started, began = time.time(), time.monotonic()
            process.write_all(opener, b"." * launch.copies)
            ended = copies.wait(meter, began)
            meter.sample()
        after = numastat.read(node)
        copies.drain()
    seconds = max(copy["seconds"] for copy in ended)
    return {
        "status": next((copy["status"] for copy in ended if copy["status"]), 0),
        "started": started,
        "ended": started + seconds,
        "seconds": seconds,
        "copies": ended,
        "numastat": {"before": _by_name(before), "after": _by_name(after)},
        "energy": {
            "route": meter.route,
            "joules": meter.joules(),
            "total": meter.total(),
            "wraps": {tally.counter.name: tally.wraps for tally in meter.tallies},
            "lost": {t.counter.name: t.lost for t in meter.tallies if t.lost and not t.error},
        },
    }


def _by_name(counts: "dict[int, dict[str, int]]") -> "dict[str, dict[str, int]]":
    return {f"node{number}": own for number, own in counts.items()}


class _Copies:
    """They stay in our process group, so that a terminal and a scheduler treat them as the job."""

    def __init__(self, launch: Launch, counters: "Counters", pipes: process.Pipes) -> None:
        self.running: "dict[int, int]" = {}
        self._launch = launch
        self._counters = counters
        self._pipes = pipes
        self._files: "list[int]" = []
        self._echoes: "dict[int, tuple[int, int]]" = {}
        self._poller = select.poll()
        self._ready = pipes.new()
        self._file_limits = resource.getrlimit(resource.RLIMIT_NOFILE)

    def __enter__(self) -> "_Copies":
        self._wakeup, ringer = self._pipes.new()
        os.set_blocking(ringer, False)
        self._poller.register(self._wakeup, select.POLLIN)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        # A scheduler sends these to the whole job, to have the program write a checkpoint.
        for number in (signal.SIGUSR1, signal.SIGUSR2):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, lambda *_: None)
        # Each copy takes a descriptor for each of its events and streams.
        resource.setrlimit(resource.RLIMIT_NOFILE, (self._file_limits[1],) * 2)
        signal.set_wakeup_fd(ringer)
        return self

    def __exit__(self, *exception: object) -> None:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if self.running:
            _end_with_descendants(list(self.running))
        self._counters.close()
        for file in self._files:
            os.close(file)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._file_limits)

    def fork(self, folder: str, suffix: str, gate: int, opener: int) -> None:
        streams = {}
        for number, name in ((1, "stdout"), (2, "stderr")):
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            self._files.append(os.open(os.path.join(folder, name + suffix), flags, 0o666))
            streams[number] = self._files[-1]
            if self._launch.echo:
                pipe, streams[number] = self._pipes.new()
                self._echoes[pipe] = (self._files[-1], number)
                self._poller.register(pipe, select.POLLIN)
        parent, pid = os.getpid(), os.fork()
        if pid == 0:
            try:
                os.close(opener)
                signal.set_wakeup_fd(-1)
                # Or a run that outlived a killed hwcheck would disturb the one in its place.
                process.end_with(parent)
                self._become_the_command(streams, gate)
            finally:
                os._exit(126)
        self.running[pid] = len(self.running)
        if self._launch.echo:
            self._pipes.close(*streams.values())

    def _become_the_command(self, streams: "dict[int, int]", gate: int) -> None:
        for number, stream in streams.items():
            os.dup2(stream, number)
        if self._launch.stdin:
            os.dup2(os.open(self._launch.stdin, os.O_RDONLY), 0)
        resource.setrlimit(resource.RLIMIT_NOFILE, self._file_limits)
        os.close(self._ready[1])
        if os.read(gate, 1):  # Nothing comes if our parent has gone.
            programs.execute(self._launch.argv, self._launch.env)

    def wait_until_ready(self) -> None:
        self._pipes.close(self._ready[1])
        os.read(self._ready[0], 1)

    def wait(self, meter: "Meter", began: float) -> "list[dict[str, Any]]":
        ended: "dict[int, dict[str, Any]]" = {}
        sampled = began
        while self.running:
            for pipe, _ in self._poller.poll(
                1000 * max(sampled + meter.interval - time.monotonic(), 0)
            ):
                self._pass_on(pipe)
            now = time.monotonic()
            if now >= sampled + meter.interval:
                meter.sample()
                sampled = now
            for pid in list(self.running):
                reaped, status, usage = os.wait4(pid, os.WNOHANG)
                if reaped:
                    ended[self.running.pop(pid)] = _account(status, usage, now - began)
        return [{**ended[copy], "counts": self._counters.read(copy)} for copy in sorted(ended)]

    def drain(self) -> None:
        """Only what is there by now: a daemon that the command left may hold the pipes open."""
        for pipe, _ in self._poller.poll(0):
            self._pass_on(pipe)

    def _pass_on(self, pipe: int) -> None:
        data = os.read(pipe, _PIPE_SIZE)
        if not data:
            self._poller.unregister(pipe)
        elif pipe in self._echoes:
            file, stream = self._echoes[pipe]
            process.write_all(file, data)
            try:
                process.write_all(stream, data)
            except OSError:
                pass  # Nobody reads it any more, but it is kept.


def _account(status: int, usage: "Any", seconds: float) -> "dict[str, Any]":
    return {
        "status": 128 + os.WTERMSIG(status) if os.WIFSIGNALED(status) else os.WEXITSTATUS(status),
        "seconds": seconds,
        "user_seconds": usage.ru_utime,
        "system_seconds": usage.ru_stime,
        "most_memory_kib": usage.ru_maxrss,
    }


def _end_with_descendants(children: "list[int]") -> None:
    reaper.signal_each([*children, *reaper.descendants(*children)], signal.SIGTERM)
    deadline = time.monotonic() + _SECONDS_TO_END
    while children and time.monotonic() < deadline:
        children = [pid for pid in children if not os.waitpid(pid, os.WNOHANG)[0]]
        time.sleep(0.01)
    if children:
        reaper.signal_each([*children, *reaper.descendants(*children)], signal.SIGKILL)
