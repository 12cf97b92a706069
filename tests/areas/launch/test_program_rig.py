"""Real programs, the real loader and real module systems."""

import os
import platform
import shutil
import subprocess

import pytest

from hwcheck.areas.launch import program
from hwcheck.areas.launch.records import Command
from hwcheck.engine.context import Context, Plan
from hwcheck.node import LiveNode
from hwcheck.node.system import facts
from tests.areas.job.staging import run_job, troubles
from tests.areas.launch.programs import build, causes, examined, fault, versioned
from tests.lab import module_systems
from tests.lab.cache import RigMissing, need_programs
from tests.printed_fixes import printed, run
from tests.support import write_tree

pytestmark = pytest.mark.rig
MAIN = "int main(void) { return 0; }"
CALLS = "int {0}(void); int main(void) {{ return {0}(); }}"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def script(path, text):
    write_tree(path.parent, {path.name: text})
    path.chmod(0o755)


def after(line):
    """Returns LD_LIBRARY_PATH as a printed line leaves it."""
    return subprocess.check_output(["sh", "-c", f'{line}; printf %s "$LD_LIBRARY_PATH"'], env={})


@pytest.mark.parametrize("options", [[], ["-static"], ["-no-pie", "-s"], ["-g", "-march=native"]])
def test_a_sound_program_passes_and_never_runs(tmp_path, options):
    build(tmp_path / "my solver", MAIN, *options)
    found = examined("'./my solver'")
    assert causes(found) == set()
    assert found["launch.libraries it"].status == "pass"
    subprocess.run(["./my solver"], check=True)
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("line", "cause", "said"),
    [
        ("./solvr", "program-missing", "did you mean 'solver'"),
        ("solver", "program-missing", "`./solver`"),
        ("bash gone.sh", "program-missing", "gone.sh does not exist"),
        ("./dangling", "link-dangling", "links to nowhere"),
        ("./folder", "program-not-executable", "is a folder"),
        ("./plain", "program-not-executable", "chmod +x"),
        ("./object", "program-not-executable", "not linked"),
        ("./cut", "program-not-executable", "cut short"),
        ("./empty", "program-not-executable", "is empty"),
        ("./circle", "program-not-executable", "no end"),
        ("./foreign", "program-wrong-cpu", "is for s390"),
        ("./no-loader", "interpreter-missing", "/gone/ld-linux.so.2"),
        ("./direct", "interpreter-missing", "/gone/python3"),
        ("./by-env", "interpreter-missing", "python9 is not on PATH"),
        ("./one-word", "interpreter-missing", "sh -e is not on PATH"),
        ("./windows", "interpreter-missing", "Windows line ends"),
    ],
)
def test_what_cannot_start(tmp_path, line, cause, said):
    data = build(tmp_path / "solver", MAIN).read_bytes()
    if line == "./object":
        build(tmp_path / "object", MAIN, "-c").chmod(0o755)
    if line == "./no-loader":
        build(tmp_path / "no-loader", MAIN, "-Wl,--dynamic-linker=/gone/ld-linux.so.2")
    write_tree(tmp_path, {"plain": data, "folder/a": ""})
    (tmp_path / "dangling").symlink_to("nowhere")
    files = {"cut": data[:9000], "empty": b"", "foreign": data[:18] + b"\x16\0" + data[20:]}
    files.update({"direct": "#!/gone/python3", "by-env": "#!/usr/bin/env python9"})
    files.update({"one-word": "#!/usr/bin/env sh -e", "windows": "#!/bin/sh\r\n:\r"})
    for name, text in {**files, "circle": "#!./circle"}.items():
        script(tmp_path / name, text)
    found = fault(examined(line))
    assert (found.id, found.status, found.cause) == ("launch.program", "fail", cause)
    assert said in found.summary + found.fix["user"]
    if line != "./empty":  # A shell takes that as a script, but execve does not.
        assert subprocess.run(["sh", "-c", line], env={"PATH": "/usr/bin:/bin"}).returncode


@pytest.mark.parametrize("first", ["#!/bin/sh -e", "#!/usr/bin/env -S sh -e", "#! ./inner", ":"])
def test_a_script_is_followed_to_its_interpreter(tmp_path, first):
    script(tmp_path / "inner", "#!/bin/sh\ntouch ran")
    script(tmp_path / "run", f"{first}\ntouch ran")
    found = examined("./run")
    assert causes(found) == set()
    assert found["launch.program it"].summary.endswith("bin/sh")


