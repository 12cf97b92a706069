"""likwid-perfctr's tables and their CSV form, with a run for each region."""

import csv
import re
from typing import Dict, List, Optional, Set, Tuple

from hwcheck.campaign import causes, event_meanings
from hwcheck.campaign.audit.readers import base
from hwcheck.campaign.audit.readers.base import MAX_ROW, Found, Reader, Unreadable
from hwcheck.campaign.measurement import JOULES, REGION, Count, Format, Measurement
from hwcheck.engine.outcome import warned
from hwcheck.text import counted

LIKWID = Format("likwid", "likwid-perfctr")
_TITLE = re.compile(r"(?:Region (.+), )?Group (\d{1,4}): \S+")
_CSV_TITLE = re.compile(r"TABLE,(?:Region (.+),)?Group (\d{1,4}) Raw,[^,]*,(\d{1,6}),*")
_OTHER_CSV_TITLE = re.compile(r"TABLE,.*Group \d+ (?:Raw STAT|Metric(?: STAT)?),[^,]*,(\d{1,6}),*")
_PROCESSOR = re.compile(r"CPU name:[\s,]+(.*?),*")
# A spreadsheet may have saved the CSV in its own way.
_CSV_HEADING = re.compile(r'"?(?:TABLE|CPU name:)"?([,;\t])')
_BORDER = re.compile(r"\+[-+]+")
_COUNTER = re.compile(r"([A-Z][A-Za-z0-9_]*?)C?\d*(:\S+)?")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?|(-?\d\.\d{6}e[-+][01]\d)")
_NO_VALUE = ("-", "nan", "-nan")
_TIMES = ("RDTSC Runtime [s]", "Runtime (RDTSC) [s]")
_OF_A_CORE = ("PM", "FIX")
# Temperatures and voltages cannot be added up, and MERGE is the upper half of its neighbour.
_NO_COUNTS = re.compile(r"MERGE|TEMP_\w+|VOLTAGE_\w+")


class _Group:
    """The events that were counted at one time, in a region or in the whole program."""

    def __init__(self, region: str, line: int, rows: Optional[int]) -> None:
        self.region, self.line = region, line
        self.rows_left = rows
        self.threads = 0
        self.is_closed = False
        self.seconds: Optional[float] = None
        self.counters: Dict[str, Count] = {}
        self._units: Set[Tuple[str, str]] = set()

    def add(self, event: str, unit: str, options: str, values: List[Optional[float]]) -> None:
        """Adds a row. An event's boxes, such as the memory channels, are added up."""
        name = first = event + options
        copies = 1
        while (name, unit) in self._units:
            copies += 1
            name = f"{first}#{copies}"
        self._units.add((name, unit))
        is_of_a_core, known = unit in _OF_A_CORE, [each for each in values if each is not None]
        modes = "u" if is_of_a_core and "KERNEL" not in options else ""
        count = Count(None, JOULES if unit == "PWR" else "", modes=modes)
        count = self.counters.setdefault(name, count)
        base.limit(self._units)
        # A box that the processor lacks has no value. A thread with none leaves the sum too small.
        if known and not (is_of_a_core and len(known) < len(values)):
            count.value = (count.value or 0) + sum(known)


