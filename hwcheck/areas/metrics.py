"""The area `metrics`: whether a campaign on this node will get FLOP/s, bandwidth and the like."""

import os
from functools import lru_cache
from typing import Iterator

from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.engine.outcome import Outcome, absent
from hwcheck.engine.verdict import optional_unless_requested
from hwcheck.model import Finding
from hwcheck.proofs.counters import checks as counters
from hwcheck.proofs.metrics import causes, choosing, recipes, wanted
from hwcheck.proofs.system.sharing import judge_cpuset

METRIC = Check(
    "metrics.metric", "A metric's recipes give the known answers", on_host=True, intrusive=True
)
WHOLE_NODE = Check(
    "metrics.whole-node",
    "The job has every CPU whose memory traffic and energy are counted",
    optional=True,
    on_host=True,
)


def check(context: Context) -> Iterator[Finding]:
    node, table = context.node, context.table
    names, known = wanted.required_by(table), wanted.offered_by(table)

    # All at once, since a campaign counts all of them through perf, or all through PAPI.
    @lru_cache(maxsize=None)
    def choice() -> choosing.Choice:
        path = context.plan.tables.get("papi", {}).get("library")
        library = path and os.path.abspath(context.path(path))
        return choosing.choose(node, [n for n in names if n in known], table, library=library)

    def attempt(name: str) -> Finding:
        def judge() -> Outcome:
            if name not in known:
                return absent(causes.NO_RECIPE, f"the spec has no recipe {name} for this node")
            return choice().outcomes[name]

        of_cores = name in recipes.METRICS and name not in recipes.NODE_WIDE
        below = context.found(counters.INSTRUCTIONS) if of_cores else None
        return context.attempt(METRIC, judge, name, after=[below] if below else [])

    yield from map(attempt, names)
    if set(names) & set(recipes.NODE_WIDE):
        yield optional_unless_requested(context.attempt(WHOLE_NODE, lambda: judge_cpuset(node)))


AREA = Area(
    "metrics",
    check,
    wanted.TABLE,
    needs=("counters",),
    runs_code=False,
    tries_each_cpu=True,
)
