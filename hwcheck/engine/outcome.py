"""What a judgement says, and the causes that it can name."""

import copy
from typing import Any, Dict, NamedTuple, Optional

from hwcheck.model import ABSENT, FAIL, PASS, UNKNOWN, WARN

CAUSES: Dict[str, "Cause"] = {}


class Fix:
    """What the user can do, what the admin can do, and the playbook variables that do it."""

    def __init__(
        self, user: str = "", admin: str = "", ansible: Optional[Dict[str, Any]] = None
    ) -> None:
        self.user = user
        self.admin = admin
        self.ansible = ansible or {}

    def over(self, general: "Fix") -> "Fix":
        """Returns this fix, with what it leaves out taken from the general one."""
        return Fix(
            self.user or general.user, self.admin or general.admin, self.ansible or general.ansible
        )


class Cause:
    """A reason why checks go wrong. Declaring one adds it to `hwcheck explain`."""

    def __init__(self, id: str, title: str, meaning: str, fix: Fix) -> None:
        if CAUSES.setdefault(id, self) is not self:
            raise ValueError(f"the cause {id} is declared twice")
        self.id = id
        self.title = title
        self.meaning = meaning
        self.fix = fix


class Measured(NamedTuple):
    """A finite number that a check measured. `Finding` explains the fields."""

    value: float
    unit: str
    better: Optional[str] = None
    noise: Optional[float] = None
    conditions: Optional[str] = None


class Outcome:
    """What a judge returns. Make one with the functions below."""

    def __init__(
        self,
        status: str,
        summary: str,
        cause: Optional[Cause] = None,
        fix: Optional[Fix] = None,
        evidence: Optional[Dict[str, Any]] = None,
    ) -> None:
        self.status = status
        self.summary = summary
        self.cause = cause
        self.fix = (fix or Fix()).over(cause.fix) if cause else None
        self.evidence = evidence or {}
        self.measured: Optional[Measured] = None

    def with_status(self, status: str) -> "Outcome":
        changed = copy.copy(self)
        changed.status = status
        return changed

    def with_value(self, measured: Measured) -> "Outcome":
        changed = copy.copy(self)
        changed.measured = measured
        return changed

    def as_warning(self) -> "Outcome":
        """Returns a fault as a warning, for something that nobody asked for."""
        return self.with_status(WARN) if self.status in (FAIL, ABSENT) else self


class StopCheck(Exception):
    """Ends a check early, from deep inside it, with this outcome."""

    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.summary)
        self.outcome = outcome


def passed(summary: str, **evidence: Any) -> Outcome:
    return Outcome(PASS, summary, evidence=evidence)


def warned(cause: Cause, summary: str, fix: Optional[Fix] = None, **evidence: Any) -> Outcome:
    return Outcome(WARN, summary, cause, fix, evidence)


def failed(cause: Cause, summary: str, fix: Optional[Fix] = None, **evidence: Any) -> Outcome:
    return Outcome(FAIL, summary, cause, fix, evidence)


def absent(cause: Cause, summary: str, fix: Optional[Fix] = None, **evidence: Any) -> Outcome:
    return Outcome(ABSENT, summary, cause, fix, evidence)


def unknown(cause: Cause, summary: str, fix: Optional[Fix] = None, **evidence: Any) -> Outcome:
    return Outcome(UNKNOWN, summary, cause, fix, evidence)
