"""The main paths of both roles on stand-in nodes, under the oldest ansible-core that we support."""

import subprocess

import pytest

from tests.lab.pythons import venv
from tests.roles.kernel import test_kept_records, test_rollout, test_verifying
from tests.roles.kernel.test_rollout import nodes, run  # noqa: F401 (fixtures)
from tests.roles.perfctr import test_patching

pytestmark = [pytest.mark.rig, pytest.mark.slow]


@pytest.fixture(autouse=True)
def oldest(monkeypatch):
    program = venv("3.11", "ansible-core>=2.16,<2.17").with_name("ansible-playbook")
    assert "core 2.16" in subprocess.getoutput(f"{program} --version </dev/null")
    monkeypatch.setenv("HWCHECK_ANSIBLE_PLAYBOOK", str(program))


test_rollout_and_undo = test_rollout.test_one_build_serves_every_node_and_undo_removes_it
test_bad_batch = test_rollout.test_a_bad_batch_goes_back_and_stops_the_rollout
test_verdict = test_verifying.test_no_node_is_ready_until_it_runs_the_kernel_that_is_asked_for
test_perfctr_verdict = test_verifying.test_nor_is_a_perfctr_node_that_counts_on_another_kernel
test_kept = test_kept_records.test_the_first_releases_nodes_are_verified_and_undone
test_perfctr = test_patching.test_a_source_rpm_is_patched_and_kept_only_where_perfctr_counts
