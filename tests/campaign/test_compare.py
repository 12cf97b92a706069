"""`hwcheck diff` of two campaigns."""

import json
import math
import random

import pytest
from pytest import approx

from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.compare import student, text
from hwcheck.campaign.compare.comparison import Comparison, Question
from hwcheck.campaign.measurement import Count, Format, Measurement
from hwcheck.errors import InputError
from hwcheck.report.page import Style
from tests.campaign.running import script
from tests.campaign.samples import counts, perf
from tests.support import CHECKOUT, hwcheck, write_tree

SAVED = CHECKOUT / "tests/compatibility/saved"


def made(seconds, labels=None, counters=None, printed=None, command="./solver", status=0):
    run = Measurement(Format("made", "made"))
    run.seconds, run.labels, run.command, run.status = seconds, labels or {}, command, status
    run.counters = {name: Count(value) for name, value in (counters or {}).items()}
    run.figures = printed or {}
    return run


def timed(*seconds, **more):
    return [made(each, **more) for each in seconds]


def compared(old, new, **question):
    return Comparison(Audit(old), Audit(new), Question(**question))


def verdicts(comparison):
    return {each.name: each.verdict for each in comparison.changes}


def simulated(dice, noise, configurations=1, repeats=5, slowdown=1.0, counters=0, skewed=False):
    """The first configuration is slowed. The counters are ten times as noisy as the time."""

    def draw(spread):
        return dice.lognormvariate(0, spread) if skewed else abs(dice.gauss(1, spread))

    return [
        made(
            (1 + number) * draw(noise) * (1 if number else slowdown),
            {"size": str(number)},
            {f"event{n}": 1e6 * draw(min(10 * noise, 0.3)) for n in range(counters)},
        )
        for number in range(configurations)
        for _ in range(repeats)
    ]


SHAPES = [{}, {"configurations": 5, "counters": 3}]


@pytest.mark.parametrize("shape", [*SHAPES, {"repeats": 3, "counters": 6, "skewed": True}])
@pytest.mark.parametrize(("noise", "tolerance"), [(0.02, 0.05), (0.15, 0)])
def test_equal_campaigns_are_seldom_reported(shape, noise, tolerance):
    reports = 0
    for dice in map(random.Random, range(100)):
        old, new = (simulated(dice, noise, **shape) for _ in range(2))
        reports += compared(old, new, tolerance=tolerance).exit_code != 0
    assert reports <= 5


@pytest.mark.parametrize("shape", SHAPES)
def test_a_slowdown_of_a_tenth_is_found_every_time(shape):
    for dice in map(random.Random, range(100)):
        old, new = (simulated(dice, 0.02, slowdown=each, **shape) for each in (1, 1.1))
        found = compared(old, new)
        assert (found.changes[0].verdict, found.verdict, found.exit_code) == ("worse", "worse", 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("shape", "least"), [({"configurations": 50}, 100), ({"repeats": 4}, 95), ({"repeats": 3}, 70)]
)
def test_how_often_it_is_found_among_many_or_with_few_runs(shape, least):
    found = 0
    for dice in map(random.Random, range(100)):
        old, new = (simulated(dice, 0.02, slowdown=each, **shape) for each in (1, 1.1))
        found += compared(old, new).changes[0].verdict == "worse"
    assert found >= least


@pytest.mark.parametrize(("few", "many"), [(5, 5), (2, 20)])
def test_the_interval_holds_the_true_ratio(few, many):
    held = 0
    for dice in map(random.Random, range(300)):
        old, new = (
            simulated(dice, 0.02, repeats=few),
            simulated(dice, 0.02, repeats=many, slowdown=2),
        )
        low, high = compared(old, new).changes[0].interval or (0, math.inf)
        held += low < 2 < high
    assert held >= 290


@pytest.mark.parametrize(
    ("chance", "freedom", "t"),
    [(0.05, 1, 12.706), (0.01, 4, 4.604), (0.01, 8, 3.355), (0.001, 30, 3.646), (0.05, 2e4, 1.96)],
)
def test_critical_values_are_those_of_the_tables(chance, freedom, t):
    assert student.critical(chance, freedom) == approx(t, abs=1e-3)


