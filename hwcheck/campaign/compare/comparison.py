"""Gives each figure of two campaigns its ratio, an interval and a verdict."""

import re
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck import __version__
from hwcheck.campaign import causes, event_meanings
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.derived import REMOTE_SHARE
from hwcheck.campaign.audit.merge import TOLERANCE, Row
from hwcheck.campaign.audit.spread import Spread
from hwcheck.campaign.compare import pairing, significance
from hwcheck.errors import InputError
from hwcheck.model import FAIL, Finding
from hwcheck.text import listed, suggestion

SCHEMA = 1
WORSE, BETTER, DIFFERS = "worse", "better", "differs"
SAME, NOISE, TOO_FEW, FLAGGED, MISSING = "same", "not-shown", "too-few-runs", "flagged", "missing"
UNKNOWN = "unknown"
DIFFERENT = (WORSE, BETTER, DIFFERS)
# The chance of any false report among the main figures, and among all the others.
_MAIN_BUDGET, _OTHER_BUDGET = 0.02, 0.005
ENOUGH_RUNS = 3

_HIGHER_IS_BETTER = re.compile(r".*_per_(s|joule)|ipc|flops_per_cycle")
_LOWER_IS_BETTER = re.compile(r"(baseline_)?seconds|joules|.*_(miss_rate|misses|mpki)")
_COSTS = ("cycles", "ref-cycles", "cpu-time", "duration")
# Faults that spoil the counts or a figure, and leave the clock's time right.
_OF_COUNTS = {
    check.id
    for check in (
        *(causes.COUNTED, causes.UNMULTIPLEXED, causes.NONZERO, causes.IPC, causes.ANCHOR),
        *(causes.POWER, causes.WRAP, causes.SOCKETS, causes.COLUMNS, causes.METRIC),
    )
}


class Question(NamedTuple):
    """What the user states. With `figures`, only those are compared."""

    tolerance: float = TOLERANCE
    figures: Sequence[str] = ()
    higher_is_better: Sequence[str] = ()
    lower_is_better: Sequence[str] = ()
    only_worse: bool = False


class Change:
    """One figure of one configuration. The main ones are the time and the program's own."""

    def __init__(
        self, name: str, old: Optional[Spread], new: Optional[Spread], is_main: bool
    ) -> None:
        self.name, self.old, self.new, self.is_main = name, old, new, is_main
        self.ratio: Optional[float] = None
        if old and new and abs(old.mean) > significance.SMALLEST:
            self.ratio = new.mean / old.mean
        self.interval: Optional[Tuple[float, float]] = None
        self.confidence: Optional[float] = None
        self.verdict = MISSING
        self.test: Optional[significance.Test] = None

    @property
    def is_zero(self) -> bool:
        return all(each and each.min == each.max == 0 for each in (self.old, self.new))

    def to_json(self) -> Dict[str, Any]:
        plain = ("verdict", "ratio", "interval", "confidence")
        sides = {"old": self.old and vars(self.old), "new": self.new and vars(self.new)}
        return {**{name: getattr(self, name) for name in plain}, **sides}


class Pair(NamedTuple):
    """One configuration. `flags` are the audits' findings, each with "old" or "new"."""

    old: Row
    new: Row
    changes: List[Change]
    other_changes: List[str]
    flags: List[Tuple[str, Finding]]

    @property
    def is_judged(self) -> bool:
        """Whether its runs could have shown a difference."""
        verdicts = [each.verdict for each in self.changes]
        main = [each.verdict for each in self.changes if each.is_main]
        return (
            FLAGGED not in verdicts
            and not {TOO_FEW, MISSING}.intersection(main)
            and bool({*DIFFERENT, SAME, NOISE}.intersection(verdicts))
        )

    @property
    def may_be_worse(self) -> bool:
        """The main figures decide: a faster program may well have a lower IPC or bandwidth."""
        main = {each.verdict for each in self.changes if each.is_main}
        if main.intersection(DIFFERENT):
            return WORSE in main or DIFFERS in main
        return any(each.verdict == WORSE for each in self.changes)


