"""Judges one run. A check that has nothing to look at gives no finding."""

from hwcheck import TYPE_CHECKING
from hwcheck.campaign import causes, derived, roles
from hwcheck.campaign.causes import finding
from hwcheck.campaign.measurement import JOULES, WATTS
from hwcheck.checks.counters.known_answers import FASTEST_GHZ
from hwcheck.checks.outcome import failed, passed, warned
from hwcheck.node.energy import DOMAINS
from hwcheck.text import counted, listed

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hwcheck.campaign.measurement import Count, Measurement
    from hwcheck.checks.outcome import Outcome
    from hwcheck.model import Finding

LEAST_RUNNING = 0.99
LEAST_IPC, MOST_IPC = 0.005, 12
LOW_SHARE_OF_CLOCK, LOW_GHZ = 0.5, 0.5
# In a shorter run, starting up outweighs the work.
SHORTEST_CPU_SECONDS = 0.05
# Some energy counters move only ten times a second, and Cray's in whole joules.
SHORTEST_ENERGY_SECONDS = 0.5
_USUAL_SOCKETS = 2
# A difference of two readings that went below zero, and was printed without its sign.
_WRAPPED_JOULES = 2.0**31

_ALL_IS_WELL = (
    (causes.COUNTED, "every event has a value"),
    (causes.UNMULTIPLEXED, "no event is reported as multiplexed"),
    (causes.NONZERO, "no impossible zero"),
)


def judge(run: "Measurement", sockets: "int | None" = None) -> "list[Finding]":
    if run.status:
        summary = f"the command exited with status {run.status}"
        return [finding(causes.COMPLETE, failed(causes.COMMAND_FAILED, summary))]
    found = list(run.noticed)
    for family, members in roles.families(run.counters).items():
        found += _event(family, members, may_be_negative=run.is_log)
    if run.counters:
        raised = {each.id for each in found}
        found += [finding(c, passed(words)) for c, words in _ALL_IS_WELL if c.id not in raised]
    figures = derived.of_run(run)
    if figures.get("ipc"):
        found.append(finding(causes.IPC, judge_ipc(figures["ipc"])))
    if "ghz" in figures and (run.cpu_seconds or 0) >= SHORTEST_CPU_SECONDS:
        found.append(finding(causes.CLOCK, _clock(figures["ghz"], run.hardware.get("nominal_ghz"))))
    for name, count in {**run.counters, **run.meters}.items():
        if count.unit in (JOULES, WATTS) and (count.value is not None or count.wraps):
            found += _energy(run, name, count, count.value or 0, sockets)
    return found


def _event(family: str, members: "dict[str, Count]", may_be_negative: bool) -> "Iterator[Finding]":
    text, first = next(iter(members.items()))
    subject = family if len(members) > 1 else text
    name, value = roles.Name(text), roles.total(members)
    if value is None:
        if not first.wraps:
            why = first.why or "no value"
            yield finding(causes.COUNTED, failed(causes.NOT_COUNTED, why), subject)
        return
    share = roles.running(members)
    if share < LEAST_RUNNING:
        summary = f"had a counter for {share:.1%} of the time"
        yield finding(causes.UNMULTIPLEXED, failed(causes.MULTIPLEXED, summary), subject)
    modes = first.modes or name.modes
    if value < 0 and not may_be_negative and first.unit != JOULES:  # For energy it is a wrap.
        yield finding(causes.NONZERO, failed(causes.NEGATIVE_COUNT, f"read {value:,}"), subject)
    elif value == 0 and name.role in roles.NEVER_ZERO and modes != "k":
        yield finding(causes.NONZERO, failed(causes.IMPOSSIBLE_ZERO, "read 0"), subject)
    elif value == 0 and name.role == "scheduling" and modes == "u":
        summary = "is always 0 in user mode"
        yield finding(causes.NONZERO, warned(causes.KERNEL_ONLY, summary), subject)


def judge_ipc(ipc: float) -> "Outcome":
    summary = f"{ipc:.3g} instructions for each cycle"
    if LEAST_IPC <= ipc <= MOST_IPC:
        return passed(summary)
    return failed(causes.IMPLAUSIBLE_IPC, summary)


def _clock(ghz: float, nominal: "float | None") -> "Outcome":
    summary = f"{ghz:.3g} GHz" + (f" against {nominal:g} nominal" if nominal else "")
    if ghz > FASTEST_GHZ:
        return failed(causes.IMPLAUSIBLE_CLOCK, summary)
    if ghz < (nominal * LOW_SHARE_OF_CLOCK if nominal else LOW_GHZ):
        return warned(causes.LOW_CLOCK, summary)
    return passed(summary)


def _energy(
    run: "Measurement", name: str, count: "Count", value: float, sockets: "int | None"
) -> "Iterator[Finding]":
    kind = roles.energy_domain(name)
    domain = DOMAINS[kind]
    seconds = run.seconds or 0
    absurd = value >= _WRAPPED_JOULES and value > seconds * run.nodes * DOMAINS["node"].most_watts
    if count.wraps or value < 0 or (absurd and count.unit == JOULES):
        summary = (
            f"went backwards {counted(count.wraps, 'time')}" if count.wraps else f"is {value:g}"
        )
        yield finding(causes.WRAP, failed(causes.ENERGY_WRAP, summary), name)
        return
    yield finding(causes.WRAP, passed("never went backwards"), name)
    if seconds and seconds < SHORTEST_ENERGY_SECONDS and count.unit == JOULES:
        return
    if value == 0:
        # Other domains read 0 on processors that lack them.
        if kind in ("package", "node"):
            yield finding(causes.POWER, failed(causes.IMPOSSIBLE_ZERO, "used no energy"), name)
        return
    if kind == "package" and count.parts:
        yield finding(causes.SOCKETS, _sockets(count.parts, sockets), name)
    watts, most = count.watts, domain.most_watts
    if watts is None and seconds:
        watts = value / seconds
        sockets = len(count.parts) or sockets or _USUAL_SOCKETS
        most *= run.nodes * (sockets if domain.per_socket else 1)
    if watts is not None:
        summary = f"{watts:.4g} W"
        plausible = domain.least_watts <= watts <= most
        wrong = failed(causes.IMPLAUSIBLE_POWER, f"{summary}, not {domain.least_watts} to {most} W")
        yield finding(causes.POWER, passed(summary) if plausible else wrong, name)


def _sockets(parts: "dict[str, float | None]", sockets: "int | None") -> "Outcome":
    """Listed by CPU or core, a socket's energy stands under one of them and the rest are empty."""
    by_socket = all(part[:1] == "S" and part[1:].isdecimal() for part in parts)
    dead = [part for part, joules in parts.items() if by_socket and not joules]
    live = sum(map(bool, parts.values()))
    if dead:
        return failed(causes.SOCKET_MISSING, f"no energy on {listed(dead)}")
    if sockets and live < sockets:
        return failed(causes.SOCKET_MISSING, f"read on {live} of {sockets} sockets")
    return passed(f"read on {counted(live, 'socket')}")
