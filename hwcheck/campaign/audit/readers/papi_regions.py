"""The JSON of PAPI's high-level API, with a run for each region.

PAPI 7 writes an entry for each pass through a region, so the file is read a token at a time.
"""

import json
import os
import re
from typing import Any, Dict, List, Optional, Sequence, Tuple

from hwcheck.campaign import causes
from hwcheck.campaign.audit import balance
from hwcheck.campaign.audit.readers import base
from hwcheck.campaign.audit.readers.base import Found, Reader, Unreadable
from hwcheck.campaign.measurement import REGION, Count, Format, Measurement
from hwcheck.engine.outcome import warned
from hwcheck.text import counted, listed

PAPI_REGIONS = Format("papi", "PAPI")
_FIRST_KEY = re.compile(r'\s*\{?\s*"(?:papi_version|cpu in mhz|event_definitions)"\s*:')
# PAPI escapes nothing, so a backslash in a name is a backslash.
_TOKEN = re.compile(r'\s*(?:"([^"]*)"\s*:\s*)?(?:"([^"]*)"|(-?\d+)|([{\[])|[}\]])\s*,?')
_RANK_FILE = re.compile(r"rank_(\w+)(?:\.json)?(?:\.gz)?")
_TIME, _CYCLES, _INSTANT = "real_time_nsec", "cycles", "=instant"
_NO_EVENTS = ("name", "parent_region_id", "region_count")
# An event of any other component is the node's or a device's, whichever thread reads it.
_SHARED = re.compile(r"(?!perf_event:::)\w+:::|.*(?:_unc_\w+::|UNC_)", re.IGNORECASE)
_CLOCK = re.compile(r"perf::(?:PERF_COUNT_SW_)?(?:TASK|CPU)[-_]CLOCK", re.IGNORECASE)
_MAX_DEPTH, _MAX_KEYS = 10, 1000

Values = Dict[str, float]


class PapiRegions(Reader):
    title = "PAPI's high-level API"

    def __init__(self) -> None:
        super().__init__()
        self._heading: Dict[str, Any] = {}
        # The objects and lists that are open, each with its key.
        self._open: List[Tuple[str, Dict[str, Any]]] = [("", self._heading)]
        self._threads: Dict[str, List[Values]] = {}
        self._thread: Dict[str, Values] = {}
        # The id and name of the last region, and of those around it.
        self._around: List[Tuple[str, str]] = []

    @staticmethod
    def begins(line: str) -> bool:
        return '"' in line and bool(_FIRST_KEY.match(line[: base.MAX_ROW]))

    def take(self, line: str) -> bool:
        is_another = "threads" in self._heading and self.begins(line)
        if not self._open or is_another or not self._is_json(line):
            return False
        place = line.index('"') if self.line == self.first_line else 0
        for token in _TOKEN.finditer(line, place):
            if self._open:
                self._take_token(*token.groups())
        return True

    @staticmethod
    def _is_json(line: str) -> bool:
        token = _TOKEN.match(line)
        while token and token.end() < len(line):
            token = _TOKEN.match(line, token.end())
        return token is not None

    def pass_over(self, line: str) -> None:
        if self._open and "threads" in self._heading and re.search(r'":|[{}]', line):
            self.report(line)

    def _take_token(
        self, key: Optional[str], text: Optional[str], digits: Optional[str], opening: Optional[str]
    ) -> None:
        inner = self._open[-1][1]
        if len(self._open) > _MAX_DEPTH or len(inner) > _MAX_KEYS:
            raise Unreadable("PAPI writes no such JSON")
        if opening:
            self._open.append((key or "", {}))
            inner[key or ""] = self._open[-1][1]
        elif text is None and digits is None:
            self._close()
        elif key and not key.startswith("read_"):
            inner[key] = digits or text

    def _close(self) -> None:
        key, content = self._open.pop()
        path = [name for name, _ in self._open[1:]]
        if path[:1] != ["threads"]:
            return
        # PAPI 7 has threads.N.regions.N, and PAPI 6 threads[].regions[].NAME.
        if path[2:] == ["regions"] and key:
            self._take_pass(key, content)
        elif path[2:] == ["regions", ""]:
            self._add(key, content)
        elif len(path) == 1:
            for name, values in self._thread.items():
                self._threads.setdefault(name, []).append(values)
            base.limit_runs(len(self._threads))
            self._thread, self._around = {}, []
        else:
            return
        self._open[-1][1].pop(key, None)

    def _take_pass(self, number: str, content: Dict[str, Any]) -> None:
        name = content.get("name")
        if not isinstance(name, str):
            self.report(f"region {number} has no name")
            return
        while self._around and self._around[-1][0] != content.get("parent_region_id"):
            self._around.pop()
        # A recursive call is in its caller's counts already.
        if all(name != outer for _, outer in self._around):
            self._add(name, content)
        self._around.append((number, name))
        if len(self._around) > _MAX_KEYS:
            raise Unreadable("PAPI nests no regions so deeply")

    def _add(self, region: str, content: Dict[str, Any]) -> None:
        values = self._thread.setdefault(region, {})
        base.limit_runs(len(self._thread))
        for event, value in content.items():
            if isinstance(value, dict):  # It has the program's own reads too.
                value = value.get("region_value", value.get("total"))
            is_defined = event in (_TIME, _CYCLES) or self._definition(event)
            if event in _NO_EVENTS or ("event_definitions" in self._heading and not is_defined):
                continue
            if not (isinstance(value, str) and re.fullmatch(r"-?[0-9]+", value)):
                raise Unreadable(f"PAPI prints whole numbers, and {event[:100]} is none")
            if self._definition(event).get("type") == "instant":
                values[event + _INSTANT] = base.number(value)
            else:
                values[event] = values.get(event, 0) + base.number(value)
        base.limit(values)

    def _definition(self, event: str) -> Dict[str, Any]:
        events = self._heading.get("event_definitions")
        found = events.get(event) if isinstance(events, dict) else None
        return found if isinstance(found, dict) else {}

    def finish(self) -> List[Found]:
        if self._open and "threads" in self._heading:
            raise Unreadable(f"PAPI's output from line {self.first_line} on is cut off")
        runs = (self._run(region, threads) for region, threads in self._threads.items())
        return [Found(run, self.first_line, self.line) for run in runs]

    def _run(self, region: str, threads: Sequence[Values]) -> Measurement:
        run = Measurement(PAPI_REGIONS, f"one process, sum of {counted(len(threads), 'thread')}")
        run.labels, model = {REGION: _unescaped(region)}, self._heading.get("cpu_info")
        run.hardware["cpu_model"] = " ".join(model.split()) if isinstance(model, str) else None
        for event in dict.fromkeys(event for values in threads for event in values):
            values = [each[event] for each in threads if event in each]
            component = self._definition(event).get("component", "perf_event")
            if event == _TIME:
                run.seconds = max(values) / 1e9
            elif event == _CYCLES:
                # They are the clock's ticks. PAPI 6 gives no time, and no sure rate for these.
                if _TIME not in threads[0]:
                    run.counters["real_cycles"] = Count(max(values))
            elif component != "perf_event" or event.endswith(_INSTANT) or _SHARED.match(event):
                run.counters[event] = Count(max(values))
                run.counters[event].shared = True
            elif _CLOCK.fullmatch(event):
                run.counters[event] = Count(sum(values) / 1e6, "msec")
            else:
                modes = "u" if event.startswith("PAPI_") else ""
                run.counters[event] = Count(sum(values), modes=modes)
        return run


