from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwcheck.drafts import from_job, page
from hwcheck.errors import InputError
from hwcheck.spec import toml
from tests.areas.job.staging import troubles
from tests.support import checked, hwcheck

SAMPLE = Path(__file__).with_name("archer2.slurm")


def drafted(script):
    return toml.parse(page.render(from_job.draft(script, "job.sh")))


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_craypat_campaign(tmp_path, encoding, newline):
    script = tmp_path / "job.slurm"
    script.write_bytes(SAMPLE.read_text().replace("\n", newline).encode(encoding))
    result = hwcheck("init", "--from-job", script)
    assert (result.returncode, result.stderr) == (0, "")
    srun, made = "srun --hint=nomultithread pat_run ./stream -n 5", ["folders", "inputs"]
    assert toml.parse(result.stdout) == {
        "schema": 1,
        "job": {
            "shell": "/bin/bash --login",
            "setup": [
                ': "${SLURM_SUBMIT_DIR:=$PWD}"',
                ': "${SLURM_CPUS_PER_TASK:=2}"',
                "set -eu",
                'cd "$SLURM_SUBMIT_DIR"',
                "PYTHON=cray-python/3.10.10",
                "module load $PYTHON \\\n    perftools",
                "source $WORK/venv/bin/activate",
                "export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK",
                'events="PAPI_TOT_INS,PAPI_TOT_CYC"',
                "export PAT_RT_PERFCTR=$events",
                'events="PAPI_L2_DCM,cray_rapl:::PACKAGE_ENERGY"',
                "export PAT_RT_PERFCTR=$events",
                "module load afterwards",
            ],
            "ranks": 128,
            "cpus": 256,
        },
        "launch": [
            {"name": "line 23", "run": srun, "after": 10},
            {"name": "line 23 (2)", "run": srun, "after": 12, "made": made},
            {"name": "line 26", "run": "python3 merge.py", "after": 13, "made": made},
        ],
        "counters": {},
        "papi": {
            "sets": {
                "A": ["PAPI_TOT_INS", "PAPI_TOT_CYC"],
                "B": ["PAPI_L2_DCM", "cray_rapl:::PACKAGE_ENERGY"],
            }
        },
        "modules": {"loaded": ["cray-python/3.10.10", "perftools", "afterwards"]},
        "env": {},
        "python": {"executable": "python3", "scripts": ["merge.py"]},
        "craypat": {"method": "pat_run"},
    }


@pytest.mark.parametrize(
    ("script", "ranks"),
    [
        ("#SBATCH -n12\ntrue", 12),
        ("#SBATCH -N 2 --ntasks=6 --ntasks-per-node=4\ntrue", 6),
        ("#SBATCH --tasks-per-node=4\ntrue", 4),
        ("#SBATCH --nodes=2-4 --ntasks-per-node=4\ntrue", None),
        ("#SBATCH -n 4\n#SBATCH hetjob\n#SBATCH -n 2\ntrue", None),
        ("true\n#SBATCH -n 4", None),
        ("#PBS -l select=2:ncpus=64:mpiprocs=32+1:mpiprocs=8,walltime=1:00:00\ntrue", 72),
        ("#PBS -l nodes=3:ppn=4\ntrue", 12),
        ("#SBATCH -n 8\nN=4\nmpirun -np $N ./a -n 2", 4),
        ("#SBATCH -N 4 --ntasks-per-node=8\nsrun -N2 --ntasks-per-node=4 ./a", 8),
        ("#SBATCH -n 8\nsrun --mpi=pmix gmx -n 2", 8),
        ("#SBATCH -n 8\nsrun -n 1 ./prepare\nsrun ./solve", 8),
    ],
)
def test_ranks(script, ranks):
    assert drafted(script)["job"].get("ranks") == ranks


