"""Each route and cause, on a stand-in node. The meter is the real one, on files."""

import errno
import os
import struct

import pytest

from hwcheck.engine.context import Plan
from hwcheck.node.energy import addable, meter, routes
from hwcheck.node.pmu.perf_access import FirstTry
from tests.support import FakeNode, check_area, findings, write_tree

CPUS = "/sys/devices/system/cpu"
ZONE = "/sys/class/powercap/intel-rapl:0"
POWER = "/sys/bus/event_source/devices/power"
MODULES = "/lib/modules/6.1.0"
INTEL = "processor: 0\nvendor_id: GenuineIntel\ncpu family: 6\nmodel: 143\nflags: lm"
AMD = "processor: 0\nvendor_id: AuthenticAMD\ncpu family: 23\nmodel: 49\nflags: lm"
BARE = {
    "/proc/cpuinfo": INTEL,
    "/proc/self/status": "Seccomp:\t0",
    "/proc/sys/kernel/perf_event_paranoid": 2,
    "/sys/class/net/lo/mtu": 1,
    f"{CPUS}/online": "0",
    f"{CPUS}/cpu0/topology/physical_package_id": 0,
}
POWERCAP = {
    f"{ZONE}/name": "package-0",
    f"{ZONE}/energy_uj": 0,
    f"{ZONE}/max_energy_range_uj": 60_000 * 10**6,
}
PERF = {
    f"{POWER}/type": 23,
    f"{POWER}/cpumask": 0,
    f"{POWER}/format/event": "config:0-7",
    f"{POWER}/events/energy-pkg": "event=0x02",
    f"{POWER}/events/energy-pkg.scale": "2.3283064365386962890625e-10",
}


@pytest.fixture
def check(tmp_path, monkeypatch):
    """`after` is what the files hold a second later. `errors` are errnos by route."""
    now = [0]
    monkeypatch.setattr(meter.time, "monotonic", lambda: now[0])

    def run(files, after=None, errors=None, uid=1000, **table):
        def measure(cpus, seconds, node, counters, stops_early):
            with meter.Meter(node, counters) as running:
                now[0] += 1
                write_tree(tmp_path, after or {})
                running.sample()
            return running.tallies

        def read_error(counter, node):
            return (errors or {}).get(counter.route) or meter.read_error(counter, node=node)

        node = FakeNode(
            tmp_path,
            {**BARE, **files},
            first_try=lambda fatal: FirstTry(0, errno.EINVAL),
            measure_under_load=measure,
            read_error=read_error,
            uid=uid,
        )
        return findings(node, "energy", {"energy": table})

    return run


def result(finding):
    return finding.status, finding.cause


def test_one_readable_route_is_enough_unless_the_spec_names_another(check):
    arguments = {**POWERCAP, **PERF}, {f"{ZONE}/energy_uj": 80 * 10**6}, {"perf": errno.EACCES}
    found = check(*arguments)
    assert found["energy.access"].evidence["routes"] == {"powercap": "readable", "perf": "paranoid"}
    assert found["energy.domain package"].evidence["watts"] == {"package-0": 80}
    assert not [finding for finding in found.values() if finding.cause]
    perf = check(*arguments, routes=["perf"])["energy.route perf"]
    assert (perf.optional, perf.fix["ansible"]) == (False, {"hwcheck_access_level": "system"})


def test_a_domain_that_the_cpu_lacks_is_absent_and_blocks_only_itself(check):
    found = check(POWERCAP, {f"{ZONE}/energy_uj": 10**7}, domains=["package", "dram"])
    assert result(found["energy.coverage dram"]) == ("absent", "energy-domain-missing")
    assert [found[f"energy.domain {d}"].status for d in ("package", "dram")] == ["pass", "blocked"]


