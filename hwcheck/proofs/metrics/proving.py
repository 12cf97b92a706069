"""Holds one recipe to its known answers."""

import math
from typing import Callable, List, Sequence, Set

from hwcheck.engine.outcome import Fix, Outcome, StopCheck, absent, failed, unknown
from hwcheck.node import Node, cpulist
from hwcheck.node.pmu.counting import Trial
from hwcheck.node.system import facts
from hwcheck.proofs.counters import streaming, values
from hwcheck.proofs.counters.bounds import Bound, Bounds, usable
from hwcheck.proofs.counters.causes import COUNTS_NOTHING, COUNTS_WRONG
from hwcheck.proofs.metrics import answers, causes, formula
from hwcheck.proofs.metrics.counting import Counter, Counts, PerfCounter
from hwcheck.proofs.metrics.recipes import BYTES, EXACT, FLOPS, LOOSE, RECIPES, Proven
from hwcheck.text import counted, listed, shorten

_TRIES = 3
# An event that counts less than this for a turn was moved by the interpreter or by an interrupt.
_TRIGGERED = 0.05


def prove(counter: Counter, quantity: str, text: str, known: Bounds) -> Proven:
    """Returns the recipe if it gives the answers. Raises StopCheck with the cause if not."""
    bounds = usable(known, values.offered(counter.node))
    if not bounds:
        summary = f"this CPU can run no workload that has an answer for {quantity}"
        raise StopCheck(failed(causes.RECIPE_UNTRIED, summary))
    scopes = set(map(counter.is_node_wide, formula.parse(text).events))
    if scopes == {False}:
        return _of_a_process(counter, quantity, text, bounds)
    if scopes == {True} and isinstance(counter, PerfCounter):
        return _of_the_node(counter, quantity, text, bounds)
    summary = f"no proof can try {quantity}, which mixes a process's events with the whole node's"
    fix = Fix(user="Make it two recipes.")
    raise StopCheck(failed(causes.RECIPE_UNTRIED, summary, fix))


def _value(text: str, counts: Counts) -> List[float]:
    """Returns the formula's net and gross value. Where it has none, no bound holds."""
    results = map(formula.parse(text).value, counts)
    return [math.nan if result is None else result for result in results]


def _of_a_process(counter: Counter, quantity: str, text: str, bounds: Bounds) -> Proven:
    events = formula.parse(text).events
    triggered: Set[str] = set()

    def measure(workload: str, cpus: List[int], turns: int) -> List[Trial]:
        trials = []
        for cpu, counts in counter.count(events, workload, cpus, turns).items():
            triggered.update(name for name in events if counts.net[name] >= _TRIGGERED)
            net, gross = (value * turns for value in _value(text, counts))
            trials.append(Trial(cpu, turns, [net], [gross]))  # type: ignore[list-item]
        return trials

    kinds = counter.kinds_of_core()
    # Most wrong recipes miss the first answer, and each miss is tried several times.
    first = next(bound for bound in bounds if bound.triggers)
    readings = values.read(measure, [(first,)], kinds[0][:1])[0]
    if readings[0].is_right or not readings[0].total:
        readings = [each for cpus in kinds for each in values.read(measure, [bounds], cpus)[0]]
    fault = values.fault_in({_named(quantity, text): readings})
    if fault:
        raise StopCheck(_refusal(fault))
    # A term of ours for prefetches may stay at 0, and its quantity's proof is loose anyway.
    is_exact = all(bound.exact for bound in bounds)
    is_ours = any(recipe.formula == text for recipe in RECIPES.get(quantity, ()))
    if is_exact or not is_ours:
        _require_triggered(quantity, events, triggered)
    caveat = ""
    if quantity == FLOPS and "sve" in facts.first_cpu(counter.node).get("Features", "").split():
        caveat = "its proof has no SVE instructions"
    proof = EXACT if is_exact and not caveat else LOOSE
    return Proven(quantity, text, proof, values.description(readings), caveat)


