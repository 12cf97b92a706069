"""The ways in which `run` gets its counts: from the kernel, through PAPI, or from CrayPat."""

import os
from typing import TYPE_CHECKING, Dict, List, Optional, Sequence

from hwcheck.campaign import records
from hwcheck.campaign.audit import readers
from hwcheck.campaign.measurement import JOULES
from hwcheck.campaign.plan import metric_sets, plan_here, planning
from hwcheck.campaign.plan.metric_sets import Sets
from hwcheck.campaign.plan.sources import LiveSource, PapiSource, PerfSource
from hwcheck.engine.context import guarded
from hwcheck.engine.outcome import Outcome, StopCheck, passed
from hwcheck.errors import InputError
from hwcheck.model import FAIL
from hwcheck.node import Node
from hwcheck.node.pmu import command_counters, event_names
from hwcheck.node.pmu.command_counters import CommandEvent, Counters, PerfCounters
from hwcheck.proofs.counters import holders, resolving
from hwcheck.proofs.counters.causes import COUNTER_TAKEN
from hwcheck.proofs.counters.placement import Layout, Placement, is_topdown_metric
from hwcheck.proofs.craypat.variables import Names
from hwcheck.proofs.metrics.recipes import Proven
from hwcheck.proofs.papi.library import CPU_COMPONENT, judge_library
from hwcheck.text import last_line

if TYPE_CHECKING:
    from hwcheck.node.papi.papi_counters import Attaching

_EXPERIMENT = "experiment"
_REPORT_SECONDS = 4 * 3600


def refusal(subject: str, outcome: Outcome) -> InputError:
    cause = outcome.cause.id if outcome.cause else ""
    return InputError(f"{subject}: {outcome.summary}; see `hwcheck explain {cause}`")


class Method:
    """Runs the command plainly, as a baseline does."""

    name = "none"

    def plan(self, events: Sequence[str], anchors: Sequence[str]) -> Dict[str, List[str]]:
        """Returns the events in sets that count here. Raises InputError."""
        return {}

    def add_metrics(self, sets: Sets, proven: Sequence[Proven], anchors: Sequence[str]) -> Sets:
        """Returns the sets with the events of the recipes."""
        return sets

    def check(self, label: str, events: Sequence[str]) -> None:
        """Raises InputError if the set would not count."""

    def counters(self, events: Sequence[str]) -> Counters:
        return Counters()

    def modes(self, sets: Dict[str, List[str]]) -> Dict[str, str]:
        """Returns the modes of the events for which they depend on what the user may count."""
        return {}

    def variables(self, events: Sequence[str], folder: str) -> Dict[str, str]:
        return {}

    def collect(self, folder: str) -> None:
        """Saves the counts of a run that succeeded. Raises InputError if it left none."""

    def close(self) -> None:
        pass


class _Counting(Method):
    def __init__(self, node: Node, library: Optional[str]) -> None:
        self.node = node
        self.source: LiveSource = plan_here.live_source(node, self.name, library)

    def plan(self, events: Sequence[str], anchors: Sequence[str]) -> Dict[str, List[str]]:
        if not (events or anchors):  # There are only metrics.
            return {}
        made = planning.make(self.source, events, anchors)
        for name, cause in made.unavailable.items():
            summary = made.reasons[name].summary
            raise InputError(f"cannot count {name}: {summary}; see `hwcheck explain {cause}`")
        self._refuse_taken_counter([*events, *anchors])
        return made.sets

    def add_metrics(self, sets: Sets, proven: Sequence[Proven], anchors: Sequence[str]) -> Sets:
        return metric_sets.add_to(self.source, sets, proven, anchors)

    def check(self, label: str, events: Sequence[str]) -> None:
        if not events:  # Its runs measure only energy.
            return
        together = self.source.judge(events)
        if together.cause:
            alone = {name: self.source.judge([name]) for name in events}
            faults = {name: outcome for name, outcome in alone.items() if outcome.cause}
            for name, outcome in self.source.root_causes(faults).items():
                raise refusal(f"cannot count {name}", outcome)
            raise refusal(f"cannot count set {label}", together)
        self._refuse_taken_counter(events)

    def _refuse_taken_counter(self, events: Sequence[str]) -> None:
        taken = guarded(lambda: self._judge_counters(events))
        if taken.cause is COUNTER_TAKEN:
            raise refusal("cannot count", taken)

    def _judge_counters(self, events: Sequence[str]) -> Outcome:
        """Looks for a counter that would give an event with no known answer a wrong count."""
        if all(self.source.pool(event) not in ("", CPU_COMPONENT) for event in events):
            return passed("the set takes none of the cores' counters")
        branches = resolving.place(Layout(self.node), "branches")[0]
        taken = holders.taken_counter(self.node, branches.event, branches.cpus[0])
        return taken or passed("the counters agree")

    def close(self) -> None:
        self.source.__exit__()


