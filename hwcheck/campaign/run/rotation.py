"""Runs a command through its sets, and keeps a record of each run."""

import contextlib
import os
from typing import Any, Dict, List, Sequence, Set, Tuple

from hwcheck import secrets
from hwcheck.campaign import identity, likeness, records
from hwcheck.campaign.audit import disturbances
from hwcheck.campaign.audit.merge import BASELINE
from hwcheck.campaign.run import folder, launchers
from hwcheck.campaign.run.methods import Method
from hwcheck.campaign.run.recorder import Recorder, RunRequest, Step
from hwcheck.errors import InputError
from hwcheck.node import Node
from hwcheck.node.measure import run
from hwcheck.node.measure.output import Output
from hwcheck.node.measure.whole_node import OwnWatch, Watch
from hwcheck.node.pmu.command_counters import Counters
from hwcheck.node.proc import child_process
from hwcheck.secrets import HIDDEN
from hwcheck.text import listed

# In a program's own output, a shorter value or a number is more likely a result than a secret.
_MIN_MASKED = 8
_RECENT_RUNS_PER_SET = 2
_WARM_UP = Step("warmup", [], 1)


def recent(done: Sequence[records.Record]) -> List[records.Record]:
    """Returns the last runs of each set, oldest first. They show which files the command uses."""
    kept: List[records.Record] = []
    for record in reversed(done):
        if sum(each.set == record.set for each in kept) < _RECENT_RUNS_PER_SET:
            kept.insert(0, record)
    return kept


