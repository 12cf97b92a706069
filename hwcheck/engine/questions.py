"""Records what a spec asked of each check, so that a later report can show that it asked the same.

A report holds short digests, and nothing of the spec's text.
"""

import hashlib
import json
from typing import Any, Dict, Iterable, Mapping, Optional

from hwcheck.engine import bounds
from hwcheck.engine.area import Area, Areas, Caller
from hwcheck.engine.job.checks import JOB
from hwcheck.model import Finding
from hwcheck.secrets import HIDDEN, Secrets


class Questions:
    def __init__(self, areas: Areas, tables: Mapping[str, Any], caller: Caller) -> None:
        self._areas = areas
        self._secrets = Secrets(tables, {})
        self._tables = tables
        self._caller = caller

    def _table(self, name: str) -> Any:
        area = self._areas.get(name)
        if area and area.as_asked:
            return area.as_asked(self._tables, self._caller)
        return self._tables.get(name, {})

    def of_areas(self, areas: Iterable[str]) -> Dict[str, str]:
        """Returns the digest of each area's whole table, and of the job's, unless it is empty."""
        tables = {area: self._table(area) for area in (JOB, *areas)}
        return {area: self._digest(table) for area, table in tables.items() if table}

    def of_check(self, check: Finding) -> Optional[str]:
        """Returns the digest of all that bears on it beyond its subject, if anything does."""
        area, table = self._areas[check.area], self._table(check.area)
        entries = [table]
        if isinstance(table, list):
            entries = [entry for entry in table if _is_about(area, entry, check)] or table
        parts = [_bearing_on(area, check, entry) for entry in entries]
        parts += map(dict, bounds.about(check, self._tables.get("bounds", [])))
        return self._digest(parts) if any(parts) else None

    def _digest(self, value: Any) -> str:
        text = json.dumps(value, sort_keys=True, ensure_ascii=False)
        for secret in sorted(self._secrets.values, key=lambda each: (-len(each), each)):
            text = text.replace(secret, HIDDEN)
        return hashlib.sha256(ascii(text).encode()).hexdigest()[:12]


def _is_about(area: Area, entry: Mapping[str, Any], check: Finding) -> bool:
    name = next(filter(None, map(entry.get, area.subject_keys)), None)
    subject = check.subject or ""
    return subject == name or subject.startswith((f"{name}: ", f"{name} ("))


def _bearing_on(area: Area, check: Finding, table: Mapping[str, Any]) -> Dict[str, Any]:
    found = {}
    for key, value in table.items():
        checks = area.bears_on.get(key)
        if checks is None:
            bears = not isinstance(value, list)
        else:
            bears = check.id.partition(".")[2] in checks.split()
        if bears:
            found[key] = value.get(check.subject, value) if isinstance(value, dict) else value
    return found
