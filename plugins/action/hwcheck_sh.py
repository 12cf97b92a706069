"""Runs shell scripts on a node that may have no Python, and moves files to and from it.

scripts       files that are joined into one script; names are looked up in the role's files/
variables     shell variables for it
send, write   {name: path on the controller} and {name: text}; the script finds them in $HERE
fetch         afterwards, copy the file that the script reported as `file` to this path
follow        run it again while it reports `progress`, and show that
await_reboot  if it reports `boot_id`, wait this many seconds for the node to have another
reset         a command for the controller, which resets a node that has not come back by then

The script has `report NAME VALUE` (into the result's `facts`), `changed` and `die MESSAGE`.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleConnectionFailure  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]
from ansible.utils.display import Display  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck.rollout.tasks import in_rollout

ARGUMENTS = {
    "scripts": {"type": "list", "elements": "str", "required": True},
    "variables": {"type": "dict", "default": {}},
    "send": {"type": "dict", "default": {}},
    "write": {"type": "dict", "default": {}},
    "fetch": {"type": "path"},
    "follow": {"type": "bool", "default": False},
    "await_reboot": {"type": "int"},
    "reset": {"type": "str", "default": ""},
}
PRELUDE = r"""#!/bin/sh
set -eu
umask 022
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin LC_ALL=C
export PATH LC_ALL
HERE=$(cd "$(dirname "$0")" && pwd)
report() { printf '\n@hwcheck %s=%s\n' "$1" "$2"; }
changed() { report changed yes; }
die() { printf '%s\n' "$*" >&2; exit 1; }
have() { command -v "$1" >/dev/null 2>&1; }
"""
REPORT = re.compile(r"\n@hwcheck (\w+)=(.*)\n")
PROGRESS_EVERY = 30
RESET_TIMEOUT = 120
BOOT_ID = "/proc/sys/kernel/random/boot_id"


def run_reset(command: str) -> str:
    """Says how it failed, without the command, which may hold a password."""
    try:
        done = subprocess.run(
            ["/bin/sh", "-c", command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=RESET_TIMEOUT,
        )
    except subprocess.TimeoutExpired:
        return f"did not end within {RESET_TIMEOUT} seconds."
    return f"exited {done.returncode}: {done.stdout}{done.stderr}" if done.returncode else ""


class ActionModule(ActionBase):  # type: ignore[misc]
    TRANSFERS_FILES = True

    @in_rollout
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _, args = self.validate_argument_spec(ARGUMENTS)
        if self._task.check_mode:
            return {"skipped": True, "msg": "not run in check mode"}
        if args["await_reboot"] and self._is_the_controller():
            raise AnsibleActionFail("The machine that runs Ansible cannot reboot itself.")
        super().run(tmp, task_vars)
        try:
            script = self._deliver(args)
            result = self._follow(script) if args["follow"] else self._execute(script)
            if args["fetch"] and not result["failed"]:
                self._fetch(result["facts"]["file"], args["fetch"])
        finally:
            with contextlib.suppress(AnsibleConnectionFailure):
                self._remove_tmp_path(self._connection._shell.tmpdir)
        if args["await_reboot"] and "boot_id" in result["facts"]:
            self._await_reboot(result["facts"]["boot_id"], args["await_reboot"], args["reset"])
        return result

    def _is_the_controller(self) -> bool:
        """A head node is often in its own inventory, and reached by SSH like the others."""
        if self._connection.transport.endswith("local"):
            return True
        if not os.path.exists(BOOT_ID):
            return False
        done = self._low_level_execute_command(f"cat {BOOT_ID}", sudoable=False)
        with open(BOOT_ID, encoding="ascii") as own:
            return own.read().strip() in done["stdout"]

    def _deliver(self, args: dict[str, Any]) -> str:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        parts = [PRELUDE]
        for name, value in args["variables"].items():
            parts.append(f"{name}={shlex.quote('' if value is None else str(value))}\n")
        for name in args["scripts"]:
            with open(self._find_needle("files", name), encoding="utf-8") as script:
                parts.append(script.read())
        texts = {**args["write"], "script": "".join(parts)}
        for name, text in texts.items():
            self._transfer_data(f"{folder}/{name}", text)
        for name, path in args["send"].items():
            self._transfer_file(path, f"{folder}/{name}")
        sent = [f"{folder}/{name}" for name in (*texts, *args["send"])]
        self._fixup_perms2([folder, *sent], execute=False)
        return f"{folder}/script"

    def _execute(self, script: str) -> dict[str, Any]:
        # Over a terminal, SSH mixes the two streams anyway.
        command = f"/bin/sh {shlex.quote(script)} </dev/null 2>&1"
        done = self._low_level_execute_command(f"{self._compute_environment_string()} {command}")
        output = done["stdout"].replace("\r\n", "\n")
        facts = dict(REPORT.findall(output))
        text = REPORT.sub("", output).strip()
        result = {"changed": "changed" in facts, "failed": done["rc"] != 0, "facts": facts}
        if result["failed"]:
            return {**result, "msg": text or done["stderr"] or f"exited {done['rc']}"}
        return {**result, "stdout": text}

    def _follow(self, script: str) -> dict[str, Any]:
        shown, pause = -float("inf"), 0.2
        while True:
            result = self._execute(script)
            if "progress" not in result["facts"]:
                return result
            if time.monotonic() - shown >= PROGRESS_EVERY:
                Display().display(result["facts"]["progress"])
                shown = time.monotonic()
            time.sleep(pause)
            pause = min(pause * 1.5, 10)

    def _fetch(self, remote: str, local: str) -> None:
        os.makedirs(os.path.dirname(local), exist_ok=True)
        partial = f"{local}.{os.getpid()}"
        try:
            self._connection.fetch_file(remote, partial)
            os.replace(partial, local)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.remove(partial)

    def _await_reboot(self, old_id: str, seconds: int, reset: str) -> None:
        if self._comes_back(old_id, seconds):
            return
        late = f"The node has not come back within {seconds} seconds."
        if not reset:
            raise AnsibleActionFail(
                f"{late} If it hangs, reset it: a kernel on trial is booted only once. "
                "hwcheck_kernel_reset_command lets the play do that."
            )
        Display().display(f"{self._play_context.remote_addr}: {late} Resetting it.")
        failure = run_reset(reset)
        if failure:
            raise AnsibleActionFail(f"{late} hwcheck_kernel_reset_command {failure}")
        if not self._comes_back(old_id, seconds):
            raise AnsibleActionFail(f"{late} Nor has it after hwcheck_kernel_reset_command.")

    def _comes_back(self, old_id: str, seconds: int) -> bool:
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            time.sleep(3)
            with contextlib.suppress(AnsibleConnectionFailure):
                # A connection that was kept open would hang on a node that has gone.
                self._connection.reset()
                done = self._low_level_execute_command(f"cat {BOOT_ID}", sudoable=False)
                if done["rc"] == 0 and done["stdout"].strip() and old_id not in done["stdout"]:
                    return True
        return False
