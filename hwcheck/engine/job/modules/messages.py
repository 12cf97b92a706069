"""Reads what Lmod and Environment Modules print."""

import re
from typing import Dict, List, Optional

from hwcheck.text import shorten

UNKNOWN, CONFLICT, PREREQUISITE, OTHER = "unknown", "conflict", "prerequisite", "other"

_MAX_ENTRY = 1000
# Lmod follows LANG into German, Spanish and French.
_START = re.compile(
    r"Lmod (?:has detected the following error|hat den folgenden Fehler erkannt"
    r"|ha detectado el siguiente error|a d\S+ l'erreur suivante ):"
    r"|\(\d+\):ERROR:\d+:|Module ERROR:"
    r"|ERROR: (?=Unable to locate a modulefile|Module cannot be loaded|\S+ cannot be loaded)"
)
# The first that matches the text after the start. Its group names a module.
_KINDS = (
    (UNKNOWN, r'(?:are unknown|nicht gefunden werden|son desconocidos|sont inconnus): "([^"]+)"'),
    (UNKNOWN, r'(?:as requested|geladen werden|ha solicitado|tel que demand\S+): "([^"]+)"'),
    (UNKNOWN, r'(?:load|depends_on)_any [^:]*: "?([^"\s]+)'),
    (UNKNOWN, r"Unable to locate a modulefile for '([^']+)'"),
    (CONFLICT, r"(?:module\(s\) are loaded|geladen sind|cargado\(s\)|charg\S+\(s\) ): (\S+)"),
    (CONFLICT, r'because this module set a conflict: "([^"]+)"'),
    (CONFLICT, r"conflicts with the currently loaded module\(s\) '([^']+)'"),
    (CONFLICT, r'Might try "module unload ([^"]+)"'),
    # For two of one family, or two versions of one module, where Lmod may not swap them itself.
    (CONFLICT, r"\$ module swap (\S+)"),
    (PREREQUISITE, r"(?:must be loaded|geladen sein|cargado anteriormente|tre charg\S+ ): (\S+)"),
    (PREREQUISITE, r"(?:module\(s\) loaded|geladen werden|cargar antes|suivant\(s\) ): (\S+)"),
    (PREREQUISITE, r"depends on one of the module\(s\) '([^' ]+)"),
    (PREREQUISITE, r"must be loaded first: (\S+)"),
)
_ADVICE = r" (?:Please check|Please contact|While processing|while executing|Currently Loaded) "


class Complaint:
    """`module` is the one that is unknown, in the way, or needed first."""

    def __init__(self, kind: str, module: str, text: str) -> None:
        self.kind = kind
        self.module = module
        self.text = text


def complaint(output: str) -> Optional[Complaint]:
    # Both wrap their lines, and may colour them.
    flat = " ".join(re.sub(r"\x1b\[[\d;]*m", "", output).split())
    start = _START.search(flat)
    if not start:
        return None
    rest = flat[start.end() :].strip()
    text = shorten(re.split(_ADVICE, rest)[0])
    for kind, pattern in _KINDS:
        match = re.search(pattern, rest)
        if match:
            return Complaint(kind, match.group(1), text)
    return Complaint(OTHER, "", text)


def listing(terse: str) -> Dict[str, str]:
    """Returns each name in a terse listing, with the module that it stands for."""
    modules = {}
    for line in (line for line in terse.splitlines() if len(line) <= _MAX_ENTRY):
        match = re.fullmatch(r"([^\s(]*[^\s(:/])(?:\((.*)\))?(?: +<.*>)?", line.strip())
        if match:
            name, note = match.group(1), match.group(2) or ""
            modules[name] = note[1:] if note[:1] == "@" and note[1:] else name
    return modules


def ways_to_load(spider: str) -> List[str]:
    """Returns what Lmod's `spider NAME/VERSION` says must be loaded first; any one line will do."""
    _, _, rest = spider.partition("You will need to load all module(s)")
    paragraphs = re.split(r"\n\s*\n", rest)
    lines = paragraphs[1].splitlines() if len(paragraphs) > 1 else []
    return [" ".join(line.split()) for line in lines if line.strip()]
