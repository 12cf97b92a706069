"""Packs the single-file checker on the controller, once a run."""

import fcntl
import subprocess
import sys
from pathlib import Path
from typing import Any

from ansible import constants  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

# A clone and a Galaxy install hold the package here. With the wheel, Python finds it by itself.
COLLECTION = Path(__file__).resolve().parents[2]


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        # Ansible makes this folder for the run, and removes it afterwards.
        packed = Path(constants.DEFAULT_LOCAL_TMP, "hwcheck")
        with open(f"{packed}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the hosts' tasks run at once
            if packed.exists():
                return {"changed": False, "path": str(packed)}
            done = subprocess.run(
                [sys.executable, "-B", "-m", "hwcheck", "pack", "-o", packed],
                cwd=COLLECTION,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        said = done.stderr.strip()
        if done.returncode:
            return {"failed": True, "msg": f"`hwcheck pack` failed: {said}"}
        return {"changed": False, "path": str(packed), "warnings": [said] if said else []}
