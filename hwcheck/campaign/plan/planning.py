"""Makes a plan: tries each event, splits those that count, and proves each set."""

from typing import Callable, Dict, List, Sequence, Tuple

from hwcheck.campaign.plan import planner
from hwcheck.campaign.plan.event_plan import EventPlan, Reason
from hwcheck.engine.outcome import Fix, Outcome, failed
from hwcheck.proofs.counters.causes import SET_TOO_LARGE
from hwcheck.text import counted, listed, set_name


class Source:
    """What the planner asks about one kind of event: perf's, PAPI's or perfctr's."""

    name = ""

    def judge(self, events: Sequence[str]) -> Outcome:
        """Returns what a check would say of the event or the set."""
        raise NotImplementedError

    def fits(self, events: Sequence[str]) -> bool:
        """Returns whether the events start together, which is quicker than `judge`."""
        return self.judge(events).cause is None

    def root_causes(self, faults: Dict[str, Outcome]) -> Dict[str, Outcome]:
        """Returns, for each event that does not count, the fault in the lowest broken layer."""
        return faults

    def pool(self, event: str) -> str:
        """Returns the name of the counters that the event competes for."""
        return ""

    def least_sets(self, events: Sequence[str], anchors: Sequence[str]) -> Tuple[int, str]:
        """Returns a lower bound on the sets for one pool's events, and the reason."""
        return 1, ""

    def complete(self, plan: EventPlan) -> EventPlan:
        """Returns the plan with the fields that only this source has."""
        return plan


def make(
    source: Source,
    events: Sequence[str],
    anchors: Sequence[str] = (),
    seconds: float = planner.SECONDS,
) -> EventPlan:
    """Returns the plan with the fewest sets that a search of `seconds` finds."""
    alone = {name: source.judge([name]) for name in dict.fromkeys([*anchors, *events])}
    faults = source.root_causes({name: each for name, each in alone.items() if each.cause})
    kept: List[str] = []
    others: List[str] = []
    for name in alone:
        if name in faults:
            continue
        if kept and not source.fits([*kept, name]):
            summary = f"does not fit beside the {counted(len(kept), 'anchor')} {listed(kept)}"
            faults[name] = failed(SET_TOO_LARGE, summary, Fix(user="Use fewer anchors."))
        else:
            (kept if name in anchors else others).append(name)
    sets, least, why = _split(source, others, kept, source.fits, seconds)
    outcomes = [source.judge(each) for each in sets]
    if any(outcome.cause for outcome in outcomes):
        # They started, and yet did not count on every CPU. So ask the whole question throughout.
        sets, least, why = _split(
            source, others, kept, lambda s: not source.judge(s).cause, seconds
        )
        outcomes = [source.judge(each) for each in sets]
    for each, outcome in zip(sets, outcomes):
        faults.update({name: outcome for name in each if outcome.cause and name not in kept})
        faults.update({name: outcome for name in each if outcome.cause and each == kept})
    proven = [each for each, outcome in zip(sets, outcomes) if not outcome.cause]
    named = {set_name(number): each for number, each in enumerate(proven)}
    is_minimal = bool(proven) and len(proven) == len(sets) <= least
    counting = (name for name in alone if name not in faults)
    plan = EventPlan(
        source=source.name,
        sets=named,
        anchors=kept,
        minimal=is_minimal,
        least_sets=min(least, len(proven)),
        why=why if len(proven) == len(sets) else "",
        unverified=[name for name in counting if not alone[name].evidence.get("verified", True)],
        unavailable={name: each.cause.id for name, each in faults.items() if each.cause},
        reasons={name: reason_for(each) for name, each in faults.items()},
    )
    return source.complete(plan)


def reason_for(outcome: Outcome) -> Reason:
    return Reason(outcome.status, outcome.summary, vars(outcome.fix or Fix()))


def _split(
    source: Source,
    events: List[str],
    anchors: List[str],
    fits: Callable[[Sequence[str]], bool],
    seconds: float,
) -> Tuple[List[List[str]], int, str]:
    """Returns the sets, the fewest that there can be, and why."""
    pools: Dict[str, List[str]] = {}
    for name in events:
        pools.setdefault(source.pool(name), []).append(name)
    bounds = {pool: source.least_sets(own, anchors) for pool, own in pools.items()}
    sets: List[List[str]] = [[]] if anchors or events else []
    least, why = 1, ""
    # The tightest pool first: the others need only keep within its number of sets.
    for pool in sorted(pools, key=lambda pool: -bounds[pool][0]):
        bound, reason = bounds[pool]
        found = planner.split(
            pools[pool], lambda own: fits([*anchors, *own]), bound, len(sets), seconds
        )
        if found.least > least:
            least = found.least
            why = f"no split into {least - 1} fits" if found.searched else reason
        sets += [[] for _ in found.sets[len(sets) :]]
        for each, own in zip(sets, found.sets):
            each += own
    return [[*anchors, *each] for each in sets], least, why
