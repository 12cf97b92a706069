"""The one cause when counting cannot start, over a stand-in kernel."""

from errno import EACCES, EINVAL, EMFILE, ENODEV, ENOENT, ENOSYS, EPERM

import pytest

from hwcheck.engine.runner import Request
from hwcheck.node import native
from hwcheck.node.pmu.perf_access import FirstTry
from hwcheck.node.proc.isolation import Gathered
from tests.areas.counters.fake_pmu import DEVICES, PARANOID, FakePmu, pmu_files
from tests.support import check_node, findings

FILTERED = {"/proc/self/status": "Seccomp:\t2"}
NO_CORE_PMU = dict.fromkeys(pmu_files("cpu", 4))
NO_SYSFS = {**NO_CORE_PMU, f"{DEVICES}/software/type": None}
GVISOR = {"/proc/version": "Linux version 4.4.0 #1 SMP Sun Jan 10 15:06:54 PST 2016"}
SELINUX = {"/proc/self/attr/current": "user_u:user_r:user_t:s0"}


def judged(node):
    report = check_node(Request(only=["counters"]), node)
    return report.verdict, [
        check.cause for check in report.checks if check.required and check.cause
    ]


@pytest.mark.parametrize(
    "tried, files, causes",
    [
        (FirstTry(EACCES, EINVAL), {PARANOID: 3}, ["paranoid"]),
        (FirstTry(EACCES, EINVAL), {PARANOID: 4}, ["paranoid"]),
        (FirstTry(EACCES, EINVAL), {PARANOID: 3, **FILTERED}, ["paranoid"]),
        (FirstTry(EACCES, EINVAL), {PARANOID: 3, **NO_CORE_PMU}, ["paranoid", "no-pmu"]),
        (FirstTry(EACCES, EINVAL), {PARANOID: 3, **NO_SYSFS}, ["paranoid"]),
        (FirstTry(EACCES, EINVAL), SELINUX, ["lsm-denied"]),
        (FirstTry(EACCES, EINVAL), {**SELINUX, **FILTERED}, ["lsm-denied"]),
        (FirstTry(EPERM, EPERM), FILTERED, ["seccomp"]),
        (FirstTry(EACCES, EACCES), {PARANOID: 3, **FILTERED}, ["seccomp"]),
        (FirstTry(ENOSYS, ENOSYS), {PARANOID: None, **NO_SYSFS, **FILTERED}, ["seccomp"]),
        (FirstTry(0, 0, killed=True), FILTERED, ["seccomp"]),
        (FirstTry(ENODEV, ENODEV), {PARANOID: None, **NO_SYSFS, **GVISOR}, ["sandbox"]),
        (FirstTry(ENOSYS, ENOSYS), {}, ["sandbox"]),
        (FirstTry(ENOSYS, ENOSYS), {PARANOID: None, **NO_SYSFS}, ["no-perf-events"]),
        (FirstTry(EMFILE, EINVAL), {}, ["resource-limit"]),
        (FirstTry(0, EINVAL), NO_CORE_PMU, ["no-pmu"]),
    ],
)
def test_each_refusal_has_its_own_cause(tmp_path, tried, files, causes):
    node = FakePmu().node(tmp_path, files=files, first_try=lambda fatal: tried)
    assert judged(node) == ("not-ready", causes)


@pytest.mark.parametrize(
    "table, level, setting",
    [
        ({"events": ["cycles", "no-such-event"]}, "user", 2),
        ({"features": ["kernel-mode"]}, "kernel", 1),
        ({"sets": {"A": ["cycles:k"]}}, "kernel", 1),
        ({"events": ["cycles:k"], "features": ["system-wide"]}, "system", 0),
    ],
)
def test_the_first_fix_gives_all_the_access_that_the_spec_needs(tmp_path, table, level, setting):
    refused = FirstTry(EACCES, EINVAL)
    node = FakePmu().node(tmp_path, files={PARANOID: 3}, first_try=lambda fatal: refused)
    fix = findings(node, "counters", {"counters": table})["counters.access"].fix
    assert fix["ansible"] == {"hwcheck_access_level": level}
    assert f"perf_event_paranoid={setting} " in fix["admin"]
    purpose = {
        2: "Set ",
        1: "To let users count in kernel mode: ",
        0: "To let users count whole CPUs: ",
    }
    assert fix["admin"].startswith(purpose[setting])


