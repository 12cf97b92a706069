"""pmdumptext's tables, also with the prefix that Elektron's .pcplog puts on each line."""

import re
import time

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import causes
from hwcheck.campaign.measurement import JOULES, WATTS, Count, Measurement
from hwcheck.campaign.readers.base import Reader, limit
from hwcheck.campaign.readers.series import Series
from hwcheck.checks.outcome import failed, warned
from hwcheck.text import counted

if TYPE_CHECKING:
    from collections.abc import Sequence

# The kernel's unit for RAPL, which the perfevent agent passes on.
RAPL_JOULES = 2.0**-32
# Smaller values have been scaled to watts by the config: in RAPL's unit they are 20 microwatts.
_LEAST_UNSCALED = 1e5
_CELLS_AT_ONCE = 50_000

_PREFIX = re.compile(r"\[[A-Z]+\]: (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)(?: |$)")
_METRIC = r"[A-Za-z]\w*(?:\.\w[\w-]*)+"
_NAME = re.compile(rf'(?:([\w.@:/-]{{1,255}}):)?({_METRIC})(?:\["?([^\]"]{{0,1000}})"?\])?')
# No name has one, and seeking names in it would take the square of its length.
_ENDLESS_WORD = re.compile(r"\b\w{256}")
_LISTED = re.compile(r"\[ *\d+\] (\S.*)")
_WARNING = re.compile(rf"pmdumptext: .*?((?:[\w.-]{{1,255}}:)?{_METRIC}): (.*)")
_VALUE = re.compile(r'[ "]*(?:\?|-?\d[\d.,]*(?:[eE][-+]?\d+|[KMGT])?)[ "]*')
_SOME_VALUE = re.compile(
    r'(?:^|[\s,;|:])"?(?:\?|-?\d[\d.]*(?:[eE][-+]?\d+|[KMGT])?)"?(?:$|[\s,;|:])'
)
_HEADINGS = ("?", "none", "Source", "Column", "Normal", "Units", "Inst", "Metric")


def split_name(name: str) -> "tuple[str, str, str]":
    """The host, the metric and the instance."""
    match = _NAME.match(name)
    host, metric, instance = match.groups("") if match else ("", name, "")
    return host, metric, instance


def is_rapl(metric: str) -> bool:
    return bool(re.fullmatch(r"perfevent\.hwcounters\..*energy.*\.value", metric.lower()))


def _unprefixed(line: str) -> "tuple[str, str]":
    prefix = _PREFIX.match(line) if line[:1] == "[" else None
    return (line[prefix.end() :], prefix.group(1)) if prefix else (line, "")


class _Header:
    """The row of names. `delimiter` is None for blanks; `names` is empty for any other line."""

    def __init__(self, text: str) -> None:
        text = re.sub(r'(?<![\["])"(?![\]"])', "", text.replace('""', '"')).strip()
        self.has_time = bool(re.match(r"Time\W", text))
        rest = text[4 * self.has_time :]
        self.names: "list[str]" = []
        self.delimiter: "str | None" = None
        if not _NAME.match(rest[self.has_time :].lstrip()) or _ENDLESS_WORD.search(rest):
            return
        matches = list(_NAME.finditer(rest))
        gaps = {rest[a.end() : b.start()].strip(" ") for a, b in zip(matches, matches[1:])}
        gaps.update([rest[: matches[0].start()].strip(" ")] if self.has_time else [])
        is_certain = self.has_time or any(m.group(1) or m.group(2).count(".") > 1 for m in matches)
        ending = rest[matches[-1].end() :].strip(" ,;\t")
        if is_certain and not ending and len(gaps) <= 1 and all(len(gap) <= 1 for gap in gaps):
            self.names = [match.group() for match in matches]
            self.delimiter = "".join(gaps) or None


