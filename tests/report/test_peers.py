"""Nodes against their peers, and against their own past."""

import json
import random

import jsonschema
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hwcheck import api
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.report import formats, peers
from tests.report.racks import XEON, Machine, causes, check, rack
from tests.support import REPORT_SCHEMA, hwcheck

BEHIND, SUSPECT = "behind-peers", "maybe-behind-peers"


def names(*numbers):
    return [f"nid{n:04}" for n in numbers]


@pytest.fixture
def save(tmp_path):
    def write(report, day):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        report.time = f"2030-01-{day:02}T00:00:00Z"
        path.write_text(api.render(report, "json"))
        return path

    return write


def once(machines, seed=0):
    chance = random.Random(seed)
    return Report([machine.measure(chance) for machine in machines])


def test_of_a_thousand_noisy_nodes_each_slow_one_is_found_and_no_healthy_one():
    """Half of the slow nodes are slow in only one of their ten values."""
    slow = {n: {"speed": 0.9, "slow_in": "bandwidth numa-1" * (n % 2)} for n in range(7, 1000, 25)}
    report, _ = check(rack(600, odd=slow) + rack(400, XEON, 601, slow))
    assert causes(report) == dict.fromkeys(names(*slow), BEHIND)
    assert [node.name for node in report.nodes if node.verdict != "ready"] == names(*slow)


@pytest.mark.parametrize("slow", [range(1, 61, 3), range(1, 37)])
def test_many_slow_nodes_do_not_set_the_standard(slow):
    report, _ = check(rack(60, odd={n: {"speed": 0.9} for n in slow}))
    assert causes(report) == dict.fromkeys(names(*slow), BEHIND)


def test_a_few_fast_nodes_blame_nobody_and_are_named():
    report, _ = check(rack(20, noise=0.005, odd={n: {"speed": 1.2} for n in (1, 2, 3)}))
    assert causes(report) == {}
    assert "Far better than usual: nid[0001-0003]" in " ".join(api.render(report, "text").split())


def test_a_quiet_rack_is_measured_once_and_a_plainly_slow_node_twice():
    _, asked = check(rack(20, noise=0.003, odd={4: {"speed": 0.7}}))
    assert {name: times for name, times in asked.items() if times != 1} == {"nid0004": 2}


@pytest.mark.parametrize(
    "speeds, cause, verdict",
    [
        ([0.5, 1], None, "ready"),
        ([0.5, 1, 0.5], BEHIND, "not-ready"),
        ([0.5, None], SUSPECT, "unknown"),
        ([None], None, "unknown"),
    ],
)
def test_a_suspect_is_blamed_only_if_it_is_slow_again(speeds, cause, verdict):
    report, _ = check(rack(8, noise=0.003, odd={1: {"speed": speeds}}))
    assert (causes(report).get("nid0001"), report.nodes[0].verdict) == (cause, verdict)


def test_a_lost_dimm_or_a_cap_makes_no_kind_and_is_named():
    lost = {"speed": 0.85, "slow_in": "bandwidth", "memory": "220.1 GiB"}
    capped = {"speed": 0.7, "frequency_cap": "1500 MHz", "cmdline": {"iommu": "pt", "idle": "poll"}}
    odd = {**dict.fromkeys(range(1, 7), lost), 7: capped, 8: {"speed": 0.8, "product": "O.E.M."}}
    report, _ = check(rack(30, odd=odd, frequency_cap="2250 MHz", product="R1"))
    assert causes(report) == dict.fromkeys(names(*odd), BEHIND)
    said = [node.find("fleet.peers").summary for node in report.nodes]
    assert said[0].endswith("It differs in memory (220.1 GiB, not 251.5 GiB)")
    assert "frequency_cap (1500 MHz, not 2250 MHz), cmdline.idle (poll, not none)" in said[6]
    assert api.exclude(report) == "nid[0001-0008]"
    jsonschema.Draft7Validator(REPORT_SCHEMA).validate(report.to_json())


@pytest.mark.parametrize("facts", [{"memory": "1007.5 GiB"}, {"product": "R2"}])
def test_other_hardware_with_the_same_cpu_is_a_kind_of_its_own(facts):
    report, _ = check(rack(12, product="R1") + rack(10, first=13, speed=1.2, **facts))
    assert causes(report) == {}


@pytest.mark.parametrize("how", [{"conditions": "AVX2, 8 cores", "speed": 0.5}, {"numa": 1}])
def test_a_node_that_was_measured_otherwise_is_not_ready(how):
    report, _ = check(rack(8, odd={2: how}))
    assert (causes(report), report.verdict) == ({"nid0002": "unlike-peers"}, "unknown")