def _require_triggered(quantity: str, events: Sequence[str], triggered: Set[str]) -> None:
    untried = [name for name in events if name not in triggered]
    if untried:
        summary = f"no workload of {quantity} triggered {listed(untried)}"
        raise StopCheck(failed(causes.RECIPE_UNTRIED, summary))


def _refusal(fault: Outcome) -> Outcome:
    """Returns a count outside loose bounds as a failure too: a metric is right, or refused."""
    cause = COUNTS_NOTHING if fault.cause is COUNTS_NOTHING else COUNTS_WRONG
    return failed(cause, fault.summary, fault.fix if fault.cause is cause else None)


def _of_the_node(counter: PerfCounter, quantity: str, text: str, bounds: Bounds) -> Proven:
    """Proves it from one CPU of each NUMA node, so that every unit gets its turn."""
    cpus, events = streaming.cpus(counter.layout), formula.parse(text).events
    triggered: Set[str] = set()

    def measure(workload: str, cpu: int) -> List[float]:
        counts = counter.count_stream(events, workload, cpu)
        triggered.update(name for name in events if counts.net[name] >= _TRIGGERED)
        return _value(text, counts)

    scale = min(bound.least for bound in bounds if bound.triggers)
    name = _named(quantity, text)
    results = [[_settle(measure, name, bound, cpu, scale) for cpu in cpus] for bound in bounds]
    seen = (f"{_span(own)} a turn of {bound.workload}" for bound, own in zip(bounds, results))
    summary = f"counted {' and '.join(seen)}, from {counted(len(cpus), 'NUMA node')}"
    is_exact = all(bound.exact for bound in bounds)
    caveat = ""
    if quantity == BYTES:
        is_exact = max(map(max, results)) <= answers.EXACT_BYTES
        if streaming.has_other_memory(counter.layout):
            caveat = "it leaves out the node's high-bandwidth memory or memory-side cache"
        elif _has_memory_without_cpus(counter.node):
            caveat = "it may leave out the NUMA nodes that have no CPUs, such as CXL memory"
    else:  # For memory_bytes, an empty channel's event rightly stays at 0.
        _require_triggered(quantity, events, triggered)
    proof = EXACT if is_exact and not caveat else LOOSE
    summary += "; exact" if is_exact else "; within loose bounds"
    return Proven(quantity, text, proof, summary, caveat, node_wide=True)


def _has_memory_without_cpus(node: Node) -> bool:
    memory, cpus = (node.read_cpus(f"{facts.NUMA_FOLDER}/has_{n}") for n in ("memory", "cpu"))
    return bool(memory and cpus and set(memory) - set(cpus))


def _settle(
    measure: Callable[[str, int], List[float]], name: str, bound: Bound, cpu: int, scale: float
) -> float:
    """Returns the formula's value for a turn, of the first try that is quiet and right."""
    quiet = []
    for _ in range(_TRIES):
        net, gross = measure(bound.workload, cpu)
        if gross < bound.least:  # Other work only adds.
            quiet.append(gross)
            break
        if not gross - net > streaming.QUIET * max(bound.least, scale):
            if bound.least <= net <= bound.most:
                return net
            quiet.append(net)
    where = f"{bound.workload} on {cpulist.named([cpu])}"
    if not quiet:
        summary = f"{name} cannot be proven: other work added {gross - net:.3g} a turn of {where}"
        raise StopCheck(unknown(causes.NODE_SHARED, summary))
    if bound.triggers and not quiet[-1]:
        raise StopCheck(absent(COUNTS_NOTHING, f"{name} read 0 over {where}"))
    summary = f"{name} counted {quiet[-1]:.2f} a turn of {where}"
    fix = Fix(user="Measure on another node. `hwcheck --only uncore` looks for a dead unit.")
    raise StopCheck(failed(COUNTS_WRONG, f"{summary}, not {bound.least:g} to {bound.most:g}", fix))


def _span(results: Sequence[float]) -> str:
    low, high = (f"{pick(results):.1f}" for pick in (min, max))
    return low if low == high else f"{low} to {high}"


def _named(quantity: str, text: str) -> str:
    return f"{quantity} = {shorten(text, 60)}"
