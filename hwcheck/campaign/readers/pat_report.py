"""CrayPat's pat_report. Values come only from a table's first block, never from the legend."""

import re

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import causes
from hwcheck.campaign.measurement import JOULES, Count, Measurement
from hwcheck.campaign.readers.base import Reader, Unreadable, limit, number
from hwcheck.checks.outcome import failed, passed, warned

if TYPE_CHECKING:
    from collections.abc import Iterable

_LONGEST_LINE = 4096
_NUMBER = re.compile(r"-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?")
# Derived figures have names of several words, such as "CPU CLK Boost".
_EVENT = re.compile(r"(?=.*[_:])[A-Za-z][\w:.=/-]*")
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
    def __init__(self) -> None:
        self.run = Measurement("pat_report", "mean of the ranks")
        self._header: "dict[str, str]" = {}
        self._has_tables = self._has_details = False
        self._section = self._previous = self._before_that = self._wrapped = self._one_rank = ""
        self._named: "list[str]" = []

    @staticmethod
    def begins(line: str) -> bool:
        return line.lstrip().startswith(("CrayPat/X:", "Number of PEs (MPI")) or (
            "Table " in line and "HW Performance Counter Data" in line
        )

    def take(self, line: str) -> bool:
        text = line.strip()
        if text.startswith("CrayPat/X:"):
            return not self._has_tables
        if not text or len(text) > _LONGEST_LINE:
            self._section = "" if self._section == "legend" and self._named else self._section
            return True
        known = self._follow_the_layout(text) or self._in_section(text) or self._remark(text)
        self._before_that, self._previous = self._previous, text
        # Or the name of a program or a file in the report might pass for another tool's heading.
        return known or (self._has_tables and not self._has_details)

    def _follow_the_layout(self, text: str) -> bool:
        if re.match(r"Table \d+:", text):
            self._has_tables = True
            self._section = "energy" if "energy and power" in text else ""
        elif text.startswith("Hardware performance counter events"):
            self._section, self._named, self._has_details = "legend", [], True
        elif text.startswith("=====") and self._section == "block":
            self._section = ""
        elif text.startswith("-----") and self._before_that.startswith("====="):
            self._start_block(self._previous)
        elif text.startswith("-----") and self._previous == "Total":
            self._start_block("Total")
        else:
            return False
        return True

    def _start_block(self, title: str) -> None:
        if not self.run.counters and re.fullmatch(r"Total|pe\.\d+", title):
            self._section, self._wrapped = "block", ""
            if title != "Total":
                self._one_rank = f"the report has no total, and the counts are those of {title}"

    def _in_section(self, text: str) -> bool:
        if self._section == "block":
            self._value(text)
        elif self._section == "legend":
            # With show_data=csv, each line starts with a stray level.
            name = re.sub(r"^\d+\s+", "", text).split()[0]
            self._named += [name] if _EVENT.fullmatch(name) else []
            limit(self._named)
            return bool(_EVENT.fullmatch(name))
        elif self._section == "energy" and re.search(r"\|\s*Total$", text):
            cells = [cell.strip() for cell in text.split("|")[:-1]]
            if len(cells) >= 3 and all(map(_NUMBER.fullmatch, cells)):
                self.run.joules, self.run.seconds = _number(cells[0]), _number(cells[-1])
                self.run.meters["node energy"] = Count(self.run.joules, JOULES)
            self._section = ""
        else:
            return False
        return True

    def _value(self, text: str) -> None:
        times = _TIMES.match(" ".join(text.split()))
        if times:
            self.run.cpu_seconds = _number(times.group(1))
        first, *rest = _RATE.sub(" ", text).split() or [""]
        name, self._wrapped = self._wrapped + first, ""
        if not re.search(r"\s(?:-?\d|--)", text):
            self._wrapped = name + (" " if rest else "")
        elif _EVENT.fullmatch(name) and rest and not rest[0][0].isalpha():
            is_energy = JOULES in rest[1:]
            value = rest[rest.index(JOULES, 1) - 1] if is_energy else rest[0]
            count = (
                Count(None, why="pat_report shows --") if value == "--" else Count(_number(value))
            )
            count.unit = JOULES if is_energy else ""
            self.run.counters[name] = count
            limit(self.run.counters)

    def _remark(self, text: str) -> bool:
        if not self._has_tables:
            for name, pattern in _HEADER.items():
                match = pattern.match(text)
                if match:
                    self._header[name] = match.group(1)
        if self._previous == "Program invocation:" or text.startswith("Program invocation:"):
            self.run.command = text.rpartition("Program invocation:")[2].strip()
        elif text.startswith("PAT_RT_PERFCTR="):
            words = text.partition("=")[2].split(",")
            self._has_details = True
            # The rest are the names of groups.
            add_absent(self.run, (w for w in words if w.startswith("PAPI_") or "::" in w))
        elif "requires multiplexing" in text:
            self.notice(causes.UNMULTIPLEXED, failed(causes.MULTIPLEXED, "the report says so"))
        elif re.match(r"Exit Status:\s+[1-9]", text):
            self.notice(causes.COMPLETE, failed(causes.COMMAND_FAILED, text[:100]), "exit status")
        elif _ONE_RANK.search(text):
            self._one_rank = f"the report says: {text[:100]}"
        else:
            return False
        return True

    def finish(self) -> "list[Measurement]":
        run = self.run
        if not self._has_tables:
            return []
        add_absent(run, self._named)
        if not run.counters:
            self.notice(causes.COUNTED, failed(causes.NOT_COUNTED, "the report has no counters"))
        if not self._has_details:
            summary = "the report ends before its list of events, so events may be missing"
            self.notice(causes.COMPLETE, warned(causes.CUT_OFF, summary))
        self._describe()
        if self._one_rank and run.ranks != 1:
            run.scope = "one rank"
            self.notice(causes.RANKS, failed(causes.ONE_RANK, self._one_rank))
        elif run.ranks:
            self.notice(
                causes.RANKS, passed(f"the report names no single one of {run.ranks} ranks")
            )
        run.seconds = run.seconds or run.cpu_seconds
        if self._header.get("threads", "1") != "1":
            run.cpu_seconds = None  # Whether the threads' cycles were added up is not said.
        return [run]

    def _describe(self) -> None:
        run, header = self.run, self._header
        run.ranks = int(header.get("ranks", "").replace(",", "") or 0) or None
        run.nodes = -(-(run.ranks or 1) // (int(header.get("per_node", 1)) or 1))
        run.hardware["cpu_model"] = header.get("cpu_model")
        if "clock" in header:
            clock, prefix = header["clock"].split()
            run.hardware["nominal_ghz"] = float(clock) / (1000 if prefix == "M" else 1)


def add_absent(run: Measurement, events: "Iterable[str]") -> None:
    """Events that were asked for and have no value. A table leaves out an event's component."""
    present = {name.rpartition("::")[2].upper() for name in run.counters}
    for event in events:
        short = event.rpartition("::")[2].upper()
        if short not in present:
            present.add(short)
            run.counters[event] = Count(None, why="the report has no value for it")


def _number(text: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise Unreadable(f"pat_report prints no number such as '{text[:40]}'")
    return number(text.replace(",", ""))
