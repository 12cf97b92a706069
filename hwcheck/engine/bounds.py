"""Holds measured values against the bounds in a spec."""

from typing import Any, List, Mapping, Optional, Sequence

from hwcheck.engine.context import to_finding
from hwcheck.engine.outcome import Cause, Fix, Outcome, failed, unknown
from hwcheck.model import Finding
from hwcheck.text import amount

Bound = Mapping[str, Any]

OUT_OF_BOUNDS = Cause(
    "out-of-bounds",
    "a value is outside the spec's bounds",
    "What a check measured, or a command printed, is below its `min` or above its `max`.",
    Fix("Use another node, or correct the spec.", "Compare it with a good node: `hwcheck diff`."),
)
NOT_MEASURED = Cause(
    "bound-not-measured",
    "the spec sets a bound on a value that was not measured",
    "No check with the bound's id and subject gave a value. Or the value was measured under other "
    "conditions than the bound names, such as on fewer cores.",
    Fix(user="Correct the bound. The JSON report gives each value's id, subject and conditions."),
)
_OWN_CAUSES = (OUT_OF_BOUNDS.id, NOT_MEASURED.id)


def breach(value: float, unit: Optional[str], bound: Bound) -> Optional[str]:
    """Returns how the value breaks the bound's `min` or `max`, or None."""
    if bound.get("min", value) <= value <= bound.get("max", value):
        return None
    key, side = ("min", "below") if value < bound.get("min", value) else ("max", "above")
    digits = 15 if amount(value) == amount(bound[key]) else 4
    return f"{amount(value, unit, digits)} is {side} the {key} of {bound[key]:.15g}"


def about(finding: Finding, bounds: Sequence[Bound]) -> List[Bound]:
    return [
        bound
        for bound in bounds
        if bound["id"] == finding.id and bound.get("subject", finding.subject) == finding.subject
    ]


def apply(findings: List[Finding], bounds: Sequence[Bound], areas: Sequence[str]) -> None:
    """Fails what is out of bounds. A bound in these areas that holds nothing becomes unknown."""
    for bound in (each for each in bounds if each["id"].partition(".")[0] in areas):
        bounded = [finding for finding in findings if about(finding, [bound])]
        for finding in bounded:
            finding.optional = False
            # The waiver of another fault does not cover this one.
            is_open = finding.works or (finding.waived is not None and finding.value is not None)
            outcome = _judge(finding, bound) if is_open else None
            if outcome:
                judged = to_finding(finding.id, outcome)
                finding.status, finding.summary = judged.status, judged.summary
                finding.cause, finding.fix, finding.waived = judged.cause, judged.fix, None
        area = bound["id"].partition(".")[0]
        faults = (f for f in findings if f.area == area and not (f.works or f.optional))
        is_explained = any(f.waived is None and f.cause not in _OWN_CAUSES for f in faults)
        if not (bounded or is_explained):
            nothing = unknown(NOT_MEASURED, "the spec bounds it, and this node has no such value")
            findings.append(to_finding(bound["id"], nothing, bound.get("subject")))


def _judge(finding: Finding, bound: Bound) -> Optional[Outcome]:
    if finding.value is None:
        return unknown(NOT_MEASURED, f"the spec bounds it, and it has no value: {finding.summary}")
    if bound.get("conditions", finding.conditions) != finding.conditions:
        said = f"'{bound['conditions']}', and this was measured with '{finding.conditions or ''}'"
        return unknown(NOT_MEASURED, f"the bound is for {said}")
    summary = breach(finding.value, finding.unit, bound)
    return failed(OUT_OF_BOUNDS, summary) if summary else None
