"""Builds each rig once, outside the checkout, and says what to do when one cannot be had."""

import fcntl
import hashlib
import os
import shutil
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("HWCHECK_CACHE") or Path.home() / ".cache" / "hwcheck")


class RigMissing(Exception):
    """This machine lacks what a rig needs. It skips a test, except in CI, where it fails it."""


def need_programs(*names):
    missing = [name for name in names if not shutil.which(name)]
    if missing:
        raise RigMissing(f"not installed: {', '.join(missing)} (.ci/install installs them)")


def need_root(why):
    if os.geteuid() != 0:
        raise RigMissing(f"needs root: {why}")


def cached(name, recipe, build):
    """The folder that `build(folder)` filled. A changed `recipe` builds it afresh."""
    key = hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]
    folder = CACHE / "rigs" / f"{name}-{key}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    complete = folder / ".complete"
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists():
            # Built in place, since virtual environments cannot be moved.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            complete.touch()
    return folder
