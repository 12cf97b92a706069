"""The area `energy`: RAPL and other energy counters, by every route that the node has."""

from typing import Iterator

from hwcheck.areas.energy import checks
from hwcheck.areas.energy.listed import findings
from hwcheck.engine.area import Area
from hwcheck.engine.context import Context
from hwcheck.engine.verdict import ends_survey
from hwcheck.model import Finding
from hwcheck.node.energy import DOMAINS, ROUTES
from hwcheck.proofs.energy import access
from hwcheck.spec.fields import Flag, ListOf, Number, OneOf, Table, Text


def check(context: Context) -> Iterator[Finding]:
    if context.plan.image and not context.required:
        return  # The counters are the host's.
    found = access.Routes(context.node)
    source = context.attempt(checks.SOURCE, lambda: access.judge_source(found))
    is_last = ends_survey(context, source)
    yield source
    if not is_last:
        yield from findings(context, found, source)


AREA = Area(
    "energy",
    check,
    Table(
        {
            "domains": ListOf(
                OneOf([domain for domain in DOMAINS if domain != "other"]),
                "The parts whose energy the job needs; by default the package (a socket). Each "
                "counter must rise under load, on every socket",
            ),
            "routes": ListOf(
                OneOf(ROUTES),
                "The ways of reading energy that must work for those domains; by default any "
                "one will do",
            ),
            "interval": Number(
                "The longest time, in seconds, between two readings by the job's own tool", 0.001
            ),
            "added": ListOf(
                Text(), "The powercap zones that the job's tool adds up, such as intel-rapl:*"
            ),
            "slurm": Flag("Slurm's ConsumedEnergy must agree with the counters"),
        },
        "Energy counters: RAPL, hwmon and Cray's pm_counters",
    ),
    reads_saved_tree=True,
    runs_code=False,
    deeper_if_thorough=("energy.load",),
    bears_on={
        "interval": "wrap",
        "added": "added",
        "routes": "access domain coverage agreement load wrap",
        "slurm": "",
    },
)
