"""Real perf in real locales, real perfex over a stand-in driver, and a stand-in for RAPL."""

import json
import os
import re
import statistics
import subprocess

import pytest

from hwcheck.campaign.audit import readers
from tests import ledger
from tests.lab import perfex
from tests.lab.cache import CHECKOUT, cached, need_programs
from tests.lab.debian import run_step
from tests.lab.powercap import StagedPowercap, Zone
from tests.support import hwcheck, need_perf_events, write_tree

pytestmark = pytest.mark.rig
ENGLISH = {"LC_ALL": "C"}


@pytest.mark.parametrize("locale", ["de_DE", "fr_FR"])
def test_real_perf_in_a_locale(tmp_path, locale):
    need_programs("localedef", "perf")
    define = ["localedef", f"--inputfile={locale}", "--charmap=ISO-8859-1"]
    folder = cached(f"locale-{locale}", define, lambda folder: run_step([*define, folder / locale]))
    env = {**os.environ, "LOCPATH": str(folder), "LC_ALL": locale}
    forms = [
        "",
        "-x,",
        "-x;",
        "-j",
        "-r2",
        "-r2 -x,",
        "-I100",
        "-I100 -x,",
        "-I100 -j",
        "-I100 --summary",
    ]
    for form in forms:
        events = ["-e", "task-clock,page-faults,duration_time", "-o", tmp_path / "out"]
        subprocess.run(
            ["perf", "stat", *form.split(), *events, "sleep", "0.15"], env=env, check=True
        )
        (run,) = readers.read(str(tmp_path / "out"))
        clock, faults, duration = (count.value for count in run.counters.values())
        assert 0.05 < clock < 500 and 20 < faults < 1000, form
        assert 1e8 < duration < 1e11 and run.seconds == pytest.approx(duration / 1e9, rel=0.5), form
        assert {count.running for count in run.counters.values()} == {1}, form


def perf_log(folder, script):
    need_programs("perf")
    need_perf_events()
    subprocess.run(["sh", "-c", f"exec 2>log; {script}"], cwd=folder, env={**os.environ, **ENGLISH})
    return readers.read(str(folder / "log"))


@pytest.mark.parametrize("form", ["", "-x,", "-j"])
def test_real_perf_tells_of_a_crash_among_appended_runs(tmp_path, form):
    # perf misses the end of a program that is gone before perf waits for it.
    awaited = "until read -r _ _ state _ </proc/$PPID/stat && [ $state = S ]; do :; done"
    runs = perf_log(
        tmp_path,
        f"perf stat {form} -e task-clock,faults sh -c '{awaited}'; "
        f"perf stat {form} -e cs,faults sh -c 'for n in $(seq 99); do env true; done'; "
        f"perf stat {form} -e faults,cs sh -c 'sleep 0.5; {awaited}; kill -SEGV $$'",
    )
    assert [(len(run.counters), run.status, run.noticed) for run in runs] == [
        (2, status, []) for status in (0, 0, 139)
    ]


def test_real_perf_misses_a_crash_that_comes_before_it_waits(tmp_path):
    (run,) = perf_log(tmp_path, "perf stat --delay 1000 -e faults sh -c 'kill -SEGV $$'")
    assert not run.is_whole
    assert [each.cause for each in run.noticed] == ["run-end-missed"]


def test_real_perf_has_no_cpu_time_under_control(tmp_path):
    (run,) = perf_log(tmp_path, "mkfifo c; perf stat --control fifo:c -e faults sleep 0.5")
    assert (run.cpu_seconds, run.noticed) == (None, [])


@pytest.mark.parametrize("form", ["", "-x,", "-j"])
def test_real_intervals_behind_progress_dots(tmp_path, form):
    work = "sh -c 'for n in 1 2 3 4; do printf . >&2; sleep 0.1; done'"
    (run,) = perf_log(tmp_path, f"perf stat {form} -I100 --summary -e faults {work}")
    (count,) = run.counters.values()
    # A dot that lands inside a row is reported. Else the sum is that of perf's own summary.
    total = re.findall(r'(\d+)(?:\.0+", .*"| +|,,)faults', (tmp_path / "log").read_text())[-1]
    assert run.noticed or count.value == int(total)


def test_the_real_spread_of_repeats(tmp_path):
    work = "sh -c 'echo >>n; sleep 0.$(wc -l <n)'"
    (run,) = perf_log(tmp_path, f"perf stat -r3 --table -e faults {work}")
    each = re.findall(r"([\d.]+) \([-+][\d.]+\) #", (tmp_path / "log").read_text())
    assert run.repeats == len(each) == 3
    assert run.seconds_stdev == pytest.approx(statistics.stdev(map(float, each)), rel=0.02)


