"""Campaigns under the real mpirun of Open MPI and of MPICH, with software events."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys

import pytest

from tests.campaign import launching
from tests.campaign.running import audit, flags, records, script, wait_for
from tests.lab.cache import need_programs, need_root
from tests.lab.powercap import StagedPowercap, two_sockets
from tests.lab.pythons import python
from tests.support import CHECKOUT, hwcheck, write_tree

pytestmark = [pytest.mark.rig, pytest.mark.slow]
LINES = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe"],
    "mpich": ["mpirun.mpich"],
}
MPICH = [*LINES["mpich"], "-n", "2"]
PLACED = "--launcher=mpirun.mpich -n 2 ./place"
EACH_MPI = pytest.mark.parametrize("mpi", LINES)
NOISE = ("cpus-shared", "repeats-disagree", "ranks-imbalanced")


@pytest.fixture(autouse=True)
def solvers(tmp_path, monkeypatch):
    for name in LINES:
        shutil.copy(launching.solvers() / name, tmp_path)
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")


def bare(tmp_path, *words, **options):
    options = options or {"stdin": subprocess.DEVNULL}
    return subprocess.run(
        words, cwd=tmp_path, env=os.environ, capture_output=True, text=True, timeout=300, **options
    )


def rank_records(tmp_path):
    folders = (path.parent for path in sorted(tmp_path.glob("r/*/*/record.json")))
    return [json.loads(path.read_text()) for own in folders for path in sorted(own.glob("rank*"))]


def place_rank_1(tmp_path, setup, kinds="--mount --uts"):
    """Makes ./place, behind which rank 1 has a node of its own."""
    need_root("to make namespaces")
    inside = shlex.quote(f'hostname far && {setup} && exec "$@"')
    far = f'exec env MPI_LOCALNRANKS=1 unshare {kinds} sh -c {inside} sh "$@"'
    script(tmp_path, "place", f'[ $PMI_RANK = 0 ] || {far}\nexec env MPI_LOCALNRANKS=1 "$@"')


@pytest.mark.parametrize(("mpi", "number"), [("openmpi", signal.SIGINT), ("mpich", signal.SIGKILL)])
def test_interrupted_and_resumed_it_agrees_with_perf_on_each_rank(run, tmp_path, mpi, number):
    need_programs("perf")
    write_tree(tmp_path, {"spec.toml": launching.SPEC, "hold": ""})
    line = [*LINES[mpi], "-n", "3"]
    words = ["--spec=spec.toml", "--results=r", "--repeat=2", "--", *line, f"./{mpi}"]
    with subprocess.Popen(
        [sys.executable, "-m", "hwcheck", "run", *words],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": str(CHECKOUT)},
        stdin=subprocess.DEVNULL,
        preexec_fn=lambda: (os.setsid(), signal.signal(signal.SIGINT, signal.SIG_DFL)),
    ) as first:
        try:
            wait_for(tmp_path / "held")
        finally:
            os.killpg(first.pid, number)
    assert first.returncode in (128 + number, -number)
    kept = (tmp_path / "r/default/A.1/record.json").read_bytes()
    (tmp_path / "hold").unlink()
    resumed = run(*words)
    assert (resumed.returncode, "1 of 4 runs are already" in resumed.stderr) == (0, True), resumed
    assert sorted(resumed.stdout.splitlines()) == sorted([f"rank {n} of 3" for n in range(3)] * 3)
    assert (tmp_path / "r/default/A.1/record.json").read_bytes() == kept
    assert not list(tmp_path.glob("r/*/.rotation-*"))
    perf = f"exec perf stat -x, -e {','.join(launching.EVENTS)}"
    each = f"{perf} -o perf.$PMI_RANK$OMPI_COMM_WORLD_RANK ./{mpi}"
    assert bare(tmp_path, *line, "sh", "-c", each).returncode == 0
    theirs = [(tmp_path / f"perf.{rank}").read_text() for rank in range(3)]
    ours = [record for record in rank_records(tmp_path) if not record["status"]]
    launching.assert_agrees((tmp_path / "r/results.csv").read_text(), ours, theirs)
    other = run(*words[:-2], "2", words[-1])
    assert (other.returncode, "another command" in other.stderr) == (125, True)


@EACH_MPI
def test_a_rank_finds_what_it_would_bare(run, tmp_path, mpi):
    look = (
        "import os, sys; status = open('/proc/self/status').read().splitlines(); "
        "seen = [os.environ.get('PMI_RANK') or os.environ['OMPI_COMM_WORLD_RANK'], "
        "sorted(set(os.environ) - {'HWCHECK_SET', 'PYTHONPATH'}), os.isatty(1), sys.argv[1:], "
        "len(os.listdir('/proc/self/fd')), open('/proc/self/limits').read(), "
        "[s for s in status if s.startswith(('SigIgn', 'SigBlk', 'Cpus_allowed:'))]]; "
        "print(*seen, file=open('seen' + seen[0], 'w'), flush=True); "
        "seen[0] == '0' and print(sys.stdin.read())"
    )

    def seen():
        # In files, because a launcher passes long lines on in pieces, which mix.
        return [(tmp_path / f"seen{rank}").read_text() for rank in range(2)]

    line = [*LINES[mpi], "-n", "2", "--bind-to", "hwthread", sys.executable, "-c", look, "a b", "*"]
    ours = run("--set=A", "--", *line, input="given")
    assert (ours.returncode, ours.stdout) == (0, "given\n"), ours.stderr
    under_hwcheck = seen()
    assert bare(tmp_path, *line, input="given").stdout == "given\n"
    assert under_hwcheck == seen()


@pytest.mark.parametrize(
    ("mpi", "fault"),
    [("openmpi", "crash"), ("openmpi", "leave"), ("mpich", "abort"), ("mpich", "crash")],
)
def test_a_failing_rank_ends_the_launch_and_the_rotation(run, tmp_path, mpi, fault):
    line = [*LINES[mpi], "-n", "2", f"./{mpi}", fault]
    result = run("--", *line)
    # Hydra's status also depends on how far the other ranks have come when it kills them.
    assert result.returncode == bare(tmp_path, *line).returncode or mpi == "mpich"
    assert [record["status"] for record in records(tmp_path)] == [result.returncode] != [0]
    assert flags(audit(tmp_path)) == {"run-failed": "fail"}


def test_a_rank_that_is_killed_unnoticed_is_no_smaller_sum(run, tmp_path):
    script(tmp_path, "place", '"$@"; exit 0')
    kill = '[ $PMI_RANK = 0 ] || [ -e mended ] || kill -KILL $(cut -d" " -f4 /proc/$PPID/stat)'
    words = ["-e", "page-faults", PLACED, "--", "sh", "-c", kill]
    result = run(*words)
    assert (result.returncode, "no record of rank 1" in result.stderr) == (125, True)
    assert audit(tmp_path)["configurations"][0]["counters"] == {}
    (tmp_path / "mended").touch()
    assert run(*words).returncode == 0
    assert flags(audit(tmp_path), NOISE) == {}


def test_energy_is_read_once_and_until_the_last_rank_ends(run, tmp_path):
    with StagedPowercap(two_sockets()) as staged:
        command = [*staged.prefix, sys.executable, "-m", "hwcheck"]
        work = ["sh", "-c", "sleep $((PMI_RANK * 2))"]
        result = run("-e", "task-clock", "--", "mpirun.mpich", "-n", "3", *work, command=command)
    assert result.returncode == 0, result.stderr
    assert [bool(record["energy"]["total"]) for record in rank_records(tmp_path)] == [0, 0, 1]
    merged = audit(tmp_path)
    (row,) = merged["configurations"]
    assert row["figures"]["watts"]["mean"] == pytest.approx(242, rel=0.1)
    assert flags(merged) == {"ranks-imbalanced": "warn"}
    seconds = row["across_ranks"]["seconds"]
    assert (seconds["least_rank"], seconds["most_rank"], seconds["most"] >= 4) == ("0", "2", True)


def test_ranks_that_cannot_meet_do_not_add_their_nodes_energy_twice(run, tmp_path):
    place_rank_1(tmp_path, ":", "--uts --net")
    with StagedPowercap(two_sockets()) as staged:
        command = [*staged.prefix, sys.executable, "-m", "hwcheck"]
        result = run("-e", "task-clock", PLACED, "--", "sleep", "5", command=command)
    assert result.returncode == 0, result.stderr
    each = [record["energy"]["total"] for record in rank_records(tmp_path)]
    assert audit(tmp_path)["configurations"][0]["figures"]["joules"]["mean"] in each


def test_a_folder_that_is_not_shared_is_refused_before_the_program_runs(run, tmp_path):
    place_rank_1(tmp_path, "mount -t tmpfs none r")
    result = run(PLACED, "--", "touch", "ran")
    assert (result.returncode, "r is not shared with far" in result.stderr) == (125, True)
    assert not (tmp_path / "ran").exists()


def test_the_spec_is_checked_where_the_ranks_run(run, tmp_path):
    write_tree(
        tmp_path, {"data/in": "", "spec.toml": f'{launching.SPEC}[[files]]\npath = "data/in"'}
    )
    place_rank_1(tmp_path, "mount -t tmpfs none data")
    result = run(PLACED, "--", "true")
    assert (result.returncode, "on far: the node does not pass" in result.stderr) == (125, True)


def test_a_node_that_the_trial_did_not_reach_is_checked_too(run, tmp_path):
    need_root("to make namespaces")
    write_tree(
        tmp_path, {"data/in": "", "spec.toml": f'{launching.SPEC}[[files]]\npath = "data/in"'}
    )
    far = """unshare --mount --uts sh -c 'hostname far; mount -t tmpfs none data; exec "$@"' sh"""
    script(tmp_path, "place", f'[ "$HWCHECK_SET" != B ] || exec {far} "$@"\nexec "$@"')
    result = run(PLACED, "--", "true")
    assert (result.returncode, "on far: the node does not pass" in result.stderr) == (125, True)
    assert [record["set"] for record in records(tmp_path)] == ["A"]


def test_nodes_of_two_kinds_are_flagged_and_not_resumed_on_one(run, tmp_path):
    write_tree(tmp_path, {"cpuinfo": "processor : 0\nmodel name : Another chip\n"})
    place_rank_1(tmp_path, "{ [ -e alike ] || mount --bind cpuinfo /proc/cpuinfo; }")
    words = ["-e", "page-faults", PLACED, "--", "true"]
    assert run(*words).returncode == 0
    assert flags(audit(tmp_path), NOISE) == {"nodes-differ": "warn"}
    (tmp_path / "alike").touch()
    again = run("--repeat=2", *words)
    assert (again.returncode, "the processor (Another chip" in again.stderr) == (125, True)


def test_a_launch_on_other_hardware_stops_the_rotation(run, tmp_path):
    write_tree(tmp_path, {"cpuinfo": "processor : 0\nmodel name : Another chip\n"})
    place_rank_1(tmp_path, '{ [ "$HWCHECK_SET" != B ] || mount --bind cpuinfo /proc/cpuinfo; }')
    result = run(PLACED, "--", "true")
    assert (result.returncode, "B.1 is unlike the runs before it" in result.stderr) == (125, True)
    assert [row["variant"] for row in audit(tmp_path)["configurations"]] == [1, 2]


def test_an_input_that_only_a_rank_opens_is_compared(run, tmp_path):
    write_tree(tmp_path, {"HPL.dat": "1"})
    script(tmp_path, "xhpl", "cat HPL.dat >/dev/null; echo $PMI_RANK >out.$PMI_RANK")
    words = ["-e", "page-faults", "--warmup=1", "--baseline=1", "--", *MPICH, "xhpl"]
    assert run(*words).returncode == 0
    assert run("--repeat=2", *words).returncode == 0
    assert [row["runs"] for row in audit(tmp_path)["configurations"]] == [3]
    write_tree(tmp_path, {"HPL.dat": "2"})
    changed = run("--repeat=3", *words)
    assert (changed.returncode, "HPL.dat" in changed.stderr) == (125, True)
    assert len(records(tmp_path)) == 3


def test_ranks_need_only_python_3_6(run, tmp_path):
    old = f"mount -t tmpfs none /usr/libexec && ln -s {python('3.6')} /usr/libexec/platform-python"
    place_rank_1(tmp_path, old)
    parent = "readlink /proc/$PPID/exe"
    result = run("--set=A", PLACED, "--", "sh", "-c", parent)
    assert (result.returncode, "python3.6" in result.stdout) == (0, True), result.stderr


@EACH_MPI
def test_figures_come_from_the_ranks_output_and_reach_the_page_and_diff(run, tmp_path, mpi):
    figures = (r"--figure=size=^rank 0 of (\d+)", r"--figure=numbers:sum=^rank (\d+)")
    for name, ranks in (("other", "2"), ("r", "3")):
        line = [*LINES[mpi], "-n", ranks, f"./{mpi}"]
        result = run(f"--results={name}", *figures, "--", *line)
        assert result.returncode == 0, result.stderr
    (row,) = audit(tmp_path)["configurations"]
    assert [row["figures"][name]["mean"] for name in ("size", "numbers")] == [3, 0 + 1 + 2]
    assert "The least and the most across ranks" in (tmp_path / "r/results.html").read_text()
    compared = hwcheck("diff", "other", "r", "--format=json", cwd=tmp_path)
    (pair,) = json.loads(compared.stdout)["configurations"]
    assert pair["figures"]["size"]["ratio"] == 1.5
    assert "the number of ranks (2, then 3)" in pair["other_changes"]
