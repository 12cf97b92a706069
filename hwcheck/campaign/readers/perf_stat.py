"""`perf stat`: its plain output, its CSV (-x) and its JSON (-j), in any locale."""

import re

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import causes
from hwcheck.campaign.measurement import Measurement
from hwcheck.campaign.readers.base import Reader, Unreadable
from hwcheck.campaign.readers.perf_rows import DIGITS, Rows, decimal, localised
from hwcheck.checks.outcome import warned

if TYPE_CHECKING:
    from collections.abc import Callable

_NO_VALUE = "<not (?:counted|supported)>"
# A socket, die, core or NUMA node, which its number of CPUs follows; or a CPU or a thread.
_AGGREGATE = r"[SN]\d+(?:-[A-Z]+\d+)*"
_LONGEST_LINE = 4096


def _value(text: str, read: "Callable[[str], float]") -> "float | str":
    return text if text.startswith("<") else read(text)


class _Perf(Reader):
    kind = ""

    def __init__(self) -> None:
        self.run = Measurement(self.kind)
        self.rows = Rows(self.run)

    def finish(self) -> "list[Measurement]":
        self.rows.finish()
        return super().finish()


class PerfPlain(_Perf):
    kind = "perf-stat"
    _TITLE = re.compile(r"Performance counter stats for (.*?)(?: \(\d+ runs\))?:?$")
    _INTERVALS = re.compile(r"\s*#\s+time\s.*counts\s.*events")
    _ROW = re.compile(
        rf"\s*(?:(?P<time>\d+\.\d{{9}})\s+)?"
        rf"(?:(?P<group>{_AGGREGATE})\s+\d+\s+|(?P<place>CPU\d+|\S.{{0,15}}?-\d+)\s+)?"
        rf"(?P<value>{DIGITS}|{_NO_VALUE})(?P<gap>\s+)(?P<words>[^\s#(][^#]*)(?:#.*)?"
    )
    _SHARE = re.compile(r"[(\[]\s*(\d+[.,]\d+)%[)\]]\s*$")
    _TIMES = re.compile(r"\s*(\d+[.,]\d+)(?:\s+\+-\s+\S+)?\s+seconds\s+(time\s+elapsed|user|sys)")
    _UNITS = ("msec", "ns", "Joules", "MiB", "Bytes")

    def __init__(self) -> None:
        super().__init__()
        self._is_summary = False
        self._cpu_seconds: "float | None" = None

    @staticmethod
    def begins(line: str) -> bool:
        if "Performance counter stats for" in line:
            return True
        return "counts" in line and bool(PerfPlain._INTERVALS.match(line[:_LONGEST_LINE]))

    def take(self, line: str) -> bool:
        if "Performance counter stats for" in line:
            return self._title(line)
        if len(line) > _LONGEST_LINE:
            return False
        if self._INTERVALS.match(line):
            return self.run.seconds is None
        times = self._TIMES.match(line) if "seconds" in line else None
        if times and times.group(2).startswith("time"):
            self.run.seconds = decimal(times.group(1))
        elif times:
            self._cpu_seconds = (self._cpu_seconds or 0) + decimal(times.group(1))
        elif self.run.seconds is None and not self._is_summary:
            return self._row(line)
        return bool(times)

    def _title(self, line: str) -> bool:
        if self.run.command or (self.run.counters and not self.rows.time):
            return False
        title = self._TITLE.search(line[:_LONGEST_LINE])
        self.run.command = (title and title.group(1).strip("'\u2018\u2019")) or "?"
        # What follows the intervals is their sum, which we have.
        self._is_summary = bool(self.rows.time)
        return True

    def _row(self, line: str) -> bool:
        row, share = self._ROW.fullmatch(line), self._SHARE.search(line)
        percent = decimal(share.group(1)) if share else None
        if not row:
            if percent is not None and "#" in line:
                self.rows.amend_share(percent)
            elif self.run.command and re.match(r"\s*[0-9]\S*\s+[A-Za-z]", line):
                raise Unreadable("cannot read the count")
            return False
        # Between intervals, the program's own output may come too.
        if not (row.group("time") or self.run.command):
            return False
        text = row.group("words")
        words = re.sub(r"[(\[][^()\[\]]*[%\d]\s*[)\]]|\(msec\)", " ", text).split()
        has_unit = len(words) > 1 and (words[0] in self._UNITS or row.group("gap") == " ")
        unit = words.pop(0) if has_unit else "msec" if "(msec)" in text else ""
        time, place = row.group("time") or "", row.group("group") or row.group("place") or ""
        if time and self.rows.is_another_run(time, place, ""):
            raise Unreadable("time goes backwards; give each run a file of its own")
        value = _value(row.group("value"), localised)
        self.rows.add(" ".join(words), value, unit, time, place, percent)
        return True

    def finish(self) -> "list[Measurement]":
        runs = super().finish()
        if self.run.command != "system wide" and not self.run.command.startswith("CPU(s)"):
            self.run.cpu_seconds = self.run.cpu_seconds or self._cpu_seconds
        if self.run.seconds is None:
            summary = "there is no elapsed time, so events may be missing too"
            self.notice(causes.COMPLETE, warned(causes.CUT_OFF, summary))
        return runs


