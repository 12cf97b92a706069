"""The plain output of `perf stat`, in any locale: its totals, and its intervals."""

import math
import re
from typing import Callable, Dict, List, NamedTuple, Optional, Tuple

from hwcheck.campaign import causes
from hwcheck.campaign.audit.readers.base import MAX_ROW, Found, Reader, Unreadable, notice
from hwcheck.campaign.audit.readers.perf_rows import (
    AGGREGATE,
    DIGITS,
    NO_VALUE,
    PERF_STAT,
    PerfRow,
    Totals,
    decimal,
    in_milliseconds,
    is_well_known,
    localised,
    value_of,
)
from hwcheck.campaign.audit.readers.perf_runs import Untitled
from hwcheck.campaign.causes import RUNS_MIXED, UNDERSTOOD
from hwcheck.campaign.measurement import Measurement
from hwcheck.engine.outcome import failed, warned

_TITLE = "Performance counter stats for"
_NO_COUNTS = "perf's tables of metrics hold no counts; run it without --topdown and --metric-only"
_SHORTEST_RUN_SECONDS = 1e-4
_UNITS = ("msec", "ns", "Joules", "MiB", "Bytes")
# perf gives a count 18 columns, and a launcher's label may take one.
_COUNT_WIDTH = 17
_PLACE = rf"(?:\s*(?P<group>{AGGREGATE})\s+\d+(?=\s)|\s*(?P<place>CPU\d+|\S.{{0,63}}?-\d+)(?=\s))?"
_ROW = re.compile(
    rf"{_PLACE}(?P<field>\s*(?P<value>{DIGITS}|{NO_VALUE}))(?P<gap>\s+)(?P<words>[^\s#(][^#]*)"
    r"(?P<comment>#.*)?"
)
_NOTES = re.compile(r"[(\[][^()\[\]]*[%\d]\s*[)\]](?<![a-z_]\d\])|\(msec\)|\(scaled\)")
_NAME = r"(?=[\d_]*[A-Za-z])\w[\w.:/=,@+*\\'-]*"
# An event, with its PMU or its cgroup.
_WORDS = re.compile(rf"{_NAME}(?: \[\w+\](?::\w+)?)?(?P<cgroup>\s+[\w/][\w/.@:-]*)?")
_EVENT_LIKE = re.compile(r"[A-Za-z]\d{0,9}[-_/:.]\w")
_SHARE = re.compile(r"(?:[(\[]\s*|scaled from )(\d+[.,]\d+)%[)\]]\s*$")
_ERROR = re.compile(r"\(\s*\+-\s*(\d+[.,]\d+)%\s*\)")
# More figures for the last event, or those of a group of metrics such as TopdownL1.
_METRIC = re.compile(
    rf"{_PLACE}\s*(?P<name>[A-Z]\w*(?: \(\w+\))?\s+)?(?:#\s+(?:-?\d|-?nan|inf).*|\([ +-]*\d.*%.*)"
)
_NINE_DECIMALS = re.compile(r"\.\d{9}")
_TIME = re.compile(r"(?<![\d,])(?<!\d\.)(\d{1,9}\.\d{9})(?=\s)")
_TRACES = re.compile(
    rf"{NO_VALUE}|(?:^|\d )(?:msec|ns|Joules|MiB) +[A-Za-z]\w*[-_/]\w"
    r"|\s\s#\s+\d+[.,]\d+ ?%? +[/A-Za-z]"
)
_AFTER_A_NUMBER = re.compile(r"(?:^\s*(?:[^\sA-Za-z]\S*\s+)?|\d\s\s+)([A-Za-z]\S*)\s*(?:$|[#(])")


class _Read(NamedTuple):
    """A row. `is_aligned` if it stands in perf's columns, and `is_sure` if nothing else could."""

    row: PerfRow
    is_aligned: bool
    is_sure: bool


