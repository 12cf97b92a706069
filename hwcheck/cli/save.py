"""`hwcheck save`."""

import json
from collections import Counter
from typing import List, Optional

from hwcheck import areas
from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Parser
from hwcheck.drafts import every_proof
from hwcheck.engine import inspection
from hwcheck.engine.runner import Request
from hwcheck.errors import InputError
from hwcheck.node import LiveNode, snapshot_writer
from hwcheck.node.snapshot import Snapshot
from hwcheck.report import anonymous
from hwcheck.text import counted, printable

_ARCHIVES = (".tar.gz", ".tgz")
_PROOFS = "hwcheck-proofs.json"
_PROOF_SECONDS = 900

PARSER = Parser(
    "hwcheck save [--proofs] -o FILE.tar.gz|FOLDER",
    "Saves the parts of /proc and /sys that the checks read, for a bug report or for `hwcheck "
    "--sysroot`. It leaves out the host's name, users, processes, addresses and serial numbers. "
    "Run it as the user, and in the job, that has the problem.",
    examples={"Save what a bug report needs": "hwcheck save --proofs -o node.tar.gz"},
)
PARSER.add_argument("-o", "--output", metavar="PATH", help="an archive to write, or a new folder")
PARSER.add_argument(
    "--proofs",
    action="store_true",
    help="also run every check of counters, PAPI, energy and uncore, and save what they measured",
)


class _Arguments(Arguments):
    output: Optional[str]
    proofs: bool


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    path = options.output
    if not path:
        raise InputError(f"say where to write it: {PARSER.usage}")
    is_archive = path.lower().endswith(_ARCHIVES)
    if options.proofs and not is_archive:
        raise InputError("--proofs writes an archive: give a name that ends in .tar.gz")
    if is_archive:
        console.check_writable(path)
    node = LiveNode()
    snapshot = Snapshot(node)
    if options.proofs:
        snapshot.files[f"/{_PROOFS}"] = _prove(node)
    if is_archive:
        console.save(path, snapshot_writer.as_archive(snapshot))
        use = f"Unpacked, it is read by: hwcheck --sysroot {snapshot_writer.TOP_FOLDER}"
    else:
        snapshot_writer.write_folder(snapshot, path)
        use = "hwcheck --sysroot reads it."
    console.write(f"Saved {counted(len(snapshot.files), 'file')} in {printable(path)}. {use}\n")
    return 0


def _prove(node: LiveNode) -> bytes:
    """Runs every proof, prints a tally, and returns the results as JSON."""
    request = Request(every_proof.spec_for(node), thorough=True, timeout=_PROOF_SECONDS)
    report = inspection.inspect(areas.ALL, request, node)
    tally = Counter(check.status for check in report.checks).most_common()
    statuses = ", ".join(f"{number} {status}" for status, number in tally)
    console.write(f"Ran {counted(len(report.checks), 'check')} for {_PROOFS}: {statuses}.\n")
    return json.dumps(anonymous.results(report), indent=1).encode() + b"\n"
