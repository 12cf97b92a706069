"""Today's code opens, whole, what every release so far has written."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest

from hwcheck import __version__, api, areas, spec
from hwcheck.campaign.plan import event_plan, exports
from hwcheck.report import formats
from hwcheck.spec import toml
from tests.support import REPORT_SCHEMA, Checked, hwcheck

SAVED = Path(__file__).with_name("saved")
# Words for people, which may change.
PROSE = ("summary", "fix", "evidence", "why", "version")
# Release 0.1 gave 0.72 GHz for these brief runs on a 1 GHz clock. Their records still open whole.
CORRECTED = ("ghz", "ghz stdev")


def each(pattern, without=None):
    paths = sorted(set(SAVED.glob(f"*/{pattern}")) - set(SAVED.glob(f"{without}/{pattern}")))
    assert paths
    return pytest.mark.parametrize("path", paths, ids=lambda path: str(path.relative_to(SAVED)))


def lost(old, new, ignored=(), where=""):
    """The places at which `new` lacks something of `old`. It may have more keys."""
    if isinstance(old, dict) and isinstance(new, dict):
        pairs = [(key, old[key], new.get(key, ...)) for key in old if key not in ignored]
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        pairs = [(place, item, new[place]) for place, item in enumerate(old)]
    else:
        same = new == (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old)
        return [] if same else [f"{where}: {old!r} became {new!r}"]
    return [each for key, a, b in pairs for each in lost(a, b, ignored, f"{where}/{key}")]


def unpacked(archive, folder):
    subprocess.run(["tar", "xzf", archive], cwd=folder, check=True)
    return folder / "hwcheck-tree"


def test_this_version_has_its_files():
    assert (SAVED / __version__).is_dir(), "python -m tests.compatibility.produce"


@each("*/*.toml")
def test_a_spec_or_a_plan_still_requires_all_that_it_names(path, tmp_path):
    written = toml.parse(path.read_text("utf-8"))
    assert lost(written, spec.load(str(path), areas.ALL).content) == []
    tree = unpacked(path.parents[1] / "trees/tree.tar.gz", tmp_path)
    report = Checked(hwcheck("--spec", path, "--sysroot", tree, "--format=json"))
    assert set(report.node["required"]) == written.keys() - {"schema", "when", "waive", "bounds"}
    assert "internal-error" not in report.required_causes


@each("specs/every-key.toml")
def test_overrides_and_waivers_still_apply(path):
    loaded = spec.load(str(path), areas.ALL)
    assert loaded.for_node("nid512", "any")["counters"]["slots"] == 5
    assert loaded.for_node("nid513", "any")["counters"]["slots"] == 4
    assert len(loaded.for_node("nid512", "any")["waive"]) == 2


@each("plans/*.json")
def test_a_plan_in_json_gives_the_same_spec(path):
    today = toml.parse(exports.render(event_plan.from_json(json.loads(path.read_bytes())), "spec"))
    assert lost(toml.parse(path.with_suffix(".toml").read_text("utf-8")), today, ["schema"]) == []


@each("reports/*.json")
def test_a_report_loses_nothing_and_is_shown_in_every_format(path):
    report = api.load(path)
    assert lost(json.loads(path.read_bytes()), report.to_json(), ["schema"]) == []
    jsonschema.Draft7Validator(REPORT_SCHEMA).validate(report.to_json())
    shown = {name: api.render(report, name, verbose=True) for name in formats.FORMATS}
    assert all(shown.values())
    for node in report.nodes:
        assert all(
            check.id in shown["text"] and check.id in shown["junit"] for check in node.checks
        )


@each("reports/merged.json")
def test_reports_merge_as_they_did(path):
    today = api.load(path.with_name("fleet.json"), path.with_name("ready.json"))
    assert lost(json.loads(path.read_bytes()), today.to_json(), ["schema"]) == []
    assert api.diff(api.load(path), today) == []


@each("trees/*.tar.gz")
def test_a_tree_gives_the_facts_and_the_answers_that_it_gave(path, tmp_path):
    (old,) = json.loads((path.parents[1] / "reports/tree.json").read_bytes())["nodes"]
    today = Checked(hwcheck("--sysroot", unpacked(path, tmp_path), "--format=json"))
    assert lost(old["facts"], today.node["facts"]) == []
    answered = [check for check in old["checks"] if check["status"] != "unknown"]
    assert answered
    for check in answered:
        label = " ".join(filter(None, (check["id"], check.get("subject"))))
        assert today.result(label) == (check["status"], check.get("cause"))


@each("campaigns/*")
def test_a_campaign_merges_to_the_results_that_it_had(path):
    def audited(name):
        return hwcheck("audit", f"campaigns/{path.name}", "--format", name, cwd=path.parents[1])

    old, today = (
        json.loads((path / "results.json").read_bytes()),
        json.loads(audited("json").stdout),
    )
    assert old["files"]
    assert lost(old, today, [*PROSE, *CORRECTED, "schema", "checks"]) == []
    tables = ((path / "results.csv").read_text("utf-8"), audited("csv").stdout)
    assert lost(*(list(csv.DictReader(io.StringIO(text))) for text in tables), CORRECTED) == []


def resumed(path, tmp_path):
    """Gives a finished campaign's command line again, on this machine. No record may change."""
    copy = shutil.copytree(path, tmp_path / "results")
    records = {each: each.read_bytes() for each in copy.glob("*/*/record.json")}
    command = json.loads(next(iter(records.values())))["command"]
    same = ["--spec", path.parents[1] / "plans/perf.toml", "--label=cores=1", "--repeat=2"]
    result = hwcheck("run", "--results", copy, *same, "--baseline=1", "--no-check", "--", *command)
    assert {each: each.read_bytes() for each in copy.glob("*/*/record.json")} == records
    return result


def test_a_first_release_campaign_is_taken_up_without_a_run_being_repeated(tmp_path):
    result = resumed(SAVED / "0.1.0/campaigns/perf", tmp_path)
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "5 of 5 runs are already in" in result.stderr


@each("campaigns/perf", without="0.1.0")
def test_a_later_campaign_still_knows_that_it_ran_on_another_machine(path, tmp_path):
    result = resumed(path, tmp_path)
    assert (result.returncode, result.stdout) == (125, "")
    assert "the processor (Arm implementer 0x41 part 0xd07, then " in result.stderr
