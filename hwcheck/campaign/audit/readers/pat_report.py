"""CrayPat's pat_report. Values come only from a table's first block, never from the legend."""

import re
from typing import Dict, Iterable, List, Set

from hwcheck.campaign import causes
from hwcheck.campaign.audit.readers.base import (
    MAX_ROW,
    Found,
    Reader,
    Unreadable,
    limit,
    notice,
    number,
)
from hwcheck.campaign.measurement import JOULES, Count, Format, Measurement
from hwcheck.engine.outcome import failed, passed, warned

PAT_REPORT = Format("pat_report", "pat_report")
_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
# Derived figures have names of several words, such as "CPU CLK Boost".
_EVENT = re.compile(r"(?=.*[_:])[A-Za-z][\w:.=/-]*")
_CAPITALS = re.compile(r"[A-Z][A-Z0-9_:.=]{3,}")
_TRACE = re.compile(r"\b[A-Z][A-Z0-9]*[_:][A-Z][\w:.]*\s\s+\S|^[\d.,]+\S*/sec\s|[A-Z]_[A-Z]+:$")
_FIRST_PART = re.compile(r"\S*(?:_|::)\S*:|[A-Z_:\d]{20,}")
_OPENING = re.compile(r"CrayPat/X:|^Number of PEs \(MPI")
_TABLE = re.compile(r"Table (\d{1,9}):\s*(.*)")
_BLOCK = re.compile(r"Total|pe\.\d+")
_RATE = re.compile(r"\S*\d\s*[kKMGT]?(?:i?B)?/sec|\S*\d%(?: [a-z]+)?")
_TIMES = re.compile(r"(?:Thread Time|Time|User time \(approx\))\s+([\d,.]+) secs")
_ONE_RANK = re.compile(
    r"PAT_RT_EXPFILE_PES=\d+$|filter_input=.?pe ?(?:== ?\d+|< ?1|<= ?0)['\"]?(?:\s|$)"
    r"|(?:^|[/|] *)PE=\[?\d+\]?$|\b(?:rank|PE) 0 only\b|\bonly (?:for |from )?(?:rank|PE) 0\b"
)
_HEADER = {
    "ranks": re.compile(r"Number of PEs \(MPI ranks\):\s+([\d,]{1,12})"),
    "per_node": re.compile(r"Numbers? of PEs per Node:\s+(\d{1,9})"),
    "threads": re.compile(r"Numbers? of Threads per PE:\s+(\d{1,9})"),
    "clock": re.compile(r"System name and speed:.*?\s(\d{1,5}(?:\.\d{1,6})? [GM])Hz"),
    "cpu_model": re.compile(r"(\S.*?)\s+CPU\s+Family:"),
}


