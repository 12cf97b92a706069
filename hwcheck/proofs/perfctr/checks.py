"""The checks of the area `perfctr`, and what each depends on."""

from hwcheck.engine.context import Check

DRIVER = Check("perfctr.driver", "The kernel has perfctr's driver", on_host=True)
DEVICE = Check("perfctr.device", "/dev/perfctr is the driver's device", [DRIVER], on_host=True)
ACCESS = Check("perfctr.access", "This user may open the device", [DEVICE], on_host=True)
PERFEX = Check("perfctr.perfex", "perfex is installed", [DRIVER])
ABI = Check(
    "perfctr.abi",
    "`perfex -i` and the driver understand each other",
    [ACCESS, PERFEX],
    on_host=True,
)
CPU = Check("perfctr.cpu", "The driver knows this processor's counters", [ABI], on_host=True)
INTERRUPTS = Check(
    "perfctr.interrupts", "The driver offers overflow interrupts", [CPU], True, on_host=True
)
LIST = Check("perfctr.list", "`perfex -L` lists events", [CPU], True, on_host=True)
COUNT = Check(
    "perfctr.count",
    "The count of a known loop's instructions is right to 1%",
    [CPU],
    on_host=True,
    intrusive=True,
)
EVENT = Check("perfctr.event", "An event of the spec has a counter", [CPU], on_host=True)
SET = Check("perfctr.set", "A set of the spec fits the counters", [CPU], on_host=True)