@pytest.mark.parametrize(
    ("start", "shell"),
    [
        ("#!/usr/bin/env zsh", "zsh"),
        ("#!/bin/bash -el\n#PBS -N a", "/bin/bash -el"),
        ("#PBS -S /bin/ksh", "/bin/ksh -l"),
        ("", "bash"),
    ],
)
def test_shell(start, shell):
    assert drafted(start + "\ntrue")["job"]["shell"] == shell


@pytest.mark.parametrize(
    "line",
    [
        'eval "$(conda shell.bash hook)"',
        "conda activate science",
        "eval `scram run -sh`",
        '[ -f ~/.site ] && . ~/.site || echo "no site" >&2',
        "if [ -d /opt/a ]; then\n  export A=$(basename $(pwd))\nelse\n  exit 1\nfi",
        "case $(hostname) in\n  nid*) module load a ;;\n  *) module load b ;;\nesac",
        "SIZES=(1 2\n  3)",
        "ulimit -s unlimited 2>/dev/null",
        "module load a >>/dev/null 2>&1",
        "module load a >& /dev/null",
        "CASE=${1:-small}",
    ],
)
def test_setup_that_is_kept(line):
    assert drafted(f"{line}\n./solve")["job"]["setup"] == [line]


@pytest.mark.parametrize(
    "line",
    [
        "A=$(./solve)",
        "A=$(./test)",
        "A=$(./ml)",
        'export A="x`rm -r old`"',
        "A=$(sed -i s/a/b/ old)",
        "A=$(sed -n 'w old' f)",
        """A=$(awk '{print > "old"}' f)""",
        "A=$(sort -o old f)",
        "A=$(uniq f old)",
        "A=$(echo 1 > old)",
        "A=$((rm old) | cat)",
        "read A <<END\n$(rm old)\nEND",
        "OMP_NUM_THREADS=2 ./solve",
        "if ./test; then rm old; fi",
        'eval "rm -r old"',
        "eval $COMMAND",
        "eval `echo rm -r old`",
        'eval "$(micromamba shell init)"',
        'eval "$(conda shell.bash hook); rm old"',
        "trap 'rm -r old' EXIT",
        "exec >log 2>&1",
        "conda install numpy",
        "run() {\n  rm old\n}\nrun",
        "echo() { rm old; }\nA=$(echo 1)",
        "D=$(mktemp -d)\ncd $D",
        "CASE=$1",
        "CASE=${1:-small}/$2",
        "export API_TOKEN=hunter2hunter2",
    ],
)
def test_what_works_or_writes_is_never_a_setup_line(line):
    text = page.render(from_job.draft(f"{line}\nexport LAST=1\n./solve", "job.sh"))
    assert toml.parse(text)["job"]["setup"] == ["export LAST=1"]
    assert "hunter2" not in text


@pytest.mark.parametrize("output", [">log", ">>log", ">& log", ">&1.log", "2>log"])
def test_setup_is_kept_without_the_file_that_it_writes(output):
    assert drafted(f"module load a {output}\n./solve")["job"]["setup"] == ["module load a"]


@pytest.mark.parametrize(
    "guard",
    [
        "hwcheck",
        "hwcheck --spec job.toml || exit",
        "~/bin/hwcheck --via slurm --only counters || exit 1",
        "./hwcheck.run rehearse -- srun ./solve || exit",
    ],
)
def test_hwchecks_own_guard_is_no_launch_of_the_job(guard):
    assert drafted(f"{guard}\nsrun ./solve") == drafted("\nsrun ./solve")


def test_a_campaign_is_still_the_jobs_work():
    assert drafted("hwcheck run -e cycles -- ./solve")["launch"]


def test_perf_sets_and_replaced_modules():
    spec = drafted(
        "module load gcc/9 a\nmodule load gcc/12\nmodule swap a b\n[ -d /x ] && module load c\n"
        "E=cycles:u\nperf stat -e $E,cpu/event=0x3c,umask=0/ --event=branches -- ./a -e none"
    )
    assert spec["modules"] == {"loaded": ["gcc/12", "b"]}
    assert spec["counters"] == {"sets": {"A": ["cycles:u", "cpu/event=0x3c,umask=0/", "branches"]}}