class PatReport(Reader):
    title = "pat_report"

    def __init__(self) -> None:
        super().__init__()
        self.run = Measurement(PAT_REPORT, "mean of the ranks")
        self._header: Dict[str, str] = {}
        self._has_header = self._has_tables = self._has_details = self._has_events = False
        self._table, self._table_has_total = 0, False
        self._titles: Set[str] = set()
        self._section = self._previous = self._one_rank = ""
        self._rule = 0
        self._in_block: Set[str] = set()
        # The first part of a long name, and its line.
        self._wrapped, self._wrapped_line = "", 0
        self._named: List[str] = []

    @staticmethod
    def begins(line: str) -> bool:
        text = _without_dots(line)
        return bool(_OPENING.search(text) or _TABLE.match(text) or _BLOCK.fullmatch(text))

    def take(self, line: str) -> bool:
        text = _without_dots(line)
        if not text or len(text) > MAX_ROW:
            self._section = "" if self._section == "legend" and self._named else self._section
            return False
        if self._is_of_another_report(text):
            return False
        known = self._follow_the_layout(text) or self._in_section(text) or self._remark(text)
        # Other output may come between a block's title and its rule.
        if known or not _BLOCK.fullmatch(self._previous):
            self._previous = text
        return known

    def _is_of_another_report(self, text: str) -> bool:
        table = _TABLE.match(text)
        if table:
            is_again = not self._has_header and table.group(2) in self._titles
            return self._has_tables and (int(table.group(1)) <= self._table or is_again)
        if text == "Total":
            return self._table_has_total and self._section != "block"
        return self._has_tables and bool(_OPENING.search(text))

    def _follow_the_layout(self, text: str) -> bool:
        table = _TABLE.match(text)
        if "CrayPat/X:" in text:
            self._has_header = True
        elif table:
            self._has_tables, self._table, self._table_has_total = True, int(table.group(1)), False
            self._titles.add(table.group(2))
            limit(self._titles)
            self._end_block("energy" if "energy and power" in text else "")
        elif text.startswith("Hardware performance counter events"):
            self._end_block("legend")
            self._named, self._has_details = [], True
        elif text.startswith("=====") and self._section == "block":
            # A rule of another length may be the program's, so the block may go on.
            self._section = "" if len(text) == self._rule else "after"
        elif text.startswith("-----") and _BLOCK.fullmatch(self._previous):
            self._start_block(self._previous, len(text))
        elif text.startswith("-----") and self._section == "after":
            self._section = ""
        else:
            return bool(_BLOCK.fullmatch(text))
        return True

    def _start_block(self, title: str, rule: int) -> None:
        self._end_block("")
        self._has_tables = True
        self._table_has_total = self._table_has_total or title == "Total"
        if not self.run.counters or (title == "Total" and not self._one_rank):
            self._section, self._rule, self._in_block = "block", rule, set()
            if title != "Total":
                self._one_rank = f"the report has no total, and the counts are those of {title}"

    def _end_block(self, section: str) -> None:
        self._drop_wrapped()
        self._section = section

    def _drop_wrapped(self) -> None:
        if self._wrapped.isupper():
            self.report(self._wrapped, self._wrapped_line)
        self._wrapped = ""

    def _in_section(self, text: str) -> bool:
        if self._section == "block":
            return self._value(text)
        if self._section == "after":
            is_row = _TRACE.search(text) and re.search(r"\s\s\d|:$", text)
            return bool(is_row or self._wrapped or _TIMES.match(text)) and self._value(text)
        if self._section == "legend":
            # With show_data=csv, each line starts with a stray level.
            name = re.sub(r"^\d+\s+", "", text).split()[0]
            is_event = bool(_EVENT.fullmatch(name)) and (name.isupper() or "::" in name)
            self._named += [name] if is_event and not re.fullmatch("[A-Z]+:", name) else []
            limit(self._named)
            return is_event
        if self._section == "energy" and re.search(r"\|\s*Total$", text):
            cells = [cell.strip() for cell in text.split("|")[:-1]]
            if len(cells) >= 3 and all(map(_NUMBER.fullmatch, cells)):
                self.run.joules, self.run.seconds = _number(cells[0]), _number(cells[-1])
                self.run.meters["node energy"] = Count(self.run.joules, JOULES)
            else:
                self.report(text)
            self._section = ""
            return True
        return False

    def _value(self, text: str) -> bool:
        times = _TIMES.match(" ".join(text.split()))
        if times and not self._in_block and not self.run.counters:
            self.run.cpu_seconds = _number(times.group(1))
        first, *rest = _RATE.sub(" ", text).split() or [""]
        name = self._wrapped + first if first.isupper() or "::" in self._wrapped else first
        if text == first and _EVENT.fullmatch(name) and _FIRST_PART.fullmatch(name):
            self._wrapped, self._wrapped_line = name, self.line
            return True
        is_spaced = "::" in name or name.isupper() or bool(re.search(r"\t|\s\s", text))
        is_event = (_EVENT.fullmatch(name) and is_spaced) or _CAPITALS.fullmatch(name)
        if not (is_event and rest) or rest[0][0].isalpha():
            if _TRACE.search(text) or (is_event and "_" in name and name.isupper()):
                self.report(text)
            return bool(times)
        self._wrapped = ""
        if name in self._in_block:
            self.report(text)
            return True
        is_energy = JOULES in rest[1:]
        value = rest[rest.index(JOULES, 1) - 1] if is_energy else rest[0]
        count = Count(None, why="pat_report shows --") if value == "--" else Count(_number(value))
        count.unit = JOULES if is_energy else ""
        self._in_block.add(name)
        # A later table has the same counts again, or those of a part of the program.
        self.run.counters.setdefault(name, count)
        limit(self.run.counters)
        return True

    def _remark(self, text: str) -> bool:
        if not self._has_tables:
            for name, pattern in _HEADER.items():
                match = pattern.match(text)
                if match:
                    self._header[name], self._has_header = match.group(1), True
                    return True
        if self._previous == "Program invocation:" or text.startswith("Program invocation:"):
            self.run.command = text.rpartition("Program invocation:")[2].strip()
        elif text.startswith("PAT_RT_PERFCTR=") and self._has_tables and not self._has_events:
            words = text.partition("=")[2].split(",")
            self._has_details = self._has_events = True
            # The rest are the names of groups.
            add_absent(self.run, (w for w in words if w.startswith("PAPI_") or "::" in w))
        elif "requires multiplexing" in text:
            notice(self.run, causes.UNMULTIPLEXED, failed(causes.MULTIPLEXED, "the report says so"))
        elif re.match(r"Exit Status:\s+-?[1-9]", text):
            outcome = failed(causes.COMMAND_FAILED, text[:100])
            notice(self.run, causes.COMPLETE, outcome, "exit status")
        elif _ONE_RANK.search(text):
            self._one_rank = f"the report says: {text[:100]}"
        else:
            return False
        return True

    def finish(self) -> List[Found]:
        run = self.run
        self._drop_wrapped()
        # Other programs print tables and totals too.
        is_crays = self._has_header or self._has_details or run.meters or run.cpu_seconds
        is_crays = is_crays or any("HW Performance Counter" in title for title in self._titles)
        if not (self._has_tables and (is_crays or any("PAPI_" in name for name in run.counters))):
            self.unread.clear()
            return []
        add_absent(run, self._named)
        if not run.counters and (self._has_header or not run.meters):
            notice(run, causes.COUNTED, failed(causes.NOT_COUNTED, "the report has no counters"))
        if self._section == "block" or (self._has_header and not self._has_details):
            summary = "the report ends before its list of events, so events may be missing"
            notice(run, causes.COMPLETE, warned(causes.CUT_OFF, summary))
        self._describe()
        if self._one_rank and run.ranks != 1:
            run.scope = "one rank"
            notice(run, causes.RANKS, failed(causes.ONE_RANK, self._one_rank))
        elif run.ranks:
            outcome = passed(f"the report names no single one of {run.ranks} ranks")
            notice(run, causes.RANKS, outcome)
        run.seconds = run.seconds or run.cpu_seconds
        if self._header.get("threads", "1") != "1":
            run.cpu_seconds = None  # Whether the threads' cycles were added up is not said.
            run.shortfall = "the report does not say that it adds up each rank's threads"
        if not run.ranks or (self._one_rank and run.ranks != 1):
            run.shortfall = "it is of one rank"
        else:
            run.mean_of = run.ranks
        return self.found()

    def _describe(self) -> None:
        run, header = self.run, self._header
        run.ranks = int(header.get("ranks", "").replace(",", "") or 0) or None
        run.nodes = -(-(run.ranks or 1) // (int(header.get("per_node", 1)) or 1))
        run.hardware["cpu_model"] = header.get("cpu_model")
        if "clock" in header:
            clock, prefix = header["clock"].split()
            run.hardware["nominal_ghz"] = float(clock) / (1000 if prefix == "M" else 1)


def add_absent(run: Measurement, events: Iterable[str]) -> None:
    """Adds the events that were asked for and have no value. Tables omit an event's component."""
    present = {name.rpartition("::")[2].upper() for name in run.counters}
    for event in events:
        short = event.rpartition("::")[2].upper()
        if short not in present:
            present.add(short)
            run.counters[event] = Count(None, why="the report has no value for it")


def _without_dots(line: str) -> str:
    """Returns the line without its margin, and without a program's progress marks before it."""
    return line.lstrip(" \t.*").rstrip()


def _number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise Unreadable(f"pat_report prints no number such as '{text[:40]}'")
    return number(text.replace(",", ""))
