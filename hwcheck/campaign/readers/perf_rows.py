"""Adds up the rows of one `perf stat`, in whichever format they came."""

import re

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import roles
from hwcheck.campaign.measurement import JOULES, Count
from hwcheck.campaign.readers.base import Unreadable, limit, number

if TYPE_CHECKING:
    from hwcheck.campaign.measurement import Measurement

_GROUPING = "[.,'\u2019 \u00a0\u202f\u2009\u066c]"
DIGITS = rf"-?[0-9]+(?:(?:{_GROUPING}|\u066b)[0-9]+)*"
# Groups have three digits, or two in India and four in China. perf's fractions have 2, 6 or 9.
_LOCALISED = re.compile(
    rf"(-?[0-9]+|-?[0-9]{{1,4}}(?P<mark>{_GROUPING})(?:[0-9]{{2,4}}(?P=mark))*[0-9]{{3,4}})"
    r"(?:(?!(?P=mark))[.,\u066b]([0-9]{1,2}|[0-9]{5,9}))?"
)
_SECONDS_IN = {"msec": 1e-3, "ms": 1e-3, "ns": 1e-9, "": 1e-9}


def localised(text: str) -> float:
    """A count in any locale. perf prints no fraction of three digits, so 162.032 is whole."""
    match = _LOCALISED.fullmatch(text)
    if not match:
        raise Unreadable(f"perf prints no number such as '{text[:40]}'")
    return number(re.sub(_GROUPING, "", match.group(1)) + "." + (match.group(3) or ""))


def decimal(text: str) -> float:
    """A number that is not grouped."""
    if not re.fullmatch(r"-?[0-9]+(?:[.,\u066b][0-9]+)?", text):
        raise Unreadable(f"perf prints no number such as '{text[:40]}'")
    return number(re.sub("[,\u066b]", ".", text))


class Rows:
    """A row is one event at one time in one place, such as a socket."""

    def __init__(self, run: "Measurement") -> None:
        self.run = run
        self.time = ""
        self._now: "dict[tuple[str, str], int]" = {}
        self._first: "tuple[str, str] | None" = None
        self._latest = ""
        self._shares: "dict[str, list[float]]" = {}
        self._runtime: "dict[str, float]" = {}
        self._interval: "dict[str, float]" = {}

    def is_another_run(self, time: str, place: str, event: str) -> bool:
        if time and self.time:
            return float(time) < float(self.time)
        if self._first and bool(time) != bool(self.time):
            return True
        return self._first == (event, place)

    def add(
        self,
        event: str,
        value: "float | str",
        unit: str,
        time: str = "",
        place: str = "",
        percent: "float | None" = None,
        runtime: float = 0,
    ) -> None:
        """`value` is perf's words where it has none."""
        if time != self.time:
            number(time or "0")  # It refuses one that no float can hold.
            self._end_interval()
            self.time = time
        self._first = self._first or (event, place)
        # The same event in two groups is two measurements of one thing, not to be added.
        turn = self._now[event, place] = self._now.get((event, place), 0) + 1
        name = self._latest = event if turn == 1 else f"{event}#{turn}"
        count = self.run.counters.get(name)
        if count is None:
            count = self.run.counters[name] = Count(None, JOULES if unit == "Joules" else unit)
            self._shares[name] = [0, 0]
        limit(self._now)
        limit(self.run.counters)
        if place:
            known = count.parts.get(place)
            count.parts[place] = known if isinstance(value, str) else (known or 0) + value
            limit(count.parts)
        if isinstance(value, str):
            count.why = value.strip("<>")
            # An interval in which the program slept is not counted either, but at 100%.
            if percent != 0:
                return
        else:
            count.value = (count.value or 0) + value
            count.wraps += count.unit == JOULES and value < 0
            self._interval[name] = self._interval.get(name, 0) + value
            self._runtime[name] = self._runtime.get(name, 0) + runtime
        self._shares[name][0] += 100 if percent is None else percent
        self._shares[name][1] += 1

    def amend_share(self, percent: float) -> None:
        """perf puts the share after an event's last line of figures."""
        if self._latest:
            self._shares[self._latest][0] += percent - 100

    def _end_interval(self) -> None:
        for name, value in self._interval.items() if self.time else ():
            series = self.run.counters[name].series
            if not series:
                series.update(samples=0, first=value, min=value, max=value)
            series.update(samples=series["samples"] + 1, last=value)
            series.update(min=min(series["min"], value), max=max(series["max"], value))
        self._interval, self._now = {}, {}

    def finish(self) -> None:
        self._end_interval()
        run = self.run
        for name, count in run.counters.items():
            percents, rows = self._shares[name]
            count.running = round(percents / rows / 100, 6) if rows else 0
            if count.value is None:
                continue
            count.value, count.why = round(count.value, 6), ""
            role = roles.Name(name).role
            if role == "cpu-time" and count.unit in _SECONDS_IN:
                run.cpu_seconds = count.value * _SECONDS_IN[count.unit]
            elif role == "duration" and not self.time:
                run.seconds = run.seconds or count.value / 1e9
            # The run time of an energy event is the sum of its sockets'.
            elif count.unit == JOULES and self._runtime[name] >= 5e8 and not self.time:
                count.watts = count.value / self._runtime[name] * 1e9
        run.seconds = float(self.time) if self.time else run.seconds
        run.joules = self._joules()

    def _joules(self) -> "float | None":
        by_domain = {
            roles.energy_domain(name): count.value
            for name, count in self.run.counters.items()
            if count.unit == JOULES and count.value is not None
        }
        if "package" in by_domain:
            return by_domain["package"] + by_domain.get("dram", 0)
        return by_domain.get("psys")
