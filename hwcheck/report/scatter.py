"""Robust statistics of measured values. Slow nodes, even many, must not set the standard."""

import math
from bisect import bisect_left
from typing import Iterable, List, NamedTuple, Optional, Sequence

from hwcheck import model
from hwcheck.model import Finding

# The median distance from the centre, times this, is a normal distribution's standard deviation.
_TO_DEVIATION = 1.4826
_DEVIATIONS = 3
# The search starts from this rank, so up to 70% of the nodes may be slow, or up to 30% fast.
_START = 0.7
# No luck makes hardware so much faster than its like. If this rank is, the search starts there.
_HIGH_START, _FAR_AHEAD = 0.9, 0.2


class Norm(NamedTuple):
    """A score is behind if it is more than `margin` below `centre`."""

    centre: float
    deviation: float
    margin: float


def median(values: Iterable[float]) -> float:
    """Returns it without the module statistics, whose import would slow every check."""
    ordered = sorted(values)
    low, high = ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]
    return float(low) if low == high else low / 2 + high / 2


def norm(scores: Sequence[float], least: float, most: Optional[float] = None) -> Norm:
    """Returns the median and the scatter of the scores that are not behind. Higher is better.

    The margin is three standard deviations, but from the share `least` of the centre to `most`.
    """
    ordered = sorted(scores)
    last, deviation, cut = len(ordered) - 1, 0.0, -1
    centre, high = ordered[math.ceil(_START * last)], ordered[int(_HIGH_START * last)]
    if high - centre > _FAR_AHEAD * abs(high):
        centre = high
    for _ in range(20):
        margin = max(least * abs(centre), _DEVIATIONS * deviation)
        if most is not None:
            margin = min(margin, most * abs(centre))
        before, cut = cut, bisect_left(ordered, centre - margin)
        if cut == before:
            break
        kept = ordered[cut:]
        centre = median(kept)
        distances = [abs(score - centre) for score in kept]
        # Slightly slow nodes widen the lower half, and a few fast ones the upper.
        deviation = _TO_DEVIATION * min(median(distances), median(distances[len(kept) // 2 :]))
    return Norm(centre, deviation, margin)


def sign(check: Finding) -> int:
    """Returns what makes a score of its value."""
    return -1 if check.better == model.LOWER else 1


def measurements(check: Finding) -> List[float]:
    return [] if check.value is None else [*(check.repeats or ()), check.value]


def typical(check: Finding) -> float:
    """Returns its value or, from three measurements on, their median."""
    if check.repeats and len(check.repeats) > 1:
        return median(measurements(check))
    return float(check.value or 0)
