"""Made-up nodes: what is slow, what only differs, and what is busy."""

import json

import pytest

from hwcheck.engine.runner import Request
from hwcheck.model import Report
from hwcheck.node.performance import team
from hwcheck.report.merging import merge
from tests.areas.performance.machines import CPU, Machine, faults
from tests.support import check_node

ONCE = ["bandwidth", "latency", "flops"]


def at(speed, cpus):
    return dict.fromkeys(cpus, speed)


def test_a_healthy_node_is_measured_once(tmp_path):
    machine = Machine(threads=2)
    machine.watts = {"package-0": 201.54}
    found = machine.check(tmp_path)
    assert (faults(found), machine.tries) == ({}, ONCE)
    assert {label: (f.value, f.unit, f.better) for label, f in found.items() if f.value} == {
        **dict.fromkeys(("bandwidth numa-0", "bandwidth numa-1"), (20, "GB/s", "higher")),
        **dict.fromkeys(("latency numa-0", "latency numa-1"), (100, "ns", "lower")),
        "flops socket-0": (48, "GFLOP/s", "higher"),
        "clock socket-0": (3, "GHz", "higher"),
        "power package-0": (201.5, "W", None),
    }
    assert found["bandwidth numa-1"].conditions == "AVX2, 4 cores on 1 last-level cache"
    assert found["bandwidth numa-1"].noise == pytest.approx(0.0148)
    assert found["flops socket-0"].evidence["total"] == 8 * 48


def test_a_large_nodes_report_stays_small(tmp_path):
    machine = Machine([32] * 8, sockets=2, chiplet=8, threads=2, flags="avx2 fma avx512f")
    report = check_node(Request(only=["performance"]), machine.node(tmp_path))
    assert report.verdict == "ready"
    assert report.find("performance.flops", "socket-1").conditions == "AVX-512, 128 cores loaded"
    assert len(report.checks) == 25 and len(json.dumps(report.to_json())) < 15_000


@pytest.mark.parametrize("slow", [[5], range(4, 8), range(2, 8)])
def test_slow_cores_are_named_after_a_second_measurement(tmp_path, slow):
    machine = Machine(sockets=2)
    machine.speed, machine.only_in = [at(0.8, slow)], ["flops"]
    finding = machine.check(tmp_path)["flops socket-1"]
    assert (finding.status, finding.cause, finding.value) == ("fail", "slow-core", 38.4)
    assert finding.evidence["slow"] == ("5" if len(slow) == 1 else "4-7")
    assert machine.tries == [*ONCE, "flops"]


@pytest.mark.parametrize("name, speed", [("bandwidth", 7 / 8), ("latency", 0.7)])
def test_slow_memory_is_named_after_a_second_measurement(tmp_path, name, speed):
    machine = Machine()
    machine.speed, machine.only_in = [at(speed, range(4, 8))], [name]
    found = machine.check(tmp_path)
    assert faults(found) == {f"{name} numa-1": "slow-memory"}
    assert found[f"{name} numa-0"].summary.split()[0] + ";" in found[f"{name} numa-1"].summary
    assert machine.tries.count(name) == 2


@pytest.mark.parametrize("second", [{}, at(0.5, range(4))])
def test_what_is_slow_only_once_is_not_blamed(tmp_path, second):
    machine = Machine()
    machine.speed = [at(0.5, range(4, 8)), second]
    found = machine.check(tmp_path)
    assert faults(found) == {}
    assert (found["bandwidth numa-1"].value, found["flops socket-0"].value) == (20, 48)


@pytest.mark.parametrize(
    "name, fast, slow",
    [
        ("cpufreq/cpuinfo_max_freq", 5000000, 3300000),
        ("cpufreq/base_frequency", 2700000, 2100000),
        ("regs/identification/midr_el1", "0x410fd0b0", "0x410fd050"),
        ("cache/index2/size", "2048K", "1024K"),
    ],
)
def test_cores_of_another_kind_are_no_twins(tmp_path, name, fast, slow):
    machine = Machine()
    machine.put(range(4), name, fast)
    machine.put(range(4, 8), name, slow)
    machine.speed = [at(0.6, range(4, 8))]
    found = machine.check(tmp_path)
    assert faults(found) == {}
    assert [found[f"flops socket-0-kind-{kind}"].value for kind in (1, 2)] == [48, 28.8]


