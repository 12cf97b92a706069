import re
import shlex

import pytest
from ClusterShell.NodeSet import NodeSet
from hypothesis import given
from hypothesis import strategies as st

from hwcheck import api, areas
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.nodeset import expand, fold, fold_for_slurm
from hwcheck.report import outliers
from tests.report.fleets import fleet, hostile, node

NAMES = st.from_regex(r"(n|r[12]n|10\.0\.0\.)[019]{0,3}(-ib|\.site\.test)?", fullmatch=True)


@given(st.sets(NAMES, min_size=1, max_size=12))
def test_folding_loses_and_invents_no_name(names):
    assert set(expand(fold(names))) == names == set(NodeSet(fold(names)))
    assert set(expand(fold_for_slurm(names))) == names
    assert not re.search(r"\][^,]", fold_for_slurm(names))


@pytest.mark.parametrize(
    "folded",
    ["n[1-3,7]", "nid[008-012]", "n[9-11]", "gpu1,login,r1n[1-2],r2n[1-2]", "n[1-2].c3.test"],
)
def test_folding_is_as_people_write_it(folded):
    assert fold(expand(folded)) == folded


def test_a_fleet_has_each_cause_once_and_ends_with_whom_to_exclude():
    text = api.render(fleet(112))
    assert text.startswith("NOT READY  112 nodes: 4 not ready, 2 unknown, 106 ready; required: co")
    assert (text.count("\ncounters-busy:"), text.count("\nunreachable:")) == (1, 1)
    assert "4 nodes: nid[00003-00004,00103-00104]" in text
    assert "kernel: 5.3 on nid[00009,00109]; 5.14.21 on the other 108" in text
    assert "CPU: AMD EPYC 7502 there, AMD EPYC 7742 64-Core Processor on the nodes" in text
    assert text.endswith("\n--exclude=nid[00003-00004,00007,00103-00104,00107]\n")


def test_a_healthy_fleet_has_nothing_to_exclude_and_no_odd_ones():
    text = api.render(Report([node("n1"), node("n2")]))
    assert text.startswith("READY ")
    assert "exclude" not in text
    assert "Odd" not in text


@pytest.mark.parametrize(
    "facts, trait",
    [
        ({"kernel": "4"}, "kernel"),
        ({"microcode": "0x1"}, "microcode"),
        ({"counters": 99}, "counter budget"),
        ({"papi": None}, "PAPI"),
        ({"settings": {"governor": "powersave"}}, "governor"),
    ],
)
def test_odd_ones_are_found_within_a_cpu_model_only(facts, trait):
    usual = [node("n1"), node("n2"), node("n4", "silent")]
    (odd,) = outliers.find(Report([*usual, node("n3", **facts)]))
    assert (odd.trait, odd.others[0][1], odd.usual_count) == (trait, ["n3"], 2)
    assert not outliers.find(Report([*usual, node("n3", cpu_model="other", **facts)]))


def test_with_a_tie_no_value_is_called_usual():
    (odd,) = outliers.find(Report([node("n1"), node("n2", kernel="4")]))
    assert (odd.usual, len(odd.others)) == (None, 2)


def test_the_exclude_list_is_fit_for_slurm_and_for_a_shell():
    on_login = Finding("counters.pmu", "unknown", "", required=True, cause="login-node")
    others = [
        NodeReport("login1", "node", {}, [on_login], []),
        NodeReport("i", "image", {}, [], []),
    ]
    excluded = api.exclude(Report([*hostile().nodes, *others, node("n1", "busy"), node("n2")]))
    assert excluded == shlex.quote(excluded) == "n1"


@pytest.mark.parametrize("cause", ["no-allocation", "other-allocation", "not-followed"])
def test_no_node_is_excluded_because_the_job_was_not_tried(cause):
    assert cause in areas.ALL.cause_ids()
    untried = Finding("launch.start", "unknown", "", required=True, cause=cause)
    healthy, busy = node("n1"), node("n2", "busy")
    nodes = [NodeReport(n.name, "node", {}, [*n.checks, untried], []) for n in (healthy, busy)]
    assert (nodes[0].verdict, api.exclude(Report(nodes))) == ("unknown", "n2")


def test_a_node_that_was_reached_as_a_user_is_excluded_by_its_host_name():
    nodes = [node("root@n1", "busy"), node("root@n2", "silent"), node("root@n3")]
    assert api.exclude(Report(nodes)) == "n[1-2]"


def test_in_the_exclude_list_nothing_follows_a_range():
    nodes = [node(name, "busy") for name in ("a1-ib", "a2-ib", "n1", "n2")]
    assert api.exclude(Report(nodes)) == "a1-ib,a2-ib,n[1-2]"
