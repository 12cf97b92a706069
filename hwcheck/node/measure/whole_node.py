"""What a whole node does during a run: its energy, its NUMA counters and its uncore events."""

from typing import Any, Dict

from hwcheck.node.energy.meter import Meter, best_meter
from hwcheck.node.seam import Node
from hwcheck.node.system import numastat

Readings = Dict[str, Any]


def no_readings() -> Readings:
    """Returns that part of a record where nothing was read."""
    return {
        "numastat": {"before": {}, "after": {}},
        "energy": {"joules": {}, "total": None, "lost": {}},
    }


class Watch:
    """The base class, which reads nothing. Call `sample` every `interval` seconds."""

    interval = 10.0

    def start(self) -> None:
        """Returns when the command may start. Raises OSError."""

    def sample(self) -> None:
        pass

    def stop(self, has_failed: bool) -> Readings:
        """Returns its part of the record. Raises OSError."""
        return no_readings()

    def close(self) -> None:
        pass


class OwnWatch(Watch):
    """Reads the energy and the NUMA counters in this process."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._before: Dict[str, Dict[str, int]] = {}
        self._meter = Meter(node, [])

    def start(self) -> None:
        self._before = self._numastat()
        self._meter = best_meter(self._node)
        self.interval = self._meter.interval

    def sample(self) -> None:
        self._meter.sample()

    def stop(self, has_failed: bool) -> Readings:
        meter = self._meter
        meter.sample()
        return {
            "numastat": {"before": self._before, "after": self._numastat()},
            "energy": {
                "route": meter.route,
                "joules": meter.joules(),
                "total": meter.total(),
                "wraps": {tally.counter.name: tally.wraps for tally in meter.tallies},
                "lost": {t.counter.name: t.doubt for t in meter.tallies if t.doubt and not t.error},
            },
        }

    def close(self) -> None:
        self._meter.close()

    def _numastat(self) -> Dict[str, Dict[str, int]]:
        return {f"node{number}": own for number, own in numastat.read(self._node).items()}
