"""Launch lines, and what is made of ranks. The launcher is a stand-in that sets PMI's variables."""

import csv
import json

import pytest

from hwcheck.campaign.audit import launches
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.records import from_json
from hwcheck.campaign.run.launchers import ranks_here
from hwcheck.node.pmu.command_counters import count
from tests.campaign.running import audit, flags, records, script
from tests.campaign.samples import parsed
from tests.support import CHECKOUT, hwcheck

RECORD = min((CHECKOUT / "tests/compatibility/saved").rglob("record.json")).read_text()
LAUNCHER = """
for rank in 0 1; do PMI_RANK=$rank PMI_SIZE=2 MPI_LOCALNRANKS=2 "$@" & done
wait
"""
PERF = """{0} Performance counter stats for './app':
{0}
{0}            {1:.2f} msec task-clock
{0}
{0}       {2:.9f} seconds time elapsed
"""


@pytest.mark.stand_in("audit")
def test_a_campaign_under_a_launcher_that_is_named(run, tmp_path):
    script(tmp_path, "start", LAUNCHER)
    program = ["sh", "-c", "echo $PMI_RANK $HWCHECK_SET; sleep $PMI_RANK", "--token=hunter2hunter2"]
    result = run("-e", "page-faults", "--launcher=./start", "--", *program)
    assert (result.returncode, sorted(result.stdout.splitlines())) == (0, ["0 A", "1 A"])
    ranks = [json.loads(path.read_text()) for path in tmp_path.glob("r/default/A.1/rank*.json")]
    each = [record["copies"][0]["counts"]["page-faults"]["value"] for record in ranks]
    (row,) = csv.DictReader((tmp_path / "r/results.csv").read_text().splitlines())
    ours = [float(row[f"page-faults{ending}"]) for ending in ("", " rank min", " rank max")]
    assert (ours, row["ranks"]) == ([sum(each), min(each), max(each)], "2")
    assert "ranks-imbalanced" in row["flags"]
    assert ["node_wide" in record for record in ranks].count(True) == 1
    kept = (path.read_bytes() for path in (tmp_path / "r").rglob("*") if path.is_file())
    assert not any(b"hunter2" in data for data in kept)
    (tmp_path / "r/default/A.1/rank0.json").unlink()
    assert flags(audit(tmp_path)) == {"ranks-missing": "fail"}


def test_a_warm_up_is_no_run_and_a_ranks_file_stands_for_its_launch(run, tmp_path):
    script(tmp_path, "start", LAUNCHER)
    run("-e", "page-faults", "--warmup=1", "--launcher=./start", "--", "true")
    for paths in (["r/default"], ["r/default/A.1/rank1.json", "r/default/A.1/record.json"]):
        result = hwcheck("audit", "--format=json", *paths, cwd=str(tmp_path))
        assert ([f["set"] for f in json.loads(result.stdout)["files"]], result.stderr) == (
            ["A"],
            "",
        )


@pytest.mark.parametrize(
    ("launcher", "program", "status", "said"),
    [
        ('"$@"; "$@"', "true", 125, "does not give its ranks numbers"),
        ('PMI_RANK=0 PMI_SIZE=2 MPI_LOCALNRANKS=1 "$@"', "true", 125, "only 1 of 2 ranks"),
        ("echo no such partition; exit 1", "true", 125, "no such partition"),
        (LAUNCHER, "no-such-program", 127, "no-such-program: not found"),
    ],
)
def test_a_trial_that_fails_runs_nothing(run, tmp_path, launcher, program, status, said):
    script(tmp_path, "start", launcher)
    result = run("--launcher=./start", "--", program)
    assert (result.returncode, said in result.stderr) == (status, True), result.stderr
    assert [path.name for path in (tmp_path / "r/default").iterdir()] == [".lock"]
    assert not records(tmp_path)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--", "srun", "--novel", "x", "./app"], "--launcher 'srun ...'"),
        (["--", "srun", "-n"], "lacks its value"),
        (["--", "mpirun", "-n", "1", "./a", ":", "-n", "1", "./b"], "several programs"),
        (["--copies=2", "--", "mpirun", "./app"], "use its ranks"),
        (["--launcher=srun 'open", "--", "./app"], "No closing quotation"),
        (["--", "ssh", "n1", "./app"], "where the work runs"),
    ],
)
def test_a_line_that_cannot_be_split_is_refused(run, tmp_path, words, said):
    result = run(*words)
    assert (result.returncode, said in result.stderr) == (125, True), result.stderr
    assert not (tmp_path / "r").exists()


