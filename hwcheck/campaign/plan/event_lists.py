"""The events that `plan` and `run` are given: how they are split, and whose they are."""

import re
from typing import List, Sequence

from hwcheck.errors import InputError
from hwcheck.node.pmu import event_names
from hwcheck.text import shorten

MAX_EVENTS = 500
SOURCES = ("perf", "papi", "perfctr")
AREAS = {"perf": "counters", "papi": "papi", "perfctr": "perfctr"}


def split_names(words: Sequence[str]) -> List[str]:
    """Returns the events, split at commas and blanks except between a PMU's slashes."""
    pattern = r"[A-Za-z_][\w.-]*/[^/]*/[^,\s]*|[^,\s]+"
    split = (re.findall(pattern, w) if "/" in w else w.replace(",", " ").split() for w in words)
    names = list(dict.fromkeys(name for own in split for name in own))
    if len(names) > MAX_EVENTS:
        raise InputError(f"there are {len(names)} events; the limit is {MAX_EVENTS}")
    return names


def metric_names(words: Sequence[str]) -> List[str]:
    """Returns the names that --metrics gives. Raises InputError if it gives none."""
    names = split_names(words)
    if words and not names:
        raise InputError("--metrics names no metric")
    return names


def source_for(names: Sequence[str]) -> str:
    """Returns perf, papi or perfctr, by how the events are spelt.

    libpfm's names are in capitals, and PAPI takes perf's common ones too. On the node,
    `best_source` may yet find that perf's way suits libpfm's names better.
    """
    if any(name.startswith(("0x", "K7_", "K8_", "K8C_", "P6_", "PPC")) for name in names):
        return "perfctr"
    is_papis = ("::" in name or event_names.is_papis(name) or _is_libpfms(name) for name in names)
    return "papi" if any(is_papis) else "perf"


def _is_libpfms(name: str) -> bool:
    word = name.partition(":")[0]
    return "_" in word and word.isupper() and "." not in word and "/" not in word


def validate(source: str, names: Sequence[str]) -> None:
    for name in names:
        try:
            if source == "perf":
                event_names.parse(name)
            elif len(name) > 1000 or not name.isprintable():
                raise ValueError(f"'{shorten(name, 60)}' is no event name")
        except ValueError as error:
            raise InputError(str(error)) from None