@pytest.mark.parametrize(
    "limit, interval, status",
    [(300, 199, "pass"), (300, 200, "fail"), (0, 20, "pass"), (0, 200, "warn"), (0, 600, "fail")],
)
def test_the_time_to_wrap_is_taken_at_the_power_limit_if_known(check, limit, interval, status):
    files = {**POWERCAP, f"{ZONE}/constraint_0_max_power_uw": limit * 10**6}
    found = check(files, {f"{ZONE}/energy_uj": 100 * 10**6}, interval=interval)
    assert found["energy.wrap"].status == status
    assert found["energy.wrap"].evidence["seconds"] == {"powercap package-0": 200 if limit else 600}


def test_cray_counts_whole_joules_and_the_node_holds_all_else(check):
    def counters(node, cpu):
        values = {"energy": node, "cpu_energy": cpu, "accel0_energy": cpu}
        return {f"/sys/cray/pm_counters/{name}": f"{n} J 17 us" for name, n in values.items()}

    found = check(counters(1000, 10), counters(1800, 210), domains=["node", "package"])
    assert found["energy.domain node"].evidence["watts"] == {"node": 800}
    assert found["energy.domain package"].evidence["watts"] == {"package": 200}
    assert list(found["energy.sum cray"].evidence["add"]) == ["node"]


def test_hwmon_is_told_by_its_labels_and_an_unknown_sensor_makes_no_node_ready(check):
    sensor = "/sys/class/hwmon/hwmon3/energy65"
    files = {f"{sensor}_input": 0, f"{sensor}_label": "Esocket0"}
    found = check(files, {f"{sensor}_input": 9 * 10**7})
    assert found["energy.domain package"].evidence["watts"] == {"package-0": 90}
    found = check({**files, f"{sensor}_label": "fan rail"}, {f"{sensor}_input": 10**6})
    assert found["energy.domain package"].status == "blocked"


@pytest.mark.parametrize(
    "cpuinfo, units, package", [(INTEL, 0x606, 0x611), (AMD, 0xC0010299, 0xC001029B)]
)
def test_msrs_are_scaled_by_their_unit_and_wrap_at_32_bits(
    tmp_path, monkeypatch, cpuinfo, units, package
):
    registers = {units: 0xA1003, package: 2**32 - 2**16}
    monkeypatch.setattr(os, "pread", lambda file, size, at: struct.pack("<Q", registers[at]))
    node = FakeNode(tmp_path, {**BARE, "/proc/cpuinfo": cpuinfo, "/dev/cpu/0/msr": ""})
    with meter.best_meter(node) as running:
        registers[package] = 2 * 2**16
        running.sample()
    assert (running.route, running.total()) == ("msr", 3)


@pytest.mark.parametrize("error, words", [(errno.EPERM, "CAP_SYS_RAWIO"), (errno.EACCES, "read")])
def test_an_msr_refusal_tells_the_capability_from_the_mode(check, error, words):
    found = check({**POWERCAP, "/dev/cpu/0/msr": ""}, errors={"msr": error}, routes=["msr"])
    assert result(found["energy.route msr"]) == ("fail", "msr-denied")
    assert words in found["energy.route msr"].summary


ALIAS = "alias cpu:type:x86,ven0000fam0006mod{}:feature:* intel_rapl_common"
ON_DISK = {
    f"{MODULES}/modules.dep": "kernel/drivers/powercap/intel_rapl_common.ko.xz:",
    f"{CPUS}/modalias": "cpu:type:x86,ven0000fam0006mod008F:feature:,0000,0001",
}


