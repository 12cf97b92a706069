import subprocess

import pytest

from tests.lab.full_node import FullNode

pytestmark = [pytest.mark.slow, pytest.mark.rig]


@pytest.fixture(scope="module")
def node():
    with FullNode() as node:
        yield node


def ansible(node, *arguments):
    command = ["ansible", "all", "-i", node.inventory, *arguments]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def test_it_boots_as_a_stock_node(node):
    assert node.run("systemctl is-system-running --wait").stdout == "running\n"
    done = node.run("id -un; cat /proc/sys/kernel/perf_event_paranoid", user="alice")
    assert done.stdout.split() == ["alice", "3"]


def test_its_pmu_counts(node):
    done = node.run("perf stat -x, -e instructions true", check=True)
    assert int(done.stderr.split(",")[0]) > 100_000


def test_ansible_reaches_it_and_can_become_alice(node):
    done = ansible(node, "--become", "--become-user=alice", "-m", "command", "-a", "id -un")
    assert done.stdout.split()[-1:] == ["alice"], done.stdout + done.stderr


def test_another_host_key_is_refused(node, tmp_path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "key"])
    (tmp_path / "known").write_text("node " + (tmp_path / "key.pub").read_text())
    options = ["-o", "ControlPath=none", "-o", f"UserKnownHostsFile={tmp_path / 'known'}"]
    command = ["ssh", "-F", node.ssh_config, *options, "node", "true"]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Host key verification failed" in done.stderr


def test_a_reboot_keeps_the_disk_and_nothing_else(node):
    node.put("/srv/kept", "on disk")
    node.put("/run/lost", "in memory")
    node.reboot()
    assert node.run("cat /srv/kept /run/lost", user="alice").stdout == "on disk"
