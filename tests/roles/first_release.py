"""Release 0.1.0 from this clone's history, to write undo records as it did."""

import subprocess

from tests.lab.cache import CHECKOUT, RigMissing, cached, need_programs
from tests.lab.debian import run_step

COMMIT = "157c07f"


def first_release():
    """The folder of its files."""
    need_programs("git")

    def build(folder):
        archive = subprocess.run(["git", "archive", COMMIT], cwd=CHECKOUT, capture_output=True)
        if archive.returncode:
            raise RigMissing(f"this clone lacks the commit {COMMIT}: fetch its whole history")
        run_step(["tar", "--extract", "--directory", folder], input=archive.stdout)

    return cached("first-release", COMMIT, build)
