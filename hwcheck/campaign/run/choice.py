"""Decides which sets a run has, from its options and the spec."""

from typing import Any, Dict, List, Optional, Sequence

from hwcheck.campaign.audit.merge import BASELINE
from hwcheck.campaign.plan import event_lists, metric_sets
from hwcheck.campaign.records import Record
from hwcheck.campaign.run.settings import Settings
from hwcheck.errors import InputError
from hwcheck.proofs.metrics import wanted
from hwcheck.proofs.metrics.recipes import Proven
from hwcheck.text import set_name, shorten, suggestion

DEFAULT_EVENTS = ["cycles", "instructions"]


class Choice:
    """Either `sets`, or `events` that are still to be split; and `metrics` to add to them."""

    def __init__(self, settings: Settings, tables: Dict[str, Any]) -> None:
        self.anchors = event_lists.split_names(settings.anchor)
        self.events = event_lists.split_names(settings.events)
        self.sets: Dict[str, List[str]] = {}
        self.source = settings.source or ""
        only = settings.set_name
        if settings.events and not self.events:
            raise InputError("--events names no event")
        self.metrics = event_lists.metric_names(settings.metrics)
        is_apart = only or self.source == "craypat"
        if self.metrics and is_apart:
            other = "--set, which proves no recipe" if only else "CrayPat"
            raise InputError(f"--metrics cannot be combined with {other}")
        if not (self.events or self.metrics):
            if "metrics" in tables and not is_apart:
                self.metrics = wanted.required_by(tables["metrics"])
            self._take_from(tables, only)
        self.is_guessed = not self.source
        self.source = self.source or event_lists.source_for([*self.events, *self.anchors])
        if self.source == "perfctr":
            raise InputError("for perfctr, `hwcheck plan --format perfex` writes the script to run")
        if only and not self.sets:
            self.sets = {only: self.events}
        elif self.source == "craypat" and not self.sets:
            lists = settings.events or [",".join(self.events)]
            self.sets = {set_name(n): event_lists.split_names([own]) for n, own in enumerate(lists)}
        if BASELINE in self.sets:
            raise InputError(f"no set may be named {BASELINE}, which stands for a plain run")
        self.sets = {
            label: list(dict.fromkeys([*own, *self.anchors])) for label, own in self.sets.items()
        }
        event_lists.validate(self.source, [*self.events, *self.anchors])

    def _take_from(self, tables: Dict[str, Any], only: Optional[str]) -> None:
        sources = {"perf": ["perf"], "": ["perf", "papi"]}.get(self.source, ["papi"])
        own = {source: tables.get(event_lists.AREAS[source], {}) for source in sources}
        if only:
            offering = [source for source in sources if only in own[source].get("sets", {})]
            if not offering:
                known = [label for table in own.values() for label in table.get("sets", {})]
                hint = suggestion(only, known) or "; give --spec, or its events with --events"
                raise InputError(f"there is no set '{shorten(only, 60)}'{hint}")
        else:
            offering = [source for source in sources if own[source].get("sets")]
            offering = offering or [source for source in sources if own[source].get("events")]
        if len(offering) > 1:
            raise InputError("the spec has both [counters] and [papi]; choose --with perf or papi")
        if not offering:
            if self.source == "craypat":
                raise InputError("give the sets: [papi.sets] in a spec, or --events for each")
            usual = ["PAPI_TOT_CYC", "PAPI_TOT_INS"] if self.source == "papi" else DEFAULT_EVENTS
            self.events = [] if self.metrics else usual
            return
        table = own[offering[0]]
        self.source = self.source or offering[0]
        self.sets = {k: v for k, v in table.get("sets", {}).items() if only in (None, k)}
        self.events = [] if self.sets else table["events"]

    def earlier_sets(
        self, earlier: Sequence[Record], proven: Sequence[Proven] = ()
    ) -> Dict[str, List[str]]:
        """Returns an earlier run's split of these events: planning anew might give another."""
        given = (name for own in self.sets.values() for name in own)
        names = {*given, *self.events, *self.anchors, *metric_sets.events_of(proven)}
        for record in earlier:
            sets = record.rotation
            same = names == {name for own in sets.values() for name in own}
            same &= all(set(own) <= set(sets.get(label, ())) for label, own in self.sets.items())
            if same and record.repeat and set(record.anchors) == set(self.anchors):
                return dict(sets)
        return {}
