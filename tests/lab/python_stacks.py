"""Real numpy and pandas, in the places where sites and users put them."""

import shutil
import subprocess

from tests.lab.cache import cached, need_programs
from tests.lab.pythons import python

VERSION = "3.10"
# What cray-python/3.10.10 holds, and a numpy that its pandas cannot work with.
SITE_STACK = ("numpy==1.23.5", "pandas==1.5.3")
NEWER_NUMPY = "numpy==2.0.2"


def _pip(interpreter, *args):
    options = ["--quiet", "--disable-pip-version-check", "--only-binary", ":all:"]
    subprocess.run([interpreter, "-s", "-m", "pip", *args, *options], check=True)


def wheels():
    """A folder of wheels, so that a test can run pip without a network."""

    def build(folder):
        for requirements in (SITE_STACK, [NEWER_NUMPY]):
            _pip(python(VERSION), "download", "--dest", folder, *requirements)

    return cached("wheels", (VERSION, SITE_STACK, NEWER_NUMPY), build)


def offline_pip():
    """Variables that make pip install from `wheels` alone."""
    return {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels()), "PIP_NO_COMPILE": "0"}


def module_python():
    """The prefix of a Python that is no venv and has its own numpy and pandas, as a module's."""
    base = python(VERSION).resolve()
    library = f"lib/python{VERSION}"

    def build(folder):
        (folder / "bin").mkdir()
        (folder / library / "site-packages").mkdir(parents=True)
        shutil.copy(base, folder / "bin" / "python3")
        for entry in (base.parents[1] / library).iterdir():
            if entry.name != "site-packages":
                (folder / library / entry.name).symlink_to(entry)
        interpreter = folder / "bin" / "python3"
        subprocess.run([interpreter, "-s", "-m", "ensurepip"], check=True, capture_output=True)
        _pip(interpreter, "install", "--no-compile", "--no-index", "-f", wheels(), *SITE_STACK)
        subprocess.run([interpreter, "-s", "-c", "import pandas"], check=True)  # compiles

    return cached("module-python", (str(base), SITE_STACK), build)


def conda_environment():
    need_programs("micromamba")
    packages = ("python=3.12", "numpy", "pandas")

    def build(folder):
        create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", folder / "env", *packages], check=True)

    return cached("conda-stack", packages, build) / "env"
