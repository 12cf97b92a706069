"""Which routes to the energy counters a node has, and which of them this user can read."""

import errno
import os
import pwd
import stat
from typing import Dict, List, Tuple

from hwcheck.engine.causes import SAVED_TREE
from hwcheck.engine.context import outcome_of_error
from hwcheck.engine.outcome import Fix, Outcome, absent, failed, passed, unknown, warned
from hwcheck.model import PASS, UNKNOWN
from hwcheck.node import Node, NotLive, energy, native
from hwcheck.node.energy import CRAY, HWMON, MSR, PERF, POWERCAP, Counter, routes
from hwcheck.node.energy.meter import read_error
from hwcheck.node.system import drivers as modules
from hwcheck.proofs import drivers
from hwcheck.proofs.counters import access as perf_access
from hwcheck.proofs.energy import causes

# The module that knows the CPUs, and the one to load.
_MODULES = {
    POWERCAP: ("intel_rapl_common", "intel_rapl_msr"),
    PERF: ("rapl", "rapl"),
    MSR: ("msr", "msr"),
}
_WHAT = {
    POWERCAP: "RAPL zones in powercap",
    CRAY: "Cray pm_counters",
    HWMON: "energy sensors in hwmon",
    PERF: "power events in perf",
    MSR: "RAPL registers",
}


class Routes:
    """What each route lists and, once asked, whether this user can read it."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.counters = routes.find(node)
        self._access: Dict[str, Outcome] = {}

    def access(self, route: str) -> Outcome:
        if route not in self._access:
            self._access[route] = self._try(route)
        return self._access[route]

    @property
    def readable(self) -> List[str]:
        return [route for route in self.counters if self.access(route).status == PASS]

    def may_hide(self, domain: str) -> bool:
        """Returns whether the domain may be lacking only because powercap is."""
        if POWERCAP in self.counters or domain in ("node", "accelerator"):
            return False
        return bool(routes.masked_zones(self.node)) or routes.has_rapl(self.node)

    def _try(self, route: str) -> Outcome:
        node = self.node
        if route not in self.counters:
            return why_unlisted(node, route)
        try:
            if route == PERF:
                permission = perf_access.judge_access(node, lambda: "system")
                if permission.status != PASS:
                    return permission
            errors = [
                node.probe(read_error, counter, node=node)
                if route in (PERF, MSR)
                else read_error(counter, node=node)
                for counter in self.counters[route]
            ]
        except (NotLive, native.NoCtypes, native.UnsupportedArchitecture) as error:
            return outcome_of_error(error)
        if all(errors):
            outcome = refusal(node, self.counters[route][0], errors[0])
            # Every domain's finding repeats this, though the file is that of the first.
            if outcome.cause is causes.ENERGY_DENIED and len(errors) > 1:
                outcome.summary += f" or any other counter in {route}"
            return outcome
        return passed(f"this user can read {route}")


def judge_source(found: Routes) -> Outcome:
    # The msr devices exist whether or not there is anything behind them.
    if set(found.counters) <= {MSR} and not (found.counters and found.readable):
        return why_unlisted(found.node, POWERCAP)
    names = {
        route: [counter.name for counter in energy.distinct(counters)]
        for route, counters in found.counters.items()
    }
    domains = dict.fromkeys(c.domain for counters in found.counters.values() for c in counters)
    return passed(f"{', '.join(names)}: {', '.join(domains)}", counters=names)


def judge_access(found: Routes) -> Outcome:
    tried = {route: found.access(route) for route in found.counters}
    if POWERCAP not in tried and routes.masked_zones(found.node):
        tried = {POWERCAP: found.access(POWERCAP), **tried}
    states = {route: each.cause.id if each.cause else "readable" for route, each in tried.items()}
    shut = [f"{route} ({state})" for route, state in states.items() if state != "readable"]
    if found.readable:
        others = f"; not {', '.join(shut)}" if shut else ""
        return passed(f"this user can read {', '.join(found.readable)}{others}", routes=states)
    # A route that could not be tried might have worked.
    first, *_ = sorted(tried.values(), key=lambda each: each.status != UNKNOWN)
    summary = first.summary + (f"; tried {', '.join(shut)}" if len(shut) > 1 else "")
    return Outcome(first.status, summary, first.cause, first.fix, {"routes": states})


def judge_unprivileged(found: Routes, domain: str) -> Outcome:
    """Judges, for root, whether any other user could read the domain's counters."""
    node = found.node
    paranoid = node.read_int(perf_access.PARANOID_FILE)
    for route in found.readable:
        source = next((c.source for c in found.counters[route] if c.domain == domain), None)
        if source is None:
            continue
        if route == PERF and paranoid is not None and paranoid <= 0:
            return passed("every user may open perf's power events")
        status = None if route in (PERF, MSR) else node.stat(source)
        if status and status.st_mode & stat.S_IROTH:
            return passed(f"every user may read {route}")
        if status and _is_open_to_a_group(status):
            return passed(f"the group {status.st_gid} may read {route}")
    if not any(c.domain == domain for route in found.readable for c in found.counters[route]):
        return passed(f"there is no {domain} counter to open to others", verified=False)
    return warned(causes.ENERGY_DENIED, "root can read the energy counters, but no other user")


