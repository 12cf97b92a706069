"""The five checks for ReFrame."""

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import parameter, run_after

CHECKS = {
    "pmu": ("ls -d /sys/bus/event_source/devices/$PMU 2>/dev/null", "event_source"),
    "paranoid": ("cat /proc/sys/kernel/perf_event_paranoid", "^(-1|0|1|2)$"),
    "perf": ("perf stat -e instructions true 2>&1", "instructions"),
    "papi": ("papi_avail", "PAPI_TOT_INS +0x[0-9a-f]+ +Yes"),
    "python": ("python3 --version", "Python 3"),
}


@rfm.simple_test
class Node(rfm.RunOnlyRegressionTest):
    valid_systems = ["*"]  # noqa: RUF012
    valid_prog_environs = ["*"]  # noqa: RUF012
    check = parameter(CHECKS)

    @run_after("init")
    def choose(self) -> None:
        self.executable, expected = CHECKS[self.check]
        self.sanity_patterns = sn.assert_found(expected, self.stdout)
