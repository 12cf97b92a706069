"""Runs the tutorial's commands, and holds what they print against what it shows."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.lab.cache import need_programs
from tests.support import CHECKOUT, need_perf_events

pytestmark = pytest.mark.rig

PAGE = (CHECKOUT / "docs/tutorial.md").read_text("utf-8")
# What differs between machines, and between an idle one and a busy one.
VARYING = {
    r"\S+ as \w+;|(?<= on )\S+(?= has|:)|^  \S+(?=: 2 ranks)": "HERE",
    r"NO FAULT FOUND|USE WITH CARE": "VERDICT",
    r"(?<=NUMA 0  )\S+|CPUs? [\d,-]+": "CPUS",
    r", user mode|; about .* left|\d[\d,.]*": "",
}


def steps(*numbers):
    """Yields each command of these steps, with the output that is shown for it."""
    for number in numbers:
        (text,) = re.findall(rf"^## {number}\. .*?(?=^## )", PAGE, re.M | re.S)
        for block in re.findall(r"^```console\n(.*?)^```", text, re.M | re.S):
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M)


def words(text):
    for pattern, stand_in in VARYING.items():
        text = re.sub(pattern, stand_in, text, flags=re.M)
    return text.split()


def assert_shown(shown, printed):
    """Each line that is shown was printed, in that order. A busy machine prints more."""
    rest = " ".join(words(printed))
    for line in filter(None, (" ".join(words(line)) for line in shown.splitlines())):
        assert line in rest, f"{line!r} is not in:\n{printed}"
        rest = rest.partition(line)[2]


def test_a_stock_kernel_is_checked_and_mended(rome_guest):
    rome_guest.run("sysctl kernel.perf_event_paranoid=3", check=True)  # As it boots.
    statuses = []
    for command, shown in steps(2, 3):
        line = command.replace("sudo ", "").replace("hwcheck", "/hwcheck")
        done = rome_guest.run(line, user="root" if "sudo" in command else "alice", timeout=900)
        assert words(done.stdout) == words(shown)
        statuses.append(done.returncode)
    assert statuses == [1, 0, 0, 0]


def test_a_job_is_rehearsed_measured_and_compared(tmp_path):
    need_programs("mpicc.openmpi", "mpirun.openmpi")
    need_perf_events()
    folder, tools = shutil.copytree(CHECKOUT / "examples/tutorial", tmp_path / "heat"), tmp_path
    for name in ("mpicc", "mpirun"):
        (tools / name).symlink_to(shutil.which(f"{name}.openmpi"))
    (tools / "hwcheck").write_text(f'#!/bin/sh\nexec {sys.executable} -m hwcheck "$@"\n')
    (tools / "hwcheck").chmod(0o755)
    env = {**os.environ, "PATH": f"{tools}:{os.environ['PATH']}", "PYTHONPATH": str(CHECKOUT)}
    env.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1")
    for command, shown in steps(4, 5, 6):
        if command.startswith("export "):
            env.update([command.split()[1].split("=")])
            continue
        line = f"{command} 2>&1"
        done = subprocess.run(line, shell=True, cwd=folder, env=env, capture_output=True, text=True)
        if command.startswith("hwcheck diff"):
            # On a busy machine the noise may hide the gain.
            shown = re.sub(r"(?m)^BETTER.*|better$", "", shown)
            assert done.returncode in (0, 1), done.stdout
        else:
            assert done.returncode == ("NOT READY" in shown), done.stdout
        assert_shown(shown.replace("...\n", ""), done.stdout)
    before, after = (
        json.loads((folder / side / "results.json").read_text())["configurations"][0]
        for side in ("before", "after")
    )
    assert after["counters"]["task-clock"]["mean"] < 0.7 * before["counters"]["task-clock"]["mean"]
