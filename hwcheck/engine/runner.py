"""Checks this machine, from the caller's request to the node's report."""

import os
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from hwcheck.engine import peers, verdict
from hwcheck.engine.area import Areas, Caller
from hwcheck.engine.context import Plan
from hwcheck.engine.job.checks import JOB
from hwcheck.engine.job.enter import survey_in_job
from hwcheck.engine.questions import Questions
from hwcheck.engine.survey import survey
from hwcheck.errors import InputError
from hwcheck.model import NodeReport
from hwcheck.node import LiveNode, Node, SavedNode, cpulist
from hwcheck.node.proc import accounts
from hwcheck.node.system import facts, identity, slurm
from hwcheck.secrets import Secrets
from hwcheck.spec import Spec

DEFAULT_TIMEOUT = 120


class Request(NamedTuple):
    """The options of a check, named as on the command line."""

    spec: Optional[Spec] = None
    only: Sequence[str] = ()
    user: Optional[str] = None
    passive: bool = False
    thorough: bool = False
    strict: bool = False
    image: bool = False
    sysroot: Optional[str] = None
    timeout: float = DEFAULT_TIMEOUT
    python: Optional[str] = None

    def modes(self) -> Dict[str, bool]:
        return {"passive": self.passive, "thorough": self.thorough, "strict": self.strict}


def check_node(areas: Areas, request: Request, node: Optional[Node] = None) -> NodeReport:
    """Raises InputError for a request that cannot be carried out; any other fault is a finding."""
    node = node or node_for(request)
    account = _other_account(request.user, node)
    user = account.name if account else accounts.own_name() if node.live else None
    known = facts.gather(node, user)
    plan = _plan(areas, request, node, known["cpu_model"])
    folder = node.working_folder() if isinstance(node, LiveNode) else None
    has_job = JOB in plan.tables or JOB in plan.required
    secrets = Secrets(plan.tables, node.env)
    if node.live and (has_job or account or request.python):
        findings = survey_in_job(areas, node, plan, account, request.python, secrets)
    else:
        findings = list(survey(areas, node, plan))
    required = verdict.settle(
        areas,
        findings,
        plan,
        request.strict,
        lambda: node.name if slurm.is_login_node(node) else None,
    )
    scope = "image" if request.image else "node" if node.live else "saved"
    origin = request.spec.origin if request.spec else None
    shown = verdict.reported(findings, plan.selected)
    questions = Questions(areas, plan.tables, Caller(folder, request.python))
    digests = list(map(questions.of_check, shown))  # Hiding secrets changes subjects.
    secrets.hide_in(shown)
    if request.image:
        known["image_id"] = identity.image_id(node)
    report = NodeReport(node.name, scope, known, shown, required, origin)
    asked = {check.label: digest for check, digest in zip(shown, digests) if digest}
    report.request = {**request.modes(), "asked": {**questions.of_areas(required), **asked}}
    waived = _waived_among_peers(plan.tables.get("waive", []))
    if waived:
        report.request["peers_waived"] = secrets.hide_data(waived)
    if isinstance(node, LiveNode):
        report.request["cpus"] = cpulist.fold(os.sched_getaffinity(0))
    return report


def _waived_among_peers(waivers: Sequence[Dict[str, Any]]) -> Dict[str, str]:
    """Returns the reason for each waived cause of fleet.peers, which is judged elsewhere."""
    return {
        cause.id: reason
        for cause in peers.CAUSES
        for reason in verdict.reasons_to_waive(waivers, peers.KEEPS_UP.id, cause.id)[:1]
    }


def node_for(request: Request) -> Node:
    if request.sysroot is None:
        return LiveNode()
    node = SavedNode(request.sysroot)
    if not (node.is_dir("/proc") or node.is_dir("/sys")):
        raise InputError(f"--sysroot {request.sysroot} is no folder that holds proc/ or sys/")
    return node


def _other_account(user: Optional[str], node: Node) -> Optional[accounts.Account]:
    if user is None:
        return None
    account = accounts.find(user)
    if account.uid == node.uid:
        return None
    if node.uid != 0:
        raise InputError(f"only root can check as another user ({account.name})")
    return account


def required_areas(areas: Areas, request: Request, tables: Mapping[str, Any]) -> List[str]:
    """Returns the areas that decide the verdict of a node whose spec has these tables."""
    if request.only or request.spec:
        return [name for name in areas.names if name in (request.only or tables)]
    return [] if request.image else areas.required_by_default()


def _plan(areas: Areas, request: Request, node: Node, cpu_model: Optional[str]) -> Plan:
    tables = request.spec.for_node(identity.names(node), cpu_model) if request.spec else {}
    required = required_areas(areas, request, tables)
    is_survey = not (request.only or request.spec)
    selected = areas.in_plain_survey if is_survey else required
    if not selected:
        raise InputError(
            f"the spec asks for nothing on {node.name}; add a table such as [counters]"
        )
    offers = filter(None, (areas[name].stand_in for name in required))
    extra = [each.area for each in offers if each.area not in selected and each.is_present(node)]
    modes = (request.passive, request.thorough, request.image)
    return Plan(tables, selected + extra, required, *modes, seconds=request.timeout)
