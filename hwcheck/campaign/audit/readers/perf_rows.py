"""Adds up the rows of one `perf stat`, in whichever format they came."""

import math
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Tuple, Union

from hwcheck.campaign import causes, event_meanings
from hwcheck.campaign.audit.readers.base import Found, Unreadable, limit, notice, number
from hwcheck.campaign.causes import LINE_UNREAD, REPEATS_SUMMED, UNDERSTOOD
from hwcheck.campaign.measurement import JOULES, Count, Format, Measurement
from hwcheck.engine.outcome import failed, warned

PERF_STAT = Format("perf-stat", "perf-stat")
_GROUPING = "[.,'\u2019 \u00a0\u202f\u2009\u066c]"
DIGITS = rf"-?[0-9]+(?:(?:{_GROUPING}|\u066b)[0-9]+)*"
NO_VALUE = "<not (?:counted|supported)>"
# A socket, die, core or NUMA node, which its number of CPUs follows.
AGGREGATE = r"[SN]\d+(?:-[A-Z]+\d+)*"
# Groups have three digits, or two in India and four in China. perf's fractions have 2, 6 or 9.
_LOCALISED = re.compile(
    rf"(-?[0-9]+|-?[0-9]{{1,4}}(?P<mark>{_GROUPING})(?:[0-9]{{2,4}}(?P=mark))*[0-9]{{3,4}})"
    r"(?:(?!(?P=mark))[.,\u066b]([0-9]{1,2}|[0-9]{5,9}))?"
)
_SOFTWARE = re.compile(r"(?:(?:page-|minor-|major-)?faults|slots|r[0-9a-f]{2,16})(?::\w+)?")


class PerfRow(NamedTuple):
    """One event at one time in one place, such as a socket.

    value    perf's words where it has none
    percent  the share of the time for which the event had a counter
    runtime  that time in nanoseconds, or 0
    error    the standard error of the mean of the repeats, in percent of the value
    rate     the value for each second of CPU time, as perf works it out
    """

    line: int
    event: str
    value: Union[float, str]
    unit: str
    time: str = ""
    place: str = ""
    percent: Optional[float] = None
    runtime: float = 0
    error: Optional[float] = None
    rate: Optional[float] = None


def localised(text: str) -> float:
    """Returns a count in any locale.

    perf prints no fraction of three digits, so 162.032 is whole.
    """
    match = _LOCALISED.fullmatch(text)
    if not match:
        raise Unreadable(f"perf prints no number such as '{text[:40]}'")
    return number(re.sub(_GROUPING, "", match.group(1)) + "." + (match.group(3) or ""))


def decimal(text: str) -> float:
    """Returns a number that is not grouped."""
    if not re.fullmatch(r"-?[0-9]+(?:[.,\u066b][0-9]+)?", text):
        raise Unreadable(f"perf prints no number such as '{text[:40]}'")
    return number(re.sub("[,\u066b]", ".", text))


def value_of(text: str, read: Callable[[str], float]) -> Union[float, str]:
    return text if text.startswith("<") else read(text)


def rate_in(figure: str) -> Optional[float]:
    """Returns the events a second, if the figure beside a count is a rate."""
    rate = re.match(r"(\d{1,9}(?:[.,]\d{1,9})?).([KMG]?/sec|GHz)", figure)
    scales = {"/": 1, "K": 1e3, "M": 1e6, "G": 1e9}
    return decimal(rate.group(1)) * scales[rate.group(2)[0]] if rate else None


def is_well_known(event: str) -> bool:
    return bool(event_meanings.Name(event).role or _SOFTWARE.fullmatch(event))


def is_thread(place: str) -> bool:
    return bool(re.search(r"-\d+$", place))


def in_milliseconds(row: PerfRow, has_fraction: bool) -> PerfRow:
    """Returns the row, with a clock in msec.

    Where it has no unit, old perf means ms and new perf ns.
    """
    if "-clock" not in row.event or event_meanings.Name(row.event).role != "cpu-time":
        return row
    if row.unit not in ("", "ns", "ms"):
        return row
    if isinstance(row.value, str):
        return row._replace(unit="msec")
    # A clock counts for as long as it runs, and perf gives that time in ns.
    is_large = row.value > row.runtime / 1000 if row.runtime else not has_fraction
    is_ns = row.unit == "ns" or (not row.unit and is_large)
    return row._replace(value=row.value / 1e6 if is_ns else row.value, unit="msec")


