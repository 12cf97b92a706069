"""Counts a recipe's events over a workload, from the kernel or through PAPI."""

from itertools import product
from typing import Dict, List, NamedTuple, Sequence

from hwcheck.engine.outcome import StopCheck, absent
from hwcheck.errors import Untrusted
from hwcheck.node import Node, cpulist
from hwcheck.node.pmu import event_names
from hwcheck.node.pmu.workloads import MIXED
from hwcheck.proofs.counters import known_answers, resolving, streaming
from hwcheck.proofs.counters.causes import EVENT_UNKNOWN
from hwcheck.proofs.counters.events import start_together
from hwcheck.proofs.counters.placement import Layout, Placement
from hwcheck.proofs.counters.proof import Proof, diagnose
from hwcheck.proofs.metrics.recipes import as_counted
from hwcheck.proofs.papi import refusals
from hwcheck.proofs.papi.library import CPU_COMPONENT, Papi


class Counts(NamedTuple):
    """Each event's count for a turn: `net` of the interpreter and other work, and `gross`."""

    net: Dict[str, float]
    gross: Dict[str, float]


class Counter:
    """Who counts. Its methods raise StopCheck with the cause if the events do not count."""

    name = ""

    def __init__(self, node: Node) -> None:
        self.node = node

    def knows(self, event: str) -> bool:
        raise NotImplementedError

    def require(self, event: str) -> None:
        """Raises StopCheck, with the names that are near, if it does not know the event."""
        raise NotImplementedError

    def fits(self, events: Sequence[str]) -> bool:
        """Returns whether the events count in one run."""
        raise NotImplementedError

    def is_node_wide(self, event: str) -> bool:
        return False

    def kinds_of_core(self) -> List[List[int]]:
        """Returns all of the job's CPUs, with a list for each kind of core."""
        layout = Layout(self.node)
        return [layout.cpus_of(pmu) for pmu in layout.usable_cores] or [layout.allowed]

    def count(
        self, events: Sequence[str], workload: str, cpus: List[int], turns: int
    ) -> Dict[int, Counts]:
        """Returns the counts on each CPU."""
        raise NotImplementedError


class PerfCounter(Counter):
    name = "perf"

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.node)
        self.layout = layout

    def knows(self, event: str) -> bool:
        try:
            is_named = not event_names.is_papis(event) and resolving.is_named(self.layout, event)
            return is_named and bool(resolving.place(self.layout, event))
        except StopCheck as stop:
            if stop.outcome.cause is not EVENT_UNKNOWN:
                raise
        except Untrusted:  # Root may not run this perf, and there are recipes that need none.
            pass
        return False

    def require(self, event: str) -> None:
        if event_names.is_papis(event):
            raise StopCheck(absent(EVENT_UNKNOWN, f"{event} is PAPI's, and perf is to count"))
        resolving.place(self.layout, event)

    def fits(self, events: Sequence[str]) -> bool:
        return start_together(self.layout, events)

    def is_node_wide(self, event: str) -> bool:
        return resolving.place(self.layout, event)[0].system_wide

    def count(
        self, events: Sequence[str], workload: str, cpus: List[int], turns: int
    ) -> Dict[int, Counts]:
        found = {cpu: Counts({}, {}) for cpu in cpus}
        groups = [g for g in resolving.groups(self.layout, events) if cpus[0] in g[0].cpus]
        while groups:
            group = [p.changed(cpus=cpus, answer=known_answers.NOT_KNOWN) for p in groups.pop()]
            proof = Proof(self.node, group, turns, workload=workload)
            if proof.faults and len(group) == 1:
                raise StopCheck(diagnose(self.node, proof))
            if proof.faults:  # They may be too many for the counters.
                groups += [group[: len(group) // 2], group[len(group) // 2 :]]
                continue
            for trial in proof.right:
                for each, net, gross in zip(group, trial.counts, trial.totals):
                    self._add(found[trial.cpu], each, net / turns, gross / turns)
        for name in set(events) - set(found[cpus[0]].net):
            raise StopCheck(absent(EVENT_UNKNOWN, f"there is no {name} on {cpulist.named(cpus)}"))
        return found

    def count_stream(self, events: Sequence[str], workload: str, cpu: int) -> Counts:
        """Returns the whole node's counts while one CPU works."""
        found = Counts({}, {})
        placements = [resolving.place(self.layout, name) for name in events]
        for each, trial in streaming.read(self.node, placements, cpu, workload):
            self._add(found, each, trial.counts[0] / trial.turns, trial.totals[0] / trial.turns)
        for name in set(events) - set(found.net):
            raise StopCheck(absent(EVENT_UNKNOWN, f"the kernel refuses {name}"))
        return found

    def _add(self, counts: Counts, placement: Placement, net: float, gross: float) -> None:
        """Adds a count as a run would store it, and a formula would then take it."""
        scale, unit = resolving.unit_of(self.layout, placement)
        for sums, value in zip(counts, (net, gross)):
            sums[placement.name] = sums.get(placement.name, 0) + as_counted(value * scale, unit)


class PapiCounter(Counter):
    name = "papi"

    def __init__(self, papi: Papi) -> None:
        super().__init__(papi.node)
        self._papi = papi

    def knows(self, event: str) -> bool:
        return self._papi.component_of(event) == CPU_COMPONENT and bool(self._papi.natives(event))

    def require(self, event: str) -> None:
        if not self._papi.natives(event):
            raise StopCheck(refusals.unlisted(self._papi, event))
        if not self.knows(event):
            summary = f"through PAPI, a recipe takes only the cores' events, and {event} is none"
            raise StopCheck(absent(EVENT_UNKNOWN, summary))

    def fits(self, events: Sequence[str]) -> bool:
        cpu = self.node.allowed_cpus()[0]
        return "error" not in self._papi.ask("count", list(events), MIXED, cpu, 1)

    def count(
        self, events: Sequence[str], workload: str, cpus: List[int], turns: int
    ) -> Dict[int, Counts]:
        found = {cpu: Counts({}, {}) for cpu in cpus}
        parts = [list(events)] if self.fits(events) else [[name] for name in events]
        for cpu, names in product(cpus, parts):
            got = self._papi.ask("count", names, workload, cpu, turns)
            if "error" in got:
                raise StopCheck(refusals.refusal(self._papi, names, got))
            for sums, values in zip(found[cpu], (got["counts"], got["totals"])):
                sums.update((name, value / turns) for name, value in zip(names, values))
        return found
