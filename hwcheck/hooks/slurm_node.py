"""This node as Slurm's controller sees it."""

import os
import re

from hwcheck.remote.launcher import output_of

_SECONDS = 4


class State:
    """Parses `scontrol show node`. With no answer, nothing is true of it."""

    def __init__(self, text: str) -> None:
        state = re.search(r"^\s*State=(\S+)", text, re.MULTILINE)
        reason = re.search(r"^\s*Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?\s*$", text, re.MULTILINE)
        self.flags = set(state.group(1).replace("*", "").split("+")) if state else set()
        self.reason = reason.group(1) if reason else ""

    @property
    def empty(self) -> bool:
        return bool(self.flags & {"IDLE", "DOWN"}) and "COMPLETING" not in self.flags

    @property
    def in_service(self) -> bool:
        """Draining any other node would overwrite somebody's reason."""
        return bool(self.flags) and not self.flags & {"DRAIN", "DOWN", "FAIL"}

    @property
    def only_drained(self) -> bool:
        out = ("DOWN", "FAIL", "REBOOT", "INVALID")
        return "DRAIN" in self.flags and not any(flag.startswith(out) for flag in self.flags)


class SlurmNode:
    def __init__(self) -> None:
        self.name = os.environ.get("SLURMD_NODENAME") or os.uname().nodename.partition(".")[0]

    def state(self) -> State:
        try:
            return State(output_of(["scontrol", "--all", "show", "node", self.name], _SECONDS))
        except OSError:
            return State("")

    def drain(self, reason: str) -> None:
        self._update("State=DRAIN", f"Reason={reason}")

    def resume(self) -> None:
        # Unlike RESUME, this can never bring a node up that is down.
        self._update("State=UNDRAIN")

    def _update(self, *settings: str) -> None:
        output_of(["scontrol", "update", f"NodeName={self.name}", *settings], _SECONDS)
