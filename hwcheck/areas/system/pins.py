"""Holds the node's facts against those that the spec pins."""

from fnmatch import fnmatchcase
from typing import Any, Dict, Iterator, List, Optional, Tuple

from hwcheck.engine.context import CHECKS, Context
from hwcheck.engine.outcome import Cause, Fix, Outcome, failed, passed, unknown
from hwcheck.errors import InputError
from hwcheck.node import Node
from hwcheck.node.system import comparing, facts, machine
from hwcheck.proofs.system import causes
from hwcheck.spec.fields import MAX_ITEMS, Field, ListOf, Text
from hwcheck.text import shorten, suggestion

FACT_DIFFERS = Cause(
    "fact-differs",
    "the node's hardware or settings differ from the spec",
    "A fact under [system.facts], such as the BIOS, the memory or a power cap, has another value "
    "here. The finding names that fact.",
    Fix("Use another node, or correct the spec.", "Make the node like the others, or drain it."),
)

_BASIC = ("arch", "kernel", "cpu_model", "microcode", "cpus", "sockets", "numa_nodes")
# These are found by the area of the same name: by this check, as this evidence.
_OF_AREAS = {"counters": ("counters.slots", "slots"), "papi": ("papi.library", "version")}
NAMES = (*_BASIC, *_OF_AREAS, *machine.SETTING_NAMES, *machine.READERS)


class _Pin(Field):
    kind = "text, a whole number or a list of them"
    types = (str, int)

    def _validate_content(self, value: Any, where: str) -> None:
        if isinstance(value, str):
            Text().validate(value, where)
        elif abs(value) > 2**64:
            raise InputError(f"{where} is too long a number")


class Pins(Field):
    kind = "a table"
    types = (dict,)

    def _validate_content(self, value: Dict[str, Any], where: str) -> None:
        pins = list(listed(value))
        if len(pins) > MAX_ITEMS:
            raise InputError(f"{where} has {len(pins)} entries; the limit is {MAX_ITEMS}")
        if len(dict(pins)) < len(pins):
            raise InputError(f"{where} pins a fact twice")
        for name, wanted in pins:
            fact, dot, _ = name.partition(".")
            if fact not in NAMES:
                hint = suggestion(fact, NAMES)
                raise InputError(f"unknown fact '{shorten(fact, 60)}' in {where}{hint}")
            if dot and fact not in machine.TABLES:
                raise InputError(f"{where}.{fact} must be {_Pin.kind}, not a table")
            field = ListOf(_Pin(), may_be_empty=False) if isinstance(wanted, list) else _Pin()
            field.validate(wanted, f"{where}.{shorten(name, 60)}")


def listed(table: Dict[str, Any], prefix: str = "") -> Iterator[Tuple[str, Any]]:
    """Yields each pin by its dotted name. TOML makes tables of the dots in cmdline.a.b."""
    for key, wanted in table.items():
        if isinstance(wanted, dict) and prefix.count(".") < 8:
            yield from listed(wanted, f"{prefix}{key}.")
        else:
            is_parameter = prefix.startswith("cmdline.")
            yield prefix + (key.replace("-", "_") if is_parameter else key), wanted


def judge(context: Context, name: str, wanted: Any) -> Outcome:
    value = _found(context, name) if name in _OF_AREAS else _read(context.node, name)
    if value is None and name in _OF_AREAS:
        fix = Fix(user=f"Add the table [{name}] to the spec, and mend what it finds.")
        return unknown(causes.SETTING_HIDDEN, f"the area {name} did not find this fact", fix)
    if value is None:
        return unknown(causes.SETTING_HIDDEN, f"this node does not show {name}")
    choices: List[str] = list(map(str, wanted if isinstance(wanted, list) else [wanted]))
    summary = f"{name} is {shorten(value)}"
    if any(_matches(value, choice) for choice in choices):
        return passed(summary)
    return failed(FACT_DIFFERS, f"{summary}, not {shorten(' or '.join(choices))}")


def _matches(value: str, pattern: str) -> bool:
    return fnmatchcase(value, pattern.replace("[", "[[]")) or comparing.same_size(value, pattern)


def _found(context: Context, name: str) -> Optional[str]:
    check_id, key = _OF_AREAS[name]
    finding = context.found(CHECKS[check_id]) if check_id in CHECKS else None
    value = finding.evidence.get(key) if finding else None
    return None if value is None else str(value)


def _read(node: Node, name: str) -> Optional[str]:
    if name in _BASIC:
        basic = facts.gather(node, None)[name]
        return basic and str(len(basic) if isinstance(basic, list) else basic)
    if name in machine.SETTING_NAMES:
        return machine.settings(node).get(name)
    known = machine.gather(node, [name.partition(".")[0]])
    table = known.get(name)
    if not isinstance(table, dict):
        return comparing.look_up(known, name)
    whole = " ".join(f"{item}={text}" for item, text in table.items()) or comparing.NONE
    return None if None in table.values() else whole
