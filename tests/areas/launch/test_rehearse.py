"""The command and the spec's launches, on lines that need no MPI."""

import os
import resource

import pytest

from hwcheck import api
from tests.areas.launch.conftest import by_id
from tests.support import checked, hwcheck

CPU = min(os.sched_getaffinity(0))


def launched(tmp_path, run, more="", *options, **env):
    spec = f"[[launch]]\nname = 'it'\nrun = '''{run}'''\n{more}"
    return checked(tmp_path, spec, *options, cwd=tmp_path, env=env)


def test_a_sound_line_is_ready_from_the_single_file_and_changes_nothing(
    rehearsed, packed, tmp_path
):
    (tmp_path / "precious").write_text("kept")
    report = rehearsed("nohup nice rm precious", command=[packed])
    assert (report.verdict, report.required_causes) == ("ready", set())
    assert report["launch.inputs"]["summary"].startswith("precious can be read")
    assert os.listdir(str(tmp_path)) == ["precious"]


def test_in_an_allocation_a_launch_is_not_sent_to_via_slurm(tmp_path):
    def notes(more):
        return launched(tmp_path, "wc", more, SLURM_JOB_NUM_NODES="3").report.get("notes")

    assert notes("") is None
    assert notes("[env]") == [
        "Only the launch reached other nodes. For env, this left out 3 of the allocation's 3 nodes."
    ]


def test_redirections_are_judged_and_not_made(tmp_path):
    (tmp_path / "log").write_text("kept")
    assert launched(tmp_path, "sort <log >log 2>&1").verdict == "ready"
    assert (tmp_path / "log").read_text() == "kept"
    assert launched(tmp_path, "wc <gone | tee log").required_causes == {"input-missing"}
    assert launched(tmp_path, "wc >gone/log").required_causes == {"folder-missing"}
    assert launched(tmp_path, "wc >.").required_causes == {"folder-not-writable"}


def test_the_line_is_expanded_as_the_shell_would(tmp_path):
    (tmp_path / "a b.dat").touch()
    run = 'N=$((2*M)) ${UNSET:-wc} "$(pwd)"/*.dat ~/in.dat'
    report = launched(tmp_path, run, "inputs = ['$HOME/a b.dat']", M="2", HOME=str(tmp_path))
    assert report.result("launch.inputs it") == ("fail", "input-missing")
    assert report["launch.inputs it"]["summary"].count("No such file") == 1


@pytest.mark.parametrize(
    "run",
    [
        "wc $(touch ran)",
        "wc `touch ran`",
        "wc $(pwd; touch ran)",
        'wc "$(pwd $(touch ran))"',
        "wc $((touch ran) )",
        "A=$(touch ran) wc",
        "wc < <(touch ran)",
        "wc $NOT_SET",
        "touch ran; wc",
        "wc && touch ran",
        "wc 'open",
        "srun --novel touch ran",
        "wc /usr/bin/touch ran",
    ],
)
def test_a_line_in_doubt_is_unknown_and_nothing_runs(tmp_path, run):
    report = launched(tmp_path, run + " ")
    assert (report.verdict, report.required_causes) == ("unknown", {"launch-unclear"})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("run", "more", "cause"),
    [
        ("/nowhere/mpirun -n 2 wc", "", "launcher-missing"),
        ("mpirun -n wc x", "", "launch-malformed"),
        ("taskset -c 60000 wc", "", "launcher-failed"),
        ("timeout 1x wc", "", "launcher-failed"),
        ("nice exec wc", "", "launcher-missing"),
        ("nice A=1 wc", "", "launch-malformed"),
        ("wc", "folder = 'gone'", "folder-missing"),
        ("env -C gone wc", "", "folder-missing"),
        ("wc", "folder = '/proc'", "folder-not-writable"),
        ("wc", "scratch = ['$HWCHECK_NOT_SET']", "folder-missing"),
        ("wc", "outputs = ['gone/result']", "folder-missing"),
        ("wc", "free_space = '900P'", "low-space"),
        ("wc", "ranks = 2", "world-size"),
        (f"taskset -c {CPU} wc", "threads = 2", "threads-exceed-cpus"),
    ],
)
def test_a_break_gives_its_own_cause(tmp_path, run, more, cause):
    report = launched(tmp_path, run, more)
    assert (report.verdict, report.required_causes) == ("not-ready", {cause})


def test_what_the_spec_says_of_files_overrules_their_names(tmp_path):
    assert launched(tmp_path, "wc made.in", "outputs = ['made.in']").required_causes == set()
    assert launched(tmp_path, "wc", "folder = '/proc'\nwrites = false").verdict == "ready"


