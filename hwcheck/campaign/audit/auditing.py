"""Judges runs one by one, merges them, and judges the rows."""

import os
from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Sequence, Tuple

from hwcheck import __version__, areas
from hwcheck.campaign import causes, likeness
from hwcheck.campaign.audit import columns, flags, merge
from hwcheck.campaign.audit.trends import Trend
from hwcheck.campaign.measurement import Measurement
from hwcheck.engine import verdict
from hwcheck.engine.outcome import Cause, failed
from hwcheck.model import FAIL, PASS, WARN, Finding, Report
from hwcheck.secrets import Secrets

SCHEMA = 1


class Expectations(NamedTuple):
    """What the user states. `sockets` are by host, with "" for all others.

    `reports` give the page its roofs.
    """

    anchors: Sequence[str] = ()
    tolerance: float = merge.TOLERANCE
    trends: Sequence[Trend] = ()
    sockets: Mapping[str, int] = {}
    metrics: Sequence[str] = ()
    strict: bool = False
    reports: Sequence[Report] = ()


_NOTHING_STATED = Expectations()


class Audit:
    def __init__(self, runs: Sequence[Measurement], stated: Expectations = _NOTHING_STATED) -> None:
        self.reports = stated.reports
        _subtract_snapshots(runs)
        secrets = Secrets({}, os.environ)
        for run in runs:
            _describe(run, secrets)
        self.runs = {run: _judge(run, stated) for run in runs}
        self.rows = merge.merge(runs)
        for row in self.rows:
            row.findings += merge.judge(row, stated.anchors, stated.tolerance)
        self.trends = [
            f for trend in stated.trends for f in trend.judge(self.rows, stated.tolerance)
        ]
        for _, each in self.raised():
            secrets.hide_in([each])
        if stated.strict:
            verdict.fail_warnings(each for _, each in self.findings())
        for row in self.rows:
            row.trusted = merge.is_sound(self.about(row))

    def findings(self) -> Iterator[Tuple[str, Finding]]:
        """Yields each finding with the file or the configuration that it is about."""
        yield from ((run.path, each) for run, found in self.runs.items() for each in found)
        yield from ((row.name, each) for row in self.rows for each in row.findings)
        yield from (("", each) for each in self.trends)

    def raised(self) -> List[Tuple[str, Finding]]:
        """Returns those of `findings` that name a cause, the failures first."""
        with_cause = (pair for pair in self.findings() if pair[1].cause)
        return sorted(with_cause, key=lambda pair: pair[1].status != FAIL)

    def about(self, row: merge.Row) -> List[Finding]:
        return [each for run in row.all_runs for each in self.runs[run]] + row.findings

    @property
    def trusted(self) -> bool:
        return merge.is_sound(each for _, each in self.findings())

    @property
    def headline(self) -> Tuple[str, str]:
        """Returns the worst status among the findings, and the words for it."""
        if not self.trusted:
            return FAIL, "Not to be trusted"
        if any(each.status == WARN for _, each in self.findings()):
            return WARN, "Use with care"
        return PASS, "No fault found"

    def causes(self) -> Dict[str, Cause]:
        """Returns the causes that the findings name, even one that only a later release has."""
        named = {each.cause for _, each in self.findings() if each.cause}
        return {name: areas.ALL.cause(name) or causes.NODE_WARNING for name in named}

    def to_json(self) -> Dict[str, Any]:
        return {
            "schema": SCHEMA,
            "version": __version__,
            "trusted": self.trusted,
            "configurations": [row.to_json() for row in self.rows],
            "trends": [each.to_json() for each in self.trends],
            "files": [_file(run, found) for run, found in self.runs.items()],
        }


def _describe(run: Measurement, secrets: Secrets) -> None:
    """Hides the secrets in the command of another tool's run, and sets its `aspects`."""
    if not run.is_own:
        shown, hidden = likeness.shown_command(*run.command.split(" "))
        secrets.learn_text(run.command)
        run.command = secrets.hide(" ".join(shown))
        run.aspects = likeness.of_foreign(run, hidden) if run.is_of_work else {}


def _judge(run: Measurement, stated: Expectations) -> List[Finding]:
    found = flags.judge(run, stated.sockets.get(""))
    if run.format.is_log:
        found += columns.judge(run, stated.sockets, stated.metrics)
    return found


def _file(run: Measurement, found: List[Finding]) -> Dict[str, Any]:
    plain = ("labels", "command", "seconds", "ranks", "scope")
    return {
        "path": run.path,
        "kind": run.format.kind,
        **{name: getattr(run, name) for name in plain},
        "set": run.set_name or None,
        "counters": {name: count.value for name, count in run.counters.items()},
        "details": {name: count.to_json() for name, count in run.counters.items()},
        "joules": {name: count.value for name, count in run.meters.items()},
        "numa_difference": run.numa or None,
        "checks": [each.to_json() for each in found],
    }


def _subtract_snapshots(runs: Sequence[Measurement]) -> None:
    """Sets `numa` of each folder's latest snapshot to its counters less the first one's."""
    folders: Dict[Tuple[Any, ...], List[Measurement]] = {}
    for run in runs:
        if run.format.is_snapshot:
            shape = frozenset((name, count.unit) for name, count in run.counters.items())
            folders.setdefault((os.path.dirname(run.path), run.format, shape), []).append(run)
    for snapshots in folders.values():
        snapshots.sort(key=lambda run: sum(count.value or 0 for count in run.counters.values()))
        if len(snapshots) > 1:
            _subtract(snapshots[0], snapshots[-1])


def _subtract(first: Measurement, last: Measurement) -> None:
    grown = {
        name: (count.value or 0) - (first.counters[name].value or 0)
        for name, count in last.counters.items()
    }
    if min(grown.values()) < 0:
        summary = f"it and {first.path} are not of one machine and one boot"
        last.noticed.append(causes.finding(causes.ANCHOR, failed(causes.ANCHOR_DIFFERS, summary)))
        return
    for name, pages in grown.items():
        everywhere = name.partition(".")[2]
        if everywhere:
            last.numa[everywhere] = last.numa.get(everywhere, 0) + pages
    last.numa.update(grown)
