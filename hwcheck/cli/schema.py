"""`hwcheck schema`."""

from typing import List

from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Parser
from hwcheck.packing import resource

PARSER = Parser(
    "hwcheck schema",
    "Prints the JSON Schema of hwcheck's reports, for programs that read them.",
    examples={"Save it": "hwcheck schema > report.schema.json"},
)


def main(words: List[str]) -> int:
    PARSER.parse(words, Arguments())
    console.write(resource("report/report.schema.json").decode())
    return 0
