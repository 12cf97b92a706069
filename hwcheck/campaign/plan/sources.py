"""Puts the planner's questions to the kernel and to PAPI, through the code that the checks use."""

import os
from typing import Dict, List, Optional, Sequence, Set, Tuple

from hwcheck import areas
from hwcheck.campaign import event_meanings
from hwcheck.campaign.plan.planning import Source
from hwcheck.engine.context import Plan, guarded
from hwcheck.engine.outcome import CAUSES, Fix, Outcome, StopCheck, passed
from hwcheck.engine.survey import survey
from hwcheck.errors import Untrusted
from hwcheck.node import Node
from hwcheck.node.pmu import perf_event
from hwcheck.node.pmu.workloads import MIXED
from hwcheck.proofs.counters import causes, resolving
from hwcheck.proofs.counters.events import judge_events, start_together
from hwcheck.proofs.counters.placement import Layout
from hwcheck.proofs.papi import events as papi_events
from hwcheck.proofs.papi.library import UNCORE_COMPONENT, Papi

_MAX_COPIES, _MAX_FILLERS = 64, 16


def _kept_if_loose(outcome: Outcome) -> Outcome:
    """Returns a count outside loose bounds as a pass that is not verified: it stays in a plan."""
    is_loose = outcome.cause is causes.COUNTS_UNEXPECTED
    return passed(outcome.summary, verified=False) if is_loose else outcome


def papi_path(library: Optional[str]) -> Optional[str]:
    """Returns the path of the libpapi that a spec names."""
    return library and os.path.abspath(os.path.expandvars(os.path.expanduser(library)))


class LiveSource(Source):
    area = ""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.table: Dict[str, object] = {}

    def __enter__(self) -> "LiveSource":
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def knows(self, events: Sequence[str]) -> bool:
        """Returns whether it has an encoding for each name. Nothing is counted."""
        try:
            return all(map(self._encodings, events))
        except (StopCheck, Untrusted, ValueError):
            return False

    def _encodings(self, event: str) -> Sequence[object]:
        raise NotImplementedError

    def root_causes(self, faults: Dict[str, Outcome]) -> Dict[str, Outcome]:
        """Asks the area's check, since without a PMU, say, every event is refused."""
        if not faults:
            return faults
        plan = Plan({self.area: {**self.table, "events": list(faults)}}, [self.area], [])
        findings = list(survey(areas.ALL, self.node, plan))
        roots = {each.id: each for each in findings if each.cause and not each.works}
        deeper = {}
        for each in findings:
            root = roots.get(each.blocked_by or "") or each
            if each.id == f"{self.area}.event" and root.cause and not root.works:
                fix = Fix(**root.fix or {})
                deeper[each.subject] = Outcome(root.status, root.summary, CAUSES[root.cause], fix)
        return {name: deeper.get(name, outcome) for name, outcome in faults.items()}