class PerfMethod(_Counting):
    name = "perf"
    source: PerfSource

    def counters(self, events: Sequence[str]) -> Counters:
        try:
            groups = resolving.groups(self.source.layout, events)
        except StopCheck as stop:
            raise refusal("cannot count", stop.outcome) from None
        wanted = []
        for group in groups:
            # A topdown metric cannot be tried alone in wider modes, and has those of its leader.
            may_widen = not any(is_topdown_metric(placement.event) for placement in group)
            wanted += [self._wanted(placement, may_widen) for placement in group]
        return PerfCounters(wanted)

    def modes(self, sets: Dict[str, List[str]]) -> Dict[str, str]:
        return {n: mode for own in sets.values() for n, mode in self.counters(own).modes().items()}

    def _wanted(self, placement: Placement, may_widen: bool) -> CommandEvent:
        name, event = event_names.parse(placement.name), placement.event
        if may_widen and not (name.modes or placement.system_wide):
            event = self.node.probe(command_counters.in_every_allowed_mode, event)
        scale, unit = resolving.unit_of(self.source.layout, placement)
        unit = JOULES if unit == "Joules" else unit
        cpus = placement.cpus if placement.system_wide else []
        return CommandEvent(placement.name, placement.pmu, event, cpus, scale, unit)


class PapiMethod(_Counting):
    name = "papi"

    def __init__(self, node: Node, library: Optional[str]) -> None:
        super().__init__(node, library)
        self._library: Optional["Attaching"] = None

    def counters(self, events: Sequence[str]) -> Counters:
        from hwcheck.node.papi.papi_counters import PapiCounters

        self._library = self._library or self._load()
        return PapiCounters(self._library, events)

    def _load(self) -> "Attaching":
        from hwcheck.node.papi.papi_counters import Attaching

        assert isinstance(self.source, PapiSource)
        papi = self.source.papi
        outcome = guarded(lambda: judge_library(papi))
        if "version" not in outcome.evidence:
            raise refusal("PAPI", outcome)
        self.source.__exit__()
        library = Attaching()
        loaded = library.load(papi.copies[0].path, papi.copies[0].libraries_beside(self.node))
        if "error" in loaded:
            raise InputError(f"PAPI does not load: {loaded['error']}")
        return library


class CraypatMethod(Method):
    name = "craypat"

    def __init__(self, node: Node) -> None:
        self.node = node
        # Found once: through a login shell and `module load`, it has been known to print nothing.
        self._pat_report = node.which("pat_report") or ""
        if not self._pat_report:
            raise InputError("pat_report is not on PATH; load perftools-base")

    def check(self, label: str, events: Sequence[str]) -> None:
        names = Names(self.node, read_manual=False)
        for name in sorted(name for name in self.node.env if name.startswith("PAT_RT_")):
            outcome = names.judge(name)
            if outcome.status == FAIL:
                raise refusal(name, outcome)

    def variables(self, events: Sequence[str], folder: str) -> Dict[str, str]:
        return {
            "PAT_RT_PERFCTR": ",".join(events),
            "PAT_RT_EXPDIR_BASE": os.path.abspath(folder),
            "PAT_RT_EXPDIR_NAME": _EXPERIMENT,
            "PAT_RT_EXPDIR_REPLACE": "1",
        }

    def collect(self, folder: str) -> None:
        experiment = os.path.abspath(os.path.join(folder, _EXPERIMENT))
        if not os.path.exists(experiment):
            raise InputError(f"CrayPat left no data in {folder}; use a +pat binary or pat_run")
        ran = self.node.run([self._pat_report, "-O", "hwpc", experiment], seconds=_REPORT_SECONDS)
        path = os.path.join(folder, records.PAT_REPORT)
        with open(path, "x", encoding="utf-8") as file:
            file.write(ran.stdout)
        if ran.status != 0 or not readers.read(path):
            said = last_line(ran.stderr) or "it printed no report"
            raise InputError(f"{self._pat_report} {ran.ending} on {experiment}: {said}")


def named(source: str, node: Node, library: Optional[str]) -> Method:
    """Returns the method that a record calls `source`. `library` is the spec's libpapi."""
    if source == Method.name:
        return Method()
    if source == CraypatMethod.name:
        return CraypatMethod(node)
    return (PapiMethod if source == PapiMethod.name else PerfMethod)(node, library)
