from hwcheck.engine.context import Check

LINE = Check("launch.line", "The line is understood: its launcher, its options and its program")
LAUNCHER = Check("launch.launcher", "Its launcher, wrappers and container engine are installed")
CONTAINER = Check(
    "launch.container", "Its container starts, and the program is checked inside", on_host=True
)
START = Check(
    "launch.start", "The launcher starts every rank of a probe", on_host=True, intrusive=True
)
NODES = Check("launch.nodes", "The ranks of every node find the program and its libraries")
MPI = Check(
    "launch.mpi",
    "With the program's MPI library, the ranks find each other and finish a collective",
)
THREADS = Check(
    "launch.threads", "OpenMP's settings are valid, and each thread has a CPU", on_host=True
)
PLACEMENT = Check(
    "launch.placement", "No ranks compete for a CPU, and no socket is idle", on_host=True
)
INPUTS = Check("launch.inputs", "The files that the line reads are there", on_host=True)
FOLDERS = Check(
    "launch.folders",
    "A file can be written in the working folder, the outputs' folders and scratch",
    on_host=True,
)
LIMITS = Check("launch.limits", "The ranks' memlock, stack and open files suffice", on_host=True)
