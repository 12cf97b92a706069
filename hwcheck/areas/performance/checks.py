"""The checks of the area `performance`."""

from hwcheck.engine.context import Check

KERNELS = Check(
    "performance.kernels",
    "There is tuned machine code for this CPU, and none of it computed a wrong result",
    optional=True,
    on_host=True,
    intrusive=True,
)
IDLE = Check(
    "performance.idle",
    "Nothing else used or limited the CPUs while they were measured",
    [KERNELS],
    optional=True,
    on_host=True,
)


def _measured(name: str, proves: str) -> Check:
    return Check(f"performance.{name}", proves, [IDLE], on_host=True, intrusive=True)


COVERAGE = _measured("coverage", "Every core of the node was measured")
BANDWIDTH = _measured(
    "bandwidth", "A NUMA node's memory bandwidth (STREAM triad) keeps up with others like it"
)
LATENCY = _measured("latency", "A NUMA node's memory latency is close to that of others like it")
FLOPS = _measured("flops", "Each core's double-precision FLOP/s keep up with others like it")
CLOCK = _measured("clock", "The cores' clock under full load was measured")
THROTTLING = _measured("throttling", "The cores are not held back under full load")
POWER = _measured("power", "A package's power under full load was measured")
