"""What a launcher starts in the program's place, on each rank.

A trial answers what a run would measure there, and one rank of each node proves the sets. A run
counts the rank's program, and leaves the rank's record.
"""

import os
import re
import signal
import sys
from contextlib import closing, suppress
from functools import partial
from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from hwcheck import secrets, spec
from hwcheck.campaign import records, typed_json
from hwcheck.campaign.run import folder, launchers, methods, preflight
from hwcheck.campaign.run.preflight import Proof
from hwcheck.campaign.run.recorder import Recorder, RunRequest, Step
from hwcheck.campaign.run.settings import REFUSED, Console, Settings, described, status_of
from hwcheck.errors import InputError
from hwcheck.node import LiveNode, native, utf8_mode
from hwcheck.node.measure import meeting, run
from hwcheck.node.measure.keeper import SharedWatch
from hwcheck.node.measure.output import Output
from hwcheck.node.pmu.command_counters import Counters
from hwcheck.node.proc import child_process
from hwcheck.node.seam import change_folder
from hwcheck.text import printable

# With these, a check that imports mpi4py would take itself for a rank.
_OF_A_RANK = re.compile(r"PMIX?_|OMPI_|PALS_|FLUX_(?:TASK|PMI)|SLURM_(?:STEP_?ID|PROCID)")
_PR_SET_DUMPABLE = 4
_NO_PROOF = Proof("", {}, [], [], [])


class Split(NamedTuple):
    """How an earlier run split its events."""

    sets: Dict[str, List[str]]
    anchors: List[str]


class Request(NamedTuple):
    """What the ranks of one launch are told. With no `step` it is a trial.

    answers    the folder for their answers
    folder     the run's folder, and `began_ns` the file system's time when it was made
    recent     the folders of earlier runs; `after_cut` is as for a Survey
    variables  the names of those that the launcher was given, in its `working_folder`
    proofs     what each host has been shown to count, rank 0's first
    """

    launch: str
    answers: str
    settings: Dict[str, Any]
    labels: Dict[str, str]
    spec: Dict[str, Any]
    own_files: List[str]
    variables: List[str]
    working_folder: str
    splits: List[Split]
    recent: List[str]
    after_cut: bool
    proofs: Dict[str, Proof]
    step: Optional[Step] = None
    folder: str = ""
    began_ns: int = 0


class Answer(NamedTuple):
    """A rank's `record` as it is foreseen, or why it refuses.

    The one that proved its node's sets adds the `proof`, the events' `modes` and what it `said`.
    """

    host: str
    python: str = ""
    record: Optional[Dict[str, Any]] = None
    refusal: str = ""
    status: int = REFUSED
    proof: Optional[Proof] = None
    modes: Mapping[str, str] = {}
    said: Sequence[str] = ()


def main(request_path: str, *argv: str) -> int:
    """Returns the program's exit status, or dies of the signal that it died of."""
    try:
        child_process.raise_when_terminated()
        run.ignore_warnings()
        run.allow_many_files()
        rank = _Rank(typed_json.load(Request, request_path), argv)
        return rank.measure(rank.request.step) if rank.request.step else rank.try_out()
    except KeyboardInterrupt:
        return _die_of(signal.SIGINT)
    except child_process.Terminated as terminated:
        return _die_of(terminated.number)
    except Exception as error:
        said = printable(secrets.known().hide(described(error)))
        os.write(2, os.fsencode(f"hwcheck on {os.uname().nodename}: {said}\n"))
        return status_of(error)
    finally:
        child_process.die_when_signalled()


def start() -> None:
    utf8_mode.enter()
    sys.exit(main(*sys.argv[2:]))


