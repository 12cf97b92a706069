"""A finding's value, from a judge to a saved report and a gauge."""

import json

import pytest

from hwcheck import api
from hwcheck.engine import causes, verdict
from hwcheck.engine.context import to_finding
from hwcheck.engine.outcome import Measured, failed, passed
from hwcheck.errors import InputError
from hwcheck.model import HIGHER, NodeReport, Report

MEASURED = Measured(41.5, "GB/s", HIGHER, 0.01, "AVX2, 8 cores")


def saved(tmp_path, **changes):
    findings = [
        to_finding("performance.bandwidth", passed("fast").with_value(MEASURED), "numa-0", True),
        to_finding("commands.output", passed("none").with_value(Measured(0, "")), None, True),
        to_finding("system.load", passed("idle"), None, True),
    ]
    data = Report([NodeReport("n1", "node", {}, findings, ["performance"])]).to_json()
    data["nodes"][0]["checks"][0].update(changes)
    (tmp_path / "r.json").write_text(json.dumps(data))
    return tmp_path / "r.json"


def test_a_value_is_saved_and_loaded(tmp_path):
    full, zero, none = api.load(saved(tmp_path)).nodes[0].checks
    assert (full.value, full.unit, full.better, full.noise, full.conditions) == MEASURED
    assert (zero.to_json()["value"], zero.to_json()["unit"]) == (0, "")
    assert not set(Measured._fields) & set(none.to_json())


def test_each_value_is_a_gauge(tmp_path):
    lines = api.render(api.load(saved(tmp_path)), "prometheus").splitlines()
    assert [line for line in lines if line.startswith("hwcheck_value")] == [
        'hwcheck_value{node="n1",check="performance.bandwidth",subject="numa-0",unit="GB/s"} 41.5',
        'hwcheck_value{node="n1",check="commands.output",subject="",unit=""} 0',
    ]


@pytest.mark.parametrize(
    "key, bad",
    [
        *(("value", bad) for bad in ("1", True, float("nan"), float("inf"), 10**400)),
        *(("unit", None), ("better", "up"), ("noise", -1), ("conditions", 3)),
    ],
)
def test_a_bad_value_is_refused(tmp_path, key, bad):
    with pytest.raises(InputError, match=f"'{key}'"):
        api.load(saved(tmp_path, **{key: bad}))


def test_a_fault_keeps_its_value_as_a_warning():
    assert failed(causes.TIMEOUT, "slow").with_value(MEASURED).as_warning().measured == MEASURED


def test_a_login_nodes_value_is_dropped():
    finding = to_finding("performance.bandwidth", passed("").with_value(MEASURED), None, True)
    finding.on_host = True
    verdict._discount_login_node([finding], "login1")
    assert not set(Measured._fields) & set(finding.to_json())
