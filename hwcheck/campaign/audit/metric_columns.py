"""The metrics' columns of a row: totals, rates and ratios, each with its proof and its flags."""

import statistics
from typing import Dict, Iterator, List, NamedTuple, Sequence, Set, Tuple

from hwcheck.campaign import causes, event_meanings
from hwcheck.campaign.audit import metric_totals
from hwcheck.campaign.audit.metric_totals import Quantity, Total
from hwcheck.campaign.audit.spread import Sample
from hwcheck.campaign.causes import finding
from hwcheck.campaign.measurement import Measurement
from hwcheck.engine.outcome import failed, warned
from hwcheck.model import Finding
from hwcheck.proofs.metrics.causes import PARTIAL
from hwcheck.proofs.metrics.recipes import BYTES, EXACT, FLOPS, JOULES, PROOFS, UNPROVEN
from hwcheck.text import listed

# Some energy counters move only ten times a second, and Cray's in whole joules.
MIN_ENERGY_SECONDS = 0.5
# Runs are alike if an event that they share, their time and their pages differ by no more.
_SAME_WORK, _SAME_TIME, _SAME_PLACEMENT = 0.02, 0.05, 0.1
_MIN_TO_COMPARE = 1000
_SECONDS = "seconds"


class _Ratio(NamedTuple):
    above: str
    below: str
    scale: float = 1


_RATIOS = {
    "gflop_per_s": _Ratio(FLOPS, _SECONDS, 1e-9),
    "double_gflop_per_s": _Ratio("double_flops", _SECONDS, 1e-9),
    "single_gflop_per_s": _Ratio("single_flops", _SECONDS, 1e-9),
    "memory_gb_per_s": _Ratio(BYTES, _SECONDS, 1e-9),
    "flops_per_byte": _Ratio(FLOPS, BYTES),
    "gflop_per_joule": _Ratio(FLOPS, JOULES, 1e-9),
    "watts": _Ratio(JOULES, _SECONDS),
    "l1d_mpki": _Ratio("l1d_misses", "instructions", 1000),
    "l2_mpki": _Ratio("l2_misses", "instructions", 1000),
    "l3_mpki": _Ratio("l3_misses", "instructions", 1000),
    "branch_mpki": _Ratio("branch_misses", "instructions", 1000),
    "branch_miss_rate": _Ratio("branch_misses", "branches"),
}
_TOTALS = (FLOPS, "double_flops", "single_flops", BYTES, JOULES)
ORDER = (*_RATIOS, *_TOTALS, "l1d_misses", "l2_misses", "l3_misses")
# Each is one event, whose count has a column already.
_NOT_SHOWN = ("instructions", "branches", "branch_misses", _SECONDS)
# Every audit has these, from derived.py. They are a metric's only where that was asked for.
_ONLY_IF_PROVEN = (JOULES, "watts", "branch_miss_rate")


class Columns:
    """`samples` and `proofs` are by column."""

    def __init__(self, runs: Sequence[Measurement]) -> None:
        self.samples: Dict[str, List[Sample]] = {}
        self.proofs: Dict[str, str] = {}
        self.findings: List[Finding] = []
        runs = [run for run in runs if run.is_of_work]
        self._found = found = metric_totals.of_runs(runs)
        found[_SECONDS] = Quantity([Total(r.seconds, (r,)) for r in runs if r.seconds], EXACT)
        self._apart: List[str] = []
        for name in dict.fromkeys([*ORDER, *found]):
            ratio = _RATIOS.get(name)
            parts = ratio[:2] if ratio else (name,)
            if name not in _NOT_SHOWN and all(part in found for part in parts):
                self._add(name, [found[part] for part in parts], ratio.scale if ratio else 1)
        self.findings += self._flags()

    def _add(self, name: str, parts: Sequence[Quantity], scale: float) -> None:
        proof = max((part.proof for part in parts), key=PROOFS.index)
        if proof == UNPROVEN and name in _ONLY_IF_PROVEN:
            return
        totals = parts[0].totals if len(parts) == 1 else _divided(name, *parts)
        by_channel = any(part.node_wide and len(t.runs) > 1 for part in parts for t in part.totals)
        is_apart = not all(_are_alike(total.runs, by_channel) for total in totals)
        # Most of perf's files hold the events of these, and nobody asked for them.
        if not totals or (is_apart and proof == UNPROVEN and name.endswith("_mpki")):
            return
        if any(name in run.counters for total in totals for run in total.runs):
            name = f"own_{name}"
        self._apart += [name] if is_apart else []
        self.proofs[name] = proof
        self.samples[name] = [
            Sample(total.value * scale, min(run.repeats for run in total.runs)) for total in totals
        ]

    def _flags(self) -> Iterator[Finding]:
        for name, quantity in self._found.items():
            if quantity.proof != UNPROVEN and name != _SECONDS and not quantity.totals:
                outcome = failed(causes.METRIC_MISSING, "was asked for, and no run gives it")
                yield finding(causes.METRIC, outcome, name)
            elif quantity.caveat and quantity.totals:
                yield finding(causes.METRIC, warned(PARTIAL, quantity.caveat), name)
        if self._apart:
            summary = f"{listed(self._apart)} combine runs that are not shown to be alike"
            yield finding(causes.METRIC, warned(causes.COUNTED_APART, summary))
        shown = [name for name in (JOULES, "gflop_per_joule") if name in self.samples]
        seconds = [total.runs[0].seconds or 0 for total in self._found[JOULES].totals]
        if shown and min(seconds) < MIN_ENERGY_SECONDS:
            summary = f"a run took {min(seconds):.2g} s"
            yield finding(causes.METRIC, warned(causes.TOO_SHORT_FOR_ENERGY, summary), shown[-1])


