"""The area `papi`: the libpapi that the job's environment resolves."""

import os
from typing import Any, Dict, Iterator, List, Optional

from hwcheck.areas.papi.components import judge_built, judge_component, judge_cpu
from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.engine.outcome import Outcome, StopCheck
from hwcheck.model import ABSENT, Finding
from hwcheck.proofs.counters import checks as counters
from hwcheck.proofs.papi.events import MISCOUNTS, judge_events
from hwcheck.proofs.papi.library import (
    CPU_COMPONENT,
    UNCORE_COMPONENT,
    Papi,
    judge_library,
    judge_listing,
)
from hwcheck.proofs.papi.presets import judge_event, judge_presets
from hwcheck.spec.fields import ListOf, MapOf, Table, Text

DEFAULT_EVENTS = ["PAPI_TOT_INS", "PAPI_TOT_CYC"]
_MAX_NAME = 1000
_SOFTWARE_EVENTS = ("_SW_", "-CLOCK", "FAULTS", "CONTEXT-SWITCHES", "MIGRATIONS")

LIBRARY = Check("papi.library", "The job's libpapi loads and starts")
COMPONENTS = Check(
    "papi.components", "Which components PAPI calls active, or why not", [LIBRARY], optional=True
)
BUILT_WITH = Check("papi.built-with", "PAPI has a component that the spec needs", [LIBRARY], True)
CPU = Check(
    "papi.cpu",
    "PAPI knows this CPU",
    [LIBRARY, counters.PMU, counters.ACCESS],
    optional=True,
    on_host=True,
)


def _measured(name: str, proves: str, optional: bool = False) -> Check:
    return Check(f"papi.{name}", proves, [LIBRARY], optional, on_host=True, intrusive=True)


COMPONENT = _measured(
    "component", "A component of the spec is active, and measures what it is meant to"
)
EVENT = _measured("event", "An event of the spec counts; by default instructions and cycles")
SET = _measured("set", "All events of a set in the spec count at once")
PRESETS = _measured("presets", "Which of the listed presets start and count", optional=True)


def check(context: Context) -> Iterator[Finding]:
    with Papi(context.node, seconds=context.plan.seconds_for_a_tool) as papi:
        library = context.attempt(LIBRARY, lambda: _judge_library(context, papi))
        yield library
        if not context.only_needed and (library.works or context.required):
            yield from _Run(context, papi, library).findings()


def _judge_library(context: Context, papi: Papi) -> Outcome:
    if "library" in context.table:
        papi.path = os.path.abspath(context.path(context.table["library"]))
    return judge_library(papi)


class _Run:
    """Makes each prerequisite's finding when the first check needs it."""

    def __init__(self, context: Context, papi: Papi, library: Finding) -> None:
        self.context = context
        self.papi = papi
        self.library = library
        self._new: List[Finding] = []

    def findings(self) -> Iterator[Finding]:
        for finding in self._wanted():
            yield from self._new
            self._new = []
            yield finding

    def _wanted(self) -> Iterator[Finding]:
        context, papi, table = self.context, self.papi, self.context.table
        if self.library.works:
            yield context.attempt(COMPONENTS, lambda: judge_listing(papi))
        sets = table.get("sets", {})
        events = sum(sets.values(), table.get("events", []))
        for name in dict.fromkeys(table.get("components", [])):
            yield self._component(name, events)
        by_default = not (events or table.get("components"))
        alone = {}
        for name in dict.fromkeys(DEFAULT_EVENTS if by_default else events):
            alone[name] = self._event(name)
            yield alone[name]
        for label, names in sets.items():
            yield self._set(label, names, [alone[name] for name in names])
        if context.plan.thorough or (by_default and context.required):
            yield context.attempt(PRESETS, lambda: judge_presets(papi), after=self._cpu())

    def _component(self, name: str, events: List[str]) -> Finding:
        def judge() -> Outcome:
            own = [event for event in events if self._component_of(event) == name]
            return judge_component(self.papi, name, own)

        return self.context.attempt(COMPONENT, judge, name, self._below(name))

    def _event(self, name: str) -> Finding:
        def judge() -> Outcome:
            return judge_event(self.papi, name)

        component = self._component_of(name)
        if component == CPU_COMPONENT and any(word in name.upper() for word in _SOFTWARE_EVENTS):
            after = self._found(counters.ACCESS)
        else:
            after = self._below(component)
            after += self._found(COMPONENT, component) if component != CPU_COMPONENT else []
        return self.context.attempt(EVENT, judge, name, after)

    def _set(self, label: str, names: List[str], members: List[Finding]) -> Finding:
        def attempt(needs: List[Finding]) -> Finding:
            return self.context.attempt(SET, lambda: judge_events(self.papi, names), label, needs)

        # An event that miscounts still takes its counters, so not fitting is a fault of its own.
        starting = [member for member in members if member.cause not in MISCOUNTS]
        finding = attempt(starting)
        return attempt(members) if starting != members and finding.cause in MISCOUNTS else finding

    def _component_of(self, event: str) -> str:
        if ":::" in event:
            return event.partition(":::")[0]
        if not self.library.works or event.startswith("PAPI_"):
            return CPU_COMPONENT
        try:
            return self.papi.component_of(event) or CPU_COMPONENT
        except StopCheck:  # The event's own check meets the same fault, and reports it.
            return CPU_COMPONENT

    def _below(self, component: str) -> List[Finding]:
        if component == CPU_COMPONENT:
            return self._cpu()
        if not self.context.found(BUILT_WITH, component):
            self._new.append(
                self.context.attempt(
                    BUILT_WITH, lambda: judge_built(self.papi, component), component
                )
            )
        access = self._found(counters.ACCESS) if component == UNCORE_COMPONENT else []
        return self._found(BUILT_WITH, component) + access

    def _cpu(self) -> List[Finding]:
        def judge() -> Outcome:
            return judge_cpu(self.papi)

        if not self.context.found(CPU):
            self._new.append(self.context.attempt(CPU, judge))
        return self._found(counters.INSTRUCTIONS) + self._found(CPU)

    def _found(self, wanted: Check, subject: Optional[str] = None) -> List[Finding]:
        finding = self.context.found(wanted, subject)
        return [finding] if finding else []


def parse_name(name: str) -> None:
    if len(name) > _MAX_NAME:
        raise ValueError(f"a name has at most {_MAX_NAME} characters")
    if name != name.strip() or "," in name or not name.isprintable():
        raise ValueError("give one name, with no comma in it and no space around it")


def _traits(finding: Finding) -> Dict[str, Any]:
    is_known = finding.id == LIBRARY.id and (finding.works or finding.status == ABSENT)
    return {"papi": finding.evidence.get("version")} if is_known else {}


_NAME = Text(parse=parse_name)
AREA = Area(
    "papi",
    check,
    Table(
        {
            "library": Text(
                "The libpapi.so to check, if the program is linked to a particular one"
            ),
            "components": ListOf(_NAME, "Components; each must be active, and count"),
            "events": ListOf(_NAME, "Presets and native events; each must count"),
            "sets": MapOf(
                ListOf(_NAME, may_be_empty=False),
                "Named lists of events; the events of each must all count at once",
            ),
        },
        "PAPI, the library through which profilers count, as the job would load it",
    ),
    needs=("counters",),
    measuring_tool=True,
    harmless_keys=("components", "events", "sets"),
    bears_on={"sets": "set"},
    traits=_traits,
)
