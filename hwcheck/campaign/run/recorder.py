"""Makes the record of one run: of a plain command, of a launcher, or of one of its ranks."""

import os
import resource
from typing import Any, Dict, List, NamedTuple, Sequence

from hwcheck import __version__, secrets
from hwcheck.campaign import identity, records
from hwcheck.campaign.audit import disturbances
from hwcheck.campaign.audit.merge import BASELINE
from hwcheck.campaign.run import launchers
from hwcheck.campaign.run.preflight import Proof
from hwcheck.node import Node
from hwcheck.node.measure import run, standard_input
from hwcheck.node.pmu.command_counters import count
from hwcheck.node.system import facts


class Step(NamedTuple):
    """One run. A `repeat` of 0 is a prefix's, which is never taken for done."""

    label: str
    events: List[str]
    repeat: int


class RunRequest(NamedTuple):
    """`own_files` are the spec and hwcheck itself."""

    launch: run.Launch
    labels: Dict[str, str]
    proof: Proof
    echo: bool
    own_files: List[str]


class Recorder:
    def __init__(self, node: Node, request: RunRequest) -> None:
        self._node = node
        self._request = request
        self._hardware = _hardware(node)

    def survey(self, earlier: Sequence[records.Record], after_cut: bool) -> identity.Survey:
        """Returns what a run that started now would measure."""
        launch, known = self._request.launch, secrets.known()
        command = known.hide_words(launch.argv)
        same = [record for record in earlier if record.command == command]
        return identity.Survey(self._node, launch, known, same, self._request.own_files, after_cut)

    def heading(self, step: Step, rank: launchers.Rank) -> Dict[str, Any]:
        """Returns the part of a record that says what is run, and where."""
        proof = self._request.proof
        return {
            "format": records.FORMAT,
            "schema": records.SCHEMA,
            "version": __version__,
            "labels": self._request.labels,
            "command": secrets.known().hide_words(self._request.launch.argv),
            "source": proof.source if step.events else "none",
            "set": step.label,
            "events": step.events,
            "anchors": proof.anchors,
            "rotation": proof.sets,
            "metrics": [each._asdict() for each in proof.metrics if step.label != BASELINE],
            "repeat": step.repeat,
            "launch": rank.launch,
            "starter": launchers.starter(rank) if rank.size > 1 and not rank.launch else "",
            "rank": rank.number,
            "ranks": rank.size,
            "host": self._node.name,
            "hardware": self._hardware,
        }

    def foreseen(
        self, now: identity.Survey, modes: Dict[str, str], rank: launchers.Rank
    ) -> Dict[str, Any]:
        """Returns the record of a run that is yet to come, whose events have these modes."""
        counts = {name: count(None, modes=mode) for name, mode in modes.items()}
        return {
            **self.heading(Step("", [], 1), rank),
            **run.before_the_start(counts, self._request.launch.copies),
            "source": self._request.proof.source,
            "identity": now.to_json(),
        }

    def outcome(self, now: identity.Survey, result: run.Result, began_ns: int) -> Dict[str, Any]:
        """Returns the part of a record that comes of running the command."""
        now.add_observed(result, began_ns)
        warnings, stdin = list(self._request.proof.warnings), self._request.launch.stdin
        if stdin and stdin.kind == standard_input.UNKNOWN and standard_input.has_data():
            warnings.append(disturbances.input_withheld().to_json())
        return {"identity": now.to_json(), "warnings": warnings, **result.measured}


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
