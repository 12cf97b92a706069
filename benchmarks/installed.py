"""The package as pip leaves it. A checkout may have no bytecode, and compile at every start."""

import compileall
import shutil
from pathlib import Path

from tests.lab.cache import CHECKOUT


def install(folder: Path) -> Path:
    """`python -m hwcheck` runs it from this folder."""
    shutil.copytree(CHECKOUT / "hwcheck", folder / "hwcheck")
    compileall.compile_dir(folder, quiet=1)
    return folder