def _read(number: int, text: str, time: str = "") -> Optional[_Read]:
    match = _ROW.fullmatch(text) if len(text) <= MAX_ROW else None
    if not match:
        return None
    words = _NOTES.sub(" ", match.group("words")).strip()
    is_aligned = len(match.group("field")) >= _COUNT_WIDTH - 6 * bool(match.group("place"))
    first, *rest = words.split(None, 1) or [""]
    is_unit = first in _UNITS or (is_aligned and match.group("gap") == " " and "[" not in words)
    unit, words = (first, rest[0]) if rest and is_unit and first.isalpha() else ("", words)
    named = _WORDS.fullmatch(words)
    if not named or (named.group("cgroup") and not is_aligned):
        return None
    event = " ".join(words.split())
    is_known = is_well_known(words.split()[0])
    has_marks = bool(match.group("comment") or unit in _UNITS or match.group("value")[0] == "<")
    if not (is_known or has_marks or _EVENT_LIKE.search(event)):
        # Of plain words, only an event that the user named stands just where perf would put it.
        is_in_place = is_aligned and len(match.group("gap")) > 1 and not named.group("cgroup")
        if not is_in_place:
            return None
    is_sure = has_marks or is_aligned or (is_known and len(match.group("gap")) > 1)
    unit = "msec" if "(msec)" in text or event.endswith("-msecs") else unit
    place = match.group("group") or match.group("place") or ""
    value = value_of(match.group("value"), localised)
    row = _noted(PerfRow(number, event, value, unit, time, place), text)
    has_fraction = bool(re.search(r"[.,](?:\d\d|\d{6})$", match.group("value")))
    return _Read(in_milliseconds(row, has_fraction), is_aligned, is_sure)


def _noted(row: PerfRow, text: str) -> PerfRow:
    """Returns the row with the share and spread that follow its last line of figures."""
    if "%" not in text:
        return row
    share, error = _SHARE.search(text), _ERROR.search(text)
    return row._replace(
        percent=decimal(share.group(1)) if share else row.percent,
        error=decimal(error.group(1)) if error else row.error,
    )


class _LastRow:
    """Holds a row back from `add` until the next: its share and spread may be on later lines."""

    def __init__(self, add: Callable[[PerfRow], None]) -> None:
        self.row: Optional[PerfRow] = None
        self._add = add

    def replace(self, row: Optional[PerfRow]) -> None:
        last, self.row = self.row, row
        if last:
            self._add(last)

    def take_figures(self, text: str) -> bool:
        """Returns whether the text has only figures: more for this row, or a group of metrics."""
        metric = _METRIC.fullmatch(text)
        if metric and self.row and not metric.group("name"):
            self.row = _noted(self.row, text)
        elif metric:
            self.replace(None)
        return bool(metric)


def _read_behind_text(number: int, line: str) -> Optional[_Read]:
    """Returns the row behind a program's unfinished line, if it has all its columns."""
    start = re.search(rf"CPU\d+\s|{AGGREGATE}\s|(?<=\S)\s\s+[\d<]", line[:MAX_ROW])
    read = _read(number, line[start.start() :]) if start else None
    is_event = read and (is_well_known(read.row.event) or _EVENT_LIKE.search(read.row.event))
    return read if read and is_event and read.is_aligned else None


def _may_hold_a_row(line: str) -> bool:
    text = line[-MAX_ROW:]
    names = _AFTER_A_NUMBER.findall(text)
    return bool(_TRACES.search(text)) or any(map(is_well_known, names))


