"""Runs that must stop, runs that are stopped, and verify.yml. They share one small container."""

import json

import pytest

from tests.lab.container import Container
from tests.roles.records import KEPT_RECORD, STAGE, UNSTAGE
from tests.roles.running import command, kill_when, only, play
from tests.roles.snapshot import difference, snapshot

pytestmark = pytest.mark.rig


@pytest.fixture(scope="module")
def node():
    with Container() as node:
        node.fresh = snapshot(node.run)
        yield node


def untouched(node):
    return difference(node.fresh, snapshot(node.run)) == []


def test_without_hosts_it_says_what_to_do():
    played = play("setup.yml", None, fails=True)
    assert played.said("-i inventory/local.yml")
    assert played.changed == 0


def test_a_bad_value_of_the_last_role_stops_the_first(node):
    bad = {"hwcheck_quiet_hugepages": "sometimes", "hwcheck_acess_level": "system"}
    played = play("setup.yml", node.inventory(), fails=True, **bad)
    assert played.said("hwcheck_quiet_hugepages must be one of")
    assert played.said("Did you mean hwcheck_access_level?")
    assert untouched(node)


def test_an_old_system_an_unknown_user_and_what_is_unsafe_are_refused(node):
    node.run("mv /etc/os-release /root; printf 'ID=centos\\nVERSION_ID=7\\n' >/etc/os-release")
    node.run("echo BASH_ENV=/etc/theirs >>/etc/environment")
    variables = {"hwcheck_site_enabled": True, "hwcheck_hooks_enabled": True}
    try:
        played = play(
            "setup.yml", node.inventory(), fails=True, hwcheck_access_users=["bob"], **variables
        )
    finally:
        node.run("mv /root/os-release /etc; sed -i /^BASH_ENV/d /etc/environment")
    assert played.said("have /etc/theirs source /etc/hwcheck/batch.sh")
    assert played.said("hwcheck_hooks_user is needed")
    assert played.said("centos is not supported")
    assert played.said("The node has no user bob")
    assert untouched(node)


def test_verify_needs_no_setup_names_the_cause_and_changes_nothing(node, tmp_path):
    # Judged as a node, a container fails on every host: podman's filter forbids counting.
    as_node = {"hwcheck_base_target": "node", "hwcheck_verify_report_folder": str(tmp_path)}
    played = play("verify.yml", node.inventory(), fails=True, **as_node)
    (report,) = json.loads((tmp_path / "node.json").read_text())["nodes"]
    assert (report["verdict"], report["facts"]["user"]) == ("not-ready", "nobody")
    assert played.said("no-pmu: counters.") or played.said("seccomp: counters.")
    assert untouched(node)


def test_verify_asks_for_what_the_inventory_promises_today(node):
    little = {f"hwcheck_{role}_enabled": False for role in ("perf", "papi", "sysstat")}
    assert play("setup.yml", node.inventory(), **little).said("msg: software-ready")
    before = snapshot(node.run)
    more = {"hwcheck_perf_enabled": True, "hwcheck_access_job_level": "system"}
    played = play("verify.yml", node.inventory(), fails=True, **{**little, **more})
    assert played.said("not-ready"), played.output
    assert played.said(": perf.")
    assert played.said("/etc/slurm/prolog.d/50-hwcheck-access is not installed")
    assert played.said("is not the inventory's")
    assert difference(before, snapshot(node.run)) == []
    play("undo.yml", node.inventory())


def test_a_record_of_schema_1_is_undone(node):
    node.run(STAGE)
    node.put(KEPT_RECORD, "/var/lib/hwcheck/undo/record.json")
    played = play("undo.yml", node.inventory(), hwcheck_base_target="node")
    assert "[WARNING]: /srv" not in played.output

    def lines(command):
        return sorted(node.run(f"cd /srv/old; {command}").stdout.splitlines())

    contents = ["conf:A=0", "file:theirs", "modprobe:--remove -- stand_in", "paranoid:3"]
    assert lines("grep -rs ^") == contents
    assert lines("find * -empty") == ["energy", "notified", "pending", "project"]
    assert lines("stat -c %n:%a:%G energy project") == ["energy:400:root", "project:700:root"]
    assert lines("find * -type l -printf '%p:%l'") == ["relinked:theirs"]
    assert node.run("systemctl is-active old", check=False).stdout == "inactive\n"
    node.run(UNSTAGE)
    assert untouched(node)


def test_the_site_role_opens_no_folder_that_was_there_and_leaves_roots_environment(node):
    site = {
        "hwcheck_site_enabled": True,
        "hwcheck_site_path": ["/srv/bin"],
        "hwcheck_site_env": {"PYTHONPATH": "/srv/python"},
        "hwcheck_site_work_areas": [{"path": "/home"}, {"path": "/srv/work"}],
    }
    play("setup.yml", node.inventory(), *only("site"), **site)
    assert node.run("stat -c %a /home /srv/work").stdout.split() == ["755", "1777"]
    assert "/srv/" not in node.run("cd /; bash -lc env; su -c 'bash -c env'").stdout
    assert node.run("su nobody -s /bin/sh -c 'bash -lc env'").stdout.count("PATH=/srv/bin:") == 1
    play("undo.yml", node.inventory())
    assert untouched(node)


def test_a_run_killed_inside_dpkg_is_finished_by_the_next_and_can_be_undone(node):
    # Holds dpkg between unpacking and configuring, until the test has killed everything.
    hold = (
        "if [ -e /usr/bin/sar.sysstat ] && [ ! -e /run/held ]; then touch /run/held; sleep 999; fi"
    )
    node.write("/etc/dpkg/dpkg.cfg.d/hold", f"post-invoke={hold}\n")
    roles = only("access", "sysstat")
    kill_when(node, "test -e /run/held", command("setup.yml", node.inventory(), *roles))
    victims = "grep -lxE 'python3.*|apt-get|dpkg|sleep' /proc/[0-9]*/comm | cut -d/ -f3"
    node.run(f"kill -9 $({victims}); rm /etc/dpkg/dpkg.cfg.d/hold")
    assert node.run("dpkg-query -Wf '${db:Status-Status}' sysstat").stdout == "unpacked"

    assert play("setup.yml", node.inventory(), *roles).changed == 1
    assert node.run("dpkg --audit; systemctl is-active sysstat").stdout == "active\n"
    play("undo.yml", node.inventory())
    assert untouched(node)