def test_a_kind_keeps_its_name_in_a_cpuset(tmp_path):
    machine = Machine([8])
    machine.files.update({"/sys/devices/cpu_core/cpus": "0-3", "/sys/devices/cpu_atom/cpus": "4-7"})
    machine.allowed = [6, 7]
    assert machine.check(tmp_path)["flops socket-0-kind-2"].evidence["cpus"] == "6-7"


def test_cores_that_boost_a_little_higher_are_twins_and_no_fault(tmp_path):
    machine = Machine()
    machine.put(range(8), "cpufreq/cpuinfo_max_freq", 4800000)
    machine.put([2, 3], "cpufreq/cpuinfo_max_freq", 5100000)
    machine.speed = [at(1.07, [2, 3])]
    found = machine.check(tmp_path)
    assert faults(found) == {} and found["flops socket-0"].evidence["cores"] == 8


def test_a_socket_with_few_cores_at_work_is_no_measure(tmp_path):
    machine = Machine([8, 8], sockets=2)
    machine.allowed, machine.only_in = range(12), ["flops"]
    machine.speed = [at(1.3, range(8, 12))]
    assert faults(machine.check(tmp_path)) == {}
    machine.speed = [at(0.7, range(8, 12))]
    assert faults(machine.check(tmp_path)) == {"flops socket-1": "slow-core"}


@pytest.mark.parametrize("allowed", [[0, 1, 2, 3, 8, 9], [0, 1, 4, 5, 8, 9, 10, 11]])
def test_numa_nodes_with_other_cores_or_chiplets_are_no_twins(tmp_path, allowed):
    machine = Machine([8, 8])
    machine.allowed, machine.only_in = allowed, ["bandwidth"]
    machine.speed = [at(0.6, range(8, 16))]
    found = machine.check(tmp_path)
    assert faults(found) == {} and "no twin" in found["bandwidth numa-1"].summary
    assert found["bandwidth numa-0"].conditions != found["bandwidth numa-1"].conditions


def test_latency_in_small_pages_is_not_held_against_huge_ones(tmp_path):
    machine = Machine()
    machine.speed, machine.only_in, machine.small_pages = [{7: 0.6}], ["latency"], [7]
    found = machine.check(tmp_path)
    assert faults(found) == {} and found["latency numa-1"].conditions == "small pages"


@pytest.mark.parametrize("only_in", ONCE)
@pytest.mark.parametrize(
    "name, shares, cause",
    [
        ("lost", [{3: 0.5}], "other-load"),
        ("lost", [{3: 0.5}, {7: 0.5}, {3: 0.5}], "other-load"),
        ("stolen", [{3: 0.2}], "cpu-stolen"),
        ("others", [{11: 0.3}], "other-load"),
        ("others", [{40: 0.9}], "other-load"),
        ("others", [at(0.1, range(40, 60))], "other-load"),
    ],
)
def test_a_node_that_is_busy_in_any_measurement_has_no_value(
    tmp_path, only_in, name, shares, cause
):
    machine = Machine(threads=2)
    machine.only_in = [only_in]
    setattr(machine, name, shares)
    found = machine.check(tmp_path)
    assert faults(found) == {"idle": cause}
    assert {(f.status, f.value) for f in found.values() if f.subject} == {("unknown", None)}


def test_a_moments_work_and_the_background_are_not_busy(tmp_path):
    machine = Machine(threads=2)
    machine.looks, machine.others = [{0: 1}, at(0.005, range(256))], [at(0.02, range(8, 16))]
    machine.lost, machine.speed = [{3: 0.5}, {}], [{3: 0.5}, {}]
    found = machine.check(tmp_path)
    assert faults(found) == {} and found["flops socket-0"].value == 48


