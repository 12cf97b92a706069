"""Reads saved reports and merges them."""

import copy
import gc
import os
import re
from itertools import islice

from hwcheck import TYPE_CHECKING, model
from hwcheck.checks import reach
from hwcheck.errors import InputError
from hwcheck.formats import validation
from hwcheck.formats.folding import natural_order
from hwcheck.formats.json_stream import Stream
from hwcheck.formats.repeats import Decoder
from hwcheck.formats.validation import Invalid, Validator, field
from hwcheck.model import MOST_NODES, NodeReport, Report
from hwcheck.text import shorten

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_TIME = re.compile(r"[12][0-9]{3}-(0[1-9]|1[0-2])-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-6][0-9]Z")
_NONE = type(None)


def merged(paths: "Sequence[str]") -> Report:
    validator, decoder = Validator(), Decoder()
    collecting = gc.isenabled()
    gc.disable()  # It would search all that has been read again and again, and find nothing.
    try:
        reports = [report for path in _files(paths) for report in _read(path, validator, decoder)]
    finally:
        if collecting:
            gc.enable()
    if not reports:
        raise InputError("name at least one report")
    return reports[0] if len(reports) == 1 else _merge(reports)


def _files(paths: "Sequence[str]") -> "Iterator[str]":
    for path in paths:
        if not os.path.isdir(path):
            yield path
            continue
        try:
            names = sorted(name for name in os.listdir(path) if name.endswith(".json"))
        except OSError as error:
            raise InputError(f"cannot read the folder {path}: {error.strerror}") from None
        if not names:
            raise InputError(f"the folder {path} holds no .json file")
        yield from (os.path.join(path, name) for name in names)


def _read(path: str, validator: Validator, decoder: Decoder) -> "Iterator[Report]":
    """A file may hold several reports, one after another."""
    try:
        with open(0 if path == "-" else path, "rb", 0, closefd=path != "-") as file:
            stream = Stream(file, decoder)
            if stream.peek() != "{":
                what = "it is empty" if not stream.peek() else "it is no JSON object"
                raise Invalid(f"{what}; reports are saved with --output FILE.json")
            while stream.peek():
                yield _report(stream, validator)
    except OSError as error:
        raise InputError(f"cannot read the report {path}: {error.strerror}") from None
    except Invalid as error:
        raise InputError(f"{path} is no valid report: {error}") from None


def _parts(stream: Stream, validator: Validator) -> "tuple[dict[str, Any], list[NodeReport]]":
    if stream.all_in_memory:
        heading = stream.value()
        _check_schema(heading)
        return heading, list(map(validator.node, field(heading, "nodes", (list,))))
    heading = {}
    nodes: "list[NodeReport]" = []
    for key in stream.members("{}"):
        if key == "nodes":
            each = (validator.node(stream.value()) for _ in stream.members("[]"))
            nodes += islice(each, MOST_NODES + 1 - len(nodes))
            if len(nodes) > MOST_NODES:
                raise Invalid(f"it has more than {MOST_NODES} nodes")
        else:
            heading[key] = stream.value()
        if key == "schema":  # Before the nodes, which another schema may shape differently.
            _check_schema(heading)
    _check_schema(heading)
    return heading, nodes


def _check_schema(heading: "Any") -> None:
    if field(heading, "schema", (int,)) != model.SCHEMA:
        raise Invalid(f"it has another schema than {model.SCHEMA}; try a newer hwcheck")


def _report(stream: Stream, validator: Validator) -> Report:
    heading, nodes = _parts(stream, validator)
    if not nodes:
        raise Invalid("it has no nodes")
    if len({node.name for node in nodes}) < len(nodes):
        raise Invalid("a node appears twice")
    made = field(heading, "time", (str, _NONE)) or "1970-01-01T00:00:00Z"
    if not all(map(_TIME.fullmatch, {node.time or made for node in nodes} | {made})):
        raise Invalid("'time' must look like 2030-01-31T12:00:00Z")
    login = field(heading, "login", (dict, _NONE))
    if login is not None:
        facts = validation.facts(field(login, "facts", (dict,)))
        login = {"name": field(login, "name", (str,)), "facts": facts}
    notes = field(heading, "notes", (list, _NONE)) or []
    if not all(type(note) is str for note in notes):
        raise Invalid("'notes' must list text")
    return Report(nodes, made, field(heading, "version", (str, _NONE)) or "unknown", login, notes)


def _merge(reports: "list[Report]") -> Report:
    """The later word on a node stands; within the same second, the worse one."""
    reports = sorted(reports, key=lambda report: report.time)
    dated = [(node.time or report.time, node) for report in reports for node in report.nodes]
    latest: "dict[str, NodeReport]" = {}
    for made, node in sorted(dated, key=lambda pair: pair[0]):
        earlier = latest.get(node.name)
        if earlier and (earlier.scope == "image") != (node.scope == "image"):
            # Apptainer and --network=host give an image the name of the node that it runs on.
            raise InputError(
                f"{shorten(node.name, 60)} is a node in one report and an image in another; "
                "merge the two kinds apart"
            )
        if earlier:
            earlier_stands = earlier.time == made and _rank(earlier) < _rank(node)
            node = _updated(node, earlier) if earlier_stands else _updated(earlier, node)
        node.time = made
        latest[node.name] = node
    nodes = [latest[name] for name in sorted(latest, key=natural_order)]
    login = next((report.login for report in reversed(reports) if report.login), None)
    return Report(nodes, min(node.time or "" for node in nodes), reports[-1].version, login)


def _rank(node: NodeReport) -> int:
    return model.WORST_FIRST.index(node.verdict)


def _updated(old: NodeReport, new: NodeReport) -> NodeReport:
    """A later check of fewer areas must not hide what the earlier one found in the others."""
    left = [area for area in old.required if area not in new.required]
    unheard = _unheard(old)
    owed = [area for area in unheard if area in left and not _answers_for(area, old, new)]
    kept = [area for area in left if area in owed or area not in unheard]
    if not kept or old.scope != new.scope:
        return new
    # With them stays all else that was required of the old check and was not required again.
    checks = {check.key: check for check in new.checks}
    for check in old.checks:
        again = checks.get(check.key)
        redone = check.area in ("reach", *new.required) or (again and again.required)
        if check.required and not redone:
            checks[check.key] = check
    owed += _unheard(new)
    silence = new.find(reach.ANSWER.id) or old.find(reach.ANSWER.id)
    if silence and owed:
        checks[silence.key] = copy.copy(silence)  # Other nodes share the original.
        checks[silence.key].evidence = dict(silence.evidence, areas=owed)
    return NodeReport(new.name, new.scope, new.facts, list(checks.values()), kept + new.required)


def _unheard(node: NodeReport) -> "list[str]":
    """The areas that were asked of a silent node, and that it has not answered for since."""
    silence = node.find(reach.ANSWER.id)
    if silence is None:
        return []
    listed = silence.evidence.get("areas")
    return [area for area in node.required if not isinstance(listed, list) or area in listed]


def _answers_for(area: str, silent: NodeReport, new: NodeReport) -> bool:
    """Whether the node has since shown that it goes without an area that was put down to it."""
    silence = silent.find(reach.ANSWER.id)
    assumed = silence is not None and silence.evidence.get("areas_assumed") is True
    own_spec = assumed and new.spec is not None
    return area == "counters" and (own_spec or "perfctr" in new.required)
