"""A real Slurm with three nodes, and software events."""

import json

import pytest

from tests import ledger
from tests.campaign import launching
from tests.lab.slurm import NODES, Cluster

pytestmark = [pytest.mark.rig, pytest.mark.slow]
RUN = "/hwcheck run --spec sets.toml --results r --repeat 2 --"
SRUN = "srun -N3 -n5 --mpi=pmi2"
# n3 gets a /local of its own.
APART = """
mkdir -m 777 /local
systemctl stop slurmd-n3
systemd-run --quiet --unit=slurmd-apart unshare --uts --mount \\
    sh -c 'hostname n3 && mount -t tmpfs none /local && exec slurmd -D -N n3'
"""


@pytest.fixture(scope="module")
def cluster(packed):
    files = {"/hwcheck": packed, "/solver": launching.solvers() / "mpich"}
    with Cluster(files=files, packages=("mpich", "linux-perf")) as cluster:
        cluster.run(APART)
        cluster.wait_for(dict.fromkeys(NODES, "idle"))
        cluster.write("/home/alice/sets.toml", launching.SPEC)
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


def test_a_cancelled_job_is_resumed_and_agrees_with_perf_on_each_rank(alice):
    job = alice(
        f"touch hold; sbatch --parsable -N3 -n5 --wrap '{RUN} {SRUN} /solver'"
    ).stdout.strip()
    alice(f"until [ -e held ] || [ -z $(squeue -hj {job} -o %i) ]; do sleep 1; done")
    alice(f"scancel {job}; while [ $(squeue -hj {job} -o %i) ]; do sleep 1; done; rm hold held")
    # From the login node this time, so that each run has an allocation of its own.
    resumed = alice(f"{RUN} {SRUN} /solver </dev/null")
    said = alice(f"cat slurm-{job}.out").stdout + resumed.stderr
    assert (resumed.returncode, "1 of 4 runs are already" in resumed.stderr) == (0, True), said
    assert sorted(resumed.stdout.splitlines()) == sorted([f"rank {n} of 5" for n in range(5)] * 3)
    perf = f"exec perf stat -x, -e {','.join(launching.EVENTS)} -o perf.$SLURM_PROCID /solver"
    assert alice(f"{SRUN} sh -c '{perf}'").returncode == 0
    theirs = [alice(f"cat perf.{rank}").stdout for rank in range(5)]
    paths = alice("ls r/default/[AB].[23]/rank*.json").stdout.split()
    ours = [json.loads(alice(f"cat {path}").stdout) for path in paths]
    assert {record["host"] for record in ours} == set(NODES)
    whole = [record for record in ours if not record["status"]]
    launching.assert_agrees(alice("cat r/results.csv").stdout, whole, theirs)


def test_a_folder_that_one_node_does_not_share_is_refused(alice):
    result = alice("/hwcheck run --results /local/r -e page-faults -- srun -N3 hostname")
    assert (result.returncode, result.stdout) == (125, "")
    assert "/local/r is not shared with n3" in result.stderr


def test_a_killed_hwcheck_leaves_no_step_running(alice):
    line = (
        "/hwcheck run --results killed -e page-faults -- srun sh -c 'touch began; exec sleep 900'"
    )
    script = f"""{line} & until [ -e began ] || ! kill -0 $!; do sleep 1; done; kill -KILL $!
    for _ in $(seq 120); do pgrep -fx 'sleep 900' || exit 0; sleep 1; done; exit 1"""
    assert alice(f"salloc -N3 bash <<'END'\n{script}\nEND\n[ $? = 0 ] && rm began").returncode == 0


def test_plan_reaches_a_compute_node(alice):
    result = alice("/hwcheck plan --via slurm --slurm-args=-wn2 --format json task-clock")
    made = json.loads(result.stdout)
    assert (result.returncode, made["node"], made["sets"]) == (0, "n2", {"A": ["task-clock"]})


def test_a_login_nodes_plan_is_not_the_answer(cluster):
    # A real login node does not see the compute nodes' slurmd.
    here = cluster.run("unshare --pid --fork --mount-proc /hwcheck plan task-clock", check=False)
    assert (here.returncode, "login-node" in here.stderr) == (3, True)
