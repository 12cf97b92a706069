"""The report as JSON, in the shape that report.schema.json gives."""

import json

from hwcheck import TYPE_CHECKING
from hwcheck.formats.memo import once_each

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hwcheck.formats import Style
    from hwcheck.model import Report


def pieces(report: "Report", style: "Style") -> "Iterator[str]":
    """One node is indented. A fleet has a line for each check, which is far quicker to write."""
    if len(report.nodes) < 2:
        yield json.dumps(report.to_json(), indent=1) + "\n"
        return
    encoded = once_each(lambda check: json.dumps(check.to_json()))
    yield json.dumps(report.heading())[:-1] + ', "nodes": ['
    for number, node in enumerate(report.nodes):
        heading = json.dumps(node.heading())[:-1]
        checks = ",\n  ".join(map(encoded, node.checks))
        yield f'{"," if number else ""}\n {heading}, "checks": [\n  {checks}]}}'
    yield "]}\n"
