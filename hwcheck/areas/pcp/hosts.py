"""One host's pmcd, and whether each wanted metric yields values there."""

import time
from typing import Dict, Iterable, List, Optional, Sequence

from hwcheck.areas.pcp import causes, fetching, rapl
from hwcheck.engine.outcome import Fix, Outcome, absent, failed, passed, warned
from hwcheck.node import Node
from hwcheck.node.decimals import is_whole
from hwcheck.node.energy import PERF, routes
from hwcheck.proofs.counters.causes import COUNTS_NOTHING
from hwcheck.proofs.energy.access import why_unlisted
from hwcheck.proofs.pmdumptext_config import Wanted
from hwcheck.text import counted, did_you_mean, listed

COUNTERS = "perfevent.hwcounters"
_ABOUT_THE_HOST = (
    "pmcd.version",
    "pmcd.agent.status",
    "hinv.ncpu",
    "hinv.nnode",
    "perfevent.active",
)
_ADD_THE_EVENT = Fix(
    admin="Add the event to perfevent.conf as libpfm or sysfs spells it, restart pmcd, and read "
    "/var/log/pcp/pmcd/perfevent.log."
)


class Host:
    """`name` is None for this node. All of its metrics are fetched at once."""

    def __init__(self, node: Node, name: Optional[str], metrics: Sequence[str]) -> None:
        self.node = node
        self.name = name
        self._names = metrics
        self.metrics: Dict[str, fetching.Metric] = {}

    def judge_pmcd(self) -> Outcome:
        self.metrics = self.fetch([*_ABOUT_THE_HOST, *self._names])
        # If a metric has brought pmcd down, this one finds that.
        version = self.fetch(["pmcd.version"]) if self._names else self.metrics
        answer = version.get("pmcd.version", fetching.Metric())
        if not answer.values:
            where = f"pmcd on {self.name}" if self.name else "pmcd"
            return fetching.no_answer(where, answer.error or "no answer", bool(self.name))
        number = answer.values.get("", "").strip('"')
        return passed(f"pmcd {number} answers", version=number)

    def fetch(self, names: Sequence[str]) -> Dict[str, fetching.Metric]:
        return fetching.fetch(self.node, self.name, names)

    def number(self, name: str) -> Optional[int]:
        text = self.metrics[name].values.get("", "") if name in self.metrics else ""
        return int(text) if is_whole(text) else None

    def below(self, name: str) -> Dict[str, fetching.Metric]:
        """Returns the metric of this name, or those in the branch of this name."""
        return {n: m for n, m in self.metrics.items() if n == name or n.startswith(f"{name}.")}

    def agents(self) -> Dict[str, bool]:
        """Returns each agent that pmcd is set up with, and whether it runs."""
        states = self.metrics.get("pmcd.agent.status", fetching.Metric()).values
        return {name: state == "0" for name, state in states.items()}

    def judge_metric(self, wanted: Wanted, sockets: Optional[int]) -> Outcome:
        found = self.below(wanted.name)
        empty = [name for name, metric in found.items() if not metric.values]
        if len(empty) == len(found):
            return self._without_values(wanted.name, found[empty[0]].error if found else "")
        # A paused agent goes on serving the values that it had.
        if wanted.name.startswith(COUNTERS) and self.number("perfevent.active") == 0:
            return failed(causes.PERFEVENT_IDLE, "stands still: the perfevent agent is paused")
        if wanted.name not in found:
            return self._judge_branch(wanted, found, sockets)
        values = found[wanted.name].values
        # An instance may be named by its first word.
        known = {*values, *(instance.partition(" ")[0] for instance in values)}
        missing = [instance for instance in wanted.instances if instance not in known]
        if missing:
            summary = f"has no instance {missing[0]}; it has {listed(list(values)) or 'none'}"
            return absent(causes.PCP_METRIC_UNKNOWN, summary)
        if rapl.is_energy(wanted.name):
            return self._stuck(wanted.name) or self._judge_rapl(values, sockets)
        return passed(f"yields {counted(len(wanted.instances or values), 'value')}")

    def _judge_rapl(self, values: Dict[str, str], sockets: Optional[int]) -> Outcome:
        topology = rapl.Topology(sockets, self.number("hinv.nnode") or 1, self.number("hinv.ncpu"))
        return rapl.judge_instances(self.node, self.name, values, topology)

    def _judge_branch(
        self, wanted: Wanted, found: Dict[str, fetching.Metric], sockets: Optional[int]
    ) -> Outcome:
        if wanted.instances:
            return absent(causes.PCP_METRIC_UNKNOWN, "is a branch of metrics, and has no instances")
        for name in filter(rapl.is_energy, found):
            outcome = self.judge_metric(Wanted(name), sockets)
            if outcome.cause:
                outcome.summary = f"{name} {outcome.summary}"
                return outcome
        empty = [name for name, metric in found.items() if not metric.values]
        if empty:
            return warned(causes.PCP_NO_VALUES, f"has no values for {listed(empty)}")
        return passed(f"its {counted(len(found), 'metric')} yield values")

    def _stuck(self, name: str) -> Optional[Outcome]:
        if not rapl.must_rise(name):
            return None
        time.sleep(0.01)  # RAPL is updated every millisecond.
        before = self.metrics[name].values
        after = self.fetch([name]).get(name, fetching.Metric()).values
        stuck = [instance for instance in before if after.get(instance) in (None, before[instance])]
        fix = Fix("End perfalloc, if it is running; else measure on bare metal.")
        return failed(COUNTS_NOTHING, f"does not rise on {listed(stuck)}", fix) if stuck else None

    def _without_values(self, name: str, error: str) -> Outcome:
        agent = name.partition(".")[0]
        runs = self.agents().get(agent)
        if "No PMCD agent" in error or runs is False:
            return failed(causes.PCP_AGENT_MISSING, f"the agent for {agent} has stopped")
        if "permission" in error.lower():
            return failed(causes.PMCD_DENIED, f"pmcd says: {error}")
        is_own_rapl = runs and self.name is None and rapl.is_energy(name)
        if is_own_rapl and PERF not in routes.find(self.node):
            return why_unlisted(self.node, PERF)
        if error and "Unknown metric name" not in error:
            # The agent has a name for every event in sysfs, and opens those of its config.
            fix = _ADD_THE_EVENT if name.startswith(COUNTERS) else None
            return failed(causes.PCP_NO_VALUES, f"yields nothing: {error}", fix)
        if runs is None and agent == "perfevent":
            return absent(causes.PCP_AGENT_MISSING, "pmcd has no agent perfevent")
        return self._unknown_name(name)

    def _unknown_name(self, name: str) -> Outcome:
        host = ["-h", self.name] if self.name else []
        siblings = self.node.run(["pminfo", *host, name.partition(".")[0]]).stdout.split()
        if name.startswith(COUNTERS):
            events = events_among(siblings)
            summary = f"the perfevent agent has no such event; it has {listed(events) or 'none'}"
            return absent(causes.PCP_METRIC_UNKNOWN, summary, _ADD_THE_EVENT)
        branch = name.partition(".")[0]
        if not siblings and self.node.is_dir(f"/var/lib/pcp/pmdas/{branch}"):
            return absent(causes.PCP_AGENT_MISSING, f"pmcd has no agent {branch}")
        hint = did_you_mean(name, siblings)
        return absent(causes.PCP_METRIC_UNKNOWN, f"pmcd has no such metric{hint}")


def events_among(metrics: Iterable[str]) -> List[str]:
    """Returns the perfevent agent's events: each has a metric perfevent.hwcounters.EVENT.value."""
    start, end = f"{COUNTERS}.", ".value"
    return [m[len(start) : -len(end)] for m in metrics if m.startswith(start) and m.endswith(end)]
