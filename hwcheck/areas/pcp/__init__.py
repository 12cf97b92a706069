"""The area `pcp`: Performance Co-Pilot, on this node and on those that it collects from."""

from typing import Iterator

from hwcheck.areas.pcp import checks, fetching
from hwcheck.areas.pcp.installed import findings
from hwcheck.engine.area import Area
from hwcheck.engine.context import Context
from hwcheck.model import Finding
from hwcheck.proofs.pmdumptext_config import Wanted
from hwcheck.spec.fields import Integer, ListOf, OneOf, Table, Text


def check(context: Context) -> Iterator[Finding]:
    tool = context.attempt(checks.TOOL, lambda: fetching.judge_program(context.node, "pminfo"))
    yield tool
    if tool.works or context.required:
        yield from findings(context)


def _parse_metric(text: str) -> None:
    Wanted(text)


AREA = Area(
    "pcp",
    check,
    Table(
        {
            "metrics": ListOf(
                Text(parse=_parse_metric), "As [HOST:]METRIC[[INSTANCE]]; each needs values"
            ),
            "config": Text("A pmdumptext config; each line must yield values from its host"),
            "sockets": Integer("The sockets of each other host, for its RAPL metrics", 1, 1024),
            "perfevent": OneOf(
                [checks.COUNTING, checks.IDLE],
                "The perfevent agent must be counting, or must leave the cores' counters free",
            ),
        },
        "Performance Co-Pilot (PCP), a service that records a node's activity",
    ),
    runs_code=False,
    bears_on={"config": "config metric", "sockets": "metric", "perfevent": "perfevent"},
)
