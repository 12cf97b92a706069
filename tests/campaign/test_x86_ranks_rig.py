"""Metrics under MPICH's real launcher, on the model of a Xeon."""

import json
import re
import shutil
import subprocess

import pytest
from pytest import approx

from tests import ledger
from tests.lab.cache import need_programs
from tests.lab.test_x86_model_rig import CHANNELS, TURNS, loops
from tests.lab.x86_guest import X86Guest

pytestmark = [pytest.mark.rig, pytest.mark.slow]
MPIEXEC = "mpiexec -n 3 -bind-to core"
# Ranks 0 and 1 stream, one after the other. Rank 2 does 10 operations a turn, and the others 3.
SOLVER = """#!/bin/sh
[ $PMI_RANK = 2 ] && exec /loops fused-double
[ $PMI_RANK = 1 ] && read _ </tmp/turn
/loops scalar-double; /loops read-stream
[ $PMI_RANK = 1 ] || echo >/tmp/turn
"""


def hydra():
    """The host's launcher with its libraries, which are those of the guest's Debian."""
    need_programs("mpiexec.hydra", "hydra_pmi_proxy", "ldd")
    launcher, proxy = map(shutil.which, ("mpiexec.hydra", "hydra_pmi_proxy"))
    linked = subprocess.check_output(["ldd", launcher], text=True)
    libraries = re.findall(r"=> (\S+/lib(?:hwloc|slurm|udev)\S+)", linked)
    files = {"/usr/bin/mpiexec": launcher, "/usr/bin/hydra_pmi_proxy": proxy}
    return {**files, **{path: path for path in libraries}}


@pytest.fixture(scope="module")
def guest(packed):
    files = {**loops(), **hydra(), "/hwcheck": packed, "/solver": SOLVER.encode()}
    with X86Guest("xeon", threads=1, files=files) as guest:
        guest.run("mkfifo -m 666 /tmp/turn; sysctl kernel.perf_event_paranoid=0", check=True)
        yield guest


def ran(guest, name, options):
    line = f"/hwcheck run --results {name} {options} -- {MPIEXEC} /solver </dev/null"
    done = guest.run(line, user="alice", timeout=3000)
    print(done.stderr)
    assert done.returncode == 0
    merged = json.loads(guest.run(f"cat {name}/results.json", user="alice").stdout)
    ledger.note_audit(merged)
    return merged["configurations"][0]


def test_flops_are_summed_and_the_nodes_traffic_and_energy_are_counted_once(guest):
    row = ran(guest, "metrics", "--metrics flops,memory,energy --repeat 2")
    figures = {name: each["mean"] for name, each in row["figures"].items()}
    assert figures["flops"] == approx(16 * TURNS, rel=0.001)
    flops = row["across_ranks"]["flops"]
    assert (flops["least"], flops["most"]) == approx((3 * TURNS, 10 * TURNS), rel=0.001)
    events = ",".join([*CHANNELS["xeon"], "power/energy-pkg/", "power/energy-ram/"])
    line = f"perf stat -x';' -a -e {events} {MPIEXEC} /solver </dev/null"
    rows = [each.split(";") for each in guest.run(line, check=True, timeout=900).stderr.split("\n")]
    print(rows)
    traffic = 64 * sum(int(each[0]) for each in rows[: len(CHANNELS["xeon"])])
    joules, nanoseconds = (sum(float(r[n]) for r in rows if "Joules" in r) for n in (0, 3))
    assert figures["memory_bytes"] == approx(traffic, rel=0.05)
    # Each of the two events runs on two sockets.
    assert figures["watts"] == approx(joules / (nanoseconds / 4e9), rel=0.25)


def test_papi_counts_each_rank(guest):
    row = ran(guest, "papi", "-e PAPI_DP_OPS")
    assert row["counters"]["PAPI_DP_OPS"]["mean"] == approx(16 * TURNS, rel=0.001)
