"""The role kernel inside a rollout, on stand-in nodes. No kernel really boots here."""

import shutil

import pytest

from tests.lab import old_kernel, perfex
from tests.lab.cache import need_programs
from tests.lab.old_node import RELEASE
from tests.roles.kernel.test_rollout import nodes, run  # noqa: F401 (fixtures)
from tests.roles.perfctr.test_patching import with_perfctr

# ruff: noqa: F811 (fixtures)
pytestmark = [pytest.mark.rig, pytest.mark.slow]


def test_a_failed_trial_stops_the_rollout_whatever_it_tolerates(nodes, run):
    need_programs("/usr/bin/python3")
    fleet = good, panics, waiting = nodes(3)
    for node in fleet:
        node.variables["ansible_python_interpreter"] = "/usr/bin/python3"
    (panics / "stand-in/panics").touch()
    variables = {
        "hwcheck_base_target": "container",
        "hwcheck_kernel_reboot_ok": True,
        "hwcheck_kernel_batch": 2,
        "hwcheck_rollout_canaries": 0,
        "hwcheck_rollout_batch": "100%",
        "hwcheck_rollout_max_failures": "100%",
    }
    result = run("setup.yml", fleet, "--tags=kernel", **variables)
    assert not result.ok and result.says("Summary of 3 nodes"), result
    assert result.says("1 changed, not checked: n0 1 failed: n1 1 not reached: n2"), result
    assert result.says("Stopped, because the rebooted node n1 failed"), result
    assert "-hwcheck." in good.release and panics.release == RELEASE and not waiting.boots

    undone = run("undo.yml", fleet, **variables)
    assert undone.ok and undone.says("2 changed, not checked: n[0-1]"), undone
    assert good.release == RELEASE
    assert not any((node / "var/lib/hwcheck-kernel").exists() for node in fleet)


def test_a_perfctr_node_needs_no_python_in_any_of_the_playbooks(nodes, run, tmp_path):
    (node,) = fleet = nodes(1)
    shutil.copy(perfex.programs() / "driver.so", node / "usr/lib")
    (node / "etc/ld.so.preload").write_text("/usr/lib/driver.so\n")
    wanted = {**old_kernel.asking_for(old_kernel.source_rpm(tmp_path)), **with_perfctr()}
    for playbook, outcome in (
        ("setup.yml", "changed, ready"),
        ("verify.yml", "unchanged, ready"),
        ("undo.yml", "changed, not checked"),
    ):
        result = run(playbook, fleet, hwcheck_kernel_reboot_ok=True, **wanted)
        assert result.ok and result.says(f"1 {outcome}: n0"), result
    assert node.release == RELEASE and not (node / "var/lib/hwcheck-perfctr").exists()
