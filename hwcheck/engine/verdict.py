"""Turns findings into a verdict: which of them count, and as what. Nothing here touches a machine.

No other module changes a finding's status once it has been judged.
"""

from typing import Any, Callable, Dict, Iterable, List, Optional, Sequence, Set

from hwcheck.engine import bounds, causes
from hwcheck.engine.area import Areas
from hwcheck.engine.context import Context, Plan, not_tried
from hwcheck.engine.job.checks import JOB
from hwcheck.model import (
    ABSENT,
    BLOCKED,
    DEFERRED,
    FAIL,
    PASS,
    UNKNOWN,
    WARN,
    Finding,
    Key,
    NodeReport,
)

_NOT_TRIED = (
    causes.PASSIVE.id,
    causes.TIMEOUT.id,
    causes.INTERNAL_ERROR.id,
    causes.UNSUPPORTED_ARCH.id,
    causes.NO_CTYPES.id,
)


def settle(
    areas: Areas,
    findings: List[Finding],
    plan: Plan,
    strict: bool,
    login_node: Callable[[], Optional[str]] = lambda: None,
) -> List[str]:
    """Marks the findings that decide the verdict, and returns the required areas.

    `login_node` returns the machine's name if it is a login node.
    """
    if not plan.required:
        required = _require_what_is_installed(areas, findings)
    else:
        required = _with_stand_ins(areas, findings, plan)
        waivers = plan.tables.get("waive", [])
        waive(findings, waivers)
        if plan.tables.get("bounds"):
            bounds.apply(findings, plan.tables["bounds"], required)
            waive(findings, waivers)
        # Every check ran in the job's environment, so each depends on it.
        require(findings, [*required, JOB] if JOB in plan.tables else required)
        about_hardware = any(finding.required and finding.on_host for finding in findings)
        name = about_hardware and not (plan.image or accepts_login_node(waivers)) and login_node()
        if name:
            _discount_login_node(findings, name)
    if strict:
        fail_warnings(findings)
    return required


def optional_unless_requested(finding: Finding, asked: bool = False) -> Finding:
    """Returns the finding, which counts only if the spec asks for it or it shows a fault."""
    finding.optional = not asked and finding.status not in (WARN, FAIL)
    return finding


def ends_survey(context: Context, finding: Finding) -> bool:
    """Returns whether a plain survey stops at it. Its failure is then only a warning."""
    if context.required or finding.works:
        return False
    if finding.status == FAIL:
        finding.status = WARN
    return True


def reasons_to_waive(
    waivers: Sequence[Dict[str, Any]], id: str, cause: Optional[str], subject: Optional[str] = None
) -> List[Any]:
    own = {"id": id, "cause": cause, "subject": subject}
    return [
        waiver["reason"]
        for waiver in waivers
        if all(waiver.get(key, value) == value for key, value in own.items())
    ]


def accepts_login_node(waivers: Sequence[Dict[str, Any]]) -> bool:
    return any(waiver.get("cause") == causes.LOGIN_NODE.id for waiver in waivers)


def waive(findings: Sequence[Finding], waivers: Sequence[Dict[str, Any]]) -> None:
    """Marks what the waivers name, and what went untried only because of that."""
    by_key = {finding.key: finding for finding in findings}
    for finding in findings:
        if finding.status == PASS:
            continue
        reasons = reasons_to_waive(waivers, finding.id, finding.cause, finding.subject)
        if not reasons and finding.cause is None:
            obstacles = [by_key.get(key) for key in finding.needs]
            reasons = [need and need.waived for need in obstacles if not (need and need.works)]
        if reasons and all(reasons):
            finding.waived = reasons[0]


def require(findings: Sequence[Finding], areas: Sequence[str]) -> None:
    """Marks the areas' own checks as required, and all that those depend on."""
    wanted = (f for f in findings if f.area in areas and not f.optional and f.waived is None)
    required = _with_needs(findings, wanted)
    for finding in findings:
        finding.required = finding.key in required and finding.waived is None
    # With all else waived, that the job's shell starts must not make the node ready.
    left = [finding for finding in findings if finding.required]
    if set(areas) != {JOB} and all(f.area == JOB and f.works for f in left):
        for finding in left:
            finding.required = False


