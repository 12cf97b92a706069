"""The five checks for pytest-testinfra."""

import os
import re

from testinfra.host import Host


def test_pmu(host: Host) -> None:
    assert host.file(f"/sys/bus/event_source/devices/{os.environ['PMU']}").exists


def test_paranoid(host: Host) -> None:
    assert host.sysctl("kernel.perf_event_paranoid") <= 2


def test_perf(host: Host) -> None:
    assert "instructions" in host.run_expect([0], "perf stat -e instructions true").stderr


def test_papi(host: Host) -> None:
    assert re.search("PAPI_TOT_INS +0x[0-9a-f]+ +Yes", host.check_output("papi_avail"))


def test_python(host: Host) -> None:
    assert host.check_output("python3 --version").startswith("Python 3")
