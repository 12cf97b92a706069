"""hwcheck beside goss, pytest-testinfra and ReFrame: how long each takes, and what it concludes.

Each peer checks the PMU, the paranoid level, perf, PAPI and Python, with its file in peer_checks/.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.checker import BARE, TIMING
from tests.lab import peers
from tests.lab.cache import need_programs
from tests.lab.small_guest import SmallGuest

Timings = dict[str, dict[str, Any]]

CHECKS = Path(__file__).with_name("peer_checks")
COUNTERS, SURVEY = "hwcheck --only counters", "hwcheck"
# What any checker in Python must do before it checks: reach libc, in a child that may hang.
FLOOR = "Python that only loads ctypes and forks"
_FLOOR_CODE = "import ctypes, os; ctypes.CDLL(None); os.fork() and os.wait(); os._exit(0)"
# Multiples of goss's time.
GOALS = {COUNTERS: 0.6, SURVEY: 1.5}
QUICK_ROUNDS, SLOW_ROUNDS, GUEST_ROUNDS = 60, 9, 5


def quick_commands(packed: str, goss: str) -> dict[str, str]:
    return {
        "bare Python": BARE,
        FLOOR: shlex.join(["python3", "-I", "-S", "-c", _FLOOR_CODE]),
        COUNTERS: f"{packed} --only counters",
        SURVEY: packed,
        "goss": f"{goss} -g goss.yaml validate --format json",
    }


def slow_commands() -> dict[str, str]:
    tools = peers.python_peers()
    return {
        "bare Python": BARE,
        "pytest-testinfra": f"{tools}/pytest -rA --tb=no with_testinfra.py",
        "ReFrame": f"{tools}/reframe --nocolor -c with_reframe.py -r",
    }


def show(timings: Timings) -> None:
    for name, own in list(timings.items())[1:]:
        starts = own["seconds"] / timings["bare Python"]["seconds"]
        print(f"  {name}: {starts:.1f} bare starts, {own['seconds'] * 1000:.0f} ms")


def meets_the_goals(timings: Timings) -> bool:
    met = []
    print(f"  {FLOOR}: {timings[FLOOR]['seconds'] / timings['goss']['seconds']:.2f} of goss")
    for name, goal in GOALS.items():
        ratio = timings[name]["seconds"] / timings["goss"]["seconds"]
        met.append(ratio <= goal and set(timings[name]["exit_codes"]) <= {0, 1})
        print(f"  {name}: {ratio:.2f} of goss (goal {goal}: {'met' if met[-1] else 'MISSED'})")
    return all(met)


def passes_by_check(tool: str, output: str) -> dict[str, bool]:
    if tool == "goss":
        results = json.loads(output)["results"]
        failed = {result["title"] for result in results if not result["successful"]}
        return {result["title"]: result["title"] not in failed for result in results}
    line = (
        r"(OK|FAIL) *\] \(.*%check=(\w+)"
        if tool == "ReFrame"
        else r"(PASSED|FAILED) .*::test_(\w+)"
    )
    return {check: not word.startswith("FAIL") for word, check in re.findall(line, output)}


def conclusion(tool: str, output: str) -> str:
    if tool == SURVEY:
        verdict, _, cause = output.splitlines()[:3]
        verdict = verdict.split("  ")[0]
        return verdict if verdict == "READY" else f"{verdict}; {cause}"
    passes = passes_by_check(tool, output)
    if len(passes) != 5:
        raise SystemExit(f"{tool} did not run its five checks:\n{output}")
    return ", ".join(f"{name} {'ok' if ok else 'FAILS'}" for name, ok in sorted(passes.items()))


def on_this_host(packed: Path, folder: Path) -> bool:
    need_programs("perf", "papi_avail")
    # The system's Python comes first, since a version manager's shim would be timed too.
    env = {"PATH": "/usr/bin:/usr/sbin:/bin:/sbin", "LANG": "C.UTF-8", "HWCHECK_SPEC": "none"}
    env |= {"HOME": str(folder), "TMPDIR": str(folder), "PMU": core_pmu()}

    def run(argv: list[str]) -> str:
        return subprocess.run(argv, env=env, cwd=folder, capture_output=True, text=True).stdout

    def timed(commands: dict[str, str], rounds: int) -> Timings:
        timing = [sys.executable, "-I", "-S", str(TIMING), str(rounds), *commands.values()]
        return dict(zip(commands, json.loads(run(timing)), strict=True))

    quick, slow = quick_commands(str(packed), str(peers.goss())), slow_commands()
    print("This host")
    timings = timed(quick, QUICK_ROUNDS)
    show(timings)
    show(timed(slow, SLOW_ROUNDS))
    met = meets_the_goals(timings)
    for tool in (SURVEY, "goss", "pytest-testinfra", "ReFrame"):
        print(f"  {tool} concludes: {conclusion(tool, run(shlex.split((quick | slow)[tool])))}")
    return met


def core_pmu() -> str:
    """The name that a user would put in the checks: the one that is there, or else x86's."""
    names = os.listdir("/sys/bus/event_source/devices")
    return next((name for name in sorted(names) if name.startswith(("armv", "cpu"))), "cpu")


def in_the_arm_guest(packed: Path) -> bool:
    """The guest's clock advances a nanosecond for each instruction, whatever the host is doing."""
    files = {"/hwcheck": packed, "/timing.py": TIMING, "/goss": peers.goss("arm64")}
    files["/home/alice/goss.yaml"] = CHECKS / "goss.yaml"
    commands = quick_commands("/hwcheck", "/goss")
    with SmallGuest("arm64", cpus=2, files=files) as guest:

        def run(command: str) -> str:
            pmu = "export PMU=$(cd /sys/bus/event_source/devices; echo armv*)"
            return str(guest.run(f"{pmu}; {command}", user="alice", timeout=1800).stdout)

        guest.run("sysctl kernel.perf_event_paranoid=2", check=True)
        timing = shlex.join(["python3", "/timing.py", str(GUEST_ROUNDS), *commands.values()])
        timings = dict(zip(commands, json.loads(run(timing)), strict=True))
        print("Arm guest, where counters work")
        show(timings)
        meets_the_goals(timings)
        for tool in (SURVEY, "goss"):
            print(f"  {tool} concludes: {conclusion(tool, run(commands[tool]))}")
    return all(own["exit_codes"] == [0] for own in timings.values())


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(shutil.copytree(CHECKS, Path(name, "checks")))
        packed = Path(name, "hwcheck")
        subprocess.run([peers.SYSTEM_PYTHON, "-m", "hwcheck", "pack", "-o", packed], check=True)
        return 0 if all([on_this_host(packed, folder), in_the_arm_guest(packed)]) else 1


if __name__ == "__main__":
    sys.exit(main())
