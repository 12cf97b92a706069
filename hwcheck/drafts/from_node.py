"""Drafts a spec from what works on this node, and checks the node against it before giving it."""

from shlex import quote
from typing import Any, Callable, Dict, List, Optional

from hwcheck import areas
from hwcheck.drafts import bounds
from hwcheck.drafts.page import Draft
from hwcheck.engine.job.modules import names
from hwcheck.engine.runner import Request, check_node
from hwcheck.model import PASS, READY, Finding, NodeReport
from hwcheck.node import LiveNode
from hwcheck.node.system import machine
from hwcheck.proofs.counters.checks import FEATURES
from hwcheck.spec import Spec
from hwcheck.spec.fields import Table

Tables = Dict[str, Any]

_MEASUREMENTS = 3
_PINNED = ("bios", "memory", "dimm_speed", "frequency_cap")


def draft(timeout: float, performance: bool = False) -> Draft:
    """With `performance` it loads the node, bounds its values and pins what they depend on."""

    def check(tables: Tables) -> NodeReport:
        return check_node(areas.ALL, Request(Spec(tables), timeout=timeout))

    tried = [
        area.name
        for area in areas.ALL
        if area.name != "job" and isinstance(area.table, Table) and not area.loads_node
    ]
    survey = check({area: {} for area in tried})
    left_out = {area: fault for area in tried for fault in [_fault(survey, area)] if fault}
    tables = {area: _details(area, survey) for area in tried if area not in left_out}
    loaded = names.loaded(LiveNode().env)
    if loaded and "modules" in tables:
        load = " ".join(["module", "load", *map(quote, loaded)])
        tables.update(job={"shell": "bash --login", "setup": [load]}, modules={"loaded": loaded})
    pins = machine.gather(LiveNode(), _PINNED) if performance else {}
    if pins and "system" in tables:
        tables["system"]["facts"] = pins
    _keep_what_passes(tables, left_out, check)
    if performance:
        _add_performance(tables, left_out, check)
    result = Draft(
        f"Written by `hwcheck init` from what works on {survey.name}, which passed it just now.",
        "Each table is required. Remove what your jobs do not need, and add what they do.",
    )
    result.tables = tables
    for area in set(areas.NAMES) - set(tables):
        result.left_out[area] = f"Not required here. {left_out[area]}" if area in left_out else ""
    return result


def _add_performance(
    tables: Tables, left_out: Dict[str, str], check: Callable[[Tables], NodeReport]
) -> None:
    job = {"job": tables["job"]} if "job" in tables else {}
    reports = []
    for _ in range(_MEASUREMENTS):
        reports.append(check({**job, "performance": {}}))
        fault = _fault(reports[-1], "performance")
        if fault:
            left_out["performance"] = fault
            return
    tables.update(performance={}, bounds=bounds.from_reports(reports))


def _keep_what_passes(
    tables: Tables, left_out: Dict[str, str], check: Callable[[Tables], NodeReport]
) -> None:
    """Cuts `tables` down until the node passes: a failing area loses its keys, then its table."""
    while tables:
        report = check(tables)
        faults = {area: fault for area in tables for fault in [_fault(report, area)] if fault}
        if "job" in faults:  # Everything else failed with it.
            del tables["job"]
            left_out["job"] = faults["job"]
            continue
        if not faults and report.verdict == READY:
            return
        for area in faults or list(tables):
            if tables[area]:
                tables[area] = {}
            else:
                del tables[area]
                left_out[area] = faults.get(area, "")


def _fault(report: NodeReport, area: str) -> Optional[str]:
    required = [check for check in report.checks if check.area == area and check.required]
    broken = [check for check in required if not check.works]
    if not broken:
        return None if required else "It has nothing to check."
    roots = [check for check in report.checks if check.id == broken[0].blocked_by and check.cause]
    first = (roots or broken)[0]
    return f"{first.cause or first.id}: {first.summary}"


def _details(area: str, survey: NodeReport) -> Tables:
    passes = [check for check in survey.checks if check.area == area and check.status == PASS]
    table = _DETAILS[area](passes, survey.facts) if area in _DETAILS else {}
    return {key: value for key, value in table.items() if value}


def _counters(passes: List[Finding], facts: Tables) -> Tables:
    working = [check.id.partition(".")[2] for check in passes]
    return {
        "events": [name for name in ("cycles", "instructions", "branches") if name in working],
        "slots": _evidence(passes, "counters.slots", "slots"),
        "features": [name for name in FEATURES if name in working],
    }


def _papi(passes: List[Finding], facts: Tables) -> Tables:
    presets = _evidence(passes, "papi.presets", "presets") or {}
    counting = [name for name, state in presets.items() if state == "counts"]
    return {"events": counting or _subjects(passes, "papi.event")}


def _energy(passes: List[Finding], facts: Tables) -> Tables:
    return {"domains": [name for name in _subjects(passes, "energy.domain") if name != "other"]}


def _system(passes: List[Finding], facts: Tables) -> Tables:
    numa_nodes = len(facts.get("numa_nodes") or [])
    return {"cpus": facts.get("cpus"), "sockets": facts.get("sockets"), "numa_nodes": numa_nodes}


def _python(passes: List[Finding], facts: Tables) -> Tables:
    version = _evidence(passes, "python.start", "version")
    return {"version": version and ">=" + ".".join(version.split(".")[:2])}


def _evidence(passes: List[Finding], check_id: str, key: str) -> Any:
    return next((check.evidence.get(key) for check in passes if check.id == check_id), None)


def _subjects(passes: List[Finding], check_id: str) -> List[str]:
    return [check.subject for check in passes if check.id == check_id and check.subject]


_DETAILS = {
    "counters": _counters,
    "papi": _papi,
    "energy": _energy,
    "system": _system,
    "python": _python,
}
