"""Turns an event's name into what to open, on which PMU and which CPUs, and what it must read."""

import errno
from typing import Dict, Iterable, List, Optional, Tuple

from hwcheck.engine.outcome import Outcome, StopCheck, absent, failed
from hwcheck.node import cpulist
from hwcheck.node.pmu import event_names, perf_event, pmus
from hwcheck.node.pmu.counting import WALK_OUTRUNS_TLB
from hwcheck.node.pmu.perf_event import CACHE, HARDWARE, RAW, SOFTWARE, Event
from hwcheck.proofs.counters import causes, known_answers, quantities
from hwcheck.proofs.counters.placement import Layout, Placement, is_topdown_metric
from hwcheck.text import listed, suggestion

_CLOCKS = ((SOFTWARE, 0), (SOFTWARE, 1))
_MODE_FLAGS = {"u": perf_event.USER_ONLY, "k": perf_event.KERNEL_ONLY, "ku": 0}

# What x86 and POWER, Arm, and Apple call the generic events in sysfs.
_SYSFS_NAMES = {
    0: ("cpu-cycles", "cpu_cycles", "cycles"),
    1: ("instructions", "inst_retired"),
    2: ("cache-references", "l1d_cache"),
    3: ("cache-misses", "l1d_cache_refill"),
    4: ("branch-instructions", "br_retired"),
    5: ("branch-misses", "br_mis_pred"),
}
# Arm's architecture fixes these codes. A PMU that lacks one still opens it, and reads 0.
_ARM_CODES = {0x08: 1, 0x11: 0, 0x21: 4}
_OF_QUANTITY: Dict[Optional[str], known_answers.Answer] = {
    "cycles": known_answers.CYCLES,
    "instructions": known_answers.INSTRUCTIONS,
    "branches": known_answers.BRANCHES,
}
_ANSWERS = {
    (HARDWARE, 0): known_answers.CYCLES,
    (HARDWARE, 1): known_answers.INSTRUCTIONS,
    (HARDWARE, 4): known_answers.BRANCHES,
    (SOFTWARE, 0): known_answers.CLOCK,
    (SOFTWARE, 1): known_answers.CLOCK,
    # The loop's exit is mispredicted, and the interpreter around it loads and stores.
    (HARDWARE, 5): known_answers.TRIGGERED,
    (HARDWARE, 6): known_answers.TRIGGERED,
    (HARDWARE, 9): known_answers.TRIGGERED,
    (CACHE, 0x000): known_answers.TRIGGERED,
    (CACHE, 0x100): known_answers.TRIGGERED,
    (CACHE, 0x005): known_answers.TRIGGERED,
    # cache-references, L1-dcache-load-misses, LLC-loads and dTLB-load-misses.
    (HARDWARE, 2): known_answers.NEAR_MISSES,
    (CACHE, 0x10000): known_answers.NEAR_MISSES,
    (CACHE, 0x00002): known_answers.NEAR_MISSES,
    (CACHE, 0x10003): known_answers.TriggeredByWalk(certain=WALK_OUTRUNS_TLB),
    # cache-misses and LLC-load-misses.
    (HARDWARE, 3): known_answers.LAST_LEVEL_MISSES,
    (CACHE, 0x10002): known_answers.LAST_LEVEL_MISSES,
}


def place(layout: Layout, text: str) -> List[Placement]:
    """Returns a placement for each PMU that must count the event. Raises StopCheck if none can."""
    if text not in layout.placed:
        layout.placed[text] = _place(layout, text)
    return layout.placed[text]


def groups(layout: Layout, names: Iterable[str]) -> List[List[Placement]]:
    """Returns a group of events for each PMU, since the kernel refuses one that spans two."""
    by_pmu: Dict[str, List[Placement]] = {}
    for placement in (placement for name in names for placement in place(layout, name)):
        by_pmu.setdefault(placement.pmu, []).append(placement)
    return [_with_leader(layout, _where_it_is(layout, group)) for group in by_pmu.values()]


def _where_it_is(layout: Layout, group: List[Placement]) -> List[Placement]:
    """Returns the group without the sockets that lack its unit, which Intel lists all the same."""
    first = group[0]
    if not (first.system_wide and first.pmu.startswith("uncore_") and len(first.cpus) > 1):
        return group
    errors = (
        layout.node.probe(perf_event.open_error, first.event, perf_event.EVERY_PROCESS, cpu)
        for cpu in first.cpus
    )
    cpus = [cpu for cpu, error in zip(first.cpus, errors) if error != errno.EINVAL]
    return [placement.changed(cpus=cpus or first.cpus) for placement in group]


def _place(layout: Layout, text: str) -> List[Placement]:
    name = event_names.parse(text)
    try:
        if name.generic:
            return _place_generic(layout, name, *name.generic)
        return _place_named(layout, name)
    except pmus.CannotEncode as error:
        raise StopCheck(absent(causes.EVENT_UNKNOWN, str(error))) from None


