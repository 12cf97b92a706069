"""Runs copies of a command side by side, counted from their first instruction."""

import os
import resource
import signal
import time
from contextlib import ExitStack, closing
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence, Set

from hwcheck.node.measure.observer import Observer, Recogniser
from hwcheck.node.measure.opened_files import OpenedFiles
from hwcheck.node.measure.output import Output
from hwcheck.node.measure.signals import Relay
from hwcheck.node.measure.standard_input import StandardInput
from hwcheck.node.measure.supervisor import Exit, Supervisor, at_hand
from hwcheck.node.measure.whole_node import Watch, no_readings
from hwcheck.node.pmu.command_counters import Counters
from hwcheck.node.proc import child_process, procfs, programs, reaper
from hwcheck.node.seam import Node

# How long the command's children get after its end. A `tee` is gone within the first.
_SECONDS_TO_FOLLOW = 0.25
_SILENT_SECONDS, _MAX_SECONDS_OF_OUTPUT = 3, 30
# After a signal, one that handles it may stand still for as long as Slurm would wait.
_STILL_SECONDS_WHILE_SAVING = 30
_SECONDS_TO_END_RANKS = 10
_UTIME, _STIME = 14, 15
_FILE_LIMITS = resource.getrlimit(resource.RLIMIT_NOFILE)


class Launch(NamedTuple):
    """`stdin` is what each copy gets anew, or None for ours.

    `watched` are the folders in which to look for the files that the command opens, and
    `results` is the one among them to pass over.
    A command that `is_launcher` is not looked at, since its ranks look at their own programs.
    """

    argv: Sequence[str]
    env: Mapping[str, str]
    copies: int
    stdin: Optional[StandardInput]
    launcher_of: Optional[Recogniser]
    watched: Sequence[str] = ()
    results: str = ""
    is_launcher: bool = False


class Result(NamedTuple):
    """`measured` is that part of a record.

    `ending` is a signal that asked hwcheck to end, and `killed_by` one that ended the first copy.
    """

    measured: Dict[str, Any]
    ending: int
    killed_by: int
    observer: Observer
    opened: OpenedFiles


def measure(node: Node, launch: Launch, counters: Counters, output: Output, watch: Watch) -> Result:
    """Raises OSError."""
    with ExitStack() as stack:
        pipes = stack.enter_context(child_process.Pipes())
        stack.callback(counters.close)
        stack.callback(watch.close)
        gate, ready = pipes.new(), pipes.new()

        supervisor = stack.enter_context(closing(at_hand(_become_the_command)))
        command = list(launch.argv), dict(launch.env), launch.stdin and tuple(launch.stdin)
        ends = [[gate[0], ready[1], *own.values()] for own in output.ends or [{}]]
        supervisor.start(command, ends, _SECONDS_TO_END_RANKS if launch.is_launcher else 0)
        output.close_ends()
        pipes.close(ready[1])
        opened = stack.enter_context(closing(OpenedFiles(launch.watched, but=launch.results)))
        while not supervisor.copies:
            supervisor.read()
        os.read(ready[0], 1)
        relay = stack.enter_context(closing(Relay()))
        run = _Running(supervisor, output, relay)
        watch.start()
        observer = Observer(supervisor.pid, node.allowed_cpus(), launch.launcher_of)
        if launch.is_launcher:
            observer.next_look = float("inf")
        counters.attach(supervisor.copies)
        started, began = time.time(), time.monotonic()
        child_process.write_all(gate[1], b"." * launch.copies)
        exits = run.wait(watch, counters, observer, opened)
        copies = [_copy(each, began, counters.read(copy)) for copy, each in enumerate(exits)]
        scheduling = observer.scheduling()
        readings = watch.stop(any(each.status for each in exits))
        signals = list(dict.fromkeys(child_process.signal_name(n) for n, _ in relay.received))
        _add_orphans(copies[0], supervisor, max(each.time for each in exits))
        left_running = run.wait_for_the_rest(exits)
        opened.collect()
    seconds = max(copy["seconds"] for copy in copies)
    measured = {
        "status": next((copy["status"] for copy in copies if copy["status"]), 0),
        "started": started,
        "ended": started + seconds,
        "seconds": seconds,
        "signals": signals,
        "left_running": left_running,
        "launchers": dict(observer.launcher_seconds),
        "scheduling": scheduling,
        "copies": copies,
        **readings,
    }
    ending = relay.ending[0].number if relay.ending else 0
    return Result(measured, ending, exits[0].killed_by, observer, opened)


def before_the_start(counts: Dict[str, Any], copies: int) -> Dict[str, Any]:
    """Returns the measured part of a record for a run that is yet to come."""
    return {
        **dict.fromkeys(("status", "started", "seconds"), 0),
        "copies": [_copy(Exit(0, 0, 0, 0, 0, None), 0, counts)] * copies,
        **no_readings(),
    }


def allow_many_files() -> None:
    """Raises the limit on open files, for many copies and events.

    The command gets the old limit.
    """
    resource.setrlimit(resource.RLIMIT_NOFILE, (_FILE_LIMITS[1],) * 2)


def ignore_warnings() -> None:
    """A scheduler sends these to the whole job. Between two runs they are for nobody."""
    for number in (signal.SIGUSR1, signal.SIGUSR2):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, lambda *_: None)