def of_run(run: Measurement) -> Dict[str, float]:
    """Returns the columns whose events this one run has all counted."""
    return {name: samples[0].value for name, samples in Columns([run]).samples.items()}


def _divided(name: str, above: Quantity, below: Quantity) -> List[Total]:
    """Returns the quotients, of the same runs where there are such, and else round by round."""
    pairs = list(_of_same_runs(above.totals, below.totals))
    if any(len(a.runs) < len(b.runs) for a in above.totals[:1] for b in below.totals[:1]):
        pairs = [(a, b) for b, a in _of_same_runs(below.totals, above.totals)]
    # A time belongs to its own run alone.
    if not pairs and _RATIOS[name].below != _SECONDS:
        pairs = list(zip(above.totals, below.totals))
    # The kernel does no floating-point work to speak of, and does miss caches and branches.
    needs_same_modes = name.endswith(("_mpki", "_rate"))
    return [
        Total(a.value / b.value, tuple(dict.fromkeys(a.runs + b.runs)))
        for a, b in pairs
        if b.value > 0 and not (needs_same_modes and a.modes != b.modes)
    ]


def _of_same_runs(wide: Sequence[Total], narrow: Sequence[Total]) -> Iterator[Tuple[Total, Total]]:
    """Yields each of the first totals with the mean of the others that its runs have."""
    by_run = {run: total for total in narrow for run in total.runs}
    for total in wide:
        own = [by_run[run] for run in total.runs if run in by_run]
        if own:
            runs = tuple(dict.fromkeys(run for each in own for run in each.runs))
            yield total, Total(statistics.mean(each.value for each in own), runs, own[0].modes)


def _are_alike(runs: Sequence[Measurement], by_channel: bool) -> bool:
    """Returns whether the runs are shown to have done the same work.

    Where they counted different memory channels, they must also have used the same NUMA nodes.
    """
    return len(runs) == 1 or (_did_the_same(runs) and not (by_channel and _moved(runs)))


def _did_the_same(runs: Sequence[Measurement]) -> bool:
    """Judges by the best witness: FLOPs, then instructions, in which MPI spins, then our timing."""
    shared: Set[str] = set.intersection(*(set(run.counters) for run in runs))
    for is_witness in (metric_totals.is_of_flops, _counts_instructions):
        counts = [[run.counters[n].value or 0 for run in runs] for n in filter(is_witness, shared)]
        most = max(counts, key=max, default=[0])
        if max(most) >= _MIN_TO_COMPARE:
            return min(most) >= max(most) * (1 - _SAME_WORK)
    seconds = [run.seconds or 0 for run in runs]
    return all(run.is_own for run in runs) and min(seconds) >= max(seconds) * (1 - _SAME_TIME)


def _counts_instructions(name: str) -> bool:
    return event_meanings.Name(name).role == "instructions"


def _moved(runs: Sequence[Measurement]) -> bool:
    """Returns whether the runs may have had their memory behind different channels."""
    shares = [run.metrics.pages for run in runs]
    if any(own is None for own in shares):
        return True
    known = [own or {} for own in shares]
    spans = ([own.get(place, 0) for own in known] for place in set().union(*known))
    return sum(max(span) - min(span) for span in spans) / 2 > _SAME_PLACEMENT
