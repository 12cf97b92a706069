import json
import os
import subprocess
import sys

import pytest

from tests.lab import perfex
from tests.lab.cache import CHECKOUT

GATHER = CHECKOUT / "hwcheck/checks/perfctr/gather.sh"


class Verdict:
    def __init__(self, done):
        assert done.stdout, done.stderr
        self.code = done.returncode
        (self.node,) = json.loads(done.stdout)["nodes"]
        self.checks = {(c["id"][8:] + " " + c.get("subject", "")).strip(): c for c in self.required}
        self.causes = {check["cause"] for check in self.required if "cause" in check}

    @property
    def required(self):
        return [check for check in self.node["checks"] if check["required"]]


@pytest.fixture
def gather():
    """What the script prints with the real perfex, over the stand-in driver."""
    programs = perfex.programs()

    def gather(*words, path=programs, **driver):
        env = {f"STAND_IN_{name.upper()}": str(value) for name, value in driver.items()}
        env.update(PATH=f"{path}:{os.defpath}", LD_PRELOAD=str(programs / "driver.so"))
        return subprocess.check_output(["/bin/sh", GATHER, *words], env=env, text=True)

    return gather


@pytest.fixture
def hwcheck():
    def hwcheck(*words, prefix=()):
        command = [*prefix, sys.executable, "-m", "hwcheck", "--format=json", *words]
        return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)

    return hwcheck


@pytest.fixture
def judge(hwcheck, tmp_path):
    def judge(output, spec="", *options):
        (tmp_path / "output").write_bytes(output if isinstance(output, bytes) else output.encode())
        (tmp_path / "spec").write_text(f"[perfctr]\n{spec}")
        files = [f"--perfctr-output={tmp_path}/output", f"--spec={tmp_path}/spec"]
        return Verdict(hwcheck(*files, *options))

    return judge
