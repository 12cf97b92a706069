"""Finds, for each metric, recipes that pass their proof on this node."""

from typing import Any, Dict, Iterator, List, Mapping, NamedTuple, Optional, Sequence, Tuple, Union

from hwcheck.engine.context import outcome_of_error
from hwcheck.engine.outcome import Outcome, StopCheck, absent, passed, warned
from hwcheck.model import UNKNOWN
from hwcheck.node import Node
from hwcheck.node.pmu import event_names
from hwcheck.node.system import facts
from hwcheck.proofs.counters.causes import COUNTS_NOTHING, COUNTS_WRONG, EVENT_UNKNOWN
from hwcheck.proofs.counters.placement import Layout
from hwcheck.proofs.metrics import answers, causes, energy, formula, proving, recipes, wanted
from hwcheck.proofs.metrics.counting import Counter, PapiCounter, PerfCounter
from hwcheck.proofs.metrics.recipes import EXACT, FLOPS, JOULES, OPTIONAL, Proven
from hwcheck.proofs.papi.library import Papi

# With these, the node has no such event, so it is worth asking PAPI.
_NOT_THERE = (causes.NO_RECIPE, EVENT_UNKNOWN, COUNTS_NOTHING)
_Result = Union[Proven, Outcome]


class Choice(NamedTuple):
    """`source` is perf or papi. `outcomes` are by metric, and `proven` is for those that work."""

    source: str
    outcomes: Dict[str, Outcome]
    proven: List[Proven]

    @property
    def refused(self) -> Dict[str, Outcome]:
        return {
            name: each for name, each in self.outcomes.items() if "recipes" not in each.evidence
        }


def choose(
    node: Node,
    metrics: Sequence[str],
    table: Mapping[str, Any],
    source: Optional[str] = None,
    library: Optional[str] = None,
) -> Choice:
    """Returns recipes that are all of one source, as a run needs. Raises InputError for a bad name.

    With no `source`, PAPI is asked if perf lacks events, and taken if it gives more of the metrics.
    """
    made_of = {metric: wanted.quantities(metric, table) for metric in metrics}
    own = (table.get("recipes", {}).get(name) for its in made_of.values() for name in its)
    if any(event_names.is_papis(formula.parse(r["formula"]).events[0]) for r in own if r):
        source = source or "papi"
    found = []
    if source != "papi":
        found.append(Chooser(PerfCounter(Layout(node)), table).choose(made_of))
        lacking = {name for name, each in found[0].refused.items() if each.cause in _NOT_THERE}
        if source or lacking <= set(recipes.NODE_WIDE):
            return found[0]
    with Papi(node, library) as papi:
        found.append(Chooser(PapiCounter(papi), table).choose(made_of))
    best = min(found, key=lambda choice: len(choice.refused))
    for name, outcome in found[-1].refused.items() if best is found[0] else ():
        # That PAPI's preset is wrong says more than that perf has no event.
        if outcome.cause is COUNTS_WRONG and best.outcomes[name].cause in _NOT_THERE:
            best.outcomes[name] = outcome
    return best


class Chooser:
    """Tries the recipes with one source of counts. `table` is the spec's [metrics]."""

    def __init__(self, counter: Counter, table: Mapping[str, Any]) -> None:
        self._counter = counter
        self._own = table.get("recipes", {})
        self._cpu = facts.first_cpu(counter.node)
        self._flags = self._cpu.get("flags", "").split()

    def choose(self, made_of: Mapping[str, Sequence[str]]) -> Choice:
        quantities = dict.fromkeys(name for own in made_of.values() for name in own)
        results = {name: self._result(name) for name in quantities}
        outcomes, proven = {}, {}
        for metric, own in made_of.items():
            outcomes[metric], its = self._judge([(name, results[name]) for name in own])
            proven.update({each.quantity: each for each in its})
        return Choice(self._counter.name, outcomes, list(proven.values()))

    def _judge(self, results: Sequence[Tuple[str, _Result]]) -> Tuple[Outcome, List[Proven]]:
        proven = [each for _, each in results if isinstance(each, Proven)]
        notes = []
        for name, fault in results:
            if isinstance(fault, Outcome):
                if name not in OPTIONAL or name in self._own:
                    return fault, []
                notes.append(f"no {name}: {fault.summary}")
        is_exact = all(each.proof == EXACT for each in proven)
        summary = proven[0].summary
        if len(results) > 1:
            named = (f"{each.quantity} {each.summary.partition(';')[0]}" for each in proven[1:])
            summary = "; ".join([", ".join(named), "exact" if is_exact else "within loose bounds"])
        summary = "; ".join([summary, *notes])
        evidence: Dict[str, Any] = {
            "source": self._counter.name,
            "exact": is_exact,
            "recipes": {each.quantity: each.formula for each in proven},
        }
        caveat = next((each.caveat for each in proven if each.caveat), "")
        if caveat:
            return warned(causes.PARTIAL, f"{summary}; {caveat}", None, **evidence), proven
        return passed(summary, **evidence), proven

    def _result(self, quantity: str) -> _Result:
        try:
            if quantity == JOULES:
                return energy.prove(self._counter.node)
            best = self._best(quantity)
        except StopCheck as stop:
            return stop.outcome
        except Exception as error:
            return outcome_of_error(error)
        has_half = recipes.HALF_FLAG in self._flags and quantity == FLOPS
        if has_half and self._counter.name == "perf":
            return best._replace(watched=recipes.HALF_EVENT)
        return best._replace(caveat="it leaves out half precision") if has_half else best

    def _best(self, quantity: str) -> Proven:
        """Returns the first recipe that passes, by preference one that fits one run."""
        counter, own = self._counter, self._own.get(quantity, {})
        known = answers.known(quantity, counter.node.arch or "")
        if "answers" in own:
            known = answers.stated(own["answers"], own.get("tolerance", 0.01))
        elif not known:
            summary = f"no workload can prove {quantity} on {counter.node.arch}"
            raise StopCheck(absent(causes.NO_RECIPE, summary))
        faults: List[Outcome] = []
        for text in self._candidates(quantity):
            try:
                return proving.prove(counter, quantity, text, known)
            except StopCheck as stop:
                if stop.outcome.status == UNKNOWN:
                    raise
                faults.append(stop.outcome)
        summary = f"{counter.name} has the events of no recipe for {quantity} on this node"
        raise StopCheck(faults[0] if faults else absent(causes.NO_RECIPE, summary))

    def _candidates(self, quantity: str) -> Iterator[str]:
        """Yields the user's formula, or else ours whose events the node has."""
        counter = self._counter
        if quantity in self._own:
            text = " ".join(self._own[quantity]["formula"].split())
            for event in formula.parse(text).events:
                counter.require(event)
            yield text
            return
        too_large = []
        for recipe in filter(self._suits, recipes.RECIPES[quantity]):
            events = formula.parse(recipe.formula).events
            if not all(map(counter.knows, events)):
                continue
            if counter.fits(events):
                yield recipe.formula
            else:
                too_large.append(recipe.formula)
        yield from too_large

    def _suits(self, recipe: recipes.Recipe) -> bool:
        has_flag = recipe.flag.lstrip("-") in self._flags
        is_ours = recipe.on_node and recipe.vendor in ("", self._cpu.get("vendor_id"))
        return is_ours and (not recipe.flag or has_flag != recipe.flag.startswith("-"))
