"""Compiles the regular expressions that users write.

^ and $ match at each line. A bad pattern raises re.error, OverflowError or RecursionError.
"""

import os
import re
import warnings
from typing import AnyStr, Match, Pattern

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "blank": r"\x20\t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": r"\x20-~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\x20\t-\r",
    "upper": "A-Z",
    "xdigit": "0-9A-Fa-f",
}
_CLASS = rf"\[:({'|'.join(_CLASSES)}):\]"
_ESCAPE_OR_SET = rf"(?s)\\.|\[\^?\]?(?:{_CLASS}|\\.|[^\]\\])*"


def spelled_out(pattern: str) -> str:
    """Replaces grep's classes, as in [[:digit:]], which Python would take for single letters."""

    def in_set(match: Match[str]) -> str:
        text = match.group()
        return text[0] + re.sub(
            rf"\\.|{_CLASS}", lambda part: _CLASSES.get(part.group(1), part.group()), text[1:]
        )

    return re.sub(_ESCAPE_OR_SET, in_set, pattern)


def with_word_edges(pattern: str) -> str:
    r"""Returns grep's reading of \< and \>, which to Python are the plain signs."""
    edges = (r"\<", r"\>")
    return re.sub(_ESCAPE_OR_SET, lambda m: r"(?:\b)" if m.group() in edges else m.group(), pattern)


def for_text(pattern: str) -> Pattern[str]:
    return _compiled(spelled_out(pattern))


def for_bytes(pattern: str) -> Pattern[bytes]:
    return _compiled(os.fsencode(spelled_out(pattern)))


def _compiled(pattern: AnyStr) -> Pattern[AnyStr]:
    with warnings.catch_warnings():
        # That a later Python may read [[] otherwise is nothing for a report.
        warnings.simplefilter("ignore", FutureWarning)
        return re.compile(pattern, re.MULTILINE)
