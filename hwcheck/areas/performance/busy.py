"""Whether anything else had the node, so that a measurement would say nothing about it."""

from typing import Dict, List, Optional, Sequence

from hwcheck.areas.performance import causes
from hwcheck.engine.outcome import Outcome, unknown
from hwcheck.node import Node, cpulist
from hwcheck.node.performance import limits, measuring
from hwcheck.node.performance.layout import Core
from hwcheck.node.performance.team import Run
from hwcheck.proofs.system.causes import OTHER_LOAD
from hwcheck.text import counted

_LOOKS = 3
# Shares of a CPU's time. Interrupts and daemons stay below them.
_MOST_LOST, _MOST_ON_A_SIBLING, _MOST_ELSEWHERE = 0.1, 0.2, 0.5
_BACKGROUND = 0.01


class Busy(Exception):
    def __init__(self, outcome: Outcome) -> None:
        super().__init__(outcome.summary)
        self.outcome = outcome


def require_quiet(node: Node, cores: Sequence[Core]) -> None:
    """Raises Busy without having loaded the node. A moment's work, as of a login, is waited out."""
    quota = limits.cpu_quota(node)
    if quota is not None and quota < len(cores):
        summary = f"the job has {counted(len(cores), 'core')}, but the time of only {quota:g}"
        raise Busy(unknown(causes.CPU_QUOTA, summary, quota=quota))
    for _ in range(_LOOKS):
        working = _working(node.probe(measuring.look_at_cpus))
        if not working:
            return
    raise Busy(_other_tasks(working))


def disturbance(run: Run, cores: Sequence[Core]) -> Optional[Outcome]:
    """Returns what spoilt the run, if anything did."""
    for shares, cause, who in (
        (run.stolen, causes.CPU_STOLEN, "the hypervisor"),
        (run.lost, OTHER_LOAD, "another task or a quota"),
    ):
        hit = _above(shares, _MOST_LOST)
        if hit:
            most = max(shares.values())
            summary = f"the node is busy: {who} took up to {most:.0%} of {cpulist.named(hit)}"
            return unknown(cause, summary, cpus=cpulist.fold(hit))
    siblings = {cpu for core in cores if core.cpu in run.lost for cpu in core.threads}
    working = siblings.intersection(_above(run.others, _MOST_ON_A_SIBLING))
    working.update(_working(run.others))
    return _other_tasks(sorted(working)) if working else None


def _working(shares: Dict[int, float]) -> List[int]:
    """Returns the busiest CPUs, if there is more work than a node's background."""
    most = max(shares.values(), default=0)
    if most > _MOST_ELSEWHERE or sum(shares.values()) > _MOST_ELSEWHERE + _BACKGROUND * len(shares):
        return _above(shares, most / 2)
    return []


def _above(shares: Dict[int, float], limit: float) -> List[int]:
    return [cpu for cpu, share in shares.items() if share > limit]


def _other_tasks(cpus: Sequence[int]) -> Outcome:
    summary = f"the node is busy: other tasks run on {cpulist.named(cpus)}"
    return unknown(OTHER_LOAD, summary, cpus=cpulist.fold(cpus))
