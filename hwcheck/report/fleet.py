"""What many nodes' reports say together: the causes, the tally and the nodes to leave out."""

from collections import defaultdict
from typing import Any, Dict, List, Set, Tuple

from hwcheck import model
from hwcheck.engine import causes
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.nodeset import brief, fold_for_slurm, is_host_name
from hwcheck.report.page import cause_title, label_before_summary, without_repeats
from hwcheck.text import counted

_MAX_FIXES = 3
# These doubts come from how the job was checked, so another node would be no better.
_ALIKE_ON_ANY_NODE = {"no-allocation", "other-allocation", "not-followed"}


class CauseGroup:
    """One cause on all the nodes that have it. `lines` has the nodes for each way it was said."""

    def __init__(self, cause: str, required: bool) -> None:
        self.cause = cause
        self.required = required
        self.statuses: Set[str] = set()
        self.nodes: Dict[str, None] = {}
        self.lines: Dict[Tuple[str, str], List[str]] = {}
        self._fixes: List[Dict[str, Any]] = []

    def add(self, nodes: List[str], check: Finding) -> None:
        self.nodes.update(dict.fromkeys(nodes))
        self.statuses.add(check.status)
        waiver = "" if check.waived is None else f" (waived: {check.waived})"
        line = label_before_summary(check), check.summary + waiver
        self.lines.setdefault(line, []).extend(nodes)
        if check.fix and len(self._fixes) < _MAX_FIXES and check.fix not in self._fixes:
            self._fixes.append(check.fix)

    @property
    def status(self) -> str:
        return min(self.statuses, key=model.MOST_SEVERE_FIRST.index)

    @property
    def title(self) -> str:
        return cause_title(self.cause)

    @property
    def fixes(self) -> List[Dict[str, Any]]:
        return without_repeats(self._fixes)

    def commonest_lines(self, limit: int) -> List[Tuple[str, str, List[str]]]:
        ranked = sorted(self.lines.items(), key=lambda line: -len(line[1]))
        return [(label, summary, nodes) for (label, summary), nodes in ranked[:limit]]


def by_cause(report: Report) -> List[CauseGroup]:
    """Returns the causes, worst and commonest first, without what is absent and not required."""
    nodes_with: Dict[Finding, List[str]] = defaultdict(list)  # Nodes share equal findings.
    for node in report.nodes:
        for check in node.checks:
            if check.cause and (check.required or check.status != model.ABSENT or check.waived):
                nodes_with[check].append(node.name)
    groups: Dict[Tuple[str, bool], CauseGroup] = {}
    for check, nodes in nodes_with.items():
        key = str(check.cause), check.required
        if key not in groups:
            groups[key] = CauseGroup(*key)
        groups[key].add(nodes, check)
    return sorted(
        groups.values(),
        key=lambda g: (*model.severity(g.required, g.status, g.cause), -len(g.nodes)),
    )


def by_verdict(report: Report) -> Dict[str, List[str]]:
    names: Dict[str, List[str]] = {verdict: [] for verdict in model.WORST_FIRST}
    for node in report.nodes:
        names[node.verdict].append(node.name)
    return {verdict: nodes for verdict, nodes in names.items() if nodes}


def tally(report: Report, verdicts: Dict[str, List[str]]) -> str:
    noun = "image" if all(node.scope == "image" for node in report.nodes) else "node"
    parts = (f"{len(n)} {verdict.replace('-', ' ')}" for verdict, n in verdicts.items())
    return f"{counted(len(report.nodes), noun)}: {', '.join(parts)}"


class Exclusions:
    """The nodes to leave out. srun refuses a list with any name in it that Slurm does not know."""

    def __init__(self, report: Report) -> None:
        unfit = list(filter(_is_unfit, report.nodes))
        names = {node.name: node.facts.get("slurm_name", _host(node)) or "" for node in unfit}
        # People paste it into a shell.
        self.nodes = fold_for_slurm(filter(is_host_name, names.values()))
        self.doubts = []
        unlisted = [node.name for node in unfit if node.facts.get("slurm_name", "") is None]
        if unlisted:
            self.doubts.append(f"Slurm lists no node as {brief(unlisted)}, so --exclude lacks it.")
        renamed = [node for node in unfit if "slurm_name" not in node.facts and _is_alias(node)]
        if renamed and self.nodes:
            first = renamed[0]
            self.doubts.append(
                f"--exclude has the names that you gave, and Slurm's may differ: {first.name} "
                f"calls itself {first.facts['hostname']}."
            )


def _is_unfit(node: NodeReport) -> bool:
    if node.scope != "node" or node.verdict == model.READY:
        return False
    if any(check.cause == causes.LOGIN_NODE.id for check in node.checks):
        return False
    reasons = {
        check.cause
        for check in node.checks
        if check.required and model.VERDICT_IF_REQUIRED[check.status] != model.READY
    }
    return not (reasons and reasons <= _ALIKE_ON_ANY_NODE)


def _host(node: NodeReport) -> str:
    return node.name.rpartition("@")[2]  # A node that was reached as root@n1 is n1 to Slurm.


def _is_alias(node: NodeReport) -> bool:
    own = node.facts.get("hostname")
    return own is not None and _host(node) != own.partition(".")[0]
