"""Puts the counts of runs through the recipes: those proven for them, or else any that fits."""

import re
import statistics
from functools import lru_cache
from typing import Dict, FrozenSet, List, Mapping, NamedTuple, Sequence, Tuple

from hwcheck.campaign import event_meanings
from hwcheck.campaign.measurement import Measurement
from hwcheck.proofs.metrics import formula, recipes
from hwcheck.proofs.metrics.recipes import BYTES, FLOPS, JOULES, PROOFS, UNPROVEN, Proven

_BY_ROLE = ("instructions", "branches", "branch-misses")
_WITH_PMU = re.compile(r"(?:cpu|amd_df|(?:amd_umc|(?:uncore_)?imc)(_\d+)?)/([^/=]+)/\w*")
_MODIFIERS = re.compile(r"(?::[ukhHpPDeSW]+|(?<=/)[ukhHpPDeSW]+)$")
_LISTED_UNITS = "it adds up the units that the file lists, which may not be all"


class Total(NamedTuple):
    """One value of a quantity. It is of several `runs` where no one run had all the events."""

    value: float
    runs: Tuple[Measurement, ...]
    modes: str = ""


class Quantity(NamedTuple):
    """`proof` is the weakest among the runs."""

    totals: List[Total]
    proof: str
    caveat: str = ""
    node_wide: bool = False


class _Counted(NamedTuple):
    value: float
    modes: str
    is_one_unit: bool


_Counts = Dict[str, _Counted]


@lru_cache(maxsize=4096)
def _key(name: str) -> Tuple[str, str, bool]:
    """Returns what the tools' spellings have in common, the modes, and if it is one unit's."""
    parsed = event_meanings.Name(name)
    event, has_unit, _ = name.partition(" [")  # As `perf stat --no-merge` names a unit.
    with_pmu = _WITH_PMU.fullmatch(event)
    word = with_pmu.group(2) if with_pmu else _MODIFIERS.sub("", event)
    if parsed.role in _BY_ROLE and parsed.family == name:
        word = parsed.role or ""
    word = re.sub(r"[.:-]", "_", word.lower().rpartition("::")[2])
    is_one_unit = bool(has_unit or (with_pmu and with_pmu.group(1)))
    return word.replace("_inst_retired_", "_"), parsed.modes, is_one_unit


def _counts(run: Measurement) -> _Counts:
    """Returns the counts by key. One that a tool lists for each unit is their sum."""
    found: _Counts = {}
    for name, count in run.counters.items():
        key, modes, is_one_unit = _key(name)
        modes = count.modes or modes
        # Two rows of one name may be the same count, or two units', or two kinds of core's.
        if count.value is None or modes == "k" or f"{name}#2" in run.counters or "#" in name:
            continue
        value = recipes.as_counted(count.value, count.unit) * run.mean_of
        if is_one_unit and key in found and found[key].is_one_unit:
            found[key] = found[key]._replace(value=found[key].value + value)
        else:
            found.setdefault(key, _Counted(value, modes, is_one_unit))
    return found


@lru_cache(maxsize=None)
def _recipes_for_files() -> Dict[str, List[Tuple[FrozenSet[str], recipes.Recipe]]]:
    return {
        quantity: [
            (frozenset(_key(name)[0] for name in formula.parse(recipe.formula).events), recipe)
            for recipe in own
            if recipe.in_files
        ]
        for quantity, own in recipes.RECIPES.items()
    }


def of_runs(runs: Sequence[Measurement]) -> Dict[str, Quantity]:
    """Returns each quantity that the counts give. One that was asked for may have no totals."""
    asked: Dict[str, List[Tuple[Measurement, Proven]]] = {}
    for run in runs:
        for each in run.metrics.proven:
            asked.setdefault(each.quantity, []).append((run, each))
    found = {name: _proven(own) for name, own in asked.items()}
    counts = {run: _counts(run) for run in runs}
    keys = {key for own in counts.values() for key in own}
    for name, candidates in _recipes_for_files().items():
        recipe = next((recipe for needed, recipe in candidates if needed <= keys), None)
        is_part_of_flops = name.endswith(f"_{FLOPS}") and FLOPS in found
        if recipe and name not in found and not is_part_of_flops:
            found[name] = _unproven(name, recipe, counts)
    if JOULES not in found:
        # Beside proven figures, none is made of energy that nobody asked for.
        found[JOULES] = Quantity([] if asked else _energy(runs), UNPROVEN)
    return found


