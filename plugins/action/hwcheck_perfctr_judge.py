"""Judges, on the controller, what perfctr's gather.sh printed on a node."""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck.rollout.tasks import in_rollout
from hwcheck.spec import toml

ARGUMENTS = {
    "checker": {"type": "path", "required": True},
    "gathered": {"type": "str", "required": True},
    "sets": {"type": "dict", "default": {}},
}


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    @in_rollout
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        _, args = self.validate_argument_spec(ARGUMENTS)
        sets = [f"{toml.pair(name, events)}\n" for name, events in args["sets"].items()]
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "hwcheck_perfctr_sets").write_text("[perfctr.sets]\n" + "".join(sets))
            Path(folder, "gathered").write_text(args["gathered"], "utf-8", "replace")
            options = ["--perfctr-output=gathered", "--spec=hwcheck_perfctr_sets"]
            done = subprocess.run(
                [sys.executable, "-I", args["checker"], *options],
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
        said = (done.stdout + done.stderr).strip()
        if done.returncode:
            return {"failed": True, "verdict": "not-ready", "cause": "perfctr", "msg": said}
        return {"changed": False, "verdict": "ready", "msg": said}
