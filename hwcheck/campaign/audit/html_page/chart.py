"""A plot's geometry: from values to places in an SVG that also stands alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from hwcheck.text import shorten

COLOURS = ("#1a62b3", "#c25a00", "#17753c", "#6a4fb6", "#c0272d", "#0b7f86", "#a3357f", "#596473")
_PREFIXES = ((1e18, "E"), (1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k"))
_MAX_TICKS, _MAX_LEGEND, _MAX_CHARACTERS = 8, 16, 38
_CHARACTER_WIDTH, _LINE_HEIGHT = 7.4, 16


@dataclass
class Scale:
    """An axis. Each tick is a value and its text."""

    title: str
    low: float
    high: float
    ticks: list[tuple[float, str]]
    is_logarithmic: bool = False

    def share(self, value: float) -> float:
        """Returns 0 for the low end and 1 for the high one. What lies beyond stays at the end."""
        ends = (self.low, min(max(value, self.low), self.high), self.high)
        low, value, high = map(math.log, ends) if self.is_logarithmic else ends
        return (value - low) / (high - low) if high > low else 0.5


def linear(title: str, values: Sequence[float]) -> Scale:
    """Returns a scale that holds the values and 0."""
    low, high = min(0, *values), max(0, *values)
    least = (high - low) / 4 if high - low > 1e-200 else 1
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor >= least)
    first = math.floor(low / step)
    steps = [n * step for n in range(first, max(math.ceil(high / step), first + 1) + 1)]
    return Scale(title, steps[0], steps[-1], [(each, _brief(each)) for each in steps])


def logarithmic(title: str, values: Sequence[float], base: int = 10) -> Scale:
    """Returns a scale of whole powers that holds the values, which are above 0."""
    first = math.floor(math.log(min(values), base) + 1e-9)
    last = max(math.ceil(math.log(max(values), base) - 1e-9), first + 1)
    powers = [float(base) ** n for n in range(first, last + 1)]
    marked = powers[:: math.ceil(len(powers) / _MAX_TICKS)]
    if base == 10 and len(powers) <= 3:
        marked = [each * factor for each in powers[:-1] for factor in (1, 2, 5)] + powers[-1:]
    ticks = [(each, _brief(each)) for each in marked]
    return Scale(title, powers[0], powers[-1], ticks, is_logarithmic=True)


def of_labels(title: str, values: Sequence[float]) -> Scale:
    """Returns a scale with a tick at each value that has room for one."""
    low, high = min(values), max(values)
    # Core counts usually double, and would crowd at the left.
    if 1e-30 < 8 * low <= high:
        room = (high / low) ** 0.05
        scale = Scale(f"{title} (logarithmic)", low / room, high * room, [], is_logarithmic=True)
    else:
        scale = Scale(title, low - (high - low) * 0.05, high + (high - low) * 0.05, [])
    for value in sorted(set(values)):
        if not scale.ticks or scale.share(value) - scale.share(scale.ticks[-1][0]) > 0.09:
            scale.ticks.append((value, f"{value:g}" if abs(value) < 1e4 else _brief(value)))
    return scale


def of_names(names: Sequence[str]) -> Scale:
    """Returns a scale from 1 up, with the names if there is room for them and else numbers."""
    are_distinct = all(names) and len(set(names)) == len(names)
    fit = are_distinct and max(map(len, names)) * len(names) <= _MAX_CHARACTERS
    step = math.ceil(len(names) / _MAX_TICKS)
    ticks = [(float(n), name if fit else str(n)) for n, name in enumerate(names, 1)]
    return Scale("configuration", 0.5, len(names) + 0.5, ticks if fit else ticks[::step])


def _brief(value: float) -> str:
    if 1e3 <= value < 1e4 and value % 100:  # 1024
        return f"{value:.4g}"
    size, prefix = next((pair for pair in _PREFIXES if abs(value) >= pair[0]), (1, ""))
    return f"{value / size:.3g}{prefix}"


@dataclass
class Point:
    """A mean. `low` and `high` are the ends of its bar, and `tag` is written beside it."""

    x: float
    y: float
    low: float
    high: float
    trusted: bool
    about: str
    tag: str = ""


@dataclass
class Series:
    name: str
    number: int
    points: list[Point]


@dataclass
class Guide:
    """A dashed line to compare with."""

    name: str
    corners: list[tuple[float, float]]


@dataclass
class Chart:
    title: str
    x: Scale
    y: Scale
    series: list[Series]
    is_joined: bool
    guides: list[Guide] = field(default_factory=list)
    is_large: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.width, self.bottom = (440, 290) if self.is_large else (340, 185)
        self.left, self.right, self.top = 62 if self.y.title else 48, self.width - 12, 34
        self.legend = self._legend()
        self.height = max((y for _, y, _, _ in self.legend), default=self.bottom + 34) + 10

    def across(self, value: float) -> float:
        return round(self.left + self.x.share(value) * (self.right - self.left), 1)

    def up(self, value: float) -> float:
        return round(self.bottom - self.y.share(value) * (self.bottom - self.top), 1)

    def tags(self) -> list[tuple[float, float, str]]:
        """Returns the place and the text of each point's tag that overlaps no earlier one."""
        found: list[tuple[float, float, str]] = []
        for point in (point for series in self.series for point in series.points if point.tag):
            text = shorten(point.tag, 24)
            x, y, width = self.across(point.x) + 8, self.up(point.y) + 4, len(text) * 6
            x = x if x + width < self.width else x - 16 - width
            if all(
                abs(y - other_y) > 11 or x > other_x + len(other) * 6 or other_x > x + width
                for other_x, other_y, other in found
            ):
                found.append((x, y, text))
        return found

    def _legend(self) -> list[tuple[float, float, int | None, str]]:
        """Returns each entry's place, series and text. A guide has no series."""
        named = [(each.number, each.name) for each in self.series if each.name][:_MAX_LEGEND]
        found: list[tuple[float, float, int | None, str]] = []
        x, y = 8.0, self.bottom + 54.0
        for number, name in (*named, *((None, each.name) for each in self.guides)):
            text = shorten(name, int((self.width - 36) / _CHARACTER_WIDTH))
            width = 36 + len(text) * _CHARACTER_WIDTH
            if found and x + width - 16 > self.width:
                x, y = 8, y + _LINE_HEIGHT
            found.append((round(x, 1), y, number, text))
            x += width
        return found