@pytest.mark.parametrize(
    ("options", "result"),
    [
        (["-march=x86-64-v4", "-mneeded"], {("fail", "program-wrong-cpu")}),
        (["-march=skylake-avx512", "-g"], {("fail", "program-wrong-cpu")}),
        (["-mavx512f", "-frecord-gcc-switches"], {("fail", "program-wrong-cpu")}),
        (["-mavx512f", "-O3"], {("unknown", "program-wrong-cpu")}),
        (["-march=haswell", "-g", "-O3"], set()),
        (["-DCHOOSES", "-g", "-O3"], set()),
    ],
)
@pytest.mark.parametrize("in_library", [False, True])
def test_a_program_for_avx512_on_a_cpu_without(tmp_path, monkeypatch, options, result, in_library):
    """The programs are real. The CPU's flags are a stand-in, so that any x86-64 host will do."""
    if platform.machine() != "x86_64":
        raise RigMissing("needs an x86-64 host")
    monkeypatch.setattr(
        facts, "first_cpu", lambda node: {"flags": "sse4_2 popcnt avx avx2 fma bmi2"}
    )
    source = (
        '#ifdef CHOOSES\n__attribute__((target_clones("avx512f", "default")))\n#endif\n'
        "void add(double *a, double *b) { for (int n = 0; n < 999; n++) a[n] += b[n]; }"
    )
    # As in any large program, the bytes of cpuid occur by chance.
    source += "\nint chance(void) { return 0xa20f; }\n"
    if in_library:
        library = build(tmp_path / "libadd.so", source, *options)
        build(tmp_path / "solver", CALLS.format("chance"), library, "-Wl,-rpath,$ORIGIN")
    else:
        build(tmp_path / "solver", source + MAIN, *options)
    assert causes(examined("./solver")) == result


def test_a_missing_library_is_named_with_who_needs_it_and_where_it_is(tmp_path):
    inner = build(tmp_path / "my libs/libinner.so.2", "int b(void) { return 0; }")
    outer = build(tmp_path / "lib/libouter.so", "int b(void); int a(void) { return b(); }", inner)
    links = ["-Wl,-rpath,$ORIGIN/../lib", f"-Wl,-rpath-link,{inner.parent}"]
    build(tmp_path / "bin/solver", CALLS.format("a"), outer, *links)
    (tmp_path / "link").symlink_to("bin/solver")
    found = fault(examined("./link"))
    assert (found.status, found.cause) == ("fail", "library-missing")
    assert "libouter.so needs libinner.so.2," in found.summary
    assert causes(examined("./link", LD_LIBRARY_PATH=after(printed(found)[0]).decode())) == set()


def test_an_older_library_in_front_is_blamed_and_the_needed_entry_kept(tmp_path):
    new = versioned(tmp_path / "deep/new", "GLIBCXX_3.4.28", "GLIBCXX_3.4.29")
    old = versioned(tmp_path / "deep/old", "GLIBCXX_3.4.28")
    build(tmp_path / "solver", CALLS.format("f2"), new)
    found = fault(examined("./solver", LD_LIBRARY_PATH=f"{old.parent}:{new.parent}"))
    assert found.cause == "library-shadowed"
    assert f"GLIBCXX_3.4.29, which {old} lacks; it works without {old.parent} in" in found.summary
    assert after(printed(found)[0]).decode() == str(new.parent)
    assert fault(examined("./solver", LD_LIBRARY_PATH=old.parent)).cause == "library-mismatch"


def test_a_damaged_library_in_front_is_blamed(tmp_path):
    build(tmp_path / "solver", CALLS.format("f1"), versioned(tmp_path, "V1"), "-Wl,-rpath,$ORIGIN")
    write_tree(tmp_path, {"bad/libcxx.so.6": "not a library"})
    found = fault(examined("./solver", LD_LIBRARY_PATH=tmp_path / "bad"))
    assert (found.cause, printed(found)) == ("library-shadowed", ["unset LD_LIBRARY_PATH"])