def _energy(runs: Sequence[Measurement]) -> List[Total]:
    return [Total(run.joules, (run,)) for run in runs if run.joules is not None]


def _proven(asked: Sequence[Tuple[Measurement, Proven]]) -> Quantity:
    """Takes the latest recipe, and the runs for which that very one was proven."""
    _, recipe = max(asked, key=lambda pair: pair[0].started)
    pairs = [(run, each) for run, each in asked if each.formula == recipe.formula]
    own, runs = [each for _, each in pairs], dict.fromkeys(run for run, _ in pairs)
    usable = [run for run in runs if not (recipe.node_wide and run.metrics.was_shared)]
    if recipe.quantity == JOULES:
        totals = _energy(usable)
    else:
        counts = {
            run: {
                name: _Counted(recipes.as_counted(count.value, count.unit), count.modes, False)
                for name, count in run.counters.items()
                if count.value is not None
            }
            for run in usable
        }
        parsed = formula.parse(recipe.formula)
        totals = _totals(parsed, {name: name for name in parsed.events}, counts)
    weakest = max((each.proof for each in own), key=PROOFS.index)
    caveat = next((each.caveat for each in own if each.caveat), "")
    return Quantity(totals, weakest, caveat or _left_out(recipe, usable, totals), recipe.node_wide)


def _left_out(recipe: Proven, runs: Sequence[Measurement], totals: Sequence[Total]) -> str:
    """Returns a caveat if the program ran enough half-precision instructions to matter."""
    counts = (run.counters.get(recipe.watched) for run in runs)
    most = max((count.value or 0 for count in counts if count), default=0)
    # Each may do 32 operations.
    if totals and 32 * most > 0.01 * min(total.value for total in totals):
        return f"it leaves out the {most:,.0f} half-precision instructions that were counted"
    return ""


def _unproven(name: str, recipe: recipes.Recipe, counts: Mapping[Measurement, _Counts]) -> Quantity:
    parsed = formula.parse(recipe.formula)
    keys = {event: _key(event)[0] for event in parsed.events}
    by_unit = any(own[k].is_one_unit for own in counts.values() for k in keys.values() if k in own)
    totals = _totals(parsed, keys, counts)
    shortfalls = [run.shortfall for total in totals for run in total.runs if FLOPS in name]
    caveats = dict.fromkeys([recipe.file_caveat, _LISTED_UNITS * by_unit, *shortfalls])
    return Quantity(totals, UNPROVEN, "; ".join(filter(None, caveats)), name == BYTES)


def _totals(
    parsed: formula.Formula, keys: Mapping[str, str], counts: Mapping[Measurement, _Counts]
) -> List[Total]:
    """Returns a total for each run that has all events, or else for each round of runs."""
    needed = frozenset(keys.values())
    kinds: Dict[FrozenSet[str], List[Measurement]] = {}
    for run in sorted(counts, key=lambda run: run.started):
        kinds.setdefault(needed.intersection(counts[run]), []).append(run)
    kinds.pop(frozenset(), None)
    if needed != frozenset().union(*kinds):
        return []
    totals = []
    for runs in zip(*([kinds[needed]] if needed in kinds else kinds.values())):
        seen = {key: [counts[run][key] for run in runs if key in counts[run]] for key in needed}
        means = {key: statistics.mean(each.value for each in own) for key, own in seen.items()}
        value = parsed.value({event: means[key] for event, key in keys.items()})
        modes = {each.modes for own in seen.values() for each in own}
        if value is not None:
            totals.append(Total(value, runs, max(modes)))
    return totals


def is_of_flops(name: str) -> bool:
    """Returns whether the event is one of a recipe for floating-point operations."""
    return _key(name)[0] in _keys_of_flops()


@lru_cache(maxsize=None)
def _keys_of_flops() -> FrozenSet[str]:
    own = (recipe for name, its in recipes.RECIPES.items() if FLOPS in name for recipe in its)
    return frozenset(_key(name)[0] for each in own for name in formula.parse(each.formula).events)
