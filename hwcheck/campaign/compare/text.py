"""A comparison of two campaigns, for a terminal."""

from typing import Dict, List, Sequence

from hwcheck.campaign.audit.spread import amount
from hwcheck.campaign.compare.comparison import (
    BETTER,
    DIFFERENT,
    DIFFERS,
    ENOUGH_RUNS,
    FLAGGED,
    MISSING,
    NOISE,
    SAME,
    TOO_FEW,
    UNKNOWN,
    WORSE,
    Change,
    Comparison,
    Pair,
)
from hwcheck.report.page import BOLD, GREEN, RED, YELLOW, Page, Style
from hwcheck.text import counted, listed, shorten

_COLOURS = {WORSE: RED, BETTER: GREEN, DIFFERS: YELLOW, UNKNOWN: YELLOW}
_HEADLINES = {DIFFERS: "DIFFERENT", SAME: "NO DIFFERENCE FOUND", UNKNOWN: "CANNOT TELL"}
_HEADING = ("", "old", "new", "ratio", "interval")
_MAX_PAIRS = 12


def render(comparison: Comparison, style: Style) -> str:
    page, pairs, verdict = Page(style), comparison.pairs, comparison.verdict
    differing = sum(each.verdict in DIFFERENT for each in comparison.changes)
    page.add(
        _HEADLINES.get(verdict, verdict.upper()),
        f" {differing} of {counted(len(comparison.changes), 'figure')} in "
        f"{counted(len(pairs), 'configuration')} moved by more than both the noise and "
        f"{comparison.question.tolerance * 100:g}%",
        colour=_COLOURS.get(verdict, GREEN),
    )
    open_ones = [each.name for each in comparison.changes if each.is_main and each.verdict == NOISE]
    if open_ones:
        names = listed(list(dict.fromkeys(open_ones)))
        page.add("", f"The runs are too few or too noisy to rule out such a change in {names}.")
    _add_list(page, "What else changed:", pairs, [pair.other_changes for pair in pairs])
    _add_list(page, "Flags of the audit:", pairs, list(map(_flags, pairs)))
    is_brief = len(pairs) > _MAX_PAIRS and not style.verbose
    shown = [pair for pair in pairs if not is_brief or _is_notable(pair)]
    for pair in shown:
        _add_pair(page, pair)
    page.gap()
    if len(shown) < len(pairs):
        page.add("", f"No difference in {len(pairs) - len(shown)} more; --verbose shows them.")
    for side, rows in (("old", comparison.only_old), ("new", comparison.only_new)):
        if rows:
            names = listed([shorten(row.name, 60) for row in rows])
            page.add("Not compared:", f"the {side} {names}, with no single counterpart")
    for note in _notes(comparison):
        page.add("", note)
    return str(page).rstrip() + "\n"


def _is_notable(pair: Pair) -> bool:
    return not pair.is_judged or any(each.verdict in DIFFERENT for each in pair.changes)


def _flags(pair: Pair) -> List[str]:
    return [f"{each.status} {each.cause} in the {side} runs" for side, each in pair.flags]


def _add_list(page: Page, title: str, pairs: Sequence[Pair], phrases: List[List[str]]) -> None:
    """Adds each phrase once, with its configurations unless it holds for all."""
    places: Dict[str, List[str]] = {}
    for pair, own in zip(pairs, phrases):
        for phrase in dict.fromkeys(own):
            places.setdefault(phrase, []).append(shorten(pair.new.name, 60))
    if places:
        page.gap()
        page.add(title, "", colour=BOLD)
    for phrase, names in places.items():
        page.add("-", phrase if len(names) == len(pairs) else f"{phrase}: {listed(names, 3)}", 2)


def _add_pair(page: Page, pair: Pair) -> None:
    page.gap()
    runs = f"({counted(pair.old.size, 'run')}, then {pair.new.size})"
    page.add(shorten(pair.new.name, 80), runs, colour=BOLD)
    changes = [each for each in pair.changes if page.style.verbose or not each.is_zero]
    table = [_HEADING, *map(_cells, changes)]
    widths = [max(map(len, column)) for column in zip(*table)]
    for (name, *numbers), verdict in zip(table, ["", *(each.verdict for each in changes)]):
        cells = [name.ljust(widths[0]), *map(str.rjust, numbers, widths[1:])]
        line = "  ".join([*cells, verdict.replace("-", " ")]).rstrip()
        page.add(line, "", 2, _COLOURS.get(verdict, ""))


def _cells(change: Change) -> List[str]:
    means = [amount(each.mean) if each else "-" for each in (change.old, change.new)]
    ratio = "" if change.ratio is None else f"{change.ratio:.3f}"
    interval = "{:.3f} to {:.3f}".format(*change.interval) if change.interval else ""
    return [change.name, *means, ratio, interval]


def _notes(comparison: Comparison) -> List[str]:
    verdicts = {each.verdict for each in comparison.changes}
    notes = {
        NOISE: "not shown: no difference was found, and the interval leaves room for one. More "
        "repeats narrow it.",
        TOO_FEW: f"too few runs: measure each side with --repeat {ENOUGH_RUNS} or more; 5 is good.",
        FLAGGED: "flagged: runs failed the audit, so this is not judged. `hwcheck audit` says why.",
        MISSING: "missing: one side has no value.",
    }
    found = [note for verdict, note in notes.items() if verdict in verdicts]
    if any(each.verdict == DIFFERS and each.is_main for each in comparison.changes):
        found.append("differs: say which way is good with --higher-is-better or --lower-is-better.")
    return found