@pytest.mark.parametrize(
    "files, cause, words",
    [
        ({"/proc/cpuinfo": INTEL + " hypervisor"}, "hidden-by-vm", "hides"),
        ({"/proc/cpuinfo": "processor: 0"}, "no-energy-counters", "no energy"),
        ({}, "driver-not-loaded", "intel_rapl_msr is not loaded"),
        ({f"{MODULES}/modules.dep": "kernel/a.ko:"}, "driver-not-loaded", "not installed"),
        ({f"{MODULES}/modules.dep": "k/intel_rapl.ko:"}, "driver-not-loaded", "intel_rapl is not"),
        ({**ON_DISK, f"{MODULES}/modules.alias": ALIAS.format("008F")}, "driver-not-loaded", ""),
        ({**ON_DISK, f"{MODULES}/modules.alias": ALIAS.format("0055")}, "kernel-too-old", ""),
    ],
)
def test_why_there_are_no_counters(check, files, cause, words):
    source = check(files)["energy.source"]
    assert result(source) == ("absent", cause)
    assert words in source.summary


@pytest.mark.parametrize(
    "release, built, advice",
    [
        ("6.8.0-45-generic", True, "Install linux-modules-extra-6.8.0-45-generic;"),
        ("5.14.0-427.el9_4.x86_64", True, "Install kernel-modules-5.14.0-427.el9_4.x86_64;"),
        ("6.4.0-150600.23.7-default", True, "Install kernel-default, in place of"),
        ("6.6.1-site", True, "Install the package with the rest"),
        ("6.1.0-25-cloud-amd64", False, "Boot a kernel that has intel_rapl_msr"),
        ("5.15.0-1060-kvm", False, "Boot a kernel that has intel_rapl_msr"),
    ],
)
def test_a_driver_that_is_not_installed_is_in_its_own_systems_package(
    check, release, built, advice
):
    files = {
        "/proc/sys/kernel/osrelease": release,
        f"/lib/modules/{release}/modules.dep": "kernel/a.ko:",
        f"/lib/modules/{release}/modules.order": "kernel/intel_rapl_msr.ko" * built,
    }
    fix = check(files)["energy.source"].fix
    assert fix["admin"].startswith(advice)
    assert bool(fix.get("ansible")) == release.endswith("generic")


def test_a_graphics_cards_sensor_does_not_stand_in_for_the_missing_rapl_driver(check):
    card = {"/sys/class/hwmon/hwmon0/name": "i915", "/sys/class/hwmon/hwmon0/energy1_input": 5}
    found = check(card)
    assert result(found["energy.coverage package"]) == ("absent", "driver-not-loaded")
    assert [f.label for f in found.values() if not f.optional] == ["energy.domain package"]


def test_perf_has_a_driver_of_its_own(check):
    found = check(POWERCAP, {f"{ZONE}/energy_uj": 10**7}, routes=["perf"])
    assert found["energy.route perf"].fix["ansible"] == {"hwcheck_access_modules": ["rapl"]}


def test_intels_dies_each_count_and_amds_repeat_their_package(tmp_path):
    files = {**BARE, **PERF, f"{CPUS}/online": "0-1", f"{POWER}/cpumask": "0-1"}
    for cpu in (0, 1):
        files[f"{CPUS}/cpu{cpu}/topology/physical_package_id"] = 0
        files[f"{CPUS}/cpu{cpu}/topology/die_id"] = cpu
    for cpuinfo, names in ((INTEL, ["package-0-die-0", "package-0-die-1"]), (AMD, ["package-0"])):
        node = FakeNode(tmp_path, {**files, "/proc/cpuinfo": cpuinfo})
        assert [counter.name for counter in routes.find(node)["perf"]] == names


def test_powercaps_zone_for_each_of_amds_dies_is_added_once(tmp_path):
    files = dict(BARE)
    for die in (0, 1):
        zone = f"/sys/class/powercap/intel-rapl:{die}"
        files.update({f"{zone}/name": f"package-0-die-{die}", f"{zone}/energy_uj": 1})
    for cpuinfo, names in ((INTEL, ["package-0-die-0", "package-0-die-1"]), (AMD, ["package-0"])):
        node = FakeNode(tmp_path, {**files, "/proc/cpuinfo": cpuinfo})
        assert [counter.name for counter in addable(routes.find(node)["powercap"])] == names


