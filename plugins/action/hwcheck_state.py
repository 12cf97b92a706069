"""The controller's side of hwcheck_state: it sends a file only to a node that lacks it."""

import hashlib
import sys
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck.rollout.tasks import STAGE, in_rollout, journal


def wanted(items: list[Any]) -> list[Any]:
    """The items whose `only_if` holds, without that key. Nested lists are flattened."""
    kept = []
    for item in items:
        if isinstance(item, list):
            kept += wanted(item)
        elif not isinstance(item, dict):
            kept.append(item)
        elif boolean(item.get("only_if", True)):
            kept.append({key: value for key, value in item.items() if key != "only_if"})
    return kept


class ActionModule(ActionBase):  # type: ignore[misc]
    @in_rollout
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments = {
            key: wanted(value) if isinstance(value, list) else value
            for key, value in self._task.args.items()
        }
        arguments["node"] = {
            "target": task_vars["hwcheck_node"]["target"],
            "platform": task_vars["hwcheck_platform"],
            "package_folder": task_vars["hwcheck"]["base"]["package_folder"],
            "slurm_bin": task_vars["hwcheck"]["access"]["job_slurm_bin"],
            "despite_jobs": task_vars["hwcheck"]["rollout"]["despite_jobs"],
        }
        sources = []
        for item in [*arguments.get("files", []), *arguments.get("builds", [])]:
            source = item.pop("src", None)
            if source and "://" in source:
                item["url"] = source
            elif source:
                item.setdefault("sha256", hashlib.sha256(Path(source).read_bytes()).hexdigest())
                sources.append((item, source))
        if task_vars.get(STAGE) == "look":  # hwcheck_rollout sends all the roles' in one call
            host = journal().read(task_vars["inventory_hostname"])
            journal().note(host.name, calls=[*(host.calls or []), arguments])
            return {"changed": False}
        try:
            result = self._call(arguments, task_vars)
            if result.get("missing_uploads"):
                for item, source in sources:
                    if item["sha256"] in result["missing_uploads"]:
                        item["upload"] = self._upload(source, item["sha256"])
                result = self._call(arguments, task_vars)
        finally:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        if result.get("missing_uploads"):
            return {"failed": True, "msg": "Files changed on the node meanwhile. Run again."}
        result.pop("invocation", None)
        return result

    def _call(self, arguments: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        return dict(self._execute_module(module_args=arguments, task_vars=task_vars))

    def _upload(self, source: str, name: str) -> str:
        folder = self._connection._shell.tmpdir or self._make_tmp_path()
        return str(self._transfer_file(source, self._connection._shell.join_path(folder, name)))