@pytest.mark.parametrize(
    ("key", "limit", "value", "fix"),
    [
        ("stack = '4M'", resource.RLIMIT_STACK, 2 << 20, "ulimit -s 4096"),
        ("memlock = 'unlimited'", resource.RLIMIT_MEMLOCK, 4096, "ulimit -l unlimited"),
        ("open_files = 300", resource.RLIMIT_NOFILE, 200, "ulimit -n 300"),
    ],
)
def test_a_specs_defaults_hold_for_the_line_that_replaces_its_own(
    rehearsed, key, limit, value, fix
):
    spec = f"[[launch]]\n{key}\n[[launch]]\nrun = 'gone'\n"
    report = rehearsed(
        "wc", spec=spec, preexec_fn=lambda: resource.setrlimit(limit, (value, value))
    )
    assert report.required_causes == {"rank-limit"}
    assert fix in report["launch.limits"]["fix"]["user"]


@pytest.mark.stand_in("launch")
@pytest.mark.parametrize(
    "env",
    [
        {},
        {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0"},
        {"SLURM_JOB_ID": "1", "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"},
    ],
)
def test_a_specs_srun_is_started_only_from_a_job_script(tmp_path, env):
    (tmp_path / "srun").write_text("#!/bin/sh\ntouch ran\n")
    (tmp_path / "srun").chmod(0o755)
    assert launched(tmp_path, "./srun wc", **env).required_causes == {"no-allocation"}
    assert "input-missing" in launched(tmp_path, "./srun wc in.dat", **env).required_causes
    assert launched(tmp_path, "./srun wc", "start = false", **env).verdict == "ready"
    assert launched(tmp_path, "./srun wc", "queue = true", "--passive").verdict == "unknown"
    assert not (tmp_path / "ran").exists()


def test_the_host_is_not_judged_for_a_container_that_cannot_be_entered(rehearsed):
    report = rehearsed("podman run image python3 a.py")
    assert (report.verdict, report.required_causes) == ("unknown", {"container-not-checked"})


def test_a_secret_on_the_line_is_in_no_output(tmp_path):
    line = ["API_TOKEN=hunter2hunter2", "taskset", "-c", "60000", "wc", "--password=opensesame1"]
    done = hwcheck("rehearse", "--format=json", "--", *line, cwd=tmp_path)
    assert by_id(done).verdict == "not-ready"
    assert "hunter2" not in done.stdout and "opensesame" not in done.stdout


@pytest.mark.parametrize("words", [[], ["--"], ["srun", "-n", "2", "a"], ["a", "--", "b"]])
def test_the_line_must_follow_two_dashes(words):
    done = hwcheck("rehearse", *words)
    assert (done.returncode, done.stdout) == (2, "")
    assert "launch line" in done.stderr


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[launch]]\nrun = 'a'\nstack = 'lots'", "launch[1].stack: write a number"),
        ("[[launch]]\nrun = 'a'\n[[launch]]\nrun = 'a'", "needs another name"),
        ("[[launch]]\nname = 'a'", "needs the key 'run'"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, said):
    (tmp_path / "spec.toml").write_text(text)
    done = hwcheck("--spec", tmp_path / "spec.toml")
    assert done.returncode == 2 and said in done.stderr


def test_a_spec_without_a_line_is_not_ready(tmp_path):
    assert checked(tmp_path, "[[launch]]\nstack = 1").required_causes == {"no-launch"}


def test_the_api(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert api.rehearse(["wc", tmp_path]).verdict == "ready"
    for line in ("wc -l", [], ["a\0b"]):
        with pytest.raises(api.InputError):
            api.rehearse(line)


def test_a_fleet_and_an_image_get_the_specs_launches(tmp_path):
    (tmp_path / "spec.toml").write_text("[[launch]]\nrun = 'taskset -c 60000 wc'\n")
    options = ["--spec=spec.toml", "--format=json"]
    fleet = by_id(hwcheck("--node=sh", "--via={node} -c", *options, cwd=tmp_path))
    assert fleet.result("launch.start") == ("fail", "launcher-failed")
    image = by_id(hwcheck("--image=self", *options, cwd=tmp_path))
    assert (image.verdict, image["launch.start"]["status"]) == ("software-ready", "deferred")


@pytest.mark.stand_in("launch")
@pytest.mark.parametrize(
    ("slurm", "causes"),
    [
        ({}, {"other-allocation"}),
        ({"SLURM_NTASKS": "2"}, {"other-allocation"}),
        ({"SLURM_NTASKS": "2", "SLURM_CPUS_PER_TASK": "2"}, set()),
        ({"SLURM_NTASKS_PER_NODE": "2", "SLURM_CPUS_PER_TASK": "2"}, set()),
        ({"SLURMD_NODENAME": "c1"}, set()),  # The job itself, whatever sbatch was told.
    ],
)
def test_a_script_is_not_ready_in_an_allocation_of_another_size(tmp_path, slurm, causes):
    (tmp_path / "srun").write_text('#!/bin/sh\nSLURM_PROCID=0 exec "$@"\n')
    (tmp_path / "srun").chmod(0o755)
    spec = "job.cpus = 4\n[[launch]]\nrun = './srun wc'\nafter = 0"
    env = {"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "c1", "SLURM_JOB_NUM_NODES": "1", **slurm}
    assert checked(tmp_path, spec, cwd=tmp_path, env=env).required_causes == causes
