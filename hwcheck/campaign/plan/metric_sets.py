"""Proves a campaign's metrics on this node, and puts their events into its sets."""

from typing import Any, Dict, List, Mapping, Optional, Sequence, Tuple

from hwcheck.campaign.plan.event_plan import EventPlan
from hwcheck.campaign.plan.planning import Source, reason_for
from hwcheck.campaign.plan.sources import PerfSource, papi_path
from hwcheck.node import Node
from hwcheck.proofs.metrics import choosing, formula
from hwcheck.proofs.metrics.recipes import JOULES, METRICS, NODE_WIDE, Proven
from hwcheck.text import set_name

Sets = Dict[str, List[str]]


def choose(
    node: Node,
    metrics: Sequence[str],
    table: Mapping[str, Any],
    source: Optional[str],
    library: Optional[str],
) -> choosing.Choice:
    """Returns the recipes. A refusal names the lowest broken layer, such as a missing PMU."""
    choice = choosing.choose(node, metrics, table, source, papi_path(library))
    of_cores = [name for name in choice.refused if name in METRICS and name not in NODE_WIDE]
    if of_cores:
        with PerfSource(node) as perf:
            plainest = perf.judge(["instructions"])
            if plainest.cause:
                root = perf.root_causes({"instructions": plainest})["instructions"]
                choice.outcomes.update(dict.fromkeys(of_cores, root))
    return choice


def complete(
    source: Source, plan: EventPlan, choice: choosing.Choice, table: Mapping[str, Any]
) -> EventPlan:
    """Returns a plan of plain events with the metrics added to it."""
    sets, refused = plan.sets, choice.refused
    if choice.proven:
        wider = add_to(source, sets, choice.proven, plan.anchors)
        faults = [each for each in map(source.judge, filter(None, wider.values())) if each.cause]
        if faults:
            refused = {name: refused.get(name) or faults[0] for name in choice.outcomes}
        else:
            sets = wider
    metrics = {name: each.summary for name, each in choice.outcomes.items() if name not in refused}
    proven, own = choice.proven if metrics else [], table.get("recipes", {})
    least = min(max(plan.least_sets, 1), len(sets))
    return plan._replace(
        sets=sets,
        minimal=len(sets) == least > 0,
        least_sets=least,
        unavailable={**plan.unavailable, **{n: o.cause.id for n, o in refused.items() if o.cause}},
        reasons={**plan.reasons, **{name: reason_for(each) for name, each in refused.items()}},
        metrics=metrics,
        recipes=proven,
        own_recipes={each.quantity: own[each.quantity] for each in proven if each.quantity in own},
    )


def events_of(proven: Sequence[Proven]) -> List[str]:
    """Returns the events that the recipes need. Energy needs none: every run reads its meter."""
    named = (formula.parse(each.formula).events for each in proven if each.quantity != JOULES)
    watched = (each.watched for each in proven if each.watched)
    return list(dict.fromkeys([*(name for own in named for name in own), *watched]))


def add_to(source: Source, sets: Sets, proven: Sequence[Proven], anchors: Sequence[str]) -> Sets:
    """Returns the sets with the recipes' events, in as many more sets as they need.

    A recipe's events share a set if they fit one. They also join every other set that has room, so
    that as many ratios as can be are of one run.
    """
    lists = [list(events) for events in sets.values()]

    def join(own: List[str], events: Sequence[str]) -> bool:
        more = [name for name in events if name not in own]
        fits = not more or source.fits([*own, *more])
        own += more if fits else []
        return fits

    def place(events: Sequence[str]) -> bool:
        if any(set(events) <= set(own) for own in lists) or any(join(own, events) for own in lists):
            return True
        new = list(anchors)
        lists.extend([new] if join(new, events) else [])
        return bool(lists) and lists[-1] is new

    whole = [events for events in _bundles(proven) if place(events)]
    for name in events_of(proven):
        if not place([name]):
            lists.append([*anchors, name])  # Judging the set says why it does not count.
    for events in whole:
        for own in lists:
            join(own, events)
    free = (set_name(n) for n in range(len(sets) + len(lists) + 1) if set_name(n) not in sets)
    return dict(zip([*sets, *free], lists or [list(anchors)]))


def _bundles(proven: Sequence[Proven]) -> List[Tuple[str, ...]]:
    """Returns the events of each recipe, with those of what it is divided by."""
    by_quantity = {each.quantity: each for each in proven}
    found = []
    for each in sorted(proven, key=lambda each: each.quantity not in ("flops", "memory_bytes")):
        if each.quantity.endswith("_misses"):
            beside = ["instructions", *["branches"] * (each.quantity == "branch_misses")]
        else:
            beside = []
        others = [by_quantity[name] for name in beside if name in by_quantity]
        found.append(tuple(events_of([*others, each._replace(watched="")])))
        found += [(each.watched,)] if each.watched else []
    return [events for events in found if events]
