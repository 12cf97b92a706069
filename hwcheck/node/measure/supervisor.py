"""The parent of a measured command's copies.

It does nothing but wait, so their times are exact whatever hwcheck is busy with. It adopts what
they leave behind, and kills all of that if hwcheck dies. After a run that left nothing behind it
serves the next, since two forks for each run would cost more than all the rest.
"""

import array
import atexit
import contextlib
import json
import marshal
import os
import resource
import signal
import socket
import time
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck.node import native
from hwcheck.node.proc import child_process, procfs, reaper

# What a fork of ours may still touch before it becomes the command.
_FORK_GROWTH_KIB = 4096
_RELEASE, _AGAIN = b".", b"+"
_LENGTH_BYTES, _MAX_DESCRIPTORS = 8, 4

# Turns a fork into the command. It gets plain data, and the descriptors of its copy.
Become = Callable[[Any, List[int]], None]


class Exit(NamedTuple):
    """`status` is as a shell gives it, and `time` is the monotonic clock's."""

    pid: int
    status: int
    time: float
    user_seconds: float
    system_seconds: float
    peak_memory_kib: Optional[int]
    killed_by: int = 0


class Supervisor:
    """Closing it kills the copies and all that they started, unless they were released."""

    def __init__(self, become: Become) -> None:
        self.events, report = os.pipe()
        self._orders, orders = socket.socketpair()
        self._unread = b""
        self._is_released = False
        self.copies: List[int] = []
        self.exits: List[Exit] = []
        self.is_idle = False
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, range(1, signal.SIGSYS + 1))
        try:
            self.pid = os.fork()
            if self.pid == 0:
                try:
                    _Serving(become, mask, report, orders).serve()
                finally:
                    os._exit(0)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        os.close(report)
        orders.close()

    def start(self, data: Any, copies: Sequence[Sequence[int]], grace: float) -> None:
        """Has a copy forked for each list of descriptors.

        With a `grace`, it gets SIGTERM and so many seconds before it is killed: only a launcher
        can end its ranks.
        """
        self.copies, self.exits, self.is_idle, self._is_released = [], [], False, False
        order = marshal.dumps((data, len(copies), grace))
        with contextlib.suppress(ConnectionError):  # `read` says why.
            for descriptors in copies:
                rights = socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", descriptors)
                self._orders.sendmsg([len(order).to_bytes(_LENGTH_BYTES, "big")], [rights])
                self._orders.sendall(order)

    def close(self) -> None:
        # A process group outside our namespace cannot be joined again.
        if self._is_released and self.is_idle and os.getpgrp():
            self._orders.send(_AGAIN)
            _spare.append(self)
            return
        if self._is_released:
            self._orders.send(_RELEASE)
        self.end()

    def end(self) -> None:
        self._orders.close()
        os.close(self.events)
        os.waitpid(self.pid, 0)

    def read(self) -> None:
        """Waits for news, and updates `copies`, `exits` and `is_idle`. Raises OSError."""
        data = os.read(self.events, 65536)
        if not data:
            raise ChildProcessError(0, "the process that watches the command was killed")
        *lines, self._unread = (self._unread + data).split(b"\n")
        for message in map(json.loads, lines):
            if "error" in message:
                raise OSError(*message["error"])
            self.copies += message.get("copies", [])
            self.exits += [Exit(*message["exit"])] if "exit" in message else []
            self.is_idle |= "idle" in message

    def release(self) -> None:
        """Lets what the command left in the background live on, as it would bare."""
        self._is_released = True


_spare: List[Supervisor] = []


def at_hand(become: Become) -> Supervisor:
    """Returns the last run's supervisor if that is idle and alive, or else a new one."""
    if _spare and not child_process.ready([_spare[0].events], 0):
        return _spare.pop()
    _end_spare()
    return Supervisor(become)


@atexit.register
def _end_spare() -> None:
    while _spare:
        _spare.pop().end()


