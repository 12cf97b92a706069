"""What the action plugins that reach a node have in common during a rollout."""

import functools
from pathlib import Path
from typing import Any, Callable, Dict

from ansible import constants  # type: ignore[import-untyped]
from ansible.errors import AnsibleConnectionFailure  # type: ignore[import-untyped]

from hwcheck.rollout.journal import Journal

Run = Callable[..., Dict[str, Any]]
# A play's variable: look, change, verify or end. A role in a playbook of the site's own has none.
STAGE = "_hwcheck_stage"
UNREACHABLE = "unreachable"


def journal() -> Journal:
    # Ansible makes this folder for the run, and removes it afterwards.
    return Journal(Path(constants.DEFAULT_LOCAL_TMP, "hwcheck-rollout"))


def in_rollout(run: Run) -> Run:
    """Returns an action's `run` that notes its result, and fails where the node is unreachable.

    Ansible cannot rescue an unreachable host, and ends the run once a whole batch is lost.
    """

    @functools.wraps(run)
    def noting(self: Any, tmp: None = None, task_vars: Any = None) -> Dict[str, Any]:
        if STAGE not in task_vars:
            return run(self, tmp, task_vars)
        try:
            result = run(self, tmp, task_vars)
        except AnsibleConnectionFailure as error:
            return {"failed": True, "msg": str(error), "cause": UNREACHABLE}
        noted = {key: result[key] for key in ("changed", "verdict") if result.get(key)}
        if noted:
            journal().note(task_vars["inventory_hostname"], **noted)
        return result

    return noting
