"""Bounds on values, and the numbers that commands print."""

import pytest

from hwcheck import api, areas, spec
from hwcheck.engine.runner import Request
from hwcheck.errors import InputError
from hwcheck.model import Report
from tests.support import check_node

ID = "commands.command"


def judged(tables):
    spec.validate(tables, areas.ALL)
    return check_node(Request(spec.Spec(tables)))


@pytest.mark.parametrize(
    "entry, status, cause, value",
    [
        ({"run": "echo hi; echo ' 1.5e2'", "min": 150}, "pass", None, 150),
        ({"run": "echo -3", "min": -2}, "fail", "out-of-bounds", -3),
        ({"run": "echo 0", "max": 0}, "pass", None, 0),
        (
            {"run": "echo Triad: 9 8 >&2", "value": r"Triad: (\S+)", "max": 8},
            "fail",
            "out-of-bounds",
            9,
        ),
        ({"run": "echo a 7", "value": r"\d+"}, "pass", None, 7),
        ({"run": "echo 5 MB", "min": 1}, "fail", "command-output", None),
        ({"run": "echo nan", "value": ".+", "min": 1}, "fail", "command-output", None),
        ({"run": "echo 1e999", "min": 1}, "fail", "command-output", None),
        ({"run": "echo 1,5", "value": ".+"}, "fail", "command-output", None),
        ({"run": "echo 99; echo 1", "max": 5}, "unknown", "command-output", None),
        ({"run": "echo 5; false", "min": 1}, "fail", "command-failed", None),
        ({"run": "echo 5"}, "pass", None, None),
    ],
)
def test_a_commands_number(entry, status, cause, value):
    (check,) = [check for check in judged({"commands": [entry]}).checks if check.id == ID]
    assert (check.status, check.cause, check.value) == (status, cause, value)


COMMANDS = [
    {"name": "a", "run": "echo 10", "unit": "MB/s"},
    {"name": "b", "run": "echo 20", "unit": "MB/s"},
]


@pytest.mark.parametrize(
    "bound, verdict, causes",
    [
        ({"min": 10, "max": 20}, "ready", {}),
        ({"min": 15}, "not-ready", {"a": "out-of-bounds"}),
        ({"min": 15, "subject": "b"}, "ready", {}),
        ({"min": 1, "subject": "c"}, "unknown", {"c": "bound-not-measured"}),
        ({"min": 1, "subject": "a", "conditions": "8"}, "unknown", {"a": "bound-not-measured"}),
        ({"min": 1, "id": "system.topology"}, "unknown", {None: "bound-not-measured"}),
    ],
)
def test_a_bound_holds_or_says_that_it_could_not(bound, verdict, causes):
    node = judged({"commands": COMMANDS, "bounds": [{"id": ID, **bound}]})
    assert node.verdict == verdict
    assert {c.subject: c.cause for c in node.checks if c.required and not c.works} == causes


def test_a_breach_names_both_numbers_and_can_be_waived():
    tables = {"commands": COMMANDS, "bounds": [{"id": ID, "min": 10.00001}]}
    assert judged(tables).find(ID, "a").summary == "10 MB/s is below the min of 10.00001"
    waivers = [{"cause": "out-of-bounds", "reason": "known"}, {"id": "fleet.peers", "reason": "x"}]
    node = judged(dict(tables, waive=waivers))
    assert (node.verdict, node.request["peers_waived"]["behind-peers"]) == ("ready", "x")


def test_an_override_replaces_only_the_bound_of_its_own_id_and_subject():
    bounds = [{"id": ID, "subject": name, "min": 99} for name in "ab"]
    override = {"nodes": "*", "bounds": [{"id": ID, "subject": "a", "min": 1}]}
    node = judged({"commands": COMMANDS, "bounds": bounds, "when": [override]})
    assert [node.find(ID, name).status for name in "ab"] == ["pass", "fail"]


def test_a_later_report_without_the_bound_does_not_clear_its_breach(tmp_path):
    for day, bounds in ((1, [{"id": ID, "min": 15}]), (2, [])):
        report = Report(
            [judged({"commands": COMMANDS, "bounds": bounds})], f"2030-01-0{day}T00:00:00Z"
        )
        (tmp_path / f"{day}.json").write_text(api.render(report, "json"))
    assert api.load(tmp_path).verdict == "not-ready"


@pytest.mark.parametrize(
    "tables, complaint",
    [
        ({"bounds": [{"id": ID}]}, "needs 'min' or 'max'"),
        ({"bounds": [{"id": ID, "min": 2, "max": 1}]}, "min is above max"),
        ({"bounds": [{"id": ID, "min": "2"}]}, "must be a number"),
        ({"bounds": [{"id": ID, "min": float("nan")}]}, "must be at least"),
        ({"bounds": [{"id": "commands.comand", "min": 1}]}, f"did you mean '{ID}'"),
        ({"bounds": [{"id": "fleet.peers", "min": 1}]}, "unknown id"),
        ({"commands": [{"run": "true", "value": "(a)(b)"}]}, "one group"),
    ],
)
def test_a_bad_bound_is_refused(tables, complaint):
    with pytest.raises(InputError, match=complaint):
        spec.validate(tables, areas.ALL)