@pytest.mark.parametrize("t", [0, 0.1, 1, 3, 50, 1e4])
def test_tails_are_those_of_the_closed_forms(t):
    assert student.tail(t, 1) == approx(1 - 2 * math.atan(t) / math.pi, rel=1e-6)
    assert student.tail(-t, 2) == approx(1 - t / math.sqrt(2 + t * t), rel=1e-6)


STEADY = (1.001, 1.002, 0.999, 0.998)


@pytest.mark.parametrize(
    ("new", "question", "verdict", "code"),
    [
        ([1.2 * each for each in STEADY], {}, "worse", 1),
        ([1.2 * each for each in STEADY], {"tolerance": 0.25}, "same", 0),
        ([1.03 * each for each in STEADY], {}, "same", 0),
        ([1.03 * each for each in STEADY], {"tolerance": 0.01}, "worse", 1),
        ([0.8 * each for each in STEADY], {}, "better", 1),
        ([0.8 * each for each in STEADY], {"only_worse": True}, "better", 0),
        ([0.9, 1.5, 1.2], {}, "not-shown", 0),
        ([2.0], {}, "too-few-runs", 3),
        ([1.1, 1.3], {}, "too-few-runs", 3),
    ],
)
def test_a_difference_must_be_beyond_the_noise_and_the_tolerance(new, question, verdict, code):
    found = compared(timed(*STEADY), timed(*new), **question)
    assert (verdicts(found), found.exit_code) == ({"seconds": verdict}, code)
    assert found.changes[0].ratio == approx(sum(new) / len(new))
    assert verdict.replace("-", " ") in text.render(found, Style())


def test_a_coarse_clock_and_small_counts_prove_nothing():
    old = timed(3, 3, 3, 3, counters={"faults": 1, "none": 0, "new": 0, "many": 10**6})
    new = timed(4, 4, 4, 4, counters={"faults": 2, "none": 0, "new": 900, "many": 2 * 10**6})
    found = compared(old, new)
    expected = {"faults": "not-shown", "none": "same", "new": "differs", "many": "differs"}
    assert verdicts(found) == {"seconds": "not-shown", **expected}
    json.dumps(found.to_json(), allow_nan=False)


def test_metrics_are_compared_and_more_energy_is_worse():
    old, new = (timed(*STEADY, counters={"PAPI_FP_OPS": 10**10}) for _ in range(2))
    for runs, watts in ((old, 100), (new, 130)):
        for run in runs:
            run.joules = watts * run.seconds
    found = compared(old, new)
    expected = {"gflop_per_s": "same", "gflop_per_joule": "worse", "joules": "worse"}
    assert expected.items() <= verdicts(found).items() and found.verdict == "worse"


def test_a_faster_program_with_a_lower_ipc_is_no_regression():
    old = timed(*STEADY, counters={"instructions": 4.1e9, "cycles": 2e9})
    lean = {"instructions": 1.1e9, "cycles": 1e9}
    found = compared(old, timed(*(each / 2 for each in STEADY), counters=lean), only_worse=True)
    assert (verdicts(found)["ipc"], found.verdict, found.exit_code) == ("worse", "better", 0)
    assert compared(old, timed(*STEADY, counters=lean), only_worse=True).exit_code == 1


def test_the_user_says_which_way_the_programs_figure_is_good():
    old, new = ([made(s, printed={"triad": s * rate}) for s in STEADY] for rate in (100, 80))
    assert compared(old, new, only_worse=True).exit_code == 1
    assert verdicts(compared(old, new)) == {"seconds": "same", "triad": "differs"}
    assert compared(old, new, higher_is_better=["triad"]).verdict == "worse"
    assert compared(old, new, lower_is_better=["triad"]).verdict == "better"
    assert compared(old, new, figures=["seconds"]).exit_code == 0
    assert compared(old, timed(*STEADY)).exit_code == 3
    with pytest.raises(InputError, match="did you mean 'triad'"):
        compared(old, new, figures=["traid"])


