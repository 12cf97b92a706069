"""The area `counters`: hardware counters through perf_event_open."""

from typing import Any, Dict, Iterator, List, Sequence

from hwcheck.areas.counters import hardware
from hwcheck.areas.counters.features import judge_feature
from hwcheck.areas.counters.slots import judge_slots
from hwcheck.engine.area import Area
from hwcheck.engine.context import Context
from hwcheck.engine.outcome import Outcome, StopCheck
from hwcheck.errors import Untrusted
from hwcheck.model import PASS, UNKNOWN, Finding
from hwcheck.node.pmu import event_names
from hwcheck.proofs.counters import access, causes, checks, levels, resolving
from hwcheck.proofs.counters.events import judge_events
from hwcheck.proofs.counters.placement import Layout
from hwcheck.proofs.perfctr import presence
from hwcheck.spec.fields import Flag, Integer, ListOf, MapOf, OneOf, Table, Text

_SLOW_FEATURES = ("wide-counts",)


def check(context: Context) -> Iterator[Finding]:
    node = context.node
    layout = Layout(node)
    yield context.attempt(checks.KERNEL, lambda: access.judge_kernel(node))
    permission = context.attempt(
        checks.ACCESS, lambda: access.judge_access(node, lambda: _level(context, layout))
    )
    yield permission
    if layout.pmus:
        pmu = context.attempt(checks.PMU, lambda: hardware.judge_listed_pmus(layout))
    else:
        pmu = context.attempt(
            checks.PMU, lambda: hardware.judge_unlisted_pmu(node), after=[permission]
        )
    yield pmu
    yield context.attempt(checks.INSTRUCTIONS, lambda: _count(layout, ["instructions"]))
    yield context.attempt(checks.CYCLES, lambda: _count(layout, ["cycles"]))
    if context.only_needed:
        return
    yield from _limits(context, layout)
    yield from _spec_events(context, layout, pmu)
    for name in checks.FEATURES:
        if name not in _SLOW_FEATURES or context.plan.thorough or _is_wanted(context, name):
            yield _feature(context, layout, name)


def _count(layout: Layout, names: Sequence[str], sustained: bool = False) -> Outcome:
    return judge_events(layout, names, sustained)


def _level(context: Context, layout: Layout) -> str:
    """Returns the least access level at which all of the spec's table can be counted."""
    table = context.table
    needed = {levels.needed_for(name) for name in table.get("features", [])}
    for name in _named_events(context):
        try:
            needed.update(
                access.level_needed(p.event, p.system_wide) for p in resolving.place(layout, name)
            )
        except (StopCheck, Untrusted):
            pass  # No level would make this one count.
    return levels.widest(needed)


def _named_events(context: Context) -> List[str]:
    table = context.table
    return list(dict.fromkeys(sum(table.get("sets", {}).values(), table.get("events", []))))


def _limits(context: Context, layout: Layout) -> Iterator[Finding]:
    node = context.node
    branches = context.attempt(checks.BRANCHES, lambda: _count(layout, ["branches"]).as_warning())
    yield branches
    wanted = context.table.get("slots")
    sustained = bool(wanted) or context.plan.thorough

    # A counter that is stuck on cycles could pass for instructions, but never for branches.
    branches_count = branches.status == PASS or branches.cause == causes.COUNTER_TAKEN.id

    def slots() -> Outcome:
        return judge_slots(layout, wanted, branches_count, sustained)

    yield context.attempt(checks.SLOTS, slots)
    if len(layout.cores) > 1:
        one = context.table.get("one_core_type", False)
        yield context.attempt(
            checks.CORE_TYPES, lambda: hardware.judge_core_types(layout, one), optional=not one
        )
    if node.uid == 0:
        others = context.attempt(checks.UNPRIVILEGED, lambda: access.judge_unprivileged(node))
        # It only ever warns, so it must neither make a node ready nor spoil its verdict.
        others.optional = others.status in (PASS, UNKNOWN)
        yield others


def _spec_events(context: Context, layout: Layout, pmu: Finding) -> Iterator[Finding]:
    def event(name: str) -> Finding:
        after = [] if resolving.is_software(layout, name) else [pmu]
        return context.attempt(checks.EVENT, lambda: _count(layout, [name]), name, after)

    def together(label: str, names: List[str]) -> Finding:
        after = [alone[name] for name in names]
        return context.attempt(
            checks.SET, lambda: _count(layout, names, sustained=True), label, after
        )

    sets = context.table.get("sets", {})
    alone = {}
    for name in _named_events(context):
        alone[name] = event(name)
        yield alone[name]
    for label, names in sets.items():
        yield together(label, names)


def _is_wanted(context: Context, feature: str) -> bool:
    return feature in context.table.get("features", [])


def _feature(context: Context, layout: Layout, name: str) -> Finding:
    wanted = _is_wanted(context, name)

    def judge() -> Outcome:
        outcome = judge_feature(layout, name)
        return outcome if wanted else outcome.as_warning()

    return context.attempt(checks.FEATURES[name], judge, optional=not wanted)


def _parse_event(text: str) -> None:
    event_names.parse(text)


def _traits(finding: Finding) -> Dict[str, Any]:
    is_known = finding.id == checks.SLOTS.id and "slots" in finding.evidence
    return {"counters": finding.evidence["slots"]} if is_known else {}


_EVENT = Text(parse=_parse_event)
AREA = Area(
    "counters",
    check,
    Table(
        {
            "events": ListOf(_EVENT, "Events in perf's or libpfm's spelling; each must count"),
            "slots": Integer("At least this many counters must work at once", 1, checks.MAX_SLOTS),
            "sets": MapOf(
                ListOf(_EVENT, may_be_empty=False),
                "Named lists of events; the events of each must all count at once",
            ),
            "features": ListOf(OneOf(list(checks.FEATURES)), "Abilities that the job needs"),
            "one_core_type": Flag("The job's CPUs must be of one kind, for a tool that needs it"),
        },
        "The cores' hardware counters, read directly from the kernel",
    ),
    required_by_default=True,
    stand_in=presence.STAND_IN,
    reads_saved_tree=True,
    runs_code=False,
    bears_on={"slots": "slots", "sets": "set", "one_core_type": "core-types"},
    deeper_if_thorough=("counters.slots",),
    tries_each_cpu=True,
    traits=_traits,
)
