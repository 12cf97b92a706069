"""Builds reports from JSON that a node sent or a file held. No good verdict in it is believed."""

import re
import sys
from itertools import zip_longest
from typing import Any, Dict, List, Optional, Pattern, Tuple

from hwcheck import model
from hwcheck.model import Finding, NodeReport
from hwcheck.node import cpulist
from hwcheck.text import shorten

_ID = re.compile(r"[a-z]+\.[a-z0-9-]+")
_WORD = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_DIGEST = re.compile(r"[0-9a-f]{64}")
_TEXT, _NONE = (str,), type(None)
_TEXT_OR_NONE = {str, _NONE}
_FACTS = {
    **dict.fromkeys(("arch", "kernel", "cpu_model", "microcode", "user", "papi"), (str, _NONE)),
    **dict.fromkeys(("cpus", "sockets", "counters"), (int, _NONE)),
    **dict.fromkeys(("hostname", "image", "slurm_name", "image_id", "shared_name"), (str, _NONE)),
    "numa_nodes": (list, _NONE),
    **dict.fromkeys(("settings", "machine", "cmdline_seals"), (dict, _NONE)),
}
_REQUEST = {
    **dict.fromkeys(("passive", "thorough", "strict", "remote", "areas_assumed"), (bool, _NONE)),
    **dict.fromkeys(("user", "cpus"), (str, _NONE)),
    "asked": (dict,),
    "peers_waived": (dict, _NONE),
}
_ALWAYS_THERE = ("arch", "kernel", "cpu_model", "cpus", "sockets", "numa_nodes", "user")
_NEEDS_A_CAUSE = (model.WARN, model.FAIL, model.ABSENT)
MAX_DEPTH = 20
_MAX_NAME = 1024


class Invalid(Exception):
    """Says what is wrong with the data."""


class Validator:
    """A fleet's nodes mostly say the same, so equal findings are validated and stored once."""

    def __init__(self) -> None:
        # For each number of checks, what the last such node said and the findings made of it.
        self._latest: Dict[int, Tuple[List[Any], List[Finding]]] = {}
        self._last_facts: Optional[Dict[str, Any]] = None

    def node(self, data: Any) -> NodeReport:
        name = field(data, "name", _TEXT)
        if not 0 < len(name) <= _MAX_NAME:
            raise Invalid(f"a node's name must have 1 to {_MAX_NAME} characters")
        try:
            return self._node(name, data)
        except Invalid as error:
            raise Invalid(f"{shorten(name, 60)}: {error}") from None

    def _node(self, name: str, data: Dict[str, Any]) -> NodeReport:
        scope = field(data, "scope", _TEXT)
        if scope not in ("node", "image", "saved"):
            raise Invalid(f"unknown scope '{shorten(scope, 30)}'")
        checks = self._checks(field(data, "checks", (list,)))
        if scope != "image" and model.DEFERRED in [check.status for check in checks]:
            raise Invalid("only an image can have a deferred check")
        required = field(data, "required", (list, _NONE))
        if required is None:
            required = [check.area for check in checks if check.required]
        if not all(type(area) is str and _WORD.fullmatch(area) for area in required):
            raise Invalid("'required' must list areas")
        known = field(data, "facts", (dict,))
        if known != self._last_facts:
            self._last_facts = facts(known)
        known = dict(self._last_facts or {})
        node = NodeReport(name, scope, known, checks, list(dict.fromkeys(required)), _spec(data))
        node.time = field(data, "time", (str, _NONE))
        node.request = _request(field(data, "request", (dict, _NONE)))
        for part in field(data, "parts", (list, _NONE)) or []:
            if field(part, "parts", (list, _NONE)) or field(part, "scope", _TEXT) != scope:
                raise Invalid("'parts' must list single reports of the same scope")
            node.parts.append(self.node(part))
        said = data.get("verdict")
        if said in (model.NOT_READY, model.UNKNOWN) and not model.EXIT_CODES[node.verdict]:
            raise Invalid(f"it is said to be {said}, and no check of it says why")
        return node

    def _checks(self, said: List[Any]) -> List[Finding]:
        earlier, valid = self._latest.get(len(said), ((), ()))
        checks = [
            finding if finding and data == same else _valid_check(data)
            for data, same, finding in zip_longest(said, earlier, valid)
        ]
        self._latest[len(said)] = said, list(checks)
        if len({(check.id, check.subject) for check in checks}) < len(checks):
            raise Invalid("a check appears twice")
        return checks


def _valid_check(data: Any) -> Finding:
    check_id = _matching(data, "id", _ID)
    if check_id is None:
        raise Invalid("a check has no 'id'")
    try:
        return _finding(check_id, data)
    except Invalid as error:
        raise Invalid(f"{shorten(check_id, 60)}: {error}") from None


def field(data: Any, key: str, types: Tuple[type, ...]) -> Any:
    """Returns the key's value, if it has one of these types. Raises Invalid."""
    if type(data) is not dict:
        raise Invalid(f"expected an object with '{key}'")
    value = data.get(key)
    if type(value) not in types:
        raise Invalid(f"'{key}' is missing" if value is None else f"'{key}' has the wrong type")
    return value


