"""The area `uncore`: the PMUs of shared caches, memory controllers and interconnects."""

from typing import Iterator

from hwcheck.areas.uncore import checks, families
from hwcheck.areas.uncore.listed import findings
from hwcheck.engine.area import Area
from hwcheck.engine.context import Context
from hwcheck.model import Finding
from hwcheck.node.pmu import event_names
from hwcheck.spec.fields import ListOf, MapOf, Table, Text


def check(context: Context) -> Iterator[Finding]:
    if context.plan.image and not context.required:
        return
    node = context.node
    found = families.find(node)
    listing = context.attempt(checks.LISTED, lambda: families.judge_listing(node, found))
    yield listing
    if found or context.required:
        yield from findings(context, found, listing)


def _event(text: str) -> None:
    name = event_names.parse(text)
    if name.generic:
        raise ValueError(
            "name the PMU, as in uncore_imc/cas_count_read/ or amd_df/event=0x7,umask=0x38/; "
            "this would go to the cores' PMU, and count something else"
        )
    if name.modes:
        raise ValueError("uncore PMUs cannot tell user from kernel mode; leave the modifier out")


_EVENT = Text(parse=_event)
AREA = Area(
    "uncore",
    check,
    Table(
        {
            "pmus": ListOf(Text(), "Kinds of PMU, such as uncore_imc or amd_l3; each must count"),
            "events": ListOf(_EVENT, "Events in perf's or libpfm's spelling; each must count"),
            "sets": MapOf(
                ListOf(_EVENT, may_be_empty=False),
                "Named lists of events; the events of each must all count at once",
            ),
        },
        "Uncore counters: shared caches, memory controllers and interconnects",
    ),
    needs=("counters",),
    reads_saved_tree=True,
    runs_code=False,
    deeper_if_thorough=("uncore.pmu",),
    deeper_if_required=True,
    bears_on={"sets": "set"},
)
