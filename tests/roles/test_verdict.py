"""What the role verify makes of a report."""

import json

import pytest

from plugins.action.hwcheck_verify import judge


@pytest.mark.parametrize("spec", [None, {"source": "/etc/hwcheck/hwcheck.toml"}])
def test_ready_without_a_spec_comes_with_a_warning(spec):
    report = {"nodes": [{"verdict": "ready", "checks": [], "spec": spec}]}
    result = judge({"rc": 0, "stdout": json.dumps(report)}, strict=False)
    assert not result["failed"]
    assert ("warnings" in result) == (spec is None)
