"""`hwcheck plan`."""

import contextlib
import re
from typing import Any, Dict, List, Optional, Tuple

from hwcheck import areas, spec, textfile, values
from hwcheck.campaign.plan import (
    event_lists,
    event_plan,
    exports,
    metric_sets,
    plan_here,
    planner,
    planning,
)
from hwcheck.campaign.plan.event_plan import EventPlan, PlanRequest
from hwcheck.campaign.plan.perfctr import PPC_USER_MODE, PerfctrSource
from hwcheck.campaign.typed_json import Mismatch
from hwcheck.cli import console, route
from hwcheck.cli.parser import (
    ANY_NUMBER,
    Once,
    Parser,
    add_anchor,
    add_format,
    add_metrics,
    add_timeout,
)
from hwcheck.engine import as_root
from hwcheck.engine.runner import DEFAULT_TIMEOUT
from hwcheck.errors import InputError
from hwcheck.model import UNKNOWN
from hwcheck.proofs.metrics.recipes import NODE_WIDE
from hwcheck.proofs.perfctr import transcript
from hwcheck.remote import asking
from hwcheck.remote.route import Route
from hwcheck.report.page import Page
from hwcheck.text import listed, set_name

_MAX_FILE_BYTES = 1024 * 1024
_COULD_NOT_TELL = 3

PARSER = Parser(
    "hwcheck plan [OPTION...] [EVENT...]",
    "A core can count only a few events at once. This splits your perf, PAPI or perfctr events "
    "into the fewest sets that fit, by trying them on the node. It prints the sets as a spec for "
    "`hwcheck run`.",
    ANY_NUMBER,
    examples={
        "Split events on this node": (
            "hwcheck plan cycles instructions branches branch-misses > sets.toml"
        ),
        "Find the events for two metrics, on a compute node": (
            "hwcheck plan --via slurm --metrics flops,cache"
        ),
    },
    exit_codes="0 if every event and metric is in a set, 1 if some cannot be counted, 2 for bad "
    "input, 3 if it could not tell",
)
add = PARSER.add_argument
add_metrics(add)
add_anchor(
    add, "an event to count in every set, to show that the runs did the same work; repeatable"
)
add_format(add, exports.FORMATS, "spec")
add(
    "--source",
    metavar="SOURCE",
    choices=event_lists.SOURCES,
    help="the tool that the events are for, if their names do not show it: perf, papi or perfctr",
)
add(
    "--effort",
    metavar="SECONDS",
    type=values.seconds,
    default=planner.SECONDS,
    help="how long to search for fewer sets; 1 by default",
)
add("--spec", metavar="FILE", action=Once, help="use this spec's job environment and PAPI library")
add_timeout(add, f"the time limit, on top of --effort; {DEFAULT_TIMEOUT} by default")
add("--python", metavar="PATH", help="the Python to use on the node")

route.add_options(PARSER, many_nodes=False)

add = PARSER.add_argument_group("perfctr").add_argument
add(
    "--perfctr-output", metavar="FILE", help="plan for the node where --perfctr-script printed this"
)
add("--event-list", metavar="FILE", help="more perfctr events, in the form of `perfex -L`")


class _Arguments(route.RouteArguments):
    anchor: List[str]
    metrics: List[str]
    format: str
    source: Optional[str]
    effort: float
    spec: Optional[str]
    timeout: float
    python: Optional[str]
    perfctr_output: Optional[str]
    event_list: Optional[str]


class _NoAnswer(Exception):
    """The node made no plan. The argument says why."""


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    request = _request(options)
    # Each PMU or component may have a search of its own.
    limit = options.timeout + 4 * options.effort
    way = _route(options, limit + 5) if options.is_remote else None
    if options.perfctr_output and way:
        raise InputError("--perfctr-output cannot be combined with --node or --via")
    try:
        if options.perfctr_output:
            plan = _from_output(options.perfctr_output, request)
        else:
            plan = _from_node(way, request, options.spec, limit)
    except _NoAnswer as error:
        console.complain(str(error))
        return _COULD_NOT_TELL
    console.write(exports.render(plan, options.format))
    _explain(plan)
    statuses = {reason.status for reason in plan.reasons.values()}
    if plan.login_node or statuses == {UNKNOWN}:
        return _COULD_NOT_TELL
    return 1 if statuses else 0


def _route(options: _Arguments, timeout: float) -> Route:
    return Route(
        options.nodes,
        options.via or "ssh",
        options.inventory,
        options.slurm_args,
        options.ssh_config,
        timeout=timeout,
        python=options.python,
    )