class Rotation:
    """`ending` is the signal that asked it to end during the last run, or 0."""

    def __init__(
        self, node: Node, configuration: folder.Configuration, request: RunRequest, method: Method
    ) -> None:
        self.node = node
        self.configuration = configuration
        self.request = request
        self.method = method
        self.ending = 0
        self._secrets = secrets.known()
        self._launch, self._proof = request.launch, request.proof
        self._recorder = Recorder(node, request)
        self._recent: List[records.Record] = []
        self._after_cut = False

    def steps(self, repeats: int, baselines: int) -> List[Step]:
        """Returns the runs round by round, so that a drifting machine affects all sets alike."""
        steps = []
        for repeat in range(1, max(repeats, baselines) + 1):
            steps += [Step(BASELINE, [], repeat)] if repeat <= baselines else []
            if repeat <= repeats:
                steps += [Step(label, own, repeat) for label, own in self._proof.sets.items()]
        return steps

    def resume(self) -> List[records.Record]:
        """Returns the runs that are done. Refuses a folder that holds other work."""
        done = disturbances.done(self.configuration.records())
        self._after_cut = self.configuration.has_run_since(done)
        if done:
            sets, now = self._proof.sets, self._recorder.survey(done, self._after_cut)
            changes = self._changes(done, now, self._modes(), is_adding=False)
            changes += [
                f"the events of set {record.set}"
                for record in done
                if record.events != sets.get(record.set, record.events)
            ]
            if now.stdin == identity.STREAM:
                changes.append("standard input may, since a pipe cannot be compared: use < FILE")
            self._refuse(changes)
        self._recent = recent(done)
        return done

    def warm_up(self) -> records.Record:
        """Runs the command once. Its output is kept, and its record is not."""
        return self.perform(_WARM_UP)

    def perform(self, step: Step) -> records.Record:
        """Raises OSError, InputError or Terminated, and then leaves no record."""
        method = self.method if step.events else Method()
        counters = method.counters(step.events)
        now = self._recorder.survey(self._recent, self._after_cut)
        if step.repeat:
            self._refuse(self._changes(self._recent, now, counters.modes(), is_adding=True))
        path, content = self._claim(step), self._recorder.heading(step, self._rank_of(step))
        with Output(path, self._launch.copies, self.request.echo) as output:
            try:
                content.update(self._measure(step, path, counters, now, output))
                record = self._finished(content, path)
                if disturbances.is_done(record):
                    method.collect(path)
                if step is not _WARM_UP:
                    folder.write_json(os.path.join(path, records.RECORD), content)
            finally:
                output.wait_for_reader()
                for line in output.traced_commands():
                    self._secrets.learn_text(line)
                output.publish(self._masked(), HIDDEN.encode())
                output.keep_in_background()
        self._after_cut = step is _WARM_UP or not disturbances.is_done(record)
        if not self._after_cut:
            self._recent = recent([*self._recent, record])
        return record

    def perform_as_prefix(self, step: Step) -> Tuple[records.Record, List[str]]:
        """Returns the record, and how it differs from the run before it. Rank 0 looks for all."""
        is_first = self._rank_of(step).number == 0
        with contextlib.suppress(InputError, OSError):  # A prefix always runs.
            self._recent = self.configuration.latest() if is_first else []
            self._after_cut = is_first and self.configuration.has_run_since(self._recent)
        earlier = list(filter(disturbances.is_done, self._recent))
        record = self.perform(step)
        return record, likeness.changes(earlier, record, [*earlier, record])

    def _rank_of(self, step: Step) -> launchers.Rank:
        return launchers.Rank() if step.repeat else launchers.rank_in(self.node.env)

    def _claim(self, step: Step) -> str:
        rank = self._rank_of(step)
        return self.configuration.claim(step.label, rank.number if rank.size > 1 else None)

    def _modes(self) -> Dict[str, str]:
        return self.method.modes(self._proof.sets)

    def _foreseen(self, now: identity.Survey, modes: Dict[str, str]) -> records.Record:
        return records.from_json(self._recorder.foreseen(now, modes, launchers.Rank()), "")

    def _launch_of(self, step: Step, path: str, watched: List[str]) -> run.Launch:
        variables = self.method.variables(step.events, path) if step.events else {}
        env = {**self.node.env, **variables, "HWCHECK_SET": step.label}
        # A user has too few inotify instances for every rank to take one.
        return self._launch._replace(
            env=env,
            watched=[] if self._rank_of(step).number else watched,
            results=os.path.realpath(self.configuration.campaign),
        )

    def _watch(self) -> Watch:
        return OwnWatch(self.node)

    def _finished(self, content: Dict[str, Any], path: str) -> records.Record:
        return records.from_json(content, path)

    def _measure(
        self, step: Step, path: str, counters: Counters, now: identity.Survey, output: Output
    ) -> Dict[str, Any]:
        """Returns the part of a record that comes of running the command."""
        launch, began_ns = self._launch_of(step, path, now.folders), os.stat(path).st_ctime_ns
        result = run.measure(self.node, launch, counters, output, self._watch())
        self.ending = result.ending
        if result.ending and result.measured["status"] == 128 + result.ending:
            raise child_process.Terminated(result.ending)
        if output.error:
            raise output.error
        return self._recorder.outcome(now, result, began_ns)

    def _changes(
        self,
        earlier: Sequence[records.Record],
        now: identity.Survey,
        modes: Dict[str, str],
        is_adding: bool,
    ) -> List[str]:
        """Returns a phrase for each way in which a run that started now would differ."""
        coming = self._foreseen(now, modes)
        old = [record for record in earlier if not record.identity]
        # Such a campaign, once finished, may be merged again on any machine.
        lenient = [] if is_adding else old
        found = likeness.changes([r for r in earlier if r not in lenient], coming, earlier)
        found += likeness.changes(lenient, coming, earlier, anywhere=True)
        return found + (now.modified_since(max(record.ended for record in old)) if old else [])

    def _refuse(self, changes: List[str]) -> None:
        if changes:
            other = "command" if changes[0].startswith(likeness.COMMAND) else "kind of run"
            raise InputError(
                f"{self.configuration.path} has results of another {other}. What differs: "
                f"{listed(list(dict.fromkeys(changes)), 5)}. They are kept. Give this run another "
                "--label or --results, or move that folder away"
            )

    def _masked(self) -> Set[bytes]:
        long = (value for value in self._secrets.values if len(value) >= _MIN_MASKED)
        return {os.fsencode(value) for value in long if value.strip("0123456789.,+-eE")}
