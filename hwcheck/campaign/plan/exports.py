"""Writes a plan as a spec, as other tools' settings, or as a script that drives perfex."""

import json
import re
from itertools import starmap
from shlex import quote
from typing import List

from hwcheck import spec
from hwcheck.campaign.plan.event_lists import AREAS
from hwcheck.campaign.plan.event_plan import EventPlan
from hwcheck.packing import resource
from hwcheck.spec import toml
from hwcheck.text import counted, listed, printable

# Each format, and the kind of events that it needs.
FORMATS = {
    "spec": None,
    "json": None,
    "craypat": "papi",
    "papi": "papi",
    "perf": "perf",
    "perfex": "perfctr",
}


def render(plan: EventPlan, name: str) -> str:
    if name == "json":
        return json.dumps(plan.to_json(), indent=1) + "\n"
    if not plan.sets:
        return ""  # An empty spec or script would pass for one that works.
    comments = "".join(f"# {printable(line)}\n" for line in summary(plan))
    if name == "spec":
        return comments + _spec(plan)
    if name == "perfex":
        return f"#!/bin/sh\n{comments}{_perfex(plan)}"
    lists = {label: quote(",".join(events)) for label, events in plan.sets.items()}
    if name == "perf":
        lines = (
            f'perf stat -o perf-{label}.txt -e {own} -- "$@" || exit\n'
            for label, own in lists.items()
        )
        return f"#!/bin/sh\n{comments}# Usage: sh THIS-FILE COMMAND...\n{''.join(lines)}"
    variable = "PAT_RT_PERFCTR" if name == "craypat" else "PAPI_EVENTS"
    lines = (f"export {variable}={own}  # set {label}\n" for label, own in lists.items())
    return f"{comments}# Use one of these lines for each run.\n{''.join(lines)}"


def summary(plan: EventPlan) -> List[str]:
    how = "tried on" if plan.tried else "placed by perfex's table for"
    why = f": {plan.why}" if plan.why else ""
    lines = [f"{counted(len(plan.sets), 'set')}, {how} {plan.node}."]
    if plan.minimal:
        lines.append(f"Proven minimal{why}.")
    elif plan.metrics:
        lines.append("Each recipe's events share a set where they fit one.")
    else:
        lines.append(
            f"Not proven minimal; --effort searches longer. At least {plan.least_sets}{why}."
        )
    if plan.unverified and plan.source != "perfctr":
        lines.append(f"These start, with no known answer to verify: {listed(plan.unverified)}.")
    lines += [f"Metric {name}: {said}" for name, said in plan.metrics.items()]
    if plan.login_node:
        lines.append("That is no compute node, so the sets may not count in a job.")
    return lines + [f"Left out: {name} ({cause})" for name, cause in plan.unavailable.items()]


def _spec(plan: EventPlan) -> str:
    lines = [toml.pair("schema", spec.SCHEMA)]
    sets = {label: events for label, events in plan.sets.items() if events}  # Energy takes none.
    lines += ["", f"[{AREAS[plan.source]}.sets]"] if sets else []
    for label, events in sets.items():
        # A check takes a number's place in its set for its counter, and cannot mix it with names.
        if plan.source == "perfctr" and any(re.match(r"\d", event) for event in events):
            events = plan.specifiers[label]
        lines.append(toml.pair(label, events))
    if plan.metrics:
        lines += ["", "[metrics]", toml.pair("require", list(plan.metrics))]
    if plan.own_recipes:
        lines += ["", "[metrics.recipes]", *starmap(toml.pair, plan.own_recipes.items())]
    return "\n".join(lines) + "\n"


def _perfex(plan: EventPlan) -> str:
    lines = [f"sets={quote(' '.join(plan.sets))}", f"anchors={quote(' '.join(plan.anchors))}"]
    for label, events in plan.sets.items():
        options = [*(f"-e{each}" for each in plan.specifiers[label]), *plan.perfex_options]
        lines.append(f"names_{label}={quote(' '.join(events))}")
        lines.append(f"options_{label}={quote(' '.join(options))}")
    return "\n".join(lines) + "\n\n" + resource("campaign/plan/rotation.sh").decode()
