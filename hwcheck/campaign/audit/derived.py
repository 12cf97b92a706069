"""Figures that follow from counts: IPC, miss rates, the effective clock and power."""

from typing import Dict, Optional

from hwcheck.campaign import event_meanings
from hwcheck.campaign.measurement import Count, Measurement

REMOTE_SHARE = "numa_remote_share"
MIN_RUNNING = 0.99
# In a shorter run, starting up outweighs the work.
MIN_CPU_SECONDS = 0.05
_MIN_SAMPLED_SECONDS = 1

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


def ratios(counters: Dict[str, Count]) -> Dict[str, float]:
    """Returns the ratios that the counts allow. Only counts of the same modes are divided."""
    values = event_meanings.by_role(counters)
    found: Dict[str, float] = {}
    for figure, above, below in _RATIOS:
        for modes in ("", "u", "k"):
            if all((role, modes) in values for role in (above, *below)):
                denominator = sum(values[role, modes] for role in below)
                if denominator > 0:
                    found.setdefault(figure, values[above, modes] / denominator)
    return found


def _clock(run: Measurement) -> Optional[float]:
    """Returns cycles over the time of the same modes, or None where that would not be right."""
    families = event_meanings.families(run.counters).values()
    shares = [
        event_meanings.running(own)
        for own in families
        if event_meanings.Name(min(own)).role == "cycles"
    ]
    if (run.cpu_seconds or 0) < MIN_CPU_SECONDS or min(shares, default=0) < MIN_RUNNING:
        return None
    # System-wide, perf's clock runs on while a CPU idles and its cycles do not.
    if run.command.startswith(("system wide", "CPU(s)")) or (
        not run.is_own and any("cpu-clock" in name for name in run.counters)
    ):
        return None
    values = event_meanings.by_role(run.counters)
    total, user = run.cpu_seconds or 0, run.user_seconds or 0
    if ("cycles", "") in values:
        return values["cycles", ""] / total / 1e9
    # The kernel splits the time between the modes by a sample on each tick.
    if ("cycles", "u") in values and (user >= 0.95 * total or user >= _MIN_SAMPLED_SECONDS):
        return values["cycles", "u"] / user / 1e9
    return None


def of_run(run: Measurement) -> Dict[str, float]:
    found = ratios(run.counters)
    ghz = _clock(run)
    if ghz:
        found["ghz"] = ghz
    if run.joules is not None:
        found["joules"] = run.joules
        if run.seconds:
            found["watts"] = run.joules / run.seconds
    local, other = (run.numa.get(name) for name in ("local_node", "other_node"))
    if local is not None and other is not None and local + other > 0:
        found[REMOTE_SHARE] = other / (local + other)
    return found
