"""Judges what `hwcheck run` saw happen to a run: signals, launchers and other tasks."""

from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence

from hwcheck.campaign import causes
from hwcheck.campaign.causes import finding
from hwcheck.campaign.records import Record
from hwcheck.engine.outcome import failed, passed, warned
from hwcheck.model import WARN, Finding
from hwcheck.node import cpulist
from hwcheck.text import listed

# Less than this is an errand, such as `ssh host date`, and not the work.
_MIN_LAUNCHER_SHARE = 0.05
# Waiting for a CPU, and other tasks' use of it, must each be this much of the run.
_MIN_SHARE = 0.1
_SYSTEM_NOISE = 0.005
_MIN_SECONDS = 0.05


def is_done(record: Record) -> bool:
    """Returns whether the run did its work and was counted, so that it need not be redone."""
    if record.launcher and len(record.rank_records) < record.ranks:
        return False
    return not any(
        each.status or each.signals or launcher_of(each) for each in record.with_its_ranks
    )


def done(records: Iterable[Record]) -> List[Record]:
    """Returns those that are done, oldest first."""
    return sorted(filter(is_done, records), key=lambda record: record.started)


def launcher_of(record: Record) -> Optional[str]:
    seen = record.launchers or {}
    lasting = [name for name in seen if seen[name] >= _MIN_LAUNCHER_SHARE * record.seconds]
    return min(lasting, key=lambda name: (" " in name, -seen[name]), default=None)


def judge(ranks: Sequence[Record], first: Record) -> Iterator[Finding]:
    """`first` is the launcher's record if it has one, and else rank 0's."""
    signals = list(dict.fromkeys(name for record in (first, *ranks) for name in record.signals))
    if signals:
        outcome = failed(causes.INTERRUPTED, f"it got {listed(signals)} while it ran")
        yield finding(causes.COMPLETE, outcome)
    launcher = next(filter(None, map(launcher_of, ranks)), None)
    if launcher:
        yield finding(causes.WORK, failed(causes.LAUNCHER_COUNTED, f"it ran {launcher}"))
    left = sorted({name for record in ranks for name in record.left_running})
    if left and not (signals or launcher):
        summary = f"{listed(left)} still ran when the command had ended"
        yield finding(causes.WORK, warned(causes.LEFT_RUNNING, summary))
    if ranks[0].source != "craypat":
        yield from _sharing(ranks)
    warnings = {(w.id, w.summary): w for each in (first, *ranks) for w in each.warnings}
    for each in warnings.values():
        stored: Dict[str, Any] = dict(each._asdict(), fix=dict(each.fix._asdict()))
        yield Finding(status=WARN, required=True, **stored)


def input_withheld() -> Finding:
    summary = "data came through the pipe on standard input, and the command got none of it"
    return finding(causes.WORK, warned(causes.INPUT_WITHHELD, summary))


def _cpu_seconds(record: Record) -> float:
    return float(sum(copy.user_seconds + copy.system_seconds for copy in record.copies))


def _sharing(ranks: Sequence[Record]) -> Iterator[Finding]:
    """Yields whether the command waited for a CPU that was not held by its own threads or ranks."""
    judged = [
        (record, record.scheduling, set(cpulist.parse(record.identity.cpus)))
        for record in ranks
        if record.scheduling and record.identity
    ]
    if len(judged) < ranks[0].ranks or not any(seen.ran for _, seen, _ in judged):
        return
    for record, seen, cpus in judged:
        used = _cpu_seconds(record)
        # Short-lived children are missed, and taken to have waited as the others did.
        waited = seen.waited * max(used / seen.ran, 1) if seen.ran else 0
        least = max(_MIN_SECONDS, _MIN_SHARE * record.seconds)
        # One late thread holds all the others up at a barrier.
        has_waited = seen.longest_wait >= least or waited >= max(least, _MIN_SHARE * used)
        if used < _MIN_SECONDS or not has_waited:
            continue
        own = (each for each, _, its in judged if each.host == record.host and cpus & its)
        others = seen.cpus_busy - sum(map(_cpu_seconds, own))
        if others >= max(least, _SYSTEM_NOISE * used):
            summary = (
                f"it ran for {used:.2f} s of CPU time in {record.seconds:.2f} s, while other "
                f"tasks used {others:.2f} s on {cpulist.named(cpus)} of {record.host}"
            )
            yield finding(causes.ALONE, warned(causes.CPUS_SHARED, summary))
            return
    yield finding(causes.ALONE, passed("no other task kept it waiting"))