class PerfSource(LiveSource):
    name, area = "perf", "counters"

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        self.layout = Layout(node)
        self._held: Optional[int] = None

    def __exit__(self, *exception: object) -> None:
        if self._held is not None:
            os.close(self._held)

    def judge(self, events: Sequence[str]) -> Outcome:
        self._hold_the_pmu()
        return _kept_if_loose(guarded(lambda: judge_events(self.layout, events)))

    def _encodings(self, event: str) -> Sequence[object]:
        return resolving.place(self.layout, event)

    def _hold_the_pmu(self) -> None:
        """Keeps a stopped event open, which takes no counter: x86 is slow to release its last."""
        if self._held is None and self.layout.cores:
            stopped = perf_event.USER_ONLY | perf_event.EXCLUDE_GUEST | perf_event.DISABLED
            try:
                event = perf_event.Event(perf_event.HARDWARE, 1, stopped)
                self._held = self.node.probe(perf_event.open_event, event)
            except Exception:  # Judging the event meets the same fault, and names it.
                return

    def fits(self, events: Sequence[str]) -> bool:
        return start_together(self.layout, events)

    def pool(self, event: str) -> str:
        pmu = resolving.place(self.layout, event)[0].pmu
        is_core = any(core.name == pmu for core in self.layout.cores)
        return "" if is_core else pmu.rstrip("0123456789")

    def least_sets(self, events: Sequence[str], anchors: Sequence[str]) -> Tuple[int, str]:
        """Returns the fewest sets that the events need, and why.

        It fills the counters with copies of one event. Events that then find no room compete.
        """
        if self.fits([*anchors, *events]):
            return 1, ""
        sample = events[:: -(-len(events) // _MAX_FILLERS)]
        copies = {event: self._copies(event, anchors) for event in sample}
        best = (1, "")
        # An event with few copies may take two counters for each, which would prove nothing.
        most = max(copies.values())
        fillers = {number: event for event, number in copies.items() if 2 * number > most}
        for room, filler in fillers.items():
            crowd = sum(not self.fits([*anchors, *[filler] * room, event]) for event in events)
            reason = f"{crowd} events compete for {room} counters"
            best = max(best, (-(-crowd // room), reason + " beside the anchors" * bool(anchors)))
        return best

    def _copies(self, event: str, anchors: Sequence[str]) -> int:
        numbers = range(2, _MAX_COPIES + 1)
        return next(
            (n - 1 for n in numbers if not self.fits([*anchors, *[event] * n])), _MAX_COPIES
        )


class PapiSource(LiveSource):
    name = area = "papi"

    def __init__(self, node: Node, library: Optional[str] = None) -> None:
        super().__init__(node)
        self.papi = Papi(node, library)
        self.table = {"library": library} if library else {}

    def __exit__(self, *exception: object) -> None:
        self.papi.__exit__()

    def judge(self, events: Sequence[str]) -> Outcome:
        return _kept_if_loose(guarded(lambda: papi_events.judge_events(self.papi, events)))

    def _encodings(self, event: str) -> Sequence[object]:
        # PAPI counts an uncore event only on a CPU that the name gives.
        lacks_cpu = self.pool(event) == UNCORE_COMPONENT and "cpu=" not in event.lower()
        return [] if lacks_cpu else self.papi.natives(event)

    def fits(self, events: Sequence[str]) -> bool:
        """Asks PAPI to count them, without seeking the cause if it cannot."""
        try:
            return "error" not in self.papi.ask(
                "count", list(events), MIXED, self.node.allowed_cpus()[0], 1
            )
        except StopCheck:  # It crashed or hung.
            return False

    def pool(self, event: str) -> str:
        return self.papi.component_of(event) or ""

    def least_sets(self, events: Sequence[str], anchors: Sequence[str]) -> Tuple[int, str]:
        pool = self.pool(events[0])
        own = [anchor for anchor in anchors if self.pool(anchor) == pool]
        fixed, wanted = (self._natives(names) for names in (own, events))
        room = self.papi.components().get(pool, {}).get("counters", 0) - len(fixed)
        if room < 1 or not wanted - fixed:
            return 1, ""
        full: List[str] = []
        for event in events:
            full += [event] if self.fits([*anchors, *full, event]) else []
        if len(self._natives(full) - fixed) > room:
            return 1, ""  # More fit than PAPI says, so its figure proves nothing.
        reason = f"they take {len(wanted - fixed)} native events, and PAPI has {room} counters"
        return -(-len(wanted - fixed) // room), reason + " beside the anchors" * bool(own)

    def _natives(self, events: Sequence[str]) -> Set[str]:
        """Returns the native events that take one of PAPI's counters.

        The kernel's own events (perf::) may take none, and on Arm PAPI's figure leaves out the
        cycle counter.
        """
        natives = {native for event in events for native in self.papi.natives(event)}
        return {
            native
            for native in natives
            if not native.startswith("perf::")
            and not (self.node.arch == "aarch64" and event_meanings.Name(native).role == "cycles")
        }
