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


def pair(packed: Path, test: str) -> tuple[float, float, float]:
    """Our figure, likwid-bench's straight after it, and the seconds that our command took.

    A virtual machine's neighbours move its bandwidth by a third within a minute.
    """
    checks, seconds = ours(packed)
    # The same arrays, and one thread of each core.
    step = len(layout.read(LiveNode()).cores[0].threads)
    if test.startswith("peakflops"):
        sockets = [check["evidence"] for check in checks if check["id"] == "performance.flops"]
        cores = sum(socket["cores"] for socket in sockets)
        in_first_cache = [f"N:{24 * cores}kB:{cores}:1:{step}"]
        theirs = likwid(test, in_first_cache, 250_000, "MFlops/s")
        return sum(socket["total"] for socket in sockets), theirs, seconds
    memory = [check for check in checks if check["id"] == "performance.bandwidth"]
    bandwidth = sum(check["value"] for check in memory)
    nodes = [check["evidence"] for check in memory]
    arrays = [f"M{n}:{e['bytes'] // 1000}kB:{e['cores']}:1:{step}" for n, e in enumerate(nodes)]
    passes = LIKWID_SECONDS * bandwidth * 1e9 / sum(each["bytes"] for each in nodes)
    return bandwidth, likwid(test, arrays, passes, "MByte/s"), seconds


def tests_like_ours(packed: Path) -> list[str]:
    (flops, *_) = (check for check in ours(packed)[0] if check["id"] == "performance.flops")
    listed = subprocess.run(["likwid-bench", "-a"], capture_output=True, text=True).stdout
    name = f"((stream|triad)(_mem)?|peakflops){ENDINGS[flops['evidence']['instructions']]}"
    return [test for test in re.findall(r"(?m)^\w+", listed) if re.fullmatch(name, test)]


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
    pairs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, "hwcheck")
        subprocess.run(["/usr/bin/python3", "-m", "hwcheck", "pack", "-o", packed], check=True)
        for test in tests_like_ours(packed) * rounds:
            pairs[test].append(pair(packed, test))
    ratios = []
    for test, taken in pairs.items():
        own, theirs, _ = map(median, zip(*taken, strict=True))
        ratios.append(median(one / other for one, other, _ in taken))
        print(f"{test:18} ours {own:6.1f}, theirs {theirs:6.1f}, ratio {ratios[-1]:.2f}")
    print(f"The least ratio is {min(ratios):.2f} (at least {LEAST_RATIO})")
    seconds = median(each[2] for taken in pairs.values() for each in taken)
    more = serial_seconds()
    print(f"The area takes {seconds:.1f} s, and {MANY_CORES} workers add {more:.1f}", end=" ")
    print(f"(together at most {MAX_SECONDS})")
    return 0 if min(ratios) >= LEAST_RATIO and seconds + more < MAX_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 5))
