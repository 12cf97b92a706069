"""What every reader is."""

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import causes

if TYPE_CHECKING:
    from collections.abc import Sized

    from hwcheck.campaign.measurement import Measurement
    from hwcheck.checks.context import Check
    from hwcheck.checks.outcome import Outcome

MOST_COUNTERS = 100_000


class Unreadable(Exception):
    """The line is a tool's own, but its numbers cannot be read with certainty."""


class Reader:
    """Reads one run."""

    run: "Measurement"

    @staticmethod
    def begins(line: str) -> bool:
        """Whether a run of this tool can start with the line."""
        raise NotImplementedError

    def take(self, line: str) -> bool:
        """False for a line that is not this run's, and so may begin another."""
        raise NotImplementedError

    def finish(self) -> "list[Measurement]":
        """The run, or none if what looked like a beginning was not one."""
        return [self.run] if self.run.counters else []

    def notice(self, check: "Check", outcome: "Outcome", subject: "str | None" = None) -> None:
        if all(each.key != (check.id, subject) for each in self.run.noticed):
            self.run.noticed.append(causes.finding(check, outcome, subject))


def limit(counters: "Sized") -> None:
    if len(counters) > MOST_COUNTERS:
        raise Unreadable(f"there are more than {MOST_COUNTERS} counters")


def number(digits: str) -> float:
    """An int where it is whole, since a float cannot hold every 64-bit count."""
    if len(digits) > 40:
        raise Unreadable("a number is too long")
    whole, _, fraction = digits.partition(".")
    return float(digits) if fraction.strip("0") else int(whole)
