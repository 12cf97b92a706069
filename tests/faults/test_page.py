"""docs/evidence.md leaves nothing out, and says only what tests recorded."""

import json
import os
import re
import subprocess
import sys

from docs import make_faults
from hwcheck.campaign import catalogue
from tests import ledger
from tests.faults.rows import LEFT_OUT, STAGED
from tests.support import CHECKOUT, shared

PAGE = make_faults.PAGE.read_text(encoding="utf-8")
RECORDED_TESTS = """
import pytest
from tests.campaign.samples import audited, counts
from tests.remote.support import Fleet
from tests.support import shared, FakeNode, checked, findings, hwcheck

def test_real(tmp_path):
    checked(tmp_path, "env.set = ['PATH']")

@pytest.mark.stand_in("env")
def test_stand_in(tmp_path):
    checked(tmp_path, "env.set = ['NO_SUCH_VARIABLE']")

def test_fixture(tmp_path):
    findings(FakeNode(tmp_path), "sysstat")

def test_audit():
    audited(counts())

@pytest.mark.stand_in("reach")
def test_reach():
    Fleet(hwcheck("--node=true,false", "--via={node}", "--format=json"))

def test_that_fails(tmp_path):
    checked(tmp_path, "env.unset = ['PATH']")
    assert False
"""


def test_every_check_has_a_line():
    listed = set(re.findall(r"^\| `([a-z]+\.[a-z-]+)` \|", PAGE, re.MULTILINE))
    assert listed == set(catalogue.CHECKS), "run python3 -m docs.make_faults"
    assert make_faults.page(PAGE) == PAGE


def test_every_staging_has_a_line_with_a_cause_that_exists():
    assert re.findall(r"^\| (F\d+[a-z]?) \|", PAGE, re.MULTILINE) == [*STAGED, *LEFT_OUT]
    assert {row.cause for row in STAGED.values()} <= set(catalogue.CAUSES)


def test_every_report_is_staged_or_left_out():
    ids = re.findall(r"^F\d+", shared("faults.tsv").read_text(encoding="utf-8"), re.MULTILINE)
    assert sorted([*{key[:3] for key in STAGED}, *LEFT_OUT]) == ids


def test_a_check_is_listed_with_what_passing_tests_ran_it_on(tmp_path):
    (tmp_path / "test_some.py").write_text(RECORDED_TESTS)
    env = {**os.environ, "HWCHECK_RESULTS": "results", "PYTHONPATH": str(CHECKOUT)}
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest", "test_some.py"]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert "1 failed, 5 passed" in done.stdout
    page = make_faults.page(PAGE, tmp_path / "results")
    assert "| `env.set` |  |  | pass | fault |  |" in page
    assert "| `sysstat.tool` |  |  |  |  | absent |" in page
    assert "| `audit.ipc` |  |  |  |  | pass |" in page
    assert "| `reach.answer` |  |  |  | fault |  |" in page
    assert "| `env.unset` | not recorded |" in page
    assert page.partition("<!-- checks")[0] == PAGE.partition("<!-- checks")[0]


def test_a_wrong_cause_and_a_ready_verdict_are_published(tmp_path):
    runs = {
        key: {"fault": key, "verdict": "not-ready", "first": row.cause, "kind": ledger.REAL}
        for key, row in STAGED.items()
    }
    runs["F01"]["first"], runs["F17b"]["verdict"] = "paranoid", "ready"
    (tmp_path / "one.jsonl").write_text("\n".join(map(json.dumps, runs.values())))
    page = make_faults.page(PAGE, tmp_path)
    assert f"| **{len({key[:3] for key in STAGED}) - 2}** |" in page
    assert "| Ends in `ready` | 1 |" in page
    assert "**paranoid, not no-pmu**" in page