def _with_leader(layout: Layout, group: List[Placement]) -> List[Placement]:
    """Intel's topdown metrics open only in a group that `slots` leads; perf adds it too."""
    pmu = next((pmu for pmu in layout.cores if pmu.name == group[0].pmu), None)
    metric = next((each for each in group if is_topdown_metric(each.event)), None)
    if not (pmu and metric and "slots" in pmu.event_names()):
        return group
    slots = pmu.encode([("slots", None)]).with_flags(metric.event.flags)
    named = (each for each in group if each.event.config == slots.config)
    name = next((each.name for each in named), "slots")
    others = [each for each in group if each.event.config != slots.config]
    return [Placement(name, pmu.name, slots, metric.cpus, known_answers.NOT_KNOWN), *others]


def is_named(layout: Layout, text: str) -> bool:
    """Returns whether anything has the event's name. Unlike `place`, it seeks no near names."""
    name = event_names.parse(text)
    if name.generic or name.terms[0][1] is not None:
        return True
    word = name.terms[0][0]
    in_sysfs = any(word.lower() in map(str.lower, pmu.event_names()) for pmu in layout.pmus)
    return in_sysfs or bool(layout.tables.encodings(word))


def unit_of(layout: Layout, placement: Placement) -> Tuple[float, str]:
    """Returns the scale and the unit in which perf would show an event."""
    if (placement.event.type, placement.event.config) in _CLOCKS:
        return 1e-6, "msec"
    terms = event_names.parse(placement.name).terms
    if not terms:
        return 1, ""
    pmu, word = pmus.Pmu(layout.node, placement.pmu), terms[0][0].lower()
    alias = next((each for each in pmu.event_names() if each.lower() == word), word)
    scale, unit = (pmu.event_file(f"{alias}.{ending}") for ending in ("scale", "unit"))
    return float(scale) if scale else 1, unit or ""


def is_software(layout: Layout, text: str) -> bool:
    """Returns whether the event can count on a node whose cores have no PMU."""
    name = event_names.parse(text)
    if name.generic:
        return name.generic[0] == SOFTWARE
    return any(pmu.name == name.pmu and not pmu.is_core for pmu in layout.pmus)


def _place_generic(
    layout: Layout, name: event_names.EventName, kind: int, config: int
) -> List[Placement]:
    answer = _in_modes(_ANSWERS.get((kind, config), known_answers.NOT_KNOWN), name.modes)
    if kind == SOFTWARE:
        event = Event(kind, config, _MODE_FLAGS[name.modes or "u"])
        return [Placement(name.text, "software", event, layout.allowed, answer)]
    flags = _core_flags(name.modes)
    if kind == RAW and layout.cores:
        raw = event_names.EventName(name.text, name.modes, terms=[("config", config)])
        return [_place_on(layout, pmu, raw) for pmu in layout.usable_cores]
    if len(layout.cores) <= 1:
        pmu_name = layout.cores[0].name if layout.cores else "cpu"
        return [Placement(name.text, pmu_name, Event(kind, config, flags), layout.allowed, answer)]
    return [
        Placement(
            name.text,
            pmu.name,
            _for_pmu(pmu, kind, config).with_flags(flags),
            layout.cpus_of(pmu),
            answer,
        )
        for pmu in layout.usable_cores
    ]


def _place_named(layout: Layout, name: event_names.EventName) -> List[Placement]:
    """Returns the placements of a name that sysfs knows, or else perf or libpfm."""
    word, value = name.terms[0]
    if name.pmu:
        matches = _named(layout, name.pmu)
        in_sysfs = value is not None or matches[0].knows(word)
    else:
        matches = [p for p in layout.pmus if word.lower() in map(str.lower, p.event_names())]
        in_sysfs = bool(matches)
    if in_sysfs:
        return [_place_on(layout, pmu, name) for pmu in _usable(layout, matches)]
    encodings = layout.tables.encodings(word)
    if not encodings:
        raise StopCheck(_unknown(layout, word, matches))
    first = encodings[0].event
    if encodings[0].pmu is None and not name.pmu:
        return _place_generic(layout, name, first.type, first.config)
    events = {each.pmu: each.event for each in encodings if each.pmu}
    chosen = [pmu for pmu in matches or events if pmu in events]
    if not chosen:
        theirs = listed(sorted({pmu.family for pmu in events})) or "no one PMU"
        raise pmus.CannotEncode(f"{word} is an event of {theirs}, not of {name.pmu}")
    return [
        _place_on(layout, pmu, name._replace(terms=[*_as_terms(events[pmu]), *name.terms[1:]]))
        for pmu in _usable(layout, chosen)
    ]


def _as_terms(event: Event) -> pmus.Terms:
    return [("config", event.config), ("config1", event.config1), ("config2", event.config2)]


