"""`hwcheck init`."""

from typing import List, Optional

from hwcheck.cli import console
from hwcheck.cli.parser import Arguments, Parser, add_timeout
from hwcheck.drafts import from_job, from_node, page
from hwcheck.errors import InputError

PARSER = Parser(
    "hwcheck init [--from-job FILE | --performance]",
    "Prints a commented spec of what works on this node, or drafts one from a job script.",
)
PARSER.add_argument("--from-job", metavar="FILE", help="a job script; it is read, never run")
PARSER.add_argument(
    "--performance", action="store_true", help="load this good node, and draft bounds from it"
)
add_timeout(PARSER.add_argument, "for each check of this node")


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
