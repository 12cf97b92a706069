"""The controller's side of hwcheck_facts."""

import sys
from pathlib import Path
from typing import Any

from ansible.plugins.action.normal import ActionModule as Normal  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck.rollout.tasks import in_rollout


class ActionModule(Normal):  # type: ignore[misc]
    @in_rollout
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        return dict(super().run(tmp, task_vars))
