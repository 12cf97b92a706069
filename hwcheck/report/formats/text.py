"""The report for people: the verdict, then each cause once with its fix."""

from typing import Dict, List, Tuple

from hwcheck import model
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.report import caveats, placement_map
from hwcheck.report.formats import fleet_text
from hwcheck.report.page import (
    BOLD,
    COLOURS,
    DIM,
    YELLOW,
    Page,
    Style,
    cause_title,
    label_before_summary,
    without_repeats,
)
from hwcheck.text import amount, counted, listed

_MAX_LINES_FOR_A_CAUSE = 6
_RANKS_UNDER_A_MAP = 4
_CPUS_IN_A_ROW = 64


def render(report: Report, style: Style) -> str:
    page = Page(style)
    fleet = len(report.nodes) > 1
    if fleet:
        fleet_text.add_fleet(page, report)
    for node in report.nodes if style.verbose or not fleet else []:
        page.gap()
        _add_verdict(page, node)
        _add_causes(page, node)
        for placement in placement_map.placements(node):
            _add_placement(page, placement)
        page.gap()
        if style.verbose:
            _add_every_check(page, node)
        else:
            _add_values(page, node)
            _add_what_works(page, node)
    if report.login and not fleet:
        fleet_text.add_login(page, report)
    for note in [*report.notes, *([] if fleet else caveats.ages(report))]:
        page.gap()
        page.add("Note:", note, colour=YELLOW)
    return str(page)


def _add_verdict(page: Page, node: NodeReport) -> None:
    verdict = node.verdict
    user = f" as {node.facts['user']}" if node.facts.get("user") else ""
    scope = {"image": "the image on ", "saved": "the saved tree of "}.get(node.scope, "")
    if node.facts.get("image"):
        scope = "the image "
    text = f" {scope}{node.name}{user}; required: {', '.join(node.required) or 'nothing'}"
    page.add(verdict.upper().replace("-", " "), text, colour=COLOURS[verdict])
    if node.scope == "image" and node.facts.get("host_required"):
        page.add(
            "", "The verdict covers the image on this host and runtime. No other host was proven."
        )
    elif node.scope == "image":
        page.add("", "The hardware was not proven: that is up to the host that will run the image.")
    elif not any(check.required for check in node.checks):
        page.add("", "No required check was left to pass, so nothing was proven.")


def _add_causes(page: Page, node: NodeReport) -> None:
    by_cause: Dict[str, List[Finding]] = {}
    for check in sorted(filter(lambda check: check.cause, node.checks), key=_severity):
        by_cause.setdefault(check.cause or "", []).append(check)
    lesser, withheld = {}, {}
    for cause, checks in by_cause.items():
        if checks[0].required and checks[0].status == model.DEFERRED:
            withheld[cause] = checks
        elif checks[0].required:
            _add_required_cause(page, node, cause, checks)
        elif not all(map(_is_merely_absent, checks)):
            lesser[cause] = [check for check in checks if not _is_merely_absent(check)]
    if withheld:
        page.gap()
        page.add("Withheld by the host or the runtime, and no fault of the image:", "", colour=BOLD)
    for cause, checks in withheld.items():
        _add_required_cause(page, node, cause, checks)
    if lesser:
        page.gap()
        page.add("Not required, so the verdict does not depend on these:", "", colour=BOLD)
    for cause, checks in lesser.items():
        _add_lesser_cause(page, cause, checks)


def _severity(check: Finding) -> Tuple[bool, bool, int]:
    return model.severity(check.required, check.status, check.cause)


def _is_merely_absent(check: Finding) -> bool:
    return check.status == model.ABSENT and not check.required and check.waived is None


def _add_required_cause(page: Page, node: NodeReport, cause: str, checks: List[Finding]) -> None:
    page.gap()
    page.add(f"{cause}:", cause_title(cause), colour=COLOURS.get(checks[0].status, BOLD))
    _add_findings(page, checks, indent=2)
    ids = {check.id for check in checks}
    blocked = sum(check.blocked_by in ids for check in node.checks)
    if blocked:
        page.add("", f"Because of this, {counted(blocked, 'other check')} could not be tried.", 2)
    fixes = [check.fix for check in checks if check.required and check.fix]
    for fix in without_repeats(fixes)[:_MAX_LINES_FOR_A_CAUSE]:
        page.add_fix(fix, indent=2)


