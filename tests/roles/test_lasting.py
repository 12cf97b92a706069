"""What verifies, lasts: real reboots of an emulated x86 node that runs the real tuned.

The tests share the node, and run in this order.
"""

import json

import pytest

from tests.lab.x86_node import X86Node
from tests.roles.running import only, play
from tests.roles.test_live_kernel import LIVE, eventually

pytestmark = [pytest.mark.rig, pytest.mark.slow]

SITE_PROFILE = """[main]
include=hpc-compute
[cpu]
governor=powersave
[sysfs]
/sys/devices/system/cpu/cpufreq/boost=1
"""
AS_TUNED = ["3", "0", "powersave", "1", "[always]", "400:root"]
PROVISIONED = ["0", "1", "performance", "0", "[madvise]", "440:hwcheck", "640:hwcheck"]
PROVISIONED += ["cpuid", "msr"]
VARIABLES = {
    "hwcheck_access_level": "system",
    "hwcheck_access_energy": True,
    "hwcheck_access_msr": True,
    "hwcheck_access_modules": ["cpuid"],
    "hwcheck_quiet_enabled": True,
    "hwcheck_quiet_numa_balancing": True,  # hpc-compute turns it off
    **{f"hwcheck_{role}_enabled": False for role in ("perf", "papi", "sysstat")},
}
CLOSE = "kernel.perf_event_paranoid = 3\n"
TUNED_FILES = "cd /etc/tuned; ls; tail active_profile post_loaded_profile profile_mode"


@pytest.fixture(scope="module")
def node():
    with X86Node() as node:
        node.put("/etc/tuned/site/tuned.conf", SITE_PROFILE)
        node.put("/etc/modprobe.d/site.conf", "blacklist cpuid\n")
        node.put("/etc/udev/rules.d/99-site.rules", 'KERNEL=="msr*", GROUP="root", MODE="0600"\n')
        select = "echo site >/etc/tuned/active_profile; echo manual >/etc/tuned/profile_mode"
        node.run(f"{select}; systemctl enable --now tuned", check=True)
        yield node


@pytest.fixture(scope="module")
def tuned_files(node):
    assert live(node) == AS_TUNED
    return node.run(TUNED_FILES).stdout


def live(node):
    """Returns the settings, once tuned has applied its profile."""
    last = "grep -e 'starting tuning' -e 'static tuning from' /var/log/tuned/tuned.log | tail -n1"
    eventually(lambda: "applied" in node.run(last).stdout)
    return node.run(LIVE).stdout.split()


def provision(node):
    return play("setup.yml", node.inventory, *only("access", "quiet", "checker"), **VARIABLES)


def undone(checks):
    return {
        c["subject"]: c["evidence"]["file"] for c in checks if c.get("cause") == "undone-at-boot"
    }


def checked(node, user="alice"):
    done = node.run("hwcheck --only boot --format json", user)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["nodes"][0]["checks"]


def reboot(node):
    node.reboot()
    assert node.run("systemctl --failed --no-legend").stdout == ""


def test_the_settings_outlast_a_reboot(node, tuned_files):
    provision(node)
    assert live(node) == PROVISIONED
    assert {check["status"] for check in checked(node)} == {"pass"}
    reboot(node)
    assert live(node) == PROVISIONED
    assert provision(node).changed == 0


def test_only_the_drivers_that_load_are_listed(node):
    unit = node.run("cat /etc/systemd/system/hwcheck-access-drivers.service").stdout
    listed = [line.split()[-1] for line in unit.splitlines() if line.startswith("ExecStart")]
    assert listed == ["cpuid", "msr"]  # This kernel has no module for RAPL or the uncore.


def test_tuned_itself_keeps_them(node):
    node.run("systemctl restart tuned", check=True)
    assert live(node) == PROVISIONED
    log = node.run("tuned-adm verify; grep 'verify: ' /var/log/tuned/tuned.log").stdout
    for name in ("governor", "boost", "transparent_hugepages", "numa_balancing"):
        (line,) = (line for line in log.splitlines() if f"{name}' = " in line)
        assert "verify: passed" in line
    node.run("tuned-adm profile network-latency && tuned-adm profile site", check=True)
    assert live(node) == PROVISIONED


def test_verify_names_the_files_that_a_reboot_then_obeys(node, tmp_path):
    node.put("/etc/sysctl.conf", CLOSE, mode=0o600)  # As hardened sites have it.
    node.put("/etc/sysctl.d/zz-site.conf", "kernel.numa_balancing = 0\n")
    node.run(": >/etc/tuned/post_loaded_profile", check=True)
    expected = {
        "perf_event_paranoid": "/etc/sysctl.conf",
        "numa_balancing": "/etc/sysctl.d/zz-site.conf",
        "hugepages": "/usr/lib/tuned/hpc-compute/tuned.conf",
        "governor": "/etc/tuned/site/tuned.conf",
        "turbo": "/etc/tuned/site/tuned.conf",
    }
    assert undone(checked(node, "root")) == expected
    assert {check["cause"] for check in checked(node)} == {"boot-file-unreadable"}
    folder = {"hwcheck_verify_report_folder": str(tmp_path)}
    played = play("verify.yml", node.inventory, fails=True, **VARIABLES, **folder)
    (report,) = json.loads((tmp_path / "node.json").read_text())["nodes"]
    assert undone(check for check in report["checks"] if check["status"] == "fail") == expected
    assert all(map(played.said, expected.values()))
    reboot(node)
    assert live(node)[:2] == ["3", "0"]
    node.run("systemctl restart tuned", check=True)
    assert live(node)[2:5] == AS_TUNED[2:5]
    node.run("rm /etc/sysctl.d/zz-site.conf; : >/etc/sysctl.conf; chmod 644 /etc/sysctl.conf")


def test_undo_gives_tuned_its_own_settings_back(node, tuned_files):
    provision(node)
    assert live(node) == PROVISIONED
    play("undo.yml", node.inventory)
    assert live(node) == AS_TUNED
    assert node.run(TUNED_FILES).stdout == tuned_files


def test_a_sites_own_post_loaded_profile_stays(node):
    node.put("/etc/tuned/last/tuned.conf", "[sysctl]\nvm.swappiness=7\n")
    node.run("echo last >/etc/tuned/post_loaded_profile; systemctl restart tuned", check=True)
    assert live(node) == AS_TUNED
    before = node.run(TUNED_FILES).stdout
    provision(node)
    node.run("systemctl restart tuned", check=True)
    assert live(node) == PROVISIONED
    assert node.run("cat /proc/sys/vm/swappiness").stdout == "7\n"
    assert undone(checked(node)) == {}
    play("undo.yml", node.inventory)
    assert live(node) == AS_TUNED
    assert node.run(TUNED_FILES).stdout == before
