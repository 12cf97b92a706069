"""`run` on this machine's kernel, with software events, which need no PMU."""

import csv
import json
import os
import signal
import subprocess
import sys
import time

import pytest

from hwcheck.campaign.run.launchers import rank_in
from tests import ledger
from tests.campaign.running import SPEC, records
from tests.campaign.samples import pat_report
from tests.support import CHECKOUT, hwcheck, is_running, write_tree


def test_a_rotation_with_repeats_copies_and_a_baseline(run, tmp_path):
    write_tree(tmp_path, {"input": "given"})
    options = ["--repeat=2", "--copies=2", "--baseline=1", "--label", "cores=2"]
    with open(str(tmp_path / "input")) as stdin:
        result = run(*options, "--", "sh", "-c", "cat; echo $HWCHECK_SET >&2", stdin=stdin)
    assert (result.returncode, result.stdout) == (0, "given\n" * 14), result.stderr
    assert "run 7 of 7: set C" in result.stderr
    assert (tmp_path / "r/cores=2/B.2/stderr.2").read_text() == "B\n"
    record = records(tmp_path)[2]
    assert (record["set"], record["events"], record["status"]) == ("B", ["page-faults"], 0)
    assert record["started"] < record["ended"]
    assert record["numastat"]["before"].keys() == record["numastat"]["after"].keys()
    each = [
        c["counts"]["page-faults"]["value"] for r in records(tmp_path)[2:4] for c in r["copies"]
    ]
    (row,) = csv.DictReader((tmp_path / "r/results.csv").read_text().splitlines())
    assert (row["cores"], row["runs"], row["scope"][:15]) == ("2", "7", "sum of 2 copies")
    assert float(row["page-faults"]) == sum(each) / 2 > 50
    assert float(row["baseline_seconds"]) > 0
    assert int(row["cpus"]) == os.cpu_count()


def test_warm_ups_come_first_and_are_no_part_of_the_result(run, tmp_path):
    command = ["--warmup=2", "--", "sh", "-c", "echo $HWCHECK_SET; [ ! -e broken ]"]
    assert run(*command).stdout.split() == ["warmup", "warmup", "A", "B", "C"]
    assert [record["set"] for record in records(tmp_path)] == ["A", "B", "C"]
    assert run(*command).stdout == ""
    assert run("--repeat=2", *command).stdout.split() == ["warmup", "warmup", "A", "B", "C"]
    (tmp_path / "broken").touch()
    failed = run("--repeat=3", *command)
    assert (failed.returncode, failed.stdout, len(records(tmp_path))) == (1, "warmup\n", 6)


def test_children_are_counted(run, tmp_path):
    touch = (
        f"{sys.executable} -S -c 'import mmap; mmap.mmap(-1, 4096 * 3000)[::4096] = bytes(3000)'"
    )
    assert run("--set=B", "--", "sh", "-c", f"{touch}; {touch}; :").returncode == 0
    (record,) = records(tmp_path)
    assert record["copies"][0]["counts"]["page-faults"]["value"] > 6000 * 4096 / os.sysconf(
        "SC_PAGESIZE"
    )


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_killed_and_resumed_it_repeats_nothing(run, tmp_path, number):
    script = "if [ $HWCHECK_SET = B ] && mkdir once; then echo $$ >p; mv p pid; "
    script += "exec sleep 600; fi; echo $HWCHECK_SET >>log"
    words = ["run", "--spec=spec.toml", "--results=r", "--", "sh", "-c", script]
    env = {**os.environ, "PYTHONPATH": str(CHECKOUT)}
    first = subprocess.Popen(
        [sys.executable, "-m", "hwcheck", *words],
        cwd=str(tmp_path),
        env=env,
        stdin=subprocess.DEVNULL,
    )
    try:
        while not (tmp_path / "pid").exists():
            assert first.poll() is None
            time.sleep(0.1)
        assert "another hwcheck run" in run("--", "sh", "-c", script).stderr
    finally:
        first.send_signal(number)
        first.wait()
    assert not is_running(int((tmp_path / "pid").read_text()))
    kept = (tmp_path / "r/default/A.1/record.json").read_bytes()
    assert "1 of 3 runs are already" in run("--", "sh", "-c", script).stderr
    assert run("--", "sh", "-c", script).returncode == 0
    assert (tmp_path / "log").read_text() == "A\nB\nC\n"
    assert (tmp_path / "r/default/A.1/record.json").read_bytes() == kept
    other = run("--", "true")
    assert (other.returncode, "another command" in other.stderr) == (125, True)


