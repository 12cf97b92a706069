"""The checks that follow once a node lists energy counters, or must have some."""

from typing import Iterator, List

from hwcheck.areas.energy import checks, contrasts
from hwcheck.areas.energy.accounting import judge_slurm
from hwcheck.engine.context import Context
from hwcheck.engine.outcome import Outcome
from hwcheck.engine.verdict import ends_survey, optional_unless_requested
from hwcheck.model import ABSENT, PASS, WARN, Finding
from hwcheck.node.energy import POWERCAP
from hwcheck.proofs.energy import access, domains
from hwcheck.proofs.energy.proof import Proof
from hwcheck.proofs.system.sharing import judge_cpuset

# Without a spec, the first that the node has is proven. Each takes in every processor.
_DEFAULTS = ("package", "node", "psys")


def findings(context: Context, found: access.Routes, source: Finding) -> Iterator[Finding]:
    for route in found.counters if source.works else ():
        yield _sum(context, found, route)
    permission = context.attempt(checks.ACCESS, lambda: access.judge_access(found))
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
    yield from _contrasts(context, found, proof, wanted)
    yield _wrap(context, found, proof, wanted)
    yield from _totals(context, found, wanted[0])
    node = context.node
    if context.required:  # In a plain survey, the area `system` says it.
        yield optional_unless_requested(
            context.attempt(checks.WHOLE_NODE, lambda: judge_cpuset(node))
        )
    if node.uid == 0:
        others = context.attempt(
            checks.UNPRIVILEGED, lambda: access.judge_unprivileged(found, wanted[0])
        )
        yield optional_unless_requested(others)


def _default_domain(found: access.Routes, asked: List[str]) -> str:
    offered = domains.present({r: own for r, own in found.counters.items() if r in (asked or [r])})
    return next((domain for domain in _DEFAULTS if domain in offered), "package")


def _sum(context: Context, found: access.Routes, route: str) -> Finding:
    return context.attempt(checks.SUM, lambda: domains.judge_sum(found.counters[route]), route)


def _domain(
    context: Context, found: access.Routes, proof: Proof, domain: str, wanted: bool
) -> Iterator[Finding]:
    def listed() -> Outcome:
        outcome = domains.judge_coverage(domain, found.counters, list(proof.sockets))
        if outcome.status == ABSENT and found.may_hide(domain):
            outcome = found.access(POWERCAP)
        return _as_asked(outcome, wanted)

    def measured() -> Outcome:
        # Most nodes shut users out of RAPL, though a card's sensor may be open.
        is_open = any(c.domain == domain for r in found.readable for c in found.counters[r])
        is_asked = wanted and (context.required or is_open)
        return _as_asked(proof.judge_domain(domain, wanted), is_asked)

    coverage = context.attempt(checks.COVERAGE, listed, domain)
    yield coverage
    if coverage.status != WARN:
        yield context.attempt(checks.DOMAIN, measured, domain, [coverage], optional=not wanted)


def _route(context: Context, proof: Proof, route: str, wanted: List[str]) -> Finding:
    def judge() -> Outcome:
        return _as_asked(proof.judge_route(route, wanted), bool(wanted))

    return context.attempt(checks.ROUTE, judge, route, optional=not wanted)


def _contrasts(
    context: Context, found: access.Routes, proof: Proof, wanted: List[str]
) -> Iterator[Finding]:
    """Yields findings on the domains that have passed by themselves."""
    proven = {
        domain: finding
        for domain in domains.present(found.counters)
        for finding in [context.found(checks.DOMAIN, domain)]
        if finding and finding.status == PASS
    }

    def agreement(domain: str, routes: List[str]) -> Finding:
        def judge() -> Outcome:
            return _as_asked(contrasts.judge_agreement(proof, routes, domain), domain in wanted)

        return context.attempt(checks.AGREEMENT, judge, domain, optional=domain not in wanted)

    def load() -> Outcome:
        counters = found.counters[proven["package"].evidence["route"]]
        outcome = contrasts.judge_load(context.node, counters, proof.sockets)
        return _as_asked(outcome, "package" in wanted)

    for domain in proven:
        routes = contrasts.comparable(found.counters, found.readable, domain)
        if len(routes) > 1:
            yield agreement(domain, routes)
    if context.plan.thorough and "package" in proven:
        finding = context.attempt(checks.LOAD, load)
        yield optional_unless_requested(finding) if "package" in wanted else finding


def _wrap(context: Context, found: access.Routes, proof: Proof, wanted: List[str]) -> Finding:
    interval = context.table.get("interval")
    routes = context.table.get("routes") or found.readable
    finding = context.attempt(checks.WRAP, lambda: proof.judge_wrap(routes, wanted, interval))
    return optional_unless_requested(finding, asked=interval is not None)


def _totals(context: Context, found: access.Routes, domain: str) -> Iterator[Finding]:
    """Yields findings on the totals that the job's own tool, or Slurm, makes of the counters."""

    def added() -> Outcome:
        permission = found.access(POWERCAP)
        if permission.cause:
            return permission
        return domains.judge_added(found.counters[POWERCAP], context.table["added"])

    def charged() -> Outcome:
        return judge_slurm(found, context.plan.seconds / 4)

    if context.table.get("added"):
        yield context.attempt(checks.ADDED, added, optional=False)
    if context.table.get("slurm"):
        # A counter that is itself at fault must not be held against Slurm.
        proven = context.found(checks.DOMAIN, domain)
        yield context.attempt(
            checks.SLURM, charged, after=[proven] if proven else [], optional=False
        )


def _as_asked(outcome: Outcome, asked: bool) -> Outcome:
    return outcome if asked else outcome.as_warning()
