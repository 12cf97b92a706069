"""Turns an event's name into what to open, on which PMU and which CPUs, and what it must read."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.counters import causes, known_answers
from hwcheck.checks.outcome import Concluded, absent, failed
from hwcheck.node import cpulist, event_names, perf_event, pmus
from hwcheck.node.counting import WALK_OUTRUNS_TLB
from hwcheck.node.perf_event import CACHE, HARDWARE, RAW, SOFTWARE, Event
from hwcheck.text import did_you_mean, suggestion

if TYPE_CHECKING:
    from collections.abc import Iterable

    from hwcheck.node import Node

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


class Placement:
    """An event as it is opened on one PMU."""

    def __init__(
        self,
        name: str,
        pmu: str,
        event: Event,
        cpus: "list[int]",
        answer: known_answers.Answer,
        system_wide: bool = False,
    ) -> None:
        self.name = name
        self.pmu = pmu
        self.event = event
        self.cpus = cpus
        self.answer = answer
        self.system_wide = system_wide

    def changed(
        self,
        event: "Event | None" = None,
        cpus: "list[int] | None" = None,
        answer: "known_answers.Answer | None" = None,
        system_wide: bool = False,
    ) -> "Placement":
        changes = (event or self.event, cpus or self.cpus, answer or self.answer)
        return Placement(self.name, self.pmu, *changes, system_wide or self.system_wide)


class Layout:
    """A node's PMUs, and which of the job's CPUs each kind of core has."""

    def __init__(self, node: "Node") -> None:
        self.node = node
        self.pmus = pmus.listed(node)
        self.cores = [pmu for pmu in self.pmus if pmu.is_core]
        self._placed: "dict[str, list[Placement]]" = {}
        self._allowed: "list[int] | None" = None

    @property
    def allowed(self) -> "list[int]":
        self._allowed = self._allowed or self.node.allowed_cpus()
        return self._allowed

    def cpus_of(self, pmu: pmus.Pmu) -> "list[int]":
        return self.allowed if pmu.cpus is None else sorted(set(pmu.cpus) & set(self.allowed))

    @property
    def usable_cores(self) -> "list[pmus.Pmu]":
        return [pmu for pmu in self.cores if self.cpus_of(pmu)]

    def place(self, text: str) -> "list[Placement]":
        """One placement for each PMU that must count it. Raises Concluded if there is none."""
        if text not in self._placed:
            self._placed[text] = self._place(event_names.parse(text))
        return self._placed[text]

    def _place(self, name: event_names.EventName) -> "list[Placement]":
        try:
            if name.generic:
                return self._place_generic(name, *name.generic)
            return [self._place_on(pmu, name) for pmu in self._pmus_for(name)]
        except pmus.CannotEncode as error:
            raise Concluded(absent(causes.EVENT_UNKNOWN, str(error))) from None

    def groups(self, names: "Iterable[str]") -> "list[list[Placement]]":
        """One for each PMU: each has counters of its own, and the kernel refuses to span two."""
        by_pmu: "dict[str, list[Placement]]" = {}
        for placement in (placement for name in names for placement in self.place(name)):
            by_pmu.setdefault(placement.pmu, []).append(placement)
        return list(map(self._with_leader, by_pmu.values()))

    def _with_leader(self, group: "list[Placement]") -> "list[Placement]":
        """Intel's topdown metrics open only in a group that `slots` leads; perf adds it too."""
        pmu = next((pmu for pmu in self.cores if pmu.name == group[0].pmu), None)
        metric = next((each for each in group if is_topdown_metric(each.event)), None)
        if not (pmu and metric and "slots" in pmu.event_names()):
            return group
        slots = pmu.encode([("slots", None)]).with_flags(metric.event.flags)
        named = (each for each in group if each.event.config == slots.config)
        name = next((each.name for each in named), "slots")
        others = [each for each in group if each.event.config != slots.config]
        return [Placement(name, pmu.name, slots, metric.cpus, known_answers.NOT_KNOWN), *others]

    def is_software(self, text: str) -> bool:
        """Whether it can count on a node whose cores have no PMU."""
        name = event_names.parse(text)
        if name.generic:
            return name.generic[0] == SOFTWARE
        return any(pmu.name == name.pmu and not pmu.is_core for pmu in self.pmus)

    def _place_generic(
        self, name: event_names.EventName, kind: int, config: int
    ) -> "list[Placement]":
        answer = _in_modes(_ANSWERS.get((kind, config), known_answers.NOT_KNOWN), name.modes)
        if kind == SOFTWARE:
            event = Event(kind, config, _MODE_FLAGS[name.modes or "u"])
            return [Placement(name.text, "software", event, self.allowed, answer)]
        flags = _core_flags(name.modes)
        if kind == RAW and self.cores:
            raw = event_names.EventName(name.text, name.modes, terms=[("config", config)])
            return [self._place_on(pmu, raw) for pmu in self.usable_cores]
        if len(self.cores) <= 1:
            pmu_name = self.cores[0].name if self.cores else "cpu"
            return [
                Placement(name.text, pmu_name, Event(kind, config, flags), self.allowed, answer)
            ]
        return [
            Placement(
                name.text,
                pmu.name,
                _for_pmu(pmu, kind, config).with_flags(flags),
                self.cpus_of(pmu),
                answer,
            )
            for pmu in self.usable_cores
        ]

    def _pmus_for(self, name: event_names.EventName) -> "list[pmus.Pmu]":
        matches = self._named(name.pmu) if name.pmu else self._offering(name.terms[0][0])
        usable = [pmu for pmu in matches if not pmu.is_core or self.cpus_of(pmu)]
        if not usable:
            theirs = cpulist.named(matches[0].cpus or [])
            summary = (
                f"{matches[0].name} serves {theirs}; the job has {cpulist.named(self.allowed)}"
            )
            raise Concluded(failed(causes.OUTSIDE_CPUSET, summary))
        return usable

    def _named(self, wanted: str) -> "list[pmus.Pmu]":
        """As in perf, `imc` or `uncore_imc` stands for uncore_imc_0, uncore_imc_1 and so on."""
        exact = [pmu for pmu in self.pmus if pmu.name == wanted]
        family = (wanted, f"uncore_{wanted}")
        matches = exact or [
            p for p in self.pmus if p.name.rstrip("0123456789").rstrip("_") in family
        ]
        if not matches:
            hint = suggestion(wanted, (pmu.name for pmu in self.pmus))
            raise pmus.CannotEncode(f"there is no PMU named '{wanted}'{hint}")
        return matches

    def _offering(self, word: str) -> "list[pmus.Pmu]":
        offered = {pmu: [name.lower() for name in pmu.event_names()] for pmu in self.pmus}
        matches = [pmu for pmu in self.pmus if word.lower() in offered[pmu]]
        if not matches:
            hint = did_you_mean(word, sum(offered.values(), event_names.common_names()))
            raise pmus.CannotEncode(f"the kernel knows no event named '{word}'{hint}")
        return matches

    def _place_on(self, pmu: pmus.Pmu, name: event_names.EventName) -> Placement:
        event = pmu.encode(name.terms)
        if pmu.is_core:
            answer = _in_modes(_answer_by_encoding(pmu, event), name.modes)
            event = event.with_flags(_core_flags(name.modes))
            return Placement(name.text, pmu.name, event, self.cpus_of(pmu), answer)
        # Other PMUs cannot tell the modes apart, and refuse to be asked to.
        event = event.with_flags(
            _MODE_FLAGS[name.modes or ("u" if event.type == SOFTWARE else "ku")]
        )
        answer = _ANSWERS.get((event.type, event.config), known_answers.NOT_KNOWN)
        shared = pmu.cpumask
        return Placement(name.text, pmu.name, event, shared or self.allowed, answer, bool(shared))


