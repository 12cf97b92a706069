"""The area `uncore`: the PMUs of shared caches, memory controllers and interconnects."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.context import Area, Check
from hwcheck.checks.counters import checks as counters
from hwcheck.checks.counters.causes import EVENT_UNKNOWN
from hwcheck.checks.counters.placement import Layout
from hwcheck.checks.outcome import absent
from hwcheck.checks.unasked import caveat, ends_survey
from hwcheck.checks.uncore import access, counting, families
from hwcheck.node import event_names
from hwcheck.spec.fields import ListOf, MapOf, Table, Text
from hwcheck.text import suggestion

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hwcheck.checks.context import Context
    from hwcheck.checks.outcome import Outcome
    from hwcheck.model import Finding


def _layer(name: str, proves: str, *needs: Check) -> Check:
    return Check(f"uncore.{name}", proves, needs, optional=True, on_host=True)


def _measured(name: str, proves: str, *needs: Check) -> Check:
    return Check(f"uncore.{name}", proves, needs, on_host=True, intrusive=True)


LISTED = _layer("listed", "The kernel drives uncore PMUs")
ACCESS = _layer("access", "This user may count whole CPUs", counters.ACCESS)
PMU = _measured("pmu", "A kind of uncore PMU counts, on the CPUs that it names", LISTED, ACCESS)
EVENT = _measured("event", "An event of the spec counts, on every unit", ACCESS)
SET = _measured("set", "A set of the spec counts together, unmultiplexed", ACCESS)
CPUSET = _layer("cpuset", "The job has the CPUs on which the PMUs are read", LISTED)
UNPRIVILEGED = _layer("unprivileged", "Others may count too (judged by root only)", LISTED, ACCESS)


def check(context: "Context") -> "Iterator[Finding]":
    if context.plan.image and not context.required:
        return
    node = context.node
    found = families.find(node)
    listing = context.attempt(LISTED, lambda: families.judge_listing(node, found))
    yield listing
    if not (found or context.required):
        return
    permission = context.attempt(ACCESS, lambda: access.judge_access(node))
    is_last = ends_survey(context, permission)
    yield permission
    if is_last:
        return
    yield from _families(context, found)
    yield from _spec_events(context, listing)
    if found:
        firsts = [names[0] for names in found.values()]
        yield caveat(context.attempt(CPUSET, lambda: access.judge_cpuset(node, firsts)))
    if found and node.uid == 0:
        yield caveat(context.attempt(UNPRIVILEGED, lambda: access.judge_unprivileged(node)))


def _families(context: "Context", found: "dict[str, list[str]]") -> "Iterator[Finding]":
    node, table = context.node, context.table
    wanted = table.get("pmus", [])
    if not (wanted or table.get("events") or table.get("sets")):
        # A clock proves most.
        clocked = (family for family in found if counting.has_clock(node, found[family][0]))
        wanted = [next(clocked, None) or next(iter(found), None)]

    def attempt(name: "str | None") -> "Finding":
        def judge() -> "Outcome":
            units = families.units_named(name or "", found)
            if not units:
                hint = suggestion(name or "", found)
                return absent(EVENT_UNKNOWN, f"there is no uncore PMU named '{name}'{hint}")
            outcome = counting.judge_family(node, units, context.plan.thorough)
            # Nobody asked for it, and the event was our own choice.
            is_refused = outcome.cause is EVENT_UNKNOWN
            return outcome if name in wanted or is_refused else outcome.as_warning()

        return context.attempt(PMU, judge, name, optional=name not in wanted)

    yield from map(attempt, dict.fromkeys([*wanted, *(found if context.required else ())]))


def _spec_events(context: "Context", listing: "Finding") -> "Iterator[Finding]":
    sets = context.table.get("sets", {})
    names = dict.fromkeys(sum(sets.values(), context.table.get("events", [])))
    if not names:
        return
    layout = Layout(context.node)

    def attempt(
        check: Check, subject: str, events: "list[str]", after: "list[Finding]"
    ) -> "Finding":
        return context.attempt(check, lambda: counting.judge_events(layout, events), subject, after)

    alone = {}
    for name in names:
        is_there = any(pmu.name == event_names.parse(name).pmu for pmu in layout.pmus)
        alone[name] = attempt(EVENT, name, [name], [] if is_there else [listing])
        yield alone[name]
    for label, events in sets.items():
        yield attempt(SET, label, events, [alone[name] for name in events])


def _event(text: str) -> None:
    name = event_names.parse(text)
    if name.pmu is None:
        raise ValueError(
            "name the PMU, as in uncore_imc/cas_count_read/ or amd_df/event=0x7,umask=0x38/; "
            "a bare code would go to the cores' PMU, and count something else"
        )
    if name.modes:
        raise ValueError("uncore PMUs cannot tell user from kernel mode; leave the modifier out")


_EVENT = Text(parse=_event)
AREA = Area(
    check,
    Table(
        {
            "pmus": ListOf(Text(), "Kinds such as uncore_imc or amd_l3; each must count"),
            "events": ListOf(_EVENT, "Events as pmu/name/ or pmu/event=0x1/; each must count"),
            "sets": MapOf(
                ListOf(_EVENT, may_be_empty=False),
                "Named lists of events; each must count together, unmultiplexed",
            ),
        },
        "Uncore counters: shared caches, memory controllers and interconnects",
    ),
    needs=["counters"],
)
