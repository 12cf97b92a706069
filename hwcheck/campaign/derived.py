"""Figures that follow from counts: IPC, miss rates, the effective clock and power."""

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import roles

if TYPE_CHECKING:
    from hwcheck.campaign.measurement import Count, Measurement

# Each figure's numerator, and the roles that add up to its denominator. The first that fits wins.
_RATIOS = (
    ("ipc", "instructions", ("cycles",)),
    ("branch_miss_rate", "branch-misses", ("branches",)),
    ("cache_miss_rate", "cache-misses", ("cache-references",)),
    ("l1d_miss_rate", "l1d-misses", ("l1d-accesses",)),
    ("l1d_miss_rate", "l1d-load-misses", ("l1d-loads",)),
    ("l2d_miss_rate", "l2d-misses", ("l2d-accesses",)),
    ("l2d_miss_rate", "l2d-misses", ("l2d-misses", "l2d-hits")),
    ("llc_miss_rate", "llc-load-misses", ("llc-loads",)),
    ("llc_miss_rate", "l3-misses", ("l3-accesses",)),
    ("dtlb_miss_rate", "dtlb-load-misses", ("dtlb-loads",)),
    ("flops_per_cycle", "flops", ("cycles",)),
)


def ratios(counters: "dict[str, Count]") -> "dict[str, float]":
    """Only counts of the same modes are divided."""
    values = roles.by_role(counters)
    found: "dict[str, float]" = {}
    for figure, above, below in _RATIOS:
        for modes in ("", "u", "k"):
            if all((role, modes) in values for role in (above, *below)):
                denominator = sum(values[role, modes] for role in below)
                if denominator > 0:
                    found.setdefault(figure, values[above, modes] / denominator)
    return found


def of_run(run: "Measurement") -> "dict[str, float]":
    found = ratios(run.counters)
    values = roles.by_role(run.counters)
    cycles = values.get(("cycles", "")) or values.get(("cycles", "u"))
    if cycles and run.cpu_seconds:
        found["ghz"] = cycles / run.cpu_seconds / 1e9
    if run.joules is not None:
        found["joules"] = run.joules
        if run.seconds:
            found["watts"] = run.joules / run.seconds
    local, other = (run.numa.get(name) for name in ("local_node", "other_node"))
    if local is not None and other is not None and local + other > 0:
        found["numa_remote_share"] = other / (local + other)
    return found
