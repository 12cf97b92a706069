"""Builds the node's spec from what the roles were asked for. The result's `text` is its TOML.

It is an action because a filter has no one name that works in a clone and in a collection.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ansible.module_utils.parsing.convert_bool import boolean  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]
from ansible.utils.vars import merge_hash  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck.proofs.counters import levels
from hwcheck.spec import toml

Table = dict[str, Any]
Tables = Iterator[tuple[str, Any]]

HEADING = "# What setup.yml promised for this node. To add to it, set hwcheck_checker_spec."
HIDDEN = {"cause": "setting-hidden", "reason": "it is set only where the kernel controls it"}


def promised(roles: Table, node: Table, papi_prefix: str, pcp_metrics: list[str]) -> Table:
    """Returns the spec's tables that follow from the roles' checked variables."""
    papi, site = roles["papi"], roles["site"]
    is_built = papi["enabled"] and papi["source"] == "archive"
    spec: Table = {"schema": 1, "counters": {}}
    if roles["access"]["enabled"]:
        spec.update(_access(roles["access"], roles["verify"]["user"], node["members"]))
    if roles["perf"]["enabled"]:
        spec["perf"] = {}
    if papi["enabled"]:
        components = ["perf_event", *(papi["components"] if is_built else [])]
        spec["papi"] = {"events": papi["events"], "components": list(dict.fromkeys(components))}
    if roles["sysstat"]["enabled"]:
        spec["sysstat"] = {}
    if roles["pcp"]["enabled"]:
        config = "/etc/hwcheck/pmdumptext.conf" if roles["pcp"]["pmdumptext"] else None
        spec["pcp"] = {"metrics": pcp_metrics, "config": config}
    if roles["quiet"]["enabled"]:
        spec.update(_quiet(roles["quiet"]))
    if roles["pcp"]["enabled"] and roles["pcp"]["events"] is None:
        default = [name for name in pcp_metrics if name not in roles["pcp"]["metrics"]]
        for waiver in _without_rapl(default[:1]):
            spec.setdefault("waive", []).append(waiver)
    boot = {**dict(_boot_access(roles["access"], node)), **spec.get("system", {})}
    if boot:
        spec["boot"] = boot
    if site["enabled"] or is_built:
        spec["job"] = _job(site, papi_prefix if is_built else None)
    if site["enabled"]:
        spec.update(_site(site))
    return spec


def _access(access: Table, verify_user: str | None, members: Table) -> Tables:
    features = levels.features(access["level"]) + (["user-read"] if access["user_read"] else [])
    if features:
        yield "counters", {"features": features}
    if access["energy"] and (access["users"] or verify_user or members.get(access["group"])):
        yield "energy", {}


def _boot_access(access: Table, node: Table) -> Tables:
    if not access["enabled"]:
        return
    yield "perf_event_paranoid", levels.LEVELS[access["level"]].max_paranoid
    if access["tighten"]:
        yield "exactly", True
    if access["nmi_watchdog"] is not None:
        yield "nmi_watchdog", access["nmi_watchdog"]
    if access["user_read"] and node["architecture"] == "aarch64":
        yield "perf_user_access", True


def _without_rapl(metrics: list[str]) -> Iterator[Table]:
    """Yields waivers for a machine that has no RAPL. One that lacks only its driver still fails."""
    reason = "it is counted only where the machine has RAPL"
    for metric in metrics:
        for cause in ("hidden-by-vm", "no-energy-counters"):
            yield {"id": "pcp.metric", "subject": metric, "cause": cause, "reason": reason}


def _quiet(quiet: Table) -> Tables:
    system = {}
    for name in ("governor", "hugepages"):
        if quiet[name] != "unchanged":
            system[name] = quiet[name] or "performance"
    for name in ("turbo", "numa_balancing"):
        if quiet[name] != "unchanged":
            system[name] = boolean(quiet[name] or False)
    yield "system", system
    unset = [name for name in ("governor", "turbo") if quiet[name] is None]
    if unset:
        yield "waive", [{"id": f"system.{name}", **HIDDEN} for name in unset]


def _job(site: Table, papi_prefix: str | None) -> Table:
    setup = []
    if site["enabled"]:
        setup += [". /etc/hwcheck/site.sh", *(f"module load {m}" for m in site["venv_modules"])]
    if papi_prefix:
        setup += [
            f"export PATH={papi_prefix}/bin:$PATH",
            f"export LD_LIBRARY_PATH={papi_prefix}/lib${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}",
        ]
    return {"shell": "bash --login", "setup": setup}


def _site(site: Table) -> Tables:
    named = [area["variable"] for area in site["work_areas"] if area["variable"]]
    if site["env"] or named:
        yield "env", {"set": named, "equals": {k: str(v) for k, v in site["env"].items()}}
    if site["venv_modules"]:
        yield "modules", {"loaded": site["venv_modules"]}
    if site["modulefiles"]:
        yield "commands", [_loads(module["name"]) for module in site["modulefiles"]]
    if site["venv"]:
        executable = f"{site['venv']}/bin/python"
        yield "python", {"executable": executable, "imports": site["venv_imports"]}
    if site["cms_sw_dir"]:
        yield "cms", {}


def _loads(module: str) -> Table:
    script = f"module load {module} && [[ :$LOADEDMODULES == *:{module}* ]]"
    return {"name": f"module {module} loads", "run": f"bash --login -c '{script}'"}


def to_toml(spec: Table) -> str:
    return f"{HEADING}\n{toml.dumps(spec)}"


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        roles = task_vars["hwcheck"]
        spec = promised(roles, task_vars["hwcheck_node"], **self._task.args)
        spec = merge_hash(spec, roles["checker"]["spec"], recursive=True, list_merge="append_rp")
        return {"changed": False, "text": to_toml(spec)}
