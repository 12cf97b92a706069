"""Simulated racks. The nodes' answers are made up; what the controller does with them is real."""

import random
from collections import Counter

import pytest

from hwcheck.engine.runner import Request
from hwcheck.model import Finding, NodeReport
from hwcheck.remote import asking, fleet, slurm_names
from hwcheck.remote.call import Reply
from hwcheck.remote.route import Route
from hwcheck.remote.watcher import Watcher

EPYC, XEON = "AMD EPYC 7742 64-Core Processor", "Intel(R) Xeon(R) Gold 6338 CPU @ 2.00GHz"
# Each check's unit, better side, subjects, and value on an EPYC and on a Xeon.
CHECKS = {
    "bandwidth": ("GB/s", "higher", "numa", 42, 150),
    "latency": ("ns", "lower", "numa", 110, 85),
    "flops": ("GFLOP/s", "higher", "socket", 36, 70),
    "clock": ("GHz", "higher", "socket", 2.25, 2.4),
    "power": ("W", None, "package", 220, 200),
}


class Machine:
    """`speed` scales the values whose label has `slow_in`. A list has one for each time.

    `spread` is how much each value differs for good from that of other nodes.
    """

    def __init__(self, name, cpu=EPYC, speed=1, slow_in="", noise=0.02, numa=2, **facts):
        self.name, self.cpu, self.slow_in, self.noise, self.numa = name, cpu, slow_in, noise, numa
        self.speeds = list(speed) if isinstance(speed, list) else [speed]
        self.cores, self.spread = facts.pop("cores", 16), facts.pop("spread", 0)
        self.conditions = facts.pop("conditions", f"AVX2, {self.cores} cores")
        self.pages = facts.pop("pages", None)
        self.request = {"asked": {}, "peers_waived": facts.pop("waived", None)}
        self.facts = {"bios": "2.4", "memory": "251.5 GiB", "cmdline": {"iommu": "pt"}, **facts}

    def measure(self, chance):
        speed = self.speeds.pop(0) if len(self.speeds) > 1 else self.speeds[0]
        checks = [self._finding(chance, speed, *each) for each in self._subjects()]
        facts = {"cpu_model": self.cpu, "kernel": "5.14.21", "machine": self.facts}
        node = NodeReport(self.name, "node", facts, checks, ["performance"])
        node.request = self.request
        return node

    def _subjects(self):
        for name, (_, _, part, *_) in CHECKS.items():
            yield from ((name, f"{part}-{n}") for n in range(self.numa if part == "numa" else 2))

    def _finding(self, chance, speed, name, subject):
        about = {"id": f"performance.{name}", "subject": subject, "required": True}
        if speed is None:
            return Finding(status="unknown", summary="it is busy", cause="other-load", **about)
        unit, better, _, *values = CHECKS[name]
        value = values[self.cpu == XEON] * chance.gauss(1, self.noise)
        if self.spread:
            value *= random.Random(self.name + name + subject).gauss(1, self.spread)
        if name == "bandwidth":
            value *= 2 / self.numa * self.cores / 16
        totals = {"bandwidth": {}, "flops": {"total": value * self.cores}}
        about["evidence"] = dict(totals[name], cores=self.cores) if name in totals else {}
        about["conditions"] = (name == "latency" and self.pages) or self.conditions
        if self.slow_in in f"{name} {subject}":
            value = value / speed if better == "lower" else value * speed
        measured = {"value": round(value, 3), "unit": unit, "better": better}
        summary = f"{value:.3g} {unit}"
        return Finding(status="pass", summary=summary, **about, **measured)


def rack(size, cpu=EPYC, first=1, odd=None, **options):
    """`odd` has other options for the machines of some numbers."""
    return [
        Machine(f"nid{n:04}", **{"cpu": cpu, **options, **(odd or {}).get(n, {})})
        for n in range(first, first + size)
    ]


def check(machines, seed=0):
    """Returns the report, and how often each node was asked."""
    chance, asked = random.Random(seed), Counter()

    def ask(route, function, arguments, watcher=None, again=()):
        assert arguments["options"]["only"] == ["performance"]
        wanted = set(again)
        if watcher:
            watcher.expect([machine.name for machine in machines])
        for machine in machines:
            if machine.name in wanted or not again:
                asked[machine.name] += 1
                yield Reply(machine.name, machine.measure(chance).to_json())

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(asking, "ask", ask)
        patch.setattr(slurm_names, "add_to", lambda *_: None)
        patch.setattr(fleet, "_this_machine", lambda _: {"name": machines[0].name})
        return fleet.check(Route("all"), Request(only=["performance"]), False, Watcher()), asked


def causes(report):
    """Returns the cause of fleet.peers for each node that has one."""
    found = ((node.name, node.find("fleet.peers")) for node in report.nodes)
    return {name: finding.cause for name, finding in found if finding and finding.cause}
