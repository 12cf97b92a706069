"""Merges the runs of each configuration into one row."""

import re
from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence, Set, Tuple

from hwcheck.campaign import causes, event_meanings, figures, likeness
from hwcheck.campaign.audit import balance, derived, flags, metric_columns
from hwcheck.campaign.audit.spread import Sample, Spread
from hwcheck.campaign.causes import finding
from hwcheck.campaign.measurement import JOULES, WATTS, Count, Measurement
from hwcheck.engine.outcome import failed, passed, warned
from hwcheck.model import FAIL, Finding
from hwcheck.text import listed

BASELINE = "baseline"
TOLERANCE = 0.05
# Cycles and misses differ between runs of the same work, so they get more room unless named.
_ROOM_FOR_NOISY_ANCHORS = 4
_NO_ANCHORS = ("cpu-time", "duration", "scheduling")
_MIN_TO_COMPARE = 100
# Repeats may have a standard deviation of so many times the tolerance.
_ROOM_FOR_TIMES, _ROOM_FOR_COUNTS = 2, 5
_MIN_STDEV_SECONDS, _MIN_COUNT_TO_REPEAT = 0.05, 1000


class Row:
    """One configuration. `findings` are about its runs together."""

    def __init__(self, labels: Dict[str, str], runs: List[Measurement]) -> None:
        self.labels = labels
        self.all_runs = runs
        self.runs = [run for run in runs if run.is_whole]
        self.findings: List[Finding] = []
        self.trusted = True
        self.variant: Optional[int] = None
        self.command = next((run.command for run in runs if run.command), "")
        self.ranks = next((run.ranks for run in runs if run.ranks), None)
        self.scope = "; ".join(dict.fromkeys(run.scope for run in self.runs if run.scope))
        self.hardware = _hardware(runs)
        self.counters = _counters(self.runs)
        metrics = metric_columns.Columns(self.runs)
        self.findings += metrics.findings
        self.proofs = metrics.proofs
        # The columns of what the program printed itself.
        self.printed: List[str] = []
        self.figures = self._figures(metrics.samples)
        counted = [run for run in self.runs if run.set_name != BASELINE]
        self.across_ranks = balance.of_row(counted)

    @property
    def name(self) -> str:
        name = _label_text(self) or self.command or self.all_runs[0].path
        return f"#{self.variant} {name}" if self.variant else name

    @property
    def size(self) -> int:
        """Returns the number of runs, less the logs and snapshots that were taken beside them."""
        return sum(run.repeats for run in self.runs if run.is_of_work) or len(self.runs)

    @property
    def leading(self) -> List[str]:
        """Returns the figures to show first: the metrics, the program's own and the time."""
        return [name for name in (*self.proofs, *self.printed, "seconds") if name in self.figures]

    def _figures(self, metrics: Dict[str, List[Sample]]) -> Dict[str, Spread]:
        values: Dict[str, List[Sample]] = {}
        has_work = any(run.is_of_work for run in self.runs)
        for run in self.runs:
            if run.seconds is not None and (run.is_of_work or not has_work):
                name = "baseline_seconds" if run.set_name == BASELINE else "seconds"
                seconds = Sample(run.seconds, run.repeats, run.seconds_stdev)
                values.setdefault(name, []).append(seconds)
            for name, value in derived.of_run(run).items():
                values.setdefault(name, []).append(Sample(value, run.repeats))
        # Where no run has both events of a ratio, it comes from the means.
        for name, value in derived.ratios(self._means()).items():
            values.setdefault(name, [Sample(value)])
        values.update(metrics)
        taken = {*values, *self.counters, *self.hardware}
        unlike = figures.unlike(self.runs)
        for run in self.runs:
            for name, value in run.figures.items():
                if name in unlike:
                    continue
                column = f"own_{name}" if name in taken else name
                self.printed += [] if column in values else [column]
                values.setdefault(column, []).append(Sample(value))
        return {name: Spread(each) for name, each in values.items()}

    def _means(self) -> Dict[str, Count]:
        like = {_key(name): count for run in self.runs for name, count in run.counters.items()}
        return {
            name: Count(spread.mean, running=like[name].running, modes=like[name].modes)
            for name, spread in self.counters.items()
            if spread and name in like
        }

    def to_json(self) -> Dict[str, Any]:
        return {
            "labels": self.labels,
            "variant": self.variant,
            "command": self.command,
            "trusted": self.trusted,
            "runs": self.size,
            "ranks": self.ranks,
            "scope": self.scope,
            "figures": {name: vars(spread) for name, spread in self.figures.items()},
            "proofs": self.proofs,
            "counters": {name: spread and vars(spread) for name, spread in self.counters.items()},
            "across_ranks": {name: each._asdict() for name, each in self.across_ranks.items()},
            "hardware": self.hardware,
            "paths": list(dict.fromkeys(run.path for run in self.all_runs)),
            "checks": [each.to_json() for each in self.findings],
        }


