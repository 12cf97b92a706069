"""Many nodes for people: the verdict, each cause once with its nodes, and whom to leave out."""

from typing import List

from hwcheck import model
from hwcheck.model import Report
from hwcheck.nodeset import brief, fold
from hwcheck.report import caveats, fleet, outliers, series
from hwcheck.report.page import BOLD, COLOURS, DIM, YELLOW, Page
from hwcheck.text import amount, counted

_MAX_LINES = 4


def add_fleet(page: Page, report: Report) -> None:
    verdicts = fleet.by_verdict(report)
    verdict = model.worst(verdicts)
    text = f" {fleet.tally(report, verdicts)}; required: {', '.join(report.required) or 'nothing'}"
    page.add(verdict.upper().replace("-", " "), text, colour=COLOURS[verdict])
    if any(node.scope == "image" for node in report.nodes):
        page.add("", "No image proves the hardware: that is up to the host that will run it.")
    groups = fleet.by_cause(report)
    for group in groups:
        if group.required:
            _add_required(page, group)
    _add_lesser(page, [group for group in groups if not group.required])
    _add_values(page, report)
    _add_outliers(page, report)
    add_login(page, report)
    page.gap()
    for line in caveats.unproven(report):
        page.add("Note:", line, colour=YELLOW)
    for line in caveats.ages(report):
        page.add("", line)
    page.gap()
    for each, names in verdicts.items():
        label = each.replace("-", " ").capitalize() + ":"
        page.add(label.ljust(10), fold(names), colour=COLOURS[each])
    exclusions = fleet.Exclusions(report)
    for doubt in exclusions.doubts:
        page.gap()
        page.add("Note:", doubt, colour=YELLOW)
    if exclusions.nodes:
        page.gap()
        page.add("", f"--exclude={exclusions.nodes}")


def add_login(page: Page, report: Report) -> None:
    differences = outliers.login_differences(report)
    if differences is None or report.login is None:
        return
    page.gap()
    name = report.login["name"]
    if not differences:
        page.add("", f"The login node {name} is like the nodes in all that was compared.")
        return
    page.add(f"The login node {name} is unlike the nodes:", "", colour=BOLD)
    for trait, own, theirs in differences:
        page.add(f"{trait}:", f"{own} there, {theirs} on the nodes", 2)


def _add_required(page: Page, group: fleet.CauseGroup) -> None:
    page.gap()
    whose = " (up to the host)" if group.status == model.DEFERRED else ""
    page.add(f"{group.cause}:", group.title + whose, colour=COLOURS.get(group.status, BOLD))
    page.add(f"{counted(len(group.nodes), 'node')}:", fold(group.nodes), 2, BOLD)
    for label, summary, nodes in group.commonest_lines(_MAX_LINES):
        where = "" if len(nodes) == len(group.nodes) else f" on {brief(nodes)}"
        page.add(f"{label}{where}:", summary, 2, hang=4)
    if len(group.lines) > _MAX_LINES:
        page.add("", f"and {len(group.lines) - _MAX_LINES} more; --verbose lists them.", 2)
    for fix in group.fixes:
        page.add_fix(fix, indent=2)


def _add_lesser(page: Page, groups: List[fleet.CauseGroup]) -> None:
    if groups:
        page.gap()
        page.add("Not required, so the verdict does not depend on these:", "", colour=BOLD)
    for group in groups:
        text = f"{group.title or 'found'}, on {brief(group.nodes)}"
        page.add(f"{group.cause}:", text, 2, COLOURS.get(group.status, BOLD), hang=4)


def _add_values(page: Page, report: Report) -> None:
    for kind in series.kinds(report.nodes):
        page.gap()
        page.add(f"Measured on {counted(len(kind.nodes), 'node')}:", kind.title, colour=BOLD)
        for name, group in kind.by_check().items():
            values = [value for each in group for value in each.values]
            usual = max(group, key=lambda each: len(each.members))
            text = f"{amount(usual.centre, usual.sample.unit)} is usual"
            text += f" for {usual.sample.subject}" if len(group) > 1 else ""
            text += f"; all from {amount(min(values))} to {amount(max(values))}"
            ahead = {node for each in group for node in each.ahead()}
            text += f". Far better than usual: {brief(ahead)}" if ahead else ""
            page.add(f"{name}:", text, 2, hang=4)


def _add_outliers(page: Page, report: Report) -> None:
    models, odd = outliers.cpu_models(report), outliers.find(report)
    if len(models) < 2 and not odd:
        return
    page.gap()
    page.add("Odd ones out:" if odd else "CPU models:", "", colour=BOLD)
    for cpu_model, names in models.items():
        page.add(f"{cpu_model}:", brief(names), 2, DIM, hang=4)
        for outlier in (each for each in odd if each.cpu_model == cpu_model):
            parts = [f"{value} on {brief(nodes)}" for value, nodes in outlier.others[:_MAX_LINES]]
            if len(outlier.others) > _MAX_LINES:
                parts.append(f"{len(outlier.others) - _MAX_LINES} more values")
            if outlier.usual is not None:
                parts.append(f"{outlier.usual} on the other {outlier.usual_count}")
            page.add(f"{outlier.trait}:", "; ".join(parts), 4, YELLOW)