def _request(options: _Arguments) -> PlanRequest:
    events, anchors = map(event_lists.split_names, (options.operands, options.anchor))
    metrics = event_lists.metric_names(options.metrics)
    if not (events or metrics):
        raise InputError(f"name the events, or --metrics; usage: {PARSER.usage}")
    names = event_lists.split_names([*events, *anchors])
    needed = exports.FORMATS[options.format]
    implied = "perfctr" if options.perfctr_output or options.event_list else None
    spelt = event_lists.source_for(names)
    source = options.source or implied or (needed if spelt == "perf" else None) or spelt
    if (needed or source) != source or (implied or source) != source:
        raise InputError(f"these are {source} events, and the options are for {needed or implied}")
    if metrics and source == "perfctr":
        raise InputError("there are no metrics for perfctr; name its events")
    node_wide = [name for name in metrics if name in NODE_WIDE]
    if node_wide and needed:
        raise InputError(
            f"the format {options.format} counts one process, and {node_wide[0]} is the whole "
            "node's; use `hwcheck run --metrics`"
        )
    event_lists.validate(source, names)
    path = options.event_list
    data = textfile.read_limited(path, _MAX_FILE_BYTES, "the event list") if path else b""
    listing = textfile.decode(data)
    if path and not listing:
        raise InputError(f"the event list {path} is empty")
    is_guessed = not (options.source or needed)
    return PlanRequest(source, events, anchors, options.effort, listing, None, is_guessed, metrics)


def _from_output(path: str, request: PlanRequest) -> EventPlan:
    sections = transcript.read(path)
    source = PerfctrSource(sections, request.event_list)
    made = planning.make(source, request.events, request.anchors, request.effort)
    return made._replace(node=sections["name"].text if "name" in sections else path)


def _from_node(
    way: Optional[Route], request: PlanRequest, spec_option: Optional[str], seconds: float
) -> EventPlan:
    path = spec.locate(spec_option)
    content = as_root.load_spec(areas.ALL, path).content if path else {}
    fields = dict(request._asdict())
    if way:
        return _elsewhere(way, request, {"request": fields, "spec": content, "seconds": seconds})
    answer = plan_here.plan_here(fields, content, seconds)
    if "lost" in answer:
        raise _NoAnswer(answer["lost"])
    return event_plan.from_json(answer)


def _elsewhere(way: Route, request: PlanRequest, arguments: Dict[str, Any]) -> EventPlan:
    watcher = route.watcher()
    try:
        answer = asking.ask_one(
            way, "hwcheck.campaign.plan.plan_here:plan_here", arguments, watcher
        )
    finally:
        watcher.close()
    if answer.refused:
        raise InputError(f"{answer.node}: {answer.refused}")
    if answer.failure:
        cause = answer.failure.cause and answer.failure.cause.id
        raise _NoAnswer(f"{answer.node}: {answer.failure.summary} ({cause})")
    if isinstance(answer.value, dict) and "lost" in answer.value:
        raise _NoAnswer(f"{answer.node}: {answer.value['lost']}")
    with contextlib.suppress(Mismatch):
        plan = event_plan.from_json(answer.value)
        if _answers(plan, request):
            return plan._replace(node=answer.node)
    raise _NoAnswer(f"{answer.node} answered with something other than a plan")


def _answers(plan: EventPlan, request: PlanRequest) -> bool:
    """Returns whether the plan has only what was asked for: its words end up in a script."""
    named = {event for events in plan.sets.values() for event in events} | set(plan.unavailable)
    numbers = [each for own in plan.specifiers.values() for each in own]
    if not all(each.is_valid for each in plan.recipes):
        return False
    asked = {*request.events, *request.anchors, *request.metrics}
    is_either = request.is_guessed and "perfctr" not in (request.source, plan.source)
    return (
        list(plan.sets) == [set_name(number) for number in range(len(plan.sets))]
        and named | set(plan.metrics) == asked | set(metric_sets.events_of(plan.recipes))
        and (plan.source == request.source or (is_either and plan.source in event_lists.SOURCES))
        and plan.reasons.keys() == plan.unavailable.keys()
        and (plan.source != "perfctr" or plan.specifiers.keys() == plan.sets.keys())
        and all(re.fullmatch(r"[0-9A-Fa-fxX/@]+", each) for each in numbers)
        and set(plan.perfex_options) <= {PPC_USER_MODE}
    )


def _explain(made: EventPlan) -> None:
    """Says what was left out, on standard error: the plan itself may go to a file."""
    alike: Dict[Tuple[str, str], List[str]] = {}
    for name, cause in made.unavailable.items():
        alike.setdefault((cause, made.reasons[name].summary), []).append(name)
    for (cause, summary), names in alike.items():
        console.complain(f"cannot count {listed(names, 20)} ({cause}): {summary}")
        page = Page(console.style())
        page.add_fix(made.reasons[names[0]].fix, 2)
        console.tell(str(page))
    if made.login_node:
        console.complain(
            f"Slurm does not list {made.node} as a compute node (login-node); add --via slurm"
        )
