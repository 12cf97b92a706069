"""The role `hooks` on a real Slurm, whose own slurmd calls the health check and the prolog."""

import time

import pytest

from tests.lab.slurm import Cluster
from tests.roles.running import only, play

pytestmark = [pytest.mark.rig, pytest.mark.slow]
CONFIG = "HealthCheckProgram=/usr/local/sbin/hwcheck-health\nProlog=/etc/slurm/prolog.d/*\n"
# The nodes share a file system, so each requires a file of its own.
SPEC = "[[files]]\npath = '/srv/node'\n" + "".join(
    f"[[when]]\nnodes = '{name}'\nfiles = [{{path = '/srv/{name}'}}]\n"
    for name in ("n1", "n2", "n3")
)
CAUSE = "file-missing"
NHC_CONF = "* || check_fs_mount /\n"
# NHC is in no package registry. This stands in for its loop and for its `die`.
NHC = 'die() { eval "echo $2"; }; . /etc/nhc/scripts/hwcheck.nhc; check_hwcheck'
LISTING = "find /etc/slurm /etc/nhc /etc/systemd /usr/local/sbin | sort; cat /etc/nhc/nhc.conf"
EVERYTHING = {f"hwcheck_hooks_{name}": True for name in ("enabled", "prolog", "nhc", "prometheus")}


@pytest.fixture(scope="module")
def cluster(packed):
    with Cluster(files={"/usr/local/bin/hwcheck": packed}) as running:
        running.write("/etc/hwcheck/hwcheck.toml", SPEC)
        running.write("/etc/nhc/nhc.conf", NHC_CONF)
        running.run("for name in node n1 n2 n3; do echo x >/srv/$name; done")
        running.before = running.run(LISTING).stdout
        yield running


def set_up(cluster, **options):
    return play("setup.yml", cluster.inventory(), *only("hooks"), **options)


def configure(cluster, health_seconds):
    """Each slurmd also runs the health check as it starts."""
    lines = f"{CONFIG}HealthCheckInterval={health_seconds}\n"
    cluster.run("sed -i '/^HealthCheck/d; /^Prolog/d' /etc/slurm/slurm.conf")
    cluster.run("cat >>/etc/slurm/slurm.conf; systemctl restart slurmctld", input=lines)
    cluster.run("systemctl restart slurmd-n1 slurmd-n2 slurmd-n3")


def reasons(cluster):
    lines = cluster.run("sinfo --noheader --Node --format='%N %E'").stdout.splitlines()
    return dict(line.split(" ", 1) for line in lines)


def logged(cluster, words):
    deadline = time.monotonic() + 180
    while words not in cluster.run("journalctl --identifier hwcheck").stdout:
        assert time.monotonic() < deadline, cluster.run("journalctl -n 40").stdout
        time.sleep(1)


def test_nothing_is_installed_unless_asked_or_with_a_misspelt_cause(cluster):
    assert set_up(cluster).changed == 0
    refused = set_up(cluster, fails=True, hwcheck_hooks_drain_for=["paranoyd"], **EVERYTHING)
    assert refused.said("did you mean 'paranoid'")
    assert cluster.run(LISTING).stdout == cluster.before


def test_by_default_the_hooks_only_report(cluster):
    set_up(cluster, **EVERYTHING)
    cluster.run("rm /srv/n2 /srv/node")
    configure(cluster, health_seconds=3600)
    logged(cluster, f"not-ready: {CAUSE}")
    assert cluster.run("srun -w n2 hostname", user="alice").stdout == "n2\n"
    assert cluster.run('bash -c "$(cat)"', input=NHC).stdout == ""
    assert set(reasons(cluster).values()) == {"none"}


def test_the_prolog_drains_for_a_listed_cause(cluster):
    assert set_up(cluster, hwcheck_hooks_drain_for=[CAUSE], **EVERYTHING).changed
    assert set_up(cluster, hwcheck_hooks_drain_for=[CAUSE], **EVERYTHING).changed == 0
    assert cluster.run("srun -w n[1-2] true", user="alice").returncode == 0
    cluster.wait_for({"n1": "idle", "n2": "drain"})
    assert reasons(cluster)["n2"].startswith(f"hwcheck: {CAUSE} in files.")


def test_the_health_check_drains_and_resumes_only_its_own(cluster):
    cluster.run("scontrol update NodeName=n3 State=DRAIN Reason='bad DIMM'")
    cluster.run("echo x >/srv/n2; rm /srv/n1")
    configure(cluster, health_seconds=15)
    cluster.wait_for({"n1": "drain", "n2": "idle", "n3": "drain"})
    cluster.run("echo x >/srv/n1")
    cluster.wait_for({"n1": "idle"})
    logged(cluster, "resumed")
    assert reasons(cluster) == {"n1": "none", "n2": "none", "n3": "bad DIMM"}
    configure(cluster, health_seconds=3600)


def test_nhc_is_told_of_a_listed_cause(cluster):
    cluster.run("echo x >/srv/node; rm /srv/n1")  # The host is n1 to Slurm.
    result = cluster.run('bash -c "$(cat)"', input=NHC, check=False)
    assert (result.returncode, result.stdout.split()[:2]) == (1, ["hwcheck:", CAUSE])
    assert cluster.run("cat /etc/nhc/nhc.conf").stdout == NHC_CONF + "* || check_hwcheck\n"


def test_the_timer_writes_metrics(cluster):
    cluster.run("systemctl is-active hwcheck-metrics.timer && systemctl start hwcheck-metrics")
    metrics = cluster.run("cat /var/lib/prometheus/node-exporter/hwcheck.prom", user="nobody")
    assert 'hwcheck_ready{node="node"} 0' in metrics.stdout


def test_a_broken_checker_drains_nothing(cluster):
    cluster.run("printf '#!/bin/sh\\nexit 1' >/usr/local/bin/hwcheck")
    # The health check of slurmd's last start may have run late, and seen that its file had gone.
    cluster.run("scontrol update NodeName=n1 State=RESUME", check=False)
    assert cluster.run("timeout 300 srun -w n1 hostname", user="alice").stdout == "n1\n"
    assert cluster.run('bash -c "$(cat)"', input=NHC).stdout == ""
    cluster.wait_for({"n1": "idle"})


def test_a_broken_checker_leaves_no_ready_and_lets_nhc_resume_nothing(cluster):
    metrics = "/var/lib/prometheus/node-exporter/hwcheck.prom"
    cluster.run(f"echo 'hwcheck_ready{{node=\"node\"}} 1' >{metrics}")
    cluster.run("systemctl start hwcheck-metrics", check=False)
    assert 'hwcheck_ready{node="node"} 0' in cluster.run(f"cat {metrics}", user="nobody").stdout
    reason = f"hwcheck: {CAUSE} in files.present"
    cluster.run(f"scontrol update NodeName=n1 State=DRAIN Reason='NHC: {reason}: it is gone'")
    result = cluster.run('bash -c "$(cat)"', input=NHC, check=False)
    assert (result.returncode, result.stdout) == (1, f"{reason}: not yet proven mended\n")


def test_undo_removes_it_all(cluster):
    cluster.run("sed -i '/^HealthCheck/d; /^Prolog/d' /etc/slurm/slurm.conf; scontrol reconfigure")
    play("undo.yml", cluster.inventory(), *only("hooks"))
    assert cluster.run(LISTING).stdout == cluster.before
    assert cluster.run("find /var/lib -name hwcheck.prom").stdout == ""