def cray(**joules):
    return {f"/sys/cray/pm_counters/{name}": f"{n} J" for name, n in joules.items()}


@pytest.mark.parametrize("first_card, second_card", [(0, 0), (90, 0)])
def test_a_wanted_card_that_stands_still_is_not_proven(check, first_card, second_card):
    before = cray(energy=0, accel0_energy=0, accel1_energy=0)
    after = cray(energy=500, accel0_energy=first_card, accel1_energy=second_card)
    unasked = check(before, after)["energy.domain accelerator"]
    assert (unasked.status, unasked.evidence["verified"]) == ("pass", False)
    found = check(before, after, domains=["accelerator"], routes=["cray"])
    for label in ("energy.domain accelerator", "energy.route cray"):
        assert result(found[label]) == ("unknown", "energy-frozen")


def test_the_default_domain_is_one_that_the_named_route_has(check):
    files, denied = {**POWERCAP, **cray(energy=0)}, {"powercap": errno.EACCES}
    found = check(files, cray(energy=300), denied, routes=["cray"])
    required = {label: f.status for label, f in found.items() if not f.optional}
    assert required == {"energy.domain node": "pass", "energy.route cray": "pass"}


def test_an_interval_is_not_passed_when_the_time_to_wrap_is_not_known(check):
    files = {**POWERCAP, f"{ZONE}/max_energy_range_uj": ""}
    found = check(files, {f"{ZONE}/energy_uj": 10**8}, interval=3600)
    assert result(found["energy.wrap"]) == ("unknown", "energy-wraps")


def test_an_open_sensor_does_not_hide_from_root_that_rapl_is_closed(check, tmp_path):
    card = {"/sys/class/hwmon/hwmon0/name": "i915", "/sys/class/hwmon/hwmon0/energy1_input": 5}
    (write_tree(tmp_path, POWERCAP) / ZONE[1:] / "energy_uj").chmod(0o600)
    found = check({**POWERCAP, **card}, {f"{ZONE}/energy_uj": 10**8}, uid=0)
    assert result(found["energy.unprivileged"]) == ("warn", "energy-denied")


@pytest.mark.parametrize("required, status", [([], "warn"), (["energy"], "fail")])
def test_closed_rapl_beside_an_open_sensor_fails_only_if_required(tmp_path, required, status):
    class RootOnly(FakeNode):
        def read_bytes(self, path, *limit):
            if path.endswith("energy_uj"):
                raise OSError(errno.EACCES, "Permission denied")
            return super().read_bytes(path, *limit)

    core = {f"{ZONE}:0/name": "core", f"{ZONE}:0/energy_uj": 0}
    node = RootOnly(tmp_path, {**BARE, **POWERCAP, **core, **cray(accel0_energy=1)})
    found = check_area(node, Plan({}, ["energy"], required, passive=True), "energy", {})
    (package,) = (finding for finding in found if finding.label == "energy.domain package")
    assert result(package) == (status, "energy-denied")
    assert package.summary.endswith("/energy_uj or any other counter in powercap")


def test_a_guest_that_has_rapl_is_not_told_that_it_is_hidden(check):
    files = {**POWERCAP, "/dev/cpu/0/msr": "", "/proc/cpuinfo": INTEL + " hypervisor"}
    found = check(files, errors={"msr": errno.EACCES}, routes=["msr", "perf"])
    assert found["energy.route msr"].cause == "msr-denied"
    assert found["energy.route perf"].cause == "driver-not-loaded"


def test_a_range_that_lasts_under_a_minute_warns_unless_the_job_reads_often(check):
    files = {**POWERCAP, f"{ZONE}/max_energy_range_uj": 4000 * 10**6}
    after = {f"{ZONE}/energy_uj": 10**8}
    assert result(check(files, after)["energy.wrap"]) == ("warn", "energy-wraps")
    assert check(files, after, interval=1)["energy.wrap"].status == "pass"
