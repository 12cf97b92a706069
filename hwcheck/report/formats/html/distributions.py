"""Lays out a histogram for each series of values, in percent of the plot's width and height."""

import math
from collections import Counter
from typing import NamedTuple

from hwcheck.model import Report
from hwcheck.nodeset import brief
from hwcheck.report import scatter, series
from hwcheck.text import amount

_BINS, _MAX_ROWS, _MAX_NAMED = 60, 64, 5
_TONES = {series.BEHIND: "fail", series.SUSPECT: "unknown", series.TRAILING: "warn"}


class Bar(NamedTuple):
    left: float
    width: float
    height: float
    tone: str
    title: str


class Outlier(NamedTuple):
    name: str
    value: str
    tone: str


class Row(NamedTuple):
    """`centre` and `limit` are places. `more` has the outliers that are not named one by one."""

    label: str
    conditions: str | None
    usual: str
    bars: list[Bar]
    centre: float
    limit: float | None
    outliers: list[Outlier]
    more: str


class Plot(NamedTuple):
    """The series of one check, on one axis. `ticks` has each one's place and text."""

    title: str
    better: str | None
    rows: list[Row]
    left_out: int
    ticks: list[tuple[float, str]]


def of(report: Report) -> list[tuple[series.Kind, list[Plot]]]:
    kinds = series.kinds(report.nodes) if len(report.nodes) > 1 else []
    return [(kind, [_plot(*group) for group in kind.by_check().items()]) for kind in kinds]


class _Axis:
    def __init__(self, values: list[float]) -> None:
        low, high = (max(-1e300, min(end, 1e300)) for end in (min(values), max(values)))
        room = max(high - low, abs(high) / 50, 1e-9) / 25
        self._low, self._span = low - room, high - low + 2 * room

    def place(self, value: float) -> float:
        return round(max(0, min((value - self._low) / self._span * 100, 99.99)), 2)

    def ticks(self) -> list[tuple[float, str]]:
        power = 10 ** math.floor(math.log10(self._span / 6))
        step = next(power * n for n in (1, 2, 5, 10) if self._span / (power * n) <= 6)
        first = math.ceil(self._low / step)
        values = (n * step for n in range(first, first + 7))
        return [(self.place(v), amount(v, digits=6)) for v in values if 2 < self.place(v) < 98]


def _plot(title: str, group: list[series.Series]) -> Plot:
    shown = group[:_MAX_ROWS]
    ends = [end(each.values) for each in shown for end in (min, max)]
    axis = _Axis(ends + [each.limit for each in shown if each.is_judged])
    sample = group[0].sample
    rows = [_row(each, axis) for each in shown]
    unit = f" in {sample.unit}" if sample.unit else ""
    return Plot(title + unit, sample.better, rows, len(group) - len(shown), axis.ticks())


def _row(each: series.Series, axis: _Axis) -> Row:
    lagging = [lag for lag in each.lagging() if lag[2] != series.FINE]
    lagging.sort(key=lambda lag: -each.lag(scatter.typical(lag[1])))
    tone_of = {node: _TONES[standing] for node, _, standing in lagging}
    bins: dict[tuple[int, str], list[str]] = {}
    for (node, _), value in zip(each.members, each.values, strict=True):
        key = int(axis.place(value) * _BINS / 100), tone_of.get(node, "")
        bins.setdefault(key, []).append(node.name)
    counts = Counter({key: len(names) for key, names in bins.items()})
    tallest = max(counts.values())
    bars = [
        Bar(
            round(number * 100 / _BINS, 2),
            round(90 / _BINS, 2),
            # By the square root, so that one node still shows beside thousands.
            round(max(100 * math.sqrt(count / tallest), 20 if tone else 5), 1),
            tone,
            f"{count}: {brief(bins[number, tone])}" if count <= 50 else f"{count} nodes",
        )
        for (number, tone), count in counts.most_common()
    ]
    named = [
        Outlier(node.name, amount(scatter.typical(check)), tone_of[node])
        for node, check, _ in lagging[:_MAX_NAMED]
    ]
    return Row(
        each.sample.subject or "",
        each.sample.conditions,
        amount(each.centre, each.sample.unit),
        bars,
        axis.place(each.centre),
        axis.place(each.limit) if each.is_judged else None,
        named,
        brief([node.name for node, _, _ in lagging[_MAX_NAMED:]], 120),
    )
