"""What a rehearsal adds to its launcher, and how long 100,000 simulated ranks take to judge.

The single file and the launcher on an empty MPI program take turns. The simulated ranks are read
from the probe's own frames, judged and rendered; that is CPU time, and the quickest run counts.
"""

import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median

from benchmarks.timing import compare
from hwcheck import api
from hwcheck.areas.launch import placement, resources, starting, world
from hwcheck.engine.context import to_finding
from hwcheck.model import NodeReport, Report
from hwcheck.node import LiveNode
from hwcheck.node.ranks.launching import Request
from tests.areas.launch import simulated
from tests.lab import mpi

ROUNDS = 9
MAX_ADDED_SECONDS = 1
MANY, FEW, RANKS_ON_A_NODE = 100_000, 25_000, 125
MAX_SECONDS, MAX_GROWTH, MAX_LINES = 10, 1.5 * MANY / FEW, 100
DOMAINS = [[numa // 4, numa, f"{16 * numa}-{16 * numa + 15}"] for numa in range(8)]


def cpu_seconds(command: str) -> float:
    """The mean over all its processes. Unlike the wall time, it grows little on a busy machine."""
    before = os.times()
    compare(ROUNDS - 1, [command])
    after = os.times()
    spent = after.children_user + after.children_system
    return (spent - before.children_user - before.children_system) / ROUNDS


def added_seconds(packed: str, family: str) -> float:
    line = f"mpirun.{family} -n 2 {mpi.programs()}/empty-{family}"
    bare, rehearsed = compare(ROUNDS, [line, f"{packed} rehearse -- {line}"])
    if bare["exit_codes"] != [0] or rehearsed["exit_codes"] != [0]:
        sys.exit(f"{line} or its rehearsal failed")
    alone, whole = (float(str(each["seconds"])) for each in (bare, rehearsed))
    work = cpu_seconds(f"{packed} rehearse -- {line}") - cpu_seconds(line)
    print(f"{family:8} {alone:.2f} s alone, {whole - alone:.2f} s more ({work:.2f} s of CPU time)")
    return whole - alone


def judged(output: str, ranks: int) -> str:
    launch, intent = simulated.read(output), placement.Intent()
    nodes = launch.nodes.items()
    outcomes = {
        "start": starting.judge_start(launch, "srun", ranks, bool),
        "nodes": world.judge_nodes(launch, Request(1), None),
        "mpi": world.judge_mpi(LiveNode(), launch, "srun", "libmpi.so", str),
        "threads": placement.judge_threads(launch, intent),
        "placement": placement.judge_placement(launch, intent),
        "inputs": resources.judge_inputs({}, {host: n["inputs"] for host, n in nodes}, False),
        "folders": resources.judge_folders({}, {host: n["folders"] for host, n in nodes}, [], "/"),
        "limits": resources.judge_limits({}, launch, simulated.LIMITS),
    }
    findings = [to_finding(f"launch.{name}", outcome) for name, outcome in outcomes.items()]
    for finding in findings:
        finding.required = True
    return api.render(Report([NodeReport("nid00000", "node", {}, findings, ["launch"])]))


def cost(ranks: int, cpus_of_rank: Callable[[int], str], verdict: str) -> tuple[float, int]:
    """Seconds, and the lines of the report."""
    cpus = {
        f"nid{number:05}": list(map(cpus_of_rank, range(RANKS_ON_A_NODE)))
        for number in range(ranks // RANKS_ON_A_NODE)
    }
    output = simulated.output(cpus, domains=DOMAINS, allowed="0-127")
    began = time.process_time()
    text = judged(output, ranks)
    seconds = time.process_time() - began
    if not text.startswith(verdict):
        sys.exit(f"the verdict is wrong:\n{text}")
    return seconds, text.count("\n")


def main() -> int:
    os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    with tempfile.TemporaryDirectory(prefix="hwcheck-") as folder:
        packed = f"{folder}/hwcheck"
        subprocess.run([sys.executable, "-m", "hwcheck", "pack", "-o", packed], check=True)
        missed = (
            max(added_seconds(packed, each) for each in ("openmpi", "mpich")) > MAX_ADDED_SECONDS
        )
    draw = random.Random(1).randrange
    cases: list[tuple[str, Callable[[int], str], str]] = [
        ("all nodes alike", str, "READY"),
        ("no two alike", lambda _: f"{(first := draw(127))}-{first + 1}", "NOT READY"),
    ]
    for title, cpus_of_rank, verdict in cases:
        # In turns, because a virtual machine's speed changes within seconds.
        pairs = [[cost(size, cpus_of_rank, verdict) for size in (FEW, MANY)] for _ in range(3)]
        seconds, lines = min(many for _, many in pairs)
        growth = median(many[0] / few[0] for few, many in pairs)
        print(f"{MANY} ranks, {title}: {seconds:.1f} s, {growth:.1f} times {FEW}'s, {lines} lines")
        missed |= seconds > MAX_SECONDS or growth > MAX_GROWTH or lines > MAX_LINES
    print(f"at most {MAX_ADDED_SECONDS} s more; {MAX_SECONDS} s, {MAX_GROWTH:g} times, {MAX_LINES}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