def test_a_failed_run_stops_the_rotation_and_is_tried_again(run, tmp_path):
    command = ["--", "sh", "-c", "[ $HWCHECK_SET != B ] || [ -e mended ] || exit 7"]
    assert run(*command).returncode == 7
    assert "false,run-failed" in (tmp_path / "r/results.csv").read_text()
    (tmp_path / "mended").touch()
    assert run(*command).returncode == 0
    assert [(r["set"], r["status"]) for r in records(tmp_path)] == [
        ("A", 0),
        ("B", 7),
        ("B", 0),
        ("C", 0),
    ]


def test_the_merged_files_are_those_of_an_audit_whatever_has_changed(run, tmp_path):
    def agrees():
        for name in ("csv", "json"):
            whole = hwcheck("audit", "r", f"--format={name}", cwd=str(tmp_path)).stdout
            assert (tmp_path / f"r/results.{name}").read_text() == whole

    for label, command in (("ranks=2", "true"), ("ranks=3", "false"), ("ranks=4", "true")):
        run("--label", label, "--figure=t=(1)", "--", command)
    agrees()
    (tmp_path / "r/ranks=2/B.1/record.json").unlink()
    (tmp_path / "r/ranks=3/.merged").write_text("damaged")
    run("--label=ranks=4", "--", "true")
    agrees()
    (tmp_path / "r/ranks=2/A.1/figures.json").write_text("{}")  # In place, as an editor may.
    run("--label=ranks=4", "--", "true")
    agrees()
    (tmp_path / "r/ranks=5").mkdir()
    (tmp_path / "r/ranks=2/C.1").rename(tmp_path / "r/ranks=5/C.1")
    run("--label=ranks=4", "--", "true")
    agrees()


def test_a_prefix_passes_everything_on_and_always_runs(run, tmp_path):
    result = run("--set=A", "--", "sh", "-c", "cat; kill -TERM $$", input="through")
    assert (result.returncode, result.stdout, result.stderr) == (143, "through", "")
    assert [run("--set=A", "--", "echo", "x").stdout for _ in range(2)] == ["x\n"] * 2
    assert len(records(tmp_path)) == 3


def test_a_rotation_refuses_a_prefixs_other_command(run):
    assert run("--set=A", "--", "true").returncode == 0
    other = run("--", "echo")
    assert (other.returncode, "another command" in other.stderr) == (125, True)
    assert "run 1 of 3" in run("--", "true").stderr


def test_a_rotation_that_lacks_a_set_is_not_whole(run, tmp_path):
    assert run("--", "true").returncode == 0
    assert hwcheck("audit", "--strict", tmp_path / "r").returncode == 0
    (tmp_path / "r/default/C.1/record.json").unlink()
    audit = hwcheck("audit", "--strict", tmp_path / "r")
    assert (audit.returncode, "no run of set C" in " ".join(audit.stdout.split())) == (1, True)


def test_a_record_whose_clock_is_no_number_is_refused(run, tmp_path):
    assert run("--set=A", "--", "true").returncode == 0
    (record,) = records(tmp_path)
    record["hardware"]["nominal_ghz"] = "2.25"
    (tmp_path / "r/default/A.1/record.json").write_text(json.dumps(record))
    audit = hwcheck("audit", tmp_path / "r")
    assert (audit.returncode, "damaged at 'hardware.nominal_ghz'" in audit.stderr) == (2, True)


def test_the_perfex_script_resumes_only_the_same_sets(tmp_path):
    stand_in = '#!/bin/sh\n[ "$2" != -o ] || : >"$3"'
    write_tree(tmp_path, {"perfex": stand_in})
    (tmp_path / "perfex").chmod(0o755)
    body = (CHECKOUT / "hwcheck/campaign/plan/rotation.sh").read_text()

    def rotate(event, *words):
        script = f"sets=A anchors= names_A={event} options_A=-e{event}\n{body}"
        env = {"PATH": f"{tmp_path}:{os.defpath}"}
        return subprocess.call(["sh", "-c", script, "rotate", *words], env=env, cwd=tmp_path)

    write_tree(tmp_path, {"app": "#!/bin/sh", "in": "1"})
    (tmp_path / "app").chmod(0o755)
    words = ["./app", "in", "--token", "hunter2hunter2"]
    assert [rotate(event, *words) for event in ("0x1", "0x1", "0x2")] == [0, 0, 125]
    assert rotate("0x1", *words, "more") == 125
    for name in ("app", "in"):
        was = (tmp_path / name).read_text()
        (tmp_path / name).write_text(was + "#")
        assert rotate("0x1", *words) == 125
        (tmp_path / name).write_text(was)
    assert rotate("0x1", *words) == 0
    kept = [path for path in (tmp_path / "perfex-results").rglob("*") if path.is_file()]
    assert not [path for path in kept if "hunter2" in path.read_text()]


