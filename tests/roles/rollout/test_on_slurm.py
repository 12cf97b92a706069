"""setup.yml and undo.yml on a real Slurm with jobs running, under the oldest and newest Ansible.

The inventory's names (c1 to c3), the host names and Slurm's names (n1 to n3) all differ.
"""

import contextlib
import itertools
import json
import os
import shlex
import signal
import subprocess
import time

import pytest

from tests.lab.cache import CHECKOUT
from tests.lab.container import PODMAN
from tests.lab.slurm import NODES, SplitCluster
from tests.roles.running import ANSIBLES, Played, ansible_playbook, command, environment, only

pytestmark = [pytest.mark.rig, pytest.mark.slow]

LIMITS = "/etc/security/limits.d/zz-hwcheck.conf"
WAITING = "hwcheck rollout: waiting for jobs"
FAILED = "hwcheck rollout: failed (disk)"
# The cluster has no network, so no role may need a package.
VARIABLES = {
    **{f"hwcheck_{role}_enabled": False for role in ("perf", "papi", "sysstat")},
    "hwcheck_checker_spec": {"commands": [{"name": "disk", "run": "test ! -e /etc/broken"}]},
}
EPILOG = "#!/bin/sh\nwhile [ -e /run/slow-epilog ]; do /bin/sleep 1; done\n"
# It fails if the node changes under it.
JOB = (
    f"was=$(cat {LIMITS}); touch /tmp/up-$SLURM_JOB_ID; "
    "until [ -e /tmp/end-$SLURM_JOB_ID ]; do sleep 1; done; "
    f'[ "$was" = "$(cat {LIMITS})" ] && touch /tmp/undisturbed-$SLURM_JOB_ID'
)
_LIMITS = itertools.count(2001)


def until(condition, seconds=900):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(2)


