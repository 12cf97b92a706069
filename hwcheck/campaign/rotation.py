"""Runs a command through its sets, and keeps a record of each run."""

import os
import resource

from hwcheck import TYPE_CHECKING, __version__
from hwcheck.campaign import folder, launchers, records
from hwcheck.campaign.merge import BASELINE
from hwcheck.campaign.methods import Method
from hwcheck.errors import InputError
from hwcheck.node import facts, measured
from hwcheck.text import shorten

if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hwcheck.node import Node


class Step:
    """One run. A `repeat` of 0 is a prefix's, which is never taken for done."""

    def __init__(self, label: str, events: "Sequence[str]", repeat: int) -> None:
        self.label = label
        self.events = list(events)
        self.repeat = repeat


class Rotation:
    def __init__(
        self,
        node: "Node",
        configuration: folder.Configuration,
        labels: "dict[str, str]",
        launch: measured.Launch,
        method: Method,
        sets: "dict[str, list[str]]",
        anchors: "Sequence[str]",
    ) -> None:
        self.node = node
        self.configuration = configuration
        self.labels = labels
        self.launch = launch
        self.method = method
        self.sets = sets
        self.anchors = list(anchors)
        self._hardware = _hardware(node)

    def steps(self, repeats: int, baselines: int) -> "list[Step]":
        """Round by round, so that a slow drift of the machine touches every set alike."""
        steps = []
        for repeat in range(1, max(repeats, baselines) + 1):
            steps += [Step(BASELINE, [], repeat)] if repeat <= baselines else []
            if repeat <= repeats:
                steps += [Step(label, events, repeat) for label, events in self.sets.items()]
        return steps

    def finished(self) -> "set[tuple[str, int]]":
        """The sets and repeats that have succeeded. Refuses a folder that holds other work."""
        done = set()
        for record in self.configuration.records():
            # A prefix's runs are never taken for done, but they are merged into the same row.
            if not record["status"]:
                self._insist_on_the_same(record)
                done.add((record["set"], record["repeat"]))
        return done

    def _insist_on_the_same(self, record: records.Record) -> None:
        if record["command"] != list(self.launch.argv):
            other = f"another command, {shorten(' '.join(record['command']), 80)}"
        elif len(record["copies"]) != self.launch.copies:
            other = f"--copies {len(record['copies'])}"
        elif record["events"] != self.sets.get(record["set"], record["events"]):
            other = f"other events in set {record['set']}"
        elif record["source"] not in (self.method.name, Method.name):
            other = f"counts from {record['source']}"
        else:
            return
        raise InputError(
            f"{self.configuration.path} has results with {other}; change --label or --results"
        )

    def perform(self, step: Step) -> records.Record:
        """Raises OSError or InputError, and then leaves no record."""
        method = self.method if step.events else Method()
        rank, ranks, launch_id = launchers.rank_in(self.node.env) if not step.repeat else (0, 1, "")
        counters = method.counters(step.events)
        path = self.configuration.claim(step.label, rank if ranks > 1 else None)
        launch = measured.Launch(**vars(self.launch))
        launch.env = {
            **launch.env,
            **method.variables(step.events, path),
            "HWCHECK_SET": step.label,
        }
        record = records.Record(
            format=records.FORMAT,
            schema=records.SCHEMA,
            version=__version__,
            labels=self.labels,
            command=list(launch.argv),
            source=method.name,
            set=step.label,
            events=step.events,
            anchors=self.anchors,
            rotation=self.sets,
            repeat=step.repeat,
            launch=launch_id,
            rank=rank,
            ranks=ranks,
            host=self.node.name,
            hardware=self._hardware,
            **self.node.probe(measured.measure, self.node, launch, counters, path),
        )
        record.folder = path
        if not record["status"]:
            method.collect(path)
        folder.write_json(os.path.join(path, records.RECORD), record)
        return record


def _hardware(node: "Node") -> "dict[str, Any]":
    known = facts.gather(node, None)
    del known["user"]
    known["numa_nodes"] = len(known["numa_nodes"] or ()) or None
    frequency = f"{facts.CPU_FOLDER}/cpu{node.allowed_cpus()[0]}/cpufreq"
    base_khz = node.read_int(f"{frequency}/base_frequency")
    known["nominal_ghz"] = base_khz / 1e6 if base_khz else None
    known["governor"] = node.read(f"{frequency}/scaling_governor")
    known["memory_gib"] = round(os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() / 2**30, 1)
    return known
