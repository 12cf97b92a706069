"""Judges one run. A check that has nothing to look at gives no finding."""

import re
from typing import Dict, Iterator, List, Optional, Tuple

from hwcheck.campaign import causes, event_meanings
from hwcheck.campaign.audit import derived
from hwcheck.campaign.audit.metric_columns import MIN_ENERGY_SECONDS
from hwcheck.campaign.causes import finding
from hwcheck.campaign.measurement import JOULES, WATTS, Count, Measurement
from hwcheck.engine.outcome import Outcome, failed, passed, warned
from hwcheck.model import Finding
from hwcheck.node.energy import DOMAINS
from hwcheck.proofs.counters.known_answers import FASTEST_GHZ
from hwcheck.text import counted, listed

MIN_IPC, MAX_IPC = 0.005, 12
LOW_SHARE_OF_CLOCK, LOW_GHZ = 0.5, 0.5
_SLOWEST_UPDATE_SECONDS = 0.1  # Cray's
_OF_ONE_SOCKET = re.compile(r"[a-z]+-[0-9]+")
_USUAL_SOCKETS = 2
# A difference of two readings that went below zero, and was printed without its sign.
_WRAPPED_JOULES = 2.0**31
# At 100 events a nanosecond, this would take over a year.
_MAX_COUNT = 2**62
_MAX_CPUS, _MAX_FLOPS_PER_CYCLE = 8192, 1024
_CLOCK_ERROR_SECONDS = 0.01
_PART_OF = {"branch-misses": "branches", "branches": "instructions"}
# Events of one set start and stop a little apart.
_ROOM_FOR_SKEW = 1000

_ALL_IS_WELL = (
    (causes.COUNTED, "every event has a value"),
    (causes.UNMULTIPLEXED, "no event is reported as multiplexed"),
    (causes.NONZERO, "no impossible zero"),
)


def judge(run: Measurement, sockets: Optional[int] = None) -> List[Finding]:
    if run.status:
        summary = f"the command exited with status {run.status}"
        return [finding(causes.COMPLETE, failed(causes.COMMAND_FAILED, summary))]
    found = list(run.noticed)
    if any(each.cause in (causes.INTERRUPTED.id, causes.LAUNCHER_COUNTED.id) for each in found):
        return found
    for family, members in event_meanings.families(run.counters).items():
        found += _event(family, members, may_be_negative=run.format.is_log)
    if run.counters:
        raised = {each.id for each in found}
        found += [finding(c, passed(words)) for c, words in _ALL_IS_WELL if c.id not in raised]
    figures = derived.of_run(run)
    if figures.get("ipc"):
        found.append(finding(causes.IPC, judge_ipc(figures["ipc"])))
    ghz = figures.get("ghz") or _impossible_clock(run)
    if ghz:
        found.append(finding(causes.CLOCK, _clock(ghz, run.hardware.get("nominal_ghz"))))
    found += _impossible(run, figures)
    for name, count in {**run.counters, **run.meters}.items():
        if count.unit in (JOULES, WATTS) and (count.value is not None or count.wraps):
            found += _energy(run, name, count, count.value or 0, sockets)
    return found


def _event(family: str, members: Dict[str, Count], may_be_negative: bool) -> Iterator[Finding]:
    text, first = next(iter(members.items()))
    subject = family if len(members) > 1 else text
    name, value = event_meanings.Name(text), event_meanings.total(members)
    if value is None:
        if not first.wraps:
            why = first.why or "no value"
            yield finding(causes.COUNTED, failed(causes.NOT_COUNTED, why), subject)
        return
    share = event_meanings.running(members)
    if share < derived.MIN_RUNNING:
        summary = f"had a counter for {share:.1%} of the time"
        yield finding(causes.UNMULTIPLEXED, failed(causes.MULTIPLEXED, summary), subject)
    modes = first.modes or name.modes
    if value < 0 and not may_be_negative and first.unit != JOULES:  # For energy it is a wrap.
        yield finding(causes.NONZERO, failed(causes.NEGATIVE_COUNT, f"read {value:,}"), subject)
    elif value == 0 and name.role in event_meanings.NEVER_ZERO and modes != "k":
        yield finding(causes.NONZERO, failed(causes.IMPOSSIBLE_ZERO, "read 0"), subject)
    elif value == 0 and name.role == "scheduling" and modes == "u":
        summary = "is always 0 in user mode"
        yield finding(causes.NONZERO, warned(causes.KERNEL_ONLY, summary), subject)


def _impossible_clock(run: Measurement) -> Optional[float]:
    """Returns the lowest GHz that the cycles allow if no processor is that fast, or else None."""
    by_role = event_meanings.by_role(run.counters)
    cycles = [value for (role, _), value in by_role.items() if role == "cycles"]
    if not cycles or run.cpu_seconds is None:
        return None
    ghz = max(cycles) / (abs(run.cpu_seconds) + _CLOCK_ERROR_SECONDS) / 1e9
    return ghz if ghz > FASTEST_GHZ else None


def _impossible_readings(run: Measurement) -> Iterator[Tuple[str, str]]:
    for name, count in run.counters.items():
        if count.value is not None and count.unit != JOULES and not count.value < _MAX_COUNT:
            yield name, f"read {count.value:,}, which is no count, or a negative one"
        elif count.running > 1.01:
            yield name, f"had a counter for {count.running:.0%} of the time"
    if min(run.seconds or 0, run.cpu_seconds or 0) < 0:
        yield "seconds", "is below 0"
    elif run.seconds is not None and (run.cpu_seconds or 0) > _max_cpu_seconds(run):
        yield "seconds", f"{run.seconds:g} cannot hold {run.cpu_seconds:g} s of CPU time"


