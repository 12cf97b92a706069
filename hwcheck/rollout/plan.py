"""Which nodes go in which batch, and when to stop."""

import itertools
import math
from typing import List, Tuple

from hwcheck import nodeset
from hwcheck.rollout.journal import Host, Plan
from hwcheck.text import counted


def amount(value: object, total: int, rounded_up: bool) -> int:
    """Returns the nodes that a number, or a share such as "20%", stands for."""
    text = str(value)
    if not text.endswith("%"):
        return int(text)
    share = total * int(text[:-1]) / 100
    return math.ceil(share) if rounded_up else math.floor(share)


def _least(hosts: List[Host], option: str, rounded_up: bool = True) -> int:
    """Returns the most careful of the values, which may differ between groups."""
    values = {str(host.options[option]) for host in hosts if host.options}
    return min((amount(value, len(hosts), rounded_up) for value in values), default=0)


def _turn(host: Host) -> Tuple[bool, bool, bool, bool]:
    """Returns a sort key. A compute node is a better canary than a login node."""
    return host.late, host.busy, not host.held, host.slurm is None


def make(hosts: List[Host]) -> Plan:
    queued = [host for host in hosts if host.queued]
    # An earlier rollout left these drained. They need only their check.
    finished = [host for host in queued if not host.pending and not host.late]
    waiting = sorted((host for host in queued if host.pending or host.late), key=_turn)
    count = max((host.options["canaries"] for host in hosts if host.options), default=0)
    canaries = [host for host in waiting if not host.late][:count]
    size = _least(hosts, "batch")
    batches = [[host.name for host in finished]] if finished else []
    batches += _share_out(canaries, size)
    # Apart, or an empty node would stay drained until a busy one's job has ended.
    for _, alike in itertools.groupby(waiting[len(canaries) :], key=lambda host: _turn(host)[:2]):
        batches += _share_out(list(alike), size)
    allowed = _least(hosts, "max_failures", rounded_up=False)
    return Plan([host.name for host in hosts], batches, [host.name for host in canaries], allowed)


def _share_out(hosts: List[Host], size: int) -> List[List[str]]:
    rebooting = [host for host in hosts if host.reboots]
    size = min(size, _least(rebooting, "reboots_at_once")) if rebooting else size
    names = [host.name for host in hosts]
    return [names[start : start + size] for start in range(0, len(names), max(size, 1))]


def why_stop(plan: Plan, hosts: List[Host]) -> str:
    """Returns why no further batch may begin, or an empty text."""
    failed = [host for host in hosts if host.counts]
    canaries = [host for host in hosts if host.name in plan.canaries]
    for role, named in (
        ("the canary", [host.name for host in canaries if host.counts]),
        ("the rebooted node", [host.name for host in failed if host.reboots]),
    ):
        if named:
            return f"{role} {nodeset.brief(named)} failed"
    if len(failed) > plan.max_failures:
        allowed = f"hwcheck_rollout_max_failures is {plan.max_failures}"
        return f"{counted(len(failed), 'node')} failed, and {allowed}"
    if canaries and not any(host.queued or host.begun for host in canaries):
        return f"the canary {nodeset.brief(plan.canaries)} could not be changed"
    return ""
