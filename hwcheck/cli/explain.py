"""`hwcheck explain`."""

from typing import List

from hwcheck.campaign import catalogue
from hwcheck.cli import console, glossary
from hwcheck.cli.parser import Arguments, Parser
from hwcheck.errors import InputError
from hwcheck.report.page import BOLD, Page
from hwcheck.text import nearest, shorten

PARSER = Parser(
    "hwcheck explain [CAUSE | CHECK]",
    "Says what a cause means and how to fix it, or what a check proves. A report gives the names "
    "of both.",
    max_operands=1,
    examples={
        "Explain a cause": "hwcheck explain paranoid",
        "Explain a check": "hwcheck explain counters.access",
        "List every cause": "hwcheck explain",
    },
)


def main(words: List[str]) -> int:
    operands = PARSER.parse(words, Arguments()).operands
    causes, checks = catalogue.CAUSES, catalogue.CHECKS
    name = operands[0] if operands else None
    page = Page(console.style())
    if name is None:
        width = max(map(len, causes)) + 1
        for cause_id in sorted(causes):
            page.add(cause_id.ljust(width), causes[cause_id].title, colour=BOLD)
    elif name in causes:
        page.add(f"{name}:", causes[name].title, colour=BOLD)
        page.gap()
        page.add("", causes[name].meaning)
        page.gap()
        page.add_fix(vars(causes[name].fix), indent=0)
        cause = causes[name]
        _add_terms(page, cause.title, cause.meaning, cause.fix.user, cause.fix.admin)
    elif name in checks:
        page.add(f"{name}:", checks[name].proves, colour=BOLD)
        if checks[name].needs:
            page.add("Needs:", ", ".join(need.id for need in checks[name].needs))
        _add_terms(page, checks[name].proves)
    else:
        close = nearest(name, [*causes, *checks])
        hint = f"did you mean '{close}'?" if close else "`hwcheck explain` lists them"
        raise InputError(f"unknown cause '{shorten(name, 60)}'; {hint}")
    console.write(str(page))
    return 0


def _add_terms(page: Page, *texts: str) -> None:
    terms = glossary.used_in(" ".join(texts))
    if terms:
        page.gap()
        page.add("Terms:", "", colour=BOLD)
    for term, meaning in terms.items():
        page.add(f"{term}:", meaning, 2, hang=4)
