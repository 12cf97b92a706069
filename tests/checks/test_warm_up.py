"""perf, as a stand-in that logs its starts, starts ahead. PAPI's tests are with its host rig."""

import os
import signal
import sys
import time

import pytest

from hwcheck.checks import warm_up
from hwcheck.checks.counters import access
from hwcheck.checks.files.causes import NO_FILES_LISTED
from hwcheck.checks.runner import Request, check_node
from hwcheck.node import LiveNode
from tests.support import hwcheck, is_running, write_tree


@pytest.fixture
def check(tmp_path):
    def with_perf(script, **options):
        perf = write_tree(tmp_path, {"perf": f"#!/bin/sh\necho $$ >>{tmp_path}/starts\n{script}"})
        (perf / "perf").chmod(0o755)
        node = LiveNode()
        node.env["PATH"] = f"{perf}:/usr/bin:/bin"
        report = check_node(Request(only=["counters", "perf"], passive=True, **options), node)
        starts = (tmp_path / "starts").read_text().split()
        return {finding.id: finding for finding in report.checks}, starts

    return with_perf


def test_perf_runs_once_and_has_ended_before_the_first_check(check, tmp_path, monkeypatch):
    def first_check(node):
        return access.passed(f"perf has ended: {(tmp_path / 'ended').exists()}")

    monkeypatch.setattr(access, "judge_kernel", first_check)
    found, starts = check(f"sleep 0.2; : >{tmp_path}/ended; echo perf version 9.9")
    assert found["counters.kernel"].summary == "perf has ended: True"
    assert (found["perf.tool"].evidence["version"], len(starts)) == ("9.9", 1)


def test_a_failure_ahead_is_the_checks_own_with_its_evidence(check):
    found, starts = check("echo no libelf >&2; exit 127")
    assert (found["perf.tool"].cause, len(starts)) == ("perf-broken", 1)
    assert found["perf.tool"].evidence["tried"][-1]["got"]["stderr"] == "no libelf\n"


def test_a_perf_that_hangs_is_waited_for_once_and_costs_no_other_area(check):
    found, (pid,) = check("exec sleep 600", timeout=16)
    assert (found["perf.tool"].cause, found["counters.kernel"].status) == ("timeout", "pass")
    assert not is_running(pid)


def test_its_time_does_not_run_out_while_areas_load(check, monkeypatch):
    start = warm_up._start_perf
    monkeypatch.setattr(warm_up, "_start_perf", lambda c: (start(c), time.sleep(2.5))[0])
    found, starts = check("echo perf version 9.9", timeout=16)
    assert (found["perf.tool"].status, len(starts)) == ("pass", 1)


@pytest.mark.parametrize(
    "mishap",
    [lambda: 1 / 0, lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: time.sleep(600)],
    ids=["error", "crash", "hang"],
)
def test_a_lost_warm_up_is_held_against_no_area(check, monkeypatch, mishap):
    monkeypatch.setattr(warm_up, "_start_perf", lambda context: mishap())
    found, _ = check("echo perf version 9.9", timeout=9)
    assert (found["perf.tool"].status, found["counters.kernel"].status) == ("pass", "pass")
    assert not [name for name in found if name.endswith(".run")]


def test_a_causes_title_is_shown_though_only_the_child_loaded_its_area():
    code = "import sys, hwcheck.cli; hwcheck.cli.main(['--only=files'])"
    code += "; print('hwcheck.checks.files' in sys.modules)"
    lines = hwcheck("-c", code, command=[sys.executable], env={"HWCHECK_SPEC": "none"}).stdout
    assert f"{NO_FILES_LISTED.id}: {NO_FILES_LISTED.title}\n" in lines
    assert lines.endswith("False\n")
