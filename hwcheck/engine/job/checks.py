"""The checks on the way into the job, and their causes."""

from hwcheck.engine.context import Check
from hwcheck.engine.outcome import Cause, Fix

JOB = "job"  # The name of their table in a spec, and of their area in a report.

SHELL = Check("job.shell", "The job's shell starts, as the job's user")
SETUP = Check("job.setup", "A setup line runs to its end and succeeds")
ENTER = Check("job.enter", "hwcheck's own Python starts once the setup lines have run")
FOLLOWED = Check(
    "job.followed", "hwcheck could follow every part of the job script that affects a launch"
)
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
    "A line of [job] setup returned an error. A batch job would go on without what that line was "
    "to set up.",
    Fix(user="Run the line by hand in the job's shell, and mend it."),
)
SETUP_EXITS = Cause(
    "setup-exits",
    "a setup line ends the shell",
    "It calls `exit` or `exec`, or fails under `set -e`. The job would end there, perhaps with "
    "status 0, and never start its program.",
    Fix(user="A script that is sourced must end with `return`, never with `exit` or `exec`."),
)
SETUP_HANGS = Cause(
    "setup-hangs",
    "a setup line does not return",
    "It waits for a server, a lock, a dead mount or a terminal, or it runs the job's real work. "
    "The shell's start and the setup lines may take half of --timeout together.",
    Fix(user="Mend or remove the line. If it is only slow, raise --timeout."),
)
SETUP_COMPLAINS = Cause(
    "setup-complains",
    "a setup line reports an error but goes on",
    "A sourced script returns the status of its last command, whatever failed before that. Part "
    "of the environment may be missing.",
    Fix(user="Run the line by hand. Require what it should set up in [env] or [modules]."),
)
WRONG_SHELL = Cause(
    "wrong-shell",
    "a setup line is written for another shell",
    "csh and the Bourne shells cannot read each other's scripts, and sh, which is dash on Debian "
    "and Ubuntu, lacks bash's `source`, `[[` and arrays.",
    Fix(user="Change [job] shell and the job script's #! line, or source this shell's script."),
)
NOUNSET = Cause(
    "nounset",
    "a setup line reads a variable that is not set",
    "Under `set -u`, and always in csh, that is an error. Many scripts that set software up, such "
    "as OpenFOAM's etc/bashrc and conda's, were not written for it.",
    Fix(user="Put `set +u` before the line and `set -u` after it."),
)
CHECKER_CANNOT_START = Cause(
    "checker-cannot-start",
    "hwcheck's Python does not start in the job's environment",
    "The checks run in a Python started from the job's shell, so that they have the job's limits "
    "and library paths. LD_LIBRARY_PATH or LD_PRELOAD can keep that Python from starting.",
    Fix(user="Name a Python 3.6 or later that starts there: --python PATH."),
)
NOT_FOLLOWED = Cause(
    "not-followed",
    "hwcheck could not follow a part of the job script",
    "Only running it would tell what it does, and hwcheck runs neither a job's programs nor its "
    "side effects. The job may well work, but that is not proven.",
    Fix(
        user="Put `hwcheck rehearse --` and the launch line into the job script, before the real "
        "line. Or complete the draft by hand, and take the entry out of [job] not_followed."
    ),
)
NO_SHELL_HOOK = Cause(
    "no-shell-hook",
    "an environment is activated in a shell that lacks the tool's hook",
    "conda, mamba and Spack change the environment through a shell function. ~/.bashrc defines it "
    "for a terminal, but a batch job's shell does not read that file, or leaves it early.",
    Fix(user="Source the tool's conda.sh or setup-env.sh in the job script, before that line."),
)
WORKDIR_MISSING = Cause(
    "workdir-missing",
    "the job's folder cannot be entered",
    "[job] workdir does not exist on this node, or is closed to the job's user. Compute nodes "
    "often mount fewer file systems than login nodes.",
    Fix(user="Create the folder, or choose one that the compute nodes mount."),
)
