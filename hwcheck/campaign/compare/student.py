"""Student's t distribution, which the standard library lacks."""

import functools
import math

_MAX_TERMS, _PRECISION = 100_000, 1e-12


def tail(t: float, freedom: float) -> float:
    """Returns the chance of a value further from 0 than `t`, on either side."""
    x, a = freedom / (freedom + t * t), freedom / 2
    if x < (a + 1) / (a + 2.5):
        return _incomplete_beta(x, a, 0.5)
    return 1 - _incomplete_beta(1 - x, 0.5, a)


@functools.lru_cache(maxsize=None)
def critical(chance: float, freedom: float) -> float:
    """Returns the t whose `tail` is that chance."""
    low, high = 1e-3, 1e15
    while high > low * (1 + 1e-7):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if tail(middle, freedom) > chance else (low, middle)
    return high


def _incomplete_beta(x: float, a: float, b: float) -> float:
    """Returns the regularised function by its power series, which is quick for a small x."""
    if x <= 0:
        return 0.0
    total = term = 1.0
    for n in range(_MAX_TERMS):
        term *= x * (a + b + n) / (a + 1 + n)
        total += term
        if term < _PRECISION * total:
            break
    beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return total / a * math.exp(a * math.log(x) + b * math.log1p(-x) - beta)
