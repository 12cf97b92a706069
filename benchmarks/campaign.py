"""What planning takes, what a run costs, and the memory in which `audit` reads a log."""

import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from hwcheck.campaign.plan import planning
from tests.campaign.samples import DRAM, PKG
from tests.campaign.stand_ins import Restricted
from tests.lab.small_guest import SmallGuest

TIMING = Path(__file__).with_name("timing.py")
EVENTS = "task-clock,page-faults"
RUNS, SWEEPS = 50, (100, 1000)
MAX_STARTS_FOR_A_PREFIX, MAX_GROWTH = 25, 3
MAX_PLANNING_SECONDS = 2.0
BARE = "python3 -I -S -c pass"
ONCE = "import sys, timing; print(*timing.run_once(sys.argv[1:]))"


def timed(rounds: int, *commands: str) -> list[dict[str, Any]]:
    timing = [sys.executable, "-I", "-S", str(TIMING), str(rounds), *commands]
    env = {"PATH": "/usr/bin:/bin", "HWCHECK_SPEC": "none"}
    said = subprocess.check_output(
        timing, env=env, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    return list(json.loads(said))


def within(what: str, seconds: float, limit: float) -> bool:
    print(f"{what}: {seconds * 1000:.0f} ms (at most {limit * 1000:.0f})", flush=True)
    return seconds <= limit


def succeeded(results: list[dict[str, Any]]) -> bool:
    return all(each["exit_codes"] == [0] for each in results)


def run_here(packed: Path, folder: Path) -> bool:
    """A run's cost is what RUNS more add to a rotation, its share of the merging included."""
    run = f"{packed} run -e {EVENTS} --results"
    rotations = (
        f"sh -c '{run} $(mktemp -d -p {folder}) --repeat {runs} -- true'" for runs in (1, 1 + RUNS)
    )
    perf = (
        f"for n in $(seq {RUNS}); do perf stat -e {EVENTS} -o {folder}/perf.$n true || exit; done"
    )
    results = timed(
        9, BARE, "true", f"{run} {folder}/prefix --set A -- true", f"sh -c '{perf}'", *rotations
    )
    bare, plain, prefix, theirs, one, more = (each["seconds"] for each in results)
    starts, ratio = (prefix - plain) / bare, (more - one) / theirs
    print(
        f"A run inside a rotation: {(more - one) / RUNS * 1000:.1f} ms, {ratio:.2f} of perf stat's "
        f"{theirs / RUNS * 1000:.1f} ms (at most 1)\n"
        f"Added as a prefix: {starts:.1f} bare starts of {bare * 1000:.1f} ms "
        f"(at most {MAX_STARTS_FOR_A_PREFIX})"
    )
    return succeeded(results) and ratio <= 1 and starts <= MAX_STARTS_FOR_A_PREFIX


def sweep(packed: Path, folder: Path) -> bool:
    """Each campaign is filled with copies of one real record. Round 0 merges those."""
    run = f"{packed} run -e {EVENTS} --results"
    for size in SWEEPS:
        campaign = folder / f"sweep{size}"
        timed(0, f"{run} {campaign} --label n=0 -- true")
        record = json.loads((campaign / "n=0/A.1/record.json").read_text())
        for number in range(1, size):
            path = campaign / f"n={number}/A.1/record.json"
            path.parent.mkdir(parents=True)
            path.write_text(json.dumps({**record, "labels": {"n": str(number)}}))
    rounds = 7
    results = timed(
        rounds, *(f"sh -c '{run} {folder}/sweep{n} --label n=x$$ -- true'" for n in SWEEPS)
    )
    few, many = (each["seconds"] for each in results)
    print(
        f"One more run: {few * 1000:.0f} ms among {SWEEPS[0]} configurations, and {many / few:.2f} "
        f"times that among {SWEEPS[1]} (at most {MAX_GROWTH})"
    )
    rows = len((campaign / "results.csv").read_text().splitlines()) - 1
    return succeeded(results) and many <= MAX_GROWTH * few and rows == SWEEPS[1] + rounds + 1


def plan_here(packed: Path, folder: Path) -> bool:
    """Against a stand-in with random restrictions, which no bound cuts short."""
    dice = random.Random(1)
    needs = {
        f"E{n}": [dice.choice([0x3F, 0x3F, 0x0F, 0x03, 0x04])] * dice.choice([1, 1, 1, 1, 2])
        for n in range(100)
    }
    began = time.perf_counter()
    made = planning.make(Restricted(needs), list(needs))
    what = f"Planning 100 restricted events into {len(made.sets)} sets"
    return within(what, time.perf_counter() - began, MAX_PLANNING_SECONDS)


def in_the_guest(packed: Path, folder: Path) -> bool:
    """The guest's clock advances a nanosecond for each instruction, whatever the host is doing."""
    with SmallGuest("arm64", cpus=1, files={"/hwcheck": packed, "/timing.py": TIMING}) as guest:
        guest.run("sysctl kernel.perf_event_paranoid=2", check=True)
        events = " ".join(f"r{code:x}" for code in range(0x40, 0x40 + 100))
        once = f"cd / && python3 -S -c '{ONCE}' /hwcheck plan {events}"
        said = guest.run(once, user="alice", timeout=1800, check=True).stdout
    seconds, status, _ = map(float, said.split())
    return (
        within("Arm guest, all of `plan` for 100 events", seconds, MAX_PLANNING_SECONDS)
        and not status
    )


def large_log(packed: Path, folder: Path) -> bool:
    names = [f'node{h}:{m}["cpu{s}"]' for h in range(16) for m in (PKG, DRAM) for s in (0, 1)]
    prefix = "[INFO]: 2020-01-02 03:04:05 "
    rows = "".join(
        prefix + ",".join(f"{(50 + (row + n) % 7) * 2**32}.000" for n in range(len(names))) + "\n"
        for row in range(1000)
    )
    sizes = {"small": 10**7, "large": 10**9}
    results = []
    for name, size in sizes.items():
        with (folder / name).open("w") as file:
            file.write(prefix + ",".join(names) + "\n")
            while file.tell() < size:
                file.write(rows)
        once = [sys.executable, "-S", "-c", ONCE, packed, "audit", folder / name]
        seconds, status, kib = map(float, subprocess.check_output(once, cwd=TIMING.parent).split())
        print(
            f"A log of {size / 1e6:.0f} MB: {seconds:.0f} s, {kib / 977:.0f} MB, exit {status:.0f}"
        )
        results.append((status, kib))
    return not any(status for status, _ in results) and results[1][1] <= 1.1 * results[0][1]


PARTS = {
    "run": run_here,
    "sweep": sweep,
    "plan": plan_here,
    "guest": in_the_guest,
    "log": large_log,
}


def main(names: list[str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, "hwcheck")
        subprocess.run(["/usr/bin/python3", "-m", "hwcheck", "pack", "-o", packed], check=True)
        results = [PARTS[name](packed, Path(folder)) for name in names or PARTS]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
