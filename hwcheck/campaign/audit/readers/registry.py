"""The list of readers. A new format needs one line here."""

import importlib
from functools import lru_cache
from typing import List, Type

from hwcheck.campaign.audit.readers.base import Reader

# Each line is offered to them in this order: those whose lines are least like other text first.
_NAMES = (
    "perf_plain.PerfIntervals",
    "perf_plain.PerfPlain",
    "papi_regions.PapiRegions",
    "likwid.Likwid",
    "perf_json.PerfJson",
    "pat_report.PatReport",
    "perfex.Perfex",
    "numastat.Numastat",
    "perf_csv.PerfCsv",
    "perf_plain.MetricTable",
    "pmdumptext.Pmdumptext",
)


@lru_cache(maxsize=None)
def loaded() -> List[Type[Reader]]:
    """Returns the readers. `hwcheck run` seldom needs one, and starts on every rank."""
    return [
        getattr(importlib.import_module(f"hwcheck.campaign.audit.readers.{module}"), name)
        for module, name in (each.split(".") for each in _NAMES)
    ]
