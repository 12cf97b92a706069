"""Where to try a tool: the area `counters` has tried every CPU, so one of each kind is enough."""

from hwcheck import TYPE_CHECKING
from hwcheck.node import pmus

if TYPE_CHECKING:
    from hwcheck.node import Node


def one_cpu_of_each(node: "Node") -> "list[int]":
    allowed = set(node.allowed_cpus())
    kinds = [allowed.intersection(pmu.cpus or ()) for pmu in pmus.listed(node)]
    return sorted({min(cpus) for cpus in kinds if cpus}) or [min(allowed)]