def _csv_row(separator: str) -> "re.Pattern[str]":
    """A comma may also be the decimal mark, or stand between a PMU's terms, and is not quoted."""
    gap, other = re.escape(separator), f"[^{re.escape(separator)}]"
    amount = r"-?\d+(?:[.,]\d+)?"
    return re.compile(
        rf" *(?:(?P<time>\d+\.\d+|summary){gap})?"
        rf"(?:(?P<group>{_AGGREGATE}){gap}\d+{gap}|(?P<place>CPU\d+|{other}+-\d+){gap})?"
        rf"(?P<value>{amount}|{_NO_VALUE}){gap}(?P<unit>(?:[A-Za-z%]{other}*)?){gap}"
        rf"(?P<event>[A-Za-z_][\w.-]*/[^/]+/\w*|[A-Za-z_]{other}*|\d\w*[A-Za-z]{other}*){gap}"
        rf"(?:(?P<cgroup>[A-Za-z/]{other}*){gap}|{gap})?(?:{amount}%{gap})?"
        rf"(?P<runtime>\d+){gap}(?P<percent>\d+(?:\.\d+|,\d\d(?!\d))?)(?:{gap}.*)?"
    )


class PerfCsv(_Perf):
    kind = "perf-stat-csv"
    _SEPARATORS = ",;\t|"
    _ROWS = tuple(map(_csv_row, _SEPARATORS))
    # A unit, an event, its run time and its share, after what we could not read as a count.
    _DAMAGED = re.compile(
        r'([,;\t|])[ "]*(?:msec|ns|Joules|MiB)?[ "]*\1[ "]*[A-Za-z][^\s,;|]*[ "]*\1'
        r'(?:[ "]*[\d.,]+%"?\1)?[ "]*\d[\d.,E+ ]{0,30}"?\1'
        r'[ "]*(?:100(?:[.,]00?)?|\d\d?[.,]\d\d)"?(?:\1|$)'
    )

    @staticmethod
    def _match(line: str) -> "re.Match[str] | None":
        if len(line) > _LONGEST_LINE:
            return None
        for separator, pattern in zip(PerfCsv._SEPARATORS, PerfCsv._ROWS):
            if line.count(separator) >= 4:
                row = pattern.fullmatch(_unquoted(line, separator))
                if row:
                    return row
        if PerfCsv._DAMAGED.search(line):
            raise Unreadable(
                "this is not as `perf stat -x` writes it; was it saved by a spreadsheet?"
            )
        return None

    @staticmethod
    def begins(line: str) -> bool:
        return bool(PerfCsv._match(line))

    def take(self, line: str) -> bool:
        row = self._match(line)
        if not row:
            return False
        time, place = row.group("time") or "", row.group("group") or row.group("place") or ""
        event = " ".join(filter(None, row.group("event", "cgroup")))
        if time == "summary":
            return True
        if self.rows.is_another_run(time, place, event):
            return False
        value, percent = _value(row.group("value"), decimal), decimal(row.group("percent"))
        self.rows.add(
            event, value, row.group("unit"), time, place, percent, decimal(row["runtime"])
        )
        return True


def _unquoted(line: str, separator: str) -> str:
    """perf neither quotes nor pads, but what a spreadsheet saved may be."""
    if re.search(r'"\d{1,3}(?:[.,]\d{3})+(?:[.,]\d\d)?"', line):
        return ""  # Grouped digits would pass for several fields, or for a fraction.
    if '"' in line or f"{separator} " in line or f" {separator}" in line:
        return separator.join(field.strip(' "') for field in line.split(separator))
    return line


class PerfJson(_Perf):
    """Not through `json`: with a decimal comma, what perf writes is not JSON."""

    kind = "perf-stat-json"
    _KEY = re.compile(
        r'\s*(?:\[\s*)?(?:\{\s*)?"(?:counter-value|interval|cpu|socket|core|die|node|event)"'
    )
    _FIELD = re.compile(r'"([\w-]+)"\s*:\s*(?:"((?:[^"\\]|\\.)*)"|(-?\d+(?:[.,]\d+)?(?:[eE]\S+)?))')
    _PLACES = ("cpu", "core", "die", "cluster", "cache", "socket", "node", "thread")

    def __init__(self) -> None:
        super().__init__()
        self._pending = ""

    @staticmethod
    def begins(line: str) -> bool:
        return '"counter-value"' in line or bool(PerfJson._KEY.match(line))

    def take(self, line: str) -> bool:
        # After `jq`, an object has many lines, or a line many objects.
        if not line.lstrip().startswith(("{", '"', "}", "[")) and "counter-value" not in line:
            return False
        *whole, rest = re.split(r"\}(?=[\s,\]]*(?:\{|$))", self._pending + line)
        for position, text in enumerate(whole):
            if not self._object(text, may_end=position == 0 and not self._pending):
                return False
        self._pending = rest if '"' in rest and len(rest) < _LONGEST_LINE else ""
        return True

    def _object(self, text: str, may_end: bool) -> bool:
        if text.count('"counter-value"') > 1:
            raise Unreadable("an object is cut off")
        fields = {key: quoted or bare for key, quoted, bare in self._FIELD.findall(text)}
        if not fields.get("event"):
            return True
        if "counter-value" not in fields:
            if '"counter-value"' in text:
                raise Unreadable("the count is no number")
            return True
        time = str(decimal(fields["interval"])) if "interval" in fields else ""
        if self.rows.time and not time:
            return True  # The intervals' summary.
        place = next((fields[key] for key in self._PLACES if key in fields), "")
        event = " ".join(filter(None, (fields["event"].replace("\\/", "/"), fields.get("cgroup"))))
        if may_end and self.rows.is_another_run(time, place, event):
            return False
        percent = decimal(fields.get("pcnt-running", "100"))
        value, runtime = _value(fields["counter-value"], decimal), fields.get("event-runtime", "0")
        self.rows.add(event, value, fields.get("unit", ""), time, place, percent, decimal(runtime))
        return True

    def finish(self) -> "list[Measurement]":
        if "counter-value" in self._pending:
            self.notice(causes.COMPLETE, warned(causes.CUT_OFF, "the last object is cut off"))
        return super().finish()
