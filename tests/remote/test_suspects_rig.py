"""Suspects are measured again over a real sshd and a real Slurm.

All nodes share one machine, so a site's command stands in for their speed: it prints a number
that depends on the node and on how often it has run there.
"""

import pytest

from tests.lab.slurm import Cluster
from tests.lab.sshd import Sshd
from tests.remote.support import Fleet
from tests.support import hwcheck

pytestmark = [pytest.mark.rig, pytest.mark.stand_in("fleet")]

# Node 1 is slow, and node 2 only the first time.
SPEC = """
[[commands]]
name = "speed"
run = '''
log=/tmp/runs-${SLURMD_NODENAME:-${HWCHECK_NODE%%,*}}; echo >>$log
case $log:$(wc -l <$log) in *1:*) echo 50;; *2:1) echo 60;; *) echo 100;; esac
'''
unit = "MB/s"
better = "higher"
"""


def measurements(fleet, name):
    check = fleet.check(name, "commands.command")
    return [*check.get("repeats", ()), check["value"]]


def test_over_ssh(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    with Sshd() as sshd:
        options = ("--ssh-config", sshd.config, "--spec", tmp_path / "spec.toml")
        fleet = Fleet(hwcheck("--node", "good[1-6]", *options, "--format=json"))
        runs = sshd.run("cat /tmp/runs-* | wc -l")
    assert {name: end for name, end in fleet.ends.items() if end != "ready"} == {
        "good1": "not-ready behind-peers"
    }
    assert [measurements(fleet, f"good{n}") for n in (1, 2, 3)] == [[50, 50], [60, 100, 100], [100]]
    assert int(runs) == 9


@pytest.mark.slow
def test_over_slurm(packed):
    check = "/hwcheck.run --spec /spec.toml --format json --via slurm"
    with Cluster(files={"/hwcheck.run": packed}) as cluster:
        # Of three nodes two must be good at first, or there is nothing to be behind.
        cluster.write("/spec.toml", SPEC.replace("*2:1) echo 60;; ", ""))
        for command in (
            f"salloc -N3 {check}",
            f"{check} --slurm-args=-N3",
            f"{check} --slurm-args='--exclusive -w n[1-3] -n3'",
        ):
            fleet = Fleet(cluster.run(f"cd /tmp; {command}", user="alice", check=False))
            assert fleet.ends == {"n1": "not-ready behind-peers", "n2": "ready", "n3": "ready"}
            assert [measurements(fleet, name) for name in ("n1", "n2")] == [[50, 50], [100]]
        assert cluster.run("cat /tmp/runs-* | wc -l").stdout.strip() == "12"