class PerfPlain(Reader):
    title = "perf stat"
    _COMMAND = re.compile(
        rf"{_TITLE} (.*?)(?: \((\d{{1,9}}) runs\))?(?:(?<=['\u2019)]):[^'\u2019]*|:?\s*)$"
    )
    _TIMES = re.compile(
        r"(?<![\d.,])(\d+[.,]\d+)(?:\s+\+-\s+(\d+[.,]\d+))?\s+seconds\s+(time\s+elapsed|user|sys)\b"
    )

    def __init__(self) -> None:
        super().__init__()
        self.run = Measurement(PERF_STAT)
        self._totals = Totals(self.run)
        self._last = _LastRow(self._add)
        self._cpu_seconds: Dict[str, float] = {}
        self._is_aligned = self._has_title = False
        # The first line that is no row, and the first of those that starts with a number.
        self._other: Optional[Tuple[int, str]] = None
        self._doubt: Optional[Tuple[int, str]] = None

    @staticmethod
    def begins(line: str) -> bool:
        if _TITLE in line:
            return True
        read = _read(0, line) if re.match(r"\s+[\d<]|CPU\d|S\d", line) else None
        return bool(read and read.is_aligned and is_well_known(read.row.event))

    def take(self, line: str) -> bool:
        if _TITLE in line:
            return self.line == self.first_line and not self._has_title and self._title(line)
        if not line or len(line) > MAX_ROW:
            return False
        if "seconds" in line and self._times(line):
            return True
        return self.run.seconds is None and self._row(line)

    def _title(self, line: str) -> bool:
        title = self._COMMAND.search(line[line.index(_TITLE) :][:MAX_ROW])
        self.run.command = (title and title.group(1).strip("'\u2018\u2019")) or "?"
        self.run.repeats = max(int(title.group(2) or 1), 1) if title else 1
        self._has_title = True
        return True

    def _times(self, line: str) -> bool:
        times = self._TIMES.search(line)
        if not times:
            return False
        run, seconds, kind = self.run, decimal(times.group(1)), times.group(3)
        if not kind.startswith("time"):
            if run.seconds is None or kind in self._cpu_seconds:
                return False
            self._cpu_seconds[kind] = seconds
        elif run.seconds is not None:
            if not re.fullmatch(r"\s*(?:\(.*)?", line[: times.start()] + line[times.end() :]):
                return False
            summary = f"line {self.line} gives a second elapsed time"
            notice(run, UNDERSTOOD, failed(RUNS_MIXED, summary), "runs")
        else:
            self._last.replace(None)
            if self._other and not run.counters:
                raise Unreadable(f"{_NO_COUNTS} (line {self._other[0]}: {self._other[1]})")
            run.seconds, percent = seconds, _ERROR.search(line)
            if times.group(2):
                run.seconds_stdev = decimal(times.group(2)) * math.sqrt(run.repeats)
            elif percent:
                run.seconds_stdev = seconds * decimal(percent.group(1)) / 100 * run.repeats**0.5
        return True

    def _row(self, line: str) -> bool:
        read = _read(self.line, line) or _read_behind_text(self.line, line)
        if read and (read.is_sure or not self._is_aligned):
            self._is_aligned = self._is_aligned or read.is_aligned
            self._last.replace(read.row)
            return True
        metric = _METRIC.fullmatch(line)
        if metric and metric.group("name") and is_well_known(metric.group("name").strip()):
            return False
        return self._last.take_figures(line)

    def _add(self, row: PerfRow) -> None:
        # perf leaves out a spread of 0.
        has_none = self.run.repeats > 1 and row.error is None
        self._totals.add(row._replace(error=0) if has_none else row)

    def pass_over(self, line: str) -> None:
        if self.run.seconds is not None:
            return
        self._other = self._other or (self.line, " ".join(line[:MAX_ROW].split())[:100])
        is_in_columns = re.match(r"(?=.{17}\S\s)\s+-?\d[\d.,]*\s+[A-Za-z]", line)
        if _may_hold_a_row(line) or is_in_columns or _read(self.line, line):
            self.report(line)
        elif re.match(r"\s*[0-9]\S*\s+[A-Za-z]", line):
            self._doubt = self._doubt or (self.line, line)

    def finish(self) -> List[Found]:
        run = self.run
        self._last.replace(None)
        self._totals.finish()
        if self._doubt and not self._is_aligned:  # With no columns, a row looks like any text.
            self.report(self._doubt[1], self._doubt[0])
        if len(self._cpu_seconds) == 2 and not run.command.startswith(("system wide", "CPU(s)")):
            self._take_cpu_seconds()
        if run.seconds is None and not run.counters:
            summary = f"no counts follow the title in line {self.first_line}"
            notice(run, causes.COMPLETE, failed(causes.CUT_OFF, summary))
        elif run.seconds is None or not self._has_title:
            lacking = "elapsed time" if run.seconds is None else "title"
            summary = f"there is no {lacking}, so events may be missing too"
            notice(run, causes.COMPLETE, warned(causes.CUT_OFF, summary))
        return self.found()

    def _take_cpu_seconds(self) -> None:
        """perf prints two zeros where it did not ask the kernel, as with --control or --timeout."""
        run = self.run
        if any(self._cpu_seconds.values()):
            run.cpu_seconds = run.cpu_seconds or sum(self._cpu_seconds.values())
            run.user_seconds = self._cpu_seconds.get("user")
        elif run.seconds is not None and run.seconds < _SHORTEST_RUN_SECONDS:
            summary = f"no program runs in {run.seconds:g} s, so it may have crashed"
            notice(run, causes.COMPLETE, failed(causes.END_MISSED, summary))


