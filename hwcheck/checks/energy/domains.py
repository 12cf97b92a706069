"""What the listed counters cover, and which may be added. Nothing here reads a counter."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.energy import causes
from hwcheck.checks.outcome import Outcome, absent, failed, passed
from hwcheck.node import cpulist, energy
from hwcheck.node.energy import DOMAINS
from hwcheck.text import listed

if TYPE_CHECKING:
    from collections.abc import Sequence

    from hwcheck.node.energy import Counter

    ByRoute = dict[str, list[Counter]]


def present(by_route: "ByRoute") -> "list[str]":
    found = {counter.domain for counters in by_route.values() for counter in counters}
    return [domain for domain in DOMAINS if domain in found]


def judge_coverage(domain: str, by_route: "ByRoute", sockets: "Sequence[int]") -> Outcome:
    """Whether one of these routes lists the domain for every socket."""
    gaps = {
        route: energy.sockets_without(domain, counters, sockets)
        for route, counters in by_route.items()
        if any(counter.domain == domain for counter in counters)
    }
    if not gaps:
        there = ", ".join(present(by_route))
        return absent(causes.DOMAIN_MISSING, f"no {domain} in {', '.join(by_route)}, only {there}")
    whole = [route for route, missing in gaps.items() if not missing]
    if whole:
        return passed(f"{DOMAINS[domain].about}: in {', '.join(whole)}", routes=whole)
    route, missing = next(iter(gaps.items()))
    summary = f"{route} has no {domain} counter for socket {cpulist.fold(missing)}"
    return failed(causes.SOCKET_MISSING, summary, sockets=missing)


def judge_sum(counters: "Sequence[Counter]") -> Outcome:
    """For one route."""
    added, first = energy.addable(counters), energy.distinct(counters)
    left_out = {
        counter.source: DOMAINS[counter.domain].about
        if counter in first
        else f"{counter.name} a second time"
        for counter in counters
        if counter not in added
    }
    names = [
        counter.name if counter in first else f"the second {counter.name}"
        for counter in counters
        if counter not in added
    ]
    summary = f"add {listed([c.name for c in added], 8)}" if added else "add nothing"
    return passed(
        summary + (f"; never add {listed(names, 8)} to that" if names and added else ""),
        add={counter.name: counter.source for counter in added},
        leave_out=left_out,
    )
