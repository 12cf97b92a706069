"""Neither ruff nor mypy can target Python 3.6, so the node side is run on a real one."""

import subprocess

import pytest

from tests.lab.pythons import python, venv
from tests.support import CHECKOUT

pytestmark = pytest.mark.rig
NODE_SIDE_TESTS = (
    "tests/node",
    "tests/spec",
    "tests/shell",
    "tests/areas",
    "tests/engine",
    "tests/drafts",
    "tests/cli",
    "tests/campaign",
)

IMPORT_EVERYTHING = """
import runpy, sys
try:
    runpy.run_path(sys.argv.pop(1))
except SystemExit:
    pass
for path in sys.meta_path[0].files:
    if path.endswith(".py") and not path.endswith("__main__.py"):
        __import__(path[:-3].replace("/__init__", "").replace("/", "."))
"""


def test_all_that_the_single_file_holds_imports_with_the_standard_library_alone(packed):
    command = [python("3.6"), "-I", "-S", "-c", IMPORT_EVERYTHING, packed, "--version"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.rerun
def test_the_node_sides_tests_pass():
    old = venv("3.6", "pytest", "hypothesis", "jsonschema", "tomli==1.2.3", "PyYAML")
    options = [
        "-q",
        "-p",
        "no:cacheprovider",
        "--ignore-glob=*_rig.py",
        "-m",
        "not rig and not slow",
    ]
    result = subprocess.run(
        [old, "-m", "pytest", *options, *NODE_SIDE_TESTS],
        cwd=CHECKOUT,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
