"""The least and the most across a launch's ranks, and whether they shared the work evenly."""

import math
from typing import Dict, Iterator, List, Mapping, Sequence, Tuple

from hwcheck.campaign import causes, event_meanings
from hwcheck.campaign.audit import metric_columns, metric_totals
from hwcheck.campaign.audit.spread import amount
from hwcheck.campaign.measurement import JOULES, WATTS, Extremes, Measurement
from hwcheck.engine.outcome import passed, warned
from hwcheck.model import Finding

SECONDS, CPU_SECONDS = "seconds", "cpu_seconds"
# The busiest rank may do this many times the work of the idlest.
_MAX_RATIO = 1.5
# Smaller differences come of starting up.
_MIN_SECONDS, _MIN_OPERATIONS = 0.1, 1e8
_FLOPS = ("flops", "double_flops", "single_flops")
_WORK = ("instructions", "flops")


def extremes(alone: Mapping[str, Measurement]) -> Dict[str, Extremes]:
    """Returns the extremes of each value that every one of several ranks has."""
    ranks = {rank: _values(run) for rank, run in alone.items() if len(alone) > 1}
    first = next(iter(ranks.values()), {})
    found = {}
    for name in first:
        if all(name in own for own in ranks.values()):
            low, high = (pick(ranks, key=lambda rank: ranks[rank][name]) for pick in (min, max))
            found[name] = Extremes(ranks[low][name], ranks[high][name], low, high)
    return found


def compare_labelled(ranks: Mapping[str, Sequence[Measurement]]) -> None:
    """Sets `across_ranks` of another tool's runs, which are given for each rank of one file.

    Each rank's first run of some command and events is of one launch, and so on.
    """
    launches: Dict[Tuple[object, ...], Dict[str, Measurement]] = {}
    for rank, runs in ranks.items():
        turns: Dict[Tuple[object, ...], int] = {}
        for run in (run for run in runs if run.is_of_work):
            kind = run.format, run.command, *run.labels.values(), *run.counters
            turns[kind] = turns.get(kind, 0) + 1
            launches.setdefault((turns[kind], *kind), {})[rank] = run
    for launch in launches.values():
        found = extremes(launch)
        for run in launch.values():
            run.across_ranks = found


def of_row(runs: Sequence[Measurement]) -> Dict[str, Extremes]:
    """Returns the means over the runs, with the ranks of the run in which they differ most."""
    seen: Dict[str, List[Extremes]] = {}
    for run in runs:
        for name, each in run.across_ranks.items():
            seen.setdefault(name, []).append(each)
    return {
        name: max(own, key=lambda each: each.most - each.least)._replace(
            least=math.fsum(each.least for each in own) / len(own),
            most=math.fsum(each.most for each in own) / len(own),
        )
        for name, own in seen.items()
    }


def judge(across: Mapping[str, Extremes]) -> Iterator[Finding]:
    """Ranks that spin while they wait all take as long, so only their FLOPs tell them apart."""
    for name, each in across.items():
        if name in (SECONDS, CPU_SECONDS):
            noise = _MIN_SECONDS
        elif name in _FLOPS or event_meanings.Name(name).role in _WORK:
            noise = _MIN_OPERATIONS
        else:
            continue
        if each.most > _MAX_RATIO * each.least and each.most - each.least >= noise:
            summary = (
                f"from {amount(each.least)} on rank {each.least_rank} "
                f"to {amount(each.most)} on rank {each.most_rank}"
            )
            yield causes.finding(causes.BALANCED, warned(causes.RANKS_IMBALANCED, summary), name)
            return
    if across:
        yield causes.finding(causes.BALANCED, passed("no rank did much more than another"))


def _values(run: Measurement) -> Dict[str, float]:
    # Every rank reads the same node's energy.
    own = {n: c.value for n, c in run.counters.items() if c.unit not in (JOULES, WATTS)}
    derived = metric_columns.of_run(run) if any(map(metric_totals.is_of_flops, own)) else {}
    flops = {name: derived.get(name) for name in _FLOPS}
    values = {SECONDS: run.seconds, CPU_SECONDS: run.cpu_seconds, **flops, **own}
    return {name: value for name, value in values.items() if value is not None}
