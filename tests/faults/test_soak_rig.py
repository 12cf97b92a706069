"""A healthy guest, checked again and again under load, must never raise an alarm."""

import os
import subprocess

import pytest

from tests import ledger
from tests.lab.pythons import python
from tests.lab.small_guest import SmallGuest
from tests.support import CHECKOUT, Checked

pytestmark = [pytest.mark.rig, pytest.mark.slow]

RUNS = int(os.environ.get("HWCHECK_SOAK_RUNS", "200"))
SPEC = '[counters]\n[papi]\nevents = ["PAPI_TOT_INS", "PAPI_TOT_CYC"]\n'
CHECK = "/hwcheck --spec /spec.toml --strict --format json"
# It never sleeps, and takes half of the CPU. Machine code costs the emulator least.
LOAD = """python3 -I -c '
import ctypes, mmap
page = mmap.mmap(-1, 4096, prot=7)
page.write(bytes.fromhex("1f2003d5" * 63 + "c1ffff17"))  # 63 times nop, and back
ctypes.CFUNCTYPE(None)(ctypes.addressof(ctypes.c_char.from_buffer(page)))()
' >/dev/null 2>&1 &
echo $!"""


@pytest.fixture
def guest(tmp_path):
    """One CPU: with two, QEMU adds one's instructions to the other's counts."""
    with SmallGuest("arm64", cpus=1) as guest:
        version = guest.run("readlink /usr/bin/python3", check=True).stdout.strip()[len("python") :]
        pack = [python(version), "-m", "hwcheck", "pack", "-o", tmp_path / "hwcheck"]
        subprocess.run(pack, cwd=CHECKOUT, check=True)
        guest.put("/hwcheck", tmp_path / "hwcheck", 0o755)
        guest.put("/spec.toml", SPEC)
        guest.run("sysctl kernel.perf_event_paranoid=2", check=True)
        # QEMU can then keep its translations from one run to the next.
        guest.run("sysctl kernel.randomize_va_space=0", check=True)
        yield guest


def results(report):
    return {label: report.result(label) for label in report.checks}


def ticks(guest, pid):
    """The CPU time of that process, and of the whole guest."""
    own, whole = guest.run(f"cat /proc/{pid}/stat; head -n1 /proc/stat").stdout.splitlines()
    return sum(map(int, own.split()[13:15])), sum(map(int, whole.split()[1:9]))


def test_a_healthy_guest_under_load_raises_no_false_alarm(guest):
    idle = Checked(guest.run(CHECK, user="alice"))
    assert (idle.verdict, idle.report["required"]) == ("ready", ["counters", "papi"])
    load = int(guest.run(LOAD, check=True).stdout)
    own_before, whole_before = ticks(guest, load)
    alarms = {}
    for run in range(RUNS):
        report = Checked(guest.run(CHECK, user="alice"))
        if (report.verdict, results(report)) != ("ready", results(idle)):
            changed = dict(results(report).items() - results(idle).items())
            alarms[run] = {label: report[label] for label in changed}
        print(run, alarms.get(run, "ready"), flush=True)
    own, whole = ticks(guest, load)
    share = round(100 * (own - own_before) / (whole - whole_before))
    ledger.note(
        soak={"runs": RUNS, "alarms": len(alarms), "findings": len(idle.checks), "load": share}
    )
    assert share >= 30, "the load did not run"
    assert alarms == {}
