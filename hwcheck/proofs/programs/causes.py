"""Why a program would not start."""

from hwcheck.engine.outcome import Cause, Fix

PROGRAM_MISSING = Cause(
    "program-missing",
    "the job's program is not there",
    "No file has that path, or none of that name is on the job's PATH. Relative paths start at the "
    "job's folder, and compute nodes often mount fewer file systems than login nodes.",
    Fix(user="Build it, load the module that has it, or correct the path."),
)
NOT_EXECUTABLE = Cause(
    "program-not-executable",
    "the job's program cannot be executed",
    "It lacks the permission, lies on a file system that is mounted noexec, is cut short, or is no "
    "program at all.",
    Fix(user="Build or copy it again, to a folder from which programs may run."),
)
WRONG_CPU = Cause(
    "program-wrong-cpu",
    "the job's program was built for another CPU",
    "It is for another architecture, or uses instructions that this CPU lacks and would end with "
    "`Illegal instruction`. -march=native builds for the login node, which may differ.",
    Fix(user="Build it again on this kind of node, or send the job to the nodes that it is for."),
)
INTERPRETER_MISSING = Cause(
    "interpreter-missing",
    "the program's interpreter or loader is missing",
    "A script names its interpreter after #!, and a compiled program names its loader. Without "
    "that file the shell says `No such file or directory` of a program that plainly exists.",
    Fix(user="Load the module that has the interpreter, or correct the script's first line."),
)
LIBRARY_MISSING = Cause(
    "library-missing",
    "a shared library is not found",
    "The loader looks in the program's RPATH, in LD_LIBRARY_PATH and in the system's folders. "
    "Usually a module that was loaded for the build is not loaded in the job.",
    Fix(user="Load the modules that it was built with, in the job script too."),
)
LIBRARY_MISMATCH = Cause(
    "library-mismatch",
    "a shared library is not the one that the program was built with",
    "The copy that the loader finds is damaged, or lacks a symbol or a symbol version such as "
    "GLIBCXX_3.4.29. The program was built with a newer compiler, or on a newer system.",
    Fix(user="Load the modules that it was built with, or build it again on this system."),
)
LIBRARY_SHADOWED = Cause(
    "library-shadowed",
    "LD_LIBRARY_PATH or LD_PRELOAD brings in the wrong library",
    "It works without that entry, so nothing needs installing again. Modules and conda put their "
    "own libstdc++, libssl and the like ahead of those that other programs were built with.",
    Fix(user="Take the entry out of the variable, or unload the module that adds it."),
)
MODULE_INTERFERES = Cause(
    "module-interferes",
    "a loaded module breaks a program or an import",
    "It works once that module is unloaded, which undoes the variables that the module sets.",
    Fix(user="Unload the module before this step, or load a version of it that fits."),
)
LOADER_UNKNOWN = Cause(
    "loader-unknown",
    "a program's libraries cannot be listed",
    "Only glibc's loader is known to resolve them without running the program, and only a file "
    "that can be read can be given to it.",
    Fix(user="Start the program once by hand on a compute node, and waive this cause."),
)
WRONG_LAUNCHER = Cause(
    "launcher-mismatch",
    "the launcher belongs to another MPI than the program",
    "The ranks cannot find each other. Either MPI_Init fails, or each runs the whole problem "
    'alone as "rank 0 of 1".',
    Fix(user="Use the mpirun of the MPI that the program loads, or rebuild it with the other."),
)
