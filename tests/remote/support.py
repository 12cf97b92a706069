"""Shared by the tests that reach nodes."""

import json

import jsonschema

from tests import ledger
from tests.support import REPORT_SCHEMA

# Holds on any machine, with or without counters, unless BROKEN is set.
SPEC = "job.setup = ['test -z \"$BROKEN\"']\n"


class Fleet:
    """A JSON report, held against the schema. `ends` has each node's verdict and causes."""

    def __init__(self, result, status=None, logs_in=False):
        assert result.stdout, result.stderr
        assert "Traceback" not in result.stderr
        self.report = json.loads(result.stdout)
        jsonschema.Draft7Validator(REPORT_SCHEMA).validate(self.report)
        ledger.note_report(self.report)
        ledger.note_reached(self.report, logs_in)
        by_verdict = {"not-ready": 1, "unknown": 3}.get(self.report["verdict"], 0)
        assert result.returncode == (by_verdict if status is None else status)
        self.nodes = {node["name"]: node for node in self.report["nodes"]}
        self.ends = {name: _end(node) for name, node in self.nodes.items()}

    def check(self, name, check_id):
        return next(check for check in self.nodes[name]["checks"] if check["id"] == check_id)


def _end(node):
    causes = {check["cause"] for check in node["checks"] if check["required"] and "cause" in check}
    return " ".join([node["verdict"], *sorted(causes)])