def test_the_open_is_trusted_over_the_setting(tmp_path):
    """Mainline kernels take 3 as 2."""
    assert judged(FakePmu().node(tmp_path, files={PARANOID: 3})) == ("ready", [])


@pytest.mark.parametrize(
    "error, expected", [(0, ("ready", [])), (ENOENT, ("not-ready", ["no-pmu"]))]
)
def test_without_sysfs_the_kernel_is_asked(tmp_path, error, expected):
    node = FakePmu().node(tmp_path, files=NO_SYSFS, open_error=lambda event: error)
    assert judged(node) == expected


@pytest.mark.parametrize(
    "files, name, advice",
    [
        ({"/sys/class/dmi/id/sys_vendor": "VMware, Inc."}, "VMware", "virtualized CPU"),
        ({"/proc/sys/kernel/osrelease": "5.15.1-microsoft-standard-WSL2"}, "WSL", ".wslconfig"),
        ({"/sys/class/dmi/id/sys_vendor": "QEMU"}, "QEMU/KVM", "pmu=on"),
        ({"/proc/cpuinfo": "processor : 0\nflags : fpu hypervisor"}, "a hypervisor", "virtual PMU"),
        ({}, None, "boot log"),
    ],
)
def test_the_hypervisor_that_hides_the_pmu_is_named(tmp_path, files, name, advice):
    node = FakePmu().node(tmp_path, files={**NO_CORE_PMU, **files})
    pmu = findings(node, "counters")["counters.pmu"]
    assert pmu.evidence.get("hypervisor") == name
    assert advice in pmu.fix["admin"]


def test_software_events_are_still_judged_without_a_pmu(tmp_path):
    table = {"counters": {"events": ["task-clock", "cycles"]}}
    found = findings(FakePmu().node(tmp_path, files=NO_CORE_PMU), "counters", table)
    assert found["counters.event task-clock"].status == "pass"
    assert found["counters.event cycles"].blocked_by == "counters.pmu"


@pytest.mark.parametrize(
    "error, cause",
    [
        (native.UnsupportedArchitecture("s390x"), "unsupported-arch"),
        (native.NoCtypes("/opt/python3"), "no-ctypes"),
    ],
)
def test_what_cannot_be_tried_is_unknown(tmp_path, error, cause):
    def refuse(fatal):
        raise error

    assert judged(FakePmu().node(tmp_path, first_try=refuse)) == ("unknown", [cause])


@pytest.mark.parametrize(
    "as_nobody, causes",
    [
        (Gathered(0, [EACCES]), ["paranoid"]),
        (Gathered(0, [0]), []),
        (Gathered(1, [], "EINVAL"), []),
    ],
)
def test_root_is_warned_when_users_are_shut_out(tmp_path, as_nobody, causes):
    node = FakePmu().node(tmp_path, files={PARANOID: 3}, uid=0, open_error_as=lambda who: as_nobody)
    assert judged(node) == ("ready", causes)


def test_a_holder_is_named_as_far_as_it_can_be_seen(tmp_path):
    files = {"/proc/71/comm": "collector", "/proc/72/comm": "pmdaperfevent", "/proc/73/comm": "vi"}
    node = FakePmu(share=lambda cpu, size: 0).node(tmp_path, files=files)
    (tmp_path / "proc/71/fd").mkdir()
    (tmp_path / "proc/71/fd/5").symlink_to("anon_inode:[perf_event]")
    holders = findings(node, "counters")["counters.instructions"].evidence["holders"]
    assert holders == ["collector (pid 71, 1 perf event)", "pmdaperfevent (pid 72)"]
