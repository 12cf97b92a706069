"""Plans on this machine, in the job's environment. `--via` calls the same function on a node."""

import json
import os

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import plan
from hwcheck.errors import InputError
from hwcheck.node import LiveNode, event_names, facts, isolation, slurm
from hwcheck.text import last_line, shorten

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hwcheck.campaign.sources import LiveSource
    from hwcheck.node import Node

SOURCES = ("perf", "papi", "perfctr")
AREAS = {"perf": "counters", "papi": "papi", "perfctr": "perfctr"}


def split_names(words: "Sequence[str]") -> "list[str]":
    """At commas and blanks, except between a PMU's slashes."""
    import re

    pattern = r"[A-Za-z_][\w.-]*/[^/]*/[^,\s]*|[^,\s]+"
    split = (re.findall(pattern, w) if "/" in w else w.replace(",", " ").split() for w in words)
    names = list(dict.fromkeys(name for own in split for name in own))
    if len(names) > plan.MOST_EVENTS:
        raise InputError(f"there are {len(names)} events; the limit is {plan.MOST_EVENTS}")
    return names


def source_for(names: "Sequence[str]") -> str:
    """By their spelling. libpfm's names are in capitals, and PAPI takes perf's common ones too."""
    if any(name.startswith(("0x", "K7_", "K8_", "K8C_", "P6_", "PPC")) for name in names):
        return "perfctr"
    is_papis = ("::" in name or name.startswith("PAPI_") or _is_libpfms(name) for name in names)
    return "papi" if any(is_papis) else "perf"


def _is_libpfms(name: str) -> bool:
    word = name.partition(":")[0]
    return "_" in word and word.isupper() and "." not in word and "/" not in word


def validate(source: str, names: "Sequence[str]") -> None:
    for name in names:
        try:
            if source == "perf":
                event_names.parse(name)
            elif len(name) > 1000 or not name.isprintable():
                raise ValueError(f"'{shorten(name, 60)}' is no event name")
        except ValueError as error:
            raise InputError(str(error)) from None


def live_source(node: "Node", name: str, library: "str | None") -> "LiveSource":
    from hwcheck.campaign.sources import PapiSource, PerfSource

    if name == "perf":
        return PerfSource(node)
    path = library and os.path.abspath(os.path.expandvars(os.path.expanduser(library)))
    return PapiSource(node, path)


def plan_here(
    request: "dict[str, Any]", spec: "dict[str, Any]", seconds: float
) -> "dict[str, Any]":
    """`request` has the source, events, anchors, effort and event_list."""
    from hwcheck.spec import Spec

    node = LiveNode()
    tables = Spec(spec).for_node(node.name, facts.cpu_model(node))
    request = {**request, "library": tables.get("papi", {}).get("library")}
    if "job" in tables:
        answer = _in_job(node, request, tables["job"], seconds)
    else:
        gathered = isolation.gather(lambda: [_answer(request)], seconds)
        answer = gathered.values[0] if gathered.values else {"lost": f"planning {gathered.ending}"}
    if "refused" in answer:
        raise InputError(answer["refused"])
    on_purpose = any(waiver.get("cause") == "login-node" for waiver in tables.get("waive", []))
    return {**answer, "node": node.name, "login_node": not on_purpose and slurm.is_login_node(node)}


def _answer(request: "dict[str, Any]") -> "dict[str, Any]":
    node = LiveNode()
    arguments = (request["events"], request["anchors"], request["effort"])
    try:
        if request["source"] == "perfctr":
            from hwcheck.campaign.perfctr import PerfctrSource, gather

            return plan.make(PerfctrSource(gather(node), request["event_list"], node), *arguments)
        with live_source(node, request["source"], request["library"]) as source:
            return plan.make(source, *arguments)
    except InputError as error:
        return {"refused": str(error)}


def answer_to(results: int, request: "dict[str, Any]") -> None:
    """What runs inside the job's shell."""
    from hwcheck.node.process import write_all

    os.set_inheritable(results, False)
    write_all(results, json.dumps(_answer(request)).encode())


def _in_job(
    node: "Node", request: "dict[str, Any]", job: "dict[str, Any]", seconds: float
) -> "dict[str, Any]":
    from hwcheck.checks import as_root
    from hwcheck.checks.job import shell_words
    from hwcheck.node import job_shell
    from hwcheck.packing import archive

    setup = job.get("setup", [])
    shell = shell_words(job.get("shell") or ("bash" if node.which("bash") else "/bin/sh"))
    as_root.vet_job(shell, setup, node.env, None)
    entry = f"from {__name__} import answer_to\nanswer_to(results, {request!a})"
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
    for line, step in zip(setup, session.steps[1:]):
        if step.status != 0:
            return {"lost": f"the job's `{line}` failed: {last_line(step.output)}"}
    try:
        return dict(json.loads(session.results))
    except ValueError:
        return {"lost": f"the job's shell {session.ending}: {last_line(session.steps[-1].output)}"}
