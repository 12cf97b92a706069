"""What launchers tell the ranks that they start, and how a running launcher is recognised."""

import os
import re
from typing import Mapping, NamedTuple, Optional, Sequence

from hwcheck.node.proc import procfs
from hwcheck.shell.program_names import INTERPRETERS, launcher, without_version

# The rank, the number of ranks and the launch. mpirun inside a job also has Slurm's, for itself.
_RANK_VARIABLES = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid")),
    ("PMI_RANK", "PMI_SIZE", ("PALS_APID",)),
    ("PALS_RANKID", "PALS_WORLD_SIZE", ("PALS_APID",)),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE", ("FLUX_JOB_ID",)),
    ("JSM_NAMESPACE_RANK", "JSM_NAMESPACE_SIZE", ("PMIX_NAMESPACE",)),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ("SLURM_JOB_ID", "SLURM_STEP_ID")),
)
_RANKS_HERE = (
    *("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"),
    *("PALS_LOCAL_SIZE", "JSM_NAMESPACE_LOCAL_SIZE"),
)
_PARENT, _START_TIME = 4, 22


class Rank(NamedTuple):
    """`launch` tells this launch from others, and is empty if the launcher gives it no id."""

    number: int = 0
    size: int = 1
    launch: str = ""


def rank_in(env: Mapping[str, str]) -> Rank:
    """Returns the rank that the variables give, or rank 0 of 1."""
    found = []
    for rank, size, launch in _RANK_VARIABLES:
        words = (env.get(name, "") for name in (rank, size))
        numbers = [int(word) for word in words if word.isdecimal() and len(word) < 8]
        if len(numbers) == 2 and numbers[0] < numbers[1]:
            found.append(Rank(numbers[0], numbers[1], ".".join(env[n] for n in launch if n in env)))
    if not found:
        return Rank()
    # PMI has no id of its own. A Slurm step is the launch only if it has just these ranks.
    ids = (each.launch for each in found if each.launch and each.size == found[0].size)
    return found[0]._replace(launch=next(ids, ""))


def ranks_here(env: Mapping[str, str]) -> Optional[int]:
    """Returns how many of the launch's ranks run on this node, or None if that is not told."""
    size = rank_in(env).size
    told = [env[name] for name in _RANKS_HERE if name in env]
    if env.get("SLURM_STEP_NUM_TASKS") == str(size) and env.get("SLURM_NODEID", "").isdecimal():
        place = int(env["SLURM_NODEID"])
        # As in 128(x3),64.
        groups = re.findall(r"(\d+)(?:\(x(\d+)\))?", env.get("SLURM_STEP_TASKS_PER_NODE", ""))
        for ranks, nodes in groups:
            told += [ranks] if 0 <= place < int(nodes or 1) else []
            place -= int(nodes or 1)
    numbers = (int(word) for word in told if word.isdecimal() and 0 < int(word) <= size)
    return 1 if size == 1 else next(numbers, None)


def starter(rank: Rank) -> str:
    """Returns PID@START of the process that started this node's ranks, or "" if it is hidden."""
    pid = os.getppid()
    while pid > 1 and rank_in(procfs.environment(pid)) == rank:
        pid = procfs.stat(pid, _PARENT)
    return f"{pid}@{procfs.stat(pid, _START_TIME)}" if pid > 1 else ""


def seen_in(own: Rank, program: str, words: Sequence[str], env: Mapping[str, str]) -> Optional[str]:
    """Returns the launcher that a running process is, or was started by."""
    is_script = len(words) > 1 and without_version(words[0]) in INTERPRETERS
    name = launcher(words[1:] if is_script else words) or launcher([program, *words[1:]])
    rank = rank_in(env)
    is_rank = rank.size > 1 and rank[:2] != own[:2]
    return name or (f"a launcher of {rank.size} ranks" if is_rank else None)