def _impossible(run: Measurement, figures: Dict[str, float]) -> Iterator[Finding]:
    wrong = dict(_impossible_readings(run)) if run.is_of_work else {}
    values = event_meanings.by_role(run.counters)
    for (role, modes), value in values.items():
        whole = _PART_OF.get(role, "")
        if 0 < values.get((whole, modes), 0) < (value - _ROOM_FOR_SKEW) / 1.1:
            wrong[role] = f"{value:,.0f} are more than the {values[whole, modes]:,.0f} {whole}"
    if figures.get("flops_per_cycle", 0) > _MAX_FLOPS_PER_CYCLE:
        wrong["flops_per_cycle"] = f"is {figures['flops_per_cycle']:,.0f}"
    for subject, summary in wrong.items():
        yield finding(causes.POSSIBLE, failed(causes.IMPOSSIBLE_FIGURE, summary), subject)
    # Prefetches count as misses on many processors, so the counts themselves may be right.
    for name, rate in figures.items():
        if name.endswith("_miss_rate") and name != "branch_miss_rate" and rate > 1:
            summary = f"is {rate:.3g}: there are more misses than accesses"
            yield finding(causes.POSSIBLE, warned(causes.IMPOSSIBLE_FIGURE, summary), name)


def _max_cpu_seconds(run: Measurement) -> float:
    cpus = run.hardware.get("cpus")
    # Ranks may have run one after the other.
    at_once = (cpus if isinstance(cpus, int) else _MAX_CPUS) * (run.ranks or 1)
    return ((run.seconds or 0) + 0.05) * at_once * 1.1


def judge_ipc(ipc: float) -> Outcome:
    summary = f"{ipc:.3g} instructions for each cycle"
    if MIN_IPC <= ipc <= MAX_IPC:
        return passed(summary)
    return failed(causes.IMPLAUSIBLE_IPC, summary)


def _clock(ghz: float, nominal: Optional[float]) -> Outcome:
    summary = f"{ghz:.3g} GHz" + (f" against {nominal:g} nominal" if nominal else "")
    if ghz > FASTEST_GHZ:
        return failed(causes.IMPLAUSIBLE_CLOCK, summary)
    if ghz < (nominal * LOW_SHARE_OF_CLOCK if nominal else LOW_GHZ):
        return warned(causes.LOW_CLOCK, summary)
    return passed(summary)


def _energy(
    run: Measurement, name: str, count: Count, value: float, sockets: Optional[int]
) -> Iterator[Finding]:
    kind = event_meanings.energy_domain(name)
    domain = DOMAINS[kind]
    seconds = run.seconds or 0
    absurd = value >= _WRAPPED_JOULES and value > seconds * run.nodes * DOMAINS["node"].max_watts
    if count.wraps or value < 0 or (absurd and count.unit == JOULES):
        summary = (
            f"went backwards {counted(count.wraps, 'time')}" if count.wraps else f"is {value:g}"
        )
        yield finding(causes.WRAP, failed(causes.ENERGY_WRAP, summary), name)
        return
    yield finding(causes.WRAP, passed("never went backwards"), name)
    # `run` names a socket's own counter as in package-0.
    shares = 1 if _OF_ONE_SOCKET.match(name) else len(count.parts) or sockets or _USUAL_SOCKETS
    in_all = domain.max_watts * run.nodes * (shares if domain.per_socket else 1)
    # A short run's power is too coarse to judge, unless one more update could not explain it.
    is_short = 0 < seconds < MIN_ENERGY_SECONDS and count.unit == JOULES
    if is_short and value <= in_all * (seconds + _SLOWEST_UPDATE_SECONDS):
        return
    if value == 0:
        # Other domains read 0 on processors that lack them.
        if kind in ("package", "node"):
            yield finding(causes.POWER, failed(causes.IMPOSSIBLE_ZERO, "used no energy"), name)
        return
    if kind == "package" and count.parts:
        yield finding(causes.SOCKETS, _sockets(count.parts, sockets), name)
    watts, most = count.watts, domain.max_watts
    if watts is None and seconds:
        watts, most = value / seconds, in_all
    if watts is not None:
        summary = f"{watts:.4g} W"
        plausible = domain.min_watts <= watts <= most
        wrong = failed(causes.IMPLAUSIBLE_POWER, f"{summary}, not {domain.min_watts} to {most} W")
        yield finding(causes.POWER, passed(summary) if plausible else wrong, name)


def _sockets(parts: Dict[str, Optional[float]], sockets: Optional[int]) -> Outcome:
    """Judges whether every socket has energy.

    Listed by CPU or core, a socket's energy stands under one of them and the rest are empty.
    """
    by_socket = all(part[:1] == "S" and part[1:].isdecimal() for part in parts)
    dead = [part for part, joules in parts.items() if by_socket and not joules]
    live = sum(map(bool, parts.values()))
    if dead:
        return failed(causes.SOCKET_MISSING, f"no energy on {listed(dead)}")
    if sockets and live < sockets:
        return failed(causes.SOCKET_MISSING, f"read on {live} of {sockets} sockets")
    return passed(f"read on {counted(live, 'socket')}")
