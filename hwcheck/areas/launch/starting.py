"""Decides whether a launcher may be started, and judges whether it started its ranks."""

import re
from typing import Callable, Iterable, List, Optional

from hwcheck import nodeset
from hwcheck.areas.launch import causes
from hwcheck.engine import verdict
from hwcheck.engine.causes import LOGIN_NODE
from hwcheck.engine.context import Context
from hwcheck.engine.job.checks import JOB
from hwcheck.engine.outcome import Outcome, failed, passed, unknown
from hwcheck.node.ranks.launching import NO_PYTHON, Launch
from hwcheck.node.system import slurm
from hwcheck.text import counted, shorten

# Outside an allocation, these ask for one.
QUEUEING = ("srun", "yhrun")
_SALLOC_STEP = "4294967290"
_ONLY_AN_EFFECT = re.compile(r"(?s)-{60,}\n(Primary job|\S+ detected that one).*?-{60,}\n")
_NOISE = re.compile(r"[-=*\s]*|.*(PMIX ERROR|_ERROR_LOG|Warning: Permanently added).*")


def reason_not_to_start(
    context: Context, launcher: Optional[str], queue: bool
) -> Optional[Outcome]:
    env = context.node.env
    if launcher in QUEUEING:
        if queue:
            return None
        if "SLURM_JOB_ID" not in env:
            return unknown(causes.NOT_IN_A_JOB, f"{launcher} would queue a job")
        if "SLURM_SCRIPT_CONTEXT" in env or env.get("SLURM_STEP_ID", _SALLOC_STEP) != _SALLOC_STEP:
            return unknown(causes.NOT_IN_A_JOB, f"{launcher} would start within a step or a prolog")
    elif launcher and "SLURM_JOB_ID" not in env:
        is_accepted = verdict.accepts_login_node(context.plan.tables.get("waive", []))
        if not is_accepted and slurm.is_login_node(context.node):
            return unknown(LOGIN_NODE, f"{launcher} would start its ranks on a login node")
    return None


def other_allocation(context: Context, ranks: int) -> Optional[Outcome]:
    """Returns a doubt if a job script's launch took its size from another allocation."""
    env, asked = context.node.env, context.plan.tables.get(JOB, {}).get("cpus")
    is_batch_job = "SLURMD_NODENAME" in env and "SLURM_STEP_ID" not in env
    if not asked or "SLURM_JOB_NODELIST" not in env or is_batch_job:
        return None

    def given(name: str) -> int:
        text = env.get(f"SLURM_{name}", "")
        return int(text) if text.isdecimal() else 0

    tasks = given("NTASKS") or given("JOB_NUM_NODES") * (given("NTASKS_PER_NODE") or 1)
    each = given("CPUS_PER_TASK") or 1
    if asked in (tasks * each, ranks * each):
        return None
    summary = f"the script asks for {asked} CPUs, and this allocation for {tasks * each}"
    return unknown(causes.OTHER_ALLOCATION, f"{summary}; {counted(ranks, 'rank')} started")


def judge_start(
    launch: Launch, launcher: str, wanted: Optional[int], starts_true: Callable[[], bool]
) -> Outcome:
    """`starts_true` tries the line on a program that cannot fail."""
    ranks, said = launch.ranks, gist(launch.said)
    ending = f"{launcher} {launch.exit.ending}" + (f": {said}" if said else "")
    if NO_PYTHON in launch.said:
        return unknown(causes.PROBE_FAILED, "a node has no Python for the probe")
    if "Traceback (most recent call last)" in launch.said:
        error = re.findall(r"\w*Error\b.*", launch.said)
        return unknown(causes.PROBE_FAILED, f"the probe crashed: {shorten(''.join(error[-1:]))}")
    count = f"{len(ranks)} of {wanted} ranks" if wanted else counted(len(ranks), "rank")
    started = f"{count} started on {hosts(rank.host for rank in ranks)}"
    is_short = not ranks or len(ranks) < (wanted or 0)
    stuck = [rank.host for rank in ranks if rank.is_late and not rank.library]
    if stuck:
        return unknown(causes.LAUNCH_LATE, f"{hosts(stuck)} hung while looking at the job's files")
    if is_short and (launch.exit.timed_out or any(rank.is_late for rank in ranks)):
        summary = f"{started if ranks else 'no rank started'} in {launch.seconds:.0f} s"
        return unknown(causes.LAUNCH_LATE, summary + (f": {said}" if said else ""))
    if any(rank.library for rank in ranks) and launch.exit.status != 0:
        return passed(started)  # An MPI that fails takes the other ranks along.
    if not ranks or launch.exit.status != 0:
        if launch.exit.status == 0 or launch.exit.timed_out or starts_true():
            return unknown(causes.PROBE_FAILED, f"{count} answered, and {ending}")
        return failed(causes.LAUNCHER_FAILED, ending, said=first_lines(launch.said))
    return _judge_number(launch, wanted) or passed(started, seconds=round(launch.seconds, 2))


def _judge_number(launch: Launch, wanted: Optional[int]) -> Optional[Outcome]:
    count, world = len(launch.ranks), max(rank.size or 0 for rank in launch.ranks)
    if world > count:
        return unknown(causes.PROBE_FAILED, f"the output of only {count} of {world} ranks arrived")
    if wanted and count != wanted:
        return failed(causes.WORLD_SIZE, f"{counted(count, 'rank')} started, not {wanted}")
    return None


def hosts(names: Iterable[str]) -> str:
    return nodeset.brief(set(names))


def first_lines(said: str) -> List[str]:
    """Returns as much of a launcher's output as is kept for evidence."""
    return [shorten(line) for line in said[:65536].splitlines() if line.strip()][:30]


def gist(said: str) -> str:
    """Returns the start of a launcher's complaint, where most name the fault, as one line."""
    said = _ONLY_AN_EFFECT.sub("", said[:65536])
    # Open MPI puts each message between rules, and what follows its first paragraphs is advice.
    boxed = re.search(r"(?s)-{60,}\n(.*?)\n(-{60,}|\nEither|\nPlease|\nThis )", said)
    lines = (line.strip() for line in (boxed.group(1) if boxed else said).splitlines())
    kept = dict.fromkeys(
        line for line in lines if not (line == "/bin/sh" or _NOISE.fullmatch(line))
    )
    return shorten(" ".join(" ".join(kept).split()), 300)
