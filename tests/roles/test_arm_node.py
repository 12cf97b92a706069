"""The whole loop on a node with an emulated PMU: diagnose, mend, reboot, prove, undo."""

import json

import pytest

from tests.lab.cache import CHECKOUT
from tests.lab.debian import run_step
from tests.lab.full_node import FullNode
from tests.roles.running import play

pytestmark = [pytest.mark.rig, pytest.mark.slow]

NEEDS = """
counters.features = ["kernel-mode"]
papi.events = ["PAPI_TOT_INS"]
system.hugepages = "never"
"""
FAILING = "not-ready", {"paranoid", "hugepages"}


def check(node, *words):
    done = node.run(" ".join([*words, "--node --format json"]), user="alice")
    (report,) = json.loads(done.stdout)["nodes"]
    required = [check for check in report["checks"] if check["required"]]
    return report["verdict"], {check["cause"] for check in required if check["status"] == "fail"}


def test_the_checkers_own_advice_mends_the_node_and_undo_breaks_it_again(tmp_path):
    run_step(["python3", "-m", "hwcheck", "pack", "-o", tmp_path / "hwcheck"], cwd=CHECKOUT)
    with FullNode() as node:
        node.put("/srv/hwcheck", tmp_path / "hwcheck", 0o755)
        node.put("/srv/needs.toml", NEEDS)
        probe = "/srv/hwcheck --spec /srv/needs.toml"
        assert check(node, probe) == FAILING

        advice = tmp_path / "advice.yml"
        advice.write_text(node.run(f"{probe} --node --format ansible", user="alice").stdout)
        assert play("setup.yml", node.inventory, "-i", advice).said("msg: ready")

        node.reboot()
        assert check(node, probe) == ("ready", set())
        assert check(node, "hwcheck") == ("ready", set())
        counted = node.run("papi_command_line PAPI_TOT_INS", user="alice").stdout
        assert int(counted.partition("PAPI_TOT_INS :")[2].split()[0]) > 1_000_000
        assert play("setup.yml", node.inventory, "-i", advice).changed == 0

        play("undo.yml", node.inventory)
        assert check(node, probe) == FAILING
