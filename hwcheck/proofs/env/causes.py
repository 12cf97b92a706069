"""What can be wrong with the job's variables, folders and programs."""

from hwcheck.engine.outcome import Cause, Fix

ENV_MISSING = Cause(
    "env-missing",
    "a variable that the job needs is not set",
    "It is unset, empty or not exported once the job's setup has run.",
    Fix(user="Export it in [job] setup and in the job script."),
)
ENV_UNWANTED = Cause(
    "env-unwanted",
    "a variable is set that must not be",
    "The spec lists it under `unset`. A job inherits variables from the shell that submits it.",
    Fix(user="Unset it in [job] setup and in the job script."),
)
ENV_WRONG = Cause(
    "env-wrong",
    "a variable has the wrong value",
    "Once the job's setup has run, it does not equal or match what the spec asks for.",
    Fix(user="Export the right value after the line that sets it."),
)
FOLDER_MISSING = Cause(
    "folder-missing",
    "a folder that the job needs is not there",
    "It does not exist on this node, is no folder, or is closed to the job's user. Compute nodes "
    "often mount fewer file systems than login nodes.",
    Fix(user="Create it, or choose one that the compute nodes mount."),
)
FOLDER_NOT_WRITABLE = Cause(
    "folder-not-writable",
    "the job cannot write in a folder",
    "Writing a small file failed: the folder is someone else's, read-only, full or over quota.",
    Fix(
        user="Choose another folder, or free some space.",
        admin="Give the job's user write access and quota there.",
    ),
)
NOT_ON_PATH = Cause(
    "not-on-path",
    "a program is not on the job's PATH",
    "No folder on PATH holds a file of that name which the job's user can run.",
    Fix(user="Load its module, or add its folder to PATH, in [job] setup and in the job script."),
)
ENV_DISTORTS = Cause(
    "env-distorts",
    "a variable changes what is measured",
    "It makes programs do extra work, or makes a counter library count something else. It is "
    "often left over from debugging.",
    Fix(user="Unset it for measurements."),
)
ENV_BREAKS_TOOLS = Cause(
    "env-breaks-tools",
    "a variable keeps programs from working",
    "It points at something that is not there, or does not fit the program that reads it.",
    Fix(user="Unset or correct it."),
)
ENV_IGNORED = Cause(
    "env-ignored",
    "the job's shell ignores a variable",
    "Only zsh reads TIMEFMT. In other shells `time` keeps its usual format, and scripts that "
    "parse it find nothing.",
    Fix(user='Set shell = "zsh", or use TIMEFORMAT (bash, ksh) in its place.'),
)
DECIMAL_COMMA = Cause(
    "decimal-comma",
    "the locale writes numbers with a decimal comma",
    "perf and sysstat follow the locale. Their CSV then has too many fields, and perf's JSON is "
    "not valid.",
    Fix(user="`export LC_ALL=C` for measurements."),
)
