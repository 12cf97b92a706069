"""Reads other tools' output a line at a time, and recognises each tool by what it prints."""

from typing import Dict, Iterable, List, Optional

from hwcheck.campaign.audit import balance
from hwcheck.campaign.audit.readers import lines, prefixes, registry
from hwcheck.campaign.audit.readers.base import Unreadable, limit_runs
from hwcheck.campaign.audit.readers.prefixes import Line
from hwcheck.campaign.audit.readers.stream import RankOutput, is_start
from hwcheck.campaign.measurement import Measurement
from hwcheck.errors import InputError
from hwcheck.text import shorten


def tools() -> str:
    """Returns the names of all whose results can be read, as in "a, b or c"."""
    titles = ["hwcheck run", *sorted({each.title for each in registry.loaded() if each.title})]
    return f"{', '.join(titles[:-1])} or {titles[-1]}"


def read(path: str) -> List[Measurement]:
    """Returns every run in the file, among whatever else a job printed. `-` is standard input."""
    try:
        runs = parse(lines.of(path))
    except Unreadable as error:
        raise InputError(f"{path}: {error}") from None
    for run in runs:
        run.path = path
    return runs


def parse(text: Iterable[str]) -> List[Measurement]:
    """Returns the runs in the order of their first lines."""
    job = _Job()
    for line in prefixes.split(text):
        try:
            job.take(line)
        except Unreadable as error:
            shown = shorten(line.whole.strip(), 100)
            raise Unreadable(f"line {line.number}: {error}: {shown}") from None
    return job.finish()


class _Job:
    """Sorts lines by rank. Any text may start like a label: it is one once a result follows it."""

    def __init__(self) -> None:
        self._unlabelled = RankOutput()
        self._streams: Dict[str, RankOutput] = {"": self._unlabelled}
        self._held: Optional[Line] = None
        self._runs = 0

    def take(self, line: Line) -> None:
        if self._held and line.whole:
            # With no label on the next row, "Solving: " was a program's unfinished line.
            is_in_a_result = self._unlabelled.is_in_a_result or is_start(line.text)
            self._release(is_label=bool(line.label) or not is_in_a_result)
        if line.label in self._streams:
            self._feed(line.label, line.number, line.text)
        elif not self._starts_a_rank(line):
            self._feed("", line.number, line.whole)
        elif line.label[0].isalpha():
            self._held = line
        else:
            self._feed(line.label, line.number, line.text)

    def _starts_a_rank(self, line: Line) -> bool:
        return is_start(line.text) and not self._unlabelled.awaits(line.whole)

    def _release(self, is_label: bool) -> None:
        held, self._held = self._held, None
        if held:
            self._feed(held.label if is_label else "", held.number, held.text)

    def _feed(self, label: str, number: int, text: str) -> None:
        stream = self._streams.get(label)
        if stream is None:
            limit_runs(len(self._streams))
            stream = self._streams[label] = RankOutput()
        before = len(stream.found)
        stream.take(number, text)
        self._runs += len(stream.found) - before
        limit_runs(self._runs)

    def finish(self) -> List[Measurement]:
        self._release(is_label=not self._unlabelled.is_in_a_result)
        by_label = {label: stream.finish() for label, stream in self._streams.items()}
        found = [each for own in by_label.values() for each in own]
        limit_runs(len(found))
        ranks: Dict[str, List[Measurement]] = {}
        for label in filter(prefixes.rank_in, by_label):
            ranks.setdefault(prefixes.rank_in(label), []).extend(f.run for f in by_label[label])
        balance.compare_labelled(ranks)
        for each in found if sum(map(bool, by_label.values())) > 1 else ():
            each.run.shortfall = "it is of one rank: the file's ranks are averaged, not added"
        return [each.run for each in sorted(found, key=lambda each: each.first_line)]
