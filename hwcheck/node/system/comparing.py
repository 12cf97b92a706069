"""Compares the facts of `machine`, which healthy twins and boots do not share to the last digit."""

import re
from typing import Any, Dict, Iterable, Mapping, Optional

from hwcheck.node.decimals import is_whole

NONE = "none"
# Healthy memory corrects an error now and then.
_MANY_ERRORS = {"ecc_errors.corrected": 100, "ecc_errors.uncorrected": 1}
_GIB = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,9})?) ?GiB")


def flat(machine: Mapping[str, Any]) -> Dict[str, Optional[str]]:
    """Returns each text by its name, and each item of a table as TABLE.ITEM."""
    found = {}
    for name, fact in machine.items():
        if isinstance(fact, dict):
            found.update({f"{name}.{item}": text for item, text in fact.items()})
        else:
            found[name] = fact
    return found


def names_in(machines: Iterable[Mapping[str, Any]]) -> Iterable[str]:
    return dict.fromkeys(name for machine in machines for name in flat(machine))


def look_up(machine: Mapping[str, Any], name: str) -> Optional[str]:
    """Returns the text, NONE for an item that the node lacks, or None if it is not known."""
    table, dot, item = name.partition(".")
    fact = machine.get(table)
    if isinstance(fact, dict):
        return fact.get(item, NONE) if dot else None
    return None if dot else fact


def gibibytes(text: Optional[str]) -> Optional[float]:
    size = _GIB.fullmatch(text or "")
    return float(size.group(1)) if size else None


def same_size(one: str, other: str) -> bool:
    """Returns whether both are sizes that differ by less than any DIMM.

    The firmware and the kernel keep a little memory, and not the same at each boot.
    """
    first, second = gibibytes(one), gibibytes(other)
    if first is None or second is None:
        return False
    larger = max(first, second)
    return abs(first - second) <= max(0.11, min(0.05 * larger, 2), 0.0025 * larger)


def alike(name: str, one: str, other: str) -> bool:
    if name in _MANY_ERRORS and is_whole(one) and is_whole(other):
        return (int(one) < _MANY_ERRORS[name]) == (int(other) < _MANY_ERRORS[name])
    return one == other or same_size(one, other)
