"""The table [metrics] of a spec, and which metrics and recipes a user asks for."""

from typing import Any, Dict, List, Mapping, Sequence

from hwcheck.errors import InputError
from hwcheck.node.pmu import event_names, workloads
from hwcheck.proofs.metrics import formula
from hwcheck.proofs.metrics.recipes import JOULES, METRICS, is_free_name
from hwcheck.spec.fields import ListOf, MapOf, Number, Table, Text
from hwcheck.text import listed, shorten, suggestion

MAX_RECIPES = 50
_QUANTITIES = list(dict.fromkeys(q for own in METRICS.values() for q in own if q != JOULES))


def _parse_formula(text: str) -> None:
    events = formula.parse(text).events
    if len(set(map(event_names.is_papis, events))) > 1:
        raise ValueError("it mixes PAPI's events with perf's, and a run counts through only one")
    for name in events:
        if not event_names.is_papis(name):
            event_names.parse(name)


class _Metrics(Table):
    def _validate_content(self, value: Dict[str, Any], where: str) -> None:
        super()._validate_content(value, where)
        own = value.get("recipes", {})
        if len(own) > MAX_RECIPES:
            raise InputError(f"{where}.recipes has {len(own)} entries; the limit is {MAX_RECIPES}")
        for name, recipe in own.items():
            _validate_recipe(name, recipe, f"{where}.recipes.{shorten(name, 60)}")
        # A [[when]] may require a recipe of the spec's main table.
        for metric in value.get("require", []) if where == "metrics" else ():
            quantities(metric, value)


def _validate_recipe(name: str, recipe: Mapping[str, Any], where: str) -> None:
    if name in _QUANTITIES:
        if set(recipe) != {"formula"}:
            raise InputError(f"{where} takes only a formula: its known answers are hwcheck's")
        return
    if not is_free_name(name):
        raise InputError(
            f"{where}: a name is a letter and then letters, digits and '_', and no metric or "
            f"column of hwcheck's, except {listed(_QUANTITIES, 9)}"
        )
    answers = recipe.get("answers", {})
    for workload in answers:
        if workload not in workloads.KNOWN_TURNS:
            hint = suggestion(workload, workloads.KNOWN_TURNS)
            raise InputError(f"{where}.answers: no workload is '{shorten(workload, 60)}'{hint}")
    if not any(answers.values()):
        raise InputError(
            f"{where} needs answers, of which one is above 0, as in answers = {{ loop = 2 }}"
        )


TABLE = _Metrics(
    {
        "require": ListOf(
            Text(),
            f"{', '.join(METRICS)} or a recipe's name; each must pass its proof. By default, "
            "those of `recipes`, or else all five",
            may_be_empty=False,
        ),
        "recipes": MapOf(
            Table(
                {
                    "formula": Text("Events, numbers, brackets and + - * /", _parse_formula),
                    "answers": MapOf(
                        Number(),
                        "For each workload, what the formula must give for one turn of its loop",
                    ),
                    "tolerance": Number(
                        "The fraction by which it may miss those answers; by default 0.01",
                        0.001,
                        0.9,
                    ),
                },
                required=("formula",),
            ),
            "Your own recipes, by the name of their column",
        ),
    },
    "Metrics such as FLOP/s and memory bandwidth, each proven on the node",
)


def required_by(table: Mapping[str, Any]) -> List[str]:
    """Returns the metrics that a spec's table asks for."""
    own = [
        next((metric for metric in METRICS if name in METRICS[metric]), name)
        for name in table.get("recipes", {})
    ]
    return list(dict.fromkeys(table.get("require") or own or METRICS))


def offered_by(table: Mapping[str, Any]) -> Dict[str, Sequence[str]]:
    """Returns our metrics and the table's own, with what each is made of."""
    own = {name: (name,) for name in table.get("recipes", {}) if name not in _QUANTITIES}
    return {**METRICS, **own}


def quantities(metric: str, table: Mapping[str, Any]) -> Sequence[str]:
    """Returns what a metric is made of. Raises InputError for a name that is no metric."""
    known = offered_by(table)
    if metric not in known:
        raise InputError(f"there is no metric '{shorten(metric, 60)}'{suggestion(metric, known)}")
    return known[metric]
