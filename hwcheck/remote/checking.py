"""The check as a remote call: what is sent, what runs there, and how the answer is read."""

from typing import Any, Dict

from hwcheck import areas
from hwcheck.engine import reach, verdict
from hwcheck.engine.area import Caller
from hwcheck.engine.context import to_finding
from hwcheck.engine.outcome import Outcome, unknown, warned
from hwcheck.engine.questions import Questions
from hwcheck.engine.runner import Request, required_areas
from hwcheck.errors import InputError
from hwcheck.model import NodeReport
from hwcheck.node import LiveNode
from hwcheck.remote.call import Reply
from hwcheck.report.validation import Invalid, Validator
from hwcheck.text import shorten

FUNCTION = "hwcheck.remote_entry:check"
_FACTS = ("arch", "kernel", "cpu_model", "microcode", "cpus", "sockets", "numa_nodes", "user")


def arguments(request: Request, own_spec: bool, **more: Any) -> Dict[str, Any]:
    content = request.spec.content if request.spec else {}
    keys = {key for table in (content, *content.get("when", [])) for key in table}
    if request.spec and not request.only and keys.isdisjoint([*areas.NAMES, "bounds"]):
        raise InputError("the spec asks for nothing; add a table such as [counters]")
    names = ("only", "user", "passive", "thorough", "strict", "image")
    options = {name: getattr(request, name) for name in names}
    # The node stops early enough for the checks that did finish to get back in time.
    options["timeout"] = max(request.timeout * 0.7, request.timeout - 15)
    return {
        "options": options,
        "sent_spec": request.spec._asdict() if request.spec else None,
        "own_spec": own_spec,
        "folder": LiveNode().working_folder() if request.spec and not request.image else None,
        **more,
    }


class ReportReader:
    """Turns each answer into a report. What a node says is validated, and its verdict ignored."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._scope = "image" if request.image else "node"
        self._validator = Validator()
        self._caller = Caller(LiveNode().working_folder(), request.python)

    def read(self, answer: Reply) -> NodeReport:
        if answer.failure:
            return self.unanswered(answer.node, answer.failure)
        try:
            node = self._validator.node(answer.value)
            if node.scope != self._scope:
                raise Invalid(f"its scope is {node.scope}")
        except Invalid as error:
            outcome = unknown(reach.BAD_ANSWER, f"the answer is no valid report: {error}")
            return self.unanswered(answer.node, outcome)
        if node.name != answer.node and self._scope == "node":
            node.facts["hostname"] = node.name
        node.name = answer.node
        node.time, node.parts = None, []  # Only merging sets these.
        if node.request:
            node.request["remote"] = True
        if answer.noise:
            _add_noise(node, answer.noise, answer.value.get("noise_waived"), self._request.strict)
        return node

    def interrupted(self, name: str) -> NodeReport:
        return self.unanswered(name, unknown(reach.INTERRUPTED, "it had not answered yet"))

    def unanswered(self, name: str, outcome: Outcome) -> NodeReport:
        request = self._request
        finding = to_finding(reach.ANSWER.id, outcome, required=True)
        tables = request.spec.for_node(name, None) if request.spec else {}
        required = required_areas(areas.ALL, request, tables)
        origin = request.spec.origin if request.spec else None
        facts = dict.fromkeys(_FACTS)
        node = NodeReport(name, self._scope, facts, [finding], required, origin)
        questions = Questions(areas.ALL, tables, self._caller)
        node.request = {
            **request.modes(),
            "user": request.user,
            "areas_assumed": not (request.only or request.spec or request.image),
            "asked": questions.of_areas(required),
        }
        return node


def _add_noise(node: NodeReport, noise: str, waiver: object, strict: bool) -> None:
    summary = f"logging in prints '{shorten(noise.splitlines()[0], 80)}'"
    finding = to_finding(reach.QUIET_LOGIN.id, warned(reach.NOISY_LOGIN, summary, stdout=noise))
    finding.waived = waiver if isinstance(waiver, str) else None
    # As the only required check, a warning would make a node ready on which nothing was proven.
    finding.required = finding.waived is None and any(check.required for check in node.checks)
    if strict:
        verdict.fail_warnings([finding])
    node.checks = [finding, *(check for check in node.checks if check.key != finding.key)]