def test_a_csh_script():
    block = "if ( -d /x ) then\n  setenv A 1\nelse if ( -d /y ) then\n  setenv A 2\nendif"
    spec = drafted(f"#!/bin/csh\n{block}\nsetenv PAT_RT_PERFCTR PAPI_TOT_INS\n./solve")
    assert spec["job"]["setup"] == [block, "setenv PAT_RT_PERFCTR PAPI_TOT_INS"]
    assert spec["papi"] == {"sets": {"A": ["PAPI_TOT_INS"]}}


@pytest.mark.parametrize("line", ["set D = `mktemp -d`", "setenv D `mktemp -d`"])
def test_in_csh_too_what_needs_a_variable_that_is_left_out_goes_with_it(line):
    spec = drafted(f"#!/bin/csh\n{line}\ncd $D\nsetenv LAST 1\n./solve")
    assert spec["job"]["not_followed"] == ["line 3: it needs $D, which line 2 sets"]
    assert spec["job"]["setup"] == ["setenv LAST 1"]


def test_a_draft_runs_outside_a_job_and_does_none_of_its_work(tmp_path):
    script = "#SBATCH -c 1\nset -u\ntouch ran\nexport N=$SLURM_CPUS_PER_TASK\nsrun touch ran"
    (tmp_path / "job.sh").write_text(script)
    text = hwcheck("init", "--from-job", "job.sh", cwd=tmp_path).stdout
    text = text.replace("[env]", "[env]\nequals.N = '1'")
    assert troubles(checked(tmp_path, text, "--only", "env", cwd=tmp_path)) == {}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "no command"),
        (b"\x7fELF\0\0", "not a text file"),
        (b"#!/usr/bin/env python3\nprint()", "script for python3"),
        (b"true\necho 'open", "line 2 opens a quote"),
        ("#SBATCH \u2013ntasks=4\ntrue".encode(), "line 1 holds a long dash"),
        ("true\nmodule\u00a0load a".encode(), "line 2 holds a no-break space"),
        (b"module load \x1b[32mpapi", "line 1 holds a terminal's colour code"),
        pytest.param(b"#" * 300000, "larger than the limit", id="huge"),
    ],
)
def test_bad_scripts_are_refused(tmp_path, content, reason):
    (tmp_path / "job.sh").write_bytes(content)
    result = hwcheck("init", "--from-job", tmp_path / "job.sh")
    assert (result.returncode, result.stdout) == (2, "")
    assert reason in result.stderr


PIECES = [
    *"\n\n ;|&(){}'\"`$\\#<>=-",
    *["module load ", "export A=", "if ", "fi", "case ", "<<E", "srun -n ", "#SBATCH ", "#PBS -l "],
    *["perf stat -e ", "PAT_RT_PERFCTR=", "python ", "ml ", "a", "2", "#!", "function ", "setenv "],
    *[
        "; then ",
        "for a in ",
        "; do ",
        "done",
        " in ",
        "esac",
        "[[ ",
        "]]",
        "while ",
        "f() { ",
        "f",
    ],
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_any_text_gives_a_spec_or_a_clear_error(script):
    try:
        draft = from_job.draft(script, "job.sh")
    except InputError:
        return
    assert toml.parse(page.render(draft)) == {"schema": 1, **draft.tables}


@settings(max_examples=50)
@given(st.text(min_size=1), st.text(min_size=1))
def test_any_text_survives_being_written(key, value):
    draft = page.Draft(value)
    draft.tables = {"env": {"equals": {key: value}}, "commands": [{"run": value}]}
    assert toml.parse(page.render(draft)) == {"schema": 1, **draft.tables}


def test_a_module_that_the_script_insists_on_is_required():
    script = "module load gcc || exit 1\nmodule load papi || true"
    assert drafted(script)["modules"] == {"loaded": ["gcc"]}
