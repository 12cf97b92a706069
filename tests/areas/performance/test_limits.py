"""Made-up nodes: the arrays' sizes, NUMA nodes without memory or CPUs, and cgroups."""

import pytest

from hwcheck.node.performance import limits
from tests.areas.performance.machines import GIB, Machine, faults
from tests.support import FakeNode

MIB = 2**20
V2 = {
    "/proc/self/cgroup": "0::/slurm/job_7/step_0",
    "/proc/self/mountinfo": "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw",
}
JOB = "/sys/fs/cgroup/slurm/job_7"
# As a container without a cgroup namespace sees version 1.
V1 = {
    "/proc/self/cgroup": "4:memory:/a\\x2db/c\n2:cpu,cpuacct:/a\\x2db/c\n1:cpuset:/",
    "/proc/self/mountinfo": "1 0 0:1 /a\\134x2db /cg/m rw - cgroup cgroup rw,memory\n"
    "2 0 0:2 /a\\134x2db /cg/c rw - cgroup cgroup rw,cpu,cpuacct",
}


@pytest.mark.parametrize("allowed", [range(96), [0], [0, 1, 2, 8]])
def test_arrays_dwarf_a_gigabyte_of_cache(tmp_path, allowed):
    machine = Machine([96], chiplet=8, l3_mib=96)
    machine.allowed = allowed
    assert faults(machine.check(tmp_path)) == {}
    caches = (96 * len({cpu // 8 for cpu in allowed}) + len(allowed)) * MIB
    assert sum(machine.sizes.values()) >= (12 if len(allowed) == 96 else 7) * caches


def test_arrays_shrink_to_the_jobs_limit_and_say_so(tmp_path):
    machine = Machine()
    machine.files.update({**V2, f"{JOB}/memory.max": GIB})
    found = machine.check(tmp_path)
    assert 4 * 72 * MIB <= sum(machine.sizes.values()) <= GIB / 2
    assert found["bandwidth numa-0"].conditions.endswith("small arrays")


def test_caches_are_never_measured_for_want_of_memory(tmp_path):
    machine = Machine([8])
    machine.files.update({**V2, f"{JOB}/memory.max": 300 * MIB})
    found = machine.check(tmp_path)
    assert faults(found) == dict.fromkeys(("bandwidth numa-0", "latency numa-0"), "memory-short")
    assert machine.tries == ["flops"]
    machine.files[f"{JOB}/memory.max"] = 40 * MIB
    assert faults(machine.check(tmp_path)) == {"kernels": "memory-short"}


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda m: m.set_memory(1, 0), "memory-not-local"),
        (
            lambda m: m.files.update({"/proc/self/status": "Mems_allowed_list:\t0"}),
            "memory-not-local",
        ),
        (lambda m: setattr(m, "local", [{7: 0.5}]), "memory-not-local"),
        (lambda m: m.set_memory(1, 64 * GIB, free=100 * MIB), "memory-short"),
        (lambda m: m.set_memory(1, 64 * GIB, free=100 * MIB, cached=9 * GIB), None),
    ],
)
def test_only_a_numa_nodes_own_memory_counts(tmp_path, change, cause):
    machine = Machine()
    change(machine)
    found = machine.check(tmp_path)
    assert found["bandwidth numa-0"].value == 20
    for label in ("bandwidth numa-1", "latency numa-1"):
        assert (found[label].cause, found[label].value is None) == (cause, bool(cause))


def test_a_numa_node_without_allowed_cpus_is_left_out(tmp_path):
    machine = Machine([4, 0, 4, 4], threads=2)
    machine.allowed = [0, 1, 12, 13, 14, 16]
    found = machine.check(tmp_path)
    assert {k: f.evidence["cpus"] for k, f in found.items() if "bandwidth" in k} == {
        "bandwidth numa-0": "0-1,14",
        "bandwidth numa-2": "16",
    }


@pytest.mark.parametrize("quota, cause", [("750000", "cpu-quota"), ("800000", None), ("max", None)])
def test_a_quota_below_the_cores_is_named_before_any_load(tmp_path, quota, cause):
    machine = Machine(threads=2)
    machine.files.update({**V2, f"{JOB}/cpu.max": f"{quota} 100000"})
    assert machine.check(tmp_path)["idle"].cause == cause
    assert bool(machine.tries) == (cause is None)


def test_the_tightest_group_decides_and_cached_files_do_not_count(tmp_path):
    files = {
        f"{JOB}/memory.max": 1000,
        f"{JOB}/memory.current": 900,
        f"{JOB}/memory.stat": "anon 300\ninactive_file 500\nactive_file 100",
        f"{JOB}/step_0/memory.max": "max",
        f"{JOB}/step_0/memory.high": 5000,
    }
    assert limits.memory_room(FakeNode(tmp_path, {**V2, **files})) == 700


def test_version_1_in_a_container(tmp_path):
    files = {
        "/cg/m/c/memory.limit_in_bytes": 2**63 - 4096,
        "/cg/m/c/memory.usage_in_bytes": 300,
        "/cg/m/c/memory.stat": "hierarchical_memory_limit 1000\ntotal_inactive_file 100",
        "/cg/c/cpu.cfs_quota_us": -1,
        "/cg/c/cpu.cfs_period_us": 100000,
        "/cg/c/c/cpu.cfs_quota_us": 50000,
        "/cg/c/c/cpu.cfs_period_us": 100000,
    }
    node = FakeNode(tmp_path, {**V1, **files})
    assert (limits.memory_room(node), limits.cpu_quota(node)) == (800, 0.5)
    damaged = FakeNode(tmp_path, {**V1, **files, "/cg/c/c/cpu.cfs_quota_us": "9" * 400})
    assert limits.cpu_quota(damaged) is None