def _add_lesser_cause(page: Page, cause: str, checks: List[Finding]) -> None:
    page.add(cause, "", 2, COLOURS.get(checks[0].status, BOLD))
    _add_findings(page, checks, indent=4)
    fixes = [check.fix for check in checks if check.fix]
    # One line of advice each: what a playbook can mend is the admin's to do.
    advice = (fix["admin"] if fix["ansible"] else fix["user"] or fix["admin"] for fix in fixes)
    for line in list(dict.fromkeys(filter(None, advice)))[:_MAX_LINES_FOR_A_CAUSE]:
        page.add("Fix:", line, 4, DIM)


def _add_findings(page: Page, checks: List[Finding], indent: int) -> None:
    labels_of: Dict[str, List[str]] = {}
    for check in checks:
        note = "" if check.waived is None else f" (waived: {check.waived})"
        labels_of.setdefault(check.summary + note, []).append(label_before_summary(check))
    shown = list(labels_of.items())[: None if page.style.verbose else _MAX_LINES_FOR_A_CAUSE]
    for summary, labels in shown:
        page.add(listed(labels, 2) + ":", summary, indent, hang=indent + 2)
    if len(shown) < len(labels_of):
        page.add("", f"and {len(labels_of) - len(shown)} more; --verbose lists them.", indent)


def _add_placement(page: Page, placement: placement_map.Placement) -> None:
    page.gap()
    page.add("Placement of", placement.subject, colour=BOLD)
    for each in placement.maps:
        page.add("", each.title, 2)
        width = max((len(strip.label) for strip in each.strips), default=0)
        for label, cells in each.strips:
            marks = "".join(cell.mark for cell in cells)
            for at in range(0, len(marks), _CPUS_IN_A_ROW):
                page.add(("" if at else label).ljust(width + 1), marks[at : at + _CPUS_IN_A_ROW], 4)
        shown = each.ranks[: None if page.style.verbose else _RANKS_UNDER_A_MAP]
        for place, rank in enumerate(shown):
            page.add(f"{placement_map.sign(place)} =", rank, 4, DIM)
        if len(shown) < len(each.ranks):
            page.add("", f"and {len(each.ranks) - len(shown)} more; --verbose lists them.", 4)
    if placement.other_nodes:
        page.add("", f"Laid out in other ways: {counted(placement.other_nodes, 'node')}.", 2)
    page.add("", placement_map.LEGEND, 2)


def _add_values(page: Page, node: NodeReport) -> None:
    by_id: Dict[str, List[str]] = {}
    for check in node.checks:
        if check.value is not None:
            where = f" ({check.subject})" if check.subject else ""
            by_id.setdefault(check.id, []).append(amount(check.value, check.unit) + where)
    if by_id:
        page.add("Measured:", "", colour=BOLD)
    for check_id, values in by_id.items():
        page.add(f"{check_id}:", listed(values, 16), 2, hang=4)
    page.gap()


def _add_what_works(page: Page, node: NodeReport) -> None:
    passes = [check for check in node.checks if check.status == model.PASS]
    unverified = caveats.unverified_labels(node)
    if unverified:
        page.add("Value not verified:", listed(unverified), colour=YELLOW)
    proven, online = caveats.cpus_proven_in_part(node), node.facts.get("cpus")
    if proven is not None:
        where = f"counting, on the {proven} of {online} CPUs that this process may use"
        page.add("Proven in part:", where, colour=YELLOW)
    lacking = [check.label for check in node.checks if _is_merely_absent(check)]
    if lacking:
        page.add("Not on this node, and not required:", listed(lacking, 10), colour=DIM, hang=2)
    tally = f"{len(passes)} of {counted(len(node.checks), 'check')} passed."
    more = " `hwcheck explain CAUSE` says more." if any(c.cause for c in node.checks) else ""
    page.add("", f"{tally} --verbose lists them.{more}")


def _add_every_check(page: Page, node: NodeReport) -> None:
    for check in node.checks:
        label = check.status.ljust(8) + ("*" if check.required else " ")
        colour = DIM if _is_merely_absent(check) else COLOURS.get(check.status, DIM)
        page.add(label, f"{label_before_summary(check)}: {check.summary}", colour=colour)
    page.add("", "* required")
