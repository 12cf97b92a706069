"""Takes off the labels that launchers put before each rank's lines."""

import re
from typing import Dict, Iterable, Iterator, List, NamedTuple, Set

# srun -l and Flux: "0: ". PALS and Slurm's heterogeneous jobs: "host 0: ". pdsh and clush: "host: "
_BEFORE_A_COLON = re.compile(r" {0,9}((?:[\w.@-]{1,255} +)?\d{1,9}|[\w.@-]{1,255}):(?: |$)")
_HYDRA = re.compile(r"(\[\d{1,9}\])(?: |$)")
_OPEN_MPI = re.compile(
    r"(?:\[?\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}\]?)?"
    r"((?:\[(?:[\w.@-]{1,255},)?\d{1,9}\](?:\[[\w.-]{1,255}:\d{1,9}\])?)?<std(?:out|err|diag)>):"
)
_RANK = re.compile(r"(?:^|[ \[,])(\d+)(?:$|\])")
# Open MPI 5 puts a blank after its tag. These show that there is none, as in version 4.
_NO_BLANK = re.compile(r"\S| Performance counter")
_MAX_UNFINISHED, _MAX_RANKS = 1 << 20, 20_000


class Line(NamedTuple):
    """`label` may only look like one, and `whole` is the line with it."""

    number: int
    label: str
    text: str
    whole: str


def rank_in(label: str) -> str:
    """Returns the rank's number in a label, or "" if it has none, as a host's name has not."""
    found = _RANK.search(label)
    return found.group(1) if found else ""


def split(lines: Iterable[str]) -> Iterator[Line]:
    """Yields each line, put together again where a launcher broke it."""
    pieces = _Pieces()
    number = 0
    for number, line in enumerate(lines, 1):
        if "<std" in line and _OPEN_MPI.search(line):
            yield from pieces.of_open_mpi(number, line)
        elif _HYDRA.match(line):
            yield from pieces.of_hydra(number, line)
        else:
            label = _BEFORE_A_COLON.match(line)
            name, start = (label.group(1), label.end()) if label else ("", 0)
            yield Line(number, name, line[start:], line)
    yield from pieces.left_over(number)


class _Pieces:
    """Hydra and Open MPI label each piece that they read, also in the middle of a line."""

    def __init__(self) -> None:
        self._unfinished: Dict[str, str] = {}
        self._ranks: Set[str] = set()
        self._has_blank = True

    def of_open_mpi(self, number: int, line: str) -> Iterator[Line]:
        before, *parts = _OPEN_MPI.split(line)
        if before:
            yield Line(number, "", before, before)
        texts = parts[1::2]
        self._has_blank = self._has_blank and not any(map(_NO_BLANK.match, texts))
        yield from self._join(number, parts[::2], [text[self._has_blank :] for text in texts])

    def of_hydra(self, number: int, line: str) -> Iterator[Line]:
        labels: List[str] = []
        texts: List[str] = []
        start = 0
        for label in _HYDRA.finditer(line):
            # No piece is empty, and what ends in x[3] is an array's element.
            is_text = label.start() == start or (
                label.end() == len(line) and label.group(1) not in self._ranks
            )
            if not (labels and is_text):
                texts += [line[start : label.start()]] if labels else []
                labels.append(label.group(1))
                start = label.end()
        if len(self._ranks) < _MAX_RANKS:
            self._ranks.add(labels[0])
        return self._join(number, labels, [*texts, line[start:]])

    def _join(self, number: int, labels: List[str], texts: List[str]) -> Iterator[Line]:
        for label, text in zip(labels, texts):
            self._unfinished[label] = self._unfinished.get(label, "") + text
            if len(self._unfinished[label]) > _MAX_UNFINISHED and label != labels[-1]:
                yield self._finished(number, label)
        yield self._finished(number, labels[-1])
        if len(self._unfinished) > _MAX_RANKS:
            yield from self.left_over(number)

    def _finished(self, number: int, label: str) -> Line:
        text = self._unfinished.pop(label).rstrip(" ")
        return Line(number, label, text, f"{label} {text}".rstrip(" "))

    def left_over(self, number: int) -> List[Line]:
        return [self._finished(number, label) for label in list(self._unfinished)]
