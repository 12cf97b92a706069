"""`hwcheck completion`."""

from typing import List

from hwcheck.cli import candidates, console
from hwcheck.cli.parser import ANY_NUMBER, Arguments, Parser
from hwcheck.cli.shell_scripts import SCRIPTS
from hwcheck.errors import InputError

PARSER = Parser(
    f"hwcheck completion {'|'.join(SCRIPTS)}",
    "Prints a script that makes the Tab key complete hwcheck's commands, options, areas, formats "
    "and causes. Its first lines say how to load it.",
    ANY_NUMBER,
    examples={"Write the script for bash": "hwcheck completion bash > hwcheck.bash"},
)
PARSER.add_argument(
    "--words",
    action="store_true",
    help="used by the scripts: list the completions of the last word after --",
)


class _Arguments(Arguments):
    words: bool


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    operands = options.operands
    if options.words:
        kind, offered = candidates.complete(operands or [""])
        lines = (f"{word}\t{about}" if about else word for word, about in offered.items())
        console.write("\n".join([kind, *lines]) + "\n")
    elif len(operands) == 1 and operands[0] in SCRIPTS:
        console.write(SCRIPTS[operands[0]])
    else:
        raise InputError(f"say which shell: {PARSER.usage}")
    return 0
