"""The figures that a program prints itself, which `--figure` makes into columns.

What a run's kept output holds is noted beside its record, so an audit runs no pattern, and a
figure can be added to runs that are done.
"""

import json
import math
import mmap
import os
import re
from collections import Counter
from typing import (
    Any,
    Dict,
    Iterable,
    Iterator,
    List,
    Match,
    NamedTuple,
    Optional,
    Pattern,
    Sequence,
)

from hwcheck import patterns, secrets, textfile, values
from hwcheck.campaign import causes
from hwcheck.campaign.measurement import Measurement
from hwcheck.campaign.typed_json import build
from hwcheck.engine.outcome import Outcome, failed, passed, warned
from hwcheck.errors import InputError
from hwcheck.model import Finding
from hwcheck.node.files import atomic_write
from hwcheck.proofs.metrics.recipes import OUR_COLUMNS
from hwcheck.text import shorten

FILE = "figures.json"
_CHOICES = ("first", "last", "min", "max", "mean", "sum")
_OPTION = re.compile(r"([A-Za-z_][\w.-]{0,59})(?::(\w+))?=(.+)", re.DOTALL)
_OUTPUT = re.compile(r"std(?:out|err)(\.\d+)?")
_EXPONENT = rb"[eEdD][-+]?\d+"
_NUMBER = re.compile(rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:%s)?" % _EXPONENT)
_GROUPED = re.compile(rb"[-+]?\d{1,3}(?:(?:,\d{3})+\.\d+|(?:,\d{3}){2,})")
_REST_OF_NUMBER = re.compile(rb"(?:[.,]?\d){0,200}(?:\.?%s)?" % _EXPONENT)
# Where the pattern goes on beside the brackets, a comma, a sign or a lone letter is its own.
_SURE_REST = re.compile(rb"(?:\.?\d){0,200}(?:\.?[eEdD][-+]\d+)?")
_DIGITS_BEFORE = rb"(?:\d[\d.%s]*(?:[eEdD][-+]\d*|[eE]\d*)?|(?<=\s)\.\d*)"
_SURE_START = re.compile(rb"(?:(?<![\w.-])-)?%s\Z" % (_DIGITS_BEFORE % b""))
_START_OF_NUMBER = re.compile(rb"(?:(?<![\w.-])-)?%s?\Z" % (_DIGITS_BEFORE % b","))
_MAX_NUMBER, _MAX_BYTES = 1e20, 64 * 1024 * 1024


class Wanted(NamedTuple):
    """`choice` says what to make of several matches, or is "" if the user expects one value."""

    name: str
    choice: str
    pattern: str


class _Matches(NamedTuple):
    """The values in one process's output."""

    times: int
    first: float
    last: float
    min: float
    max: float
    sum: float


class _Noted(NamedTuple):
    """`unread` is the first match that is no number."""

    choice: str
    pattern: str
    processes: List[_Matches]
    unread: Optional[str]


def parse(text: str) -> Wanted:
    """Returns what NAME=PATTERN or NAME:CHOICE=PATTERN asks for. Raises ValueError."""
    option = _OPTION.fullmatch(text)
    if not option:
        raise ValueError(f"'{shorten(text, 60)}' is not NAME=PATTERN, as 'triad=Triad: +([0-9.]+)'")
    name, choice, pattern = option.groups("")
    if choice:
        values.one_of(choice, _CHOICES, "choice")
    if OUR_COLUMNS.fullmatch(name):
        raise ValueError(f"{name} is one of hwcheck's own columns; call yours own_{name}")
    try:
        groups = patterns.for_bytes(pattern).groups
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"the pattern of {name} is no regular expression: {error}") from None
    if groups != 1:
        raise ValueError(
            f"the pattern of {name} needs one pair of brackets, around the number. Write other "
            r"groups as (?:...), and a bracket that the program prints as \("
        )
    return Wanted(name, choice, pattern)


def check(wanted: Sequence[Wanted]) -> None:
    names = [each.name for each in wanted]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"--figure: {name} is given twice")


def keep(folder: str, wanted: Sequence[Wanted]) -> None:
    """Notes what the output in a run's folder holds, in place of any other figures."""
    if not wanted:
        return
    before, now = _load(folder), {}
    for name, choice, pattern in wanted:
        shown, earlier = secrets.known().hide(pattern), before.get(name)
        if earlier and earlier.pattern == shown:
            now[name] = earlier._replace(choice=choice)
        else:
            now[name] = _search(folder, patterns.for_bytes(pattern))._replace(
                choice=choice, pattern=shown
            )
    if now != before:
        content = {
            name: {**noted._asdict(), "processes": [each._asdict() for each in noted.processes]}
            for name, noted in now.items()
        }
        atomic_write.replace(os.path.join(folder, FILE), [json.dumps(content, indent=1).encode()])