class Totals:
    def __init__(self, run: Measurement) -> None:
        self.run = run
        self.time = self.first_time = ""
        self.intervals = 0
        self._first_line = self._last_line = 0
        self._step = self._rated_seconds = 0.0
        self._now: Dict[Tuple[str, str], int] = {}
        self._shares: Dict[str, List[float]] = {}
        self._runtime: Dict[str, float] = {}
        self._errors: Dict[str, float] = {}
        self._interval: Dict[str, float] = {}
        self._expected: Dict[Tuple[str, str], int] = {}

    def add(self, row: PerfRow) -> None:
        if row.time != self.time:
            self._start_interval(row.time)
        self._first_line, self._last_line = self._first_line or row.line, row.line
        # The same event in two groups is two measurements of one thing, not to be added.
        turn = self._now[row.event, row.place] = self._now.get((row.event, row.place), 0) + 1
        name = row.event if turn == 1 else f"{row.event}#{turn}"
        count = self.run.counters.get(name)
        if count is None:
            unit = JOULES if row.unit == "Joules" else row.unit
            count = self.run.counters[name] = Count(None, unit)
            self._shares[name] = [0, 0]
        limit(self._now)
        limit(self.run.counters)
        value, place = row.value, row.place
        if place:
            known = count.parts.get(place)
            count.parts[place] = known if isinstance(value, str) else (known or 0) + value
            limit(count.parts)
        if isinstance(value, str):
            count.why = value.strip("<>")
            # An interval in which the program slept is not counted either, but at 100%.
            if row.percent != 0:
                return
        else:
            count.value = (count.value or 0) + value
            count.wraps += count.unit == JOULES and value < 0
            self._interval[name] = self._interval.get(name, 0) + value
            self._runtime[name] = self._runtime.get(name, 0) + row.runtime
            # perf works out no spread for a place or an interval, whatever it prints.
            if row.error is not None and not (place or row.time):
                self._errors[name] = row.error / 100
                self._rated_seconds = value / row.rate if row.rate else self._rated_seconds
        self._shares[name][0] += 100 if row.percent is None else row.percent
        self._shares[name][1] += 1

    def _start_interval(self, time: str) -> None:
        number(time)  # It refuses one that no float can hold.
        if self.time:
            self._end_interval(is_last=False)
            self._step = max(self._step, float(time) - float(self.time))
        self.time, self.first_time = time, self.first_time or time
        self.intervals += 1

    def _end_interval(self, is_last: bool) -> None:
        for name, value in self._interval.items():
            series = self.run.counters[name].series
            if not series:
                series.update(samples=0, first=value, min=value, max=value)
            series.update(samples=series["samples"] + 1, last=value)
            series.update(min=min(series["min"], value), max=max(series["max"], value))
        if self._now != self._expected:
            self._compare_rows(is_last)
        self._interval, self._now = {}, {}

    def _compare_rows(self, is_last: bool) -> None:
        """Flags an interval whose rows differ from the first's, apart from idle threads."""
        now = {key: rows for key, rows in self._now.items() if not is_thread(key[1])}
        if self.intervals == 1:
            self._expected = now
            return
        odd = sorted(set(now.items()) ^ set(self._expected.items()))
        if not odd:
            return
        if is_last and all(rows <= self._expected.get(key, 0) for key, rows in now.items()):
            outcome = warned(causes.CUT_OFF, f"the last interval lacks {odd[0][0][0]}")
            notice(self.run, causes.COMPLETE, outcome)
        else:
            where = f"the interval that ends at line {self._last_line}"
            summary = f"{where} differs from the first in its rows of {odd[0][0][0]}"
            notice(self.run, UNDERSTOOD, failed(LINE_UNREAD, summary), "intervals")

    def finish(self) -> Found:
        run = self.run
        if self.time:
            self._end_interval(is_last=True)
            run.seconds = float(self.time)
        if self.intervals > 2 and float(self.first_time) > 2.5 * self._step:
            summary = f"the intervals before {float(self.first_time):g} s are missing"
            notice(run, causes.COMPLETE, warned(causes.CUT_OFF, summary))
        for name, count in run.counters.items():
            percents, rows = self._shares[name]
            count.running = round(percents / rows / 100, 6) if rows else 0
            if count.value is not None:
                count.value, count.why = round(count.value, 6), ""
                self._describe(name, count, count.value)
        if self._has_summed_repeats():
            summary = "the counts grew with each repeat, as a running sum does"
            notice(run, UNDERSTOOD, failed(REPEATS_SUMMED, summary), "repeats")
        run.joules = event_meanings.joules(run.counters)
        return Found(run, self._first_line, self._last_line, bool(self.time))

    def _describe(self, name: str, count: Count, value: float) -> None:
        run, role = self.run, event_meanings.Name(name).role
        if name in self._errors:
            count.stdev = abs(value) * self._errors[name] * math.sqrt(run.repeats)
        if role == "cpu-time" and count.unit == "msec":
            run.cpu_seconds = value * 1e-3
        elif role == "duration" and run.seconds is None:
            run.seconds = value / 1e9
            run.seconds_stdev = None if count.stdev is None else count.stdev / 1e9
        # The run time of an energy event is the sum of its sockets'.
        elif count.unit == JOULES and self._runtime[name] >= 5e8 and not self.time:
            count.watts = value / self._runtime[name] * 1e9

    def _has_summed_repeats(self) -> bool:
        """Returns whether perf failed to clear its counts between repeats, as 6.3 does."""
        run = self.run
        errors = [error for name, error in self._errors.items() if run.counters[name].value]
        if not errors:
            return False
        if run.repeats == 1:
            # Its rates are over the mean of the running sums, which is at most 3/4 of the last.
            is_short = 0 < self._rated_seconds < 0.8 * (run.cpu_seconds or 0)
            return is_short and min(errors) > 0.02
        # The standard error of x, 2x, ..., nx, over nx.
        telling = math.sqrt((run.repeats + 1) / 12) / run.repeats
        own = (run.seconds_stdev or 0) / math.sqrt(run.repeats) / (run.seconds or 1)
        is_near = any(math.isclose(error, telling, rel_tol=0.05) for error in errors)
        is_the_programs = math.isclose(own, telling, rel_tol=0.25)
        return is_near and min(errors) > telling / 2 and not is_the_programs
