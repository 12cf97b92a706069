"""`run --figure`."""

import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwcheck.campaign import figures
from hwcheck.campaign.measurement import OWN_RUN, Measurement
from hwcheck.errors import InputError
from tests.campaign.running import audit, flags, records, script
from tests.support import write_tree

PLAIN = "t=T: ([0-9.]+)"


def taken(tmp_path, option, *outputs):
    """Returns the value and the flag, for ranks that printed these."""
    folders = [str(tmp_path / str(rank)) for rank in range(len(outputs))]
    for folder, text in zip(folders, outputs):
        write_tree(folder, {"stdout": text.encode(), "stderr": b"", figures.FILE: "{}"})
        figures.keep(folder, [figures.parse(option)])
    run = Measurement(OWN_RUN)
    figures.add_to(run, folders)
    return run.figures.get("t"), run.noticed[0].cause


@pytest.mark.parametrize(
    ("option", "text", "value"),
    [
        (PLAIN, "a\nT: 12.5 MB/s\n", 12.5),
        (PLAIN, "T: 12.5.", 12.5),
        ("t=T:[[:space:]]+([[:digit:].]+)", "T:  12.5", 12.5),
        (PLAIN, "T: 12.5, and more", 12.5),
        (PLAIN, "T: 1.5e+03", 1500),
        (PLAIN, "T: 0.15D+04", 1500),
        (r"t=T: (\d+)", "T: 12.5", 12.5),
        (PLAIN, "T: 1,234.5", 1234.5),
        (PLAIN, "T: 1,234,567", 1234567),
        (PLAIN + ",", "T: 7,234", 7),
        (r"t=^T\n(\S+)$", "T\n-3\n", -3),
        (r"t=(\S+) µs", "\0 4 µs", 4),
        (PLAIN, "T: 2\nT: 2\n", 2),
        ("t=([0-9.]+) MB/s", "at 1.5e+03 MB/s", 1500),
        (r"t=(\d+) MB/s", "at 1,234.5 MB/s", 1234.5),
        (r"t=(\d+) s", "took .25 s", 0.25),
        (r"t=(\d+) s", "took....25 s", 25),
        ("t=([0-9.]+) K", "T=-3.5 K", -3.5),
        ("t=([0-9.]+) K", "phase-3.5 K", 3.5),
        ("t=T.*([0-9.]+)", "T: -1234.5e-01", -123.45),
        (PLAIN + ".*MB", "T: 1.5e+03 MB", 1500),
        (r"t=\d,(\d+)", "7,234", 234),
        (r"t=(\d+)d\d+h", "2d05h", 2),
        (r"t=T(\s+\d+\s+)", "T 7 8", 7),
    ],
)
def test_the_whole_number_is_taken(tmp_path, option, text, value):
    assert taken(tmp_path, option, text) == (value, None)


@pytest.mark.parametrize(
    "text", ["", "t: 1", "T: 1,234", "T: 12,5", "T: 1.2.3", "T: 1e999", "T: ."]
)
def test_what_is_no_certain_number_is_flagged(tmp_path, text):
    assert taken(tmp_path, PLAIN, text) == (None, "figure-missing")


def test_a_run_that_ends_in_nan_does_not_give_its_last_number(tmp_path):
    assert taken(tmp_path, r"t:last=T: (\S+)", "T: 1\nT: nan") == (None, "figure-missing")


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.floats(0, 1e15), st.sampled_from(["{!r}", "{:e}", "{:.3E}", "{:f}", "{:g}", "{:,.2f}"]))
def test_a_number_is_read_however_it_is_printed(tmp_path_factory, value, form):
    text = form.format(value)
    found = taken(tmp_path_factory.mktemp("run"), PLAIN, f"T: {text} s")
    assert found == (float(text.replace(",", "")), None)


