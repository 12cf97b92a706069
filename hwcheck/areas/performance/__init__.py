"""The area `performance`: how fast the memory and the cores are, and whether a part lags."""

import time
from typing import Dict, Iterator

from hwcheck.areas.performance import arrays, busy, causes, checks, cores, memory
from hwcheck.areas.performance.repeats import Bench
from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.engine.outcome import Outcome, failed, passed, unknown, warned
from hwcheck.engine.survey import outcome_of_exit
from hwcheck.engine.verdict import optional_unless_requested
from hwcheck.model import PASS, Finding
from hwcheck.node.performance import kernels, layout, team
from hwcheck.node.system import facts
from hwcheck.proofs.system import sharing
from hwcheck.proofs.system.causes import PARTIAL_CPUSET, TOPOLOGY_HIDDEN
from hwcheck.spec.fields import Table
from hwcheck.text import counted

# Until then a measurement may have a third try, and the area still ends within 5 s.
_PATIENCE_SECONDS = 2.5


class _Measurements:
    """All are made at once, since none counts if the node proves busy in any."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.layout = layout.read(context.node)
        self.idle = passed("nothing else ran")
        self.outcomes: Dict[Check, Dict[str, Outcome]] = {}

    def make(self) -> Outcome:
        """Returns the outcome of the kernels themselves."""
        node, plan = self._context.node, self._context.plan
        instructions = kernels.widest(node.arch, facts.first_cpu(node).get("flags", "").split())
        if instructions is None:
            return unknown(causes.NO_KERNELS, f"this {node.arch} CPU has no AVX2, AVX-512 or NEON")
        if not self.layout.cores:
            return unknown(TOPOLOGY_HIDDEN, "sysfs does not say which CPUs share a core")
        hurry = time.monotonic() + _PATIENCE_SECONDS
        try:
            self._measure(Bench(node, self.layout, instructions, plan.seconds, hurry))
        except busy.Busy as found:
            self.idle = found.outcome
            return passed(f"there are kernels for {instructions.name}")
        except team.Miscomputed as wrong:
            summary = f"CPU {wrong.cpu} got a wrong result in the {wrong.kernel}"
            return failed(causes.WRONG_RESULT, summary, cpu=wrong.cpu)
        except team.WorkerLost as lost:
            return outcome_of_exit(lost.exit)
        return passed(f"the {instructions.name} kernels computed the right results")

    def _measure(self, bench: Bench) -> None:
        busy.require_quiet(bench.node, self.layout.cores)
        plan = arrays.plan(bench.node, self.layout.cores)
        self.outcomes = {
            checks.COVERAGE: {"": _coverage(bench)},
            checks.BANDWIDTH: memory.bandwidth(bench, plan),
            checks.LATENCY: memory.latency(bench, plan),
            **cores.under_load(bench),
        }


def _coverage(bench: Bench) -> Outcome:
    measured, online = len(bench.layout.cores), bench.layout.online_cores
    summary = f"{measured} of {counted(online, 'core')} measured"
    # Slurm's own cores and isolated ones are no job's.
    if measured == online or sharing.judge_cpuset(bench.node).status == PASS:
        return passed(summary)
    return warned(PARTIAL_CPUSET, f"only {summary}: the job may not use the others")


def check(context: Context) -> Iterator[Finding]:
    made = _Measurements(context)

    def finding(check: Check, subject: str) -> Finding:
        return context.attempt(check, lambda: made.outcomes[check][subject], subject or None)

    yield context.attempt(checks.KERNELS, made.make)
    yield context.attempt(checks.IDLE, lambda: made.idle)
    yield finding(checks.COVERAGE, "")
    # What was not measured has its subjects too, so that a later report can take its place.
    numa_nodes = list(map(memory.subject, arrays.by_numa_node(made.layout.cores))) or [""]
    sockets = list(cores.groups(made.layout)) or [""]
    for each in (checks.BANDWIDTH, checks.LATENCY):
        yield from (finding(each, subject) for subject in numa_nodes)
    for each in (checks.FLOPS, checks.CLOCK):
        yield from (finding(each, subject) for subject in sockets)
    for each in (checks.THROTTLING, checks.POWER):
        for subject in made.outcomes.get(each, [""]):
            yield optional_unless_requested(finding(each, subject))


AREA = Area(
    "performance",
    check,
    Table({}, "Memory bandwidth and latency, FLOP rates, clocks and power. It loads the node"),
    runs_code=False,
    tries_each_cpu=True,
    loads_node=True,
)
