"""What the records of a launch say about its metrics: their proofs, and who else used the nodes."""

from typing import Dict, Optional, Sequence

from hwcheck.campaign import causes
from hwcheck.campaign.audit import node_shares
from hwcheck.campaign.measurement import Measurement, Metrics
from hwcheck.campaign.records import Record
from hwcheck.engine.outcome import warned
from hwcheck.proofs.metrics.causes import NODE_SHARED
from hwcheck.proofs.metrics.recipes import JOULES

# Other tasks may use this much: of the command's CPU time, of one CPU, and for each rank's start.
_SHARE_OF_WORK, _SHARE_OF_A_CPU, _SECONDS_FOR_A_RANK = 0.05, 0.5, 0.05
_PAGES_TAKEN = ("numa_hit", "numa_miss")


def add_to(run: Measurement, ranks: Sequence[Record]) -> None:
    proven = list(dict.fromkeys(each for record in ranks for each in record.metrics))
    machines = node_shares.by_machine(ranks) if proven else []
    node_wide = list(dict.fromkeys(each.quantity for each in proven if each.node_wide))
    others = next(filter(None, map(_other_work, machines)), "") if node_wide else ""
    if others:
        outcome = warned(NODE_SHARED, f"{others}, so its {' and '.join(node_wide)} are left out")
        run.noticed.append(causes.finding(causes.ALONE, outcome, "node"))
        run.joules = None if JOULES in node_wide else run.joules
    run.metrics = Metrics(
        proven, bool(others), _pages(node_shares.readers(ranks)) if proven else None
    )


def _other_work(ranks: Sequence[Record]) -> str:
    """Returns what other tasks did on the ranks' node, or "" if it was too little to matter."""
    busy = max((r.scheduling.node_busy or 0 for r in ranks if r.scheduling), default=0)
    own = sum(c.user_seconds + c.system_seconds for record in ranks for c in record.copies)
    seconds = max(record.seconds for record in ranks)
    allowed = _SHARE_OF_WORK * own + _SHARE_OF_A_CPU * seconds + _SECONDS_FOR_A_RANK * len(ranks)
    if busy - own <= allowed:
        return ""
    return (
        f"other tasks used {busy - own:.2f} s of CPU time on {ranks[0].host}, "
        f"beside the command's {own:.2f} s"
    )


def _pages(readers: Sequence[Record]) -> Optional[Dict[str, float]]:
    """Returns each NUMA node's share of the pages that were taken, or None if that is not known.

    Where a socket is one NUMA node, each page is spread over all its channels, and none is listed.
    """
    taken: Dict[str, float] = {}
    for number, record in enumerate(readers):
        if record.hardware.get("numa_nodes") in (1, record.hardware.get("sockets") or 0):
            continue
        before, after = record.numastat.before, record.numastat.after
        for name in before.keys() & after.keys():
            grown = (after[name].get(key, 0) - before[name].get(key, 0) for key in _PAGES_TAKEN)
            taken[f"{number} {name}"] = sum(grown)
        if not sum(taken.values()) > 0:
            return None
    return {name: pages / sum(taken.values()) for name, pages in taken.items()}
