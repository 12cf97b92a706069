"""The single file, and a bare clone, on real Pythons and in broken surroundings."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.lab.cache import need_programs, need_root
from tests.lab.pythons import python
from tests.support import CHECKOUT, Checked, checked, hwcheck, write_tree

pytestmark = pytest.mark.rig
SPEC = '[job]\nsetup = ["true"]\n[counters]\nevents = ["task-clock"]'
STRAYS = ("inspect", "json", "ctypes", "struct", "zlib", "select", "re", "tomli", "tomllib")


@pytest.fixture(params=["3.6", "3.13"])
def interpreter(request):
    return python(request.param)


@pytest.fixture
def littered(tmp_path, packed):
    """A folder that holds the single file, and files that hide standard modules."""
    for name in STRAYS:
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a stray file ran')")
    return shutil.copy(packed, tmp_path / "checker").parent


def counts(report):
    return report["counters.event task-clock"]["status"] == "pass"


def test_beside_stray_modules(interpreter, littered):
    options = {"cwd": littered, "env": {"PYTHONPATH": str(littered)}}
    assert counts(checked(littered, SPEC, command=[interpreter, "checker"], **options))


def test_run_directly_with_a_wrong_pythonhome(interpreter, littered):
    (littered / "bin").mkdir()
    (littered / "bin/python3").symlink_to(interpreter)
    env = {"PYTHONHOME": "/no/such", "PATH": f"{littered}/bin:{os.defpath}", "LC_ALL": "C"}
    assert hwcheck("-c", "pass", command=[interpreter], env=env).returncode
    assert counts(checked(littered, SPEC, command=["./checker"], cwd=littered, env=env))


@pytest.mark.parametrize("length", [-5, -500, -5000, -500_000, 5000])
def test_a_file_that_was_cut_short_says_so(littered, length):
    checker = littered / "checker"
    checker.write_bytes(checker.read_bytes()[:length])
    result = hwcheck(command=[checker])
    assert (result.returncode, "damaged" in result.stderr) == (3, True)


@pytest.mark.parametrize("python_first", [[], [sys.executable]])
@pytest.mark.parametrize("digits", [b"AB", b"??"])
@pytest.mark.parametrize("share", [0.01, 0.5, 0.99])
def test_one_changed_digit_is_no_verdict(packed, tmp_path, share, digits, python_first):
    whole = bytearray(packed.read_bytes())
    at = int(len(whole) * share)
    whole[at] = digits[whole[at] == digits[0]]
    (tmp_path / "damaged").write_bytes(whole)
    command = [*(python_first or ["sh"]), tmp_path / "damaged"]
    result = hwcheck("--only", "counters", command=command)
    said = " ".join((result.stdout + result.stderr).split())
    assert (result.returncode, "file is damaged" in said, "Traceback" in said) == (3, True, False)


def test_the_file_opens_with_the_licence(packed):
    head = " ".join(word for word in packed.read_text()[:3000].split() if word != "#")
    _, copyright, *terms = (CHECKOUT / "LICENSE").read_text().split("\n\n")
    assert copyright in head
    assert "Includes tomli" in head
    assert " ".join(" ".join(terms).split()) in head


@pytest.mark.parametrize("theirs", ["home", "home/bin", "home/bin/python3"])
def test_root_passes_over_a_python_that_a_user_could_replace(tmp_path, packed, theirs):
    need_root("to give a folder to another user")
    (tmp_path / "home/bin").mkdir(parents=True)
    (tmp_path / "home/bin/python3").write_text("#!/bin/sh\necho theirs")
    (tmp_path / "home/bin/python3").chmod(0o755)
    env = {"PATH": f"{tmp_path}/home/bin:{os.defpath}"}
    assert hwcheck("--version", command=[packed], env=env).stdout == "theirs\n"
    os.chown(tmp_path / theirs, 65534, 65534)
    assert hwcheck("--version", command=[packed], env=env).stdout.startswith("hwcheck ")


def test_a_user_who_owns_the_root_folder_is_not_taken_for_root(tmp_path, packed):
    """As under Apptainer."""
    need_root("to mount a root folder and give it to a user")
    need_programs("unshare", "mount", "chroot")
    script = """
        mount -t tmpfs -o mode=755,uid=4321 none "$1" && cd "$1" && cp "$2" checker || exit
        for name in usr bin lib lib64 etc dev proc; do
            [ ! -d /$name ] || { mkdir $name && mount --rbind /$name $name; } || exit
        done
        chmod a+r checker && exec chroot --userspec=4321:4321 . sh /checker --version
    """
    command = [shutil.which("unshare"), "--mount", "sh", "-c", script, "sh"]
    result = hwcheck(tmp_path, packed, command=command, env={"PATH": "/usr/bin:/bin:/usr/sbin"})
    assert (result.stderr, result.stdout[:8]) == ("", "hwcheck ")


def test_from_standard_input(interpreter, littered, packed):
    command = [interpreter, "-I", "-"]
    assert counts(checked(littered, SPEC, command=command, cwd=littered, input=packed.read_text()))


def test_a_bare_clone_needs_nothing_installed(interpreter):
    command = [interpreter, "-S", "-m", "hwcheck"]
    report = Checked(hwcheck("--node", "--format=json", command=command, cwd=CHECKOUT))
    assert report["counters.kernel"]["status"] == "pass"
    assert not [label for label in report.checks if report.result(label)[1] == "internal-error"]


def test_a_bare_clone_with_no_parser_points_to_pack(tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    command = [python("3.6"), "-S", "-m", "hwcheck"]
    result = hwcheck("--spec", tmp_path / "spec.toml", command=command)
    assert (result.returncode, "hwcheck pack" in result.stderr) == (2, True)


def test_what_3_6_packs_runs_on_another_python(tmp_path, packed):
    old = [python("3.6"), "-m", "hwcheck"]
    assert hwcheck("pack", "-o", tmp_path / "old", command=old).returncode == 0
    assert counts(checked(tmp_path, SPEC, command=[sys.executable, tmp_path / "old"]))


def test_packing_gives_the_same_bytes_each_time_also_from_the_file_itself(tmp_path, packed):
    for number, command in enumerate(([sys.executable, "-m", "hwcheck"], [packed])):
        hwcheck("pack", "-o", tmp_path / str(number), command=command)
        assert (tmp_path / str(number)).read_bytes() == packed.read_bytes()


def test_packing_offline_warns_and_still_writes_a_checker(tmp_path):
    env = {"HWCHECK_CACHE": str(tmp_path), "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)}
    result = hwcheck("pack", "-o", tmp_path / "offline", env=env)
    assert (result.returncode, "only on Python 3.11 and later" in result.stderr) == (0, True)
    assert counts(checked(tmp_path, SPEC, command=[python("3.13"), tmp_path / "offline"]))


def test_the_wheel_packs_with_no_network(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", tmp_path / "site", CHECKOUT], check=True)
    env = {
        "PYTHONPATH": str(tmp_path / "site"),
        "HWCHECK_CACHE": str(tmp_path),
        "PIP_NO_INDEX": "1",
    }
    result = hwcheck(
        "pack", "-o", "checker", command=[tmp_path / "site/bin/hwcheck"], env=env, cwd=tmp_path
    )
    assert (result.returncode, result.stderr) == (0, "")
    assert counts(checked(tmp_path, SPEC, command=[python("3.6"), tmp_path / "checker"]))


@pytest.mark.parametrize("way", ["clone", "single file"])
@pytest.mark.parametrize("words", [["--only=env"], ["plan", "task-clock"]])
def test_all_that_goes_through_srun_fits_its_buffers(packed, tmp_path, way, words):
    """srun is a stand-in that measures its input."""
    (write_tree(tmp_path, {"srun": f"#!/bin/sh\nwc -c >{tmp_path}/sent"}) / "srun").chmod(0o755)
    command = [packed] if way == "single file" else [sys.executable, "-m", "hwcheck"]
    hwcheck(*words, "--via=slurm", command=command, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert 100_000 < int((tmp_path / "sent").read_text()) < 900 * 1024  # srun holds 1 MiB.
