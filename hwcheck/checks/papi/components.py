"""PAPI's components. That one calls itself active proves nothing, so a wanted one must count."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.counters.causes import EVENT_UNKNOWN
from hwcheck.checks.outcome import Outcome, failed, passed
from hwcheck.checks.papi import causes, refusals
from hwcheck.checks.papi.answers import answer_for
from hwcheck.checks.papi.events import judge_events
from hwcheck.checks.papi.library import CPU_COMPONENT, UNCORE_COMPONENT

if TYPE_CHECKING:
    from hwcheck.checks.papi.library import Papi

_MOST_LISTED = 200
_MOST_TRIED = 12
_EVENTLESS = ("sysdetect", "sde")


def judge_built(papi: "Papi", name: str) -> Outcome:
    return passed("is built in") if name in papi.components() else refusals.not_built(papi, name)


def judge_cpu(papi: "Papi") -> Outcome:
    if CPU_COMPONENT not in papi.components():
        return refusals.not_built(papi, CPU_COMPONENT)
    component = papi.ask("component", papi.components()[CPU_COMPONENT]["index"], True)
    if component["disabled"]:
        return refusals.disabled(papi, component)
    if component["counters"] <= 0:
        symptom = "PAPI finds no counters"
        setting = papi.blame_setting(
            symptom, lambda plain: plain.components()[CPU_COMPONENT]["counters"] > 0
        )
        return setting or refusals.unknown_cpu(papi, symptom)
    return passed(f"PAPI knows this CPU, and claims {component['counters']} counters")


def judge_component(papi: "Papi", name: str) -> Outcome:
    component = papi.ask("component", papi.components()[name]["index"], True)
    if component["disabled"]:
        return refusals.disabled(papi, component)
    events = _samples(papi, name, component["index"])
    if not events and name in _EVENTLESS:
        return passed("is active, and has no events of its own", verified=False)
    if not events:
        return failed(causes.PAPI_COMPONENT_DISABLED, f"{name} is active, but has no events here")
    refused = []
    for event in events:
        outcome = judge_events(papi, [event])
        if not outcome.cause:
            outcome.summary = f"is active; {event} {outcome.summary}"
        # One event may be missing from this machine, but a dead counter is the component's fault.
        if outcome.cause not in (causes.PAPI_REFUSED, EVENT_UNKNOWN):
            return outcome
        refused.append(outcome)
    return refused[0]


def _samples(papi: "Papi", name: str, index: int) -> "list[str]":
    """Events to try, beginning with one that must count."""
    if name == CPU_COMPONENT:
        return ["PAPI_TOT_INS" if papi.natives("PAPI_TOT_INS") else "perf::INSTRUCTIONS"]
    events: "list[str]" = papi.ask("native_names", index, _MOST_LISTED)
    certain = [event for event in events if answer_for(event, [event]).must_count]
    suffix = f":cpu={papi.node.allowed_cpus()[0]}" if name == UNCORE_COMPONENT else ""
    return [event + suffix for event in dict.fromkeys(certain[:1] + events[:_MOST_TRIED])]