def test_a_function_that_is_gone_fails_the_program_but_only_warns_of_a_library(tmp_path):
    both = "int gone(void) { return 0; } int a(void) { return 0; }"
    library = build(tmp_path / "liba.so", both)
    for name in ("gone", "a"):
        build(tmp_path / name, CALLS.format(name), library, "-Wl,-rpath,$ORIGIN")
    build(library, "int gone(void); int unused(void) { return gone(); } int a(void) { return 0; }")
    assert causes(examined("./gone")) == {("fail", "library-mismatch")}
    assert causes(examined("./a")) == {("warn", "library-mismatch")}
    assert [subprocess.run([name]).returncode for name in ("./gone", "./a")] == [127, 0]


def test_a_loader_that_might_run_the_program_is_not_started(tmp_path):
    loader = build(tmp_path / "ld-linux-other.so.1x", MAIN)
    build(tmp_path / "solver", MAIN, f"-Wl,--dynamic-linker={loader}")
    assert causes(examined("./solver")) == {("unknown", "loader-unknown")}


@pytest.mark.parametrize("system", [module_systems.lmod, module_systems.environment_modules])
def test_modules_that_supply_and_that_break(tmp_path, system):
    sw = tmp_path / "deep/sw"
    new = versioned(sw / "new", "GLIBCXX_3.4.28", "GLIBCXX_3.4.29")
    versioned(sw / "old", "GLIBCXX_3.4.28")
    build(sw / "bin/solver", CALLS.format("f2"), new)
    paths = {"cxx/12": "LD_LIBRARY_PATH {}/new", "cxx/8": "LD_LIBRARY_PATH {}/old"}
    paths.update({"viewer/1": "LD_LIBRARY_PATH {}/old", "solver/2": "PATH {}/bin"})
    write_tree(sw / "m", {k: f"#%Module\nprepend-path {v.format(sw)}" for k, v in paths.items()})
    setup = [f"source {system()}/bash", f"export MODULEPATH={sw}/m"]
    rest = '[[launch]]\nrun = "solver"\nstart = false'

    def mended(label, cause):
        report = run_job(tmp_path, *setup, rest=rest, args=["--timeout", "600"])
        assert troubles(report) == {label: ("fail", cause)}
        setup.append(printed(report[label])[0])
        return setup[-1]

    assert mended("launch.program solver", "program-missing") == "module load solver/2"
    assert mended("launch.libraries solver", "library-missing") == "module load cxx/12"
    setup.append("module load viewer")
    assert mended("launch.libraries solver", "library-shadowed") == "module unload viewer/1"
    assert run_job(tmp_path, *setup, rest=rest).verdict == "ready"
    assert not (tmp_path / "ran").exists()


def test_the_fix_for_a_missing_permission_works(tmp_path):
    build(tmp_path / "solver", MAIN).chmod(0o644)
    run(printed(fault(examined("./solver")))[0], tmp_path)
    assert causes(examined("./solver")) == set()


def found_for(*argv):
    context = Context(LiveNode(), Plan({}, ["launch"], ["launch"], seconds=600), "launch", {})
    return program.examine(context, Command("it", argv, ()))


@pytest.mark.parametrize(("compiler", "name"), [("openmpi", "libmpi.so"), ("mpich", "libmpich.so")])
def test_the_mpi_library_is_the_one_behind_a_profiler(tmp_path, compiler, name):
    need_programs(f"mpicc.{compiler}")
    profiler = build(tmp_path / "libtrace.so", "int MPI_Init(void) { return 0; }")
    source = "#include <mpi.h>\nint main(void) { MPI_Init(0, 0); return MPI_Finalize(); }"
    write_tree(tmp_path, {"a.c": source})
    options = ["a.c", "-o", "solver", str(profiler), "-Wl,-rpath,$ORIGIN"]
    subprocess.run([f"mpicc.{compiler}", *options], check=True)
    found = found_for("./solver")
    assert os.path.basename(found.mpi_library).startswith(name)
    assert "libtrace.so" in subprocess.check_output(found.loader).decode()


def test_mpi_that_cannot_be_seen_is_a_doubt(tmp_path):
    build(tmp_path / "inside", "int PMPI_Comm_rank(void) { return 0; }" + MAIN, "-static")
    script(tmp_path / "wrapper", "#!/bin/sh\nexec ./inside")
    assert "linked into" in found_for("./inside").mpi_doubt
    assert "runs shell commands" in found_for("./wrapper").mpi_doubt
    assert found_for(shutil.which("true"))[1:3] == (None, "")
