"""The checks of the area `counters`, and what each depends on."""

from typing import Sequence

from hwcheck.engine.context import Check

MAX_SLOTS = 32


def _layer(name: str, proves: str, needs: Sequence[Check] = ()) -> Check:
    """Returns a check that counting rests on, but that by itself makes no node ready."""
    return Check(f"counters.{name}", proves, needs, optional=True, on_host=True)


def _measured(name: str, proves: str, needs: Sequence[Check], optional: bool = False) -> Check:
    return Check(f"counters.{name}", proves, needs, optional, on_host=True, intrusive=True)


KERNEL = _layer("kernel", "The kernel has perf events")
ACCESS = _layer("access", "This user may open perf events", [KERNEL])
PMU = _layer("pmu", "A PMU serves every CPU that the job may use", [KERNEL])
INSTRUCTIONS = _measured(
    "instructions",
    "The count of a known loop's instructions is right to 1%, on every CPU",
    [PMU, ACCESS],
)
CYCLES = _measured("cycles", "Cycles come at a plausible rate, on every CPU", [PMU, ACCESS])
BRANCHES = _measured(
    "branches", "The count of a known loop's branches is right to 5%", [INSTRUCTIONS], True
)
SLOTS = _measured("slots", "How many counters work at once, on every CPU", [INSTRUCTIONS])
EVENT = _measured("event", "An event of the spec counts, on every CPU", [ACCESS])
SET = _measured(
    "set", "All events of a set in the spec count at once, without taking turns", [ACCESS]
)
CORE_TYPES = _layer("core-types", "The job stays on one kind of core (hybrid machines)", [PMU])
UNPRIVILEGED = Check(
    "counters.unprivileged",
    "Users other than root may open perf events (checked only as root)",
    [PMU, ACCESS],
    on_host=True,
)

FEATURES = {
    name: _measured(name, proves, [INSTRUCTIONS], optional=True)
    for name, proves in (
        ("user-mode", "User mode can be counted by itself"),
        ("kernel-mode", "Kernel mode can be counted by itself"),
        ("system-wide", "A whole CPU can be counted"),
        ("inheritance", "A count includes child processes when asked to"),
        ("isolation", "A count leaves out a busy process on the same CPU"),
        ("wide-counts", "A count goes past 32 bits (with --thorough)"),
        ("user-read", "A counter can be read with no system call"),
        (
            "sampling",
            "A profiler can sample: overflow interrupts arrive, and point into the running code",
        ),
    )
}
