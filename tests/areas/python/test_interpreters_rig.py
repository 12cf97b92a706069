"""Real interpreters and venvs, with packages made of a few lines."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from hwcheck.engine.context import Plan
from hwcheck.node import LiveNode
from hwcheck.node.proc import programs
from tests.lab.pythons import python
from tests.printed_fixes import job, printed, run
from tests.support import check_area, checked, findings, write_tree

pytestmark = pytest.mark.rig
SERIES = [f"3.{minor}" for minor in range(6, 14)]
TRIPWIRE = "import posix; posix.mkdir({!r})"


@pytest.fixture
def examine(tmp_path, monkeypatch):
    """Runs the area in this process, in an empty folder and a bare environment."""
    monkeypatch.chdir(tmp_path)

    def examine(executable, env=None, seconds=240, image=False, **table):
        node = LiveNode()
        node.env = {"PATH": os.defpath, "HOME": str(tmp_path / "home"), **(env or {})}
        tables = {"python": {"executable": str(executable), **table}}
        return findings(node, "python", tables, image=image, seconds=seconds)

    return examine


def faults(found):
    return {label: (f.status, f.cause) for label, f in found.items() if f.status != "pass"}


def make_venv(folder, series="3.10"):
    subprocess.run([python(series), "-m", "venv", "--without-pip", folder], check=True)
    return folder / "bin/python", folder / f"lib/python{series}/site-packages"


@pytest.mark.parametrize("series", ["2.7", *SERIES])
def test_each_python_is_healthy_and_names_its_version(examine, series):
    found = examine(python(series), version=series, imports=["json>=2", "os.path", "sys"])
    assert faults(found) == {}
    assert found["python.start"].evidence["version"].startswith(series + ".")
    assert f"{series}/json/__init__.py" in found["python.import json>=2"].evidence["origin"]


@pytest.mark.parametrize("series", SERIES)
@pytest.mark.parametrize("place", [".", "lib"])
def test_strays_are_named_and_never_run(examine, tmp_path, series, place):
    folder, names = tmp_path / place, ("inspect.py", "linecache.py", "json/__init__.py")
    write_tree(folder, dict.fromkeys(names, TRIPWIRE.format(str(tmp_path / "ran"))))
    env = {"PYTHONPATH": str(folder)} if place == "lib" else {}
    found = examine(python(series), env, imports=["pdb", "json"])
    strays = faults(found)
    assert set(strays.values()) == {("fail", "stdlib-shadowed")}
    assert {f"python.shadowing {folder / name}" for name in ("inspect.py", "json")} <= set(strays)
    assert not (tmp_path / "ran").exists()
    for label in strays:
        run(printed(found[label])[0], tmp_path)
    assert faults(examine(python(series), env, imports=["pdb", "json"])) == {}


def test_a_stray_that_python_would_run_as_it_starts_is_not_run(examine, tmp_path):
    write_tree(tmp_path, {"lib/stat.py": TRIPWIRE.format(str(tmp_path / "ran"))})
    found = examine(python("3.8"), {"PYTHONPATH": "lib"}, imports=["json"])
    assert faults(found) == {
        f"python.shadowing {tmp_path}/lib/stat.py": ("fail", "stdlib-shadowed")
    }
    assert not (tmp_path / "ran").exists()


def test_files_that_hide_nothing_raise_no_alarm(examine, tmp_path):
    names = [
        "test.py",
        "sys.py",
        "os.py",
        "json/results.txt",
        "random.py.bak",
        "site.cfg",
        "own.py",
    ]
    write_tree(tmp_path, dict.fromkeys(names, ""))
    assert faults(examine(python("3.10"), imports=["json", "own"])) == {}
    assert not (tmp_path / "__pycache__").exists()


def test_easy_installs_site_file_on_pythonpath_is_no_stray(examine, tmp_path):
    write_tree(tmp_path, {"lib/site.py": "def __boot(): pass"})
    assert faults(examine(python("3.8"), {"PYTHONPATH": "lib"})) == {}


def test_a_seldom_needed_module_fails_only_when_an_import_needs_it(examine, tmp_path):
    write_tree(tmp_path, {"code.py": ""})
    label = f"python.shadowing {tmp_path}/code.py"
    assert faults(examine(python("3.10"), imports=["json"])) == {label: ("warn", "stdlib-shadowed")}
    assert faults(examine(python("3.10"), imports=["pdb"])) == {label: ("fail", "stdlib-shadowed")}


def test_the_folder_that_counts_is_the_scripts(examine, tmp_path):
    write_tree(tmp_path, {"random.py": "", "tmp é/fit.py": "", "tmp é/inspect.py": ""})
    (tmp_path / "link.py").symlink_to("tmp é/fit.py")
    found = examine(python("3.6"), scripts=["link.py"])
    assert list(faults(found)) == [f"python.shadowing {tmp_path}/tmp é/inspect.py"]
    assert faults(examine(python("3.12"), {"PYTHONSAFEPATH": "1"}, scripts=["link.py"])) == {}


@pytest.mark.parametrize(
    ("stray", "path"), [("big.py", ""), ("small.py", ""), ("lib/big.py", "lib")]
)
def test_a_file_that_hides_a_package_or_what_it_needs(examine, tmp_path, stray, path):
    interpreter, packages = make_venv(tmp_path / "venv")
    write_tree(packages, {"big/__init__.py": "import small", "small.py": ""})
    write_tree(tmp_path, {stray: TRIPWIRE.format(str(tmp_path / "ran"))})
    found = examine(interpreter, {"PYTHONPATH": path}, imports=["big"])
    label = f"python.shadowing {tmp_path / stray}"
    assert faults(found) == {label: ("fail", "import-shadowed")}
    assert not (tmp_path / "ran").exists()
    run(printed(found[label])[0], tmp_path)
    assert faults(examine(interpreter, {"PYTHONPATH": path}, imports=["big"])) == {}


@pytest.mark.parametrize(
    ("source", "cause", "said"),
    [
        ("import absent_one", "package-missing", "absent_one"),
        ("raise RuntimeError('no licence')", "import-failed", "RuntimeError: no licence"),
        ("raise SystemExit(0)", "import-failed", "SystemExit"),
        ("import os; os._exit(0)", "import-failed", "exited with status 0"),
        ("import ctypes; ctypes.string_at(0)", "import-failed", "SIGSEGV"),
        ("import os; os.kill(os.getpid(), 4)", "binary-mismatch", "SIGILL"),
        ("import ctypes; ctypes.CDLL('libgone.so.1')", "library-missing", "libgone.so.1"),
        ("__version__ = '0.9'", "package-version", "is 0.9"),
    ],
)
def test_how_an_import_fails(examine, tmp_path, source, cause, said):
    write_tree(tmp_path, {"own.py": source})
    found = examine(python("3.10"), imports=["own>=1", "json"])
    assert faults(found) == {"python.import own>=1": ("fail", cause)}
    assert said in found["python.import own>=1"].summary


def test_a_hung_import_is_unknown_and_the_next_is_still_tried(examine, tmp_path):
    write_tree(tmp_path, {"own.py": "import time; time.sleep(600)"})
    found = examine(python("3.10"), seconds=16, imports=["own", "json"])
    assert faults(found) == {"python.import own": ("unknown", "timeout")}


def test_versions_come_from_metadata_and_are_never_guessed(examine, tmp_path):
    interpreter, packages = make_venv(tmp_path / "venv")
    files = {"a.py": "print('noise', end='')", "b.py": "", "Alpha-2.1.dist-info/RECORD": "a.py,,"}
    write_tree(packages, files)
    found = examine(interpreter, imports=["a>=2", "b>=2"])
    assert faults(found) == {"python.import b>=2": ("unknown", "package-version")}
    assert found["python.import a>=2"].evidence["version"] == "2.1"


def test_a_folder_of_results_is_no_package_and_a_typo_gets_a_hint(examine, tmp_path):
    write_tree(tmp_path, {"plots/a.png": ""})
    found = examine(python("3.10"), imports=["plots", "jsn"])
    assert set(faults(found).values()) == {("fail", "package-missing")}
    assert "did you mean 'json'" in found["python.import jsn"].summary


def test_a_package_that_an_image_lacks_belongs_in_its_recipe(examine):
    found = examine(python("3.10"), image=True, imports=["absent_one>=2"])
    fix = found["python.import absent_one>=2"].fix["user"]
    assert fix.startswith("Install 'absent_one>=2' for ") and "in the image's recipe" in fix


def test_a_folder_of_scripts_does_not_prove_a_package(examine, tmp_path):
    write_tree(tmp_path, {"torch/train.py": ""})
    found = examine(python("3.10"), imports=["torch", "torch.train"])
    assert faults(found) == {"python.import torch": ("unknown", "package-missing")}


def test_scripts_are_compiled_by_the_jobs_python_and_not_run(examine, tmp_path):
    scripts = {
        "new.py": "if (n := 1): open('ran', 'w')",
        "quiet.py": "import subprocess\nsubprocess.run(str(1),\n capture_output=True)",
        "saved.py": "\ufeffx = 'é'\r\n# subprocess.run(x, capture_output=True)\r",
    }
    write_tree(tmp_path, scripts)
    assert faults(examine(python("3.6"), scripts=[*scripts, "gone.py"])) == {
        "python.script new.py": ("fail", "script-invalid"),
        "python.script quiet.py": ("fail", "python-version"),
        "python.script gone.py": ("fail", "script-invalid"),
    }
    assert faults(examine(python("3.8"), scripts=list(scripts))) == {}
    assert not (tmp_path / "ran").exists()


def test_what_is_no_python_blocks_the_imports(examine):
    for program, result in (
        ("true", ("fail", "python-broken")),
        ("py9", ("absent", "python-missing")),
    ):
        assert faults(examine(program, imports=["json"])) == {
            "python.start": result,
            "python.import json": ("blocked", None),
        }


def test_the_default_python_is_too_old_until_a_newer_one_is_named(tmp_path, staged_fault):
    setup = job(f"PATH={python('3.6').parent}:{python('3.10').parent}")
    spec = setup + '[python]\nversion = ">=3.7"\n'
    report = checked(tmp_path, spec, cwd=tmp_path)
    assert report.required_causes == {"python-version"}
    staged_fault("F60", report)
    fixed = f"{spec}executable = {json.dumps(printed(report['python.version'])[-1])}"
    assert checked(tmp_path, fixed, cwd=tmp_path).verdict == "ready"


def test_a_leaked_pythonhome_and_a_stray_are_both_reported(tmp_path):
    write_tree(tmp_path, {"inspect.py": ""})
    setup = [f"export PYTHONHOME={python('3.7').parents[1]}"]
    table = f'[python]\nexecutable = "{python("3.8")}"\nimports = ["json"]'
    report = checked(tmp_path, job(*setup) + table, cwd=tmp_path)
    assert report.required_causes == {"pythonhome-leaked", "stdlib-shadowed"}
    run(printed(report[f"python.shadowing {tmp_path}/inspect.py"])[0], tmp_path)
    setup += printed(report["python.start"])
    assert checked(tmp_path, job(*setup) + table, cwd=tmp_path).verdict == "ready"


def test_a_pythons_own_pythonhome_is_harmless(examine):
    assert faults(examine(python("3.8"), {"PYTHONHOME": str(python("3.8").parents[1])})) == {}


def test_another_pythons_library_on_pythonpath_is_one_fault(examine):
    library = python("3.7").parents[1] / "lib/python3.7"
    found = examine(python("3.10"), {"PYTHONPATH": f"/opt/own:{library}"})
    assert faults(found) == {"python.path": ("fail", "pythonpath-leaked")}
    assert printed(found["python.path"]) == ["export PYTHONPATH=/opt/own"]


@pytest.mark.parametrize("now", [None, "3.12"])
def test_a_venv_whose_python_was_removed_or_upgraded(tmp_path, now):
    interpreter, _ = make_venv(tmp_path / "my venv")
    link = interpreter.with_name("python3.10")
    link.unlink()
    link.symlink_to(python(now) if now else tmp_path / "gone")
    path = f"{python('3.10').parent}:{os.defpath}"
    spec = job(f"PATH={path}", "source 'my venv/bin/activate'") + "[python]"
    report = checked(tmp_path, spec, cwd=tmp_path)
    assert report.required_causes == {"venv-broken"}
    run(printed(report["python.venv"])[0] + " --without-pip", tmp_path, PATH=path)
    assert checked(tmp_path, spec, cwd=tmp_path).required_causes == set()


def test_a_venv_that_was_moved_or_is_overtaken(tmp_path):
    make_venv(tmp_path / "old")
    overtaken = job("source old/bin/activate", f"PATH={python('3.9').parent}:$PATH") + "[python]"
    assert checked(tmp_path, overtaken, cwd=tmp_path).required_causes == {"venv-not-used"}
    (tmp_path / "old").rename(tmp_path / "new")
    report = checked(tmp_path, job("source new/bin/activate") + "[python]", cwd=tmp_path)
    assert report.result("python.venv") == ("fail", "venv-broken")


def test_a_plain_survey_starts_python_once_and_only_warns(tmp_path, monkeypatch):
    started, real = [], programs.run
    monkeypatch.setattr(programs, "run", lambda argv, **k: started.append(argv) or real(argv, **k))
    monkeypatch.chdir(write_tree(tmp_path, {"inspect.py": ""}))
    node, prefix = LiveNode(), python("3.10").parents[1]
    node.env = {"PATH": f"{prefix}/bin", "PYTHONHOME": str(prefix), "PYTHONPATH": "/opt/own"}
    found = check_area(node, Plan({}, ["python"], []), "python", {})
    assert [(f.status, f.cause) for f in found if f.cause] == [("warn", "stdlib-shadowed")]
    assert len(started) == 1

    (tmp_path / "inspect.py").unlink()
    monkeypatch.setattr(sys, "executable", str(python("3.10")))
    node.env = {"PATH": f"{prefix}/bin", "HOME": str(tmp_path)}
    assert [f.status for f in check_area(node, Plan({}, ["python"], []), "python", {})] == ["pass"]
    assert len(started) == 1


@pytest.mark.parametrize("series", ["2.7", "3.6", "3.13"])
@pytest.mark.parametrize("clash", ["raise ImportError('two runtimes')", "os.abort()"])
def test_modules_that_clash_only_in_one_process(examine, tmp_path, series, clash):
    second = f"import os, sys\nif 'first' in sys.modules: {clash}"
    write_tree(tmp_path, {"first.py": "", "second.py": second, "a.py": "", "b.py": ""})
    found = examine(python(series), imports=["first", "second", "json"])
    assert faults(found) == {"python.together": ("fail", "import-failed")}
    assert found["python.together"].summary.startswith("import second fails after first: ")
    assert faults(examine(python(series), imports=["second", "first"])) == {}
    apart = examine(python(series), imports=["first", "second"], scripts=["a.py", "b.py"])
    assert apart["python.together"].status == "warn"


def test_a_zip_file_on_pythonpath_hides_modules_too(examine, tmp_path):
    with zipfile.ZipFile(tmp_path / "lib.zip", "w") as archive:
        for member in ("random.py", "json/__init__.py", "mine/inspect.py", "email/notes.txt"):
            archive.writestr(member, TRIPWIRE.format(str(tmp_path / "ran")))
    (tmp_path / "damaged.zip").write_text("no zip")
    env = {"PYTHONPATH": f"{tmp_path}/lib.zip:{tmp_path}/damaged.zip"}
    found = examine(python("3.10"), env, imports=["json"])
    assert faults(found) == {
        f"python.shadowing {tmp_path}/lib.zip/{name}": ("fail", "stdlib-shadowed")
        for name in ("random.py", "json")
    }
    assert not (tmp_path / "ran").exists()