def is_topdown_metric(event: Event) -> bool:
    return event.type not in (HARDWARE, CACHE) and event.config in range(0x8000, 0x8800, 0x100)


def _core_flags(modes: str) -> int:
    # A plain name counts in user mode, as perf falls back to. Apple's PMU insists on EXCLUDE_GUEST.
    return _MODE_FLAGS[modes or "u"] | perf_event.EXCLUDE_GUEST


def _in_modes(answer: known_answers.Answer, modes: str) -> known_answers.Answer:
    """The loop runs in user mode, so its exact answers hold only there."""
    if "k" not in modes or answer is known_answers.CLOCK:
        return answer
    if modes == "k":
        return known_answers.TRIGGERED if answer.verified else known_answers.NOT_KNOWN
    if isinstance(answer, known_answers.PerTurn):
        return known_answers.AtLeastPerTurn(answer.per_turn, answer.tolerance)
    return answer


def _sysfs_event(pmu: pmus.Pmu, config: int) -> "Event | None":
    offered = pmu.event_names()
    name = next((name for name in _SYSFS_NAMES.get(config, ()) if name in offered), None)
    return pmu.encode([(name, None)]) if name else None


def _for_pmu(pmu: pmus.Pmu, kind: int, config: int) -> Event:
    """A generic event for one kind of core; a plain one would read 0 on the other kinds.

    The PMU's own name for it is best: its type in the config needs Linux 5.13, on Arm 6.6.
    """
    own = _sysfs_event(pmu, config) if kind == HARDWARE else None
    return own or Event(kind, pmu.type << 32 | config)


def _answer_by_encoding(pmu: pmus.Pmu, event: Event) -> known_answers.Answer:
    """However it is spelt, an event has a known answer if it encodes as one that has."""
    for config in _SYSFS_NAMES:
        known = _sysfs_event(pmu, config)
        if known and vars(known) == vars(event):
            return _ANSWERS.get((HARDWARE, config), known_answers.NOT_KNOWN)
    if pmu.name.startswith(("armv8_", "armv9_")) and event.config in _ARM_CODES:
        return _ANSWERS[HARDWARE, _ARM_CODES[event.config]]
    return known_answers.NOT_KNOWN
