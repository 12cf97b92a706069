"""The real perfex, the role's workload, and a stand-in for the driver that they need."""

import platform
import shutil
from pathlib import Path

from tests import ledger
from tests.lab.cache import CHECKOUT, RigMissing, cached, need_programs
from tests.lab.debian import run_step
from tests.lab.sources import PAPI_SHA256, perfctr_tree

DRIVER = Path(__file__).with_name("perfctr_driver.c")
LOOP = CHECKOUT / "roles/perfctr/files/loop.c"


def programs():
    """A folder with perfex, hwcheck-perfctr-loop and driver.so."""
    if platform.machine() != "x86_64":
        raise RigMissing("the stand-in for perfctr's driver is for x86-64")
    need_programs("gcc", "make")
    ledger.standing_in("perfctr")

    def build(folder):
        tree = shutil.copytree(perfctr_tree(), folder / "tree")
        for part in (["configure"], ["-Cusr.lib", "libperfctr.a"], ["-Cexamples/perfex"]):
            run_step(["make", "CFLAGS=-O0", *part], cwd=tree)
        shutil.copy(tree / "examples/perfex/perfex", folder)
        run_step(["gcc", "-o", folder / "hwcheck-perfctr-loop", LOOP])
        shared = ["gcc", "-shared", "-fPIC", "-Ilinux/include", "-Iusr.lib"]
        run_step([*shared, "-o", folder / "driver.so", DRIVER, "usr.lib/marshal.c"], cwd=tree)
        shutil.rmtree(tree)

    return cached("perfex", (PAPI_SHA256, DRIVER.read_text(), LOOP.read_text()), build)
