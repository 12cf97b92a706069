"""Every way to start hwcheck tells the one version."""

import sys

import pytest

from hwcheck import __version__
from hwcheck.cli import COMMANDS
from tests.support import hwcheck

SAID = (0, f"hwcheck {__version__}\n", "")


def said(result):
    return result.returncode, result.stdout, result.stderr


@pytest.mark.parametrize("before", ["--node", *COMMANDS])
def test_after_any_command(before, packed):
    assert said(hwcheck(before, "--version", command=[sys.executable, packed])) == SAID


def test_from_a_clone_and_from_the_single_file(packed):
    assert said(hwcheck("--version")) == SAID
    assert said(hwcheck("--version", command=[packed])) == SAID
    piped = hwcheck("--version", command=[sys.executable, "-I", "-"], input=packed.read_text())
    assert said(piped) == SAID


def test_the_words_that_other_tools_have_taught():
    assert hwcheck("help", "plan").stdout.startswith("Usage: hwcheck plan")
    assert "--version" in hwcheck("help").stdout
    assert "did you mean '--version'?" in hwcheck("version").stderr
