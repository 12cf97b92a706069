"""Loads every socket, and judges what the energy counters made of it."""

from typing import List, Optional, Sequence

from hwcheck.engine.causes import PASSIVE
from hwcheck.engine.context import Plan
from hwcheck.engine.outcome import Fix, Outcome, StopCheck, failed, passed, unknown, warned
from hwcheck.model import PASS
from hwcheck.node import energy
from hwcheck.node.energy import DOMAINS
from hwcheck.node.energy.meter import Tally, measure_under_load
from hwcheck.node.system import facts, hypervisor
from hwcheck.proofs.energy import access, causes, domains
from hwcheck.text import listed

# Long enough for Cray's counters, which move ten times a second, to move twice.
MAX_WAIT, MAX_THOROUGH_WAIT = 0.22, 2.5
# No real range is as short: AMD's 65,536 J last over two minutes at 500 W.
SHORT_LAP_SECONDS = 60
_LONGER_SECONDS = 1
_MAX_PACKAGE_WATTS = DOMAINS["package"].max_watts


class Proof:
    """One measurement of all that this user can read, taken when it is first needed."""

    def __init__(self, found: access.Routes, plan: Plan) -> None:
        self._found = found
        self._node = found.node
        self._plan = plan
        self._loaded: List[int] = []
        self._tallies: Optional[List[Tally]] = None
        self._longer: List[Tally] = []
        self.sockets = facts.sockets(found.node)

    @property
    def tallies(self) -> List[Tally]:
        if self._plan.passive:
            raise StopCheck(unknown(PASSIVE, "not tried with --passive"))
        if self._tallies is None:
            allowed = self._node.allowed_cpus()
            ours = (set(cpus).intersection(allowed) for cpus in self.sockets.values())
            self._loaded = [min(cpus) for cpus in ours if cpus] or allowed[:1]
            self._tallies = self._measure(MAX_THOROUGH_WAIT if self._plan.thorough else MAX_WAIT)
        return self._tallies

    def measure_for_longer(self) -> List[Tally]:
        """Returns a second measurement, in which the moment of each reading hardly matters."""
        self._longer = self._longer or self._measure(_LONGER_SECONDS, stops_early=False)
        return self._longer

    def _measure(self, seconds: float, stops_early: bool = True) -> List[Tally]:
        by_route = [self._found.counters[route] for route in self._found.readable]
        return self._node.probe(
            measure_under_load,
            self._loaded,
            seconds,
            node=self._node,
            counters=[counter for own in by_route for counter in energy.distinct(own)],
            stops_early=stops_early,
        )

    def judge_domain(self, domain: str, is_wanted: bool) -> Outcome:
        """Returns a pass if any route proves the domain, else the first route's fault."""
        having = [
            route
            for route, counters in self._found.counters.items()
            if any(counter.domain == domain for counter in counters)
        ]
        having.sort(key=lambda route: route not in self._found.readable)
        outcomes = [self._judge(route, domain, is_wanted) for route in having]
        return next((outcome for outcome in outcomes if outcome.status == PASS), outcomes[0])

    def judge_route(self, route: str, wanted: Sequence[str]) -> Outcome:
        """Judges a route by each wanted domain or, with none, by the first that it has."""
        permission = self._found.access(route)
        if permission.status != PASS:
            return permission
        own = domains.present({route: self._found.counters[route]})
        outcomes = [self._judge(route, domain, bool(wanted)) for domain in wanted or own[:1]]
        return next((outcome for outcome in outcomes if outcome.status != PASS), outcomes[0])

    def _judge(self, route: str, domain: str, is_wanted: bool) -> Outcome:
        listing = {route: self._found.counters[route]}
        coverage = domains.judge_coverage(domain, listing, list(self.sockets))
        for layer in (self._found.access(route), coverage):
            if layer.status != PASS:
                return layer
        own = [t for t in self.tallies if (t.counter.route, t.counter.domain) == (route, domain)]
        for tally in own:
            fault = self._fault(tally) or self._fault_in_unit(tally)
            if fault:
                return fault
        watts = {tally.counter.name: round(tally.watts, 3) for tally in own}
        still = [tally.counter.name for tally in own if not tally.counts]
        if domain == "core" and route == energy.HWMON and len(still) == len(own):
            return self._frozen(own[0])
        # One core that counts speaks for those that sleep. One card does not speak for another.
        if still and (domain != "core" or len(still) == len(own)):
            summary = f"{route}: {listed(still)} stood still, and may be asleep"
            if is_wanted:
                fix = Fix(user="Check again while it is busy; --thorough waits longer.")
                return unknown(causes.ENERGY_FROZEN, summary, fix, route=route)
            return passed(f"{summary}; value not verified", route=route, verified=False)
        shown = [f"{name} {power:.1f} W" for name, power in watts.items()]
        return passed(f"{route}: {listed(shown)}", route=route, watts=watts, loaded=self._loaded)

    def _fault(self, tally: Tally) -> Optional[Outcome]:
        counter, domain = tally.counter, DOMAINS[tally.counter.domain]
        if tally.error:
            return access.refusal(self._node, counter, tally.error)
        if tally.lost:
            return failed(causes.ENERGY_IMPLAUSIBLE, f"{_named(tally)} {tally.lost}")
        least = domain.min_watts if self._must_draw_power(tally) else 0
        if least and not tally.counts:
            return self._frozen(tally)
        shares = len(self.sockets) if domain.per_socket and counter.socket is None else 1
        if not least <= tally.watts <= domain.max_watts * max(shares, 1):
            summary = f"{_named(tally)} gives {tally.watts:,.4g} W for {domain.about}"
            return failed(causes.ENERGY_IMPLAUSIBLE, summary, watts=tally.watts)
        return None

    def _fault_in_unit(self, tally: Tally) -> Optional[Outcome]:
        """Returns a fault if its package reads too high: one register gives both their units."""
        counter = tally.counter
        for other in self.tallies if counter.route != energy.CRAY else ():
            place = (other.counter.route, other.counter.domain, other.counter.socket)
            is_its_package = place == (counter.route, "package", counter.socket)
            if is_its_package and counter.socket is not None and other.watts > _MAX_PACKAGE_WATTS:
                summary = (
                    f"{_named(tally)} gives {tally.watts:,.0f} W, and its package an impossible "
                    f"{other.watts:,.0f} W"
                )
                return failed(causes.ENERGY_IMPLAUSIBLE, summary, watts=tally.watts)
        return None

    def _must_draw_power(self, tally: Tally) -> bool:
        """Returns whether the counter must rise under our load.

        Sleeping cores draw nothing, and AMD's `core` is only the socket's first.
        """
        if tally.counter.domain != "core":
            return True
        socket = tally.counter.socket
        is_loaded = socket in self.sockets and min(self.sockets[socket]) in self._loaded
        return is_loaded and tally.counter.part in ("", "die-0")

    def _frozen(self, tally: Tally) -> Outcome:
        name = hypervisor.detect(self._node)
        summary = f"{_named(tally)} stood still under load" + (f", under {name}" if name else "")
        return failed(causes.ENERGY_FROZEN, summary, source=tally.counter.source)

    def judge_wrap(
        self, routes: Sequence[str], wanted: Sequence[str], interval: Optional[float]
    ) -> Outcome:
        """Judges the time until the first counter wraps, at the most power that it is known to
        draw.
        """
        used = [t for t in self.tallies if t.counter.route in routes and t.counter.domain in wanted]
        laps = [
            (tally.span_joules / _full_watts(tally), tally)
            for tally in used
            if tally.span_joules and _full_watts(tally) and not self._fault(tally)
        ]
        if not laps:
            if any(tally.counter.route in (energy.POWERCAP, energy.MSR) for tally in used):
                summary = "the time until the counters wrap is not known"
                if interval is not None:
                    return unknown(causes.ENERGY_WRAPS, summary)
                return passed(summary, verified=False)
            return passed("the counters have 64 bits, and do not wrap")
        seconds, first = min(laps, key=lambda lap: lap[0])
        at_limit = _full_watts(first) == first.counter.limit_watts
        power = "its limit of" if at_limit else "the measured"
        summary = (
            f"{_named(first)} wraps every {seconds:.4g} s at {power} {_full_watts(first):.0f} W"
        )
        evidence = {f"{t.counter.route} {t.counter.name}": round(lap, 2) for lap, t in laps}
        fix = Fix(user=f"Read it at least every {seconds / 2:.3g} s, and add the differences.")
        if interval is not None and interval >= seconds:
            summary += f", and is read every {interval:g} s"
            return failed(causes.ENERGY_WRAPS, summary, fix, seconds=evidence)
        if interval is not None and not at_limit and interval >= first.min_wrap_seconds:
            summary += f", and within {interval:g} s at {seconds * first.watts / interval:.0f} W"
            return warned(causes.ENERGY_WRAPS, summary, seconds=evidence)
        if interval is None and seconds < SHORT_LAP_SECONDS:
            return warned(causes.ENERGY_WRAPS, summary, fix, seconds=evidence)
        return passed(summary + ("" if at_limit else ", sooner at full load"), seconds=evidence)


def _full_watts(tally: Tally) -> float:
    return max(tally.watts, tally.counter.limit_watts or 0)


def _named(tally: Tally) -> str:
    return f"{tally.counter.name} in {tally.counter.route}"
