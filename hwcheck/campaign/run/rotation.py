"""Runs a command through its sets, and keeps a record of each run."""

import contextlib
import os
import resource
from typing import Any, Dict, List, NamedTuple, Sequence, Set, Tuple

from hwcheck import __version__, secrets
from hwcheck.campaign import identity, likeness, records
from hwcheck.campaign.audit import disturbances
from hwcheck.campaign.audit.merge import BASELINE
from hwcheck.campaign.run import folder, launchers
from hwcheck.campaign.run.methods import Method
from hwcheck.campaign.run.preflight import Proof
from hwcheck.errors import InputError
from hwcheck.node import Node
from hwcheck.node.measure import run, standard_input
from hwcheck.node.measure.output import Output
from hwcheck.node.pmu.command_counters import Counters, count
from hwcheck.node.proc import child_process
from hwcheck.node.system import facts
from hwcheck.secrets import HIDDEN
from hwcheck.text import listed

# In a program's own output, a shorter value or a number is more likely a result than a secret.
_MIN_MASKED = 8
_RECENT_RUNS_PER_SET = 2


class Step(NamedTuple):
    """One run. A `repeat` of 0 is a prefix's, which is never taken for done."""

    label: str
    events: List[str]
    repeat: int


_WARM_UP = Step("warmup", [], 1)