def test_many_copies_keep_the_callers_limit_on_files(run):
    limited = ["sh", "-c", 'ulimit -Sn 40; exec "$0" -m hwcheck "$@"', sys.executable]
    result = run(
        "--set=B", "--copies=12", "--", "sh", "-c", "kill -USR1 $PPID; ulimit -n", command=limited
    )
    assert (result.returncode, result.stdout) == (0, "40\n" * 12), result.stderr


@pytest.mark.stand_in("audit.ranks")
def test_a_missing_rank_is_no_smaller_sum(run, tmp_path):
    def audit():
        result = json.loads(hwcheck("audit", tmp_path / "r", "--format=json").stdout)
        ledger.note_audit(result)
        (row,) = result["configurations"]
        return row["trusted"], row["counters"].get("page-faults", {}).get("mean")

    def rank(number):
        env = {"OMPI_COMM_WORLD_RANK": number, "OMPI_COMM_WORLD_SIZE": "2", "PMIX_NAMESPACE": "7"}
        assert run("--set=B", "--", "true", env=env).returncode == 0

    rank("1")
    assert audit() == (False, None)
    rank("0")
    total = sum(r["copies"][0]["counts"]["page-faults"]["value"] for r in records(tmp_path))
    assert audit() == (True, total)


def test_our_own_runs_are_audited(run, tmp_path):
    grow = f"[ -e seen ] && {sys.executable} -c pass; touch seen"
    result = run("--anchor=page-faults", "--", "sh", "-c", grow)
    assert (result.returncode, "anchor-differs" in result.stderr) == (125, True)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["--", "no-such-program"], 127, "not found"),
        (["--", "sh", "-c", "cd /; srun -n4 ./x"], 125, "would count srun"),
        (["--set=D", "--", "true"], 125, "no set 'D'"),
        (["--label=a=../b", "--", "true"], 125, "NAME=VALUE"),
        (["-e", "software/nothing/", "--", "true"], 125, "explain event-unknown"),
        (["--spec=needs.toml", "--", "true"], 125, "does not pass the spec"),
        (["--results=theirs", "--", "true"], 125, "hwcheck did not write"),
    ],
)
def test_refusals_leave_nothing(run, tmp_path, words, status, said):
    write_tree(
        tmp_path, {"needs.toml": f'{SPEC}\n[[files]]\npath = "absent"', "theirs/results.csv": "x"}
    )
    result = run(*words)
    assert (result.returncode, said in result.stderr) == (status, True), result.stderr
    assert not (tmp_path / "r").exists()


def test_a_batch_script_is_no_rank():
    assert rank_in({"SLURM_PROCID": "0", "SLURM_NTASKS": "128"}) == (0, 1, "")


@pytest.mark.stand_in("audit")
def test_with_stand_ins_for_craypat(run, tmp_path):
    programs = {
        "bin/srun": '#!/bin/sh\necho "$PAT_RT_PERFCTR $PAT_RT_EXPDIR_REPLACE"\n'
        "ls -l /proc/$PPID/fd | grep perf_event\n"
        'exec "$1" "$PAT_RT_EXPDIR_BASE/$PAT_RT_EXPDIR_NAME"',
        "bin/pat_report": '#!/bin/sh\n[ -d "$3" ] && echo "$0 $1 $2" >called && cat report',
    }
    write_tree(tmp_path, {**programs, "report": pat_report()})
    for name in programs:
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"bin:{os.environ['PATH']}"}
    words = ["--with=craypat", "-e", "PAPI_TOT_CYC", "-e", "cray_zenl3:::UNC_L3_CACHE_MISSES"]
    result = run(*words, "--", "srun", "mkdir", env=env)
    assert result.returncode == 0, result.stderr
    assert result.stdout == "PAPI_TOT_CYC 1\ncray_zenl3:::UNC_L3_CACHE_MISSES 1\n"
    assert (tmp_path / "called").read_text() == f"{tmp_path}/bin/pat_report -O hwpc\n"
    (row,) = json.loads((tmp_path / "r/results.json").read_text())["configurations"]
    assert (row["counters"]["UNC_L3_CACHE_MISSES"]["mean"], row["ranks"]) == (2_500_000, 128)
    plain = run(*words, "--label=x=1", "--", "srun", "true", env=env)
    assert (plain.returncode, "left no data" in plain.stderr) == (125, True)
    fatal = run(*words, "--", "srun", "mkdir", env={**env, "PAT_RT_EXPFILE_DIR": "x"})
    assert (fatal.returncode, "craypat-variable-fatal" in fatal.stderr) == (125, True)
