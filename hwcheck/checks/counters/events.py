"""Whether an event counts, and whether a set of them counts together."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.counters.proof import Proof, judge

if TYPE_CHECKING:
    from collections.abc import Sequence

    from hwcheck.checks.counters.placement import Layout, Placement
    from hwcheck.checks.outcome import Outcome


def judge_events(layout: "Layout", names: "Sequence[str]") -> "Outcome":
    """Tries the events together, on every CPU. Each is expected to open by itself."""
    groups: "dict[str, list[Placement]]" = {}
    for name in names:
        for placement in layout.place(name):
            # Each PMU has counters of its own, and the kernel refuses a group that spans two.
            groups.setdefault(placement.pmu, []).append(placement)
    return judge(layout.node, [Proof(layout.node, group) for group in groups.values()])
