"""Whether two means differ by more than their noise, alone and among many."""

import math
from typing import List, NamedTuple, Optional, Sequence, Tuple

from hwcheck.campaign.audit.spread import Spread
from hwcheck.campaign.compare import student

# Below this a mean is taken for 0, so that no square of a ratio overflows.
SMALLEST = 1e-50


class _Mean(NamedTuple):
    """`variance` is that of the mean itself."""

    value: float
    variance: float
    runs: int


class Test:
    """Welch's test of two means, each of two runs or more."""

    def __init__(self, old: Spread, new: Spread, tolerance: float, is_count: bool) -> None:
        step = min(_last_digit(end) for each in (old, new) for end in (each.min, each.max))
        before, after = (_mean(each, step, is_count) for each in (old, new))
        self._old, self._new = _no_steadier(before, after), _no_steadier(after, before)
        variance = self._old.variance + self._new.variance
        # The test asks about a ratio of 1, and the interval about those near the one found.
        found = new.mean / old.mean if abs(old.mean) > SMALLEST else 1
        self._freedom = min(self._freedom_at(1), self._freedom_at(found))
        self._difference, self._allowed = new.mean - old.mean, tolerance * abs(old.mean)
        self._least_ratio = 0.0 if min(old.min, new.min) >= 0 else -math.inf
        self.chance = student.tail(self._difference / math.sqrt(variance), self._freedom)

    def _freedom_at(self, ratio: float) -> float:
        """Returns Welch's degrees of freedom for new less `ratio` times old."""
        share = self._new.variance / (self._new.variance + ratio**2 * self._old.variance)
        inverse = share**2 / (self._new.runs - 1) + (1 - share) ** 2 / (self._old.runs - 1)
        # Rounded down, so that few critical values need working out.
        return math.floor(10 / inverse + 1e-6) / 10

    def differs(self, level: float) -> bool:
        """Returns whether the means are further apart than both the noise and the tolerance."""
        return self.chance < level and abs(self._difference) > self._allowed

    def interval(self, level: float) -> Optional[Tuple[float, float]]:
        """Returns Fieller's interval of new over old, or None if old may well be 0."""
        old, new, t = self._old, self._new, student.critical(level, self._freedom)
        if abs(old.value) <= t * math.sqrt(old.variance):
            return None
        ratio, squared = new.value / old.value, (t / old.value) ** 2
        room = 1 - squared * old.variance
        half = math.sqrt(squared * (new.variance * room + ratio**2 * old.variance))
        return max((ratio - half) / room, self._least_ratio), (ratio + half) / room

    def chance_to_exceed_tolerance(self) -> float:
        """Returns how often values that scatter so would split into means that far apart.

        With nothing changed, the scatter of all the values together is independent of the test.
        """
        sides = (self._old, self._new)
        weight, freedom = sum(1 / each.runs for each in sides), sum(each.runs - 1 for each in sides)
        within = sum(each.variance * each.runs * (each.runs - 1) for each in sides)
        left = within + (self._difference**2 - self._allowed**2) / weight
        if left <= 0:
            return 0.0
        return student.tail(self._allowed / math.sqrt(left / freedom * weight), freedom)


def _mean(spread: Spread, step: float, is_count: bool) -> _Mean:
    # Three page faults against four may be chance, however well each repeats.
    variance = max((spread.stdev or 0) ** 2, 1 if is_count else 0) / spread.runs
    # Runs that all say 3 s may have taken 3.4 s, and more of them do not help.
    rounding = step**2 / 12 if spread.min == spread.max else 0
    return _Mean(spread.mean, max(variance, rounding, SMALLEST**2), spread.runs)


def _no_steadier(own: _Mean, other: _Mean) -> _Mean:
    """Returns the side with fewer runs as noisy as the other: a few runs may agree by luck."""
    if own.runs >= other.runs:
        return own
    scale = min(abs(own.value / other.value), 10) ** 2 if abs(other.value) > SMALLEST else 1
    return own._replace(variance=max(own.variance, scale * other.variance * other.runs / own.runs))


def _last_digit(value: float) -> float:
    """Returns 0.01 for 3.25, and 1 for a whole number."""
    digits, _, exponent = f"{value:.15g}".partition("e")
    return min(1.0, 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2])))


def level_for(tests: Sequence[Test], budget: float) -> float:
    """Returns the level for each test at which any false report has the chance `budget`.

    This is Holm's method, except that a test takes no more of the budget than it could spend: a
    figure that is far steadier than the tolerance cannot be reported by chance.
    """
    left = [(test.chance_to_exceed_tolerance(), test) for test in tests]
    left.sort(key=lambda pair: pair[0])
    while True:
        level = _share([need for need, _ in left], budget)
        rest = [pair for pair in left if not pair[1].differs(level)]
        if len(rest) == len(left):
            return level
        left = rest


def _share(rising_needs: List[float], budget: float) -> float:
    """Returns the most that each may take, when those that need less leave theirs to the rest."""
    unspent = budget
    for place, need in enumerate(rising_needs):
        even = unspent / (len(rising_needs) - place)
        if need > even:
            return even
        unspent -= need
    return budget
