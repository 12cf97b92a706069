"""Sees that a measured command gets each signal once.

A terminal or a scheduler signals the whole job, and `kill PID` only hwcheck. Nothing in a signal
says which it was. So a witness, an idle process beside the command, holds the signals that reach
it, and hwcheck passes on only those that the witness did not get. A second witness, in a process
group of its own, stands for a command that has left the job's group, as `timeout` does.
"""

import atexit
import contextlib
import os
import signal
import subprocess
import sys
import time
from typing import Any, Dict, List, NamedTuple, Set

from hwcheck.node.proc import procfs

ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# A scheduler's warnings, and the sign that the job had been suspended.
_OTHERS = (signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGXCPU, signal.SIGCONT)
# Slurm and systemd go through a job's processes one by one.
_SECONDS_TO_REACH_ALL = 0.1


class Received(NamedTuple):
    number: int
    reached_command: bool


class Relay:
    """Holds signals until it is closed. `wakeup` becomes readable when there are some."""

    def __init__(self) -> None:
        self.received: List[Received] = []
        self.wakeup, self._ringer = os.pipe()
        for end in (self.wakeup, self._ringer):
            os.set_blocking(end, False)
        self._handlers: Dict[int, Any] = {}
        self._witnesses = _clean_witness(False), _clean_witness(True)
        signal.set_wakeup_fd(self._ringer)
        for number in (*ENDING, *_OTHERS):
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                self._handlers[number] = signal.signal(number, lambda *_: None)

    def close(self) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        signal.set_wakeup_fd(-1)
        _spare.update(zip((False, True), self._witnesses))
        os.close(self.wakeup)
        os.close(self._ringer)

    @property
    def ending(self) -> List[Received]:
        """Returns the signals received that ask for the job to end."""
        return [each for each in self.received if each.number in ENDING]

    def pass_on(self, pids: List[int]) -> None:
        """Sends each signal that has come to these pids, unless its sender reached them too."""
        numbers = self._arrived()
        if not numbers:
            return
        time.sleep(_SECONDS_TO_REACH_ALL)
        # `timeout` signals its child and then the group.
        numbers += self._arrived()
        earlier, self._witnesses = self._witnesses, (_Witness(False), _Witness(True))
        for_the_group, for_all = (witness.held() for witness in earlier)
        for witness in earlier:
            witness.end()
        for number in dict.fromkeys(numbers):
            self.received.append(Received(number, number in for_the_group))
            for pid in [] if number in for_all else pids:
                with contextlib.suppress(OSError):
                    if number not in for_the_group:
                        os.kill(pid, number)
                    elif os.getpgid(pid) != os.getpgrp():
                        os.killpg(os.getpgid(pid), number)

    def _arrived(self) -> List[int]:
        try:
            return list(os.read(self.wakeup, 4096))
        except BlockingIOError:
            return []


class _Witness:
    """It is `cat`, so that a signal for every process named like hwcheck passes it by."""

    def __init__(self, has_own_group: bool) -> None:
        has_cat = os.access("/bin/cat", os.X_OK)
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, (*ENDING, *_OTHERS))
        try:
            self._process = subprocess.Popen(
                ["/bin/cat"] if has_cat else [sys.executable, "-ISc", "input()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                env={},
                preexec_fn=os.setpgrp if has_own_group else None,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def held(self) -> Set[int]:
        return procfs.signals(self._process.pid, "ShdPnd")

    @property
    def is_clean(self) -> bool:
        return self._process.poll() is None and not self.held()

    def end(self) -> None:
        with self._process:
            self._process.kill()


# Those of the last run, by whether they have their own group. Starting one takes a fork.
_spare: Dict[bool, _Witness] = {}


def _clean_witness(has_own_group: bool) -> _Witness:
    spare = _spare.pop(has_own_group, None)
    if spare and spare.is_clean:
        return spare
    if spare:
        spare.end()
    return _Witness(has_own_group)


@atexit.register
def _end_spares() -> None:
    while _spare:
        _spare.popitem()[1].end()
