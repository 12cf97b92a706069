"""Against a real Slurm with three nodes, from the single file and a bare clone."""

import pytest

from tests.lab.slurm import NODES, Cluster
from tests.remote.support import SPEC, Fleet
from tests.support import CHECKOUT, Checked

pytestmark = [pytest.mark.rig, pytest.mark.slow]
CHECK = "/hwcheck.run --spec /spec.toml --format json"
SUFFIXED = "NodeName=a1-ib,a2-ib NodeAddr=127.0.0.2 Port=[17007-17008] CPUs=2\n"
ALL_READY = dict.fromkeys(NODES, "ready")


@pytest.fixture(scope="module")
def running(packed):
    with Cluster(files={"/hwcheck.run": packed, "/opt/hwcheck": CHECKOUT / "hwcheck"}) as cluster:
        cluster.write("/spec.toml", SPEC)
        yield cluster


@pytest.fixture
def cluster(running):
    yield running
    running.run("scancel --user=alice; scontrol update NodeName=n[1-3] State=UNDRAIN", check=False)
    running.wait_for(dict.fromkeys(NODES, "idle"))  # Until their next ping they are "idle*".


def as_alice(cluster, command):
    return cluster.run(f"cd /tmp; {command}", user="alice", check=False)


def test_one_srun_covers_the_allocation_even_beside_a_running_step(cluster):
    job = f"srun sleep 600 & sleep 1; {CHECK} --via slurm; status=$?; kill $!; exit $status"
    fleet = Fleet(as_alice(cluster, f"salloc -N3 -n6 sh -c '{job}'"))
    assert fleet.ends == ALL_READY
    assert fleet.report["login"]["name"] == "node"
    assert {node["facts"]["user"] for node in fleet.nodes.values()} == {"alice"}


def test_it_asks_for_an_allocation_and_gives_it_back(cluster):
    assert len(Fleet(as_alice(cluster, f"{CHECK} --via slurm")).ends) == 1
    clone = "cd /opt; python3 -m hwcheck --spec /spec.toml --format json"
    assert Fleet(as_alice(cluster, f"{clone} --via slurm --slurm-args=-N3")).ends == ALL_READY
    assert cluster.run("squeue --noheader --name=hwcheck --states=R,PD").stdout == ""


def test_the_exclude_list_works_with_srun(cluster):
    cluster.write("/when.toml", SPEC + "[[when]]\nnodes = 'n[1-2]'\njob.setup = ['false']")
    result = as_alice(cluster, "/hwcheck.run --spec /when.toml --via slurm --node 'n[1-3]'")
    option = result.stdout.split()[-1]
    assert (result.returncode, option) == (1, "--exclude=n[1-2]")
    assert as_alice(cluster, f"srun {option} hostname").stdout == "n3\n"


def test_nodes_that_slurm_will_not_give_are_named_and_not_waited_for(cluster):
    cluster.run("scontrol update NodeName=n2 State=DRAIN Reason='bad DIMM'")
    fleet = Fleet(as_alice(cluster, f"{CHECK} --via slurm --node 'n[1-2],n9'"))
    assert fleet.ends == {"n1": "ready", "n2": "unknown unreachable", "n9": "unknown unreachable"}
    assert "bad DIMM" in fleet.check("n2", "reach.answer")["summary"]
    fleet = Fleet(as_alice(cluster, f"salloc -w n1 {CHECK} --via slurm --node n1,n3"))
    assert fleet.ends == {"n1": "ready", "n3": "unknown unreachable"}


def test_a_node_that_was_just_resumed_is_not_taken_for_dead(cluster):
    cluster.run("scontrol update NodeName=n1 State=DRAIN Reason=mending")
    resume = "scontrol update NodeName=n1 State=UNDRAIN"
    result = cluster.run(f"cd /tmp; {resume}; {CHECK} --via slurm --node n1", check=False)
    assert Fleet(result).ends == {"n1": "ready"}