@pytest.mark.parametrize("size, odd", [(2, 1), (3, 1), (3, 2), (5, 1), (8, 4), (30, 6), (30, 20)])
@pytest.mark.parametrize(
    "how", [{"cores": 8}, {"numa": 1, "conditions": "all", "speed": 0.8, "slow_in": "bandwidth"}]
)
def test_offline_cores_and_other_numa_nodes_hide_no_slow_node(size, odd, how):
    report, _ = check(rack(size, noise=0.003, odd=dict.fromkeys(range(1, odd + 1), how)))
    unfit = [node for node in report.nodes if node.verdict != "ready"]
    assert [node.name for node in unfit] == names(*range(1, odd + 1))
    assert "the whole node has" in unfit[0].find("fleet.peers").summary


def test_nodes_that_are_as_fast_with_other_numa_nodes_are_each_others_peers():
    report, _ = check(rack(12) + rack(6, first=13, numa=8, conditions="AVX2, 4 cores"))
    assert causes(report) == {}


@pytest.mark.parametrize("speed, verdict", [(0.8, "ready"), (0.5, "unknown")])
def test_a_lack_of_huge_pages_is_a_warning_unless_it_cannot_explain_the_latency(speed, verdict):
    report, _ = check(rack(8, odd={2: {"pages": "small", "speed": speed, "slow_in": "latency"}}))
    assert (causes(report), report.verdict) == ({"nid0002": "unlike-peers"}, verdict)


def test_too_few_peers_is_said_and_only_a_gross_fault_is_blamed():
    report, _ = check(rack(3, odd={1: {"speed": 0.97}}) + rack(1, XEON, 4))
    assert (set(causes(report).values()), report.verdict) == ({"too-few-peers"}, "ready")
    assert "too-few-peers: too few nodes of this hardware" in api.render(report, "text")
    report, _ = check(rack(2, odd={1: {"speed": 0.25}}))
    assert causes(report) == {"nid0001": BEHIND, "nid0002": "too-few-peers"}


@pytest.mark.parametrize("size", [2, 3, 4])
def test_among_few_a_node_that_lost_a_channel_is_not_ready(size):
    report, _ = check(rack(size, noise=0.003, odd={1: {"speed": 0.875, "slow_in": "bandwidth"}}))
    assert [node.verdict for node in report.nodes] == ["unknown"] + ["ready"] * (size - 1)


def test_among_few_one_lucky_measurement_blames_nobody():
    report, _ = check(rack(3, noise=0.003, odd={1: {"speed": [1.3, 1]}}))
    assert report.verdict == "ready"


@pytest.mark.parametrize("size, slow", [(3, 2), (4, 3), (8, 6), (40, 34)])
def test_most_of_a_rack_is_found_if_it_is_far_behind(size, slow):
    odd = {n: {"speed": 0.6} for n in range(1, slow + 1)}
    report, _ = check(rack(size, odd=odd))
    assert [name for name, cause in causes(report).items() if cause == BEHIND] == names(*odd)


def test_nodes_of_every_speed_do_not_widen_the_margin_without_end():
    report, _ = check(rack(30, noise=0.003, odd={n: {"speed": 1 - n / 100} for n in range(31)}))
    assert {causes(report).get(name) for name in names(*range(27, 31))} == {BEHIND}


def test_chips_that_differ_for_good_are_not_blamed_and_slow_nodes_are():
    slow = {n: {"speed": 0.9} for n in range(7, 1000, 25)}
    chips = {"noise": 0.002, "spread": 0.02}
    report, _ = check(rack(600, odd=slow, **chips) + rack(400, XEON, 601, slow, **chips))
    unfit = {node.name for node in report.nodes if node.verdict != "ready"}
    assert unfit >= set(names(*slow))
    assert len(unfit) <= len(slow) + 1


def test_a_small_lag_is_a_warning_unless_more_speaks_against_the_node():
    small = {"speed": 0.94, "slow_in": "socket-0"}
    odd = {1: small, 2: {**small, "memory": "235.7 GiB"}, 3: {"speed": 0.94}}
    report, _ = check(rack(12, noise=0.001, odd=odd))
    assert causes(report) == {"nid0001": "trails-peers", "nid0002": BEHIND, "nid0003": BEHIND}
    assert api.exclude(report) == "nid[0002-0003]"
    assert 'class="chip warn"' in api.render(report, "html")
    assert causes(check(rack(20, noise=0.001, odd=odd))[0]) == dict.fromkeys(names(*odd), BEHIND)


def test_a_fault_that_only_the_second_measurement_shows_is_kept():
    class Miscomputing(Machine):
        def measure(self, chance):
            is_first, node = len(self.speeds) > 1, super().measure(chance)
            status, cause = ("pass", None) if is_first else ("fail", "wrong-result")
            node.checks.append(
                Finding("performance.kernels", status, "", required=True, cause=cause)
            )
            return node

    report, _ = check([*rack(6, noise=0), Miscomputing("nid0007", speed=[0.96, None], noise=0)])
    assert api.exclude(report) == "nid0007"


