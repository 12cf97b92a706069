"""Records what the tests ran, for docs/evidence.md, in the folder that HWCHECK_RESULTS names.

Each test gets a file of JSON lines, which a later run of that test replaces. A finding is noted
with the kind of rig that it came from. Only a test or its rig can know that a live machine had
something in place of the real thing: they say so with the mark `stand_in`, or with `standing_in`.
"""

import hashlib
import json
import os
import platform
import sys
from pathlib import Path

import pytest

from hwcheck.engine.context import Context
from hwcheck.node import SavedNode

HARDWARE, EMULATED, REAL = "hardware", "emulated PMU", "real kernel, service or program"
STAND_IN, FIXTURES = "stand-in", "fixtures"
KINDS = (HARDWARE, EMULATED, REAL, STAND_IN, FIXTURES)
_USE_THE_PMU = ("counters.", "papi.", "perf.", "craypat.event", "craypat.set")
_HARDWARE_AREAS = (*_USE_THE_PMU, "energy.", "uncore.")


class _Test:
    def __init__(self, item=None, path=None):
        marks = list(item.iter_markers()) if item else []
        self.stand_ins = [name for mark in marks if mark.name == "stand_in" for name in mark.args]
        self.on_hardware = any(mark.name == "hardware" for mark in marks)
        self.path = path
        self.noted = set()
        self.passed = True


_test = _Test()


def standing_in(*names):
    """For the rest of this test, these areas or checks see a stand-in."""
    _test.stand_ins += names


def kind_of(check_id, arch, cpu_model=None):
    """What a check of a live machine ran on. Guests have a foreign architecture, or say so."""
    if {check_id, check_id.partition(".")[0]} & set(_test.stand_ins):
        return STAND_IN
    if arch not in (platform.machine(), None) and check_id.startswith(_USE_THE_PMU):
        return EMULATED
    if "(lab model)" in (cpu_model or "") and check_id.startswith(_HARDWARE_AREAS):
        return EMULATED
    return HARDWARE if _test.on_hardware and check_id.startswith(_HARDWARE_AREAS) else REAL


def note(**entry):
    """Appends at once, since the survey's findings are made in a child."""
    line = json.dumps(entry, sort_keys=True) if _test.path else None
    if line and line not in _test.noted:
        _test.noted.add(line)
        with open(_test.path, "a", encoding="utf-8") as file:
            file.write(line + "\n")


def note_report(report):
    """The findings of a JSON report."""
    for node in report["nodes"]:
        for check in node["checks"]:
            kind = kind_of(check["id"], node["facts"].get("arch"), node["facts"].get("cpu_model"))
            saved = node["scope"] == "saved"
            note(check=check["id"], status=check["status"], kind=FIXTURES if saved else kind)


def note_reached(report, logs_in):
    """A report names reach's checks only where they fail. Slurm and images involve no login."""
    for node in report["nodes"]:
        said = {check["id"] for check in node["checks"]}
        tried = ["reach.answer", *["reach.quiet-login"] * logs_in]
        for check_id in tried if "reach.answer" not in said else ():
            if check_id not in said:
                note(check=check_id, status="pass", kind=kind_of(check_id, None))


def note_audit(result, kind=None):
    """The findings of an audit's JSON. By default its files are from a real tool, run just now."""
    parts = (*result["files"], *result["configurations"], {"checks": result["trends"]})
    for check in (check for part in parts for check in part["checks"]):
        note(check=check["id"], status=check["status"], kind=kind or kind_of(check["id"], None))


def read(folder):
    """Each recorded test's entries, and whether it passed."""
    for path in sorted(Path(folder).glob("*.jsonl")):
        entries = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        yield entries, {"passed": True} in entries


class Recorder:
    """The pytest plugin."""

    def __init__(self, folder):
        self.folder = folder and os.path.abspath(folder)
        if folder:
            os.makedirs(self.folder, exist_ok=True)
            _watch_attempts()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item):
        global _test
        _test = _Test(item, self.folder and self._emptied_file(item))
        yield
        if _test.noted or (_test.path and os.path.exists(_test.path)):
            note(passed=_test.passed)
        _test = _Test()

    def pytest_runtest_logreport(self, report):
        _test.passed = _test.passed and report.passed

    def _emptied_file(self, item):
        name = ascii((sys.version_info[:2], item.nodeid)).encode()
        path = os.path.join(self.folder, hashlib.sha256(name).hexdigest()[:16] + ".jsonl")
        if os.path.exists(path):
            os.remove(path)
        return path


def _watch_attempts():
    """Sees the checks that tests run in their own process."""
    attempt = Context.attempt

    def noted_attempt(context, *args, **options):
        finding = attempt(context, *args, **options)
        made_up = isinstance(context.node, SavedNode)
        kind = FIXTURES if made_up else kind_of(finding.id, context.node.arch)
        note(check=finding.id, status=finding.status, kind=kind)
        return finding

    Context.attempt = noted_attempt
