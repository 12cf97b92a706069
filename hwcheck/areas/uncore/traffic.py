"""Holds the memory controllers and shared caches to a stream of known length."""

from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck.areas.uncore import recipes
from hwcheck.areas.uncore.recipes import Recipe
from hwcheck.engine.outcome import Cause, Fix, Outcome, failed, passed, unknown, warned
from hwcheck.model import MOST_SEVERE_FIRST
from hwcheck.node import cpulist
from hwcheck.node.pmu import workloads
from hwcheck.node.pmu.counting import Trial
from hwcheck.node.pmu.pmus import Pmu
from hwcheck.node.system import facts
from hwcheck.proofs.counters import causes, resolving, streaming
from hwcheck.proofs.counters.placement import Layout, Placement
from hwcheck.proofs.counters.streaming import TURNS
from hwcheck.proofs.system.causes import OTHER_LOAD
from hwcheck.text import counted, listed

UNIT_DEAD = Cause(
    "uncore-unit-dead",
    "one uncore unit counts nothing, while others of its kind do",
    "A sum over the units comes out too low, so bandwidths look smaller than they are. An empty "
    "memory channel reads 0 too, but then no traffic is missing from the sum.",
    Fix(
        user="Do not use this node's sums; measure on another node, or on the other socket.",
        admin="Check that the firmware neither locks nor uses the unit's counters, and that no "
        "tool programs them directly, as PCM and LIKWID can. Then reboot.",
    ),
)

# As shares of the stream. docs/system.md has the measurements behind them.
EXACT, LOOSE = (0.95, 1.1), (0.5, 2.5)
_TRIES = 3
# Beside a unit that reads 0, a sum under the first warns: one dead unit of 24 leaves 96%. Under
# the second, even a loose one fails.
_ALMOST_ALL, _FAR_SHORT = 0.97, 0.8


class Stream(NamedTuple):
    """What each unit counted while one CPU streamed. The shares are of the stream's length."""

    cpu: int
    readings: Sequence[Tuple[Placement, Trial]]

    @property
    def gross(self) -> float:
        return sum(trial.totals[0] for _, trial in self.readings) / TURNS

    @property
    def net(self) -> float:
        """Returns the share without the node's other traffic."""
        return sum(trial.counts[0] for _, trial in self.readings) / TURNS

    @property
    def share(self) -> float:
        """Returns the net share or, where that would be mere noise, the most that it can be."""
        return self.net if self.is_quiet else self.gross

    @property
    def is_quiet(self) -> bool:
        return self.gross - self.net <= streaming.QUIET


