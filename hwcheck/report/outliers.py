"""Finds the nodes that differ from others with the same CPU, and how the login node differs."""

from itertools import groupby, islice
from typing import Any, Dict, Iterable, Iterator, List, Optional, Sequence, Tuple

from hwcheck.model import NodeReport, Report
from hwcheck.node.system import comparing

NodesByValue = Dict[str, List[str]]

_MAX_ITEMS = 200
_TRAITS = {
    "kernel": "kernel",
    "microcode": "microcode",
    "counters": "counter budget",
    "papi": "PAPI",
    "cpus": "online CPUs",
    "sockets": "sockets",
}


class Outlier:
    """`usual` is the value of most of the model's nodes; with a tie there is none."""

    def __init__(self, cpu_model: str, trait: str, nodes_by_value: Dict[str, List[str]]) -> None:
        ranked = sorted(nodes_by_value.items(), key=lambda item: (-len(item[1]), item[0]))
        tie = len(ranked[0][1]) == len(ranked[1][1])
        self.cpu_model = cpu_model
        self.trait = trait
        self.usual = None if tie else ranked[0][0]
        self.usual_count = 0 if tie else len(ranked[0][1])
        self.others = ranked if tie else ranked[1:]


def traits(facts: Dict[str, Any]) -> Dict[str, str]:
    """Returns the facts to compare, by label. None means unknown, but for PAPI it means absent."""
    found = {label: str(facts[key]) for key, label in _TRAITS.items() if facts.get(key) is not None}
    if "papi" in facts and facts["papi"] is None:
        found["PAPI"] = "none"
    if facts.get("numa_nodes"):
        found["NUMA nodes"] = str(len(facts["numa_nodes"]))
    return {**(facts.get("settings") or {}), **found}


def cpu_models(report: Report) -> Dict[str, List[str]]:
    """Returns the nodes of each CPU model, the commonest model first."""
    names: Dict[str, List[str]] = {}
    for node in report.nodes:
        if node.scope != "image" and node.facts.get("cpu_model"):
            names.setdefault(node.facts["cpu_model"], []).append(node.name)
    return dict(sorted(names.items(), key=lambda item: -len(item[1])))


def find(report: Report) -> List[Outlier]:
    """Returns each trait and fact in which nodes of one CPU model differ."""
    nodes_of: Dict[str, List[NodeReport]] = {}
    for node in report.nodes:
        if node.scope != "image" and node.facts.get("cpu_model"):
            nodes_of.setdefault(node.facts["cpu_model"], []).append(node)
    return [
        Outlier(cpu_model, trait, values)
        for cpu_model in sorted(nodes_of)
        for trait, values in census(nodes_of[cpu_model]).items()
        if len(values) > 1
    ]


def census(nodes: Sequence[NodeReport]) -> Dict[str, NodesByValue]:
    """Returns, for each trait and fact, the nodes that have each value. The unknown is left out."""
    seen: Dict[str, NodesByValue] = {}
    variants: Dict[str, Dict[Any, List[str]]] = {}
    for facts, names in _alike(nodes):
        for trait, value in traits(facts).items():
            seen.setdefault(trait, {}).setdefault(value, []).extend(names)
        for name, fact in (facts.get("machine") or {}).items():
            key = tuple(fact.items()) if isinstance(fact, dict) else fact
            variants.setdefault(name, {}).setdefault(key, []).extend(names)
    for fact, nodes_with in variants.items():
        machines = [{fact: dict(key) if isinstance(key, tuple) else key} for key in nodes_with]
        for name in islice(comparing.names_in(machines), _MAX_ITEMS):
            values: NodesByValue = {}
            for machine, names in zip(machines, nodes_with.values()):
                text = comparing.look_up(machine, name)
                if text is not None:
                    values.setdefault(text, []).extend(names)
            if values:
                seen[name] = _without_noise(name, values)
    return seen


def value_of(facts: Dict[str, Any], name: str) -> Optional[str]:
    """Returns what `census` counts for a node with these facts."""
    return comparing.look_up(facts.get("machine") or {}, name) or traits(facts).get(name)


def _without_noise(name: str, values: NodesByValue) -> NodesByValue:
    """Returns them with those that are as good as the usual value counted as it."""
    commonest = sorted(values, key=lambda value: -len(values[value]))[:20]
    near = {
        usual: [value for value in values if comparing.alike(name, usual, value)]
        for usual in commonest
    }
    usual = max(near, key=lambda each: sum(len(values[value]) for value in near[each]))
    nodes = [node for value in near[usual] for node in values.pop(value)]
    return {usual: nodes, **values}


def login_differences(report: Report) -> Optional[List[Tuple[str, str, str]]]:
    """Returns each trait in which it is unlike most nodes: the name, its value and theirs."""
    answered = [node for node in report.nodes if node.facts.get("kernel")]
    if not (report.login and answered):
        return None
    counts: Dict[str, Dict[str, int]] = {}
    for facts, names in _alike(answered):
        for trait, value in _with_cpu(facts).items():
            values = counts.setdefault(trait, {})
            values[value] = values.get(value, 0) + len(names)
    usual = {trait: max(values, key=values.__getitem__) for trait, values in counts.items()}
    own = _with_cpu(report.login["facts"]).items()
    return [
        (trait, value, usual[trait]) for trait, value in own if usual.get(trait, value) != value
    ]


def _alike(nodes: Iterable[NodeReport]) -> Iterator[Tuple[Dict[str, Any], List[str]]]:
    """Yields each run of neighbours that have the same facts."""
    for facts, run in groupby(nodes, key=lambda node: node.facts):
        yield facts, [node.name for node in run]


def _with_cpu(facts: Dict[str, Any]) -> Dict[str, str]:
    cpu = {"architecture": facts.get("arch"), "CPU": facts.get("cpu_model")}
    return {**{trait: value for trait, value in cpu.items() if value}, **traits(facts)}
