"""The list of areas."""

from importlib import import_module

from hwcheck.engine import peers, promises, reach  # noqa: F401 - they declare checks of no area
from hwcheck.engine.area import Areas
from hwcheck.proofs.env import hazards

# In the order in which they run: an area comes after those that it needs.
# The value says whether a plain survey, with no spec and no --only, includes it.
IN_PLAIN_SURVEY = {
    "job": True,
    "counters": True,
    "papi": True,
    "perf": True,
    "perfctr": True,
    "energy": True,
    "uncore": True,
    "metrics": False,
    "pcp": True,
    "sysstat": True,
    "system": True,
    "boot": True,
    "performance": False,
    "modules": False,
    "env": True,
    "python": True,
    "craypat": True,
    "cms": True,
    "files": False,
    "launch": False,
    "commands": False,
}
NAMES = tuple(IN_PLAIN_SURVEY)
ALL = Areas(
    __name__,
    IN_PLAIN_SURVEY,
    load=lambda name: import_module(f"{__name__}.{name}").AREA,
    before_each=hazards.for_area,
)