def _become_the_command(command: Any, descriptors: List[int]) -> None:
    (argv, env, stdin), (gate, ready, *streams) = command, descriptors
    for number, stream in enumerate(streams, 1):
        os.dup2(stream, number)
    if stdin:
        StandardInput(*stdin).reopen()
    resource.setrlimit(resource.RLIMIT_NOFILE, _FILE_LIMITS)
    os.close(ready)
    if os.read(gate, 1):  # Nothing comes if hwcheck has gone.
        programs.execute(argv, env)


class _Running:
    def __init__(self, supervisor: Supervisor, output: Output, relay: Relay) -> None:
        self._supervisor = supervisor
        self._output = output
        self._relay = relay
        self._exits: Dict[int, Exit] = {}
        self._known = 0
        self._there_at_signal: Set[int] = set()

    def wait(
        self, watch: Watch, counters: Counters, observer: Observer, opened: OpenedFiles
    ) -> List[Exit]:
        """Returns how each copy ended."""
        copies, next_sample = self._supervisor.copies, time.monotonic() + watch.interval
        while True:
            self._attend(min(next_sample, observer.next_look) - time.monotonic())
            if len(self._exits) == len(copies):
                # The signal that ended it may be on its way to us.
                self._relay.pass_on([])
                return [self._exits[pid] for pid in copies]
            if time.monotonic() >= next_sample:
                watch.sample()
                counters.sample()
                next_sample = time.monotonic() + watch.interval
            if time.monotonic() >= observer.next_look:
                observer.look()
                opened.collect()

    def wait_for_the_rest(self, exits: List[Exit]) -> List[str]:
        """Reads the output to its end, and returns the processes that outlasted the command."""
        began = heard = time.monotonic()
        while not self._supervisor.is_idle and time.monotonic() < began + _SECONDS_TO_FOLLOW:
            self._attend(0.01)
        names = {} if self._supervisor.is_idle else procfs.descendants(self._supervisor.pid)
        while self._output.pipes and not self._relay.ending:
            left = min(heard + _SILENT_SECONDS, began + _MAX_SECONDS_OF_OUTPUT) - time.monotonic()
            if left <= 0:
                break
            heard = time.monotonic() if self._attend(left) else heard
        if self._relay.ending:
            self._let_them_save(exits)
            while self._supervisor.is_idle and self._attend(0):
                pass
        else:
            self._supervisor.release()
        return sorted(set(names.values()))

    def _let_them_save(self, exits: List[Exit]) -> None:
        """Waits for the children.

        A wrapper may die at once while its program writes a checkpoint.
        """
        number, reached = self._relay.ending[-1]
        signals, root = len(self._relay.ending), self._supervisor.pid
        passed_it_on = reached or all(each.status != 128 + number for each in exits)
        for pid in self._there_at_signal.intersection(procfs.below(root)):
            # One with no handler has not had it, or it would be gone.
            if not passed_it_on or number not in procfs.signals(pid, "SigCgt"):
                reaper.signal_each([pid], number)
        moved = time.monotonic()
        progress: Dict[int, int] = {}
        while not self._supervisor.is_idle and len(self._relay.ending) == signals:
            self._attend(0.05)
            willing = [p for p in procfs.below(root) if not self._ignores(p, number)]
            now = {p: procfs.stat(p, _UTIME) + procfs.stat(p, _STIME) for p in willing}
            if now != progress:
                moved, progress = time.monotonic(), now
            if time.monotonic() - moved > (_STILL_SECONDS_WHILE_SAVING if now else _SILENT_SECONDS):
                return

    def _ignores(self, pid: int, number: int) -> bool:
        # A shell has its background jobs ignore these two. Whoever ignores another, means to.
        is_keyboard = number in (signal.SIGINT, signal.SIGQUIT)
        is_old = pid in self._there_at_signal
        return is_keyboard and is_old and number in procfs.signals(pid, "SigIgn")

    def _attend(self, seconds: float) -> bool:
        """Deals with whatever happens first within the time. Returns whether it was output."""
        supervisor, relay = self._supervisor, self._relay
        ready = child_process.ready([supervisor.events, relay.wakeup, *self._output.pipes], seconds)
        if supervisor.events in ready:
            supervisor.read()
            news, self._known = supervisor.exits[self._known :], len(supervisor.exits)
            self._exits.update((each.pid, each) for each in news if each.pid in supervisor.copies)
        if relay.wakeup in ready:
            self._there_at_signal = set(procfs.below(supervisor.pid))
            relay.pass_on([pid for pid in supervisor.copies if pid not in self._exits])
        pipes = [pipe for pipe in ready if pipe in self._output.pipes]
        for pipe in pipes:
            self._output.take(pipe)
        return bool(pipes)


def _copy(ended: Exit, began: float, counts: Dict[str, Any]) -> Dict[str, Any]:
    return {
        "status": ended.status,
        "seconds": ended.time - began,
        "user_seconds": ended.user_seconds,
        "system_seconds": ended.system_seconds,
        "most_memory_kib": ended.peak_memory_kib,
        "counts": counts,
    }


def _add_orphans(copy: Dict[str, Any], supervisor: Supervisor, end: float) -> None:
    """Adds the times of children that nobody waited for, since they are in the counts."""
    for each in supervisor.exits:
        if each.pid not in supervisor.copies and each.time <= end:
            copy["user_seconds"] += each.user_seconds
            copy["system_seconds"] += each.system_seconds
            peaks = filter(None, (copy["most_memory_kib"], each.peak_memory_kib))
            copy["most_memory_kib"] = max(peaks, default=None)
