"""The check as a scheduler's hook. It only reports, unless the policy lists causes to drain for."""

from hwcheck import TYPE_CHECKING, model
from hwcheck.checks import causes
from hwcheck.checks.inspection import inspect
from hwcheck.checks.runner import Request
from hwcheck.formats import nhc
from hwcheck.hooks.slurm_node import SlurmNode
from hwcheck.model import Report

if TYPE_CHECKING:
    from hwcheck.hooks.policy import Policy
    from hwcheck.model import NodeReport

# The seconds that each check may take. Slurm kills a health check at 60, and NHC waits for 5.
KINDS = {"health": 18, "prolog": 8, "nhc": 3, "metrics": 50}
_SECONDS_LEFT_OF_NHC = 1
_CUT_SHORT = (causes.TIMEOUT.id, causes.INTERNAL_ERROR.id)


class Result:
    def __init__(self, report: Report, line: str, status: int = 0) -> None:
        self.report = report
        self.line = line
        self.status = status


def run(kind: str, request: Request, policy: "Policy") -> Result:
    slurm = SlurmNode()
    node = _check(request, KINDS[kind], slurm if kind in ("health", "metrics") else None)
    report = Report([node])
    faults = policy.faults(node)
    line = nhc.line(report)
    objection = _objection(slurm, node, policy) if kind == "nhc" else None
    if objection:
        line = nhc.plain(objection)
    elif kind in ("health", "prolog"):
        action = _act(slurm, node, policy, may_resume=kind == "health")
        line = f"{line} - {action}" if action else line
    log(line, alarming=bool(faults) or node.verdict == model.NOT_READY)
    return Result(report, line, int(bool(objection)))


def log(line: str, alarming: bool) -> None:
    try:
        import syslog
    except ImportError:
        return
    syslog.openlog("hwcheck", facility=syslog.LOG_DAEMON)
    syslog.syslog(syslog.LOG_WARNING if alarming else syslog.LOG_INFO, nhc.plain(line, 900))


def _check(request: Request, seconds: float, slurm: "SlurmNode | None") -> "NodeReport":
    """Counters are taken only while Slurm says that no job is here, before and after."""
    request.timeout = seconds
    if slurm and slurm.state().empty:
        request.passive = False
        node = inspect(request)
        if slurm.state().empty:
            return node
    request.passive = True
    return inspect(request)


def _objection(slurm: SlurmNode, node: "NodeReport", policy: "Policy") -> "str | None":
    """NHC resumes a node that no check objects to, so a check that was cut short must not pass."""
    faults = policy.faults(node)
    if faults:
        return f"{policy.reason(faults)}: {faults[0].summary}"
    if not (policy.drain_for and any(check.cause in _CUT_SHORT for check in node.checks)):
        return None
    state = slurm.state(_SECONDS_LEFT_OF_NHC)
    reason = policy.still_in_doubt(state.reason, node) if "DRAIN" in state.flags else None
    return reason and f"{reason}: not yet proven mended"


def _act(slurm: SlurmNode, node: "NodeReport", policy: "Policy", may_resume: bool) -> str:
    faults = policy.faults(node)
    if not (faults or may_resume):
        return ""  # A prolog runs for every job, and spares the controller the question.
    state = slurm.state()
    try:
        if faults and state.in_service:
            slurm.drain(policy.reason(faults))
            return "drained"
        if may_resume and state.only_drained and policy.is_mended(state.reason, node):
            slurm.resume()
            return "resumed"
    except OSError as error:
        return nhc.plain(f"scontrol failed: {error}")
    return nhc.plain(f"not drained, as {slurm.trouble}", 400) if faults and not state.flags else ""
