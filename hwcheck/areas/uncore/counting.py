"""Counts on uncore PMUs, system-wide, on the CPUs that each names."""

import errno
from typing import Dict, List, Optional, Sequence, Set

from hwcheck.areas.uncore import recipes
from hwcheck.areas.uncore.traffic import UNIT_DEAD, Traffic
from hwcheck.engine.outcome import (
    Cause,
    Fix,
    Outcome,
    StopCheck,
    absent,
    failed,
    passed,
    unknown,
    warned,
)
from hwcheck.node import Node, cpulist
from hwcheck.node.pmu import event_names, pmus
from hwcheck.node.system import hypervisor
from hwcheck.proofs import drivers
from hwcheck.proofs.counters import causes, known_answers, proof, resolving
from hwcheck.proofs.counters.causes import EVENT_UNKNOWN
from hwcheck.proofs.counters.placement import Layout, Placement
from hwcheck.text import counted, listed

UNPROVEN = Cause(
    "uncore-unproven",
    "nothing shows that an uncore PMU counts",
    "Its events start, but read 0. That would be right for events that never happen, and the "
    "driver names no event that is sure to happen. perf and libpfm can name one, if they know "
    "this CPU.",
    Fix(
        user="Load a perf that is newer than the CPU, or name the job's own events in [uncore].",
        admin="Install a perf that is newer than the CPU.",
        ansible={"hwcheck_perf_enabled": True},
    ),
)

# A unit that sleeps stops its clock, and a longer loop outlasts that.
_LONGER = 20
_MAX_GUESSES = 6
# Each of these is a slice of the cache that is in use, unlike a memory channel or a link.
_NEVER_IDLE = ("uncore_cha", "uncore_cbox")


def has_clock(node: Node, name: str) -> bool:
    return any(clock in recipes.CLOCKS for clock in pmus.Pmu(node, name).event_names())


def judge_family(traffic: Traffic, names: Sequence[str], every_unit: bool) -> Outcome:
    """Judges the units by their clock and, if they are a whole family, by a stream's traffic."""
    layout = traffic.layout
    units = [unit for name in names for unit in layout.pmus if unit.name == name]
    ticking = _judge_clock(layout, units, every_unit)
    if ticking and (ticking.cause or traffic.is_brief):
        return ticking
    is_whole = len(units) == sum(pmu.family == units[0].family for pmu in layout.pmus)
    known = traffic.recipes(units[0]) if is_whole else []
    if known:
        return _together(ticking, traffic.judge(known))
    return ticking or _judge_by_guesses(layout, units, every_unit)


def _together(first: Optional[Outcome], then: Outcome) -> Outcome:
    if then.cause or not first:
        return then
    return passed(f"{first.summary}; {then.summary}", **{**first.evidence, **then.evidence})


def _judge_clock(layout: Layout, units: Sequence[pmus.Pmu], every_unit: bool) -> Optional[Outcome]:
    """Returns None if neither the driver nor a table names the units' clock."""
    offered = {name for unit in units for name in unit.event_names()}
    in_sysfs = [clock for clock in recipes.CLOCKS if clock in offered]
    for name in in_sysfs[:1] or recipes.clocks_in_tables(units[0]):
        clocked = [unit for unit in units if recipes.is_offered(layout, unit, name)]
        if clocked:
            return _judge_units(layout, clocked, name, every_unit)
    return None


def _judge_by_guesses(layout: Layout, units: Sequence[pmus.Pmu], every_unit: bool) -> Outcome:
    """Tries the first named events and the first two codes, of which one is Intel's clock."""
    outcomes = []
    for terms in [*units[0].event_names()[:_MAX_GUESSES], "config=0", "config=1"]:
        outcomes.append(_judge_units(layout, units, terms, every_unit))
        if outcomes[-1].evidence.get("moves") or outcomes[-1].cause not in (None, EVENT_UNKNOWN):
            return outcomes[-1]
    if all(outcome.cause for outcome in outcomes):
        return outcomes[-1]
    summary, guest_of = f"{units[0].name} starts but read 0", hypervisor.detect(layout.node)
    if guest_of:
        summary += f", and {guest_of} may only pretend to have it"
        return unknown(drivers.HIDDEN_BY_VM, summary, hypervisor=guest_of)
    return unknown(UNPROVEN, f"{summary}, and no event of it that must count is known here")


def _judge_units(
    layout: Layout, units: Sequence[pmus.Pmu], terms: str, every_unit: bool
) -> Outcome:
    """Tries the units in turn: all, or until each CPU that any names has been proven."""
    proofs: List[proof.Proof] = []
    done: Set[int] = set()
    for unit in units:
        # A driver that names no CPUs, as DMC-620's long did, moves the event to its own.
        cpus = layout.allowed[:1] if unit.cpumask is None else unit.cpumask
        is_due = cpus and (every_unit or set(cpus) - done)
        placement = _place(layout, f"{unit.name}/{terms}/", cpus) if is_due else None
        if placement:
            proofs.append(_prove(layout.node, [placement]))
            done.update(t.cpu for t in proofs[-1].right if t.totals[0] or not _is_clock(placement))
            if not all(map(_is_not_offered, proofs[-1].faults)):
                break
    if not proofs:
        return absent(EVENT_UNKNOWN, f"sysfs gives no type or no CPUs for {units[0].name}")
    for tried in proofs:
        tried.faults = [f for f in tried.faults if not (_is_not_offered(f) and f.trial.cpu in done)]
    return _judge(layout.node, [tried for tried in proofs if tried.right or tried.faults])


