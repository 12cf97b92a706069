"""A stock node is diagnosed, provisioned and rebooted, and then its counters count.

Each fixture is a stage in the life of one node, and asks for the stage before it.
"""

import json
import re

import pytest

from tests.lab.demo import BORROWED, check_as_alice, lend_checker, provision
from tests.lab.full_node import FullNode

pytestmark = [pytest.mark.slow, pytest.mark.rig]


def check(node, *options, **where):
    done = check_as_alice(node, "--format json", *options, **where)
    assert done.stdout, done.stderr
    (report,) = json.loads(done.stdout)["nodes"]
    return done.returncode, report


def required_causes(report):
    return {
        check["cause"]
        for check in report["checks"]
        if check["required"] and check["status"] in ("fail", "absent")
    }


def changes_by_setup(node):
    done = provision(node, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return int(re.search(r"node\S* +:.* changed=(\d+)", done.stdout)[1]), done.stdout


@pytest.fixture(scope="module")
def node():
    with FullNode() as node:
        yield node


@pytest.fixture(scope="module")
def stock(node):
    lend_checker(node)
    return check(node, checker=BORROWED)


@pytest.fixture(scope="module")
def first_setup(node, stock):
    return changes_by_setup(node)


@pytest.fixture(scope="module")
def rebooted(node, first_setup):
    node.reboot()
    return check(node)


def test_a_stock_node_refuses_its_users_for_one_cause(stock):
    status, report = stock
    assert (status, report["verdict"]) == (1, "not-ready")
    assert required_causes(report) == {"paranoid"}


def test_setup_changes_a_stock_node(first_setup):
    changes, log = first_setup
    assert changes > 0, log


def test_an_ordinary_user_is_ready_after_setup_and_a_reboot(rebooted):
    status, report = rebooted
    assert (status, report["verdict"]) == (0, "ready"), report["checks"]
    assert report["facts"]["user"] == "alice"
    assert any(check["required"] and check["status"] == "pass" for check in report["checks"])


def test_an_event_that_the_pmu_lacks_fails_only_a_spec_that_names_it(node, rebooted):
    _, default = rebooted
    (branches,) = (c for c in default["checks"] if c["id"] == "counters.branches")
    assert (branches["cause"], branches["required"]) == ("event-unknown", False)
    assert default["verdict"] == "ready"

    node.put("/tmp/branches.toml", '[counters]\nevents = ["instructions", "branches"]\n')
    status, report = check(node, "--spec /tmp/branches.toml")
    assert (status, report["verdict"]) == (1, "not-ready")
    assert required_causes(report) == {"event-unknown"}


def test_a_second_setup_changes_nothing(node, rebooted):
    changes, log = changes_by_setup(node)
    assert changes == 0, log