def refusal(node: Node, counter: Counter, error: int) -> Outcome:
    """Returns the outcome for an errno from reading a counter."""
    if counter.route == PERF and error in perf_access.DENIED:
        return perf_access.denial(node, "system")
    if counter.route == MSR:
        return _msr_refusal(node, counter, error)
    if error not in perf_access.DENIED:
        summary = f"{counter.source} cannot be read: {os.strerror(error)}"
        return failed(causes.ENERGY_UNREADABLE, summary)
    status = node.stat(counter.source) if node.live else None
    joining = _joining(node)
    fix = Fix(ansible={**causes.ENERGY_DENIED.fix.ansible, **joining})
    if status and _is_open_to_a_group(status):
        fix = Fix(
            f"Join the group {status.st_gid}, which may read it, and log in again.",
            f"Add the user to the group {status.st_gid}.",
            joining,
        )
    return failed(causes.ENERGY_DENIED, f"this user may not read {counter.source}", fix)


def _msr_refusal(node: Node, counter: Counter, error: int) -> Outcome:
    if error not in perf_access.DENIED:
        summary = f"{counter.source} has no RAPL registers ({os.strerror(error)})"
        return drivers.hidden_by_vm(node, _WHAT[MSR]) or absent(causes.NO_ENERGY_COUNTERS, summary)
    if error == errno.EPERM:
        return failed(causes.MSR_DENIED, f"opening {counter.source} takes CAP_SYS_RAWIO")
    fix = Fix(ansible={"hwcheck_access_msr": True, **_joining(node)})
    return failed(causes.MSR_DENIED, f"this user may not read {counter.source}", fix)


def _joining(node: Node) -> Dict[str, List[str]]:
    """Returns the variable that puts this user in the measurement group, if they have a name."""
    try:
        return {"hwcheck_access_users": [pwd.getpwuid(node.uid).pw_name]} if node.uid else {}
    except KeyError:
        return {}


def _is_open_to_a_group(status: os.stat_result) -> bool:
    return bool(status.st_gid and status.st_mode & stat.S_IRGRP)


def why_unlisted(node: Node, route: str) -> Outcome:
    """Returns why the route lists no counter on this node."""
    masked = routes.masked_zones(node) if route == POWERCAP else []
    if masked:
        return failed(causes.ENERGY_MASKED, f"{masked[0]} leads nowhere", zones=masked)
    # A guest in which one of the kernel's RAPL drivers found counters is not denied them.
    is_passed_on = route in _MODULES and {POWERCAP, PERF} & set(routes.find(node))
    outcome = None if is_passed_on else drivers.hidden_by_vm(node, "the energy counters")
    if not outcome and not node.is_dir("/sys/class"):
        if not node.live:
            return unknown(SAVED_TREE, "the saved tree does not list energy counters")
        fix = Fix(user="Mount sysfs on /sys.")
        return absent(causes.NO_ENERGY_COUNTERS, "/sys/class cannot be seen here", fix)
    if not outcome and route in _MODULES and routes.has_rapl(node):
        outcome = drivers.blame_driver(node, _WHAT[route], *_modules(node, route))
    what = "energy counters" if route == POWERCAP else _WHAT[route]
    return outcome or absent(causes.NO_ENERGY_COUNTERS, f"this machine has no {what}")


def _modules(node: Node, route: str) -> Tuple[str, str]:
    """Returns the route's driver and the module to load.

    Linux 5.3 split intel_rapl in two, and 5.8 renamed intel_rapl_perf.
    """
    old = {POWERCAP: "intel_rapl", PERF: "intel_rapl_perf"}.get(route, "msr")
    is_old = (
        modules.state(node, _MODULES[route][0]) == modules.NOT_INSTALLED
        and modules.state(node, old) != modules.NOT_INSTALLED
    )
    return (old, old) if is_old else _MODULES[route]