def test_several_values_are_flagged_unless_one_is_chosen(tmp_path):
    ranks = ("T: 1\nT: 2\n", "quiet", "T: 5\nT: 4\n")
    assert taken(tmp_path, PLAIN, ranks[0]) == (2, "figure-ambiguous")
    assert taken(tmp_path, PLAIN, *ranks) == (3, "figure-ambiguous")
    assert taken(tmp_path, PLAIN, "T: 7", "", "") == (7, None)
    for choice, value in {"first": 3, "last": 3, "min": 1, "max": 5, "mean": 3, "sum": 12}.items():
        assert taken(tmp_path, f"t:{choice}=T: (.)", *ranks) == (value, None)


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("Triad: (.*)", "is not NAME=PATTERN"),
        ("t=T: [0-9]+", "one pair of brackets"),
        ("t=(a)(b)", "one pair of brackets"),
        ("t=(", "no regular expression"),
        ("t:lst=(.)", "did you mean 'last'"),
        ("seconds=(.)", "own_seconds"),
    ],
)
def test_a_bad_option_is_refused(option, words):
    with pytest.raises(ValueError, match=words):
        figures.parse(option)


def test_a_damaged_file_is_named(tmp_path):
    write_tree(tmp_path, {figures.FILE: '{"t": 1}'})
    with pytest.raises(InputError, match="is damaged"):
        figures.add_to(Measurement(OWN_RUN), [str(tmp_path)])


def test_it_makes_a_column_and_a_better_pattern_runs_nothing_again(run, tmp_path):
    script(
        tmp_path, "p", 'case $HWCHECK_SET in A) echo "T: 10";; B) echo "T: 20" >&2;; esac; echo U 3'
    )
    result = run("--figure", PLAIN, "--", "./p")
    assert (result.returncode, flags(audit(tmp_path))) == (125, {"figure-missing": "fail"})
    assert "default/C.1: t: nothing matches" in result.stderr
    assert audit(tmp_path)["configurations"][0]["figures"]["t"]["mean"] == 15
    assert run("--figure=u=U (.)", "--", "./p").returncode == 0
    with open(str(tmp_path / "r/results.csv")) as file:
        (row,) = csv.DictReader(file)
    assert (row["u"], row["u stdev"], "t" in row, len(records(tmp_path))) == ("3", "0", False, 3)
    assert "given twice" in run("--figure=u=(.)", "--figure=u=a(.)", "--", "./p").stderr


def test_copies_are_added_and_an_event_keeps_its_column(run, tmp_path):
    run("--set=B", "--copies=3", "--figure=page-faults:sum=T: (.)", "--", "echo", "T: 2")
    (row,) = audit(tmp_path)["configurations"]
    assert row["figures"]["own_page-faults"]["mean"] == 6 and row["counters"]["page-faults"]


def test_the_text_leads_with_it_and_has_numa_counters_only_on_request(run, tmp_path):
    words = ("--figure", PLAIN, "--", "echo", "T: 2")
    lines = run(*words).stderr.partition("(3 runs")[2].splitlines()[1:]
    assert [line.split()[1] for line in lines[:2]] == ["t", "seconds"]
    assert not any("numa_hit" in line for line in lines)
    was_read = bool(records(tmp_path)[0]["numastat"]["after"])
    assert ("numa_hit" in run("--verbose", *words).stderr) == was_read


def test_runs_that_were_added_without_it_are_named(run, tmp_path):
    run("--figure", PLAIN, "--", "echo", "T: 2")
    assert "t: 3 of 6 runs were made without" in run("--repeat=2", "--", "echo", "T: 2").stderr


@pytest.mark.parametrize("other", ["t=U: (.)", "t:sum=T: ([0-9.]+)"])
def test_one_name_for_different_figures_has_no_mean_until_it_is_mended(run, tmp_path, other):
    command = ("--", "echo", "T: 2 U: 8")
    run("--set=A", "--figure", PLAIN, *command)
    run("--set=B", "--figure", other, *command)
    mixed = audit(tmp_path)
    assert flags(mixed) == {"figures-unlike": "fail"}
    assert "t" not in mixed["configurations"][0]["figures"]
    run("--figure", PLAIN, *command)
    (row,) = audit(tmp_path)["configurations"]
    assert (row["figures"]["t"]["mean"], row["figures"]["t"]["runs"]) == (2, 5)
