"""The area `energy`: RAPL and other energy counters, by every route that the node has."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.context import Area, Check
from hwcheck.checks.energy import access, domains
from hwcheck.checks.energy.proof import Proof
from hwcheck.checks.system.sharing import judge_cpuset
from hwcheck.checks.unasked import caveat, ends_survey
from hwcheck.model import ABSENT, WARN
from hwcheck.node.energy import DOMAINS, POWERCAP, ROUTES
from hwcheck.spec.fields import Flag, ListOf, Number, OneOf, Table, Text

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hwcheck.checks.context import Context
    from hwcheck.checks.outcome import Outcome
    from hwcheck.model import Finding


def _check(name: str, proves: str, *needs: Check) -> Check:
    """Each is optional until the spec, or the default, asks for its subject."""
    return Check(f"energy.{name}", proves, needs, optional=True, on_host=True)


SOURCE = _check("source", "The node lists energy counters")
SUM = _check("sum", "Which counters of a route may be added together", SOURCE)
ACCESS = _check("access", "This user can read energy by some route", SOURCE)
COVERAGE = _check("coverage", "A domain is listed, for every socket", SOURCE)
DOMAIN = _check("domain", "A domain rises under load at a plausible power, on every socket", ACCESS)
ROUTE = _check("route", "A route gives this user the spec's domains, or else its foremost", SOURCE)
WRAP = _check("wrap", "How long until a counter wraps", ACCESS)
ADDED = _check("added", "The zones that the job adds up do not overlap", ACCESS)
SLURM = _check("slurm", "Slurm charges the job what the counters give", ACCESS)
WHOLE_NODE = _check("whole-node", "The job has every CPU whose energy is counted", SOURCE)
UNPRIVILEGED = _check("unprivileged", "Others may read energy too (judged by root only)", ACCESS)

# Without a spec, the first that the node has is proven. Each takes in every processor.
_DEFAULTS = ("package", "node", "psys")


def check(context: "Context") -> "Iterator[Finding]":
    if context.plan.image and not context.required:
        return  # The counters are the host's.
    found = access.Routes(context.node)
    source = context.attempt(SOURCE, lambda: access.judge_source(found))
    is_last = ends_survey(context, source)
    yield source
    if is_last:
        return
    for route in found.counters if source.works else ():
        yield _sum(context, found, route)
    permission = context.attempt(ACCESS, lambda: access.judge_access(found))
    is_last = ends_survey(context, permission) and context.node.live
    yield permission
    if is_last:
        return
    proof = Proof(found, context.plan)
    present = domains.present(found.counters) if source.works else []
    asked = context.table.get("routes", [])
    wanted = context.table.get("domains") or [_default_domain(found, asked)]
    for domain in dict.fromkeys(wanted + present):
        yield from _domain(context, found, proof, domain, domain in wanted)
    for route in dict.fromkeys(asked + found.readable):
        yield _route(context, proof, route, wanted if route in asked else [])
    yield _wrap(context, found, proof, wanted)
    yield from _totals(context, found, wanted[0])
    node = context.node
    if context.required:  # In a plain survey, the area `system` says it.
        yield caveat(context.attempt(WHOLE_NODE, lambda: judge_cpuset(node)))
    if node.uid == 0:
        others = context.attempt(UNPRIVILEGED, lambda: access.judge_unprivileged(found, wanted[0]))
        yield caveat(others)


def _default_domain(found: access.Routes, asked: "list[str]") -> str:
    offered = domains.present({r: own for r, own in found.counters.items() if r in (asked or [r])})
    return next((domain for domain in _DEFAULTS if domain in offered), "package")


def _sum(context: "Context", found: access.Routes, route: str) -> "Finding":
    return context.attempt(SUM, lambda: domains.judge_sum(found.counters[route]), route)


def _domain(
    context: "Context", found: access.Routes, proof: Proof, domain: str, wanted: bool
) -> "Iterator[Finding]":
    def listed() -> "Outcome":
        outcome = domains.judge_coverage(domain, found.counters, list(proof.sockets))
        if outcome.status == ABSENT and found.may_hide(domain):
            outcome = found.access(POWERCAP)
        return _as_asked(outcome, wanted)

    def measured() -> "Outcome":
        # Most nodes shut users out of RAPL, though a card's sensor may be open.
        is_open = any(c.domain == domain for r in found.readable for c in found.counters[r])
        is_asked = wanted and (context.required or is_open)
        return _as_asked(proof.judge_domain(domain, wanted), is_asked)

    coverage = context.attempt(COVERAGE, listed, domain)
    yield coverage
    if coverage.status != WARN:
        yield context.attempt(DOMAIN, measured, domain, [coverage], optional=not wanted)


def _route(context: "Context", proof: Proof, route: str, wanted: "list[str]") -> "Finding":
    def judge() -> "Outcome":
        return _as_asked(proof.judge_route(route, wanted), bool(wanted))

    return context.attempt(ROUTE, judge, route, optional=not wanted)


def _wrap(context: "Context", found: access.Routes, proof: Proof, wanted: "list[str]") -> "Finding":
    interval = context.table.get("interval")
    routes = context.table.get("routes") or found.readable
    return context.attempt(
        WRAP, lambda: proof.judge_wrap(routes, wanted, interval), optional=interval is None
    )


def _totals(context: "Context", found: access.Routes, domain: str) -> "Iterator[Finding]":
    """What the job's own tool, or Slurm, makes of the counters."""

    def added() -> "Outcome":
        permission = found.access(POWERCAP)
        if permission.cause:
            return permission
        return domains.judge_added(found.counters[POWERCAP], context.table["added"])

    def charged() -> "Outcome":
        from hwcheck.checks.energy.accounting import judge_slurm

        return judge_slurm(found, context.plan.seconds / 4)

    if context.table.get("added"):
        yield context.attempt(ADDED, added, optional=False)
    if context.table.get("slurm"):
        # A counter that is itself at fault must not be held against Slurm.
        proven = context.found(DOMAIN, domain)
        yield context.attempt(SLURM, charged, after=[proven] if proven else [], optional=False)


def _as_asked(outcome: "Outcome", asked: bool) -> "Outcome":
    return outcome if asked else outcome.as_warning()


AREA = Area(
    check,
    Table(
        {
            "domains": ListOf(
                OneOf([domain for domain in DOMAINS if domain != "other"]),
                "Each must rise under load, on every socket; by default the package",
            ),
            "routes": ListOf(
                OneOf(ROUTES), "Each must give the domains; by default any one will do"
            ),
            "interval": Number(
                "The most seconds between two readings by the job's own tool", 0.001
            ),
            "added": ListOf(
                Text(), "The powercap zones that the job's tool adds up, such as intel-rapl:*"
            ),
            "slurm": Flag("Slurm's ConsumedEnergy must agree with the counters"),
        },
        "Energy counters: RAPL, hwmon and Cray's pm_counters",
    ),
)
