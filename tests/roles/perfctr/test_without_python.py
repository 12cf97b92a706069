"""The role's user space, through real SSH and sudo, in a container that has no Python."""

import pytest

from tests.lab import perfex
from tests.lab.container import Container
from tests.lab.sources import PAPI_SHA256, perfctr_archive
from tests.roles.kernel.playing import play

pytestmark = [pytest.mark.rig, pytest.mark.slow]
VERIFY = "playbooks/verify_perfctr.yml"
SNAPSHOT = """find /usr/local /etc/init.d /etc/rc?.d /etc/udev /var/lib/hwcheck* 2>/dev/null | sort
    md5sum /etc/group /etc/udev/rules.d/*"""


@pytest.fixture
def node():
    packages = ["gcc", "libc6-dev", "make", "sudo", "udev"]
    options = ["--cap-add=MKNOD", "--cap-add=SYS_ADMIN", "--device-cgroup-rule=c 10:182 r"]
    with Container(packages=packages, python=False, network="none", options=options) as node:
        node.run(
            """useradd alice && useradd bob && useradd -m -p '*' -s /bin/sh admin
            cp -R /root/.ssh /home/admin && chown -R admin /home/admin
            echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin
            echo '# the site had its own' >/etc/udev/rules.d/99-perfctr.rules"""
        )
        assert node.run("ls /usr/bin | grep python", check=False).stdout == ""
        yield node


@pytest.fixture
def run(node, tmp_path):
    def run(playbook, *options, **variables):
        host = {
            "ansible_host": node.name,
            "ansible_user": "admin",
            "ansible_ssh_common_args": f"-F {node.ssh_config}",
        }
        wanted = {
            "hwcheck_perfctr_enabled": True,
            "hwcheck_perfctr_source": perfctr_archive().as_uri(),
            "hwcheck_perfctr_source_sha256": PAPI_SHA256,
            "hwcheck_perfctr_users": ["alice"],
            "hwcheck_perfctr_sets": {
                "named": ["K7_RETIRED_INSTRUCTIONS", "K8_MEM_BYPASS_SAT"],
                "raw": ["0x004100C0", "0x00410076"],
            },
        }
        return play(playbook, {"node": host}, tmp_path, *options, **{**wanted, **variables})

    return run


def add_stand_in_driver(node):
    node.put(perfex.programs() / "driver.so", "/usr/lib/driver.so")
    node.run("echo /usr/lib/driver.so >/etc/ld.so.preload; mknod -m 666 /dev/perfctr c 10 182")


def test_setup_and_undo(node, run):
    before = node.run(SNAPSHOT).stdout
    planned = run("playbooks/perfctr.yml", "--check")
    assert planned.ok and planned.changed() and node.run(SNAPSHOT).stdout == before, planned

    nobody = run("playbooks/perfctr.yml", hwcheck_perfctr_users=[])
    assert not nobody.ok and nobody.says("only root could count") and not nobody.changed(), nobody

    # All is installed, but this kernel has no perfctr, and the play must not hide that.
    result = run("playbooks/perfctr.yml")
    assert not result.ok and result.says("perf_event"), result
    said = node.run("/usr/local/bin/perfex -i", check=False).stderr
    assert said == "perfex: open perfctrs: No such file or directory\n"
    node.write("/tmp/a.c", "#include <libperfctr.h>\nint main() { return !!vperfctr_open(); }\n")
    node.run("cc -o /tmp/a /tmp/a.c -lperfctr && /tmp/a && ldd /tmp/a | grep libperfctr.so.6")
    assert "perfctr" in node.run("id alice").stdout and "perfctr" not in node.run("id bob").stdout

    add_stand_in_driver(node)
    result = run("playbooks/perfctr.yml")
    assert result.ok and not result.ran("Build and install"), result
    assert node.run("stat -c '%G %a' /dev/perfctr").stdout == "perfctr 640\n"
    again = run("playbooks/perfctr.yml")
    assert again.ok and again.changed() == 0, again

    for users in (["alice"], []):
        ready = run(VERIFY, hwcheck_perfctr_users=users)
        assert ready.ok and ready.says("READY node as alice") and not ready.changed(), ready
    wrong = run(VERIFY, hwcheck_perfctr_sets={"A": ["K8_NO_SUCH"]})
    assert not wrong.ok and wrong.says("event-unknown"), wrong
    outsider = run(VERIFY, hwcheck_perfctr_users=["alice", "bob"])
    assert not outsider.ok and outsider.says("NOT READY node as bob"), outsider

    node.run("chown root:root /dev/perfctr; systemctl daemon-reload")
    shut_out = run(VERIFY, hwcheck_perfctr_users=[])
    assert not shut_out.ok and shut_out.says("NOT READY node as alice"), shut_out
    as_root = run(VERIFY, hwcheck_perfctr_users=[], hwcheck_perfctr_verify_user="root")
    assert as_root.ok and as_root.says("READY node as root"), as_root
    assert "hwcheck-perfctr" in node.run("systemctl list-dependencies multi-user.target").stdout
    node.run("systemctl start hwcheck-perfctr")
    assert node.run("stat -c %G /dev/perfctr").stdout == "perfctr\n"

    undone = run("playbooks/undo_perfctr.yml")
    assert undone.ok and node.run(SNAPSHOT).stdout == before, undone


def test_real_udev_applies_the_rule(node, run):
    run("playbooks/perfctr.yml")
    said = node.run(
        """unshare --mount sh -ec '
        mount -t tmpfs sys /sys; mount -t tmpfs run /run; mount -t tmpfs dev /dev
        mknod -m 600 /dev/perfctr c 10 182
        device=/sys/devices/virtual/misc/perfctr
        mkdir -p $device /sys/class/misc; ln -s ../../../../class/misc $device/subsystem
        printf "MAJOR=10\\nMINOR=182\\nDEVNAME=perfctr\\n" >$device/uevent
        SYSTEMD_DEVICE_VERIFY_SYSFS=0 udevadm test $device >&2
        stat -c "%G %a" /dev/perfctr'"""
    )
    assert said.stdout == "perfctr 640\n"


def test_a_failed_compile_stops_the_play(node, run):
    result = run("playbooks/perfctr.yml", hwcheck_perfctr_make_arguments=["CC=false"])
    assert not result.ok and result.says("did not compile"), result
    assert node.run("ls /usr/local/bin").stdout == ""
