"""The areas, each loaded only when it is wanted. This module is the spec's Vocabulary."""

import sys

from hwcheck import TYPE_CHECKING
from hwcheck.checks.context import CHECKS
from hwcheck.checks.context import run_id as run_id
from hwcheck.checks.outcome import CAUSES

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable

    from hwcheck.checks.context import Area, Check
    from hwcheck.checks.outcome import Cause
    from hwcheck.spec.fields import Field

# In the order in which they run: an area comes after those that it needs.
NAMES = (
    "job",
    "counters",
    "papi",
    "perf",
    "perfctr",
    "energy",
    "uncore",
    "pcp",
    "sysstat",
    "system",
    "modules",
    "env",
    "python",
    "craypat",
    "cms",
    "files",
    "commands",
)


def area_names() -> "Collection[str]":
    return NAMES


def load(name: str) -> "Area":
    module = f"hwcheck.checks.{name}"
    __import__(module)
    area: Area = sys.modules[module].AREA
    return area


def with_needed(names: "Iterable[str]") -> "list[str]":
    """These areas and those that they need, in running order."""
    wanted = set(names)
    for name in reversed(NAMES):
        if name in wanted:
            wanted.update(load(name).needs)
    return [name for name in NAMES if name in wanted]


def table(area: str) -> "Field":
    return load(area).table


def _load_all() -> None:
    with_needed(NAMES)
    __import__("hwcheck.checks.reach")


def all_checks() -> "dict[str, Check]":
    _load_all()
    return CHECKS


def all_causes() -> "dict[str, Cause]":
    _load_all()
    return CAUSES


def check_ids() -> "Collection[str]":
    return [*all_checks(), *map(run_id, NAMES)]


def cause_ids() -> "Collection[str]":
    return all_causes()
