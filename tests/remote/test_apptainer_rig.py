"""Real images under conda-forge's Apptainer, run by an ordinary user in a user namespace."""

import contextlib
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.lab.cache import need_programs, need_root
from tests.lab.container import root_tarball
from tests.lab.debian import run_step
from tests.remote.support import Fleet
from tests.support import hwcheck

pytestmark = [pytest.mark.rig, pytest.mark.slow]
NOBODY = 65534
HANGS = "sleep 6001"


@pytest.fixture(scope="module")
def folder(public_folder):
    """Apptainer is installed here, since that user cannot reach the cache of rigs."""
    need_programs("micromamba")
    need_root("to unpack an image and become another user")
    root = public_folder / "apptainer"
    tree = root / "tree"
    tree.mkdir(parents=True)
    create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
    run_step([*create, "--prefix", root / "env", "apptainer"])
    run_step(["tar", "--extract", "--exclude=./dev/*", "--file", root_tarball(), "-C", tree])
    (tree / "opt/mark").write_text("the image's")
    (tree / "opt/hung").write_text(f"#!/bin/sh\nexec {HANGS}\n")
    (tree / "opt/hung").chmod(0o755)
    (root / "home").mkdir()
    shutil.chown(root / "home", NOBODY)
    yield root
    shutil.rmtree(root)


@pytest.fixture
def check(folder, packed):
    def run(image, spec, *args):
        home = folder / "home"
        (home / "spec.toml").write_text(spec)
        env = {"PATH": f"/usr/bin:/bin:{folder}/env/bin", "HOME": str(home), "MARK": "the caller's"}
        options = [f"--image={folder / image}", "--spec=spec.toml", "--format=json", *args]
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        fleet = Fleet(hwcheck(*options, command=[packed], env=env, cwd=home, **user))
        return fleet.ends[str(folder / image)]

    return run


def needs(path):
    return f"[[files]]\npath = '{path}'\n"


def test_a_folder_is_checked_without_the_callers_environment(check):
    spec = "job.setup = ['test -z \"$MARK\"']\n" + needs("/opt/mark")
    assert check("tree", spec) == "software-ready"


def test_the_callers_files_are_not_taken_for_the_images(check, folder):
    for path in ("spec.toml", folder / "home/spec.toml"):
        assert check("tree", needs(path)) == "not-ready file-missing"


def test_a_sif_file(check, folder):
    build = ["apptainer", "build", "--mksquashfs-args=-noI -noD -noF"]
    env = {"PATH": f"/usr/bin:/bin:{folder}/env/bin", "HOME": str(folder), "TMPDIR": str(folder)}
    subprocess.run([*build, "image.sif", "tree"], cwd=folder, env=env, check=True)
    # Mounting it takes /dev/fuse, which not every machine opens to users.
    assert check("image.sif", needs("/opt/mark"), "--engine-args=--unsquash") == "software-ready"


def test_no_image_and_no_python(check):
    assert check("missing.sif", needs("/opt/mark")) == "unknown unreachable"
    assert check("tree", needs("/opt/mark"), "--python=/no/such") == "unknown no-python"


def test_a_container_that_hangs_is_ended(check):
    options = ["--python=/opt/hung", "--timeout=15"]
    assert check("tree", needs("/opt/mark"), *options) == "unknown slow-node"
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            assert path.read_bytes().split(b"\0")[:2] != HANGS.encode().split()