def test_slurm_says_how_many_ranks_each_node_has():
    step = {
        "SLURM_PROCID": "0",
        "SLURM_STEP_NUM_TASKS": "9",
        "SLURM_STEP_TASKS_PER_NODE": "3,2(x2),1(x2)",
    }
    assert [ranks_here({**step, "SLURM_NODEID": str(n)}) for n in range(6)] == [3, 2, 2, 1, 1, None]


@pytest.mark.parametrize("label", ["{}: ", "[{}] ", "[1,{}]<stderr>:"])
@pytest.mark.parametrize(("slowest", "is_flagged"), [(0.48, True), (0.05, False)])
def test_perf_on_labelled_ranks_shows_an_imbalance(label, slowest, is_flagged):
    times = enumerate([0.003, slowest])
    text = "".join(PERF.format(label.format(rank), 900 * each, each) for rank, each in times)
    (row,) = Audit(parsed(text * 2)).rows
    assert row.across_ranks["seconds"] == (0.003, slowest, "0", "1")
    assert ("ranks-imbalanced" in [each.cause for each in row.findings]) == is_flagged


def test_runs_one_after_the_other_are_no_ranks():
    (row,) = Audit(parsed(PERF.format("", 3, 0.003) + PERF.format("", 480, 0.48))).rows
    assert not row.across_ranks


def test_ranks_that_each_ran_hwcheck_show_an_imbalance(run, tmp_path):
    for rank in "01":
        env = {"OMPI_COMM_WORLD_RANK": rank, "OMPI_COMM_WORLD_SIZE": "2", "PMIX_NAMESPACE": "7"}
        assert (
            run("--set=B", "--", "sh", "-c", "sleep $OMPI_COMM_WORLD_RANK", env=env).returncode == 0
        )
    assert flags(audit(tmp_path))["ranks-imbalanced"] == "warn"


def rank(number, host, started, seconds, window=None, flops=0):
    """A rank's record on a node that draws 100 W and moves 10 lines a second, in its `window`."""
    content = {
        **json.loads(RECORD),
        "status": 0,
        "rank": number,
        "ranks": 3,
        "launch": "1",
        "host": host,
        "machine": host,
        "started": started,
        "seconds": seconds,
        "events": ["lines", "PAPI_DP_OPS"],
        "energy": {"joules": {}, "total": window and 100 * window[1], "lost": {}},
    }
    content["copies"] = [{**content["copies"][0], "counts": {"PAPI_DP_OPS": count(flops)}}]
    if window:
        lines = {"lines": count(10 * window[1], shared=True)}
        content["node_wide"] = {"started": window[0], "seconds": window[1], "counts": lines}
    return from_json(content, "r/default/A.1")


@pytest.mark.parametrize(
    ("ranks", "read", "seconds", "flagged"),
    [
        ([("a", 0, 2), ("a", 0, 4, (0, 4)), ("b", 0, 3, (0, 3))], 7, 4, False),
        ([("a", 0, 2), ("a", 0, 2, (0, 2)), ("a", 5, 3, (5, 3))], 5, 5, False),
        ([("a", 0, 4, (0, 4)), ("a", 0, 3, (0, 3)), ("a", 0, 4, (0, 4))], 4, 4, False),
        ([("a", 0, 4, (0, 4)), ("a", 3, 3, (3, 3)), ("a", 0, 4, (0, 4))], 4, 6, True),
        ([("a", 0, 1), ("a", 0, 1), ("a", 3, 1, (0, 4))], 4, 2, True),
        # The second node starts late, or its clock is ahead.
        ([("a", 0, 4), ("a", 0, 4, (0, 4)), ("b", 1, 3, (1, 3))], 7, 4, True),
        ([("a", 0, 4), ("a", 0, 4, (0, 4)), ("b", 1, 4, (1, 4))], 8, 4, False),
    ],
)
def test_each_moment_of_a_node_is_counted_once(ranks, read, seconds, flagged):
    (merged,) = launches.measurements(rank(n, *each) for n, each in enumerate(ranks))
    assert (merged.joules, merged.counters["lines"].value) == (100 * read, 10 * read)
    assert merged.seconds == seconds
    assert ("node-time-differs" in [each.cause for each in merged.noticed]) == flagged


def test_ranks_that_spin_show_their_imbalance_in_flops():
    ranks = [rank(n, f"n{n}", 0, 9, (0, 9), flops) for n, flops in enumerate([1e9, 1e9, 4e9])]
    (row,) = Audit(launches.measurements(ranks)).rows
    (found,) = (each for each in row.findings if each.cause == "ranks-imbalanced")
    assert found.summary == "from 1,000,000,000 on rank 0 to 4,000,000,000 on rank 2"
