"""numastat's allocation counters: in pages or, with -n or -c, in megabytes."""

import re

from hwcheck.campaign import causes
from hwcheck.campaign.measurement import Count, Measurement
from hwcheck.campaign.readers.base import Reader, Unreadable, limit, number
from hwcheck.checks.outcome import failed

_HEADER = re.compile(r"\s*(?:(?:node\d+|Node \d+|Total)(?:\s+|$))+")
_NAMES = ("numa_hit", "numa_miss", "numa_foreign", "interleave_hit", "local_node", "other_node")


class Numastat(Reader):
    def __init__(self) -> None:
        self.run = Measurement("numastat", "the whole node")
        self._columns: "list[str]" = []
        self._seen: "set[str]" = set()
        self._unit = ""

    @staticmethod
    def begins(line: str) -> bool:
        return "ode" in line and bool(_HEADER.fullmatch(line))

    def take(self, line: str) -> bool:
        if _HEADER.fullmatch(line):
            columns = line.lower().replace("node ", "node").split()
            # A wide table goes on in further blocks; the same node again is another snapshot.
            if self._seen.intersection(columns):
                return False
            self._seen.update(columns)
            limit(self._seen)
            self._columns, self._unit = columns, "pages" if "node" in line else "MB"
            return True
        name, *values = line.lower().split() or [""]
        if name not in _NAMES:
            return False
        pattern = r"[0-9]+" if self._unit == "pages" else r"[0-9]+(?:[.,][0-9]{1,2})?"
        if len(values) > len(self._columns) or not all(re.fullmatch(pattern, v) for v in values):
            raise Unreadable("numastat prints one plain number for each node")
        if len(values) < len(self._columns):
            summary = f"has {len(values)} of {len(self._columns)} columns, so it is left out"
            self.notice(causes.COLUMNS, failed(causes.CUT_OFF, summary), name)
            return True
        for column, value in zip(self._columns, values):
            if column != "total":
                count = Count(number(value.replace(",", ".")), self._unit)
                self.run.counters[f"{column}.{name}"] = count
        return True