class _Serving:
    """The supervisor's own side. All signals are blocked, and `mask` is the command's."""

    def __init__(self, become: Become, mask: Any, report: int, orders: socket.socket) -> None:
        self._become = become
        self._mask = mask
        self._report = report
        self._orders = orders
        self._group = os.getpgrp()
        signal.set_wakeup_fd(-1)
        reaper.close_all_but(report, orders.fileno(), *_inherited_descriptors())
        native.try_prctl(reaper.PR_SET_CHILD_SUBREAPER, 1)
        for number in range(1, signal.SIGSYS + 1):
            if callable(signal.getsignal(number)):
                signal.signal(number, signal.SIG_DFL)
        self._wakeup, ringer = os.pipe()
        os.set_blocking(ringer, False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.set_wakeup_fd(ringer)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD])

    def serve(self) -> None:
        order = _AGAIN
        try:
            while order == _AGAIN:
                pids, grace = self._start()
                # The copies are in the job's group. A SIGKILL for that group must spare us.
                os.setpgid(0, 0)
                self._send({"copies": pids})
                order = self._report_exits()
                if grace and not order:
                    _ask_to_end(pids[0], grace)
        except OSError as error:
            self._send({"error": [error.errno, f"cannot start the command: {error.strerror}"]})
        finally:
            if order != _RELEASE:
                reaper.kill_descendants()

    def _send(self, message: Dict[str, Any]) -> None:
        with contextlib.suppress(BrokenPipeError):  # `orders` says what to do then.
            child_process.write_all(self._report, json.dumps(message).encode() + b"\n")

    def _start(self) -> Tuple[List[int], float]:
        """Returns the copies' pids and their grace. Raises EOFError once hwcheck has gone."""
        pids: List[int] = []
        while True:
            room = socket.CMSG_LEN(_MAX_DESCRIPTORS * array.array("i").itemsize)
            length, rights, _, _ = self._orders.recvmsg(
                _LENGTH_BYTES, room, socket.MSG_CMSG_CLOEXEC
            )
            if not length:
                raise EOFError
            order = self._orders.recv(int.from_bytes(length, "big"), socket.MSG_WAITALL)
            data, copies, grace = marshal.loads(order)
            descriptors = list(array.array("i", rights[0][2]))
            pids.append(self._fork(data, descriptors))
            for descriptor in descriptors:
                os.close(descriptor)
            if len(pids) == copies:
                return pids, grace

    def _fork(self, data: Any, descriptors: List[int]) -> int:
        pid = os.fork()
        if pid == 0:
            try:
                native.try_prctl(child_process.PR_SET_PDEATHSIG, signal.SIGKILL)
                if os.getpgrp() != self._group:
                    os.setpgid(0, self._group)
                signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
                self._become(data, descriptors)
            finally:
                os._exit(126)
        return pid

    def _report_exits(self) -> bytes:
        """Sends each exit until hwcheck's next order. Returns that, or nothing if it has gone."""
        floor = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss + _FORK_GROWTH_KIB
        while True:
            try:
                pid, status, usage = os.wait4(-1, os.WNOHANG)
            except ChildProcessError:
                self._send({"idle": True})
                return self._orders.recv(1)
            if pid:
                killer = os.WTERMSIG(status) if os.WIFSIGNALED(status) else 0
                code = 128 + killer if killer else os.WEXITSTATUS(status)
                # The kernel's peak includes the Python that the command replaced.
                peak = usage.ru_maxrss if usage.ru_maxrss > floor else None
                times = time.monotonic(), usage.ru_utime, usage.ru_stime
                self._send({"exit": Exit(pid, code, *times, peak, killer)})
            elif self._wakeup in child_process.ready([self._wakeup, self._orders.fileno()], None):
                os.read(self._wakeup, 4096)
            else:
                return self._orders.recv(1)


def _inherited_descriptors() -> List[int]:
    """Returns those that the command would have bare, such as an MPI launcher's."""
    found = []
    for number in map(int, procfs.listing("self", "fd") or range(1024)):
        with contextlib.suppress(OSError):  # One was the listing's own.
            found += [number] if os.get_inheritable(number) else []
    return found


def _ask_to_end(pid: int, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    with contextlib.suppress(ChildProcessError):  # It has ended, and its pid may be another's.
        if not os.waitpid(pid, os.WNOHANG)[0]:
            os.kill(pid, signal.SIGTERM)
        while not os.waitpid(pid, os.WNOHANG)[0] and time.monotonic() < deadline:
            time.sleep(0.02)