@pytest.mark.parametrize("form", ["", "-x,", "-j"])
def test_real_perf_under_a_real_launchers_labels(tmp_path, form):
    need_programs("mpiexec")
    version = subprocess.run(["mpiexec", "--version"], capture_output=True, text=True).stdout
    options = "-l" if "HYDRA" in version else "--tag-output --oversubscribe --allow-run-as-root"
    events = "-e task-clock,faults,cs"
    runs = perf_log(tmp_path, f"mpiexec {options} -n 4 perf stat {form} {events} sleep 0.1")
    assert [(len(run.counters), run.noticed) for run in runs] == [(3, [])] * 4


def test_the_perfex_script_rotates_resumes_and_merges(tmp_path):
    programs = perfex.programs()
    env = {"PATH": f"{programs}:{os.defpath}", "LD_PRELOAD": str(programs / "driver.so")}

    def shell(*words):
        return subprocess.run(["sh", *words], env=env, cwd=tmp_path, capture_output=True, text=True)

    listing = shell("-c", "perfex -l").stdout.split()
    events = [name for name in listing if name.startswith("K8_")][:7]
    words = ["plan", "--format=perfex", "--anchor=K7_RETIRED_INSTRUCTIONS", *events]
    write_tree(tmp_path, {"node": shell(CHECKOUT / "hwcheck/proofs/perfctr/gather.sh").stdout})
    script = hwcheck(*words, "--perfctr-output=node", cwd=tmp_path)
    assert script.returncode == 0, script.stderr
    live = hwcheck(*words, env=env)
    assert live.stdout.splitlines()[2:] == script.stdout.splitlines()[2:]
    assert "3 sets, tried on" in live.stdout and "-e0x004100C0@" in live.stdout
    write_tree(tmp_path, {"rotate": script.stdout})
    work = ["sh", "-c", "echo >>log; [ $(wc -l <log) != 3 ]", "1000"]
    options = ["rotate", "-d", "r/cores=1", "-r", "2"]
    assert [shell(*options, *work).returncode for _ in range(3)] == [1, 0, 0]
    assert len((tmp_path / "log").read_text()) == 7
    assert shell(*options, "true").returncode == 125
    assert shell("rotate", "-d", "r/cores=4", "-n", "4", "-s", "B", "true", "1000").returncode == 0
    audit = hwcheck("audit", "r", "--format=json", cwd=tmp_path)
    one, four = json.loads(audit.stdout)["configurations"]
    assert (audit.returncode, one["labels"], four["labels"]) == (0, {"cores": "1"}, {"cores": "4"})
    assert set(events) < set(one["counters"])
    assert one["counters"]["K7_RETIRED_INSTRUCTIONS"]["runs"] == 6


def test_energy_is_right_across_wraps(tmp_path, packed):
    # At 1000 W it wraps every two seconds.
    with StagedPowercap(
        [Zone("intel-rapl:0", "package-0", 1000, span=2 * 10**9)], sockets=1
    ) as staged:
        words = ["run", "--results", tmp_path, "-e", "task-clock", "--", "sleep", "5"]
        result = hwcheck(*words, command=[*staged.prefix, packed])
    assert result.returncode == 0, result.stderr
    assert (
        json.loads((tmp_path / "default/A.1/record.json").read_text())["energy"]["wraps"][
            "package-0"
        ]
        >= 2
    )
    merged = json.loads((tmp_path / "results.json").read_text())
    ledger.note_audit(merged, ledger.STAND_IN)
    (row,) = merged["configurations"]
    assert row["figures"]["watts"]["mean"] == pytest.approx(1000, rel=0.15)


def test_plan_through_a_command_and_in_the_jobs_shell(tmp_path):
    need_programs("perf")
    need_perf_events()
    write_tree(
        tmp_path,
        {"spec": f'[job]\nsetup = ["touch {tmp_path}/entered"]', "bad": '[job]\nsetup = ["false"]'},
    )
    words = [
        "plan",
        "--format=perf",
        "--node=n7",
        "--via=env NODE={node} sh -c",
        "task-clock",
        "faults",
    ]
    result = hwcheck(*words, "--spec=spec", cwd=tmp_path)
    assert (result.returncode, "tried on n7" in result.stdout) == (0, True), result.stderr
    assert (tmp_path / "entered").exists()
    subprocess.run(["sh", "-c", result.stdout, "script", "true"], cwd=tmp_path, check=True)
    assert len(readers.read(str(tmp_path / "perf-A.txt"))[0].counters) == 2
    failed = hwcheck("plan", "--spec=bad", "faults", cwd=tmp_path)
    assert (failed.returncode, failed.stdout) == (3, "")
