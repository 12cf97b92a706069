"""Becomes the job's user, enters the job's environment, and has the checks run there."""

import json
import os
import time
from functools import partial

from hwcheck import TYPE_CHECKING
from hwcheck.checks import areas, job
from hwcheck.checks.context import Context, filed, outcome_of_error
from hwcheck.checks.outcome import Outcome, failed, passed, unknown
from hwcheck.checks.survey import not_run, outcome_of_ending
from hwcheck.model import Finding
from hwcheck.node import job_shell
from hwcheck.packing import archive
from hwcheck.text import last_line

if TYPE_CHECKING:
    from hwcheck.checks.context import Plan
    from hwcheck.node import Node
    from hwcheck.node.accounts import Account

# The worker keeps the deadline itself. This is its time to say which check was late.
_SECONDS_TO_REPORT = 3


def survey_in_job(
    node: "Node", plan: "Plan", account: "Account | None", python: "str | None"
) -> "list[Finding]":
    table = plan.tables.get("job", {})
    shell = job.shell_words(table.get("shell") or ("bash" if node.which("bash") else "/bin/sh"))
    try:
        session = node.probe(
            job_shell.run_in_job,
            shell,
            setup=table.get("setup", []),
            program=_worker_program(plan),
            account=account,
            env=account.environment(node.env) if account else node.env,
            python=python,
            setup_seconds=plan.seconds / 2,
            seconds=plan.seconds + _SECONDS_TO_REPORT,
        )
    except OSError as error:
        return _with_the_rest([filed(job.SHELL.id, outcome_of_error(error))], plan)
    node.log.clear()  # The shell's output may hold secrets.
    context = Context(node, plan, "job", {})
    started, findings, finished = _read_results(session.results)
    way_in = _way_in(context, session, " ".join(shell), started)
    if not started:
        return _with_the_rest(way_in, plan)
    if not finished:
        findings += _cut_off(findings, plan, outcome_of_ending(session))
    return way_in + findings


def _worker_program(plan: "Plan") -> bytes:
    try:
        folder = os.getcwd()
    except OSError:  # It has been removed.
        folder = "/"
    call = f"main({vars(plan)!a}, {folder!a}, {time.monotonic()!a}, results)"
    return archive.program(f"from hwcheck.checks.job.worker import main\n{call}").encode()


def _read_results(data: bytes) -> "tuple[bool, list[Finding], bool]":
    """Whether the worker started, what it found, and whether it finished."""
    lines = data.decode("ascii", "replace").split("\n")[:-1]
    findings: "list[Finding]" = []
    for line in lines[1:]:
        if line == "finished":
            return True, findings, True
        try:
            findings.append(Finding(**json.loads(line)))
        except (ValueError, TypeError):
            break
    return lines[:1] == ["started"], findings, False


def _way_in(
    context: Context, session: job_shell.Session, shell: str, started: bool
) -> "list[Finding]":
    """A finding for each step that began: the shell, its setup lines, and our Python."""
    setup = context.table.get("setup", [])
    first, *later = session.steps
    findings = [context.attempt(job.SHELL, lambda: _judge_shell(shell, first, session))]
    for number, (line, step) in enumerate(zip(setup, later), 1):
        judge = partial(_judge_line, line, step, session)
        findings.append(context.attempt(job.SETUP, judge, f"line {number}"))
    if len(later) > len(setup):
        findings.append(
            context.attempt(job.ENTER, lambda: _judge_start(later[-1], session, started))
        )
    return findings


def _judge_shell(shell: str, step: job_shell.Step, session: job_shell.Session) -> Outcome:
    if step.status is None:
        return failed(job.SHELL_FAILED, f"{shell} {session.ending}{_said(step)}")
    return passed(f"{shell} starts")


def _judge_line(line: str, step: job_shell.Step, session: job_shell.Session) -> Outcome:
    if step.status is None:
        return failed(job.SETUP_FAILED, f"at `{line}` the shell {session.ending}{_said(step)}")
    if step.status:
        return failed(job.SETUP_FAILED, f"`{line}` returned {step.status}{_said(step)}")
    return passed("runs")


def _judge_start(step: job_shell.Step, session: job_shell.Session, started: bool) -> Outcome:
    if started:
        return passed("the checks run in the job's environment")
    return unknown(job.CHECKER_CANNOT_START, f"Python {session.ending}{_said(step)}")


def _said(step: job_shell.Step) -> str:
    return f": {last_line(step.output)}" if step.output.strip() else ""


def _with_the_rest(way_in: "list[Finding]", plan: "Plan") -> "list[Finding]":
    """Adds a finding for each area, none of which could run."""
    return way_in + [not_run(area, way_in[-1]) for area in plan.selected if area != "job"]


def _cut_off(findings: "list[Finding]", plan: "Plan", outcome: Outcome) -> "list[Finding]":
    """The area that was running may be incomplete, and those after it never ran."""
    order = areas.with_needed(plan.selected)
    last = findings[-1].area if findings else None
    ids = map(areas.run_id, order[order.index(last) if last in order else 0 :])
    return [filed(run_id, outcome) for run_id in ids if all(f.id != run_id for f in findings)]
