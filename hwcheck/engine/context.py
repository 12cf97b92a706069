"""What an area is given, and how its judgements become findings."""

import errno
import os
import re
from typing import Any, Callable, Dict, Mapping, Match, NamedTuple, Optional, Sequence

from hwcheck.engine import causes
from hwcheck.engine.outcome import Fix, Outcome, StopCheck, failed, unknown
from hwcheck.errors import Untrusted
from hwcheck.model import ABSENT, BLOCKED, DEFERRED, FAIL, PASS, UNKNOWN, WARN, Finding, Key
from hwcheck.node import Node, NotLive, native
from hwcheck.node.proc.isolation import describe_exception

CHECKS: Dict[str, "Check"] = {}


class Check:
    """One question about a node.

    needs      checks that must work first; otherwise this one is blocked
    optional   required only if a required check needs it, or the spec names it
    on_host    about the hardware or the running system, which an image cannot decide
    intrusive  takes a counter or loads a CPU, so --passive leaves it out
    """

    def __init__(
        self,
        id: str,
        proves: str,
        needs: Sequence["Check"] = (),
        optional: bool = False,
        on_host: bool = False,
        intrusive: bool = False,
    ) -> None:
        if CHECKS.setdefault(id, self) is not self:
            raise ValueError(f"the check {id} is declared twice")
        self.id = id
        self.proves = proves
        self.needs = needs
        self.optional = optional
        self.on_host = on_host
        self.intrusive = intrusive


class Plan(NamedTuple):
    """What to check on one node. It holds plain data only, so it can be sent to the job's shell.

    tables    the spec's, with its overrides applied
    selected  the areas to report on
    required  those of them that decide the verdict
    answers   by area, the fields of the shell's Answer to each of its queries
    """

    tables: Dict[str, Any]
    selected: Sequence[str]
    required: Sequence[str]
    passive: bool = False
    thorough: bool = False
    image: bool = False
    seconds: float = 120
    answers: Mapping[str, Sequence[Any]] = {}

    @property
    def seconds_for_a_tool(self) -> float:
        """Returns a limit so short that a tool's hang is reported before its area's time is up."""
        return self.seconds / 8


class Context:
    """One area's view of a run."""

    def __init__(self, node: Node, plan: Plan, area: str, earlier: Dict[Key, Finding]) -> None:
        self.node = node
        self.plan = plan
        self.table: Any = plan.tables.get(area, {})
        self.required = area in plan.required
        # An area that runs only because another needs it can stop after its basic checks.
        self.only_needed = area not in plan.selected
        # While it is set, it has the last word on each outcome.
        self.reconsider: Optional[Callable[[Outcome], Outcome]] = None
        self._found = earlier

    def found(self, check: Check, subject: Optional[str] = None) -> Optional[Finding]:
        return self._found.get((check.id, subject))

    def attempt(
        self,
        check: Check,
        judge: Callable[[], Outcome],
        subject: Optional[str] = None,
        after: Sequence[Finding] = (),
        optional: Optional[bool] = None,
    ) -> Finding:
        """Calls `judge`, unless something that the check needs, or `after`, does not work."""
        needs = [self._key_of(need) for need in check.needs] + [finding.key for finding in after]
        deferrable = self.plan.image and check.on_host
        prerequisites = [self._found.get(key) or Finding(key[0], UNKNOWN, "") for key in needs]
        finding = not_tried(check.id, prerequisites, deferrable)
        finding = finding or self._judged(check, judge, deferrable)
        finding.subject = subject
        finding.needs = list(needs)
        finding.optional = check.optional if optional is None else optional
        finding.on_host = check.on_host
        self._found[finding.key] = finding
        self.node.log.clear()
        return finding

    def adopt(self, finding: Finding, after: Sequence[Finding]) -> None:
        """Takes in a finding that another process made, so that later checks can need it."""
        finding.needs += [each.key for each in after]
        self._found[finding.key] = finding

    def _key_of(self, need: Check) -> Key:
        """Returns the key of its finding, or of its area's if that hung or crashed before it."""
        lost = (run_id(need.id.partition(".")[0]), None)
        return lost if not self.found(need) and lost in self._found else (need.id, None)

    def _judged(self, check: Check, judge: Callable[[], Outcome], deferrable: bool) -> Finding:
        if check.intrusive and self.plan.passive:
            outcome = unknown(causes.PASSIVE, "not tried with --passive")
        else:
            outcome = guarded(judge)
        if self.reconsider:
            outcome = self.reconsider(outcome)
        if deferrable and outcome.status not in (PASS, WARN):
            outcome = outcome.with_status(DEFERRED)
        finding = to_finding(check.id, outcome)
        tried = self.node.log.recent() if finding.status != PASS else None
        if tried:
            finding.evidence["tried"] = tried
        return finding

    def path(self, text: str) -> str:
        """Returns a path from the spec with ~ and variables expanded. Use it inside a judge."""

        def value(match: Match[str]) -> str:
            name = match.group(1) or match.group(2)
            if name is None:
                return "$"
            if not self.node.env.get(name):
                state = "empty" if name in self.node.env else "not set"
                raise StopCheck(failed(causes.VARIABLE_UNSET, f"${name} in {text} is {state}"))
            return self.node.env[name]

        from_home = re.sub(r"^~(?=/|$)", "${HOME}", text)
        return re.sub(r"\$(?:\$|([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", value, from_home)