def test_a_waiver_holds_and_outlives_a_merge(save):
    report, _ = check(rack(6, waived={BEHIND: "old rack"}, odd={1: {"speed": 0.5}}))
    for each in (report, api.load(save(report, 1), save(once(rack(1, first=9)), 2))):
        assert (each.verdict, each.nodes[0].find("fleet.peers").waived) == ("ready", "old rack")


def test_merged_reports_are_judged_and_a_later_one_settles_a_suspect(save):
    machines = rack(8, noise=0.003, odd={1: {"speed": 0.8}, 2: {"speed": [0.8, 1]}})
    files = [save(once([machine]), 1) for machine in machines]
    for same in (files, files + files):
        assert causes(api.load(*same)) == dict.fromkeys(names(1, 2), SUSPECT)
    retry, _ = check(machines[:2])
    for later in (retry, once(machines[:2])):
        merged = api.load(save(api.load(*files), 1), save(later, 2))
        assert causes(merged) == {"nid0001": BEHIND}


def test_a_mended_node_is_cleared_and_one_that_was_not_measured_again_is_not(save):
    report, _ = check(rack(8, noise=0.003, odd={1: {"speed": 0.8}}))
    before = save(report, 1)
    survey = once(rack(1))
    survey.nodes[0].checks = [Finding("counters.pmu", "pass", "", required=True)]
    survey.nodes[0].required = ["counters"]
    assert causes(api.load(before, save(survey, 2))) == {"nid0001": BEHIND}
    assert api.load(before, save(once(rack(1, speed=[None])), 2)).verdict == "unknown"
    assert api.load(before, save(once(rack(1, noise=0.003)), 2)).verdict == "ready"


NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-3, 3)


@settings(max_examples=60)
@given(st.lists(st.tuples(NUMBERS, st.lists(NUMBERS, max_size=3)), min_size=1, max_size=12))
@example([(5e-324, [])] * 6)
def test_any_numbers_are_judged_shown_and_compared(values):
    def report(pairs):
        about = {"required": True, "unit": "<b>", "better": "lower", "subject": "<b>"}
        findings = (
            Finding("commands.command", "pass", "", value=value, repeats=repeats, **about)
            for value, repeats in pairs
        )
        return Report([NodeReport(f"n{n}", "node", {}, [f], []) for n, f in enumerate(findings)])

    judged = report(values)
    peers.judge(judged.nodes)
    shown = {name: api.render(judged, name) for name in formats.FORMATS}
    json.loads(shown["json"], parse_constant=pytest.fail)
    assert "in <b>" not in shown["html"]
    assert api.diff(judged, judged) == []
    api.diff(judged, report(values[::-1]))


def drift(old, new):
    return {c.name: c for c in api.diff(old, new) if c.kind == "value"}


def test_diff_shows_drift_beyond_the_noise_only():
    before = once(rack(300), seed=1)
    assert api.diff(before, once(rack(300), seed=2)) == []
    slow = {n: {"speed": 0.7, "slow_in": "latency numa-0"} for n in range(1, 100)}
    (change,) = drift(before, once(rack(300, odd=slow), seed=2)).values()
    assert (change.name, change.nodes) == ("performance.latency numa-0", names(*slow))


def test_diff_sees_a_whole_rack_slow_down_by_less_than_one_nodes_noise():
    found = drift(once(rack(50)), once(rack(50, speed=0.92, slow_in="flops socket-0"), seed=1))
    assert list(found) == ["performance.flops socket-0"]


def test_diff_of_one_node_heeds_its_noise_the_tolerance_and_the_conditions(save):
    def measured(speed, noise=None, **options):
        report = once([Machine("n", speed=speed, slow_in="bandwidth numa-0", noise=0, **options)])
        report.nodes[0].checks[0].noise = noise
        return report

    assert drift(measured(1), measured(0.96)) == drift(measured(1), measured(0.9, 0.04)) == {}
    files = save(measured(1), 1), save(measured(0.9), 2)
    result = hwcheck("diff", *files)
    assert result.returncode == 1
    assert "performance.bandwidth numa-0: 42 GB/s -> 37.8 GB/s (-10%) on n" in result.stdout
    assert hwcheck("diff", *files, "--tolerance", "15").returncode == 0
    other = drift(measured(1), measured(1, conditions="8 cores"))["performance.flops socket-0"]
    assert other.new == "36 GFLOP/s with 8 cores"


def test_one_nodes_text_lists_its_values():
    text = api.render(once(rack(1, noise=0)))
    assert "\n  performance.bandwidth: 42 GB/s (numa-0), 42 GB/s (numa-1)\n" in text


def test_ctrl_c_during_a_second_measurement_keeps_the_report():
    class Interrupting(Machine):
        def measure(self, chance):
            if len(self.speeds) == 1:
                raise KeyboardInterrupt
            return super().measure(chance)

    with pytest.raises(api.Interrupted) as stopped:
        check([*rack(6), Interrupting("nid0007", speed=[0.5, 0.5])])
    assert causes(stopped.value.report) == {"nid0007": SUSPECT}