def merge(runs: Iterable[Measurement]) -> List[Row]:
    """Returns a row for alike runs with the same labels, or else of one tool and command."""
    groups: Dict[Tuple[Any, ...], List[Measurement]] = {}
    for run in runs:
        key = (*sorted(run.labels.items()),) or (run.format.tool, run.ranks, _command_key(run))
        groups.setdefault(key, []).append(run)
    rows = [row for group in groups.values() for row in _rows(group)]
    if len(rows) == 1:
        return rows
    return sorted(rows, key=place)


def place(row: Row) -> Tuple[List[Tuple[str, float]], int]:
    """Returns the key by which rows are ordered."""
    return _naturally(_label_text(row)), row.ranks or 0


def _rows(runs: List[Measurement]) -> List[Row]:
    """Returns a row for each kind of run among those that were given as one configuration."""
    kinds = likeness.kinds(runs)
    rows = [Row(kind.runs[0].labels, kind.runs) for kind in kinds]
    for number, (row, kind) in enumerate(zip(rows, kinds), 1):
        row.variant = number if len(rows) > 1 else None
        if row.variant:
            differs = kind.differences and f"differs from #1 in {listed(kind.differences, 5)}"
            summary = differs or f"is one of {len(rows)} kinds of run"
            row.findings.append(finding(causes.ALIKE, warned(causes.UNLIKE_RUNS, summary)))
        elif len({likeness.FOLDER in run.aspects for run in row.runs if run.is_own}) > 1:
            outcome = warned(causes.LIKENESS_UNKNOWN, "runs of release 0.1 are among later ones")
            row.findings.append(finding(causes.ALIKE, outcome))
    return rows


def _command_key(run: Measurement) -> str:
    """Returns what unlabelled runs must share: the folder for ours, and else the command."""
    return run.path.rsplit("/", 2)[0] if run.is_own else run.command


def _label_text(row: Row) -> str:
    return ",".join(f"{key}={value}" for key, value in row.labels.items())


def _naturally(text: str) -> List[Tuple[str, float]]:
    pieces = re.findall(r"(\D*)(\d{1,18}(?:\.\d+)?)?", text)
    return [(word, float(number or 0)) for word, number in pieces]


def _key(name: str) -> str:
    """Returns the name without perfex's counter, which on x86 does not change an event."""
    return re.sub(r"^(0x00[45][0-9A-F]{5})@\d+$", r"\1", name) if "@" in name else name


def _hardware(runs: Sequence[Measurement]) -> Dict[str, Any]:
    seen: Dict[str, List[Any]] = {}
    for run in runs:
        for name, value in run.hardware.items():
            if value is not None and value not in seen.setdefault(name, []):
                seen[name].append(value)
    return {
        name: values[0] if len(values) == 1 else "; ".join(map(str, values))
        for name, values in seen.items()
    }


def _counters(runs: Sequence[Measurement]) -> Dict[str, Optional[Spread]]:
    values: Dict[str, List[Sample]] = {}
    units = {}
    for run in runs:
        # A snapshot says nothing about a run; the difference of two does.
        own = {} if run.format.is_snapshot else {**run.counters, **run.meters}
        for name, count in [*own.items(), *((n, Count(v)) for n, v in run.numa.items())]:
            units[_key(name)] = count.unit
            samples = values.setdefault(_key(name), [])
            if count.value is not None:
                samples.append(Sample(count.value, run.repeats, count.stdev))
    return {name: Spread(each, units[name]) if each else None for name, each in values.items()}