class Likwid(Reader):
    title = "likwid-perfctr"

    def __init__(self) -> None:
        super().__init__()
        self._found: List[Found] = []
        self._processor: Optional[str] = None
        # Those of one call of likwid-perfctr, by region and number.
        self._groups: Dict[Tuple[str, str], _Group] = {}
        self._group: Optional[_Group] = None
        self._other_rows_until = 0
        self._separator = ","

    @staticmethod
    def begins(line: str) -> bool:
        if not line.startswith(("Region ", "Group ", "TABLE", "CPU name:", '"TABLE', '"CPU name:')):
            return False
        return any(each.fullmatch(_heading(line)) for each in (_TITLE, _CSV_TITLE, _PROCESSOR))

    def take(self, line: str) -> bool:
        if self.begins(line):
            saved = _CSV_HEADING.match(line)
            self._separator = saved.group(1) if saved else ","
            self._take_heading(_heading(line))
            return True
        group = self._group
        if not group:
            return False
        if group.rows_left is None and _BORDER.fullmatch(line):
            group.is_closed |= bool(group.counters)
            return True
        cells = self._cells(line, group)
        if not cells:
            return False
        if cells[:2] == ["Event", "Counter"]:
            if "Sum" not in cells and group.threads:  # A second table, whose title is lost.
                self.report(line)
                self._group = None
            group.threads = group.threads or len(cells) - 2
        elif cells[0] in _TIMES:
            self._take_time(group, cells)
        elif group.threads and not group.is_closed:
            return self._take_row(group, cells)
        else:
            return group.rows_left is None or self._is_of_another_table(line, cells)
        return True

    def _is_of_another_table(self, line: str, cells: List[str]) -> bool:
        """Claims the rest of the CSV, lest its rows of numbers pass for another tool's."""
        title = _OTHER_CSV_TITLE.fullmatch(_heading(line))
        if title:
            self._other_rows_until = self.line + 1 + int(title.group(1))
        return self.line <= self._other_rows_until or cells[0] in ("Region Info", "call count")

    def pass_over(self, line: str) -> None:
        group = self._group
        is_open = group and group.threads and not group.is_closed
        if (
            is_open
            and line.count(self._separator if group and group.rows_left is not None else "|") > 1
        ):
            self.report(line)

    def _take_heading(self, line: str) -> None:
        title, processor = _TITLE.fullmatch(line), _PROCESSOR.fullmatch(line)
        title = title or _CSV_TITLE.fullmatch(line)
        self._group = None
        if processor and processor.group(1) != self._processor:
            self._end_the_call()
            self._processor = processor.group(1)
        elif title:
            region, number, *rows = title.groups("")
            if (region, number) in self._groups:
                self._end_the_call()
            self._group = _Group(region, self.line, int(rows[0]) if rows else None)
            self._groups[region, number] = self._group
            base.limit_runs(len(self._groups) + len(self._found))

    def _cells(self, line: str, group: _Group) -> List[str]:
        if group.rows_left is not None:
            return _split(line, self._separator) if self._separator in line else []
        is_row = line.startswith("|") and line.endswith("|")
        return [cell.strip() for cell in line[1:-1].split("|")] if is_row else []

    def _take_time(self, group: _Group, cells: List[str]) -> None:
        """Keeps the first, which has the most digits. Threads run side by side."""
        is_event = cells[1:2] == ["TSC"]
        times = [each for each in map(_value, cells[1 + is_event :]) if each is not None]
        if times and group.seconds is None:
            group.seconds = max(times)
        if is_event:
            self._count_row(group)

    def _take_row(self, group: _Group, cells: List[str]) -> bool:
        counter = _COUNTER.fullmatch(cells[1][:200]) if len(cells) == group.threads + 2 else None
        if not (counter and re.fullmatch(r"\w{1,200}", cells[0])):
            return False
        values = list(map(_value, cells[2:]))
        if not _NO_COUNTS.fullmatch(cells[0]):
            group.add(cells[0], counter.group(1), counter.group(2) or "", values)
        self._count_row(group)
        return True

    @staticmethod
    def _count_row(group: _Group) -> None:
        if group.rows_left is not None:
            group.rows_left -= 1
            group.is_closed = group.rows_left <= 0

    def _end_the_call(self) -> None:
        regions: Dict[str, List[_Group]] = {}
        for group in self._groups.values():
            if group.threads:
                regions.setdefault(group.region, []).append(group)
        for groups in regions.values():
            run = _run(groups)
            run.hardware["cpu_model"] = " ".join((self._processor or "").split()) or None
            self._found.append(Found(run, groups[0].line, self.line))
        self._groups = {}

    def finish(self) -> List[Found]:
        self._end_the_call()
        return self._found


def _split(line: str, separator: str) -> List[str]:
    """Returns the cells, less the empty ones that pad the line."""
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []
    while cells and not cells[-1].strip():
        cells.pop()
    return [cell.strip() for cell in cells]


def _heading(line: str) -> str:
    """Returns a heading as likwid-perfctr writes it."""
    saved = _CSV_HEADING.match(line)
    return ",".join(_split(line[:MAX_ROW], saved.group(1))) if saved else line[:MAX_ROW]


def _value(cell: str) -> Optional[float]:
    if cell in _NO_VALUE:
        return None
    number = _NUMBER.fullmatch(cell)
    if not number:
        raise Unreadable("likwid-perfctr prints no such number")
    return float(cell) if number.group(1) else base.number(cell)


def _run(groups: List[_Group]) -> Measurement:
    """Returns the run. Several groups took turns, so their counts are scaled up as perf's are."""
    threads = max(group.threads for group in groups)
    run = Measurement(LIKWID, f"sum of {counted(threads, 'hardware thread')}")
    run.labels = {REGION: groups[0].region} if groups[0].region else {}
    total = sum(group.seconds or 0 for group in groups)
    # Under 0.05 ms it prints a time of 0.
    run.seconds = total if total and all(g.seconds is not None for g in groups) else None
    by_name: Dict[str, List[_Group]] = {}
    for group in groups:
        for name in group.counters:
            by_name.setdefault(name, []).append(group)
    for name, own in by_name.items():
        count = run.counters[name] = own[0].counters[name]
        values = [group.counters[name].value for group in own]
        count.value = None if None in values else sum(filter(None, values))
        if len(own) < len(groups):
            timed = sum(group.seconds or 0 for group in own)
            count.running = timed / total if 0 < timed < total else len(own) / len(groups)
            count.value = count.value and count.value / count.running
    run.joules = event_meanings.joules(run.counters)
    if not all(group.is_closed and group.seconds is not None for group in groups):
        outcome = warned(causes.CUT_OFF, "a table of events or its time is not whole")
        base.notice(run, causes.COMPLETE, outcome)
    return run
