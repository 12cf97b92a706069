"""Plans on this machine, in the job's environment. `--via` calls the same function on a node."""

import json
import os
from typing import Any, Dict, Optional, Sequence

from hwcheck import secrets
from hwcheck.campaign.plan import metric_sets, planning
from hwcheck.campaign.plan.event_plan import PlanRequest
from hwcheck.campaign.plan.perfctr import PerfctrSource, gather
from hwcheck.campaign.plan.sources import LiveSource, PapiSource, PerfSource, papi_path
from hwcheck.engine import as_root, verdict
from hwcheck.engine.context import Context, Plan
from hwcheck.engine.job import worker
from hwcheck.engine.job.checks import WORKDIR
from hwcheck.engine.job.enter import learn_secrets
from hwcheck.engine.job.shells import shell_of
from hwcheck.engine.job.steps import Setup
from hwcheck.errors import InputError
from hwcheck.node import LiveNode, Node, utf8_mode
from hwcheck.node.pmu import event_names
from hwcheck.node.proc import isolation, job_shell
from hwcheck.node.proc.child_process import write_all
from hwcheck.node.system import facts, identity, slurm
from hwcheck.packing import archive
from hwcheck.spec import Spec
from hwcheck.text import last_line


def live_source(node: Node, name: str, library: Optional[str]) -> LiveSource:
    if name == "perf":
        return PerfSource(node)
    return PapiSource(node, papi_path(library))


def best_source(node: Node, guess: str, names: Sequence[str], library: Optional[str]) -> str:
    """Returns the guess, or perf if that knows all of the names and the job's PAPI does not."""
    if guess != "papi" or any(map(event_names.is_papis, names)):
        return guess
    for name in ("papi", "perf"):
        with live_source(node, name, library) as source:
            if source.knows(names):
                return name
    return guess


def plan_here(request: Dict[str, Any], spec: Dict[str, Any], seconds: float) -> Dict[str, Any]:
    """Returns a plan as JSON, or {"lost": why} if there is no telling. Raises InputError.

    `request` has the fields of a PlanRequest. All is plain data, since it may come from afar.
    """
    node = LiveNode()
    tables = Spec(spec).for_node(identity.names(node), facts.cpu_model(node))
    request = {**request, "library": tables.get("papi", {}).get("library")}
    request["metrics_table"] = tables.get("metrics", {})
    known = secrets.known()
    known.learn_spec(tables)
    if "job" in tables:
        answer = _in_job(node, request, tables["job"], seconds)
    else:
        gathered = isolation.gather(lambda: [_answer(request)], seconds)
        answer = gathered.values[0] if gathered.values else {"lost": f"planning {gathered.ending}"}
    messages = [key for key in ("lost", "refused", "reasons") if key in answer]
    answer.update({key: known.hide_data(answer[key]) for key in messages})
    if "refused" in answer:
        raise InputError(answer["refused"])
    on_purpose = verdict.accepts_login_node(tables.get("waive", []))
    return {**answer, "node": node.name, "login_node": not on_purpose and slurm.is_login_node(node)}


def _answer(fields: Dict[str, Any]) -> Dict[str, Any]:
    node, request = LiveNode(), PlanRequest(**fields)
    arguments = (request.events, request.anchors, request.effort)
    try:
        if request.source == "perfctr":
            perfctr = PerfctrSource(gather(node), request.event_list, node)
            return planning.make(perfctr, *arguments).to_json()
        name = request.source
        if request.is_guessed:
            name = best_source(node, name, [*request.events, *request.anchors], request.library)
        if not request.metrics:
            with live_source(node, name, request.library) as source:
                return planning.make(source, *arguments).to_json()
        is_open = request.is_guessed and not (request.events or request.anchors)
        table = request.metrics_table
        choice = metric_sets.choose(
            node, request.metrics, table, None if is_open else name, request.library
        )
        with live_source(node, choice.source, request.library) as source:
            base = planning.make(source, *arguments)
            return metric_sets.complete(source, base, choice, table).to_json()
    except InputError as error:
        return {"refused": str(error)}


def answer_to(
    results: int, request: Dict[str, Any], job: Dict[str, Any], callers_folder: str
) -> None:
    """Plans inside the job's shell, and writes the answer to the descriptor `results`."""
    utf8_mode.enter()
    os.set_inheritable(results, False)
    answer = _enter_workdir(job, callers_folder) or _answer(request)
    write_all(results, json.dumps(answer).encode())


def _enter_workdir(job: Dict[str, Any], callers_folder: str) -> Optional[Dict[str, Any]]:
    """Changes to the job's folder. Returns None, or the answer to give if that fails."""
    if "workdir" not in job:
        return None
    context = Context(LiveNode(), Plan({"job": job}, ["job"], ["job"]), "job", {})
    finding = context.attempt(WORKDIR, lambda: worker.enter_workdir(context, callers_folder))
    return None if finding.works else {"lost": f"{finding.label}: {finding.summary}"}


def _in_job(
    node: Node, request: Dict[str, Any], job: Dict[str, Any], seconds: float
) -> Dict[str, Any]:
    setup = job.get("setup", [])
    shell = shell_of(node, job)
    as_root.vet_job(shell, setup, node.env, None)
    call = f"answer_to(results, {request!a}, {job!a}, {node.working_folder() or '/'!a})"
    entry = f"from {__name__} import answer_to\n{call}"
    session = node.probe(
        job_shell.run_in_job,
        shell,
        setup=setup,
        program=lambda steps: archive.program(entry).encode(),
        account=None,
        env=node.env,
        python=None,
        setup_seconds=seconds / 2,
        seconds=seconds,
    )
    learn_secrets(node, setup, session.steps, secrets.known())
    context = Context(node, Plan({"job": job}, ["job"], ["job"], seconds=seconds), "job", {})
    judge = Setup(context, shell, None)
    way_in = judge.judge_returned(session.steps[:-1])
    for finding in [*way_in, judge.judge_last(session, started=True)]:
        if not finding.works:
            return {"lost": f"{finding.label}: {finding.summary}"}
    try:
        return dict(json.loads(session.results))
    except ValueError:
        return {"lost": f"the job's shell {session.ending}: {last_line(session.steps[-1].output)}"}
