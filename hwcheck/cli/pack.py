"""`hwcheck pack`."""

from typing import Dict, List, Optional

from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Parser
from hwcheck.errors import InputError
from hwcheck.packing import archive, toml_parser

PARSER = Parser(
    "hwcheck pack -o FILE",
    "Writes hwcheck as a single file that you can copy to a cluster. It needs only Python 3.6 or "
    "later there. Run it as ./FILE or python3 FILE.",
    examples={"Write the file": "hwcheck pack -o hwcheck.run"},
)
PARSER.add_argument("-o", "--output", metavar="FILE", help="the file to write")


class _Arguments(Arguments):
    output: Optional[str]


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    if not options.output:
        raise InputError(f"say where to write it: {PARSER.usage}")
    console.check_writable(options.output)
    extra = {} if archive.is_packed() else _toml_parser()
    console.save(options.output, archive.single_file(extra), executable=True)
    return 0


def _toml_parser() -> Dict[str, bytes]:
    try:
        return toml_parser.files()
    except toml_parser.Unavailable as error:
        console.complain(
            f"warning: pip could not fetch {toml_parser.REQUIREMENT} ({error}), so this file "
            "reads specs only on Python 3.11 and later. To mend that offline, put the wheel at "
            f"{toml_parser.cache_path()} and pack again."
        )
        return {}
