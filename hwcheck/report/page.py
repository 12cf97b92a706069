"""Lays out lines for a terminal. All text passes through `printable` here."""

from typing import Any, Dict, Iterable, List, NamedTuple, Tuple

from hwcheck import areas, model
from hwcheck.text import printable

RED, GREEN, YELLOW, BOLD, DIM = "1;31", "1;32", "1;33", "1", "2"
COLOURS = {
    model.READY: GREEN,
    model.SOFTWARE_READY: GREEN,
    model.NOT_READY: RED,
    model.UNKNOWN: YELLOW,
    model.PASS: GREEN,
    model.FAIL: RED,
    model.ABSENT: RED,
    model.WARN: YELLOW,
}


class Style(NamedTuple):
    """How people want it shown. Formats for programs ignore it."""

    colour: bool = False
    verbose: bool = False
    width: int = 100


class Page:
    def __init__(self, style: Style) -> None:
        self.style = style
        self._lines: List[str] = []

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

    def gap(self) -> None:
        if self._lines and self._lines[-1]:
            self._lines.append("")

    def add(self, label: str, text: str, indent: int = 0, colour: str = "", hang: int = 0) -> None:
        """Adds a label, then text that wraps under itself, or at `hang` if the label is long."""
        label = printable(label)
        painted = f"\033[{colour}m{label}\033[0m" if colour and self.style.colour else label
        line, column = " " * indent + painted, indent + len(label)
        margin = min(column + bool(label), hang or 30)
        fresh = not label
        for word in printable(text).split(" "):
            if column + 1 + len(word) > self.style.width and column > margin:
                self._lines.append(line.rstrip())
                line, column, fresh = " " * margin, margin, True
            piece = word if fresh else " " + word
            line, column, fresh = line + piece, column + len(piece), False
        self._lines.append(line.rstrip())

    def add_fix(self, fix: Dict[str, Any], indent: int) -> None:
        for label, text in fix_lines(fix):
            self.add(label.ljust(9), text, indent, DIM)


def cause_title(cause: str) -> str:
    """Returns the title, or "" for a cause that only a later release knows."""
    known = areas.ALL.cause(cause)
    return known.title if known else ""


def label_before_summary(check: model.Finding) -> str:
    """Returns the check's label, less its subject if the summary begins with that."""
    is_repeated = check.subject and check.summary.startswith(
        (f"{check.subject} ", f"{check.subject}: ")
    )
    return check.id if is_repeated else check.label


def fix_lines(fix: Dict[str, Any]) -> List[Tuple[str, str]]:
    variables = ", ".join(f"{name}: {_yaml(value)}" for name, value in fix["ansible"].items())
    parts = (("You:", fix["user"]), ("Admin:", fix["admin"]), ("Playbook:", variables))
    return [(label, text) for label, text in parts if text]


def without_repeats(fixes: Iterable[Dict[str, object]]) -> List[Dict[str, object]]:
    """Returns each fix, less the parts that an earlier one has said."""
    said: List[object] = []
    rest = []
    for fix in fixes:
        rest.append({who: type(what)() if what in said else what for who, what in fix.items()})
        said += fix.values()
    return [fix for fix in rest if any(fix.values())]


def _yaml(value: Any) -> str:
    if isinstance(value, list):
        return "[" + ", ".join(map(_yaml, value)) + "]"
    return str(value).lower() if isinstance(value, bool) else str(value)