def test_a_suspect_whose_second_measurement_is_disturbed_is_neither_blamed_nor_passed(tmp_path):
    machine = Machine()
    machine.speed, machine.lost = [at(0.5, range(4))], [{}, {0: 0.5}]
    assert faults(machine.check(tmp_path)) == {"idle": "other-load"}


def test_a_busy_node_is_not_loaded(tmp_path):
    machine = Machine()
    machine.looks = [{5: 0.95}]
    assert "CPU 5" in machine.check(tmp_path)["idle"].summary and machine.tries == []


def test_passive_loads_nothing(tmp_path):
    machine = Machine()
    assert faults(machine.check(tmp_path, passive=True)) == {"kernels": "passive"}
    assert machine.tries == []


@pytest.mark.parametrize("arch, flags", [("x86_64", "avx"), ("x86_64", "avx2"), ("ppc64le", "")])
def test_a_cpu_without_kernels_is_unknown(tmp_path, arch, flags):
    machine = Machine(flags=flags)
    machine.arch = arch
    found = machine.check(tmp_path)
    assert faults(found) == {"kernels": "no-kernels"}
    assert {finding.status for finding in found.values()} == {"unknown"}


def test_hidden_siblings_are_unknown(tmp_path):
    machine = Machine()
    del machine.files[f"{CPU}/cpu2/topology/thread_siblings_list"]
    found = machine.check(tmp_path)
    assert faults(found) == {"kernels": "topology-hidden"} and found["flops"].status == "unknown"


def test_a_wrong_result_fails_the_node(tmp_path):
    def miscompute(*args, **options):
        raise team.Miscomputed(6, "triad")

    machine = Machine()
    machine.bandwidth = miscompute
    report = check_node(Request(only=["performance"]), machine.node(tmp_path))
    assert (report.verdict, report.find("performance.kernels").cause) == (
        "not-ready",
        "wrong-result",
    )


@pytest.mark.parametrize(
    "flags, speed, status",
    [("avx2 fma", 0.9, "pass"), ("avx2 fma", 0.55, "fail"), ("avx512f", 0.55, "pass")],
)
def test_a_clock_far_below_the_base_is_throttling(tmp_path, flags, speed, status):
    machine = Machine(flags=flags)
    machine.put(range(8), "acpi_cppc/nominal_freq", 3000)
    machine.speed = [at(speed, range(8))]
    assert machine.check(tmp_path)["throttling"].status == status


@pytest.mark.parametrize(
    "counts, status",
    [([{}], "absent"), ([{1: 0}], "pass"), ([{1: 4}, {1: 0}], "warn"), ([{1: 4}], "fail")],
)
def test_throttling_that_the_kernel_counts(tmp_path, counts, status):
    machine = Machine()
    machine.throttlings = counts
    assert machine.check(tmp_path)["throttling"].status == status


@pytest.mark.parametrize(
    "allowed, isolated, status",
    [(range(8), "", "pass"), ([0, 8], "", "warn"), ([0, 8], "1-7,9-15", "pass")],
)
def test_cores_that_were_left_out_are_a_warning(tmp_path, allowed, isolated, status):
    machine = Machine(threads=2)
    machine.allowed, machine.files[f"{CPU}/isolated"] = allowed, isolated
    assert machine.check(tmp_path)["coverage"].status == status


def test_only_a_later_measurement_of_the_same_cores_clears_a_slow_one(tmp_path):
    def report(day, cpus="0-7", **changes):
        machine = Machine()
        vars(machine).update(changes)
        node = check_node(Request(only=["performance"]), machine.node(tmp_path))
        node.request["cpus"] = cpus
        return Report([node], f"2030-01-0{day}T00:00:00Z")

    slow, busy = report(1, speed=[{7: 0.7}], only_in=["flops"]), report(2, looks=[{0: 1}])
    assert merge([slow, report(2, "0-3", allowed=range(4))]).verdict == "not-ready"
    assert merge([slow, busy]).verdict == "not-ready"
    assert merge([slow, busy, report(3)]).verdict == "ready"
