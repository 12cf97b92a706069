"""Measures again what was disturbed or looks slow, and sums repeats up."""

import statistics
import time
from typing import Callable, Collection, List, NamedTuple, Optional, Sequence

from hwcheck.areas.performance import busy
from hwcheck.engine.outcome import Measured
from hwcheck.node import Node
from hwcheck.node.performance.kernels import InstructionSet
from hwcheck.node.performance.layout import Layout
from hwcheck.node.performance.team import Run

_MAD_TO_DEVIATION = 1.4826


class Bench(NamedTuple):
    """What all measurements share. After the time `hurry`, nothing gets a third try."""

    node: Node
    layout: Layout
    instructions: InstructionSet
    seconds: float
    hurry: float

    def undisturbed(
        self, measure: Callable[[], Run], suspects: Callable[[Run], Collection[int]]
    ) -> List[Run]:
        """Returns one undisturbed run, or two if the first has suspects. Raises Busy."""
        runs, spoilt = [], []
        while True:
            run = measure()
            disturbance = busy.disturbance(run, self.layout.cores)
            if disturbance:
                spoilt.append(disturbance)
            else:
                runs.append(run)
                if len(runs) == 2 or not suspects(run):
                    return runs
            tries = len(runs) + len(spoilt)
            if tries == 3 or (tries == 2 and time.monotonic() > self.hurry):
                raise busy.Busy(spoilt[-1])


class Figure(NamedTuple):
    value: float
    noise: float

    def measured(self, unit: str, better: Optional[str], conditions: str) -> Measured:
        return Measured(rounded(self.value), unit, better, round(self.noise, 4), conditions)


def figure(samples: Sequence[float], scale: float) -> Figure:
    """Returns the median, times `scale`, and the scatter around it, which outliers do not move."""
    middle = statistics.median(samples)
    deviation = statistics.median(abs(sample - middle) for sample in samples)
    return Figure(middle * scale, _MAD_TO_DEVIATION * deviation / middle)


def rounded(number: float) -> float:
    return float(f"{number:.4g}")


def usual(rates: Collection[float]) -> float:
    """Returns what healthy twins reach: the upper quartile, as a whole socket may be slow."""
    return sorted(rates, reverse=True)[(len(rates) - 1) // 4]
