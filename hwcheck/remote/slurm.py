"""Reaches every node of an allocation with one srun, or asks Slurm for an allocation."""

import os
import time
from contextlib import closing
from typing import Dict, Iterator, List, Tuple

from hwcheck import nodeset
from hwcheck.engine import reach
from hwcheck.engine.outcome import Fix, unknown
from hwcheck.errors import InputError
from hwcheck.model import MAX_NODES
from hwcheck.remote import launcher
from hwcheck.remote.call import Call, Reply
from hwcheck.remote.route import Route, words
from hwcheck.remote.transcript import Transcript
from hwcheck.remote.watcher import Watcher
from hwcheck.text import shorten

# A job's own geometry and streams would otherwise be those of our step too.
_INHERITED = (
    "SLURM_NTASKS",
    "SLURM_NPROCS",
    "SLURM_CPUS_PER_TASK",
    "SRUN_CPUS_PER_TASK",
    "SLURM_TRES_PER_TASK",
    "SLURM_DISTRIBUTION",
    "SLURM_HOSTFILE",
    "SLURM_CPU_BIND",
    "SLURM_LABELIO",
    "SLURM_UNBUFFEREDIO",
    "SLURM_STD",
    "SINFO_",
)
_STEP = ("--input=all", "--kill-on-bad-exit=0", "--wait=0", "--mpi=none", "--cpu-bind=none")
# srun would wait for a node in one of these states until somebody mends it.
_OUT_OF_SERVICE = ("down", "drain", "fail", "future", "inval", "unknown")
_SECONDS_TO_RELEASE = 15
# A node that was just resumed counts as not responding until Slurm has pinged it.
_SECONDS_FOR_A_PING = 5


def allocation() -> List[str]:
    """Returns the nodes of the job that this process belongs to, if any."""
    nodes = os.environ.get("SLURM_JOB_NODELIST")
    return nodeset.expand(nodes) if nodes and os.environ.get("SLURM_JOB_ID") else []


def ask(
    route: Route, named: List[str], call: Call, watcher: Watcher, again: bool = False
) -> Iterator[Reply]:
    """`again` says that these are some of the nodes that the route has just reached."""
    launcher.need_program("srun", "--via slurm")
    held = allocation()
    if held:
        outside = set(named).difference(held)
        obstacles = {name: "it is not in this allocation" for name in named if name in outside}
    else:
        obstacles = _out_of_service(named, call.seconds)
    for name, why in obstacles.items():
        fix = Fix(user="Leave it out, or reach it with --via ssh.")
        yield Reply(name, failure=unknown(reach.UNREACHABLE, why, fix))
    nodes = [name for name in named or held if name not in obstacles]
    if named and not nodes:
        return
    watcher.expect([*obstacles, *nodes])
    options = [*_options(nodes, bool(held), call), *words(route.slurm_args or "", "--slurm-args")]
    if again:
        # The user's options were for all the nodes, and another job may have taken these since.
        options += _geometry(nodes) + ([] if held else [f"--immediate={int(call.seconds) + 1}"])
    # If the user's options start several tasks on a node, only the first answers.
    script = '[ "${SLURM_LOCALID:-0}" = 0 ] || exit 0; ' + call.script(
        route.python, "$SLURMD_NODENAME", "" if nodes else "$SLURM_STEP_NODELIST"
    )
    command = ["srun", *options, "/bin/sh", "-c", script]
    yield from _Step(nodes, call, watcher, may_queue=not held).answers(command)


def _options(nodes: List[str], inside_a_job: bool, call: Call) -> List[str]:
    options = ["--job-name=hwcheck", "--ntasks-per-node=1", *_STEP, *_geometry(nodes)]
    if not inside_a_job:
        options.append(f"--time={int(call.seconds // 60) + 2}")
    return options


def _geometry(nodes: List[str]) -> List[str]:
    size, names = len(nodes), nodeset.fold_for_slurm(nodes)
    return [f"--nodelist={names}", f"--nodes={size}", f"--ntasks={size}"] if nodes else []