class Traffic:
    """Each recipe is measured once. With `is_brief`, only one CPU streams."""

    def __init__(self, layout: Layout, is_brief: bool) -> None:
        self.layout = layout
        self.is_brief = is_brief
        self._node = layout.node
        self._judged: Dict[Tuple[str, str], Outcome] = {}

    def recipes(self, unit: Pmu) -> List[Recipe]:
        flags = facts.first_cpu(self._node).get("flags", "").split()
        can_stream = workloads.STREAM_READ in workloads.offered(self._node.arch or "", flags)
        return recipes.for_family(self.layout, unit) if can_stream else []

    def placements(self, recipe: Recipe) -> List[List[Placement]]:
        """Returns the placements of each of the recipe's events."""
        return [resolving.place(self.layout, f"{recipe.family}/{name}/") for name in recipe.names]

    def judge(self, wanted: Sequence[Recipe]) -> Outcome:
        for recipe in wanted:
            if (recipe.family, recipe.workload) not in self._judged:
                self._judged[recipe.family, recipe.workload] = self._judge(recipe)
        outcomes = [self._judged[recipe.family, recipe.workload] for recipe in wanted]
        faults = [each for each in outcomes if each.cause]
        if faults:
            return min(faults, key=lambda each: MOST_SEVERE_FIRST.index(each.status))
        return passed(
            "; ".join(each.summary for each in outcomes),
            verified=all(each.evidence["verified"] for each in outcomes),
            shares={r.workload: each.evidence["shares"] for r, each in zip(wanted, outcomes)},
        )

    def _judge(self, recipe: Recipe) -> Outcome:
        placements = self.placements(recipe)
        # Memory that is a cache, or lies beside DDR, keeps lines from these controllers.
        has_hbm = streaming.has_other_memory(self.layout)
        recipe = recipe._replace(exact=recipe.exact and not has_hbm)
        least = _ALMOST_ALL if recipe.channels and not has_hbm else LOOSE[0]
        streams = [self._settle(recipe, placements, cpu) for cpu in self._cpus(recipe, placements)]
        if not any(stream.gross for stream in streams):
            summary = f"{_named(recipe)} read 0 over a stream through memory"
            outcome = failed(causes.COUNTS_NOTHING, summary)
            return outcome.as_warning() if has_hbm else outcome
        unexplained: List[str] = []
        for stream in sorted(streams, key=lambda stream: stream.share):
            silent = self._silent(recipe, streams, stream)
            if silent and stream.share < least:
                summary = f"{listed(silent)} read 0, so {_summed(recipe, stream, stream.share)}"
                outcome = failed(UNIT_DEAD, summary, units=silent)
                # AMD calls the fabric's count of traffic approximate.
                is_rough = recipe.family == "amd_df" or has_hbm
                is_sure = stream.share < (EXACT[0] if recipe.exact else _FAR_SHORT)
                return outcome if is_sure and not is_rough else outcome.as_warning()
            unexplained += [] if stream.is_quiet else silent
        fault = next(filter(None, (_fault(recipe, stream) for stream in streams)), None)
        return fault or _passed(recipe, streams, list(dict.fromkeys(unexplained)))

    def _cpus(self, recipe: Recipe, placements: List[List[Placement]]) -> List[int]:
        """Returns one of the job's CPUs for each NUMA node's memory, or for each cache."""
        cpus = set(streaming.cpus(self.layout))
        if not recipe.channels:
            cpus |= set(self.layout.allowed).intersection(placements[0][0].cpus)
        return sorted(cpus)[: 1 if self.is_brief else None]

    def _settle(self, recipe: Recipe, placements: List[List[Placement]], cpu: int) -> Stream:
        """Returns the first stream with the right sum, or else the one that comes nearest."""
        tries = []
        for _ in range(_TRIES):
            tries.append(Stream(cpu, streaming.read(self._node, placements, cpu, recipe.workload)))
            last = tries[-1]
            if last.is_quiet and last.net >= _ALMOST_ALL and not _fault(recipe, last):
                return last
        return min(tries, key=lambda stream: (not stream.is_quiet, abs(stream.share - 1)))

    def _silent(self, recipe: Recipe, streams: Sequence[Stream], short: Stream) -> List[str]:
        """Returns the units of a stream's socket that counted nothing in any stream."""
        sockets = facts.sockets(self._node).items()
        socket, near = next(((n, cpus) for n, cpus in sockets if short.cpu in cpus), (0, []))

        def unit(placement: Placement, trial: Trial) -> str:
            # The fabric is one PMU, with an event for each channel.
            name = placement.name if recipe.family == "amd_df" else placement.pmu
            return f"{name} of socket {socket}" if recipe.channels else f"{name} on CPU {trial.cpu}"

        own = [pair for stream in streams for pair in stream.readings if pair[1].cpu in near]
        moved = {unit(*pair) for pair in own if pair[1].totals[0]}
        return [name for name in dict.fromkeys(unit(*pair) for pair in own) if name not in moved]


def _fault(recipe: Recipe, stream: Stream) -> Optional[Outcome]:
    least, most = EXACT if recipe.exact else LOOSE
    if stream.gross < least:  # Other traffic only adds.
        summary = _summed(recipe, stream, stream.gross)
        if recipe.exact:
            fix = Fix(admin="Check that the firmware hides no memory controller's PCI device.")
            return failed(causes.COUNTS_WRONG, summary, fix)
        return warned(causes.COUNTS_UNEXPECTED, summary)
    if stream.is_quiet and not least <= stream.net <= most:
        return warned(causes.COUNTS_UNEXPECTED, _summed(recipe, stream, stream.net))
    return None


def _passed(recipe: Recipe, streams: Sequence[Stream], silent: Sequence[str]) -> Outcome:
    shares = {f"cpu{stream.cpu}": round(stream.net, 3) for stream in streams}
    if silent:
        summary = f"{listed(silent)} read 0, and the node is too busy to tell empty from dead"
        return unknown(OTHER_LOAD, summary, units=silent)
    if not all(stream.is_quiet for stream in streams):
        summary = f"counts {_lines(recipe)}; value not verified, as the node is busy"
        return passed(summary, verified=False, shares=shares)
    low, high = (f"{share:.0%}" for share in (min(shares.values()), max(shares.values())))
    span = low if low == high else f"{low} to {high}"
    summary = f"counted {span} of {_lines(recipe)} ({counted(len(streams), 'stream')})"
    return passed(summary, verified=True, shares=shares)


def _summed(recipe: Recipe, stream: Stream, share: float) -> str:
    where = cpulist.named([stream.cpu])
    return f"{_named(recipe)} gives {share:.0%} of {_lines(recipe)} by {where}"


def _named(recipe: Recipe) -> str:
    first = f"{recipe.family}/{recipe.names[0]}/"
    return first if len(recipe.names) == 1 else f"the sum of {first} and its like"


def _lines(recipe: Recipe) -> str:
    return f"the lines {'read' if recipe.workload == workloads.STREAM_READ else 'written'}"
