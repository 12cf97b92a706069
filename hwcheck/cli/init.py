"""`hwcheck init`."""

from typing import List, Optional

from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Parser, add_timeout
from hwcheck.drafts import from_job, from_node, page
from hwcheck.errors import InputError

PARSER = Parser(
    "hwcheck init [--from-job FILE | --performance]",
    "Prints a first spec for you to edit. A spec is a TOML file that says what a job needs; "
    "`hwcheck --spec FILE` checks a node against it.",
    examples={
        "Require what works on this node": "hwcheck init > node.toml",
        "Require what a job script uses": "hwcheck init --from-job job.sh > job.toml",
    },
)
PARSER.add_argument(
    "--from-job", metavar="FILE", help="draft it from this job script, which is read and never run"
)
PARSER.add_argument(
    "--performance",
    action="store_true",
    help="benchmark this node, and draft bounds that others like it must meet",
)
add_timeout(PARSER.add_argument, "the time limit for each check of this node")


class _Arguments(Arguments):
    from_job: Optional[str]
    performance: bool
    timeout: float


def main(words: List[str]) -> int:
    options = PARSER.parse(words, _Arguments())
    path = options.from_job
    if path and options.performance:
        raise InputError("--from-job and --performance cannot be combined")
    if path:
        draft = from_job.draft_of_file(path)
    else:
        draft = from_node.draft(options.timeout, options.performance)
    console.write(page.render(draft))
    if not path and not {"counters", "perfctr"} & set(draft.tables):
        console.complain("counters are not proven here, so this spec does not require them")
    if options.performance and "bounds" not in draft.tables:
        console.complain("no bounds were drafted: the spec says why above [performance]")
        return 1
    return 0 if draft.tables else 1