def _unescaped(name: str) -> str:
    """Returns the name as PAPI had it, if another program has written the file anew."""
    try:
        return str(json.loads(f'"{name}"')) if "\\u" in name else name
    except ValueError:
        return name


def join_ranks(runs: Sequence[Measurement]) -> List[Measurement]:
    """Returns the runs, with those of each folder of rank files added up.

    PAPI makes a folder for each launch, and appends to a rank's file if the folder is reused.
    """
    launches: Dict[Any, List[Measurement]] = {}
    turns: Dict[Tuple[str, str], int] = {}
    ranks: Dict[str, Dict[str, None]] = {}
    for run in runs:
        folder, rank = os.path.dirname(run.path), _rank(run)
        if rank:
            region = run.labels[REGION]
            turn = turns[run.path, region] = turns.get((run.path, region), 0) + 1
            launches.setdefault((folder, region, turn), []).append(run)
            ranks.setdefault(folder, {})[rank] = None
        else:
            launches[run] = [run]
    for key, own in launches.items():
        if isinstance(key, tuple) and len(ranks[key[0]]) > 1:
            _add_ranks(own, list(ranks[key[0]]))
    return [own[0] for own in launches.values()]


def _rank(run: Measurement) -> str:
    """Returns the rank that the name of a file of PAPI's gives. Other runs have none."""
    named = _RANK_FILE.fullmatch(os.path.basename(run.path))
    return (named.group(1).lstrip("0") or "0") if named and run.format == PAPI_REGIONS else ""


def _add_ranks(runs: Sequence[Measurement], ranks: Sequence[str]) -> None:
    """Makes the first of a region's runs the sum of all. `ranks` are those that left a file."""
    total = runs[0]
    total.across_ranks = balance.extremes({_rank(run): run for run in runs})
    total.path, total.ranks = os.path.dirname(total.path) or ".", len(ranks)
    total.scope = f"sum of {counted(len(runs), 'rank')}"
    if total.seconds is not None:
        total.seconds = max(run.seconds or 0 for run in runs)
    total.noticed = [each for run in runs for each in run.noticed]
    for name in dict.fromkeys(name for run in runs for name in run.counters):
        values = [run.counters[name].value or 0 for run in runs if name in run.counters]
        if len(values) < len(runs):
            total.counters[name] = Count(None, why="some ranks did not count it")
        elif total.counters[name].shared and len(runs) > 1:
            del total.counters[name]
            total.across_ranks.pop(name, None)
            why = "is left out: it is not one rank's own, and the files do not name their nodes"
            base.notice(total, causes.COUNTED, warned(causes.NOT_COUNTED, why), name)
        else:
            total.counters[name].value = max(values) if name == "real_cycles" else sum(values)
    # With no launcher, PAPI makes up a number below a million.
    numbers = {int(rank) for rank in ranks if rank.isdecimal() and len(rank) < 9}
    if numbers and len(numbers) <= max(numbers) < 4 * len(numbers):
        absent = [str(each) for each in range(max(numbers)) if each not in numbers]
        outcome = warned(causes.CUT_OFF, f"there is no file of rank {listed(absent)}")
        base.notice(total, causes.RANKS, outcome)
