"""The role's default events under the real perfevent agent, on one socket with two NUMA nodes.

sysfs is staged. Its PMU `power` is a stand-in: both of its events are the kernel's CPU clock.
"""

import json
import os
import re
from pathlib import Path

import pytest

from tests.lab.container import Container
from tests.roles.running import only, play
from tests.roles.staging import MAY_COUNT

pytestmark = [pytest.mark.rig, pytest.mark.slow]

CPUS = range(os.cpu_count())
SYSFS = {
    "bus/event_source/devices": {
        "power/type": 1,
        "power/cpumask": 0,
        "power/format/event": "config:0-7",
        "power/events/energy-pkg": "event=0x00",
        "power/events/energy-ram": "event=0x00",
    },
    "devices/system/node": {"online": "0-1", "node0/cpulist": 0, "node1/cpulist": 1},
    **{
        f"devices/system/cpu/cpu{cpu}/topology": {"physical_package_id": 0, "core_id": cpu}
        for cpu in CPUS
    },
}


@pytest.fixture
def node(tmp_path):
    volumes = []
    for folder, files in SYSFS.items():
        for name, value in files.items():
            (tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / folder / name).write_text(f"{value}\n")
        volumes.append(f"--volume={tmp_path / folder}:/sys/{folder}:ro")
    with Container(options=[*MAY_COUNT, *volumes]) as node:
        yield node


def instances(node, event):
    values = node.run(f"pminfo -f perfevent.hwcounters.{event}.value").stdout
    return re.findall(r'"(cpu\d+)"\] value [1-9]', values)


def test_a_socket_with_two_numa_nodes_is_counted_once(node):
    play("setup.yml", node.inventory(), *only("pcp"), hwcheck_pcp_enabled=True)
    assert instances(node, "power.energy_pkg") == instances(node, "power.energy_ram") == ["cpu0"]
    sampled = node.run("cat /etc/hwcheck/pmdumptext.conf").stdout.split()
    assert "node:perfevent.hwcounters.power.energy_pkg.value" in sampled
    assert "node:perfevent.hwcounters.power.energy_ram.value" in sampled

    others = {f"hwcheck_{role}_enabled": False for role in ("access", "perf", "papi", "sysstat")}
    verified = play("verify.yml", node.inventory(), hwcheck_pcp_enabled=True, **others)
    assert verified.said("msg: software-ready")

    # The placement that libpfm's RAPL events get, on the same node.
    node.write("/var/lib/pcp/pmdas/perfevent/perfevent.conf", "[perf]\nperf::CPU-CLOCK node\n")
    node.run("systemctl restart pmcd && pmcd_wait=$(find /usr/lib* -name pmcd_wait); $pmcd_wait")
    assert instances(node, "perf__CPU_CLOCK") == ["cpu0", "cpu1"]


def test_libpfms_names_for_rapl_count_a_socket_once_too(node):
    events = ["rapl::RAPL_ENERGY_PKG", "rapl::RAPL_ENERGY_DRAM"]
    variables = {"hwcheck_pcp_enabled": True, "hwcheck_pcp_events": events}
    play("setup.yml", node.inventory(), *only("pcp"), **variables)
    assert "rapl::" not in node.run("cat /var/lib/pcp/pmdas/perfevent/perfevent.conf").stdout
    for event in events:
        assert instances(node, event.replace(":", "_")) == ["cpu0"]


def test_a_cpu_without_a_dram_domain_is_ready(node, tmp_path):
    (tmp_path / "bus/event_source/devices/power/events/energy-ram").unlink()
    variables = {f"hwcheck_{role}_enabled": False for role in ("access", "perf", "papi", "sysstat")}
    variables["hwcheck_pcp_enabled"] = True
    assert play("setup.yml", node.inventory(), **variables).said("msg: software-ready")
    assert instances(node, "power.energy_pkg") == ["cpu0"]
    assert "energy_ram" not in node.run("cat /etc/hwcheck/pmdumptext.conf").stdout
    # A container's verdict leaves the metrics to a booted node.
    report = json.loads(node.run("hwcheck --node --only pcp --format json", check=False).stdout)
    metrics = [check for check in report["nodes"][0]["checks"] if check["id"] == "pcp.metric"]
    assert [check["status"] for check in metrics] == ["pass", "pass"], metrics


def test_a_machine_without_rapl_is_ready_unless_rapl_is_asked_for(tmp_path):
    (tmp_path / "devices").mkdir()
    cpuinfo = re.sub(r"vendor_id.*", "vendor_id: other", Path("/proc/cpuinfo").read_text())
    (tmp_path / "cpuinfo").write_text(cpuinfo)
    staged = {"devices": "/sys/bus/event_source/devices", "cpuinfo": "/proc/cpuinfo"}
    volumes = [f"--volume={tmp_path / name}:{path}:ro" for name, path in staged.items()]
    with Container(options=[*MAY_COUNT, *volumes]) as node:

        def verdict(**variables):
            roles = only("pcp", "checker")
            play("setup.yml", node.inventory(), *roles, hwcheck_pcp_enabled=True, **variables)
            done = node.run("hwcheck --node --only pcp --format json", check=False)
            return json.loads(done.stdout)["verdict"]

        assert verdict() == "ready"
        assert "energy" not in node.run("cat /etc/hwcheck/pmdumptext.conf").stdout
        assert verdict(hwcheck_pcp_events=["power.energy-pkg"]) == "not-ready"