class Comparison:
    def __init__(self, old: Audit, new: Audit, question: Question) -> None:
        self.question = question
        _check_names(question, [*old.rows, *new.rows])
        rows, self.only_old, self.only_new = pairing.pair(old.rows, new.rows)
        if not rows:
            names = (listed([row.name for row in each.rows], 4) for each in (old, new))
            raise InputError(
                "no configuration has one counterpart: the old are {}; the new are {}. Name one "
                "configuration's folder of each, or give them the same labels".format(*names)
            )
        self.pairs = [self._pair(*each, old.about(each[0]), new.about(each[1])) for each in rows]
        self.changes = [change for pair in self.pairs for change in pair.changes]
        for is_main, budget in ((True, _MAIN_BUDGET), (False, _OTHER_BUDGET)):
            family = [each for each in self.changes if each.is_main == is_main]
            level = significance.level_for([each.test for each in family if each.test], budget)
            for change in family:
                self._decide(change, level)

    def _pair(self, old: Row, new: Row, *found: List[Finding]) -> Pair:
        flags = [(side, f) for side, own in zip(("old", "new"), found) for f in own if f.cause]
        faults = {each.id for _, each in flags if each.status == FAIL}
        before, after = ({**row.figures, **row.counters} for row in (old, new))
        runs = [*old.runs, *new.runs]
        printed = {*old.printed, *new.printed}
        # NUMA statistics are the whole node's, and nobody asked for them.
        unasked = {REMOTE_SHARE, *(name for run in runs for name in run.numa)}
        names = self.question.figures or [n for n in {**before, **after} if n not in unasked]
        changes = []
        for name in dict.fromkeys(names):
            is_main = bool(self.question.figures) or name == "seconds" or name in printed
            change = Change(name, before.get(name), after.get(name), is_main)
            is_timed = name in ("seconds", "baseline_seconds") or name in printed
            if faults - _OF_COUNTS if is_timed else faults:
                change.verdict = FLAGGED
            elif change.old and change.new:
                change.verdict = TOO_FEW
                if all(s.runs > 1 and s.stdev is not None for s in (change.old, change.new)):
                    is_count = name in old.counters and not change.old.unit
                    tolerance = self.question.tolerance
                    change.test = significance.Test(change.old, change.new, tolerance, is_count)
            changes.append(change)
        return Pair(old, new, changes, pairing.other_changes(old, new), flags)

    def _decide(self, change: Change, level: float) -> None:
        if not (change.test and change.old and change.new):
            return
        change.interval, change.confidence = change.test.interval(level), 1 - level
        ends = change.interval or ()
        if change.test.differs(level):
            better, rose = self._is_higher_better(change.name), change.new.mean > change.old.mean
            change.verdict = DIFFERS if better is None else BETTER if better == rose else WORSE
        elif change.is_zero or (ends and max(abs(e - 1) for e in ends) <= self.question.tolerance):
            change.verdict = SAME
        elif min(change.old.runs, change.new.runs) >= ENOUGH_RUNS:
            change.verdict = NOISE

    def _is_higher_better(self, name: str) -> Optional[bool]:
        if name in (*self.question.higher_is_better, *self.question.lower_is_better):
            return name in self.question.higher_is_better
        role = event_meanings.Name(name).role or ""
        if _LOWER_IS_BETTER.fullmatch(name) or role in _COSTS or role.endswith("misses"):
            return False
        return True if _HIGHER_IS_BETTER.fullmatch(name) else None

    @property
    def verdict(self) -> str:
        """Returns worse, better or differs, by the main figures first; else unknown or same."""
        found = [each for each in self.changes if each.verdict in DIFFERENT]
        main = {each.verdict for each in found if each.is_main}
        if main:
            return next(each for each in (WORSE, DIFFERS, BETTER) if each in main)
        ways = {each.verdict for each in found} - {DIFFERS}
        if found:
            return ways.pop() if len(ways) == 1 else DIFFERS
        return SAME if self._is_judged else UNKNOWN

    @property
    def _is_judged(self) -> bool:
        # Unlike runs with one label stay unpaired, though both campaigns have them.
        unpaired = any(row.variant for row in (*self.only_old, *self.only_new))
        return not unpaired and all(pair.is_judged for pair in self.pairs)

    @property
    def exit_code(self) -> int:
        if self.question.only_worse:
            is_reported = any(pair.may_be_worse for pair in self.pairs)
        else:
            is_reported = any(each.verdict in DIFFERENT for each in self.changes)
        return 1 if is_reported else 0 if self._is_judged else 3

    def to_json(self) -> Dict[str, Any]:
        return {
            "schema": SCHEMA,
            "version": __version__,
            "verdict": self.verdict,
            "tolerance": self.question.tolerance,
            "configurations": [
                {
                    "old": _identity(pair.old),
                    "new": _identity(pair.new),
                    "figures": {each.name: each.to_json() for each in pair.changes},
                    "other_changes": pair.other_changes,
                    "flags": [{"side": side, **each.to_json()} for side, each in pair.flags],
                }
                for pair in self.pairs
            ],
            "only_old": list(map(_identity, self.only_old)),
            "only_new": list(map(_identity, self.only_new)),
        }


def _identity(row: Row) -> Dict[str, Any]:
    return {"labels": row.labels, "variant": row.variant, "command": row.command, "runs": row.size}


def _check_names(question: Question, rows: Sequence[Row]) -> None:
    known = list(dict.fromkeys(name for row in rows for name in (*row.figures, *row.counters)))
    for name in (*question.figures, *question.higher_is_better, *question.lower_is_better):
        if name not in known:
            raise InputError(f"neither campaign has a figure '{name}'{suggestion(name, known)}")
        if name in question.higher_is_better and name in question.lower_is_better:
            raise InputError(f"{name} cannot be better both higher and lower")