def _with_stand_ins(areas: Areas, findings: Sequence[Finding], plan: Plan) -> List[str]:
    """Returns the required areas, each replaced by its stand-in where that does better."""
    working = {finding.id for finding in findings if finding.works}

    def chosen(name: str) -> str:
        # A stand-in cannot prove what the other's table asks for.
        offer = None if plan.tables.get(name) else areas[name].stand_in
        return offer.area if offer and offer.is_better(working) else name

    return list(dict.fromkeys(map(chosen, plan.required)))


def reported(findings: Sequence[Finding], areas: Sequence[str]) -> List[Finding]:
    """Returns the findings of these areas, the required ones, and all that those need."""
    kept = _with_needs(findings, (f for f in findings if f.area in areas or f.required))
    return [finding for finding in findings if finding.key in kept]


def _require_what_is_installed(areas: Areas, findings: Sequence[Finding]) -> List[str]:
    """Requires whatever an image with no spec has installed, and returns those areas."""
    tools = [area.name for area in areas if area.measuring_tool]
    missing: Set[Key] = set()
    for finding in findings:
        if finding.status == ABSENT or missing.intersection(finding.needs):
            missing.add(finding.key)
    present = [f for f in findings if f.key not in missing and not f.optional]
    if not any(f.area in tools and f.status != DEFERRED for f in present):
        present += [f for f in findings if f.area in tools and not f.optional]
    required = _with_needs(findings, present)
    for finding in findings:
        finding.required = finding.key in required
    return list(dict.fromkeys(finding.area for finding in present))


def _discount_login_node(findings: Sequence[Finding], name: str) -> None:
    """Makes the hardware's findings unknown: a login node's say nothing about the compute nodes."""
    discounted = set()
    for finding in findings:
        if finding.required and finding.on_host:
            seen = {"status": finding.status, "cause": finding.cause, "summary": finding.summary}
            finding.evidence = {"on_this_machine": seen}
            finding.cause, finding.fix = causes.LOGIN_NODE.id, dict(vars(causes.LOGIN_NODE.fix))
            finding.summary = f"Slurm does not list {name} among its compute nodes"
            finding.value = finding.unit = finding.better = None
            finding.noise = finding.conditions = None
            discounted.add(finding.id)
        elif finding.status == BLOCKED and finding.blocked_by in discounted:
            finding.summary = f"not tried: {finding.blocked_by} is unknown"
        else:
            continue
        finding.status, finding.blocked_by = UNKNOWN, None


def fail_warnings(findings: Iterable[Finding]) -> None:
    """Applies --strict: each required warning becomes a failure."""
    for finding in findings:
        if finding.required and finding.status == WARN:
            finding.status = FAIL


def require_host(report: NodeReport) -> None:
    """Applies --require-host: what was deferred to an image's host counts against the image."""
    by_key = {check.key: check for check in report.checks}
    for check in report.checks:  # What a check needs always comes before it.
        if check.status != DEFERRED:
            continue
        untried = not_tried(check.id, [by_key[key] for key in check.needs if key in by_key])
        if untried and (untried.status == BLOCKED or check.cause is None):
            check.status, check.blocked_by = untried.status, untried.blocked_by
            check.summary = untried.summary
        elif check.cause is None or check.cause in _NOT_TRIED:
            check.status = UNKNOWN
        else:
            check.status = FAIL
    report.facts["host_required"] = True


def unblock(finding: Finding) -> None:
    """Makes a blocked finding unknown, once a later report shows that its obstacle has gone."""
    finding.summary = f"not tried, as {finding.blocked_by} did not work then"
    finding.status, finding.blocked_by = UNKNOWN, None


def _with_needs(findings: Sequence[Finding], wanted: Iterable[Finding]) -> Set[Key]:
    keys = {finding.key for finding in wanted}
    for finding in reversed(findings):  # What a check needs always comes before it.
        if finding.key in keys:
            keys.update(finding.needs)
    return keys
