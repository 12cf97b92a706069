"""Why a job's input is not usable."""

from hwcheck.engine.outcome import Cause, Fix

NO_FILES_LISTED = Cause(
    "no-files-listed",
    "the spec lists no files",
    "The area `files` was required, but there is nothing for it to prove.",
    Fix(user='Add a table to the spec: [[files]] path = "input.tpr".'),
)
FILE_MISSING = Cause(
    "file-missing",
    "a file is not there",
    "Nothing on this node has that name or matches that pattern. Relative paths start at the "
    "job's folder, and compute nodes often mount fewer file systems than login nodes.",
    Fix(user="Put the file there, or correct the path."),
)
LINK_DANGLING = Cause(
    "link-dangling",
    "a link leads nowhere",
    "Its target was moved or purged, or is on a file system that this node does not mount.",
    Fix(user="Restore the target, or point the link at its new place."),
)
FILE_UNREADABLE = Cause(
    "file-unreadable",
    "the job's user cannot read a file",
    "The file, or a folder above it, is closed to this user, or its file system gives errors.",
    Fix(user="Have its owner grant read access, or use a copy."),
)
PATTERN_MATCHES = Cause(
    "pattern-matches",
    "a pattern matches the wrong number of files",
    "Scripts that pick their input by a pattern skip the run, or take the wrong file, unless it "
    "matches exactly what they expect.",
    Fix(user="Move the extra files away or narrow the pattern; set `matches` to expect several."),
)
FILE_SIZE = Cause(
    "file-size",
    "a file has the wrong size",
    "A copy or download was cut short, often by a full quota, or it is another version.",
    Fix(user="Copy or download it again. If it is right as it is, set `size` in the spec."),
)
CHECKSUM_MISMATCH = Cause(
    "checksum-mismatch",
    "a file has the wrong checksum",
    "It is damaged, or another version than the spec names.",
    Fix(user="Copy or download it again. If it was changed on purpose, update the spec."),
)
WRONG_FILE_KIND = Cause(
    "wrong-file-kind",
    "a file is not what its name says",
    "Downloads are often archives, error pages or Git LFS pointers saved under the name of the "
    "real file. Programs crash on them without saying why.",
    Fix(user='Fetch the real file. If it is right as it is, set kind = "any" in the spec.'),
)
INPUT_INVALID = Cause(
    "input-invalid",
    "an application could not read its input",
    "The file does not have the form that HPL or OpenFOAM expects.",
    Fix(user="Mend the line or entry that is named."),
)
RANKS_MISMATCH = Cause(
    "ranks-mismatch",
    "an input is made for a different number of ranks",
    "HPL's P x Q and OpenFOAM's decomposition must equal the job's ranks. With too few ranks "
    "they stop; with too many HPL leaves the rest idle, and their counts spoil the averages.",
    Fix(user="Change the input, or the job's ranks."),
)
HPL_MEMORY = Cause(
    "hpl-memory",
    "HPL's problem size does not suit the job",
    "The matrix takes 8 N^2 bytes, spread over the ranks. Runs on different numbers of ranks "
    "compare only if N grows with the square root of the ranks.",
    Fix(user="Change N on line 6 of HPL.dat."),
)
FIELDS_MISSING = Cause(
    "initial-fields-missing",
    "an OpenFOAM case has no initial fields",
    "Tutorials keep them in 0.orig, which must be copied to 0 before decomposePar runs.",
    Fix(user="Copy 0.orig to 0, then run decomposePar -force."),
)
