"""What a check produces: findings, a node's report, and the report of one or many nodes."""

import time
from typing import Any, Dict, Iterable, List, Optional, Tuple

from hwcheck import __version__

Key = Tuple[str, Optional[str]]

SCHEMA = 1
MAX_NODES = 100_000

PASS = "pass"
WARN = "warn"
FAIL = "fail"
ABSENT = "absent"
BLOCKED = "blocked"
UNKNOWN = "unknown"
DEFERRED = "deferred"

MOST_SEVERE_FIRST = (FAIL, ABSENT, UNKNOWN, BLOCKED, WARN, DEFERRED, PASS)

NOT_READY = "not-ready"
SOFTWARE_READY = "software-ready"
READY = "ready"

WORST_FIRST = (NOT_READY, UNKNOWN, SOFTWARE_READY, READY)
EXIT_CODES = {NOT_READY: 1, UNKNOWN: 3, SOFTWARE_READY: 0, READY: 0}
VERDICT_IF_REQUIRED = {
    PASS: READY,
    WARN: READY,
    FAIL: NOT_READY,
    ABSENT: NOT_READY,
    BLOCKED: NOT_READY,
    UNKNOWN: UNKNOWN,
    DEFERRED: SOFTWARE_READY,
}
# What a report has of a finding, in order.
_REPORTED = (
    *("id", "subject", "status", "required", "cause", "blocked_by", "waived"),
    *("summary", "value", "unit", "better", "noise", "conditions", "repeats", "fix", "evidence"),
)
HIGHER, LOWER = "higher", "lower"


def worst(verdicts: Iterable[str]) -> str:
    """Returns the worst verdict, or `unknown` if there is none."""
    return min(verdicts, key=WORST_FIRST.index, default=UNKNOWN)


def severity(required: bool, status: str, cause: Optional[str]) -> Tuple[bool, bool, int]:
    """Returns a sort key. Missing counter hardware comes first, as no setting can help then."""
    no_hardware = status == ABSENT and cause == "no-pmu"
    return not required, not no_hardware, MOST_SEVERE_FIRST.index(status)


class Finding:
    """The result of one check on one subject.

    One that measured something has a `value` in `unit`, and may say:

    better      whether a HIGHER or a LOWER value is
    noise       by what share of it the value moved between repeats, as a standard deviation
    conditions  how it was measured. Values compare only if these are equal
    repeats     the values of this node's other measurements, if it was measured again
    """

    def __init__(
        self,
        id: str,
        status: str,
        summary: str,
        *,
        subject: Optional[str] = None,
        required: bool = False,
        cause: Optional[str] = None,
        fix: Optional[Dict[str, Any]] = None,
        blocked_by: Optional[str] = None,
        waived: Optional[str] = None,
        evidence: Optional[Dict[str, Any]] = None,
        value: Optional[float] = None,
        unit: Optional[str] = None,
        better: Optional[str] = None,
        noise: Optional[float] = None,
        conditions: Optional[str] = None,
        repeats: Optional[List[float]] = None,
        needs: Iterable[Key] = (),
        optional: bool = False,
        on_host: bool = False,
    ) -> None:
        self.id = id
        self.subject = subject
        self.status = status
        self.required = required
        self.cause = cause
        self.blocked_by = blocked_by
        self.waived = waived
        self.summary = summary
        self.fix = fix
        self.evidence = evidence or {}
        self.value = value
        self.unit = unit
        self.better = better
        self.noise = noise
        self.conditions = conditions
        self.repeats = repeats
        # These three decide `required`, and are not part of a report.
        self.needs = [(need_id, need_subject) for need_id, need_subject in needs]
        self.optional = optional
        self.on_host = on_host

    @property
    def area(self) -> str:
        return self.id.partition(".")[0]

    @property
    def key(self) -> Key:
        return self.id, self.subject

    @property
    def works(self) -> bool:
        return self.status in (PASS, WARN)

    @property
    def label(self) -> str:
        return self.id if self.subject is None else f"{self.id} {self.subject}"

    def to_json(self) -> Dict[str, Any]:
        return {name: getattr(self, name) for name in _REPORTED if getattr(self, name) is not None}

    def __repr__(self) -> str:
        return f"<{self.label}: {self.status} {self.cause or ''} ({self.summary})>"


class NodeReport:
    def __init__(
        self,
        name: str,
        scope: str,
        facts: Dict[str, Any],
        checks: List[Finding],
        required: List[str],
        spec: Optional[Dict[str, str]] = None,
    ) -> None:
        self.name = name
        self.scope = scope
        self.facts = facts
        self.checks = checks
        self.required = required
        self.spec = spec
        self.time: Optional[str] = None  # Set in a merged report, whose nodes differ in age.
        # How it was checked, and digests of what was asked. Reports of release 0.1.0 have none.
        self.request: Optional[Dict[str, Any]] = None
        self.parts: List["NodeReport"] = []  # The reports that it was merged from, if several.

    @property
    def verdict(self) -> str:
        if self.scope == "saved":
            return UNKNOWN
        verdicts = {VERDICT_IF_REQUIRED[check.status] for check in self.checks if check.required}
        judged = verdicts.pop() if len(verdicts) == 1 else worst(verdicts)
        return worst([judged, SOFTWARE_READY]) if self.scope == "image" else judged

    def find(self, id: str, subject: Optional[str] = None) -> Optional[Finding]:
        return next((check for check in self.checks if check.key == (id, subject)), None)

    def heading(self) -> Dict[str, Any]:
        """Returns all of `to_json` but the checks."""
        return {
            "name": self.name,
            "scope": self.scope,
            "verdict": self.verdict,
            "required": self.required,
            "spec": self.spec,
            "facts": self.facts,
            **({"time": self.time} if self.time else {}),
            **({"request": self.request} if self.request else {}),
            **({"parts": [part.to_json() for part in self.parts]} if self.parts else {}),
        }

    def to_json(self) -> Dict[str, Any]:
        return dict(self.heading(), checks=[check.to_json() for check in self.checks])


class Report:
    """`login` has the name and facts of the machine that reached the nodes."""

    def __init__(
        self,
        nodes: List[NodeReport],
        made: Optional[str] = None,
        version: str = __version__,
        login: Optional[Dict[str, Any]] = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.nodes = nodes
        self.login = login
        self.notes = list(notes)
        self.time = made or time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        self.version = version
        self.loaded = False  # If it was read from files, its age is shown.

    @property
    def verdict(self) -> str:
        return worst(node.verdict for node in self.nodes)

    @property
    def required(self) -> List[str]:
        return list(dict.fromkeys(area for node in self.nodes for area in node.required))

    @property
    def spec(self) -> Optional[Dict[str, str]]:
        """Returns the spec that every node used, if they used the same one."""
        first = self.nodes[0].spec if self.nodes else None
        return first if all(node.spec == first for node in self.nodes) else None

    def heading(self) -> Dict[str, Any]:
        """Returns all of `to_json` but the nodes."""
        extras = {"login": self.login, "notes": self.notes}
        return {
            "schema": SCHEMA,
            "verdict": self.verdict,
            "time": self.time,
            "version": self.version,
            "required": self.required,
            "spec": self.spec,
            **{name: value for name, value in extras.items() if value},
        }

    def to_json(self) -> Dict[str, Any]:
        return dict(self.heading(), nodes=[node.to_json() for node in self.nodes])


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during the check of many nodes. Those that had not answered are unknown."""

    def __init__(self, report: Report) -> None:
        super().__init__()
        self.report = report