def _unknown(layout: Layout, word: str, named: List[pmus.Pmu]) -> Outcome:
    """Returns the outcome for a word that nothing knows. `named` is the PMUs that it came with."""
    in_sysfs = [name for pmu in named or layout.pmus for name in pmu.event_names()]
    others = named[0].field_names() if named else event_names.common_names()
    what = f"{named[0].name} has no event or field" if named else "there is no event named"
    return layout.tables.unknown(word, f"{what} '{word}'", in_sysfs + others)


def _usable(layout: Layout, matches: List[pmus.Pmu]) -> List[pmus.Pmu]:
    usable = [pmu for pmu in matches if not pmu.is_core or layout.cpus_of(pmu)]
    if not usable:
        theirs = cpulist.named(matches[0].cpus or [])
        summary = f"{matches[0].name} serves {theirs}; the job has {cpulist.named(layout.allowed)}"
        raise StopCheck(failed(causes.OUTSIDE_CPUSET, summary))
    return usable


def _named(layout: Layout, wanted: str) -> List[pmus.Pmu]:
    """Returns the PMUs of this name. As in perf, `imc` stands for uncore_imc_0 and its siblings."""
    exact = [pmu for pmu in layout.pmus if pmu.name == wanted]
    family = (wanted, f"uncore_{wanted}")
    matches = exact or [p for p in layout.pmus if p.name.rstrip("0123456789").rstrip("_") in family]
    if not matches:
        hint = suggestion(wanted, (pmu.name for pmu in layout.pmus))
        raise pmus.CannotEncode(f"there is no PMU named '{wanted}'{hint}")
    return matches


def _place_on(layout: Layout, pmu: pmus.Pmu, name: event_names.EventName) -> Placement:
    event = pmu.encode(name.terms)
    if pmu.is_core:
        answer = _in_modes(_answer_by_name(name) or _answer_by_encoding(pmu, event), name.modes)
        event = event.with_flags(_core_flags(name.modes))
        return Placement(name.text, pmu.name, event, layout.cpus_of(pmu), answer)
    # Other PMUs cannot tell the modes apart, and refuse to be asked to.
    event = event.with_flags(_MODE_FLAGS[name.modes or ("u" if event.type == SOFTWARE else "ku")])
    answer = _ANSWERS.get((event.type, event.config), known_answers.NOT_KNOWN)
    shared = pmu.cpumask
    return Placement(name.text, pmu.name, event, shared or layout.allowed, answer, bool(shared))


def _core_flags(modes: str) -> int:
    # A plain name counts in user mode, as perf falls back to. Apple's PMU insists on EXCLUDE_GUEST.
    return _MODE_FLAGS[modes or "u"] | perf_event.EXCLUDE_GUEST


def _in_modes(answer: known_answers.Answer, modes: str) -> known_answers.Answer:
    """Returns the answer that holds in these modes. The exact ones hold only in user mode."""
    if "k" not in modes or answer is known_answers.CLOCK:
        return answer
    if modes == "k":
        return known_answers.TRIGGERED if answer.verified else known_answers.NOT_KNOWN
    if isinstance(answer, known_answers.PerTurn):
        return known_answers.AtLeastPerTurn(answer.per_turn, answer.tolerance)
    return answer


def _sysfs_event(pmu: pmus.Pmu, config: int) -> Optional[Event]:
    offered = pmu.event_names()
    name = next((name for name in _SYSFS_NAMES.get(config, ()) if name in offered), None)
    return pmu.encode([(name, None)]) if name else None


def _for_pmu(pmu: pmus.Pmu, kind: int, config: int) -> Event:
    """Returns a generic event for one kind of core; a plain one would read 0 on the other kinds.

    The PMU's own name for it is best: its type in the config needs Linux 5.13, on Arm 6.6.
    """
    own = _sysfs_event(pmu, config) if kind == HARDWARE else None
    return own or Event(kind, pmu.type << 32 | config)


def _answer_by_name(name: event_names.EventName) -> Optional[known_answers.Answer]:
    """Returns the loop's answer for a vendor's name, whose code may be a fixed counter's."""
    return _OF_QUANTITY.get(quantities.quantity_of(quantities.perfs_word(name.text)))


def _answer_by_encoding(pmu: pmus.Pmu, event: Event) -> known_answers.Answer:
    """Returns the known answer of whichever event has the same encoding, however it is spelt."""
    for config in _SYSFS_NAMES:
        known = _sysfs_event(pmu, config)
        if known == event:
            return _ANSWERS.get((HARDWARE, config), known_answers.NOT_KNOWN)
    if pmu.name.startswith(("armv8_", "armv9_")) and event.config in _ARM_CODES:
        return _ANSWERS[HARDWARE, _ARM_CODES[event.config]]
    return known_answers.NOT_KNOWN
