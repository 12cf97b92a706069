"""The area `performance` beside likwid-bench, in turns: python -m benchmarks.performance [ROUNDS]

It needs an idle machine.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

from hwcheck.node import LiveNode
from hwcheck.node.performance import layout, team
from tests.lab.cache import need_programs

LEAST_RATIO, MAX_SECONDS = 0.95, 5
MANY_CORES, MEASUREMENTS_ON_ALL_CORES = 256, 2
LIKWID_SECONDS = 0.4
# How likwid-bench's names end for each of our instruction sets.
ENDINGS = {"AVX2": "_avx(_fma)?", "AVX-512": "_avx512(_fma)?", "NEON": "(_neon)?(_fma)?"}


def ours(packed: Path) -> tuple[list[dict[str, Any]], float]:
    """The findings, and the seconds of the whole command. A busy moment is waited out."""
    for _ in range(5):
        began = time.monotonic()
        command = [str(packed), "--spec", "none", "--only", "performance", "--format", "json"]
        report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
        checks = report["nodes"][0]["checks"]
        if report["verdict"] == "ready":
            return checks, time.monotonic() - began
    sys.exit("\n".join(check["summary"] for check in checks if "cause" in check))


def likwid(test: str, groups: list[str], iterations: float, figure: str) -> float:
    """In billions a second."""
    command = ["likwid-bench", "-t", test, "-i", str(int(iterations) + 1)]
    command += [word for group in groups for word in ("-w", group)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(re.findall(rf"(?m)^{figure}:\s+(\S+)", output)[0]) / 1000


def one_round(packed: Path, tests: str) -> dict[str, float]:
    checks, seconds = ours(packed)
    memory = [check for check in checks if check["id"] == "performance.bandwidth"]
    sockets = [check["evidence"] for check in checks if check["id"] == "performance.flops"]
    bandwidth = sum(check["value"] for check in memory)
    flops = sum(socket["total"] for socket in sockets)
    figures = {"seconds": seconds, "our triad": bandwidth, "our flops": flops}
    # The same arrays, and one thread of each core.
    step = len(layout.read(LiveNode()).cores[0].threads)
    nodes = [check["evidence"] for check in memory]
    arrays = [f"M{n}:{e['bytes'] // 1000}kB:{e['cores']}:1:{step}" for n, e in enumerate(nodes)]
    passes = LIKWID_SECONDS * bandwidth * 1e9 / sum(each["bytes"] for each in nodes)
    cores = sum(socket["cores"] for socket in sockets)
    ending = ENDINGS[sockets[0]["instructions"]]
    for test in re.findall(r"(?m)^\w+", tests):
        if re.fullmatch(f"(stream|triad)(_mem)?{ending}", test):
            figures[test] = likwid(test, arrays, passes, "MByte/s")
        elif re.fullmatch(f"peakflops{ending}", test):
            in_first_cache = [f"N:{24 * cores}kB:{cores}:1:{step}"]
            figures[test] = likwid(test, in_first_cache, 250_000, "MFlops/s")
    return figures


class NoLoad(team.Load):
    def run(self, start: float) -> None:
        pass

    def results(self) -> dict[str, Any]:
        return {}


def serial_seconds() -> float:
    """The CPU time for starting and ending many workers, which is all that grows with a node."""
    with mock.patch.object(os, "sched_setaffinity"):
        began = time.process_time()
        team.run_together(dict.fromkeys(range(MANY_CORES), NoLoad()), 60)
        return MEASUREMENTS_ON_ALL_CORES * (time.process_time() - began)


def main(rounds: int) -> int:
    need_programs("likwid-bench")
    tests = subprocess.run(["likwid-bench", "-a"], capture_output=True, text=True).stdout
    taken = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, "hwcheck")
        subprocess.run(["/usr/bin/python3", "-m", "hwcheck", "pack", "-o", packed], check=True)
        for _ in range(rounds):
            for name, figure in one_round(packed, tests).items():
                taken[name].append(figure)
    middle = {name: median(figures) for name, figures in taken.items()}
    for name, figures in taken.items():
        print(f"{name:20} {middle[name]:7.1f}  ({min(figures):.1f} to {max(figures):.1f})")
    ratios = []
    for own, theirs in (("our triad", ("stream", "triad")), ("our flops", ("peakflops",))):
        best = max((name for name in middle if name.startswith(theirs)), key=middle.__getitem__)
        ratios.append(middle[own] / middle[best])
        print(f"{own} is {ratios[-1]:.2f} of {best} (at least {LEAST_RATIO})")
    seconds, more = middle["seconds"], serial_seconds()
    print(f"The area takes {seconds:.1f} s, and {MANY_CORES} workers add {more:.1f}", end=" ")
    print(f"(together at most {MAX_SECONDS})")
    return 0 if min(ratios) >= LEAST_RATIO and seconds + more < MAX_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5))
