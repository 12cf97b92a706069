"""The whole loop on the modelled Xeon and EPYC, and Elektron's sampling on the node that it leaves.

The tests of one model share its node, and run in this order.
"""

import csv
import io

import pytest

from tests.lab.cache import CHECKOUT
from tests.lab.pmu_node import PmuNode
from tests.roles.running import only, play
from tests.support import Checked, checked_in

pytestmark = [pytest.mark.rig, pytest.mark.slow]

NEEDS = """
[counters]
[papi]
events = ["PAPI_TOT_INS", "PAPI_BR_INS"]
[energy]
routes = ["powercap", "perf"]
[uncore]
"""
AREAS = {"counters", "papi", "energy", "uncore"}
PCP = {"hwcheck_pcp_enabled": True, "hwcheck_pcp_pmdumptext": True}
STATE = """
udevadm settle
cat /proc/sys/kernel/perf_event_paranoid /proc/sys/kernel/nmi_watchdog
stat -c '%n %a %U:%G' /sys/class/powercap/*/energy_uj
id alice
systemctl is-active pmcd; systemctl is-enabled pmcd sysstat
find /etc /usr/local /var/lib/pcp/config /var/lib/hwcheck -path '*hwcheck*'
md5sum /etc/default/pmcd /etc/default/sysstat /var/lib/pcp/pmdas/perfevent/perfevent.conf
grep ^perfevent /etc/pcp/pmcd/pmcd.conf
"""
READ_ENERGY = "cat /sys/class/powercap/*/energy_uj"
SOCKETS = ["cpu0", "cpu2"]  # the first CPU of each
PACKAGE_WATTS = 60, 100  # the model's, idle and busy


def failures(report):
    required = [check for check in report.checks.values() if check["required"]]
    failed = [check for check in required if check["status"] in ("fail", "absent")]
    return {(check["id"], check.get("subject"), check["cause"]) for check in failed}


@pytest.fixture(scope="module", params=["xeon", "rome"])
def node(request, packed):
    with PmuNode(request.param) as node:
        node.put("/hwcheck", packed, 0o755)
        node.fresh = node.run(STATE).stdout
        node.first_report = checked_in(node, NEEDS)
        yield node


@pytest.fixture(scope="module")
def variables(node, tmp_path_factory):
    """The options that give a playbook the checker's own advice."""
    advice = tmp_path_factory.mktemp("advice") / "advice.yml"
    node.put("/tmp/needs.toml", NEEDS)
    command = "HWCHECK_NODE=node /hwcheck --spec /tmp/needs.toml --format ansible"
    advice.write_text(node.run(command, user="alice").stdout)
    return "-i", advice


@pytest.fixture(scope="module")
def rebooted(node, variables):
    assert play("setup.yml", node.inventory, *variables, **PCP).said("msg: ready")
    node.reboot()
    node.run("udevadm settle", check=True)
    return node


@pytest.fixture(scope="module")
def elektron(rebooted):
    """Runs a command in a folder with the example's files. Both of its workers are this node."""
    for name in ("elektron.toml", "elektron.conf"):
        rebooted.put(f"/home/alice/{name}", CHECKOUT / "examples" / name)
    rebooted.run("echo 127.0.0.1 worker1 worker2 >>/etc/hosts", check=True)
    return lambda command: rebooted.run(command, user="alice")


def test_a_stock_node_is_not_ready(node):
    assert node.first_report.verdict == "not-ready"
    assert {"paranoid", "energy-denied"} <= {cause for *_, cause in failures(node.first_report)}


def test_after_setup_and_a_reboot_it_is_ready_for_a_user(rebooted):
    report = checked_in(rebooted, NEEDS)
    assert (report.verdict, failures(report)) == ("ready", set())
    passed = {check["id"] for check in report.checks.values() if check["status"] == "pass"}
    assert {name.partition(".")[0] for name in passed} >= AREAS
    promised = Checked(rebooted.run("hwcheck --node --format json", user="alice"))
    assert (promised.verdict, failures(promised)) == ("ready", set())


def test_only_this_cpus_drivers_are_listed_and_no_unit_fails(node, rebooted):
    units = rebooted.run("cat /etc/systemd/system/hwcheck-*-drivers.service", check=True).stdout
    listed = {line.split()[-1] for line in units.splitlines() if line.startswith("ExecStart")}
    uncore = ["intel_uncore"] if node.model == "xeon" else []  # Debian builds AMD's in.
    assert listed == {"intel_rapl_msr", "rapl", *uncore}
    assert rebooted.run("systemctl --failed --no-legend").stdout == ""


def test_udev_opens_every_powercap_zone_to_the_group_alone(rebooted):
    zones = 4  # two packages, and each one's DRAM or core
    assert len(rebooted.run(READ_ENERGY, user="alice", check=True).stdout.split()) == zones
    assert rebooted.run(f"runuser -u nobody -- {READ_ENERGY}").stderr.count("denied") == zones
    rebooted.run("modprobe -r intel_rapl_msr && modprobe intel_rapl_msr && udevadm settle")
    assert len(rebooted.run(READ_ENERGY, user="alice", check=True).stdout.split()) == zones


def test_elektrons_spec_holds_but_for_the_dram_that_epyc_lacks(node, elektron):
    report = Checked(elektron("hwcheck --spec elektron.toml --format json"))
    dram = "perfevent.hwcounters.rapl__RAPL_ENERGY_DRAM.value"
    lacking = {("pcp.metric", f"worker{n}:{dram}", "pcp-metric-unknown") for n in (1, 2)}
    expected = ("ready", set()) if node.model == "xeon" else ("not-ready", lacking)
    assert (report.verdict, failures(report)) == expected


def test_elektrons_own_command_gives_each_sockets_power_once(node, elektron):
    log = elektron("pmdumptext -m -l -f '' -t 1.0 -d , -s 4 -c elektron.conf | tee power.log")
    header, _, *rows = csv.reader(io.StringIO(log.stdout), quoting=csv.QUOTE_NONE)
    domains = ["PKG", "DRAM"] if node.model == "xeon" else ["PKG"]
    assert header == [
        f'{host}:perfevent.hwcounters.rapl__RAPL_ENERGY_{domain}.value["{cpu}"]'
        for host in ("worker1", "worker2")
        for domain in domains
        for cpu in SOCKETS
    ]
    idle, busy = PACKAGE_WATTS
    watts = [float(rows[-1][n]) / 2**32 for n, name in enumerate(header) if "PKG" in name]
    assert all(0.9 * idle < one < 1.1 * busy for one in watts), watts
    audited = elektron("hwcheck audit power.log --sockets 2")
    assert audited.returncode == 0, audited.stdout + audited.stderr


def test_a_run_after_the_reboot_finds_nothing_to_change(rebooted, variables):
    options = *variables, *only("access", "pcp")
    assert play("setup.yml", rebooted.inventory, *options, **PCP).changed == 0


def test_after_undo_and_a_reboot_it_is_as_before(rebooted):
    play("undo.yml", rebooted.inventory)
    assert rebooted.run(STATE).stdout == rebooted.fresh
    rebooted.reboot()
    assert rebooted.run(STATE).stdout == rebooted.fresh
    assert failures(checked_in(rebooted, NEEDS)) == failures(rebooted.first_report)
