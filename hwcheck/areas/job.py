"""The area `job`: the shell, setup lines and folder that every other check runs in.

Only its table is here. The engine makes its findings on the way into the job.
"""

from typing import Any, Mapping

from hwcheck.engine.area import Area, Caller
from hwcheck.engine.job.checks import JOB
from hwcheck.engine.job.shells import shell_words
from hwcheck.spec.fields import Integer, ListOf, Table, Text


def _as_asked(tables: Mapping[str, Any], caller: Caller) -> Any:
    """Returns the table without `ranks`, which bears only on the files."""
    return {key: value for key, value in tables.get(JOB, {}).items() if key != "ranks"}


AREA = Area(
    JOB,
    lambda context: (),
    Table(
        {
            "shell": Text("The shell and its options; by default bash, else sh", parse=shell_words),
            "setup": ListOf(Text(), "Lines that the job runs before its program"),
            "workdir": Text("Where relative paths start; by default the caller's folder"),
            "ranks": Integer("How many ranks the job has", minimum=1),
            "cpus": Integer(
                "How many CPUs the job asks for. Where there are fewer, a launch from its script "
                "is not started",
                1,
            ),
            "unsure": ListOf(
                Integer(minimum=1),
                "The numbers of setup lines that depend on a step which hwcheck does not run. If "
                "one fails, it is `unknown`",
            ),
            "not_followed": ListOf(
                Text(),
                "The parts of a job script that `init --from-job` could not follow. Each is "
                "reported as `unknown`",
            ),
        },
        "The job's environment. Every other check runs in it",
    ),
    harmless_keys=("ranks", "cpus", "not_followed"),
    as_asked=_as_asked,
)
