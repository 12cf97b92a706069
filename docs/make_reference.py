"""Writes what is derived from the code: source tests/tools.sh; python -m docs.make_reference

That is docs/reference.md, the tables of variables in docs/roles.md, and galaxy.yml's version.
"""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from hwcheck import __version__, areas, spec
from hwcheck.campaign import catalogue
from hwcheck.spec.fields import Field, ListOf, MapOf, Table

CHECKOUT = Path(__file__).resolve().parents[1]
_VARIABLES = ("Variable", "Default", "Meaning")
_ROLE_SECTION = re.compile(r"^## (\w+)\n(?:(?!## ).*\n)*", re.MULTILINE)
_VARIABLE_TABLE = re.compile(r"\n\| Variable \| Default \| Meaning \|\n(?:\|.*\n)*")
_GUIDE = """\
# Reference: spec keys, checks and causes

Use this page to look up a key of a [spec](spec.md), or a name that you saw in a report.
[Concepts](concepts.md) explains the terms. The page is [generated](extending.md#generated-files)
from the code.

- **To write a spec,** find the area below. Its heading is the table to put in the spec, and its
  keys follow. A heading in double brackets, such as `[[files]]`, may be given many times.
  [`[[bounds]]`](#bounds), [`[[when]]`](#when) and [`[[waive]]`](#waive) apply to any area.
- **To look up a check,** such as `counters.access`, go to the area before the dot. "Needs" lists
  the checks that must work before it is tried.
- **To look up a cause,** such as `paranoid`, see [Causes](#causes), or run
  `hwcheck explain paranoid`.
"""


def generated() -> dict[Path, str]:
    """What each file should hold."""
    roles, galaxy = CHECKOUT / "docs/roles.md", CHECKOUT / "galaxy.yml"
    return {
        CHECKOUT / "docs/reference.md": _reference(),
        roles: _ROLE_SECTION.sub(_with_variables, roles.read_text("utf-8")),
        galaxy: re.sub(r"(?m)^version: .*", f"version: {__version__}", galaxy.read_text("utf-8")),
    }


def _reference() -> str:
    lines = _GUIDE.splitlines()
    lines += _table(
        ("Area", "What it covers"),
        ((f"[`{area}`](#{area})", _about(areas.ALL.table(area))) for area in areas.NAMES),
    )
    checks = catalogue.CHECKS.values()
    for area in areas.NAMES:
        own = [check for check in checks if check.id.startswith(f"{area}.")]
        lines += _section(area, areas.ALL.table(area))
        lines += _table(
            ("Check", "What it proves", "Needs"),
            ((f"`{c.id}`", c.proves, ", ".join(f"`{n.id}`" for n in c.needs)) for c in own),
        )
    lines += _section("bounds", spec.BOUNDS)
    lines += _section("when", ListOf(spec.CONDITIONS)) + _section("waive", spec.WAIVERS)
    lines += ["", "## Causes", "", "`hwcheck explain CAUSE` gives the meaning and the fix of each."]
    causes = sorted(catalogue.CAUSES.items())
    lines += _table(("Cause", "In short"), ((f"`{name}`", cause.title) for name, cause in causes))
    return "\n".join(lines) + "\n"


def _section(name: str, field: Field) -> list[str]:
    table = field.item if isinstance(field, ListOf) else field
    heading = f"[{name}]" if table is field else f"[[{name}]]"
    lines = ["", f"## `{heading}`", "", f"{_about(field)}."]
    return lines + _table(("Key", "Value", "Meaning"), _keys(table, ""))


def _about(field: Field) -> str:
    return field.about or (field.item.about if isinstance(field, ListOf) else "")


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


def _with_variables(section: re.Match[str]) -> str:
    """A role's section keeps its prose, and ends in the table of its variables."""
    meta = CHECKOUT / "roles" / section[1] / "meta"
    entries = yaml.safe_load((meta / "argument_specs.yml").read_bytes())["argument_specs"]
    limits = meta / "limits.yml"
    known = (yaml.safe_load(limits.read_bytes()) if limits.exists() else None) or {}
    table = _table(_VARIABLES, _variables(entries["main"].get("options", {}), known, ""))
    prose = _VARIABLE_TABLE.sub("", section[0]).rstrip("\n")
    is_last = section.end() == len(section.string)
    return "\n".join([prose, *table]) + ("\n" if is_last else "\n\n")


def _variables(
    options: dict[str, Any], limits: dict[str, Any], parent: str
) -> Iterator[tuple[str, str, str]]:
    for name, option in options.items():
        said = option["description"]
        meaning = [said] if isinstance(said, str) else list(said)
        if "choices" in option:
            meaning.append(f"One of {', '.join(map(_literal, option['choices']))}.")
        if "range" in limits.get(parent + name, {}):
            meaning.append("From {:,} to {:,}.".format(*limits[parent + name]["range"]))
        yield f"{'↳ ' if parent else ''}`{name}`", _default(option), " ".join(meaning)
        yield from _variables(option.get("options", {}), limits, f"{parent}{name}.")


def _default(option: dict[str, Any]) -> str:
    if option.get("required"):
        return "needed"
    return "unset" if option.get("default") in (None, "") else _literal(option["default"])


def _literal(value: object) -> str:
    """As one would write it in an inventory."""
    return f"`{yaml.safe_dump([value], default_flow_style=True, width=10_000).strip()[1:-1]}`"


def _table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> list[str]:
    body = ["| " + " | ".join(map(_escaped, row)) + " |" for row in rows]
    return ["", "| " + " | ".join(header) + " |", "|" + "---|" * len(header), *body] if body else []


def _escaped(cell: str) -> str:
    return "".join(f"\\{char}" if char in "|*<" else char for char in cell)


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")