class RunRequest(NamedTuple):
    """`own_files` are the spec and hwcheck itself."""

    launch: run.Launch
    labels: Dict[str, str]
    proof: Proof
    echo: bool
    own_files: List[str]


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
        self._hardware = _hardware(node)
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
        done = list(filter(disturbances.is_done, self.configuration.records()))
        done.sort(key=lambda record: record.started)
        self._after_cut = self.configuration.has_run_since(done)
        if done:
            sets, now = self._proof.sets, self._identity(done)
            modes = {n: m for own in sets.values() for n, m in self._modes(own).items()}
            changes = self._changes(done, now, modes, is_adding=False)
            changes += [
                f"the events of set {record.set}"
                for record in done
                if record.events != sets.get(record.set, record.events)
            ]
            if now.stdin == identity.STREAM:
                changes.append("standard input may, since a pipe cannot be compared: use < FILE")
            self._refuse(changes)
        for record in done:
            self._remember(record)
        return done

    def warm_up(self) -> records.Record:
        """Runs the command once. Its output is kept, and its record is not."""
        return self.perform(_WARM_UP)

    def perform(self, step: Step) -> records.Record:
        """Raises OSError, InputError or Terminated, and then leaves no record."""
        method = self.method if step.events else Method()
        counters = method.counters(step.events)
        now = self._identity(self._recent)
        if step.repeat:
            self._refuse(self._changes(self._recent, now, counters.modes(), is_adding=True))
        rank = launchers.Rank() if step.repeat else launchers.rank_in(self.node.env)
        path = self.configuration.claim(step.label, rank.number if rank.size > 1 else None)
        content = self._heading(step, method.name, rank)
        with Output(path, self._launch.copies, self.request.echo) as output:
            try:
                content.update(self._measure(step, path, method, counters, now, output))
                record = records.from_json(content, path)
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
            self._remember(record)
        return record

    def perform_as_prefix(self, step: Step) -> Tuple[records.Record, List[str]]:
        """Returns the record, and how it differs from the run before it. Rank 0 looks for all."""
        is_first = launchers.rank_in(self.node.env).number == 0
        with contextlib.suppress(InputError, OSError):  # A prefix always runs.
            self._recent = self.configuration.latest() if is_first else []
            self._after_cut = is_first and self.configuration.has_run_since(self._recent)
        earlier = list(filter(disturbances.is_done, self._recent))
        record = self.perform(step)
        return record, likeness.changes(earlier, record, [*earlier, record])

    def _measure(
        self,
        step: Step,
        path: str,
        method: Method,
        counters: Counters,
        now: identity.Survey,
        output: Output,
    ) -> Dict[str, Any]:
        """Returns the part of a record that comes of running the command."""
        env = {**self.node.env, **method.variables(step.events, path), "HWCHECK_SET": step.label}
        began_ns = os.stat(path).st_ctime_ns
        # A user has too few inotify instances for every rank to take one.
        watched = [] if launchers.rank_in(env).number else now.folders
        launch = self._launch._replace(env=env, watched=watched)
        result = run.measure(self.node, launch, counters, output)
        self.ending = result.ending
        if result.ending and result.measured["status"] == 128 + result.ending:
            raise child_process.Terminated(result.ending)
        if output.error:
            raise output.error
        now.add_observed(result, began_ns)
        warnings, stdin = list(self._proof.warnings), self._launch.stdin
        if stdin and stdin.kind == standard_input.UNKNOWN and standard_input.has_data():
            warnings.append(disturbances.input_withheld().to_json())
        return {"identity": now.to_json(), "warnings": warnings, **result.measured}

    def _heading(self, step: Step, source: str, rank: launchers.Rank) -> Dict[str, Any]:
        return {
            "format": records.FORMAT,
            "schema": records.SCHEMA,
            "version": __version__,
            "labels": self.request.labels,
            "command": self._secrets.hide_words(self._launch.argv),
            "source": source,
            "set": step.label,
            "events": step.events,
            "anchors": self._proof.anchors,
            "rotation": self._proof.sets,
            "metrics": [each._asdict() for each in self._proof.metrics if step.label != BASELINE],
            "repeat": step.repeat,
            "launch": rank.launch,
            "starter": launchers.starter(rank) if rank.size > 1 and not rank.launch else "",
            "rank": rank.number,
            "ranks": rank.size,
            "host": self.node.name,
            "hardware": self._hardware,
        }

    def _modes(self, events: Sequence[str]) -> Dict[str, str]:
        return self.method.counters(events).modes() if self.method.name == "perf" else {}

    def _identity(self, earlier: Sequence[records.Record]) -> identity.Survey:
        command = self._secrets.hide_words(self._launch.argv)
        same = [record for record in earlier if record.command == command]
        own = self.request.own_files
        return identity.Survey(self.node, self._launch, self._secrets, same, own, self._after_cut)

    def _changes(
        self,
        earlier: Sequence[records.Record],
        now: identity.Survey,
        modes: Dict[str, str],
        is_adding: bool,
    ) -> List[str]:
        """Returns a phrase for each way in which a run that started now would differ."""
        counts = {name: count(None, modes=mode) for name, mode in modes.items()}
        content = self._heading(Step("", [], 1), self.method.name, launchers.Rank())
        content.update(run.before_the_start(counts, self._launch.copies), identity=now.to_json())
        coming = records.from_json(content, "")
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

    def _remember(self, record: records.Record) -> None:
        same = [each for each in self._recent if each.set == record.set]
        if len(same) >= _RECENT_RUNS_PER_SET:
            self._recent.remove(same[0])
        self._recent.append(record)

    def _masked(self) -> Set[bytes]:
        long = (value for value in self._secrets.values if len(value) >= _MIN_MASKED)
        return {os.fsencode(value) for value in long if value.strip("0123456789.,+-eE")}


def _hardware(node: Node) -> Dict[str, Any]:
    known = facts.gather(node, None)
    del known["user"]
    known["numa_nodes"] = len(known["numa_nodes"] or ()) or None
    frequency = f"{facts.CPU_FOLDER}/cpu{node.allowed_cpus()[0]}/cpufreq"
    base_khz = node.read_int(f"{frequency}/base_frequency")
    known["nominal_ghz"] = base_khz / 1e6 if base_khz else None
    known["governor"] = node.read(f"{frequency}/scaling_governor")
    known["memory_gib"] = round(os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() / 2**30, 1)
    return known
