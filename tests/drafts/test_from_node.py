import re

from hwcheck import areas, spec
from hwcheck.drafts import from_node, page
from hwcheck.model import Finding, NodeReport
from hwcheck.spec import toml
from tests.support import checked, hwcheck


def test_it_covers_every_area_and_passes_here(tmp_path):
    result = hwcheck("init", cwd=tmp_path)
    assert result.returncode == 0
    assert re.findall(r"(?m)^(?:# )?\[+(\w+)\]+$", result.stdout) == list(areas.NAMES)
    assert checked(tmp_path, result.stdout, cwd=tmp_path).verdict == "ready"
    assert ("counters" in toml.parse(result.stdout)) != ("not proven" in result.stderr)


def test_what_fails_the_second_time_is_not_printed_as_required(monkeypatch):
    """The node is a stand-in, on which PAPI fails and Python's version is never right."""

    def check_node(areas, request):
        tables = request.spec.content
        checks = [
            Finding(f"{area}.start", "pass", "", required=True, evidence={"version": "3.9.1"})
            for area in tables
        ]
        for check in checks:
            if check.area == "papi" or "version" in tables[check.area]:
                check.status, check.cause, check.summary = "fail", "broken", "it is"
        return NodeReport("fake", "node", {}, checks, list(tables))

    monkeypatch.setattr(from_node, "check_node", check_node)
    draft = from_node.draft(10)
    assert draft.tables["python"] == {}
    assert "papi" not in draft.tables
    assert draft.left_out["papi"] == "Not required here. broken: it is"


def _measuring(monkeypatch, status="pass"):
    """A stand-in with twin NUMA nodes and two kinds of core. Its values fall with each run."""
    runs = []

    def check_node(areas, request):
        checks = [Finding("system.topology", "pass", "", required=True)]
        if "performance" in request.spec.content:
            runs.append(request)
            for name, subject, value, better in (
                ("bandwidth", "numa-0", 104, "higher"),
                ("bandwidth", "numa-1", 103, "higher"),
                ("latency", "numa-0", 101, "lower"),
                ("flops", "socket-0-kind-1", 53, "higher"),
                ("flops", "socket-0-kind-2", 23, "higher"),
                ("power", "package-0", 200, None),
            ):
                about = {"value": value - len(runs), "better": better, "conditions": "AVX2"}
                checks.append(
                    Finding(
                        f"performance.{name}", status, "", subject=subject, required=True, **about
                    )
                )
        return NodeReport("fake", "node", {"cpus": 2}, checks, ["system"])

    monkeypatch.setattr(from_node, "check_node", check_node)
    return runs


def test_bounds_are_drafted_only_when_asked_for(monkeypatch):
    runs = _measuring(monkeypatch)
    assert "bounds" not in from_node.draft(10).tables
    assert not runs
    drafted = toml.parse(page.render(from_node.draft(10, performance=True)))
    spec.validate(drafted, areas.ALL)
    assert drafted["system"]["facts"]["memory"].endswith(" GiB")
    assert {bound.pop("conditions") for bound in drafted["bounds"]} == {"AVX2"}
    assert drafted["bounds"] == [
        {"id": "performance.bandwidth", "min": 90},
        {"id": "performance.latency", "max": 110},
        {"id": "performance.flops", "subject": "socket-0-kind-1", "min": 45},
        {"id": "performance.flops", "subject": "socket-0-kind-2", "min": 18},
    ]


def test_a_node_that_fails_gives_no_bounds(monkeypatch):
    _measuring(monkeypatch, "fail")
    assert not {"performance", "bounds"} & set(from_node.draft(10, performance=True).tables)