def _place(layout: Layout, name: str, cpus: List[int]) -> Optional[Placement]:
    """Returns None for an event that cannot be encoded as it stands."""
    try:
        (placement,) = resolving.place(layout, name)
    except (StopCheck, ValueError):
        return None
    return placement.changed(cpus=cpus, answer=known_answers.NOT_KNOWN, system_wide=True)


def _is_not_offered(fault: known_answers.Fault) -> bool:
    """Returns whether the kernel lists the unit or event but refuses it.

    Intel lists units that one socket lacks, and the first cbox's clock under every cbox.
    """
    return fault.trial.error == errno.EINVAL


def judge_events(traffic: Traffic, names: Sequence[str]) -> Outcome:
    """Tries the events together, on every unit that each name stands for."""
    layout = traffic.layout
    groups: Dict[str, List[Placement]] = {}
    for name in names:
        for placement in resolving.place(layout, name):
            if any(pmu.name == placement.pmu for pmu in layout.cores):
                fix = Fix(user="Name the uncore PMU, such as amd_df, or move it to [counters].")
                summary = (
                    f"{placement.pmu} is the cores' own PMU, where the code means another event"
                )
                raise StopCheck(failed(EVENT_UNKNOWN, summary, fix))
            shared = placement.changed(answer=known_answers.NOT_KNOWN, system_wide=True)
            groups.setdefault(placement.pmu, []).append(shared)
    outcome = _judge(layout.node, [_prove(layout.node, group) for group in groups.values()])
    if outcome.cause or len(names) > 1:
        return outcome
    if recipes.counts_half(layout, event_names.parse(names[0]).terms[0][0]):
        fix = Fix(user="Add up perf's unc_m_cas_count_sch0 and unc_m_cas_count_sch1 instead.")
        summary = f"on this CPU, {names[0]} counts only half of each channel's traffic"
        return failed(drivers.KERNEL_TOO_OLD, summary, fix)
    # However it is spelt, an event of a recipe has the recipe's known answer.
    units = [pmu for pmu in layout.pmus if pmu.name in groups]
    event = groups[units[0].name][0].event
    for recipe in traffic.recipes(units[0]):
        if any(each.event == event for own in traffic.placements(recipe) for each in own):
            summed = traffic.judge([recipe])
            return (
                summed
                if summed.cause
                else passed(
                    f"in the sum of all channels and units, {summed.summary}", **summed.evidence
                )
            )
    # An event may rightly read 0, but not because its unit is dead.
    ticking = None if outcome.evidence["moves"] else _judge_clock(layout, units, False)
    return ticking if ticking and ticking.cause is causes.COUNTS_NOTHING else outcome


def _prove(node: Node, group: Sequence[Placement]) -> proof.Proof:
    tried = proof.Proof(node, group)
    clocks = [position for position, placement in enumerate(group) if _is_clock(placement)]
    if any(not trial.totals[position] for trial in tried.right for position in clocks):
        return proof.Proof(node, group, _LONGER * proof.TURNS)
    return tried


def _is_clock(placement: Placement) -> bool:
    terms = event_names.parse(placement.name).terms
    return len(terms) == 1 and recipes.is_clock(terms[0][0])


def _judge(node: Node, proofs: Sequence[proof.Proof]) -> Outcome:
    """Judges a family: on each socket some unit's clock must tick.

    An empty channel's stands still.
    """
    for tried in proofs:
        if tried.faults:
            return proof.diagnose(node, tried)
    readings = [
        (placement, trial.cpu, trial.totals[position])
        for tried in proofs
        for position, placement in enumerate(tried.group)
        for trial in tried.right
    ]
    clocks = [(placement, cpu, count) for placement, cpu, count in readings if _is_clock(placement)]
    still = {cpu for _, cpu, _ in clocks} - {cpu for _, cpu, count in clocks if count}
    if still:
        name = next(placement.name for placement, cpu, _ in clocks if cpu in still)
        fix = Fix(admin="Check that the firmware neither locks nor uses the uncore's counters.")
        return failed(causes.COUNTS_NOTHING, f"{name} read 0 on {cpulist.named(still)}", fix)
    slices = [(p.pmu, cpu) for p, cpu, n in clocks if not n and p.pmu.startswith(_NEVER_IDLE)]
    if slices:
        dead = [f"{unit} on CPU {cpu}" for unit, cpu in slices]
        return warned(UNIT_DEAD, f"the clock of {listed(dead)} read 0", units=dead)
    cpus = {cpu for _, cpu, _ in readings}
    ticks = len(clocks) == len(readings)
    moves = any(count for _, _, count in readings)
    moved = "counts" if moves else "starts"
    return passed(
        f"{'its clock ticks' if ticks else f'{moved}; value not verified'} "
        f"({counted(len(proofs), 'unit')}, {cpulist.named(cpus)})",
        events=list(dict.fromkeys(placement.name for placement, _, _ in readings)),
        pmus=[tried.group[0].pmu for tried in proofs],
        cpus=cpulist.fold(cpus),
        verified=ticks,
        moves=moves,
    )
