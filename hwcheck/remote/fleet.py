"""Checks many nodes, and accounts for every one of them."""

import os
from contextlib import closing, suppress
from typing import Any, Dict, Set

from hwcheck import areas
from hwcheck.engine import inspection
from hwcheck.engine.context import Plan
from hwcheck.engine.runner import Request
from hwcheck.engine.survey import survey
from hwcheck.errors import InputError
from hwcheck.model import READY, Interrupted, NodeReport, Report
from hwcheck.node import LiveNode
from hwcheck.node.proc import accounts
from hwcheck.node.proc.child_process import Terminated
from hwcheck.node.system import facts
from hwcheck.nodeset import natural_order
from hwcheck.remote import asking, checking, slurm_names
from hwcheck.remote.route import Route
from hwcheck.remote.watcher import Watcher
from hwcheck.report import peers
from hwcheck.text import counted

_SECONDS_FOR_THIS_MACHINE = 5
# More than one node may need: each round moves the standard a little, which can raise new doubts.
_MAX_ROUNDS = 8


def check(route: Route, request: Request, own_spec: bool, watcher: Watcher) -> Report:
    arguments = checking.arguments(request, own_spec)
    login = _this_machine(request)  # It forks, so it comes before any thread starts.
    reader = checking.ReportReader(request)
    nodes: Dict[str, NodeReport] = {}
    addresses: Dict[str, str] = {}
    answers = asking.ask(route, checking.FUNCTION, arguments, watcher)
    try:
        for answer in answers:
            node = nodes[answer.node] = reader.read(answer)
            addresses[answer.node] = answer.address or answer.node
            watcher.answered(node.name, node.verdict)
        with suppress(InputError):  # If the route no longer works, the suspects stay unconfirmed.
            _measure_suspects(nodes, route, request, own_spec, watcher)
        report = _report(nodes, login)
        if route.via != "slurm" and report.verdict != READY:
            slurm_names.add_to(report.nodes, addresses)
    except (KeyboardInterrupt, Terminated):
        if not watcher.expected:
            raise
        for name in set(watcher.expected) - set(nodes):
            nodes[name] = reader.interrupted(name)
        raise Interrupted(_report(nodes, login)) from None
    finally:
        answers.close()
        watcher.close()
    return report


def _measure_suspects(
    nodes: Dict[str, NodeReport], route: Route, request: Request, own_spec: bool, watcher: Watcher
) -> None:
    """Measures the nodes that seem slow again, until each is cleared or convicted."""
    given_up: Set[str] = set()
    reader = checking.ReportReader(request)
    for _ in range(_MAX_ROUNDS):
        doubts = peers.in_doubt(list(nodes.values()))
        suspects = sorted(set(doubts) - given_up, key=natural_order)
        if not suspects:
            return
        watcher.notice(f"measuring {counted(len(suspects), 'node')} again")
        # Each runs only the areas that are in doubt on it: another's may not be in its spec.
        for only in sorted({tuple(sorted(doubts[name])) for name in suspects}):
            names = [name for name in suspects if doubts[name] == set(only)]
            arguments = checking.arguments(request._replace(only=list(only)), own_spec)
            given_up.update(names)
            with closing(asking.ask(route, checking.FUNCTION, arguments, again=names)) as answers:
                for answer in answers:
                    if peers.add_measurements(nodes[answer.node], reader.read(answer)):
                        given_up.discard(answer.node)


def _report(nodes: Dict[str, NodeReport], login: Dict[str, Any]) -> Report:
    in_order = [nodes[name] for name in sorted(nodes, key=natural_order)]
    peers.judge(in_order)
    names = {node.facts.get("hostname", node.name) for node in in_order}
    is_a_node = login["name"] in names or "SLURMD_NODENAME" in os.environ
    return Report(in_order, login=None if is_a_node else login)


def _this_machine(request: Request) -> Dict[str, Any]:
    """Returns the login node's name and facts, to show how it differs from the nodes."""
    node = LiveNode()
    # A job's setup may load another PAPI, which makes the one that is found here no evidence.
    in_a_job = request.spec is not None and "job" in request.spec.content
    wanted = [area.name for area in areas.ALL if area.traits and not (in_a_job and area.runs_code)]
    plan = Plan({}, wanted, (), request.passive, seconds=_SECONDS_FOR_THIS_MACHINE)
    known = facts.gather(node, accounts.own_name())
    return {
        "name": node.name,
        "facts": {**known, **inspection.traits(areas.ALL, node, survey(areas.ALL, node, plan))},
    }
