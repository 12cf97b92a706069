"""The area `job`: the shell, setup lines and folder that every other check runs in."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.context import Area, Check
from hwcheck.checks.outcome import Cause, Fix
from hwcheck.spec.fields import Integer, ListOf, Table, Text

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hwcheck.checks.context import Context
    from hwcheck.model import Finding

SHELL = Check("job.shell", "The job's shell starts, as the job's user")
SETUP = Check("job.setup", "A setup line runs to its end and succeeds")
ENTER = Check("job.enter", "hwcheck's own Python starts in the resulting environment")
WORKDIR = Check("job.workdir", "The job's folder can be entered")

SHELL_FAILED = Cause(
    "shell-failed",
    "the job's shell does not start",
    "The shell is missing, or a start-up file such as ~/.bash_profile ends it, hangs, or "
    "replaces it with another program.",
    Fix(user="Correct [job] shell, or let the start-up file act only in interactive shells."),
)
SETUP_FAILED = Cause(
    "setup-failed",
    "a setup line fails",
    "A line of [job] setup returned an error, ended the shell or hung. A batch job would do the "
    "same.",
    Fix(user="Run the line by hand in the job's shell, and mend it."),
)
CHECKER_CANNOT_START = Cause(
    "checker-cannot-start",
    "hwcheck's Python does not start in the job's environment",
    "The checks run in a Python started from the job's shell, so that they have the job's limits "
    "and library paths. LD_LIBRARY_PATH or LD_PRELOAD can keep that Python from starting.",
    Fix(user="Name a Python 3.6 or later that starts there: --python PATH."),
)
WORKDIR_MISSING = Cause(
    "workdir-missing",
    "the job's folder cannot be entered",
    "[job] workdir does not exist on this node, or is closed to the job's user. Compute nodes "
    "often mount fewer file systems than login nodes.",
    Fix(user="Create the folder, or choose one that the compute nodes mount."),
)


def shell_words(shell: str) -> "list[str]":
    import shlex

    return shlex.split(shell)


def check(context: "Context") -> "Iterator[Finding]":
    """The findings of this area are made on the way into the job: see `enter`."""
    yield from ()


AREA = Area(
    check,
    Table(
        {
            "shell": Text("The shell and its options; by default bash, else sh", parse=shell_words),
            "setup": ListOf(Text(), "Lines that the job runs before its program"),
            "workdir": Text("Where relative paths start; by default the caller's folder"),
            "ranks": Integer("How many ranks the job has", least=1),
        },
        "The job's environment. Every other check runs in it",
    ),
)
