"""Hands one rank's lines to the readers. Several tools may write at once."""

import bisect
from typing import Dict, List, Optional, Tuple, Type

from hwcheck.campaign import causes
from hwcheck.campaign.audit.readers import crashes, perf_runs, registry
from hwcheck.campaign.audit.readers.base import Found, Reader, Unreadable, notice
from hwcheck.engine.outcome import failed
from hwcheck.text import counted


def is_start(line: str) -> bool:
    """Returns whether the line begins a result, or is a tool's message about a crash."""
    return bool(line) and (crashes.is_said_by_a_tool(line) or _reader_for(line) is not None)


def _reader_for(line: str) -> Optional[Type[Reader]]:
    return next((each for each in registry.loaded() if each.begins(line)), None)


class RankOutput:
    def __init__(self) -> None:
        self.found: List[Found] = []
        self._open: List[Reader] = []
        self._latest: Optional[Reader] = None
        self._crashes = crashes.Crashes()

    @property
    def is_in_a_result(self) -> bool:
        return self._latest is not None

    def awaits(self, line: str) -> bool:
        return crashes.is_said_by_a_launcher(line) or any(r.awaits(line) for r in self._open)

    def take(self, number: int, line: str) -> None:
        taker = None
        for reader in self._open:
            reader.line, reader.is_adjacent = number, reader is self._latest
            if reader.take(line):
                taker = reader
                break
        if not line:
            return
        self._latest = taker or self._begin(number, line)
        self._crashes.take(number, line)
        if not self._latest:
            for reader in self._open:
                reader.pass_over(line)

    def _begin(self, number: int, line: str) -> Optional[Reader]:
        reader_class = _reader_for(line)
        if not reader_class:
            return None
        for reader in [each for each in self._open if type(each) is reader_class]:
            self._close(reader)
        reader = reader_class()
        reader.first_line = reader.line = number
        reader.take(line)
        self._open = sorted(
            [*self._open, reader], key=lambda each: registry.loaded().index(type(each))
        )
        return reader

    def _close(self, reader: Reader) -> None:
        self._open.remove(reader)
        found = reader.finish()
        if reader.unread and not found:
            raise Unreadable("line {}: cannot read the count: {}".format(*min(reader.unread)))
        starts = [each.first_line for each in found]
        by_run: Dict[int, List[Tuple[int, str]]] = {}
        for unread in sorted(reader.unread):
            by_run.setdefault(max(bisect.bisect(starts, unread[0]) - 1, 0), []).append(unread)
        for position, ((number, text), *others) in by_run.items():
            more = f" (and {counted(len(others), 'more line')})" if others else ""
            outcome = failed(causes.LINE_UNREAD, f"line {number}{more}: {text}")
            notice(found[position].run, causes.UNDERSTOOD, outcome, "lines")
        self.found += found

    def finish(self) -> List[Found]:
        for reader in list(self._open):
            self._close(reader)
        found = sorted(self.found, key=lambda each: each.first_line)
        lost = self._crashes.mark_failed(found)
        return perf_runs.without_summaries(found) + lost