def facts(data: Dict[str, Any]) -> Dict[str, Any]:
    for key, types in _FACTS.items():
        field(data, key, types)
    if not all(type(number) is int for number in data.get("numa_nodes") or []):
        raise Invalid("'numa_nodes' must list numbers")
    for key in ("settings", "cmdline_seals"):
        if not all(type(value) is str for value in (data.get(key) or {}).values()):
            raise Invalid(f"'{key}' must hold text")
    for fact in (data.get("machine") or {}).values():
        if not _TEXT_OR_NONE.issuperset(map(type, fact.values() if type(fact) is dict else [fact])):
            raise Invalid("'machine' must hold text, and tables of text")
    plain({**data, "machine": None})  # That one is large, and has just been looked through.
    return {**dict.fromkeys(_ALWAYS_THERE), **data}


def _request(data: Optional[Dict[str, Any]]) -> Optional[Dict[str, Any]]:
    if data is None:
        return None
    for key, types in _REQUEST.items():
        field(data, key, types)
    for key in ("asked", "peers_waived"):
        if not all(type(text) is str for text in (data.get(key) or {}).values()):
            raise Invalid(f"'{key}' must hold text")
    try:
        cpulist.parse(data.get("cpus") or "")
    except ValueError:
        raise Invalid("'cpus' must look like 0-3,8") from None
    return dict(plain(data))


def _finding(check_id: str, data: Dict[str, Any]) -> Finding:
    status = field(data, "status", _TEXT)
    if status not in model.MOST_SEVERE_FIRST:
        raise Invalid(f"unknown status '{shorten(status, 30)}'")
    cause, blocked_by = _matching(data, "cause", _WORD), _matching(data, "blocked_by", _ID)
    if status in _NEEDS_A_CAUSE and not cause:
        raise Invalid(f"the status {status} needs a cause")
    if status in (model.PASS, model.BLOCKED) and cause:
        raise Invalid(f"the status {status} cannot have a cause")
    if status == model.BLOCKED and not blocked_by:
        raise Invalid("the status blocked needs 'blocked_by'")
    return Finding(
        check_id,
        sys.intern(status),
        field(data, "summary", _TEXT),
        subject=field(data, "subject", (str, _NONE)),
        required=field(data, "required", (bool,)),
        cause=cause,
        fix=_fix(field(data, "fix", (dict, _NONE)) or {}) if cause else None,
        blocked_by=blocked_by,
        waived=field(data, "waived", (str, _NONE)),
        evidence=plain(field(data, "evidence", (dict, _NONE)) or {}),
        **_measured(data),
    )


def _measured(data: Dict[str, Any]) -> Dict[str, Any]:
    """Returns a finding's value and what describes it, or nothing if it has none."""
    value = _number(data, "value")
    if value is None:
        return {}
    better, noise = field(data, "better", (str, _NONE)), _number(data, "noise")
    if better not in (model.HIGHER, model.LOWER, None):
        raise Invalid(f"'better' must be {model.HIGHER} or {model.LOWER}")
    if noise is not None and noise < 0:
        raise Invalid("'noise' cannot be negative")
    repeats = field(data, "repeats", (list, _NONE))
    if repeats and any(_number({"repeats": each}, "repeats") is None for each in repeats):
        raise Invalid("'repeats' must list numbers")
    return {
        "value": value,
        "repeats": repeats,
        "unit": sys.intern(field(data, "unit", _TEXT)),
        "better": better,
        "noise": noise,
        "conditions": field(data, "conditions", (str, _NONE)),
    }


def _number(data: Dict[str, Any], key: str) -> Optional[float]:
    number: Optional[float] = field(data, key, (int, float, _NONE))
    if number is not None and not abs(number) <= sys.float_info.max:
        raise Invalid(f"'{key}' must be a finite number")
    return number


def _fix(data: Dict[str, Any]) -> Dict[str, Any]:
    fix = {who: field(data, who, (str, _NONE)) or "" for who in ("user", "admin")}
    variables = plain(field(data, "ansible", (dict, _NONE)) or {})
    field(variables, "hwcheck_access_level", (str, _NONE))
    return dict(fix, ansible=variables)


def _spec(data: Dict[str, Any]) -> Optional[Dict[str, str]]:
    spec = field(data, "spec", (dict, _NONE))
    if spec is None:
        return None
    field(spec, "sha256", _TEXT)
    return {
        "source": field(spec, "source", _TEXT),
        "sha256": str(_matching(spec, "sha256", _DIGEST)),
    }


def _matching(data: Any, key: str, pattern: Pattern[str]) -> Optional[str]:
    value = field(data, key, (str, _NONE))
    if value is not None and not (len(value) <= 100 and pattern.fullmatch(value)):
        raise Invalid(f"'{shorten(value, 30)}' is no valid {key}")
    return None if value is None else sys.intern(value)


def plain(data: Any, depth: int = 0) -> Any:
    """Returns the free-form data, if every format can write it back. Raises Invalid."""
    if depth > MAX_DEPTH:
        raise Invalid(f"its data is nested more than {MAX_DEPTH} deep")
    for value in data.values() if type(data) is dict else data:
        kind = type(value)
        if kind is int or kind is str:
            continue
        if kind is dict or kind is list:
            plain(value, depth + 1)
        elif kind is float and value - value != 0:
            raise Invalid("it holds a number that JSON cannot")
    return data
