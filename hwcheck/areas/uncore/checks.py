"""The checks of the area `uncore`."""

from hwcheck.engine.context import Check


def _layer(name: str, proves: str, *needs: Check) -> Check:
    return Check(f"uncore.{name}", proves, needs, optional=True, on_host=True)


def _measured(name: str, proves: str, *needs: Check) -> Check:
    return Check(f"uncore.{name}", proves, needs, on_host=True, intrusive=True)


LISTED = _layer("listed", "The kernel offers uncore PMUs")
ACCESS = _layer("access", "This user may count whole CPUs")
PMU = _measured(
    "pmu",
    "A kind of uncore PMU counts its clock, and the traffic of a known memory workload",
    LISTED,
    ACCESS,
)
EVENT = _measured("event", "An event of the spec counts, on every unit", ACCESS)
SET = _measured(
    "set", "All events of a set in the spec count at once, without taking turns", ACCESS
)
CPUSET = _layer("cpuset", "The job has the CPUs on which the PMUs are read", LISTED)
UNPRIVILEGED = _layer(
    "unprivileged", "Users other than root may count (checked only as root)", LISTED, ACCESS
)