def test_the_exclude_list_has_slurms_names_for_nodes_reached_under_others(cluster):
    via = "--via 'false {node}' --node root@N1.example.org,n2,stranger"
    result = as_alice(cluster, f"/hwcheck.run --spec /spec.toml {via}")
    assert "Slurm lists no node as stranger" in result.stdout
    assert as_alice(cluster, f"srun {result.stdout.split()[-1]} hostname").stdout == "n3\n"


def test_nodes_whose_names_go_on_after_the_number_are_reached_and_excluded(packed):
    config = SUFFIXED + "PartitionName=ib Nodes=a1-ib,a2-ib,n3\n"
    with Cluster(config, {"/hwcheck.run": packed}) as cluster:
        cluster.write("/spec.toml", "job.setup = ['false']")
        for name in ("a1-ib", "a2-ib"):
            cluster.run(f"mkdir /var/lib/slurm/slurmd/{name}; systemd-run slurmd -D -N {name}")
        cluster.wait_for({"a1-ib": "idle", "a2-ib": "idle"})
        options = "--via slurm --slurm-args=-pib --node 'a[1-2]-ib' -o said.txt"
        fleet = Fleet(as_alice(cluster, f"{CHECK} {options}"))
        assert set(fleet.ends.values()) == {"not-ready setup-failed"}
        assert as_alice(cluster, "srun -pib $(tail -n1 said.txt) hostname").stdout == "n3\n"


def test_one_node_that_hangs_or_has_a_broken_python_costs_no_other(cluster):
    python = "case $SLURMD_NODENAME in n1) sleep 600;; n2) echo junk; exit;; esac"
    cluster.write("/opt/python", f'#!/bin/sh\n{python}\nexec python3 "$@"\n')
    cluster.run("chmod 755 /opt/python")
    options = "--via slurm --slurm-args=-N3 --python /opt/python --timeout 25"
    fleet = Fleet(as_alice(cluster, f"{CHECK} {options}"))
    assert fleet.ends == {"n1": "unknown slow-node", "n2": "unknown bad-answer", "n3": "ready"}
    assert cluster.run("squeue --noheader --name=hwcheck --states=R").stdout == ""


def test_giving_up_in_the_queue_leaves_no_job(cluster):
    queued = "timeout 120 sh -c 'until [ -s said ] || [ -s report ]; do sleep 0.3; done'"
    options = "--via slurm --node n1 --slurm-args=--begin=now+1hour"
    start = f": >said; : >report; {CHECK} {options} >report 2>said &"
    result = as_alice(cluster, f"{start} {queued}; kill $!; wait $!; s=$?; cat report; exit $s")
    assert Fleet(result, status=130).ends == {"n1": "unknown interrupted"}
    assert cluster.run("squeue --noheader --name=hwcheck --states=PD").stdout == ""


def test_what_slurm_refuses_is_bad_usage(cluster):
    result = as_alice(cluster, f"{CHECK} --via slurm --slurm-args='-p nowhere'")
    assert (result.returncode, "invalid partition" in result.stderr) == (2, True)


def test_a_local_check_says_how_many_nodes_it_left_out(cluster):
    check = "/hwcheck.run --spec /spec.toml"
    assert "left out 3 of the allocation's 3" in as_alice(cluster, f"salloc -N3 {check}").stdout
    as_alice(cluster, f"sbatch --wait -N3 --output=batch.out --wrap '{check}'")
    assert "left out 2 of the allocation's 3" in cluster.run("cat /tmp/batch.out").stdout
    every_node = as_alice(cluster, f"srun -N3 {check}").stdout
    assert (every_node.count("READY"), "left out" in every_node) == (3, False)


def test_the_login_node_is_told_from_a_compute_node(cluster):
    check = "/hwcheck.run --only counters --format json"
    # The rig's machines share one process table. A real login node sees no slurmd.
    login = Checked(cluster.run(f"unshare --pid --fork --mount-proc {check}", check=False))
    assert (login.verdict, login.required_causes) == ("unknown", {"login-node"})
    named_n1 = f"unshare --uts --pid --fork --mount-proc sh -c 'hostname n1; {check}'"
    for compute in (cluster.run(named_n1, check=False), as_alice(cluster, f"srun {check}")):
        assert "login-node" not in Checked(compute).required_causes
