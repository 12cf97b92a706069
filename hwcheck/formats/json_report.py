"""The report as JSON, in the shape that report.schema.json gives."""

import json

from hwcheck import TYPE_CHECKING

if TYPE_CHECKING:
    from hwcheck.formats import Style
    from hwcheck.model import Report


def render(report: "Report", style: "Style") -> str:
    return json.dumps(report.to_json(), indent=1) + "\n"
