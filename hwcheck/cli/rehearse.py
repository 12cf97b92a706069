"""`hwcheck rehearse`."""

from typing import List, Optional

from hwcheck import api
from hwcheck.cli import check, output
from hwcheck.cli.parser import ANY_NUMBER, VERDICT_CODES, Parser
from hwcheck.errors import InputError

PARSER = Parser(
    "hwcheck rehearse [OPTION...] -- [LAUNCHER ...] PROGRAM [ARGUMENT...]",
    "Finds out whether a job's launch line will work, without running the program. It checks the "
    "program's libraries and files, then starts a small probe in its place to test MPI, the "
    "limits, and where ranks and threads land.",
    max_operands=ANY_NUMBER,
    examples={
        "See where each rank would run": "hwcheck rehearse -- mpirun -np 4 ./solver",
        "In a job script, stop early if the real line would fail": (
            "hwcheck rehearse -- srun ./solver in.dat || exit"
        ),
    },
    exit_codes=VERDICT_CODES,
)
check.add_options(
    PARSER,
    "a spec with the job's setup, more checks, or defaults for the launch; by default "
    "$HWCHECK_SPEC",
)
PARSER.add_argument(
    "--mpi-library",
    metavar="PATH",
    help="the MPI library to try, or `none`; by default the one that the program loads",
)
output.add_options(PARSER)


class _Arguments(check.CheckArguments, output.OutputArguments):
    mpi_library: Optional[str]


def main(words: List[str]) -> int:
    end = words.index("--") if "--" in words else len(words)
    # The line's own -o and --format are not ours.
    return output.with_nagios_exit_codes(lambda _: _main(words, end), words[:end])


def _main(words: List[str], end: int) -> int:
    usage = InputError(f"put the launch line after --; usage: {PARSER.usage}")
    if end == len(words) and not {"-h", "--help", "--version"}.intersection(words[:1]):
        raise usage
    options = PARSER.parse(words, _Arguments())
    if options.operands != words[end + 1 :]:
        raise usage
    output.prepare(options)
    report = api.rehearse(options.operands, mpi_library=options.mpi_library, **options.keywords())
    return output.deliver(report, options)
