import os

import pytest
from hypothesis import HealthCheck, settings

from tests.lab.cache import RigMissing

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """A missing rig is a skip at home. In CI any skip fails, unless it is for real hardware."""
    report = yield
    in_ci = os.environ.get("CI", "").lower() in ("1", "true")
    if call.excinfo and call.excinfo.errisinstance(RigMissing) and not in_ci:
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] or 0, str(call.excinfo.value))
    elif report.skipped and in_ci and not item.get_closest_marker("hardware"):
        report.outcome = "failed"
        report.longrepr = f"only tests of real hardware may be skipped in CI: {report.longrepr}"
    return report
