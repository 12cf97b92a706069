"""What runs inside the job's environment. It writes one line of JSON for each finding."""

import json
import os
import time

from hwcheck import TYPE_CHECKING
from hwcheck.checks import job
from hwcheck.checks.context import Context, Plan
from hwcheck.checks.outcome import Outcome, failed, passed
from hwcheck.checks.survey import not_run, survey
from hwcheck.node import LiveNode, job_shell, process

if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from hwcheck.model import Finding


def main(planned: "dict[str, Any]", callers_folder: str, began: float, results: int) -> None:
    def send(line: str) -> None:
        process.write_all(results, line.encode() + b"\n")

    process.raise_when_terminated()
    os.set_inheritable(results, False)
    send("started")
    plan = Plan(**planned)
    plan.seconds -= time.monotonic() - began
    for finding in _findings(plan, callers_folder):
        send(json.dumps(vars(finding)))
    send("finished")


def _findings(plan: Plan, callers_folder: str) -> "Iterator[Finding]":
    context = Context(LiveNode(), plan, "job", {})
    if "workdir" in context.table:
        workdir = context.attempt(job.WORKDIR, lambda: _enter_workdir(context, callers_folder))
        yield workdir
        if not workdir.works:
            yield from (not_run(area, workdir) for area in plan.selected if area != "job")
            return
    yield from survey(context.node, plan)


def _enter_workdir(context: Context, callers_folder: str) -> Outcome:
    folder = os.path.normpath(os.path.join(callers_folder, context.path(context.table["workdir"])))
    try:
        context.node.probe(job_shell.change_folder, folder)
    except OSError as error:
        return failed(job.WORKDIR_MISSING, f"{folder}: {error.strerror}")
    context.node.env["PWD"] = folder
    return passed(folder)
