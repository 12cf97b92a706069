"""Installed from an sdist's wheel or from a git URL, it works with no checkout in reach."""

import json
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from hwcheck import __version__
from tests.install.support import published
from tests.lab.container import Container
from tests.lab.debian import run_step
from tests.lab.pythons import python
from tests.roles.running import environment, play
from tests.support import Checked, hwcheck

pytestmark = [pytest.mark.rig, pytest.mark.slow]
NO_PACKAGES = {f"hwcheck_{role}_enabled": False for role in ("perf", "papi", "sysstat")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return published(tmp_path_factory.mktemp("published") / "hwcheck")


@pytest.fixture(scope="module")
def wheels(repository, tmp_path_factory):
    """Ours, built from the sdist, and those that it depends on."""
    folder = tmp_path_factory.mktemp("wheels")
    run_step(["hatchling", "build", "--target=sdist", "-d", folder / "sdist"], cwd=repository)
    (sdist,) = folder.glob("sdist/*.tar.gz")
    run_step([sys.executable, "-m", "pip", "wheel", "--no-cache-dir", "-w", folder, sdist])
    return folder


@pytest.fixture(scope="module")
def node():
    with Container() as running:
        yield running


def pip_install(folder, interpreter, *what):
    run_step([interpreter, "-m", "venv", "--without-pip", folder / "env"])
    pip = [sys.executable, "-m", "pip", "--python", folder / "env/bin/python"]
    run_step([*pip, "install", "--no-compile", *what])
    return folder / "env/bin"


def assert_the_playbooks_work(node, **where):
    inventory = node.inventory(**NO_PACKAGES)
    assert play("hwcheck.node.setup", inventory, **where).said("software-ready")
    assert node.run("hwcheck --version").stdout == f"hwcheck {__version__}\n"
    play("hwcheck.node.undo", inventory, **where)
    assert node.run("command -v hwcheck", check=False).stdout == ""


def test_the_wheel_has_all_that_runs_and_both_licences(repository, wheels):
    with zipfile.ZipFile(wheels / f"hwcheck-{__version__}-py3-none-any.whl") as wheel:
        held = {name.removeprefix("ansible_collections/hwcheck/node/") for name in wheel.namelist()}
        metadata = wheel.read(f"hwcheck-{__version__}.dist-info/METADATA").decode()
    parts = ["hwcheck", "inventory", "meta", "playbooks", "plugins", "roles", "LICENSE"]
    assert set(run_step(["git", "ls-files", *parts], cwd=repository).splitlines()) <= held
    assert "hwcheck/packing/tomli/LICENSE" in held
    assert "License-Expression: MIT" in metadata


def test_the_collections_tarball_has_its_licence_and_nothing_for_developers(repository, tmp_path):
    run_step(["ansible-galaxy", "collection", "build", repository], cwd=tmp_path, env=environment())
    with tarfile.open(tmp_path / f"hwcheck-node-{__version__}.tar.gz") as archive:
        top = {name.partition("/")[0] for name in archive.getnames()}
        about = json.load(archive.extractfile("MANIFEST.json"))["collection_info"]
    assert about["license"] == ["MIT"]
    assert {"LICENSE", "hwcheck", "roles"} <= top
    assert not top & {"tests", "benchmarks", ".git", ".ci"}


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip(source, repository, wheels, node, tmp_path):
    if source == "wheel":
        tools = pip_install(tmp_path, sys.executable, "--no-index", "-f", wheels, "hwcheck")
    else:  # On the oldest Python that pyproject.toml admits.
        tools = pip_install(tmp_path, python("3.10"), f"git+file://{repository}")
    # With no index and no cache, tomli can only come from the installed package.
    alone = {"PYTHONPATH": "", "PIP_NO_INDEX": "1", "HWCHECK_CACHE": str(tmp_path / "none")}
    where = {"command": [tools / "hwcheck"], "cwd": tmp_path, "env": alone}
    report = Checked(hwcheck("--node", "--format=json", "-o", "page.html", **where))
    assert report.report["version"] == __version__
    assert "internal-error" not in json.dumps(report.report)
    assert "counters.access" in (tmp_path / "page.html").read_text()

    assert hwcheck("pack", "-o", "hwcheck.run", **where).stderr == ""
    (tmp_path / "spec.toml").write_text("env.set = ['PATH']")
    subprocess.run([python("3.6"), "hwcheck.run", "--spec=spec.toml"], cwd=tmp_path, check=True)

    assert_the_playbooks_work(node, program=tools / "ansible-playbook", cwd=tmp_path, env=alone)


def test_galaxy_from_a_git_url(repository, node, tmp_path):
    env = {"ANSIBLE_COLLECTIONS_PATH": str(tmp_path / "collections")}
    source = shutil.copytree(repository, tmp_path / "hwcheck.git")
    install = ["ansible-galaxy", "collection", "install", f"git+file://{source}"]
    run_step(install, cwd=tmp_path, env=environment(**env))
    shutil.rmtree(source)
    assert_the_playbooks_work(node, cwd=tmp_path, env=env)
