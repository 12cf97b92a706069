"""A real Slurm with three nodes, and software events."""

import json

import pytest

from tests import ledger
from tests.lab.slurm import NODES, Cluster

pytestmark = [pytest.mark.rig, pytest.mark.slow]


@pytest.fixture(scope="module")
def cluster(packed):
    with Cluster(files={"/hwcheck": packed}) as cluster:
        yield cluster


@pytest.fixture
def alice(cluster):
    return lambda command: cluster.run(f"cd /home/alice && {command}", user="alice", check=False)


def test_srun_leaves_a_record_for_each_rank(alice):
    for _ in range(2):
        result = alice("srun -N3 /hwcheck run --set A -e page-faults:u --label nodes=3 -- hostname")
        assert (result.returncode, sorted(result.stdout.split())) == (0, list(NODES)), result.stderr
    paths = alice("ls hwcheck-results/*/A.1.*/record.json").stdout.split()
    records = [json.loads(alice(f"cat {path}").stdout) for path in paths]
    assert [(r["rank"], r["ranks"], r["host"]) for r in records] == [
        (n, 3, NODES[n]) for n in range(3)
    ]
    merged = json.loads(alice("/hwcheck audit hwcheck-results --format json").stdout)
    ledger.note_audit(merged)
    (row,) = merged["configurations"]
    assert (row["trusted"], row["runs"], row["scope"]) == (True, 2, "sum of 3 ranks, user mode")


def test_the_launcher_itself_is_refused(alice):
    result = alice("/hwcheck run -e page-faults -- srun -N3 hostname")
    assert (result.returncode, result.stdout) == (125, "")


def test_plan_reaches_a_compute_node(alice):
    result = alice("/hwcheck plan --via slurm --slurm-args=-wn2 --format json task-clock")
    made = json.loads(result.stdout)
    assert (result.returncode, made["node"], made["sets"]) == (0, "n2", {"A": ["task-clock"]})


def test_a_login_nodes_plan_is_not_the_answer(cluster):
    # A real login node does not see the compute nodes' slurmd.
    here = cluster.run("unshare --pid --fork --mount-proc /hwcheck plan task-clock", check=False)
    assert (here.returncode, "login-node" in here.stderr) == (3, True)
