"""What many nodes' reports say together: the causes, the tally and the nodes to leave out."""

from hwcheck import TYPE_CHECKING, model
from hwcheck.checks import areas, causes
from hwcheck.checks.outcome import CAUSES
from hwcheck.formats.folding import fold, is_host_name
from hwcheck.formats.page import without_repeats
from hwcheck.text import counted

if TYPE_CHECKING:
    from typing import Any

    from hwcheck.model import Finding, Report

_MOST_FIXES = 3


class CauseGroup:
    """One cause on all the nodes that have it. `lines` has the nodes for each way it was said."""

    def __init__(self, cause: str, required: bool) -> None:
        self.cause = cause
        self.required = required
        self.statuses: "set[str]" = set()
        self.nodes: "list[str]" = []
        self.lines: "dict[tuple[str, str], list[str]]" = {}
        self._fixes: "list[dict[str, Any]]" = []

    def add(self, node: str, check: "Finding") -> None:
        if not self.nodes or self.nodes[-1] != node:
            self.nodes.append(node)
        self.statuses.add(check.status)
        waiver = "" if check.waived is None else f" (waived: {check.waived})"
        self.lines.setdefault((check.label, check.summary + waiver), []).append(node)
        if check.fix and len(self._fixes) < _MOST_FIXES and check.fix not in self._fixes:
            self._fixes.append(check.fix)

    @property
    def status(self) -> str:
        return min(self.statuses, key=model.GRAVEST_FIRST.index)

    @property
    def title(self) -> str:
        known = CAUSES.get(self.cause) or areas.all_causes().get(self.cause)
        return known.title if known else ""

    @property
    def fixes(self) -> "list[dict[str, Any]]":
        return without_repeats(self._fixes)

    def commonest_lines(self, most: int) -> "list[tuple[str, str, list[str]]]":
        ranked = sorted(self.lines.items(), key=lambda line: -len(line[1]))
        return [(label, summary, nodes) for (label, summary), nodes in ranked[:most]]


def by_cause(report: "Report") -> "list[CauseGroup]":
    """The gravest and most widespread first. What nodes merely lack, unasked, is left out."""
    groups: "dict[tuple[str, bool], CauseGroup]" = {}
    for node in report.nodes:
        for check in node.checks:
            if check.cause and (check.required or check.status != model.ABSENT or check.waived):
                key = check.cause, check.required
                if key not in groups:
                    groups[key] = CauseGroup(*key)
                groups[key].add(node.name, check)
    return sorted(
        groups.values(),
        key=lambda g: (not g.required, model.GRAVEST_FIRST.index(g.status), -len(g.nodes), g.cause),
    )


def by_verdict(report: "Report") -> "dict[str, list[str]]":
    names: "dict[str, list[str]]" = {verdict: [] for verdict in model.WORST_FIRST}
    for node in report.nodes:
        names[node.verdict].append(node.name)
    return {verdict: nodes for verdict, nodes in names.items() if nodes}


def tally(report: "Report") -> str:
    noun = "image" if all(node.scope == "image" for node in report.nodes) else "node"
    parts = (f"{len(n)} {verdict.replace('-', ' ')}" for verdict, n in by_verdict(report).items())
    return f"{counted(len(report.nodes), noun)}: {', '.join(parts)}"


def exclusions(report: "Report") -> str:
    """Slurm refuses a list that names a login node, and people paste this into a shell."""
    hosts = (
        node.name.rpartition("@")[2]  # A node that was reached as root@n1 is n1 to Slurm.
        for node in report.nodes
        if node.scope == "node"
        and node.verdict != model.READY
        and not any(check.cause == causes.LOGIN_NODE.id for check in node.checks)
    )
    return fold(filter(is_host_name, hosts))
