"""A real Slurm whose prolog lets only some jobs count whole CPUs.

A container cannot lower perf_event_paranoid, so the prolog gives its Python a capability instead.
The software PMU stands in for a memory controller.
"""

from pathlib import Path

import pytest

from tests.lab.cache import RigMissing
from tests.lab.slurm import Cluster
from tests.support import Checked

pytestmark = [pytest.mark.rig, pytest.mark.slow, pytest.mark.stand_in("uncore")]

CHECK = "/hwcheck --only uncore --format json"
CONFIG = "Prolog=/prolog\nPartitionName=profiling Nodes=n1\n"
PROLOG = """#!/usr/bin/python3
import os, struct
asked = os.environ.get("SLURM_JOB_CONSTRAINTS") == "hwperf"
may_count = asked or os.environ["SLURM_JOB_PARTITION"] == "profiling"
EFFECTIVE, SYS_ADMIN = 0x02000001, 1 << 21
granted = struct.pack("<5I", EFFECTIVE, SYS_ADMIN * may_count, 0, 0, 0)
os.setxattr("/usr/bin/python3", "security.capability", granted)
"""
PREPARE = """set -e
chmod 755 /prolog
scontrol update NodeName=n1 AvailableFeatures=hwperf ActiveFeatures=hwperf
mount -t tmpfs -o mode=755 none /sys/bus/event_source/devices
cd /sys/bus/event_source/devices
mkdir -p software uncore_imc_0/format uncore_imc_0/events
echo 1 | tee software/type >uncore_imc_0/type
echo config:0-7 >uncore_imc_0/format/event
echo event=0 >uncore_imc_0/events/clockticks
"""


@pytest.fixture(scope="module")
def as_alice(packed):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 0:
        raise RigMissing("this machine lets every user count whole CPUs")
    with Cluster(CONFIG, {"/hwcheck": packed}) as cluster:
        cluster.write("/prolog", PROLOG)
        cluster.run(PREPARE)
        yield lambda command: Checked(cluster.run(command, user="alice", check=False))


def test_a_job_without_the_sites_constraint(as_alice, staged_fault):
    assert as_alice(f"srun --constraint=hwperf {CHECK}").verdict == "ready"
    staged_fault("F67", as_alice(f"srun {CHECK}"))


def test_a_job_in_the_wrong_partition(as_alice, staged_fault):
    assert as_alice(f"{CHECK} --via slurm --slurm-args=-pprofiling").verdict == "ready"
    staged_fault("F68", as_alice(f"{CHECK} --via slurm --slurm-args=-pall"))