def _search(folder: str, pattern: Pattern[bytes]) -> _Noted:
    by_copy: Dict[str, _Matches] = {}
    # Standard error first, so that the last match is that of standard output.
    for name in sorted(os.listdir(folder)):
        output, path = _OUTPUT.fullmatch(name), os.path.join(folder, name)
        if not output or not os.path.getsize(path):
            continue
        with open(path, "rb") as file:
            content: Any = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ)
        for text in map(_printed, pattern.finditer(content)):
            value = _value(text)
            if value is None:
                return _Noted("", "", [], secrets.known().hide(text.decode("utf-8", "replace")))
            old = by_copy.get(output.group(1)) or _Matches(0, value, value, value, value, 0)
            by_copy[output.group(1)] = _Matches(
                old.times + 1,
                old.first,
                value,
                min(old.min, value),
                max(old.max, value),
                old.sum + value,
            )
    return _Noted("", "", list(by_copy.values()), None)


def _printed(match: Match[bytes]) -> bytes:
    """Returns the group's whole number: ([0-9.]+) must not cut 1.5e+03 to 1.5, or to 03."""
    (start, end), text = match.span(1), match.string
    if start == end:
        return b""
    before = _START_OF_NUMBER if start == match.start() else _SURE_START
    after = _REST_OF_NUMBER if end == match.end() else _SURE_REST
    # A group that starts with a blank or a sign has the start of its number.
    is_cut = text[start : start + 1] in b"0123456789."
    head = before.search(text, max(start - 60, 0), start) if is_cut else None
    rest = None if text[end - 1 : end].isspace() else after.match(text, end)
    return text[head.start() if head else start : rest.end() if rest else end].strip()[:200]


def _value(text: bytes) -> Optional[float]:
    text = text.rstrip(b".,")  # The end of a sentence.
    text = text.replace(b",", b"") if _GROUPED.fullmatch(text) else text
    value = float(text.lower().replace(b"d", b"e")) if _NUMBER.fullmatch(text) else math.inf
    return value if abs(value) < _MAX_NUMBER else None


def _load(folder: str) -> Dict[str, _Noted]:
    path = os.path.join(folder, FILE)
    if not os.path.exists(path):
        return {}
    try:
        content = json.loads(textfile.decode(textfile.read_limited(path, _MAX_BYTES, "the file")))
        found: Dict[str, _Noted] = build(Dict[str, _Noted], content)
        if any(each.times < 1 for noted in found.values() for each in noted.processes):
            raise ValueError
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged; move it away") from None
    return found


def add_to(run: Measurement, folders: Iterable[str]) -> None:
    """Sets the run's figures from the folders of its ranks, and flags those that it lacks."""
    by_name: Dict[str, List[_Noted]] = {}
    for folder in dict.fromkeys(folders):
        for name, noted in _load(folder).items():
            by_name.setdefault(name, []).append(noted)
    for name, ranks in by_name.items():
        run.found_by[name] = {(rank.choice or "last", rank.pattern) for rank in ranks}
        run.noticed.append(causes.finding(causes.FIGURE, _add(run, name, ranks), name))


def unlike(runs: Sequence[Measurement]) -> List[str]:
    """Returns the names that stand for different figures in these runs, and so have no mean."""
    ways = {(name, way) for run in runs for name, own in run.found_by.items() for way in own}
    return sorted(name for name, times in Counter(name for name, _ in ways).items() if times > 1)


def judge(runs: Sequence[Measurement]) -> Iterator[Finding]:
    """Flags each figure for which a row's runs were not all searched in the same way."""
    mixed = unlike(runs)
    for name in mixed:
        summary = "was given different patterns or choices in these runs, so it has no column"
        yield causes.finding(causes.FIGURE, failed(causes.FIGURES_UNLIKE, summary), name)
    own = [run for run in runs if run.is_own]
    found = Counter(f.subject for run in own for f in run.noticed if f.id == causes.FIGURE.id)
    for subject, times in found.items():
        if times < len(own) and subject not in mixed:
            summary = f"{len(own) - times} of {len(own)} runs were made without this --figure"
            yield causes.finding(causes.FIGURE, warned(causes.FIGURE_MISSING, summary), subject)


def _add(run: Measurement, name: str, ranks: Sequence[_Noted]) -> Outcome:
    found = [each for rank in ranks for each in rank.processes]
    for unread in (rank.unread for rank in ranks if rank.unread is not None):
        return failed(causes.FIGURE_MISSING, f"'{shorten(unread, 40)}' is no plain number")
    if not found:
        return failed(causes.FIGURE_MISSING, f"nothing matches {shorten(ranks[0].pattern, 80)}")
    total, times = math.fsum(each.sum for each in found), sum(each.times for each in found)
    least, most = min(each.min for each in found), max(each.max for each in found)
    by_choice = {
        "first": math.fsum(each.first for each in found) / len(found),
        "last": math.fsum(each.last for each in found) / len(found),
        "min": least,
        "max": most,
        "mean": total / times,
        "sum": total,
    }
    choice = ranks[0].choice
    run.figures[name] = by_choice.get(choice, by_choice["last"])
    if choice or least == most:
        return passed(f"is {run.figures[name]:g}")
    taken = "the last" if len(found) == 1 else f"the mean of the last of {len(found)} processes"
    summary = f"has {times} values, from {least:g} to {most:g}; the column has {taken}"
    return warned(causes.FIGURE_AMBIGUOUS, summary)
