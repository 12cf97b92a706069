"""What the role verify makes of a report, and of promises that no spec can state."""

import json
import os

import pytest

from hwcheck.model import Finding, NodeReport, Report
from hwcheck.report import loading
from hwcheck.spec import Spec, toml
from plugins.action.hwcheck_options import ROLES, check_role
from plugins.action.hwcheck_verify import (
    boot_part,
    judge,
    save,
    with_lasting_settings,
    with_promises,
)
from plugins.module_utils import hwcheck_promises as promises
from plugins.module_utils.hwcheck_accounts import group_name
from plugins.module_utils.hwcheck_slurm import parse_hooks


def verified(broken, **spec):
    checks = [Finding("perf.tool", "pass", "runs", required=True)]
    report = Report([NodeReport("n1", "node", {"cpu_model": None}, checks, ["perf"])])
    return with_promises(json.dumps(report.to_json()), broken, spec)


def test_each_broken_promise_is_a_finding_with_a_line_of_its_own(tmp_path):
    text = verified({"one": "it's $(so)", "two": "no"})
    result = judge({"rc": 0, "stdout": text})
    assert (result["failed"], result["verdict"]) == (True, "not-ready")
    assert result["msg"].splitlines()[1::2] == [
        "one: promises.kept: it's $(so)",
        "two: promises.kept: no",
    ]
    save(text, str(tmp_path), "n1")
    (node,) = loading.merged([str(tmp_path)]).nodes
    assert (node.verdict, node.find("promises.kept", "two").cause) == (
        "not-ready",
        "promise-broken",
    )


@pytest.mark.parametrize(
    ("nodes", "subject", "ready"),
    [("n*", "one", True), ("gpu*", "one", False), ("n*", "two", False)],
)
def test_a_broken_promise_can_be_waived(nodes, subject, ready):
    waiver = {"id": "promises.kept", "subject": subject, "reason": "known"}
    text = verified({"one": "no"}, when=[{"nodes": nodes, "waive": [waiver]}])
    assert judge({"rc": 0, "stdout": text})["failed"] != ready


@pytest.mark.parametrize(
    ("perf", "for_root", "verdict"),
    [("pass", "pass", "ready"), ("pass", "warn", "not-ready"), ("unknown", "pass", "unknown")],
)
def test_roots_look_replaces_what_strict_made_of_an_unreadable_file(perf, for_root, verdict):
    def report(**statuses):
        checks = [Finding(f"{a}.x", status, "", required=True) for a, status in statuses.items()]
        return json.dumps(Report([NodeReport("n1", "node", {}, checks, list(statuses))]).to_json())

    text = with_lasting_settings(report(perf=perf, boot="fail"), report(boot=for_root))
    assert json.loads(text)["verdict"] == verdict


def test_roots_look_has_the_nodes_own_settings_and_waivers_and_no_setup_lines():
    waive, job = [{"id": "boot.lasts", "reason": "known"}], {"setup": ["module load x"]}
    when = [
        {"nodes": "gpu*", "boot": {"nmi_watchdog": True}, "waive": waive, "job": job},
        {"cpu_model": "*EPYC*", "job": job},
    ]
    whole = {"boot": {"nmi_watchdog": False}, "job": job, "when": when}
    spec = Spec(toml.parse(toml.dumps(boot_part(whole))))
    assert spec.for_node("gpu1", "AMD EPYC") == {"boot": {"nmi_watchdog": True}, "waive": waive}
    assert spec.for_node("n1", "Xeon") == {"boot": {"nmi_watchdog": False}}


def test_a_check_without_a_report_leaves_no_earlier_one(tmp_path):
    save("{}", str(tmp_path), "rack/1")
    assert (tmp_path / "rack_1.json").read_text() == "{}\n"
    save("", str(tmp_path), "rack/1")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "hooks"),
    [
        ("Prolog                  = /a/*\nPrologFlags = Alloc", [("prolog", "/a/*")]),
        ("Epilog[1] = /b\nResvEpilog = /c\nProlog = (null)", [("epilog", "/b")]),
        ('#Prolog=/a\nTaskProlog=/b prolog="/c//d"\r\n', [("prolog", "/c/d")]),
    ],
)
def test_slurms_hooks_are_read_from_its_file_and_its_answer(text, hooks):
    assert parse_hooks(text) == hooks


@pytest.fixture
def broken(tmp_path, monkeypatch):
    """Files stand in for the kernel's, with the watchdog on and perf_event_paranoid at 0."""
    for name, text in {"PARANOID": "0", "WATCHDOG": "1", "OPEN_FOR_A_JOB": ""}.items():
        (tmp_path / name).write_text(text)
        monkeypatch.setattr(promises, name, str(tmp_path / name))
    (tmp_path / "energy").touch(0o440)
    devices = {name: str(tmp_path / name) for name in promises.DEVICES}
    monkeypatch.setattr(promises, "DEVICES", devices)

    def ask(target="node", **access):
        roles = {name: check_role(ROLES / name, {})[0] for name in ("access", "hooks", "site")}
        roles["access"].update(access)
        return list(promises.broken_promises(roles, target, "nobody"))

    return ask


@pytest.mark.parametrize(
    "desired",
    [
        {"nmi_watchdog": False},
        {"tighten": True},
        {"modules": ["no_such_module"]},
        {"msr": True},
        {"energy": True},
    ],
)
def test_a_live_promise_that_does_not_hold_is_named_on_a_node_only(broken, desired):
    assert broken(**desired) == [f"hwcheck_access_{name}" for name in desired]
    assert broken("image", **desired) == []


def test_promises_that_hold_are_not(broken, tmp_path):
    assert broken(nmi_watchdog=True, energy=True, group=group_name(os.getgid())) == []
    (tmp_path / "OPEN_FOR_A_JOB").write_text("17 2\n")
    assert broken(tighten=True) == []
