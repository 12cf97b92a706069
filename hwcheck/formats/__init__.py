"""Output formats. Each is a module with `render(report, style)`, loaded when it is wanted."""

import sys

from hwcheck import TYPE_CHECKING

if TYPE_CHECKING:
    from hwcheck.model import Report

# Each format's module, and the file extensions that choose it.
FORMATS = {
    "text": ("hwcheck.formats.text", (".txt", ".log")),
    "json": ("hwcheck.formats.json_report", (".json",)),
    "ansible": ("hwcheck.formats.ansible", (".yml", ".yaml")),
}


class Style:
    """How people want it shown. Formats for programs ignore it."""

    def __init__(self, colour: bool = False, verbose: bool = False, width: int = 100) -> None:
        self.colour = colour
        self.verbose = verbose
        self.width = width


def render(report: "Report", name: str, style: "Style | None" = None) -> str:
    module, _ = FORMATS[name]
    __import__(module)
    text: str = sys.modules[module].render(report, style or Style())
    return text


def by_extension() -> "dict[str, str]":
    return {
        extension: name for name, (_, extensions) in FORMATS.items() for extension in extensions
    }