class Pmdumptext(Reader):
    def __init__(self) -> None:
        self.run = Measurement("pmdumptext", "each column's mean, or an energy counter's rise")
        self._header = ""
        self._names: "list[str]" = []
        self._listed: "list[str]" = []
        self._series: "list[Series]" = []
        self._batch: "list[list[str]]" = []
        self._delimiter: "str | None" = None
        self._has_time = False
        self._times: "list[str]" = []
        self._rows = self._ragged = self._time_cells = 0
        self._ends_ragged = self._is_over = False

    @staticmethod
    def begins(line: str) -> bool:
        text, _ = _unprefixed(line)
        if text.startswith(("pmdumptext: ", "[ 1] ", "[1] ")) or text.split(None, 1)[:1] == [
            "Metric"
        ]:
            return True
        return "." in text and bool(_Header(text).names)

    def take(self, line: str) -> bool:
        text, stamp = _unprefixed(line)
        if stamp:
            self.run.kind = "pcplog"
        if self._is_over or text.startswith("pmdumptext ") or not text:
            # The command line of another run, in a terminal's transcript.
            self._is_over = self._is_over or bool(text and self._names)
            return False
        if self._names and self._row(text, stamp):
            return True
        return self._heading(text)

    def _cells(self, text: str) -> "list[str]":
        if '"' in text:
            gap = re.escape(self._delimiter or " ")
            cells = re.findall(rf'(?:^|{gap}) *("[^"]*"|[^{gap}]*)', text)
            return cells if self._delimiter else list(filter(None, cells))
        return text.split(self._delimiter)

    def _row(self, text: str, stamp: str) -> bool:
        if not _SOME_VALUE.search(text) or text == self._header:
            return False
        cells, width = self._cells(text), len(self._names)
        extra = len(cells) - width
        when = " ".join(cells[: max(extra, 0)]).strip(' "')
        if when in _HEADINGS or (self._has_time and extra == 1 and not when):
            return False
        # The time may take several cells: it has blanks in it, or an offset before it.
        if not self._rows and self._has_time:
            self._time_cells = max(extra, 1)
        self._ends_ragged = extra != self._time_cells
        if self._ends_ragged:
            # Anything else is some other program's line.
            self._ends_ragged = bool(_VALUE.fullmatch(cells[min(self._time_cells, len(cells) - 1)]))
            self._ragged += self._ends_ragged
            return self._ends_ragged
        self._rows += 1
        self._times[1:] = [stamp or when]
        self._batch.append(cells[extra:])
        if len(self._batch) * width >= _CELLS_AT_ONCE:
            self._flush()
        return True

    def _heading(self, text: str) -> bool:
        warning, entry, words = _WARNING.match(text[:1000]), _LISTED.match(text), text.split()
        if text == self._header or (entry and entry.group(1) in self._names):
            return True
        if warning:
            said = f"pmdumptext dropped it: {warning.group(2)[:100]}"
            self.notice(causes.COLUMNS, failed(causes.COLUMN_MISSING, said), warning.group(1))
            limit(self.run.noticed)
        elif text.startswith("pmdumptext: ") or (
            self._listed and self._names and words[:1] == ["Metric"]
        ):
            return True
        elif self._names:
            return not self._rows and not _Header(text).names
        elif entry:
            self._listed.append(entry.group(1))
            limit(self._listed)
        elif words[:1] == ["Metric"] or (self._listed and words[:1] == ["Column"]):
            # With -i the names are cut short, unless -M has listed them.
            self._start(text, self._listed or words[1:], "\t" if "\t" in text else None, True)
        else:
            header = _Header(text)
            if header.names:
                self._start(text, header.names, header.delimiter, header.has_time)
            return bool(header.names)
        return True

    def _start(self, text: str, names: "list[str]", delimiter: "str | None", timed: bool) -> None:
        limit(names)
        self._header, self._names, self._delimiter, self._has_time = text, names, delimiter, timed
        self._series = [Series() for _ in names]

    def _flush(self) -> None:
        for series, cells in zip(self._series, zip(*self._batch)):
            series.add(cells)
        self._batch = []

    def finish(self) -> "list[Measurement]":
        run = self.run
        if not self._rows:
            return []
        self._flush()
        run.seconds = _span(self._times)
        turns: "dict[str, int]" = {}
        for name, series in zip(self._names, self._series):
            turns[name] = turns.get(name, 0) + 1
            if not series.is_text:
                key = name if turns[name] == 1 else f"{name}#{turns[name]}"
                run.counters[key] = self._count(name, series)
        if self._ragged > self._ends_ragged:
            summary = f"{counted(self._ragged, 'row')} did not match the header, and were left out"
            self.notice(causes.COLUMNS, failed(causes.COLUMN_MISSING, summary))
        elif self._ragged:
            self.notice(causes.COMPLETE, warned(causes.CUT_OFF, "the last row is cut off"))
        return [run]

    def _count(self, name: str, series: Series) -> Count:
        if not series.samples:
            return Count(None, why="no row has a value")
        if series.gaps:
            summary = f"lacks {series.gaps} of {series.gaps + series.samples} samples"
            self.notice(causes.COMPLETE, warned(causes.SAMPLES_MISSING, summary), name)
        count = Count(series.sum / series.samples)
        if is_rapl(split_name(name)[1]):
            count = _energy(series, self.run.seconds)
        count.series = series.summary()
        return count


def _energy(series: Series, seconds: "float | None") -> Count:
    scale = RAPL_JOULES if max(series.max, -series.min) >= _LEAST_UNSCALED else 1
    # Its units say "/ second" even with -r. But a rate has no first value, nor keeps rising.
    keeps_rising = series.samples > 2 and series.rises > 0.6 * (series.samples - 1)
    seldom_falls = series.falls <= max(2, series.samples / 50)
    if keeps_rising and seldom_falls and not series.starts_with_a_gap and series.min >= 0:
        count = Count(None if series.falls else (series.last - series.first) * scale, JOULES)
        count.wraps = series.falls
        count.watts = count.value / seconds if count.value and seconds else None
    else:
        sound = series.samples - series.negatives
        count = Count((series.sum - series.negative_sum) / (sound or 1) * scale, WATTS)
        count.wraps, count.watts = series.negatives, count.value
    return count


def _span(times: "Sequence[str]") -> "float | None":
    """Seconds from the first row to the last, for the forms of time that say enough."""
    if all(re.fullmatch(r"\d{1,11}(?:\.\d{1,9})?", each) for each in times):
        return max(float(times[-1]) - float(times[0]), 0) or None
    for form in ("%Y-%m-%d %H:%M:%S", "%a %b %d %H:%M:%S"):
        try:
            first, last = (time.mktime(time.strptime(each, form)) for each in (times[0], times[-1]))
        except (ValueError, OverflowError):
            continue
        return last - first if last > first else None
    return None
