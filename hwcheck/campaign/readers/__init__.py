"""Reads other tools' output a line at a time, and recognises each tool by what it prints."""

from hwcheck import TYPE_CHECKING
from hwcheck.campaign.readers import lines
from hwcheck.campaign.readers.base import Unreadable
from hwcheck.campaign.readers.numastat import Numastat
from hwcheck.campaign.readers.pat_report import PatReport
from hwcheck.campaign.readers.perf_stat import PerfCsv, PerfJson, PerfPlain
from hwcheck.campaign.readers.perfex import Perfex
from hwcheck.campaign.readers.pmdumptext import Pmdumptext
from hwcheck.errors import InputError
from hwcheck.text import shorten

if TYPE_CHECKING:
    from collections.abc import Iterable

    from hwcheck.campaign.measurement import Measurement
    from hwcheck.campaign.readers.base import Reader

TOOLS = "hwcheck run, pat_report, perf stat, perfex, pmdumptext (with -m) or numastat"
MOST_RUNS = 10_000
_READERS = (PatReport, PerfPlain, PerfJson, Perfex, Numastat, Pmdumptext, PerfCsv)


def read(path: str) -> "list[Measurement]":
    """Every run in the file, among whatever else a job printed. `-` is standard input."""
    try:
        runs = parse(lines.of(path))
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from None
    for run in runs:
        run.path = path
    return runs


def parse(text: "Iterable[str]") -> "list[Measurement]":
    runs: "list[Measurement]" = []
    reader: "Reader | None" = None
    for number, line in enumerate(text, 1):
        try:
            if reader and reader.take(line):
                continue
            kind = line and next((kind for kind in _READERS if kind.begins(line)), None)
            if kind:
                runs += reader.finish() if reader else []
                reader = kind()
                reader.take(line)
        except Unreadable as error:
            raise Unreadable(f"line {number}: {error}: {shorten(line.strip(), 100)}") from None
        if len(runs) > MOST_RUNS:
            break
    runs += reader.finish() if reader else []
    if len(runs) > MOST_RUNS:
        raise Unreadable(f"it holds more than {MOST_RUNS} runs")
    return runs
