"""Writes the tables of docs/evidence.md from the results that tests recorded (see tests/ledger.py).

python3 -m docs.make_faults [FOLDER [SECTION...]]

A section that is not named, or has no results in the folder, stays as it is. With no folder, new
checks are added as not recorded.
"""

import re
import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from hwcheck import areas
from hwcheck.campaign import catalogue
from tests import ledger
from tests.faults.rows import LEFT_OUT, STAGED

PAGE = Path(__file__).with_name("evidence.md")
SECTIONS = ("matrix", "soak", "checks")
_SEEN = {"pass": "pass", "warn": "fault", "fail": "fault", "absent": "absent"}
_NOT_RECORDED = ["not recorded", *[""] * (len(ledger.KINDS) - 1)]

Entry = dict[str, Any]


def matrix(entries: list[Entry], old: str) -> str:
    results = defaultdict(list)
    for entry in entries:
        if "fault" in entry:
            results[entry["fault"]].append(entry)
    missing = [key for key in STAGED if key not in results]
    if missing:
        if results:
            print(f"The matrix stays as it is: {', '.join(missing)} did not run", file=sys.stderr)
        return old
    # Of a staging that ran twice, the worse result stands.
    shown = {key: min(results[key], key=lambda run: _is_right(key, run)) for key in STAGED}
    lines = [
        (key, row.fault, row.how, run["kind"], run["verdict"], _first(key, run))
        for (key, row), run in zip(STAGED.items(), shown.values(), strict=True)
    ]
    return "\n\n".join(
        [
            _tally(shown),
            _table(("Row", "Fault", "Staged as", "Ran on", "Verdict", "First cause"), lines),
            "### Left out",
            _table(("Row", "Fault", "Why"), [(key, *why) for key, why in LEFT_OUT.items()]),
        ]
    )


def _is_right(key: str, run: Entry) -> bool:
    return run["first"] == STAGED[key].cause and run["verdict"] != "ready"


def _first(key: str, run: Entry) -> str:
    expected = STAGED[key].cause
    return f"`{expected}`" if run["first"] == expected else f"**{run['first']}, not {expected}**"


def _tally(shown: dict[str, Entry]) -> str:
    rows = defaultdict(list)
    for key, run in shown.items():
        rows[key[:3]].append((key, run))
    right = sum(all(_is_right(*staging) for staging in own) for own in rows.values())
    ready = sum(any(run["verdict"] == "ready" for _, run in own) for own in rows.values())
    best = Counter(min(ledger.KINDS.index(run["kind"]) for _, run in own) for own in rows.values())
    counts = [
        ("All", len(rows) + len(LEFT_OUT)),
        ("Left out", len(LEFT_OUT)),
        ("Staged", len(rows)),
        ("**The right cause comes first, in every staging of the row**", f"**{right}**"),
        ("Ends in `ready`", ready),
        *((f"Most real staging: {kind}", best[n]) for n, kind in enumerate(ledger.KINDS)),
    ]
    return _table(("Rows", "Number"), counts)


def soak(entries: list[Entry], old: str) -> str:
    runs = [entry["soak"] for entry in entries if "soak" in entry]
    header = ("Checks in one boot", "False alarms", "Findings in each", "The load's share of CPU")
    rows = [(r["runs"], r["alarms"], r["findings"], f"{r['load']}%") for r in runs]
    return _table(header, rows) if rows else old


def checks(entries: list[Entry], old: str) -> str:
    seen = defaultdict(set)
    for entry in entries:
        if "check" in entry and entry["passed"] and _conclusion(entry):
            seen[entry["check"], entry["kind"]].add(_conclusion(entry))
    known = {
        name: [cell.strip() for cell in cells.split("|")]
        for name, cells in re.findall(r"^\| `([^`]+)` \|(.*)\|$", old, re.MULTILINE)
    }

    def cells(name: str) -> list[str]:
        if not seen:
            return known.get(name, _NOT_RECORDED)
        found = [
            ", ".join(sorted(seen.get((name, kind), ()), reverse=True)) for kind in ledger.KINDS
        ]
        return found if any(found) else _NOT_RECORDED

    header = ("Check", *(kind[0].upper() + kind[1:] for kind in ledger.KINDS))
    return _table(header, [(f"`{name}`", *cells(name)) for name in check_ids()])


def _conclusion(entry: Entry) -> str:
    """Empty if the check did not run. A fault on the way to a node leaves that node unknown."""
    if entry["check"].startswith("reach.") and entry["status"] == "unknown":
        return "fault"
    return _SEEN.get(entry["status"], "")


def check_ids() -> list[str]:
    names, in_order = (
        sorted(catalogue.CHECKS),
        (*areas.NAMES, "reach", "fleet", "promises", "audit"),
    )
    return [name for area in in_order for name in names if name.startswith(f"{area}.")]


def _table(header: tuple[str, ...], rows: list[tuple[Any, ...]]) -> str:
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in (header, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def page(text: str, folder: str | None = None, sections: tuple[str, ...] = SECTIONS) -> str:
    """The page, with what stands between each section's two marks written anew."""
    tests = ledger.read(folder) if folder else ()
    entries = [{**entry, "passed": passed} for own, passed in tests for entry in own]
    if folder and not entries:
        sys.exit(f"{folder} holds no results: run the tests with HWCHECK_RESULTS={folder}")
    for name, write in zip(SECTIONS, (matrix, soak, checks), strict=True):
        before, start, rest = text.partition(f"<!-- {name} -->\n\n")
        old, end, after = rest.partition(f"\n\n<!-- end of {name} -->")
        text = before + start + write(entries if name in sections else [], old) + end + after
    return text


if __name__ == "__main__":
    folder, *named = sys.argv[1:] or [None]
    if not set(named) <= set(SECTIONS):
        sys.exit(f"The sections are {', '.join(SECTIONS)}")
    text = page(PAGE.read_text(encoding="utf-8"), folder, tuple(named) or SECTIONS)
    PAGE.write_text(text, encoding="utf-8")