class PerfIntervals(Untitled):
    _HEADER = re.compile(r"#\s+time\s.{0,60}counts\s.{0,20}events")

    def __init__(self) -> None:
        super().__init__()
        self._last = _LastRow(self.add)

    @staticmethod
    def _split(line: str) -> Tuple[str, str]:
        """Returns the time and what follows it.

        A program's unfinished line may stand before them.
        """
        if not _NINE_DECIMALS.search(line):
            return "", ""
        times = list(_TIME.finditer(line[-MAX_ROW:]))
        return (times[-1].group(1), times[-1].string[times[-1].end() :]) if times else ("", "")

    @staticmethod
    def begins(line: str) -> bool:
        time, text = PerfIntervals._split(line)
        read = _read(0, text, time) if time else None
        if read:
            return read.is_sure and is_well_known(read.row.event)
        return "counts" in line and bool(PerfIntervals._HEADER.search(line[-MAX_ROW:]))

    def awaits(self, line: str) -> bool:
        time = self._split(line)[0]
        return self.goes_on_at(time) or bool(time and self._last.row and not self._intervals)

    def take(self, line: str) -> bool:
        time, text = self._split(line)
        if not time:
            return self.begins(line)
        read = _read(self.line, text, time)
        if read and (read.is_sure or _EVENT_LIKE.search(text) or is_well_known(read.row.event)):
            if re.match(r" +\d+\.\d{9}  +\d+\.\d{9} ", line):
                self.report(line)  # The start of another rank's row stands before it.
            self._last.replace(read.row)
            return True
        return self._last.take_figures(text)

    def pass_over(self, line: str) -> None:
        if "# started on " in line:
            self._last.replace(None)
        super().pass_over(line)

    def may_hold_a_row(self, line: str) -> bool:
        time, text = self._split(line)
        is_cut = re.fullmatch(r"(?=.{16}$) +\d+\.\d{9}", line)
        is_event = bool(time) and bool(re.search(r"\d\s\s+[A-Za-z]\w*[-_/:.]\w", text))
        return bool(is_cut or is_event) or _may_hold_a_row(line)

    def finish(self) -> List[Found]:
        self._last.replace(None)
        return super().finish()


class MetricTable(Reader):
    """Refuses the forms of --topdown and --metric-only that have no title."""

    _METRICS = re.compile(r"insn per cycle|tma_[a-z]|bad speculation|of all branches")
    _FIGURES = re.compile(rf"{AGGREGATE}|CPU|nan|[-\d\s.,;|%]")

    @staticmethod
    def begins(line: str) -> bool:
        if len(line) > MAX_ROW or not MetricTable._METRICS.search(line):
            return False
        return line.startswith('{"') or not re.search(r"\d[.,]\d", line)

    def take(self, line: str) -> bool:
        if self.line == self.first_line:
            if line.startswith('{"') and '"metric-unit"' not in line:
                raise Unreadable(_NO_COUNTS)
            return True
        if line and self.is_adjacent and not self._FIGURES.sub("", line):
            raise Unreadable(_NO_COUNTS)
        return False

    def finish(self) -> List[Found]:
        return []
