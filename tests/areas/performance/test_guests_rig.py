"""The whole area under real kernels. An emulator's speeds mean nothing, so none is asserted."""

import pytest

from tests.lab.x86_guest import X86Guest
from tests.support import Checked

pytestmark = [pytest.mark.slow, pytest.mark.stand_in("performance")]
CHECK = "/hwcheck --only performance --format json --timeout 2000"


def measured(guest, prefix=""):
    return Checked(guest.run(f"{prefix} {CHECK}", timeout=3000))


def test_neon_on_arm(arm_guest):
    report = measured(arm_guest)
    assert report.verdict == "ready", report.checks
    assert report["performance.flops socket-0"]["conditions"] == "NEON, 1 core loaded"
    assert report["performance.bandwidth numa-0"]["value"] > 0
    # An instruction takes a nanosecond, so 8 additions in a loop of 10 read as this.
    assert report["performance.clock socket-0"]["value"] == pytest.approx(0.8, rel=0.05)


def test_power_has_no_kernels(power_guest):
    report = measured(power_guest)
    assert (report.verdict, report.required_causes) == ("unknown", {"no-kernels"})


@pytest.fixture(scope="module")
def epyc(packed):
    """Two sockets, each a NUMA node with one core of two threads."""
    with X86Guest("rome", cores=1, files={"/hwcheck": packed}) as guest:
        guest.run("mkdir /cg && mount -t cgroup2 none /cg", check=True)
        guest.run("echo +cpu +cpuset +memory >/cg/cgroup.subtree_control", check=True)
        yield guest


def in_cgroup(file, text):
    folder = f"/cg/{file}-job"
    return f"mkdir {folder}; echo {text} >{folder}/{file}; echo $$ >{folder}/cgroup.procs;"


def test_numa_nodes_threads_and_rapl(epyc):
    """The memory is bound, so the caller's interleaving does not spread it."""
    interleave = (
        "import ctypes, os, sys; mask = ctypes.byref(ctypes.c_long(3));"
        "assert not ctypes.CDLL(None).syscall(238, 3, mask, 64);"
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    report = measured(epyc, f"python3 -c '{interleave}'")
    assert report.verdict == "ready", report.checks
    for number in range(2):
        assert report[f"performance.bandwidth numa-{number}"]["evidence"]["cores"] == 1
        assert report[f"performance.latency numa-{number}"]["value"] > 0
        assert report[f"performance.flops socket-{number}"]["evidence"]["cores"] == 1
        # The model's 40 W for a busy package are shared by the two.
        assert report[f"performance.power package-{number}"]["value"] == pytest.approx(80, rel=0.1)


@pytest.mark.parametrize(
    "file, text, label, cause",
    [
        ("cpu.max", "150000", "idle", "cpu-quota"),
        ("memory.max", "200M", "bandwidth numa-0", "memory-short"),
        ("cpuset.mems", "0", "bandwidth numa-1", "memory-not-local"),
    ],
)
def test_limits_of_cgroup_version_2(epyc, file, text, label, cause):
    report = measured(epyc, in_cgroup(file, text))
    assert report.result(f"performance.{label}") == ("unknown", cause)
    assert report.required_causes == {cause}
