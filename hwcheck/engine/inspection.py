"""A node's check together with the traits by which nodes are compared."""

from typing import Any, Dict, Iterable, Optional

from hwcheck.engine.area import Areas
from hwcheck.engine.runner import Request, check_node, node_for
from hwcheck.model import Finding, NodeReport
from hwcheck.node import Node
from hwcheck.node.system import machine


def inspect(areas: Areas, request: Request, node: Optional[Node] = None) -> NodeReport:
    node = node or node_for(request)
    report = check_node(areas, request, node)
    report.facts.update(traits(areas, node, report.checks))
    if not request.image:  # They would be its host's.
        report.facts["machine"] = machine.gather(node)
        seals = machine.cmdline_seals(node)
        if seals:
            report.facts["cmdline_seals"] = seals
    return report


def traits(areas: Areas, node: Node, findings: Iterable[Finding]) -> Dict[str, Any]:
    """Returns the traits that were looked for; one that was not must make no node an outlier."""
    found: Dict[str, Any] = {"settings": machine.settings(node)}
    if node.env.get("SLURMD_NODENAME"):  # It need not be the host name, and --exclude needs it.
        found["slurm_name"] = node.env["SLURMD_NODENAME"]
    for finding in findings:
        area = areas.get(finding.area)
        if area and area.traits:
            found.update(area.traits(finding))
    return found
