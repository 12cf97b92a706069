"""The jobs on a node, and the node as Slurm's controller sees it."""

import glob
import os
import re
import socket
from typing import Any, Iterator, NamedTuple

from .hwcheck_system import Refusal, attempt, read_text

# What a scheduler keeps running beside each job. Slurm's own is in `local_jobs`.
JOB_KEEPERS = {"sge_shepherd": "Grid Engine", "condor_starter": "HTCondor"}
# Daemons whose children are jobs.
JOB_PARENTS = {"pbs_mom": "PBS", "sbatchd": "LSF"}
# The states of a job that has processes on its nodes, or is about to.
LIVE_STATES = "running,suspended,stopped,completing,configuring"
USUAL_CONFIGS = ("/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf")

# The reason is the only record of a drain, so it outlives the controller and a diskless node.
WAITING = "hwcheck rollout: waiting for jobs"
CHANGING = "hwcheck rollout: being changed"
OUR_REASON = r"hwcheck rollout: (waiting for jobs|being changed|failed \([^()]*\))"


class Process(NamedTuple):
    pid: str
    parent: str
    program: str
    as_root: bool


def processes(proc: str = "/proc") -> Iterator[Process]:
    for path in glob.glob(f"{proc}/[0-9]*"):
        try:
            status = read_text(f"{path}/status") or ""
            parent, uid = re.findall(r"^(?:PPid|Uid):\s+(\d+)", status, re.MULTILINE)
            # Only root's count, since any user can give a process any name.
            program = _program(path, status) if uid == "0" else ""
        except (OSError, ValueError):
            continue  # it has ended, or is the kernel's
        yield Process(os.path.basename(path), parent, program, uid == "0")


def _program(path: str, status: str) -> str:
    try:
        return re.sub(r" \(deleted\)$", "", os.readlink(f"{path}/exe"))
    except PermissionError:
        return status.split()[1]  # its name


def _strings(path: str) -> "list[str]":
    try:
        return (read_text(path) or "").split("\0")
    except OSError:
        return []


def local_jobs(proc: str = "/proc") -> "list[str]":
    """Returns the jobs that have a process here, such as "Slurm job 17". No scheduler is asked."""
    found: set[str] = set()
    running = list(processes(proc))
    names = {process.pid: os.path.basename(process.program) for process in running}
    for process in running:
        name, parent = names[process.pid], names.get(process.parent, "")
        if name.startswith("slurmstepd"):
            # Under cgroup v2, one with no job in its title runs for ever.
            title = " ".join(_strings(f"{proc}/{process.pid}/cmdline"))
            found.update(f"Slurm job {job}" for job in re.findall(r"\[(\d+)[.+\]]", title))
        elif name in JOB_KEEPERS:
            found.add(f"a job of {JOB_KEEPERS[name]}")
        elif parent in JOB_PARENTS and not process.as_root:
            found.add(f"a job of {JOB_PARENTS[parent]}")
    return sorted(found)


class State(NamedTuple):
    flags: "frozenset[str]"
    reason: str

    @property
    def in_service(self) -> bool:
        """Whether Slurm may start a job on it. Only then has it no reason to overwrite."""
        return not self.flags & {"DRAIN", "DOWN", "FAIL"}

    @property
    def in_use(self) -> bool:
        return bool(self.flags & {"ALLOCATED", "MIXED", "COMPLETING"})

    @property
    def ours(self) -> bool:
        return "DRAIN" in self.flags and bool(re.fullmatch(OUR_REASON, self.reason))


def parse_state(text: str) -> State:
    """Returns the state in the answer of `scontrol show node`."""
    state = re.search(r"^ +State=(\S+)", text, re.MULTILINE)
    if not state:
        raise Refusal(f"scontrol gave no state: {text.strip()[:200]}")
    reason = re.search(r"^ +Reason=(.*?)(?: \[[^\[\]]*@[^\[\]]*\])?$", text, re.MULTILINE)
    # Older releases add signs, as in DOWN* and IDLE~+DRAIN.
    return State(
        frozenset(re.findall("[A-Z_]+", state.group(1))), reason.group(1) if reason else ""
    )