def _environment() -> Dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
    # The same as --overlap, which Slurm before 20.11 would refuse.
    return dict(kept, SLURM_OVERLAP="1") if allocation() else kept


def _out_of_service(named: List[str], seconds: float) -> Dict[str, str]:
    if not named:
        return {}
    try:
        states = _settled_states(named, seconds)
    except OSError as error:
        return dict.fromkeys(named, str(error))
    obstacles = {}
    for name in named:
        state, reason = states.get(name, ("", ""))
        if not state:
            obstacles[name] = "Slurm has no such node in any partition"
        elif state.startswith(_OUT_OF_SERVICE) or state.endswith("*"):
            obstacles[name] = f"Slurm says it is {state}: {shorten(reason)}"
    return obstacles


def _settled_states(named: List[str], seconds: float) -> Dict[str, Tuple[str, str]]:
    """Returns each node's state and its reason."""
    deadline = time.monotonic() + min(seconds, _SECONDS_FOR_A_PING)
    while True:
        rows = ([*line.split(None, 2), "", "", ""] for line in sinfo("%N %T %E", seconds))
        states = {row[0]: (row[1], row[2].strip()) for row in rows}
        own = (states[name][0] for name in named if name in states)
        in_doubt = any(
            state.endswith("*") and not state.startswith(_OUT_OF_SERVICE) for state in own
        )
        if not in_doubt or time.monotonic() > deadline:
            return states
        time.sleep(1)


def sinfo(columns: str, seconds: float) -> List[str]:
    """Returns a line for each node in each partition. Raises OSError."""
    try:
        launcher.need_program("sinfo", "--via slurm")
    except InputError as error:
        raise OSError(str(error)) from None
    query = ["sinfo", "--all", "--noheader", "--Node", f"--format={columns}"]
    return launcher.output_of(query, seconds, _environment()).splitlines()


class _Step:
    def __init__(self, nodes: List[str], call: Call, watcher: Watcher, may_queue: bool) -> None:
        self._pending = dict.fromkeys(nodes)
        self._known = bool(nodes)
        self._call = call
        self._watcher = watcher
        self._transcript = Transcript(call.token, MAX_NODES)
        # Time in the queue is not the nodes' time.
        self._deadline = None if may_queue else time.monotonic() + call.seconds
        self._told = False

    def answers(self, command: List[str]) -> Iterator[Reply]:
        transcript, late = self._transcript, None
        program, env = self._call.program, _environment()
        srun = launcher.Launched(command, program, transcript, env, _SECONDS_TO_RELEASE)
        with closing(srun):
            for _ in srun.steps():
                self._follow_the_start()
                yield from self._finished()
                if (self._known and not self._pending) or transcript.flooded:
                    srun.wait(2)
                    break
                if self._deadline is not None and time.monotonic() > self._deadline:
                    late = self._call.seconds
                    break
        if not self._known:
            said = launcher.gist(transcript.errors) or "srun gave no reason"
            raise InputError(f"Slurm started nothing: {said}")
        for name in self._pending:
            yield transcript.answer(name, name, late)

    def _follow_the_start(self) -> None:
        parts = self._transcript.parts
        if parts and self._deadline is None:
            self._deadline = time.monotonic() + self._call.seconds
        if not self._known:
            nodes = next(filter(None, (part.marks.get("shell") for part in parts.values())), None)
            if nodes:
                self._known, self._pending = True, dict.fromkeys(nodeset.expand(nodes))
                self._watcher.expect(list(self._pending))
        if not self._told and b"queued and waiting" in self._transcript.errors:
            self._told = True
            self._watcher.notice("waiting in Slurm's queue; Ctrl-C gives up")

    def _finished(self) -> Iterator[Reply]:
        parts = self._transcript.parts
        heard = ((name, parts[name]) for name in self._pending if name in parts)
        for name in [name for name, part in heard if part.over or "exited" in part.marks]:
            del self._pending[name]
            # No login is involved, and a task prolog may print what it likes.
            yield self._transcript.answer(name, name)._replace(noise="")
