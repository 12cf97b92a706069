"""The report as one page: verdict, causes, a map of nodes by area, filters and evidence."""

import json
from collections.abc import Hashable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hwcheck import areas, model
from hwcheck.model import Finding, NodeReport, Report
from hwcheck.node.system import comparing
from hwcheck.nodeset import brief, fold
from hwcheck.report import caveats, fleet, outliers, placement_map
from hwcheck.report.formats.html import distributions, page
from hwcheck.report.page import Style, fix_lines
from hwcheck.text import counted, printable

# In a larger fleet the page holds no passes, and a finding's evidence from one node only.
IN_FULL_UP_TO = 200
MAX_PLACEMENTS = 8
# A cell shows the first of its checks in this order: by whether it is required, and its status.
_WORST_FIRST = (
    *((True, status) for status in (model.FAIL, model.ABSENT, model.BLOCKED)),
    (False, model.FAIL),
    (True, model.UNKNOWN),
    *((False, status) for status in (model.ABSENT, model.BLOCKED, model.UNKNOWN)),
    *((needed, s) for s in (model.WARN, model.DEFERRED, model.PASS) for needed in (True, False)),
)
_RANK = {ending: rank for rank, ending in enumerate(_WORST_FIRST)}


def render(report: Report, style: Style) -> str:
    verdicts = fleet.by_verdict(report)
    return page(
        Path(__file__).with_name("report.html.j2"),
        "report.js",
        _Map(report).data(),
        report=report,
        verdict=model.worst(verdicts),
        tally=fleet.tally(report, verdicts),
        verdicts=verdicts,
        groups=fleet.by_cause(report),
        exclusions=fleet.Exclusions(report),
        kinds=distributions.of(report),
        outliers=outliers.find(report),
        cpu_models=outliers.cpu_models(report),
        login=outliers.login_differences(report),
        has_images=any(node.scope == "image" for node in report.nodes),
        caveats=[*caveats.unproven(report), *caveats.ages(report)],
        placements=list(islice(_placements(report), MAX_PLACEMENTS)),
        sign=placement_map.sign,
        legend=placement_map.LEGEND,
        fold=fold,
        brief=brief,
        counted=counted,
        fix_lines=fix_lines,
    )


def _placements(report: Report) -> Iterator[placement_map.Placement]:
    for node in report.nodes:
        if "launch" in node.required:
            yield from placement_map.placements(node)


class _Map:
    """The script's data. Nodes refer by number to the rows, facts and findings that they share."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._in_full = len(report.nodes) <= IN_FULL_UP_TO
        self._rows: dict[Hashable, dict[str, Any]] = {}
        self._facts: dict[Hashable, int] = {}
        self._last_facts: tuple[dict[str, Any] | None, int] = None, 0
        self._numbers: dict[Hashable, int] = {}
        self._findings: list[dict[str, Any]] = []
        self._area_of: dict[str, str] = {}

    def data(self) -> dict[str, Any]:
        nodes = [self._node(node) for node in self._report.nodes]
        seen = set(self._area_of.values())
        known = [name for name in ("reach", *areas.NAMES) if name in seen]
        rows = [dict(row, names=printable(brief(row["names"], 120))) for row in self._rows.values()]
        return {
            "inFull": self._in_full,
            "areas": known + sorted(seen - set(known)),
            "verdicts": model.WORST_FIRST,
            "rows": rows,
            "facts": list(self._facts),
            "findings": self._findings,
            "nodes": nodes,
        }

    def _node(self, node: NodeReport) -> list[Any]:
        shown = [c for c in node.checks if self._in_full or c.status != model.PASS]
        known = self._numbers  # Most findings are shared, and were met on an earlier node.
        numbers = [known[c] if c in known else self._finding(c, node) for c in shown]
        facts = self._facts_number(node.facts)
        return [
            printable(node.name),
            self._row(node),
            facts,
            numbers,
            len(node.checks) - len(shown),
        ]

    def _facts_number(self, facts: dict[str, Any]) -> int:
        if facts != self._last_facts[0]:
            named = {"CPU": facts.get("cpu_model"), "user": facts.get("user")}
            shown = {**{k: v for k, v in named.items() if v}, **outliers.traits(facts)}
            if self._in_full:
                machine = comparing.flat(facts.get("machine") or {})
                shown.update((name, text) for name, text in machine.items() if text)
            text = printable("; ".join(f"{name} {value}" for name, value in shown.items()))
            self._last_facts = facts, self._facts.setdefault(text, len(self._facts))
        return self._last_facts[1]

    def _row(self, node: NodeReport) -> int:
        """Returns the number of its row. Nodes whose checks all ended alike share one."""
        key = node.scope, tuple([(c.id, c.status, c.required, c.cause) for c in node.checks])
        row = self._rows.get(key)
        if row is None:
            row = self._rows[key] = {"number": len(self._rows), "names": [], **self._cells(node)}
        row["names"].append(node.name)
        number: int = row["number"]
        return number

    def _cells(self, node: NodeReport) -> dict[str, Any]:
        cells: dict[str, tuple[bool, str]] = {}
        for check in sorted(node.checks, key=lambda check: _RANK[check.required, check.status]):
            self._area_of[check.id] = check.area
            cells.setdefault(check.area, (check.required, check.status))
        causes = [check for check in node.checks if check.cause]
        return {
            "verdict": node.verdict,
            "cells": cells,
            "causes": sorted({str(check.cause) for check in causes}),
            "why": sorted({str(check.cause) for check in causes if check.required}),
        }

    def _finding(self, check: Finding, node: NodeReport) -> int:
        alike = (
            check.id,
            check.subject,
            check.status,
            check.required,
            check.cause,
            check.summary,
            check.waived,
        )
        key = check if self._in_full else alike
        if key not in self._numbers:
            self._numbers[key] = len(self._findings)
            waiver = "" if check.waived is None else f" (waived: {check.waived})"
            fix = fix_lines(check.fix) if check.fix else []
            self._findings.append(
                {
                    "area": check.area,
                    "label": printable(check.label),
                    "status": check.status,
                    "required": check.required,
                    "cause": check.cause,
                    "summary": printable(check.summary + waiver),
                    "fix": [printable(f"{label} {text}") for label, text in fix],
                    "evidence": json.dumps(check.evidence) if check.evidence else "",
                    "from": "" if self._in_full else printable(node.name),
                }
            )
        self._numbers[check] = self._numbers[key]
        return self._numbers[key]