class Slurm(NamedTuple):
    """How to reach the controller. `names` are this machine's there: one for each slurmd."""

    bin: str
    config: str
    names: "list[str]"

    def ask(self, program: str, *words: str) -> str:
        # An admin's SQUEUE_USERS or SLURM_CLUSTERS would hide jobs.
        clean = ["env", "-i", *([f"SLURM_CONF={self.config}"] if self.config else [])]
        status, output = attempt(["timeout", "60", *clean, f"{self.bin}/{program}", *words])
        if status:
            said = output.strip().rpartition("\n")[2] or "no answer within a minute"
            raise Refusal(f"{self.bin}/{program} {' '.join(words)}: {said}")
        return output

    def states(self) -> "dict[str, State]":
        return {
            n: parse_state(self.ask("scontrol", "--all", "show", "node", n)) for n in self.names
        }

    def jobs(self, *options: str) -> "list[str]":
        words = ["--all", "--noheader", f"--states={LIVE_STATES}", "--format=%A", *options]
        ids = re.findall(r"^\d+$", self.ask("squeue", *words), re.MULTILINE)
        return [f"Slurm job {job}" for job in ids]

    def update(self, name: str, state: str, reason: str = "") -> None:
        because = [f"Reason={reason}"] if reason else []
        self.ask("scontrol", "update", f"NodeName={name}", f"State={state}", *because)


def _option(words: "list[str]", letter: str) -> str:
    """Returns the value of one of slurmd's options, given as -N x, -Nx or -DN x."""
    for word, following in zip(words, [*words[1:], ""]):
        match = re.fullmatch(f"-[bcDhMsvZ]*{letter}(.*)", word)
        if match:
            return match.group(1) or following
    return ""


def _in_a_container(pid: str) -> bool:
    """Whether it is in another PID namespace than ours. Its scontrol is then not ours to run."""
    try:
        return not os.path.samefile(f"/proc/{pid}/ns/pid", "/proc/self/ns/pid")
    except OSError:
        return False


def find_slurm(usual_bin: str) -> Slurm:
    """Returns what the running slurmd uses. With none, `names` is empty; "" is a name not given."""
    folder, config, names = usual_bin, "", set()
    for daemon in processes():
        is_slurmd = os.path.basename(daemon.program) in ("slurmd", "slurmd-wlm")  # Debian's
        if is_slurmd and not _in_a_container(daemon.pid):
            words = _strings(f"/proc/{daemon.pid}/cmdline")
            variables = dict(v.partition("=")[::2] for v in _strings(f"/proc/{daemon.pid}/environ"))
            config = _option(words, "f") or variables.get("SLURM_CONF", "")
            beside = os.path.normpath(os.path.join("/", daemon.program, "../../bin"))
            folder = beside if os.path.exists(f"{beside}/scontrol") else folder
            names.add(_option(words, "N"))
    return Slurm(folder, config, sorted(names))


def _aliases(slurm: Slurm) -> "list[str]":
    lines = slurm.ask("scontrol", "show", "aliases").splitlines()
    return [name for line in lines if ":" not in line for name in line.split()]


def with_names(slurm: Slurm) -> Slurm:
    """Returns it with the name that Slurm gives a slurmd that has none, or that is stopped."""
    names = set(slurm.names)
    if "" in names:  # a dynamic node is not in slurm.conf
        names.update(_aliases(slurm) or [socket.gethostname().partition(".")[0]])
    elif not names and any(map(os.path.exists, USUAL_CONFIGS)):
        names.update(_aliases(slurm))
    return slurm._replace(names=sorted(names - {""}))


def inside_a_job() -> bool:
    """Whether this process is part of a job, by descent or as pam_slurm_adopt makes it."""
    running = {process.pid: process for process in processes()}
    process = running.pop(str(os.getpid()), None)
    while process and not os.path.basename(process.program).startswith("slurmstepd"):
        process = running.pop(process.parent, None)
    groups = read_text("/proc/self/cgroup") or ""
    return bool(process or re.search(r"slurmstepd\.scope/|/slurm.*/job_\d", groups))


def survey(usual_bin: str) -> "dict[str, Any]":
    """Returns what a rollout plans by. `held` is the reason of an earlier rollout's drain."""
    daemons, jobs = find_slurm(usual_bin), local_jobs()
    found = {"jobs": jobs, "inside": bool(jobs) and inside_a_job()}
    try:
        slurm = with_names(daemons)
        states = slurm.states().values()
    except Refusal as error:  # with no slurmd, no job can start
        return {**found, "trouble": str(error) if daemons.names else ""}
    return {
        **found,
        "jobs": jobs or ["a job of Slurm"] * any(state.in_use for state in states),
        "slurm": dict(slurm._asdict()) if slurm.names else None,
        # Of several, WAITING sorts last, so a change that was begun is not overlooked.
        "held": min((state.reason for state in states if state.ours), default=""),
    }