def run_id(area: str) -> str:
    """Returns the id of the finding that a whole area hung, crashed or was blocked."""
    return f"{area}.run"


def to_finding(
    check_id: str, outcome: Outcome, subject: Optional[str] = None, required: bool = False
) -> Finding:
    return Finding(
        check_id,
        outcome.status,
        outcome.summary,
        subject=subject,
        required=required,
        cause=outcome.cause.id if outcome.cause else None,
        fix=dict(vars(outcome.fix)) if outcome.fix else None,
        evidence=dict(outcome.evidence),
        **(outcome.measured._asdict() if outcome.measured else {}),
    )


def not_tried(
    check_id: str, needs: Sequence[Finding], deferrable: bool = False
) -> Optional[Finding]:
    """Returns the finding of a check that cannot be tried, or None if all that it needs works."""
    for need in needs:
        if need.status in (FAIL, ABSENT, BLOCKED):
            return held_up_by(check_id, need)
    for status in (UNKNOWN, DEFERRED):
        for need in needs:
            if need.status == status:
                return held_up_by(check_id, need, deferrable)
    return None


def held_up_by(check_id: str, need: Finding, deferrable: bool = False) -> Finding:
    """Returns the finding of a check that was not tried because `need` does not work."""
    if need.status in (UNKNOWN, DEFERRED):
        summary = f"not tried: {need.id} is {need.status}"
        return Finding(check_id, DEFERRED if deferrable else need.status, summary, needs=[need.key])
    root = need.blocked_by or need.id
    summary = f"not tried because of {root}"
    return Finding(check_id, BLOCKED, summary, blocked_by=root, needs=[need.key])


def outcome_of_error(error: Exception) -> Outcome:
    """Returns `unknown`, with the cause that fits the exception."""
    if isinstance(error, NotLive):
        return unknown(causes.SAVED_TREE, "cannot be tried on a saved tree")
    if isinstance(error, Untrusted):
        return unknown(causes.UNTRUSTED, error.summary, Fix(user=error.advice))
    if isinstance(error, native.UnsupportedArchitecture):
        return unknown(causes.UNSUPPORTED_ARCH, f"counting cannot be proven on {error}")
    if isinstance(error, native.NoCtypes):
        return unknown(causes.NO_CTYPES, f"{error} has no ctypes module")
    if isinstance(error, native.NoExecutableMemory):
        return unknown(causes.NO_EXECUTABLE_MEMORY, f"the workload cannot be loaded: {error}")
    exhausted = (errno.EMFILE, errno.ENFILE, errno.EAGAIN, errno.ENOMEM)
    if isinstance(error, OSError) and error.errno in exhausted:
        return unknown(
            causes.RESOURCE_LIMIT, f"could not be tried: {os.strerror(error.errno or 0)}"
        )
    return unknown(causes.INTERNAL_ERROR, describe_exception(error))


def guarded(judge: Callable[[], Outcome]) -> Outcome:
    try:
        return judge()
    except StopCheck as conclusion:
        return conclusion.outcome
    except Exception as error:
        return outcome_of_error(error)
