"""Merges and renders 10,000 node reports, and 2,500 to show how that grows.

Each is a whole survey on a stand-in PMU, in which every measured value is the node's own. Its
facts differ as those of twins do. A rack's reports have 22 values each, to be held against peers.
Time is CPU time, which is the wall time of this one-threaded work on an idle machine.
The two sizes take turns, and the quickest run of each counts: single runs vary by half.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.installed import install
from hwcheck import areas
from hwcheck.model import Report
from hwcheck.node import SavedNode
from hwcheck.node.system import machine
from hwcheck.report import formats
from tests.areas.system import machines
from tests.report import racks
from tests.report.fleets import fleet
from tests.support import write_tree

MANY, FEW = 10_000, 2_500
ROUNDS = 3
MAX_SECONDS, MAX_MEGABYTES, MAX_GROWTH = 5, 500, 1.25 * MANY / FEW
MAX_SECONDS_FOR_A_RACK = 12


def twins_facts(folder: Path) -> list[dict[str, machine.Fact]]:
    sizes = (machines.memory(396_000_000 - 60_000 * n) for n in range(7))
    trees = (write_tree(folder, {**machines.healthy(), **size}) for size in sizes)
    return [machine.gather(SavedNode(str(tree))) for tree in trees]


def write_rack(folder: Path, size: int) -> Path:
    """Of each hundred nodes one is slow, and was measured twice."""
    folder.mkdir()
    chance, facts = random.Random(0), twins_facts(folder / "tree")
    odd = {n: {"speed": 0.8} for n in range(1, size, 100)}
    for number, each in enumerate(racks.rack(size, odd=odd, noise=0.01, numa=8), 1):
        each.facts = dict(chance.choice(facts))
        node = each.measure(chance)
        for check in node.checks if number in odd else ():
            check.repeats = [check.value]
        (folder / f"{node.name}.json").write_text(json.dumps(Report([node]).to_json(), indent=1))
    return folder


def write_reports(folder: Path, size: int) -> Path:
    folder.mkdir()
    facts = twins_facts(folder / "tree")
    measured = {check.id for check in areas.ALL.checks().values() if check.intrusive}
    for number, node in enumerate(fleet(size).nodes):
        if "machine" in node.facts:
            node.facts["machine"] = facts[number % len(facts)]
        content = Report([node]).to_json()
        for check in content["nodes"][0]["checks"]:
            if check["id"] in measured and check["status"] == "pass":
                check["summary"] += f" {number}"
                check["evidence"] = {**check["evidence"], "value": number}
        (folder / f"{node.name}.json").write_text(json.dumps(content, indent=1))
    return folder


def cost(source: Path, name: str, output: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    command = [sys.executable, "-m", "hwcheck", "report", str(source), "--format", name]
    with output.open("wb") as file:
        child = subprocess.Popen(command, stdout=file, cwd=source.parent)
        _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != (2 if name == "nagios" else 1):
        sys.exit(f"{command} gave the wrong verdict")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def main() -> int:
    missed = False
    with tempfile.TemporaryDirectory(prefix="hwcheck-") as temporary:
        root = install(Path(temporary))
        folders = [write_reports(root / str(size), size) for size in (FEW, MANY)]
        size = sum(path.stat().st_size for path in folders[1].glob("*.json")) / 1e6
        print(f"{MANY} files, {size:.0f} MB, {len(fleet(1).nodes[0].checks)} checks each")
        merged = [folder.with_suffix(".json") for folder in folders]
        cases = [(name, name, folders) for name in formats.FORMATS]
        cases.append(("html from one file", "html", merged))
        rack = [write_rack(root / f"rack-{size}", size) for size in (FEW, MANY)]
        cases += [(f"a rack as {name}", name, rack) for name in ("text", "html")]
        for title, name, sources in cases:
            rounds = [
                [cost(source, name, source.with_suffix(f".{name}")) for source in sources]
                for _ in range(ROUNDS)
            ]
            (few, _), (seconds, megabytes) = map(min, zip(*rounds, strict=True))
            growth = seconds / few
            print(
                f"{title:20}{seconds:5.1f} s {megabytes:5.0f} MB {growth:5.1f} times {FEW}'s time"
            )
            most = MAX_SECONDS_FOR_A_RACK if sources is rack else MAX_SECONDS
            missed |= seconds > most or megabytes > MAX_MEGABYTES or growth > MAX_GROWTH
    limits = f"{MAX_SECONDS} s, or {MAX_SECONDS_FOR_A_RACK} s for a rack, {MAX_MEGABYTES} MB"
    print(f"at most: {limits}, {MAX_GROWTH:g} times")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
