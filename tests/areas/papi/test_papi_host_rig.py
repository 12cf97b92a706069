"""This machine's libpapi, which counts software events without a PMU, and bad stand-ins."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest

from hwcheck.engine.outcome import StopCheck
from hwcheck.node import LiveNode
from hwcheck.proofs.papi.events import why_not_together
from hwcheck.proofs.papi.library import Papi
from tests import ledger
from tests.lab.cache import need_programs
from tests.support import CHECKOUT, Checked, checked, hwcheck, is_running, write_tree

pytestmark = pytest.mark.rig


@pytest.fixture(autouse=True)
def programs():
    need_programs("papi_avail", "perf", "gcc")


@pytest.fixture
def refusal():
    """On a CPU that is newer than libpfm, PAPI counts nothing, not even software events."""
    parts = subprocess.run(["papi_component_avail"], capture_output=True, text=True).stdout
    return "papi-too-old" if "no default PMU found" in parts else None


def cause_against(papi, *events):
    outcome = why_not_together(papi, list(events))
    return outcome and outcome.cause.id


def stand_in(folder, initialising):
    ledger.standing_in("papi")
    source = (
        "#include <stdlib.h>\n#include <unistd.h>\n"
        "void *PAPI_strerror(int e) { return 0; } void PAPI_get_component_info(void) {}\n"
        f"int PAPI_library_init(int version) {{ {initialising}; }}"
    )
    command = ["gcc", "-shared", "-fPIC", "-xc", "-", "-o", folder / "libpapi.so.7.1"]
    subprocess.run(command, input=source.encode(), check=True)
    return {"LD_LIBRARY_PATH": str(folder)}


def test_the_listing_agrees_with_papis_own_tools():
    listing = subprocess.run(["papi_avail"], capture_output=True, text=True).stdout
    parts = subprocess.run(["papi_component_avail"], capture_output=True, text=True).stdout
    with Papi(LiveNode()) as papi:
        assert papi.load()["version"] == re.search(r"PAPI version +: (\S+)", listing)[1]
        assert papi.listed_presets() == re.findall(r"(PAPI_\w+) +0x\w+ +Yes", listing)
        active = [name for name, part in papi.components().items() if not part["disabled"]]
    assert active == re.findall(r"Name: +(\S+)", parts.partition("Active components")[2])


def test_one_library_answers_many_questions_and_leaves_nothing_open(refusal):
    before = os.listdir("/proc/self/fd")
    with Papi(LiveNode()) as papi:
        for _ in range(1100):  # More than the usual limit on open files.
            assert cause_against(papi, "perf::TASK-CLOCK", "perf::PAGE-FAULTS") == refusal
        assert cause_against(papi, "perf::TASK-CLOCK", "NONESUCH") == (refusal or "event-unknown")
    assert os.listdir("/proc/self/fd") == before


def test_with_no_pmu_there_is_one_cause(tmp_path):
    report = checked(tmp_path, "[papi]")
    assert report.result("papi.library") == ("pass", None)
    if report["counters.pmu"]["status"] == "pass":
        assert report["papi.event PAPI_TOT_INS"]["status"] != "blocked"
    else:
        assert report.required_causes == {"no-pmu"}
        assert report["papi.event PAPI_TOT_INS"]["blocked_by"] == "counters.pmu"
        assert sum(label.startswith("papi.") for label in report.checks) == 6


def test_software_events_need_no_pmu(tmp_path, refusal):
    report = checked(tmp_path, '[papi]\nsets.A = ["perf::TASK-CLOCK", "perf::PAGE-FAULTS"]')
    expected = ("not-ready", {refusal}) if refusal else ("ready", set())
    assert (report.verdict, report.required_causes) == expected


def test_a_component_that_is_not_built_in_fails_an_image_too(tmp_path):
    report = checked(tmp_path, '[papi]\nevents = ["cray_pm:::X", "cray_pm:::Y"]', "--image", "self")
    assert (report.verdict, report.required_causes) == ("not-ready", {"papi-component-missing"})


def test_in_an_image_only_the_counting_is_left_to_the_host(tmp_path):
    report = checked(tmp_path, "[papi]\n[perf]", "--image", "self")
    assert report.verdict == "software-ready"
    assert report["papi.library"]["status"] == report["perf.tool"]["status"] == "pass"


@pytest.mark.parametrize(
    ("initialising", "expected"),
    [
        ("abort()", ("unknown", "papi-crashed")),
        ("exit(0)", ("unknown", "papi-crashed")),
        ("for (;;) sleep(1)", ("unknown", "timeout")),
        ("return -3", ("fail", "papi-broken")),
        ("return -1", ("fail", "papi-broken")),
    ],
)
def test_a_bad_libpapi_costs_only_its_own_area(tmp_path, initialising, expected):
    env = stand_in(tmp_path, initialising)
    seconds = 40 if "sleep" in initialising else 240
    report = checked(tmp_path, "[papi]\n[perf]", "--timeout", seconds, env=env)
    assert report.result("papi.library") == expected
    assert report["perf.software"]["status"] == "pass"
    assert report.verdict != "ready"


def logging_loads(folder, then):
    return stand_in(folder, f'system("echo $PPID >>{folder}/loads"); {then}')


@pytest.mark.parametrize(
    ("then", "cause"),
    [("return -3", "papi-broken"), ("abort()", "papi-crashed"), ("for (;;) sleep(1)", "timeout")],
)
def test_what_befalls_papi_ahead_of_the_checks_is_not_tried_again(tmp_path, then, cause):
    report = checked(tmp_path, "[papi]", "--timeout", 24, env=logging_loads(tmp_path, then))
    (pid,) = (tmp_path / "loads").read_text().split()
    assert (report["papi.library"]["cause"], is_running(pid)) == (cause, False)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_a_hung_papi_beside_a_perf_that_will_not_end(tmp_path, number):
    env = logging_loads(tmp_path, "for (;;) sleep(1)")
    (write_tree(tmp_path, {"perf": "#!/bin/sh\ntrap '' TERM\nsleep 5"}) / "perf").chmod(0o755)
    env.update(PATH=f"{tmp_path}:/usr/bin:/bin", HWCHECK_SPEC="none")
    process = subprocess.Popen([sys.executable, "-m", "hwcheck"], env=env, cwd=CHECKOUT)
    loads = tmp_path / "loads"
    while process.poll() is None and not (loads.exists() and loads.read_text()):
        time.sleep(0.01)
    process.send_signal(number)
    process.wait()
    assert not is_running(loads.read_text().strip())


def test_papi_takes_no_descriptor_that_the_counters_need(tmp_path):
    def fits(spec, limit):
        limited = ["prlimit", f"--nofile={limit}", sys.executable, "-m", "hwcheck"]
        return checked(tmp_path, spec, command=limited)["counters.set s"]["status"] == "pass"

    names = [f"{name}-faults:{mode}" for name in ("page", "minor", "major") for mode in "uk"]
    names += ["task-clock", "cpu-clock", "cs", "migrations"]
    spec = f"counters.sets.s = {names}\n"
    least = next(limit for limit in range(11, 30) if fits(spec, limit))
    assert least > 11
    assert fits(spec + "[papi]", least)


def test_a_file_that_is_no_library_fails_an_image(tmp_path):
    (tmp_path / "libpapi.so").write_text("not a library")
    env = {"LD_LIBRARY_PATH": str(tmp_path)}
    report = Checked(hwcheck("--image", "self", "--format", "json", env=env))
    assert (report.verdict, report.result("papi.library")) == ("not-ready", ("fail", "papi-broken"))


def test_after_a_crash_the_library_is_loaded_afresh(tmp_path, refusal):
    stand_in(tmp_path, "_exit(1)")
    with Papi(LiveNode()) as papi:
        with pytest.raises(StopCheck, match="exited with status 1"):
            papi.ask("load", str(tmp_path / "libpapi.so.7.1"), [])
        assert cause_against(papi, "perf::TASK-CLOCK") == refusal