class Run:
    """A playbook that is running."""

    def __init__(self, words, log):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                words,
                cwd=CHECKOUT,
                env=environment(PYTHONUNBUFFERED="1"),
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                start_new_session=True,
            )

    def says(self, words):
        def has_said():
            ended = self.process.poll() is not None
            said = words in self.log.read_text()
            assert said or not ended, self.log.read_text()[-5000:]
            return said

        until(has_said)

    def ends(self, fails=False):
        """Returns its summary."""
        status, output = self.process.wait(1800), self.log.read_text()
        assert (status != 0) == fails and output.count("Summary of") == 1, output[-5000:]
        return Played(status, output.partition("Summary of")[2].partition("\nTASK")[0])

    def interrupt(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
            self.process.wait(300)


class Site:
    """The cluster as its admin sees it. `limit` is the setting that is rolled out."""

    def __init__(self, cluster, program, stack):
        self.cluster, self.nodes, self.program = cluster, cluster.nodes, program
        self.hosts = {f"c{name[1]}": node.host_variables() for name, node in self.nodes.items()}
        self.limit, self.stack = next(_LIMITS), stack

    def start(self, playbook, *options, **variables):
        inventory = self.cluster.inventory_of(self.hosts)
        variables = {**VARIABLES, "hwcheck_access_nofile": self.limit, **variables}
        words = command(playbook, inventory, *options, program=self.program, **variables)
        run = Run(words, inventory.with_suffix(".log"))
        self.stack.callback(run.interrupt)
        return run

    def changed(self):
        has_it = f"grep -q {self.limit} {LIMITS}"
        return [n for n, node in self.nodes.items() if not node.run(has_it, check=False).returncode]

    def reasons(self):
        lines = self.cluster.run("sinfo --noheader --Node --format='%N %E'").stdout.splitlines()
        return {line[:2]: line[3:] for line in lines if line[3:] != "none"}

    def drains(self):
        return self.cluster.run("grep 'state set to DRAIN' /var/log/slurm/*d.log || :").stdout

    def admin(self, name, settings):
        self.cluster.run(f"scontrol update NodeName={name} {settings}")

    def submit(self, name):
        sbatch = f"cd /tmp; sbatch --parsable -w {name}"
        job = self.cluster.run(sbatch, user="alice", input=f"#!/bin/sh\n{JOB}\n").stdout.strip()
        until(lambda: self.has(name, f"/tmp/up-{job}"))
        return job

    def finish(self, name, job):
        self.nodes[name].run(f"touch /tmp/end-{job}")
        until(lambda: self.has(name, f"/tmp/undisturbed-{job}"), 120)

    def has(self, name, path):
        return self.nodes[name].run(f"test -e {path}", check=False).returncode == 0


@pytest.fixture(scope="module")
def cluster():
    with SplitCluster("Epilog=/etc/slurm/epilog\n") as cluster:
        for node in cluster.nodes.values():
            node.run("cat >/etc/slurm/epilog; chmod +x /etc/slurm/epilog", input=EPILOG)
        yield cluster


@pytest.fixture(params=ANSIBLES)
def site(request, cluster):
    with contextlib.ExitStack() as stack:
        yield Site(cluster, ansible_playbook(request.param), stack)
    for node in cluster.nodes.values():
        node.run("rm -f /etc/broken /run/slow-epilog")
    cluster.run("scancel --user=alice; scontrol update NodeName=n[1-3] State=RESUME", check=False)
    cluster.wait_for(dict.fromkeys(NODES, "idle"))


def test_it_waits_for_a_job_goes_on_after_an_interruption_and_leaves_an_admins_drain(site):
    job = site.submit("n1")
    site.admin("n3", "State=DRAIN Reason='bad DIMM'")
    first = site.start("setup.yml")
    first.says(f"c1 waits for Slurm job {job}")
    first.says("Batch 1 (canary): c2")
    first.interrupt()
    assert site.changed() == ["n2", "n3"]
    assert site.reasons() == {"n1": WAITING, "n3": "bad DIMM"}

    drains = site.drains()
    site.nodes["n1"].run("touch /run/slow-epilog")
    second = site.start("setup.yml")
    second.says(f"c1 waits for Slurm job {job}")
    site.finish("n1", job)
    site.cluster.wait_for({"n1": "drng"})
    until(lambda: "COMPLETING" in site.cluster.run("squeue --format=%T").stdout)
    time.sleep(25)  # longer than the pause between two looks
    assert site.reasons()["n1"] == WAITING and "n1" not in site.changed()
    site.nodes["n1"].run("rm /run/slow-epilog")
    summary = second.ends()
    assert summary.said("2 unchanged, software-ready: c[2-3] 1 changed, software-ready: c1")
    assert site.changed() == list(NODES) and site.reasons() == {"n3": "bad DIMM"}
    assert " n2 " not in site.drains().removeprefix(drains)

    job, drains = site.submit("n1"), site.drains()
    assert site.start("setup.yml").ends().said("3 unchanged, software-ready")
    site.limit += 1000
    dry = site.start("setup.yml", "--check").ends()
    assert dry.said("2 would change: c[2-3] 1 would change, once its jobs have ended: c1")
    assert site.drains() == drains
    site.finish("n1", job)


def test_a_busy_nodes_packages_are_resolved_after_its_job_and_before_any_change(site):
    job = site.submit("n1")
    run = site.start("setup.yml", "--limit=c1", hwcheck_perf_enabled=True)
    run.says(f"c1 waits for Slurm job {job}")
    site.finish("n1", job)
    assert run.ends(fails=True).said("Installing linux-perf failed")
    assert site.changed() == [] and site.reasons() == {}


def test_a_failed_canary_stays_drained_and_stops_each_run_until_it_is_mended(site):
    site.nodes["n1"].run("touch /etc/broken")
    for _ in range(2):
        summary = site.start("setup.yml").ends(fails=True)
        assert summary.said("2 not reached: c[2-3] 1 failed: c1 Stopped, because"), summary.output
        assert summary.said("disk: c1 commands.") and summary.said(f"c1: {FAILED}")
        assert site.changed() == ["n1"] and site.reasons() == {"n1": FAILED}

    site.start("setup.yml", *only("access"), "--limit=c1").ends()
    site.start("setup.yml", "--limit=c1", hwcheck_verify_enabled=False).ends()
    assert site.reasons() == {"n1": FAILED}

    site.nodes["n1"].run("rm /etc/broken")
    site.start("setup.yml", hwcheck_rollout_canaries=0, hwcheck_rollout_batch=2).ends()
    assert site.changed() == list(NODES) and site.reasons() == {}


def test_failures_add_up_over_the_batches_and_a_dead_node_is_only_reported(site):
    site.nodes["n2"].run("touch /etc/broken")
    site.hosts["dead"] = {"ansible_ssh_common_args": "-o ProxyCommand=/bin/false"}
    summary = site.start("setup.yml", hwcheck_rollout_batch=1).ends(fails=True)
    assert summary.said("1 node failed, and hwcheck_rollout_max_failures is 0"), summary.output
    assert summary.said("unreachable: dead") and site.changed() == ["n1", "n2"]

    site.nodes["n3"].run("touch /etc/broken")
    summary = site.start("setup.yml", hwcheck_rollout_max_failures="25%").ends(fails=True)
    assert summary.said("disk: c[2-3]"), summary.output
    assert site.changed() == list(NODES) and site.reasons() == {"n2": FAILED, "n3": FAILED}


def test_a_canary_that_is_lost_halfway_stays_drained_until_a_run_finishes_it(site, tmp_path):
    is_changed = shlex.join(
        [*PODMAN, "exec", site.nodes["n1"].name, "grep", "-qs", str(site.limit)]
    )
    ssh = tmp_path / "ssh"
    ssh.write_text(f'#!/bin/sh\n{is_changed} {LIMITS} && exit 255\nexec ssh "$@"\n')
    ssh.chmod(0o755)
    summary = site.start("setup.yml", ansible_ssh_executable=str(ssh)).ends(fails=True)
    assert summary.said("the canary c1 failed. unreachable: c1"), summary.output
    assert site.changed() == ["n1"] and site.reasons() == {"n1": "hwcheck rollout: being changed"}

    site.start("setup.yml", "--limit=c1").ends()
    assert site.reasons() == {}


def test_a_shared_build_is_not_replaced_under_another_nodes_job(site, tmp_path):
    def build(version):
        wanted = {"path": f"/srv/{site.limit}", "script": f"touch /srv/{site.limit}/{version}"}
        tasks = [{"hwcheck_state": {"role": "site", "builds": [wanted]}}]
        play = {"hosts": "c1", "gather_facts": False, "roles": ["base"], "tasks": tasks}
        (tmp_path / "site.yml").write_text(json.dumps([play]))
        run = site.start(tmp_path / "site.yml")
        return run.process.wait(600), run.log.read_text()

    site.nodes["n1"].write("/etc/exports", "/srv *(ro)\n")
    job = site.submit("n2")
    assert build(1)[0] == 0
    status, output = build(2)
    assert status and "jobs on other nodes" in " ".join(output.split()), output
    assert site.has("n1", f"/srv/{site.limit}/1")
    site.finish("n2", job)


def test_what_an_admin_does_during_the_wait_stands(site):
    jobs = {name: site.submit(name) for name in NODES}
    site.cluster.run(f"scontrol suspend {jobs['n1']}")
    run = site.start("setup.yml", hwcheck_rollout_canaries=0, hwcheck_rollout_batch="100%")
    for name, job in jobs.items():
        run.says(f"c{name[1]} waits for Slurm job {job}")
    site.admin("n2", f"State=DRAIN Reason='{WAITING}, then a new fan'")
    site.admin("n3", "State=RESUME")
    site.cluster.run(f"scontrol resume {jobs['n1']}")
    for name in ("n1", "n2"):
        site.finish(name, jobs[name])
    summary = run.ends(fails=True)
    assert summary.said("resumed: c3"), summary.output
    assert site.changed() == ["n1", "n2"]
    assert site.reasons() == {"n2": f"{WAITING}, then a new fan"}
    site.finish("n3", jobs["n3"])


def test_a_busy_node_is_changed_only_when_that_is_asked_for(site, tmp_path):
    job, one = site.submit("n1"), ("--limit=c1", *only("access"))
    summary = site.start("setup.yml", *one, hwcheck_rollout_wait=3).ends(fails=True)
    assert summary.said(f"busy: c1 After 3 seconds it still runs Slurm job {job}"), summary.output
    assert site.reasons() == {}

    (tmp_path / "site.yml").write_text("[{hosts: c1, gather_facts: false, roles: [access]}]")
    alone = site.start(tmp_path / "site.yml")
    alone.says("so these were not changed")
    assert alone.process.wait(300) and site.changed() == []

    drains = site.drains()
    site.start("setup.yml", *one, hwcheck_rollout_despite_jobs=True).ends()
    assert site.changed() == ["n1"] and site.drains() == drains


def test_an_undo_waits_too_and_resumes_a_node_that_had_failed(site):
    site.nodes["n2"].run("touch /etc/broken")
    site.start("setup.yml", "--limit=c1,c2").ends(fails=True)
    job = site.submit("n1")
    undo = site.start("undo.yml", "--limit=c1,c2")
    undo.says(f"c1 waits for Slurm job {job}")
    assert site.changed() == ["n1"] and site.reasons() == {"n1": WAITING}
    site.finish("n1", job)
    undo.ends()
    assert site.changed() == [] and site.reasons() == {}


def test_a_node_that_cannot_be_drained_is_not_changed(site):
    site.cluster.run("systemctl stop slurmctld")
    try:
        summary = site.start("setup.yml", "--limit=c1").ends(fails=True)
    finally:
        site.cluster.run("systemctl start slurmctld")
    assert summary.said("slurm-silent: c1") and site.changed() == [], summary.output


def test_a_drain_is_seen_with_slurmd_stopped_and_outlasts_a_run_that_checks_nothing(site):
    site.admin("n1", f"State=DRAIN Reason='{FAILED}'")
    site.nodes["n1"].run("systemctl stop slurmd")
    try:
        summary = site.start("setup.yml", "--limit=c1", hwcheck_verify_enabled=False).ends()
    finally:
        site.nodes["n1"].run("systemctl start slurmd")
    assert summary.said(f"Out of service in Slurm c1: {FAILED}"), summary.output


def test_a_run_from_inside_a_job_knows_it(cluster):
    node = cluster.nodes["n1"]
    node.put(CHECKOUT / "plugins", "/srv/plugins")
    code = "from plugins.module_utils.hwcheck_jobs import survey as s; print(s('')['inside'])"
    ask = f'python3 -Bc "{code}"'
    assert cluster.run(f"srun -w n1 --chdir=/srv {ask}").stdout == "True\n"
    assert node.run(f"cd /srv; {ask}").stdout == "False\n"