def test_runs_that_failed_the_audit_are_not_judged():
    crashed = compared(timed(*STEADY), [*timed(2.01, 2.02, 2.03), made(0.1, status=139)])
    assert (verdicts(crashed), crashed.exit_code) == ({"seconds": "flagged"}, 3)
    assert "fail run-failed in the new runs" in text.render(crashed, Style())
    assert compared(timed(*STEADY), [made(0.1, status=1)]).exit_code == 3
    # A dead counter does not stop the clock.
    old, new = timed(*STEADY, counters={"cycles": 9}), timed(2.01, 2.02, 2, counters={"cycles": 0})
    assert verdicts(compared(old, new)) == {"seconds": "worse", "cycles": "flagged"}


def paired(old, new):
    found = compared(*([made(1, *each) for each in side] for side in (old, new)))
    return [(pair.old.name, pair.new.name) for pair in found.pairs], found


def test_a_label_that_names_the_campaign_does_not_hinder_pairing():
    old, new = ([({"n": n, "v": v},) for n in own] for v, own in (("a", "124"), ("b", "248")))
    names, found = paired(old, new)
    assert names == [("n=2,v=a", "n=2,v=b"), ("n=4,v=a", "n=4,v=b")]
    assert found.pairs[0].other_changes == ["the label v (a, then b)"]
    assert [row.name for row in found.only_old + found.only_new] == ["n=1,v=a", "n=8,v=b"]
    with pytest.raises(InputError, match="the old are n=1,v=a, n=2,v=a; the new are n=4,v=b"):
        paired(old[:2], new[1:])


def test_runs_with_no_labels_are_paired_by_their_command():
    old, new = ([({}, {}, {}, command) for command in own] for own in ("abc", "cbd"))
    assert paired(old, new)[0] == [("b", "b"), ("c", "c")]
    assert paired(old[:1], new[2:])[1].pairs[0].other_changes == ["the command (a, then d)"]


def test_other_tools_files_are_compared(tmp_path):
    for name, seconds in (("old", 2), ("new", 3)):
        runs = (perf(("9,000", "     faults"), seconds=f"{seconds}.00{n}000000") for n in range(3))
        write_tree(tmp_path, {name: "".join(runs), "once/a": counts()})
    result = hwcheck("diff", "old", "new", cwd=tmp_path)
    assert (result.returncode, result.stdout.split()[0]) == (1, "WORSE")
    assert "seconds  2.001  3.001  1.500  1.498 to 1.502  worse" in result.stdout
    assert hwcheck("diff", "old", "old", cwd=tmp_path).returncode == 0
    assert hwcheck("diff", "once", "once", cwd=tmp_path).stdout.startswith("CANNOT TELL")


def test_real_campaigns_say_what_else_changed(run, tmp_path, monkeypatch):
    for name, rate in (("before", 200), ("after", 100)):
        script(tmp_path / name, "p", f"echo rate {rate}")
        monkeypatch.setenv("LOADEDMODULES", f"blas/{rate}")
        words = (f"--spec={tmp_path}/spec.toml", "--figure=rate=rate (.*)", "--", "./p")
        assert run(*words, cwd=tmp_path / name).returncode == 0
    words = ("diff", "before/r", "after/r/default", "--higher-is-better=rate", "--format=json")
    result = hwcheck(*words, cwd=tmp_path)
    (found,) = json.loads(result.stdout)["configurations"]
    assert (result.returncode, found["figures"]["rate"]["ratio"]) == (1, 0.5)
    assert found["figures"]["rate"]["verdict"] == "worse"
    expected = {"the content of ./p", "the loaded modules (blas/200, then blas/100)"}
    assert expected <= set(found["other_changes"])
    report = next(SAVED.glob("*/reports/ready.json"))
    for words, said in (
        (("before/r", "nowhere"), "cannot read nowhere"),
        (("before/r", report), "not one of each"),
        (("before/r/results.json", "after/r/results.json"), "name the campaign's folder"),
        ((report, report, "--only-worse"), "are for campaigns"),
    ):
        result = hwcheck("diff", *words, cwd=tmp_path)
        assert result.returncode == 2 and said in result.stderr


def test_a_released_campaign_is_compared_with_itself():
    folders = [path.parent for path in SAVED.glob("**/campaign.json")]
    assert folders
    for folder in folders:
        result = hwcheck("diff", folder, folder, "--format=json")
        assert json.loads(result.stdout)["verdict"] in ("same", "unknown")
