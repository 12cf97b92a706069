"""What is checked before the first run: the options, the node and standard input."""

import os
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck import areas, secrets, spec
from hwcheck.campaign.plan import metric_sets, plan_here
from hwcheck.campaign.records import Record
from hwcheck.campaign.run import launchers, methods
from hwcheck.campaign.run.choice import Choice
from hwcheck.campaign.run.settings import CANNOT_EXECUTE, NOT_FOUND, CannotStart, Console, Settings
from hwcheck.engine import as_root, runner, verdict
from hwcheck.errors import InputError
from hwcheck.model import READY, WARN, Finding, Report
from hwcheck.node import Node
from hwcheck.node.files import trust
from hwcheck.node.measure import standard_input
from hwcheck.node.proc import programs
from hwcheck.node.system import facts, identity
from hwcheck.proofs.env import hazards
from hwcheck.proofs.metrics.recipes import Proven
from hwcheck.report import formats
from hwcheck.text import listed

LAUNCH_AREA = "launch"
# A run proves the sets that it uses; the rest of these areas is not its concern.
_CHECKED_BY_THE_METHOD = ("job", "counters", "papi", "perfctr", "craypat", "metrics")


class Proof(NamedTuple):
    """What a node was shown to count, and its check's warnings. It is plain data."""

    source: str
    sets: Dict[str, List[str]]
    anchors: List[str]
    warnings: List[Dict[str, Any]]
    metrics: List[Proven]


def refuse_misuse(node: Node, settings: Settings) -> None:
    asks_for_more = settings.repeat > 1 or settings.baseline or settings.warmup or settings.output
    if settings.set_name and asks_for_more:
        raise InputError(
            "--set runs once and merges nothing: drop --repeat, --baseline, --warmup and --output"
        )
    is_craypat = settings.source == "craypat"
    # The shell of `srun --pty` has a rank too.
    if (
        launchers.rank_in(node.env)[1] > 1
        and not os.isatty(0)
        and (is_craypat or not settings.set_name)
    ):
        advice = "put hwcheck before the launcher" + ("" if is_craypat else ", or give --set")
        raise InputError(f"every rank would run all the sets by itself; {advice}")
    if is_craypat and settings.copies > 1:
        raise InputError("--copies cannot be combined with CrayPat; use the launcher's ranks")


def vet_command(node: Node, argv: Sequence[str]) -> None:
    """Raises CannotStart, or Untrusted if the command would lead root to a user's code."""
    if not node.which(argv[0]):
        if any(map(node.exists, programs.candidates(argv[0], node.env))):
            raise CannotStart(f"{argv[0]}: cannot be executed", CANNOT_EXECUTE)
        raise CannotStart(f"{argv[0]}: not found", NOT_FOUND)
    if trust.is_root():
        trust.require_trusted_variables(node.env, trust.LOADER)
        as_root.vet_command(argv, node.env)


def tables_for(node: Node, chosen: spec.Spec) -> Dict[str, Any]:
    if not chosen.content:
        return {}
    return chosen.for_node(identity.names(node), facts.cpu_model(node))


def check_launches(
    node: Node, tables: Dict[str, Any], settings: Settings, console: Console
) -> List[Dict[str, Any]]:
    """Returns the warnings of the one area that ranks cannot check. Raises InputError."""
    own = {name: tables[name] for name in (LAUNCH_AREA, "job", "waive") if name in tables}
    found = _check_node(node, own, methods.Method(), settings, console)
    return [each.to_json() for each in found]


