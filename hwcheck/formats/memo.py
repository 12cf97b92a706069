"""A fleet's nodes share their equal findings, so each need be formatted only once."""

from hwcheck import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from hwcheck.model import Finding

_MOST_REMEMBERED = 10_000


def once_each(format_one: "Callable[[Finding], str]") -> "Callable[[Finding], str]":
    known: "dict[Finding, str]" = {}

    def remembered(finding: "Finding") -> str:
        text = known.get(finding)
        if text is None:
            text = format_one(finding)
            if len(known) < _MOST_REMEMBERED:
                known[finding] = text
        return text

    return remembered
