"""What an event means, whichever tool spelt it."""

import re
from typing import Dict, Optional, Tuple

from hwcheck.campaign.measurement import JOULES, Count
from hwcheck.proofs.counters.quantities import SPELLINGS

_SPELLINGS = {
    "cycles": f"{SPELLINGS['cycles']} papi_tot_cyc processor_cycles"
    " cpu_clk_unhalted_core cpu_clocks_unhalted",
    "instructions": f"{SPELLINGS['instructions']} papi_tot_ins instructions_completed"
    " instr_retired_any retired_instructions",
    "ref-cycles": f"{SPELLINGS['ref-cycles']} papi_ref_cyc tsc cpu_clk_unhalted_ref",
    "branches": f"{SPELLINGS['branches']} papi_br_ins retired_branches"
    " br_inst_retired_all_branches retired_branch_instr",
    "branch-misses": f"{SPELLINGS['branch-misses']} papi_br_msp retired_branches_mispredicted"
    " br_misp_retired_all_branches retired_misp_branch_instr",
    "cache-references": "cache-references",
    "cache-misses": "cache-misses",
    "l1d-loads": "l1-dcache-loads",
    "l1d-load-misses": "l1-dcache-load-misses",
    "l1d-accesses": "papi_l1_dca l1d_cache data_cache_accesses",
    "l1d-misses": "papi_l1_dcm l1d_cache_refill data_cache_misses",
    "l2d-accesses": "papi_l2_dca l2d_cache",
    "l2d-hits": "papi_l2_dch",
    "l2d-misses": "papi_l2_dcm l2d_cache_refill",
    "llc-loads": "llc-loads",
    "llc-load-misses": "llc-load-misses",
    "l3-accesses": "papi_l3_tca unc_l3_cache_requests l3_accesses",
    "l3-misses": "papi_l3_tcm unc_l3_cache_misses l3_misses",
    "dtlb-loads": "dtlb-loads",
    "dtlb-load-misses": "dtlb-load-misses",
    "loads": f"{SPELLINGS['loads']} papi_ld_ins",
    "flops": "papi_fp_ops",
    "cpu-time": "task-clock cpu-clock task-clock-msecs cpu-clock-msecs",
    "duration": "duration_time",
    "scheduling": "context-switches cs cpu-migrations migrations",
}
_ROLES = {word: role for role, words in _SPELLINGS.items() for word in words.split()}
NEVER_ZERO = {"cycles", "instructions", "ref-cycles", "branches", "cpu-time"}
NEVER_ZERO |= {"loads", "l1d-loads", "l1d-accesses"}

# The low 16 bits of an enabled event selector of the P6, K7 and their heirs.
_SELECTORS = {0xC0: "instructions", 0x76: "cycles", 0x79: "cycles", 0x3C: "cycles"}
_SELECTOR = re.compile(r"0x00(4[123])([0-9a-f]{4})(?:@\w+)?")
_CORE_KIND = re.compile(r"(?:cpu|armv\d|apple)_\w+/(.+)/(\w*)")
_PMU_EVENT = re.compile(r"(?:cpu|software)/(.+)/:?(\w*)")
_MODIFIERS = re.compile(r"(.+):([ukhGHpPDIeSW]+)")
_PERFCTR_PREFIX = re.compile(r"^k[78]c?_|^p[56m]_|^ppc\d*e?_")
_ENERGY_DOMAINS = (
    ("dram", r"energy.ram|dram.energy|energy.dram|energy.memory|^dram"),
    ("core", r"energy.cores?|pp0.energy|core.energy|^core"),
    ("uncore", r"energy.gpu|pp1.energy|^uncore"),
    ("psys", r"psys"),
    ("package", r"energy.pkg|(?:package|pkg).energy|^package"),
    ("node", r"energy.node|^node"),
)


class Name:
    """An event's name, taken apart. On a hybrid CPU, `family` leaves out the kind of core."""

    def __init__(self, text: str) -> None:
        word = re.sub(r"#\d+$", "", text)
        self.modifiers = ""
        hybrid = _CORE_KIND.fullmatch(word)
        with_pmu = hybrid or _PMU_EVENT.fullmatch(word)
        if with_pmu:
            word, self.modifiers = with_pmu.groups()
        modified = _MODIFIERS.fullmatch(word)
        if modified:
            word, self.modifiers = modified.group(1), self.modifiers + modified.group(2)
        self.family = f"{word}:{self.modifiers}".rstrip(":") if hybrid else text
        word = _PERFCTR_PREFIX.sub("", word.lower().rpartition("::")[2])
        self.role = _ROLES.get(word.replace(":", "."))
        selector = _SELECTOR.fullmatch(word)
        if selector:
            self.role = _SELECTORS.get(int(selector.group(2), 16))
            self.modifiers = {"41": "u", "42": "k", "43": ""}[selector.group(1)]
        if set("GI") & set(self.modifiers):  # Guests only, or with idle time left out.
            self.role = None

    @property
    def modes(self) -> str:
        modes = "".join(mode for mode in "uk" if mode in self.modifiers)
        return modes if len(modes) == 1 else ""


def energy_domain(name: str) -> str:
    lower = name.lower()
    return next((domain for domain, words in _ENERGY_DOMAINS if re.search(words, lower)), "other")


def joules(counters: Dict[str, Count]) -> Optional[float]:
    """Returns the energy of the packages and their memory, or else of the platform."""
    by_domain = {
        energy_domain(name): count.value
        for name, count in counters.items()
        if count.unit == JOULES and count.value is not None
    }
    if "package" in by_domain:
        return by_domain["package"] + by_domain.get("dram", 0)
    return by_domain.get("psys")


def families(counters: Dict[str, Count]) -> Dict[str, Dict[str, Count]]:
    """Returns the counts by event. A hybrid CPU has one count for each kind of core."""
    found: Dict[str, Dict[str, Count]] = {}
    previous = ""
    for name, count in counters.items():
        family = Name(name).family
        # Some versions of perf leave out the kinds' names. Their rows still share the time.
        if name == f"{previous}#2" and _share(counters[previous]) + _share(count) <= 1.02:
            family = Name(previous).family
        found.setdefault(family, {})[name] = count
        previous = name
    return found


def _share(count: Count) -> float:
    return 0 if count.value is None else count.running


def running(members: Dict[str, Count]) -> float:
    """Returns the share of the time for which the event had a counter.

    A process is on one kind of core at a time, so the kinds' shares add up.
    """
    shares = [count.running for count in members.values() if count.value is not None]
    # System-wide, every kind counts all the time.
    return min(shares) if sum(shares) > 1.02 else sum(shares)


def total(members: Dict[str, Count]) -> Optional[float]:
    """Returns the event's value over all kinds of core, or None if it has none.

    perf scales each kind of core up to the whole time, so a plain sum would count twice.
    """
    counted = [(c.value, c.running) for c in members.values() if c.value is not None]
    shares = sum(share for _, share in counted)
    if len(counted) > 1 and 0 < shares <= 1.02:
        return sum(value * share for value, share in counted) / shares
    return sum(value for value, _ in counted) if counted else None


def by_role(counters: Dict[str, Count]) -> Dict[Tuple[str, str], float]:
    """Returns the value for each role and modes. The first event that has them gives it."""
    found: Dict[Tuple[str, str], float] = {}
    for members in families(counters).values():
        text, first = next(iter(members.items()))
        name, value = Name(text), total(members)
        if name.role and value is not None:
            found.setdefault((name.role, first.modes or name.modes), value)
    return found
