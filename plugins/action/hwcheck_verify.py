"""Runs the checker on the node, and fails the host with the causes unless it is ready."""

import json
import re
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

READY = ("ready", "software-ready")
INSTALLED = "/usr/local/bin/hwcheck"
NO_SPEC = (
    "The node has no spec, so the verdict is that of a plain `hwcheck` and does not cover what "
    "the inventory asks for. setup.yml writes the spec."
)
# The installed checker if there is one, or else the one on standard input.
LAUNCHER = f"""
[ -e {INSTALLED} ] && exec {INSTALLED} "$@" </dev/null
exec "$(command -v python3 || echo /usr/libexec/platform-python)" -I - "$@"
"""


def printable(text: object) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", str(text))


def explain(node: dict[str, Any], strict: bool) -> str:
    """The verdict, then each cause once with its fix."""
    troubles = ("fail", "absent", "unknown", *(["warn"] if strict else []))
    by_cause: dict[str, list[dict[str, Any]]] = {}
    for check in node["checks"]:
        if check["required"] and check["status"] in troubles:
            by_cause.setdefault(check.get("cause") or check["status"], []).append(check)
    lines = [node["verdict"]]
    for cause, (first, *others) in by_cause.items():
        more = f" (and {len(others)} more)" if others else ""
        lines.append(f"{cause}: {first['id']}: {first['summary']}{more}")
        fix = first.get("fix") or {}
        if fix.get("admin") or fix.get("user"):
            lines.append(f"  fix: {fix.get('admin') or fix.get('user')}")
        for name, value in (fix.get("ansible") or {}).items():
            lines.append(f"  set {name}: {json.dumps(value)}")
    return printable("\n".join(lines))


def judge(ran: dict[str, Any], strict: bool) -> dict[str, Any]:
    try:
        report = json.loads(ran["stdout"])
        (node,) = report["nodes"]
        message = explain(node, strict)
    except (KeyError, TypeError, ValueError):
        said = ran.get("stderr") or ran.get("module_stderr") or ran.get("msg") or "nothing"
        message = f"unknown\nThe checker gave no report. It said: {printable(said)}"
        return {"failed": True, "verdict": "unknown", "msg": message}
    ready = ran["rc"] == 0 and node["verdict"] in READY
    result = {"failed": not ready, "verdict": node["verdict"], "msg": message}
    return {**result, "warnings": [NO_SPEC]} if ready and not node.get("spec") else result


class ActionModule(ActionBase):  # type: ignore[misc]
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options = self._task.args
        words = ["--node"] if options["target"] == "node" else ["--image", "self"]
        words += ["--format", "json", "--user", options["user"]]
        words += [f"--{flag}" for flag in ("strict", "thorough") if options[flag]]
        command: dict[str, Any] = {"argv": ["sh", "-c", LAUNCHER, "sh", *words], "chdir": "/"}
        command["expand_argument_vars"] = False
        if options.get("fallback"):
            command["stdin"] = Path(options["fallback"]).read_text()
        ran = self._execute_module("ansible.legacy.command", command, task_vars=task_vars)
        self._remove_tmp_path(self._connection._shell.tmpdir)
        if options["report_folder"] and ran.get("stdout"):
            folder = Path(options["report_folder"]).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
            name = task_vars["inventory_hostname"].replace("/", "_")
            (folder / f"{name}.json").write_text(ran["stdout"] + "\n")
        return {"changed": False, **judge(ran, options["strict"])}