class _Rank:
    def __init__(self, request: Request, argv: Sequence[str]) -> None:
        self.request = request
        self._node = node = LiveNode()
        self._settings = Settings(**request.settings)
        self._rank = launchers.rank_in(node.env)._replace(launch=request.launch)
        secrets.known().learn_spec(request.spec)
        self._tables = preflight.tables_for(node, spec.Spec(request.spec))
        self._tables.pop(preflight.LAUNCH_AREA, None)
        # srun and Open MPI also look for a bare name in the working folder.
        is_here = "/" not in argv[0] and not node.which(argv[0]) and node.which(f"./{argv[0]}")
        self._argv = [f"./{argv[0]}" if is_here else argv[0], *argv[1:]]
        secrets.known().hide_words(argv)

    def try_out(self) -> int:
        answer = Answer(self._node.name, sys.executable)
        try:
            preflight.vet_command(self._node, self._argv)
            recorder = self._recorder(_NO_PROOF)
            now = recorder.survey(self._earlier(), self.request.after_cut)
            answer = answer._replace(record=recorder.foreseen(now, {}, self._rank))
        except InputError as error:
            answer = answer._replace(refusal=str(error), status=status_of(error))
        met = meeting.attend(f"hwcheck-{self.request.launch}-{self._node.name}")
        with closing(met):
            if isinstance(met, meeting.Line):
                self._send(answer)
                # It sleeps through the proof, which needs a quiet node and all of the job's CPUs.
                met.send(self._node.allowed_cpus())
                met.receive()
            else:
                expected = launchers.ranks_here(self._node.env)
                others = meeting.gather(met, expected and expected - 1)
                cpus = [cpu for line in others for cpu in line.receive() or ()]
                os.sched_setaffinity(0, [*cpus, *self._node.allowed_cpus()])
                self._send(answer if answer.refusal else self._prove(answer))
        return 0

    def measure(self, step: Step) -> int:
        node, request = self._node, self.request
        preflight.vet_command(node, self._argv)
        proof = request.proofs.get(node.name) or next(iter(request.proofs.values()))
        library = self._tables.get("papi", {}).get("library")

        def counters(shared: bool) -> Counters:
            with closing(
                methods.named(proof.source if step.events else "none", node, library)
            ) as way:
                return way.counters(step.events).only(shared)

        name, ranks_here = f"hwcheck-{request.launch}", launchers.ranks_here(node.env)
        watch = SharedWatch(node, name, ranks_here, partial(counters, True))
        recorder, own = self._recorder(proof), counters(False)
        now = recorder.survey(self._earlier(), request.after_cut)
        # A user has too few inotify instances for every rank to take one.
        launch = self._launch()._replace(
            env={**node.env, "HWCHECK_SET": step.label},
            watched=[] if self._rank.number else now.folders,
            results=os.path.realpath(os.path.join(request.folder, "../..")),
        )
        result = run.measure(node, launch, own, Output(request.folder, 0, False), watch)
        is_last = "node_wide" in result.measured and not result.measured["status"]
        if is_last and node.name not in request.proofs:
            # The launcher has chosen another node than in the trial.
            answer = self._prove(Answer(node.name))
            self._send(answer)
            recorder = self._recorder(answer.proof or proof)
        content = {
            **recorder.heading(step, self._rank),
            **recorder.outcome(now, result, request.began_ns),
            "machine": node.read("/proc/sys/kernel/random/boot_id") or node.name,
        }
        folder.write_json(records.rank_path(request.folder, self._rank.number), content)
        return _die_of(result.killed_by) if result.killed_by else int(content["status"])

    def _launch(self) -> run.Launch:
        spot = None if self._settings.allow_launcher else partial(launchers.seen_in, self._rank)
        return run.Launch(self._argv, self._node.env, 1, None, spot)

    def _recorder(self, proof: Proof) -> Recorder:
        labels, own = self.request.labels, self.request.own_files
        return Recorder(self._node, RunRequest(self._launch(), labels, proof, False, own))

    def _earlier(self) -> List[records.Record]:
        paths = (records.rank_path(each, self._rank.number) for each in self.request.recent)
        return list(map(records.load, filter(os.path.exists, paths)))

    def _prove(self, answer: Answer) -> Answer:
        """Returns the answer with this node's proof, or with the reason that there is none."""
        said: List[str] = []
        console = Console(lambda line: said.append(f"hwcheck: {printable(line)}\n"), said.append)
        recorder = self._recorder(_NO_PROOF)
        blank = records.from_json(recorder.foreseen(recorder.survey([], True), {}, self._rank), "")
        earlier = [blank._replace(rotation=s.sets, anchors=s.anchors) for s in self.request.splits]
        for name in filter(_OF_A_RANK.match, set(os.environ).difference(self.request.variables)):
            del os.environ[name]
        with suppress(OSError):  # The spec's paths start there.
            change_folder(self.request.working_folder)
        try:
            node = LiveNode()
            method, proof = preflight.prove(
                node, self._settings, self._tables, lambda: earlier, console
            )
            with closing(method):
                answer = answer._replace(proof=proof, modes=method.modes(proof.sets))
        except (InputError, OSError) as error:
            answer = answer._replace(refusal=described(error))
        return answer._replace(said=list(map(secrets.known().hide, said)))

    def _send(self, answer: Answer) -> None:
        hidden = answer._replace(refusal=secrets.known().hide(answer.refusal))
        path = os.path.join(self.request.answers, f"{os.urandom(8).hex()}.json")
        folder.write_json(path, typed_json.plain(hidden))


def _die_of(number: int) -> int:
    """Ends this process by the signal, which the launcher reports, and leaves no core file."""
    native.try_prctl(_PR_SET_DUMPABLE, 0)
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    return 128 + number
