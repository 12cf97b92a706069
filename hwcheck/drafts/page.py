"""Writes a draft as TOML, with each key's own description as its comment."""

import textwrap
from typing import Any, Dict, Iterator, List, Optional

from hwcheck import areas, secrets, spec
from hwcheck.errors import Untrusted
from hwcheck.spec import toml
from hwcheck.spec.fields import ListOf, Table
from hwcheck.text import printable

_WIDTH = 100


class Draft:
    """`tables` are required. `left_out` says, for other areas, why each is commented out."""

    def __init__(self, *heading: str) -> None:
        self.heading = list(heading)
        self.secrets = secrets.known()
        self.tables: Dict[str, Any] = {}
        self.left_out: Dict[str, str] = {}
        self.notes: Dict[str, List[str]] = {}
        self.untrusted: Optional[Untrusted] = None
        self.origin: Optional[Dict[str, str]] = None

    def note(self, area: str, text: str) -> None:
        self.notes.setdefault(area, []).append(text)


def render(draft: Draft) -> str:
    lines = [line for text in draft.heading for line in _comment(draft.secrets.hide(text))]
    lines.append(f"schema = {spec.SCHEMA}")
    for area in (*areas.NAMES, "bounds"):
        if area in draft.tables or area in draft.left_out:
            lines += ["", *_area(draft, area)]
    return "\n".join(lines) + "\n"


def _area(draft: Draft, area: str) -> Iterator[str]:
    field = spec.BOUNDS if area == "bounds" else areas.ALL.table(area)
    table = field.item if isinstance(field, ListOf) else field
    head = f"[[{area}]]" if isinstance(field, ListOf) else f"[{area}]"
    keys = table.fields if isinstance(table, Table) else {}
    remarks = [field.about + ".", draft.left_out.get(area, ""), *draft.notes.get(area, [])]
    for text in remarks:
        yield from _comment(draft.secrets.hide(text))
    content = draft.secrets.hide_data(draft.tables.get(area))
    if content is None:
        yield f"# {head}"
    entries = content if isinstance(content, list) else [content or {}]
    for number, entry in enumerate(entries):
        yield from [""] if number else []
        yield from [head] if content is not None else []
        for key, value in entry.items():
            is_new = not any(key in earlier for earlier in entries[:number])
            yield from _comment(keys[key].about + ".") if is_new else []
            yield from _assignment(key, value)
    others = [key for key in keys if not any(key in entry for entry in entries)]
    if others:
        yield from _comment(f"{'Keys' if content is None else 'More keys'}: {', '.join(others)}.")


def _comment(text: str) -> List[str]:
    plain = printable(text).encode("ascii", "backslashreplace").decode()
    return textwrap.wrap(plain, _WIDTH, initial_indent="# ", subsequent_indent="# ")


def _assignment(key: str, value: Any) -> Iterator[str]:
    line = f"{key} = {toml.value(value)}"
    if isinstance(value, dict) and value:
        for name, item in value.items():
            yield from _assignment(f"{key}.{toml.key(name)}", item)
    elif isinstance(value, list) and (len(line) > _WIDTH or key == "setup"):
        yield from [f"{key} = [", *(f"    {toml.value(item)}," for item in value), "]"]
    else:
        yield line
