"""The area `cms`: the software area, the release and the site configuration of CMS jobs."""

from typing import Iterator

from hwcheck.areas.cms import causes, setup
from hwcheck.engine.area import Area
from hwcheck.engine.context import Context
from hwcheck.engine.outcome import absent
from hwcheck.model import Finding
from hwcheck.spec.fields import Table, Text


def check(context: Context) -> Iterator[Finding]:
    node = context.node
    # Many sites export the variables to all; only with scram on PATH has a user taken them up.
    if context.required or (node.env.get("CMS_PATH") and node.which("scram")):
        yield from setup.findings(context)
    else:
        yield context.attempt(setup.SCRIPT, lambda: absent(causes.CMS_ABSENT, "CMS is not set up"))


AREA = Area(
    "cms",
    check,
    Table(
        {
            "release": Text("A release area; by default $CMSSW_BASE, or the one the job is in"),
            "site": Text("The site that site-local-config.xml must name, such as T2_CH_CERN"),
        },
        "The software of the CMS experiment, and the site's configuration for it",
    ),
    bears_on={"site": "siteconf config"},
)
