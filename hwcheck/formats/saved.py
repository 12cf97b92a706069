"""Reads saved reports and merges them."""

import gc
import os
import re

from hwcheck import TYPE_CHECKING, model
from hwcheck.errors import InputError
from hwcheck.formats import validation
from hwcheck.formats.folding import natural_order
from hwcheck.formats.json_stream import Stream
from hwcheck.formats.validation import Invalid, Validator, field
from hwcheck.model import NodeReport, Report
from hwcheck.text import shorten

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_TIME = re.compile(r"[12][0-9]{3}-(0[1-9]|1[0-2])-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-6][0-9]Z")
_NONE = type(None)


def merged(paths: "Sequence[str]") -> Report:
    validator = Validator()
    collecting = gc.isenabled()
    gc.disable()  # It would search all that has been read again and again, and find nothing.
    try:
        reports = [report for path in _files(paths) for report in _read(path, validator)]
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


def _read(path: str, validator: Validator) -> "Iterator[Report]":
    """A file may hold several reports, one after another."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            stream = Stream(file)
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
    heading, nodes = {}, []
    for key in stream.members("{}"):
        if key == "nodes":
            nodes += [validator.node(stream.value()) for _ in stream.members("[]")]
        else:
            heading[str(key)] = stream.value()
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
    notes = map(str, field(heading, "notes", (list, _NONE)) or [])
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
    kept = [area for area in old.required if area not in new.required]
    if not kept or old.scope != new.scope:
        return new
    # With them stays all else that was required of the old check and was not required again.
    checks = {check.key: check for check in new.checks}
    for check in old.checks:
        again = checks.get(check.key)
        if check.required and check.area not in new.required and not (again and again.required):
            checks[check.key] = check
    return NodeReport(new.name, new.scope, new.facts, list(checks.values()), kept + new.required)
