"""Runs the checker on the node, and fails the host with the causes unless it is ready."""

import json
import re
import sys
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck import model
from hwcheck.engine import promises, verdict
from hwcheck.engine.context import to_finding
from hwcheck.engine.outcome import Fix, failed
from hwcheck.rollout.tasks import in_rollout
from hwcheck.spec import CONDITIONS, Spec, toml

KERNEL = "hwcheck_kernel_enabled"
FIXES = {KERNEL: Fix(admin="Run setup.yml with hwcheck_kernel_reboot_ok, once the node is free.")}
READY = ("ready", "software-ready")
STALE = (
    "The node's own spec is missing or is not the inventory's, so `hwcheck` on the node asks for "
    "something else than was verified. setup.yml writes it."
)


def printable(text: object) -> str:
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", str(text))


def explain(node: dict[str, Any]) -> dict[str, str]:
    """Returns each cause once, with its first finding and its fix."""
    by_cause: dict[str, list[dict[str, Any]]] = {}
    for check in node["checks"]:
        if check["required"] and check["status"] in ("fail", "absent", "unknown"):
            cause = check.get("cause") or check["status"]
            # These share a cause and nothing else.
            if check["id"].startswith(("commands.", "promises.")) and check.get("subject"):
                cause = check["subject"]
            if check["id"] == "boot.lasts":  # Each has a file of its own to name.
                cause = f"{cause} ({check['subject']})"
            by_cause.setdefault(cause, []).append(check)
    explained = {}
    for cause, (first, *others) in by_cause.items():
        more = f" (and {len(others)} more)" if others else ""
        lines = [f"{first['id']}: {first['summary']}{more}"]
        fix = first.get("fix") or {}
        if fix.get("admin") or fix.get("user"):
            lines.append(f"  fix: {fix.get('admin') or fix.get('user')}")
        for name, value in (fix.get("ansible") or {}).items():
            lines.append(f"  set {name}: {json.dumps(value)}")
        explained[printable(cause)] = printable("\n".join(lines))
    return explained


def with_promises(text: str, broken: dict[str, str], spec: dict[str, Any]) -> str:
    """Returns the report with a finding for each broken promise, under the spec's waivers."""
    try:
        report = json.loads(text)
        (node,) = report["nodes"]
        tables = Spec(spec).for_node(node["name"], node["facts"]["cpu_model"])
    except (KeyError, TypeError, ValueError):
        return text  # `judge` fails it
    for variable, fault in sorted(broken.items()):
        outcome = failed(promises.PROMISE_BROKEN, printable(fault), FIXES.get(variable))
        finding = to_finding(promises.KEPT.id, outcome)
        finding.subject = variable
        verdict.waive([finding], tables.get("waive", []))
        finding.required = finding.waived is None
        node["checks"].append(finding.to_json())
        if finding.required:
            report["verdict"] = node["verdict"] = model.NOT_READY
    for part in (report, node):
        part["required"].append("promises")
    return json.dumps(report, indent=1)


def boot_part(tables: dict[str, Any]) -> dict[str, Any]:
    """Returns what the area boot needs of a spec, so that root runs none of its setup lines."""
    kept = ("boot", "waive", *CONDITIONS.fields)
    part = {key: value for key, value in tables.items() if key in kept}
    if "when" in tables:
        part["when"] = [boot_part(override) for override in tables["when"]]
    return part


def with_lasting_settings(text: str, as_root: str | None) -> str:
    """Returns the report, in which a setting that the next boot would undo is a failure.

    `as_root` is root's report of the area boot, if the user could not read all of its files.
    """
    try:
        report = json.loads(text)
        (node,) = report["nodes"]
        seen = json.loads(as_root)["nodes"][0] if as_root else node
        of_boot = [check for check in seen["checks"] if check["id"].startswith("boot.")]
    except (KeyError, TypeError, ValueError):
        return ""  # `judge` fails it
    node["checks"] = [c for c in node["checks"] if not c["id"].startswith("boot.")] + of_boot
    for check in of_boot:
        if check["required"] and check["status"] == model.WARN:
            check["status"] = model.FAIL
            report["verdict"] = node["verdict"] = model.NOT_READY
    if as_root:  # --strict may have failed the node only for what the user could not read.
        verdicts = [model.VERDICT_IF_REQUIRED[c["status"]] for c in node["checks"] if c["required"]]
        best = model.SOFTWARE_READY if node["scope"] == "image" else model.READY
        report["verdict"] = node["verdict"] = model.worst([*verdicts, best] if verdicts else [])
    return json.dumps(report, indent=1)


def judge(ran: dict[str, Any]) -> dict[str, Any]:
    try:
        report = json.loads(ran["stdout"])
        (node,) = report["nodes"]
        causes = explain(node)
        message = "\n".join([printable(node["verdict"]), *map(": ".join, causes.items())])
    except (KeyError, TypeError, ValueError):
        said = ran.get("stderr") or ran.get("module_stderr") or ran.get("msg") or "nothing"
        message = f"unknown\nThe checker gave no report. It said: {printable(said)}"
        return {"failed": True, "verdict": "unknown", "msg": message, "cause": "no-report"}
    ready = ran["rc"] == 0 and node["verdict"] in READY
    return {"failed": not ready, "verdict": node["verdict"], "msg": message, "causes": causes}


def save(report: str | None, folder: str, host: str) -> None:
    """Without a report, that of an earlier run goes: it may say "ready"."""
    path = Path(folder).expanduser() / f"{host.replace('/', '_')}.json"
    if report:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(report + "\n")
    else:
        path.unlink(missing_ok=True)


class ActionModule(ActionBase):  # type: ignore[misc]
    @in_rollout
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        arguments, options = dict(self._task.args), task_vars["hwcheck"]["verify"]
        roles = ("access", "checker", "hooks", "site", "verify")
        arguments["roles"] = {role: task_vars["hwcheck"][role] for role in roles}
        if arguments.get("fallback"):
            arguments["fallback"] = Path(arguments["fallback"]).read_text()
        arguments["boot_spec"] = toml.dumps(boot_part(toml.parse(arguments["spec"])))
        shortfall = arguments.pop("kernel")
        answer = self._execute_module(module_args=arguments, task_vars=task_vars)
        self._remove_tmp_path(self._connection._shell.tmpdir)
        ran = answer.get("ran", answer)
        broken = answer.get("broken", {})
        if shortfall:
            broken[KERNEL] = f"the node {shortfall}"
        if "stdout" in ran:
            text = with_lasting_settings(ran["stdout"], ran.get("boot_as_root"))
            if ran.get("boot_as_root") and ran["rc"] == 1:
                ran["rc"] = 0  # the new verdict decides
            ran["stdout"] = with_promises(text, broken, arguments["roles"]["checker"]["spec"])
        if options["report_folder"]:
            save(ran.get("stdout"), options["report_folder"], task_vars["inventory_hostname"])
        warnings = {"warnings": [STALE]} if answer.get("stale") else {}
        return {"changed": False, **judge(ran), **warnings}
