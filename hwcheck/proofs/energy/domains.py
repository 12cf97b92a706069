"""What the listed counters cover, and which may be added. Nothing here reads a counter."""

from fnmatch import fnmatchcase
from typing import Dict, List, Sequence

from hwcheck.engine.outcome import Fix, Outcome, absent, failed, passed
from hwcheck.node import cpulist, energy
from hwcheck.node.energy import DOMAINS, Counter
from hwcheck.proofs.energy import causes
from hwcheck.text import listed

ByRoute = Dict[str, List[Counter]]

_HOLDS = {"package": ("core", "uncore"), "psys": ("package", "core", "uncore", "dram")}


def present(by_route: ByRoute) -> List[str]:
    found = {counter.domain for counters in by_route.values() for counter in counters}
    return [domain for domain in DOMAINS if domain in found]


def judge_coverage(domain: str, by_route: ByRoute, sockets: Sequence[int]) -> Outcome:
    """Judges whether one of these routes lists the domain for every socket."""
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


def judge_sum(counters: Sequence[Counter]) -> Outcome:
    """Returns which of one route's counters can be added up without counting anything twice."""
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


def judge_added(counters: Sequence[Counter], patterns: Sequence[str]) -> Outcome:
    """Judges the job's sum of the powercap zones that match the patterns."""
    zones = {counter.source.split("/")[-2]: counter for counter in counters}
    addable = energy.addable(counters)
    fix = Fix(user=f"Add just {', '.join(zone for zone in zones if zones[zone] in addable)}.")
    for pattern in patterns:
        if not any(fnmatchcase(zone, pattern) for zone in zones):
            return absent(causes.DOMAIN_MISSING, f"powercap has no zone {pattern}", fix)
    added = [zone for zone in zones if any(fnmatchcase(zone, pattern) for pattern in patterns)]
    twice = [
        f"{inner} ({zones[inner].name}) is in {outer} ({zones[outer].name})"
        for position, outer in enumerate(added)
        for inner in added
        if _holds(zones[outer], zones[inner])
        or (zones[inner].name == zones[outer].name and inner in added[position + 1 :])
    ]
    if twice:
        return failed(causes.COUNTED_TWICE, listed(twice, 3), fix)
    return passed(f"the sum of {listed(added, 8)} counts nothing twice")


def _holds(outer: Counter, inner: Counter) -> bool:
    return inner.domain in _HOLDS.get(outer.domain, ()) and outer.socket in (None, inner.socket)