def prove(
    node: Node,
    settings: Settings,
    tables: Dict[str, Any],
    earlier: Callable[[], Sequence[Record]],
    console: Console,
) -> Tuple[methods.Method, Proof]:
    """Plans or checks the sets on this node, and checks the node. Raises InputError.

    `earlier` gives the records whose split of the events is kept. The caller closes the method.
    """
    choice, library = Choice(settings, tables), tables.get("papi", {}).get("library")
    if choice.is_guessed:
        wanted = [*choice.events, *choice.anchors]
        choice.source = plan_here.best_source(node, choice.source, wanted, library)
    proven = _prove_metrics(node, choice, tables, console) if choice.metrics else []
    method = methods.named(choice.source, node, library)
    try:
        sets = {} if choice.sets and not proven else choice.earlier_sets(earlier(), proven)
        is_planned = not (sets or choice.sets)
        is_new, sets = not sets, sets or choice.sets or method.plan(choice.events, choice.anchors)
        if proven and is_new:
            sets = method.add_metrics(sets, proven, choice.anchors)
        if proven or not (is_planned or settings.no_check):
            for label, events in sets.items():
                method.check(label, events)
        warnings = [each.to_json() for each in _check_node(node, tables, method, settings, console)]
    except BaseException:
        method.close()
        raise
    return method, Proof(method.name, sets, choice.anchors, warnings, proven)


def _prove_metrics(
    node: Node, choice: Choice, tables: Dict[str, Any], console: Console
) -> List[Proven]:
    """Returns the recipes, and settles the choice's source. Raises InputError."""
    is_open = choice.is_guessed and not (choice.events or choice.anchors)
    source, library = None if is_open else choice.source, tables.get("papi", {}).get("library")
    chosen = metric_sets.choose(node, choice.metrics, tables.get("metrics", {}), source, library)
    for name, outcome in chosen.refused.items():
        others = [f"{n} ({o.cause.id})" for n, o in chosen.refused.items() if n != name and o.cause]
        also = f", like {listed(others)}," if others else ""
        raise methods.refusal(f"metric {name}{also} is refused", outcome)
    for name, outcome in chosen.outcomes.items():
        console.complain(f"metric {name} on {node.name}: {outcome.summary}")
    choice.source = chosen.source
    return chosen.proven


def _check_node(
    node: Node, tables: Dict[str, Any], method: methods.Method, settings: Settings, console: Console
) -> List[Finding]:
    """Returns the warnings about our own environment. Raises InputError if the spec fails."""
    if settings.no_check:
        return []
    tool = "counters" if method.name == "perf" else method.name
    found = hazards.for_tool(node, tool, tables.get("env"))
    waivers = tables.get("waive", [])
    verdict.waive(found, waivers)
    others = [area for area in areas.NAMES if area in tables and area not in _CHECKED_BY_THE_METHOD]
    if others and not settings.set_name:
        content = {name: tables[name] for name in (*others, "waive", "bounds") if name in tables}
        if "ranks" in tables.get("job", {}):
            content["job"] = {"ranks": tables["job"]["ranks"]}
        report = Report([runner.check_node(areas.ALL, runner.Request(spec.Spec(content), others))])
        if report.verdict != READY:
            console.tell(formats.render(report, "text"))
            raise InputError(
                "the node does not pass the spec, so nothing was run; --no-check runs anyway"
            )
        found += report.nodes[0].checks
    warnings = list({f.key: f for f in found if f.status == WARN and not f.waived}.values())
    secrets.known().hide_in(warnings)
    for each in [] if settings.set_name else warnings:
        console.complain(f"warning, {each.cause}: {each.summary}")
    return warnings


def stdin_for_runs(
    settings: Settings, sets: Dict[str, List[str]], console: Console
) -> Optional[standard_input.StandardInput]:
    """Returns what each of several runs is to read. A single run reads our own input."""
    if settings.copies * (settings.repeat * len(sets) + settings.baseline + settings.warmup) == 1:
        return None
    stdin = standard_input.examine()
    if stdin.kind == standard_input.STREAM:
        raise InputError("a pipe can be read only once; to give each run the same, use < FILE")
    if stdin.kind == standard_input.UNKNOWN and standard_input.is_pipe():
        console.complain("the runs get no standard input; to give each the same, use < FILE")
    return stdin
