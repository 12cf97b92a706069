import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck.engine.runner import Request
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.report import formats
from hwcheck.report.page import RED, Style
from hwcheck.spec import Spec
from tests.areas.counters.fake_pmu import FakePmu
from tests.support import check_node


def text_of(node, spec, **style):
    report = Report([check_node(Request(Spec(spec)), node)])
    return formats.render(report, "text", Style(**style))


def test_the_verdict_comes_first_and_each_cause_once_with_its_fix(tmp_path):
    node = FakePmu(share=lambda cpu, size: 0).node(tmp_path)
    text = text_of(node, {"counters": {"events": ["cycles", "instructions"]}})
    assert text.startswith("NOT READY  fake as ")
    assert text.splitlines()[0].endswith("required: counters")
    assert (text.count("counters-busy"), text.count("You:"), text.count("Admin:")) == (1, 1, 1)


def test_a_ready_node_shows_its_limits_waivers_and_unverified_events(tmp_path):
    spec = {
        "counters": {"events": ["r1234", "nothing"]},
        "waive": [{"cause": "event-unknown", "reason": "next year"}],
    }
    text = text_of(FakePmu().node(tmp_path), spec)
    assert text.startswith("READY ")
    for shown in (
        "counters.kernel-mode",
        "(waived: next year)",
        "not verified: counters.event r1234",
    ):
        assert shown in text


def test_a_narrow_cpuset_is_mentioned(tmp_path):
    online = {"/sys/devices/system/cpu/online": "0-3"}
    assert "in part" not in text_of(FakePmu().node(tmp_path, files=online), {"counters": {}})
    assert "on the 2 of 4 CPUs" in text_of(FakePmu().node(tmp_path, (0, 1)), {"counters": {}})


def test_verbose_lists_what_was_measured(tmp_path):
    text = text_of(FakePmu().node(tmp_path), {"counters": {}}, verbose=True)
    assert "counters.instructions: counted 1,000,000 of 1,000,000 (4 CPUs)" in text


@given(st.text("a \033[2J\r\n\x9b\u202e\udc80", max_size=12), st.booleans())
def test_a_nodes_words_stay_text(words, verbose):
    fix = {"user": words, "admin": words, "ansible": {words: words}}
    check = Finding("a.b", "fail", words, subject=words, required=True, cause="x", fix=fix)
    report = Report([NodeReport(words, "node", {"user": words}, [check], ["a"])])
    text = formats.render(report, "text", Style(verbose=verbose))
    assert text.replace("\n", "").isprintable()
    assert [line for line in text.splitlines() if line.startswith("NOT READY")] == [
        text.split("\n")[0]
    ]


@pytest.mark.parametrize("verbose", [False, True])
def test_what_is_merely_absent_is_neither_red_nor_given_a_fix(verbose):
    fix = {"user": "Install it.", "admin": "", "ansible": {}}
    checks = [Finding("counters.pmu", "pass", "fine", required=True)] + [
        Finding(f"{area}.tool", "absent", "none", cause=f"{area}-missing", fix=fix)
        for area in ("pcp", "sysstat")
    ]
    report = Report([NodeReport("n1", "node", {}, checks, ["counters"])])
    text = formats.render(report, "text", Style(colour=True, verbose=verbose))
    assert RED not in text
    assert "Install it." not in text
    assert len([line for line in text.splitlines() if ".tool" in line]) == (2 if verbose else 1)


@pytest.mark.parametrize("nodes", [1, 2])
@pytest.mark.parametrize(
    "summary, line",
    [
        ("perf: no reading", "energy.route: perf: no reading"),
        ("perf gives no reading", "energy.route: perf gives no reading"),
        ("perf_event_paranoid is 3", "energy.route perf: perf_event_paranoid is 3"),
    ],
)
def test_a_subject_is_not_said_twice(nodes, summary, line):
    found = Finding(
        "energy.route", "fail", summary, subject="perf", required=True, cause="paranoid"
    )
    report = Report([NodeReport(f"n{n}", "node", {}, [found], ["energy"]) for n in range(nodes)])
    assert f"  {line}\n" in formats.render(report, "text")
