"""Writes docs/reference.md from the code: python3 -m docs.make_reference"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from hwcheck import spec
from hwcheck.campaign import causes as _audit_causes  # noqa: F401  Importing declares them.
from hwcheck.checks import areas
from hwcheck.spec.fields import Field, ListOf, MapOf, Table

PAGE = Path(__file__).with_name("reference.md")


def page() -> str:
    lines = [
        "# Reference: spec keys, checks and causes",
        "",
        "`python3 -m docs.make_reference` writes this page from the code.",
    ]
    checks = areas.all_checks().values()
    for area in areas.NAMES:
        own = [check for check in checks if check.id.startswith(f"{area}.")]
        lines += _section(area, areas.table(area))
        lines += _table(
            ("Check", "Proves", "Needs"),
            ((f"`{c.id}`", c.proves, ", ".join(f"`{n.id}`" for n in c.needs)) for c in own),
        )
    lines += _section("when", ListOf(spec.CONDITIONS)) + _section("waive", spec.WAIVERS)
    lines += ["", "## Causes", "", "`hwcheck explain CAUSE` gives the meaning and the fix of each."]
    causes = sorted(areas.all_causes().items())
    lines += _table(("Cause", "In short"), ((f"`{name}`", cause.title) for name, cause in causes))
    return "\n".join(lines) + "\n"


def _section(name: str, field: Field) -> list[str]:
    table = field.item if isinstance(field, ListOf) else field
    heading = f"[{name}]" if table is field else f"[[{name}]]"
    lines = ["", f"## `{heading}`", "", f"{field.about or table.about}."]
    return lines + _table(("Key", "Value", "Meaning"), _keys(table, ""))


def _keys(field: Field, prefix: str) -> Iterator[tuple[str, str, str]]:
    if isinstance(field, (ListOf, MapOf)):
        yield from _keys(field.item, prefix)
    elif isinstance(field, Table):
        for key, value in field.fields.items():
            yield f"`{prefix}{key}`", _kind(value), value.about
            yield from _keys(value, f"{prefix}{key}.")


def _kind(field: Field) -> str:
    if isinstance(field, (ListOf, MapOf)):
        return f"{'a list' if isinstance(field, ListOf) else 'a table'}, each {_kind(field.item)}"
    return field.kind


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    body = ["| " + " | ".join(map(_escaped, row)) + " |" for row in rows]
    return ["", "| " + " | ".join(header) + " |", "|" + "---|" * len(header), *body] if body else []


def _escaped(cell: str) -> str:
    return "".join(f"\\{char}" if char in "|*<" else char for char in cell)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
