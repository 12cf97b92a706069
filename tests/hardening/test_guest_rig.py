"""Bad surroundings on an emulated PMU, where a node can be ready and counters can run short."""

import json
import subprocess

import pytest

from tests.support import Checked

pytestmark = [pytest.mark.rig, pytest.mark.slow]
SPEC = """
counters = { slots = 6, sets.A = ["cycles", "instructions", "instructions:u"] }
papi = {}
perf = {}
"""
# Python does the mounting, since the guest has little else.
HIDING = """
import ctypes, os, pwd, sys
libc, alice = ctypes.CDLL(None), pwd.getpwnam("alice")
assert libc.unshare(0x20000) == libc.mount(None, b"/", None, 0x44000, None) == 0
for folder in sys.argv[1:]:
    assert libc.mount(b"none", folder.encode(), b"tmpfs", 0, None) == 0
os.setgid(alice.pw_gid)
os.setuid(alice.pw_uid)
os.execve("/hwcheck", ["/hwcheck", "--format=json", "--only=counters"], {})
"""


def test_eight_checks_that_compete_for_the_counters_raise_no_false_alarm(arm_guest):
    arm_guest.put("/tmp/eight.toml", SPEC)
    check = "/hwcheck --spec /tmp/eight.toml --timeout 600 --format json >$folder/$n"
    script = f"folder=$(mktemp -d); for n in 1 2 3 4 5 6 7 8; do {check} & done; wait"
    done = arm_guest.run(
        f"{script}; for file in $folder/*; do cat $file; echo ---; done", "alice", timeout=3000
    )
    reports = done.stdout.split("---\n")[:-1]
    assert (len(reports), done.stderr) == (8, "")
    for report in reports:
        checks = json.loads(report)["nodes"][0]["checks"]
        assert [check for check in checks if check["required"] and "cause" in check] == []
        assert Checked(subprocess.CompletedProcess([], 0, report, "")).verdict == "ready"


@pytest.mark.parametrize("hidden", ["/proc", "/sys", "/proc /sys"])
@pytest.mark.parametrize(("paranoid", "verdict"), [(2, "ready"), (3, "not-ready")])
def test_without_proc_or_sys_the_verdict_is_still_the_kernels(arm_guest, hidden, paranoid, verdict):
    arm_guest.run(f"sysctl kernel.perf_event_paranoid={paranoid}", check=True)
    arm_guest.put("/tmp/hiding.py", HIDING)
    report = Checked(arm_guest.run(f"python3 -I -S /tmp/hiding.py {hidden}", timeout=600))
    assert report.verdict == verdict, report.checks
    assert "internal-error" not in {check.get("cause") for check in report.checks.values()}
