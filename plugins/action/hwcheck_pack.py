"""Packs the single-file checker on the controller, once a run."""

import os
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
        warnings: list[str] = []
        if not packed.exists():
            mine = packed.with_suffix(f".{os.getpid()}")
            done = subprocess.run(
                [sys.executable, "-B", "-m", "hwcheck", "pack", "-o", mine],
                cwd=COLLECTION,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            if done.returncode:
                return {"failed": True, "msg": f"`hwcheck pack` failed: {done.stderr.strip()}"}
            mine.rename(packed)
            warnings = [done.stderr.strip()] if done.stderr.strip() else []
        return {"changed": False, "path": str(packed), "warnings": warnings}