def judge(row: Row, anchors: Sequence[str], tolerance: float) -> List[Finding]:
    runs = [run for run in row.runs if run.counters and run.is_of_work]
    named = [*anchors, *(name for run in runs for name in run.anchors)]
    found = list(_anchors(runs, named, tolerance))
    ipc = row.figures.get("ipc")
    if ipc and ipc.mean and not any("ipc" in derived.ratios(run.counters) for run in runs):
        found.append(finding(causes.IPC, flags.judge_ipc(ipc.mean)))
    judged = {each.subject for each in found if each.cause}
    found += [*balance.judge(row.across_ranks), *figures.judge(row.runs)]
    return found + list(_repeats(row, runs, tolerance, judged))


def _repeats(
    row: Row, runs: Sequence[Measurement], tolerance: float, judged: Set[Optional[str]]
) -> Iterator[Finding]:
    """Warns of times and counts whose standard deviation is a large share of their mean."""
    limits = {}
    for name, spread in row.figures.items():
        if name.endswith("seconds") and (spread.stdev or 0) >= _MIN_STDEV_SECONDS:
            limits[name] = spread, tolerance * _ROOM_FOR_TIMES
    room = _ROOM_FOR_COUNTS * (2 if all(map(_is_brief, runs)) else 1)
    for name in dict.fromkeys(_key(name) for run in runs for name in run.counters):
        count, event = row.counters.get(name), event_meanings.Name(name)
        # A hybrid CPU's kinds of core share the work as it comes.
        is_steady = event.role not in _NO_ANCHORS and event.family == name and name not in judged
        if count and is_steady and count.max >= _MIN_COUNT_TO_REPEAT:
            limits[name] = count, tolerance * room
    for name, (spread, limit) in limits.items():
        if spread.stdev and spread.mean > 0 and spread.stdev > limit * spread.mean:
            summary = f"varies by +- {spread.stdev / spread.mean:.0%} over {spread.runs} runs"
            yield finding(causes.STEADY, warned(causes.REPEATS_DISAGREE, summary), name)


def is_sound(findings: Iterable[Finding]) -> bool:
    return all(each.status != FAIL for each in findings)


def _anchors(
    runs: Sequence[Measurement], named: Sequence[str], tolerance: float
) -> Iterator[Finding]:
    seen: Dict[str, List[Tuple[float, Measurement]]] = {}
    for run in runs:
        for family, members in event_meanings.families(run.counters).items():
            value = event_meanings.total(members)
            is_energy = any(count.unit in (JOULES, WATTS) for count in members.values())
            if value is not None and not is_energy:
                seen.setdefault(_key(family), []).append((value, run))
    shared = {name: values for name, values in seen.items() if len(values) > 1}
    chosen = [name for name in shared if name in named or name.rpartition(":")[0] in named]
    chosen = chosen or [name for name in shared if event_meanings.Name(name).role == "instructions"]
    if not chosen:
        tolerance *= _ROOM_FOR_NOISY_ANCHORS
        chosen = [name for name in shared if _is_common_to_sets(name, shared[name])]
    for name in chosen:
        (least, low), (most, high) = (
            pick(shared[name], key=lambda pair: pair[0]) for pick in (min, max)
        )
        is_brief = all(_is_brief(run) for _, run in shared[name])
        if most < _MIN_TO_COMPARE or (is_brief and name not in named):
            continue
        differs = (most - least) / most
        summary = f"differs by {differs:.1%} between {len(shared[name])} runs"
        if differs <= tolerance:
            yield finding(causes.ANCHOR, passed(summary), name)
        else:
            summary += f": {least:,.0f} in {low.path}, {most:,.0f} in {high.path}"
            yield finding(causes.ANCHOR, failed(causes.ANCHOR_DIFFERS, summary), name)


def _is_common_to_sets(name: str, values: Sequence[Tuple[float, Measurement]]) -> bool:
    sets = {frozenset(run.counters) for _, run in values}
    return len(sets) > 1 and event_meanings.Name(name).role not in _NO_ANCHORS


def _is_brief(run: Measurement) -> bool:
    return run.cpu_seconds is not None and run.cpu_seconds < derived.MIN_CPU_SECONDS
