from hwcheck.engine.outcome import Cause, Fix

NO_LAUNCH = Cause(
    "no-launch",
    "the spec has no launch",
    "The area `launch` is required, but no [[launch]] table has a line to rehearse.",
    Fix(user="Add a [[launch]] table with `run`, or use hwcheck rehearse -- LINE."),
)
LINE_UNCLEAR = Cause(
    "launch-unclear",
    "the launch line cannot be rehearsed",
    "A rehearsal puts a probe in the program's place, so it must know for certain which word is "
    "the program. It does not guess: a wrong guess would run your program.",
    Fix(
        user="Rehearse the line without the part that is named, one program at a time. A long "
        "option that hwcheck does not know can be written as --option=value."
    ),
)
LINE_BROKEN = Cause(
    "launch-malformed",
    "the launch line has a word missing or out of place",
    "An option has no value, or no program stands where it should. Often a variable is empty.",
    Fix(user="Print the line with echo, to see the words that the launcher gets."),
)
LAUNCHER_MISSING = Cause(
    "launcher-missing",
    "the launcher is not installed here",
    "The launcher, a wrapper or the container engine is not on the job's PATH.",
    Fix(user="Load the module that has it before the launch, or give its full path."),
)
NOT_IN_A_JOB = Cause(
    "no-allocation",
    "the launch was not tried, because hwcheck is not in a job script",
    "Outside a job script, srun would queue a new job, or wait for the job step that hwcheck "
    "itself runs in. hwcheck allows that only for a [[launch]] with queue = true.",
    Fix(
        user="Put `hwcheck rehearse -- LINE` in the job script, or run hwcheck in salloc's shell, "
        "without --via or srun. To check only the nodes, name the other areas with --only."
    ),
)
OTHER_ALLOCATION = Cause(
    "other-allocation",
    "the launch was tried in an allocation of another size than the job's",
    "A launcher takes the number of ranks, and the CPUs for each, from the allocation that it runs "
    "in. The script's #SBATCH lines do not apply there, so the job's ranks may land elsewhere.",
    Fix(
        user="Give salloc the options of the script's #SBATCH lines, or put `hwcheck rehearse -- "
        "LINE` in the job script."
    ),
)
LAUNCHER_FAILED = Cause(
    "launcher-failed",
    "the launcher does not start the ranks",
    "hwcheck ran the launcher with your options and a small probe in the program's place, and not "
    "all ranks started. The line may ask for more than the job was given, or a node may be out of "
    "reach.",
    Fix(
        user="Mend what the launcher complains of. To see all of it, run the same line with "
        "`true` as its program."
    ),
)
LAUNCH_LATE = Cause(
    "launch-late",
    "the ranks did not start in time",
    "The launcher was still waiting: for the queue, for another step that holds the CPUs, or for "
    "a node or file system that does not answer.",
    Fix(user="Rehearse while no other step runs, or raise --timeout or the launch's `timeout`."),
)
PROBE_FAILED = Cause(
    "probe-failed",
    "hwcheck's probe could not do its work on the ranks",
    "A rehearsal starts a small probe in the program's place. The probe needs /bin/sh and Python "
    "3.6 with ctypes on each node, an MPI of the Open MPI or MPICH family, and a launcher that "
    "passes its output on. Its failure says nothing about the job.",
    Fix(
        user="Put a python3 on the ranks' PATH, and leave out what sends their output elsewhere.",
        admin="Install python3 on the compute nodes.",
    ),
)
CONTAINER_NOT_CHECKED = Cause(
    "container-not-checked",
    "the program is in a container, and was not checked",
    "What the host has says nothing about a container. hwcheck looks inside with `apptainer exec` "
    "or `singularity exec`, if the image is a local one with /bin/sh and Python 3.6.",
    Fix(user="Use `exec` on a local image that has python3, or run hwcheck inside the container."),
)
CONTAINER_FAILED = Cause(
    "container-failed",
    "the container does not start",
    "The engine could run nothing in the image with these options.",
    Fix(user="Mend what the engine complains of: often the image's path, or that of a --bind."),
)
NODE_DIFFERS = Cause(
    "missing-on-node",
    "a node lacks part of the program",
    "The program, or a file that it loads, is here but not on every node of the launch. Folders "
    "such as /tmp are each node's own.",
    Fix(
        user="Keep the program and its libraries on a file system that all nodes mount.",
        admin="Compare the mounts and packages of the nodes that are named.",
    ),
)
NOT_FORWARDED = Cause(
    "environment-not-forwarded",
    "the ranks do not get the job's environment",
    "The program needs a search path that the launcher does not pass on. srun passes nothing on "
    "after sbatch --export=NONE, and Open MPI's mpirun passes little on over SSH.",
    Fix(user="Add --export=ALL to srun, or -x NAME to Open MPI's mpirun."),
)
MPI_UNKNOWN = Cause(
    "mpi-unknown",
    "the program's MPI library is not known",
    "hwcheck tests MPI with the library that the program would load. A wrapper script hides that "
    "library, and a static program has none that can be loaded.",
    Fix(
        user="Name a shared build of it with --mpi-library PATH or the launch's `mpi_library`, or "
        "say `none` if the program uses no MPI."
    ),
)
WRONG_PMI = Cause(
    "pmi-mismatch",
    "srun does not speak the PMI that the program's MPI needs",
    "srun tells ranks of each other through the interface that --mpi chooses. With the wrong one "
    'MPI_Init fails, or each rank runs the whole problem alone as "rank 0 of 1".',
    Fix(
        user="Choose another from srun --mpi=list, or use the MPI's own mpirun.",
        admin="Build Slurm and the MPI with the same PMI, and set MpiDefault in slurm.conf.",
    ),
)
WORLD_SIZE = Cause(
    "world-size",
    "the launch has more or fewer ranks than were asked for",
    "The launcher succeeded, but did not start the number of ranks that the line or the spec "
    "gives.",
    Fix(user="Compare the line's options with the allocation and the host file."),
)
MPI_FAILED = Cause(
    "mpi-failed",
    "MPI fails before the program has done anything",
    "The ranks started, but MPI_Init, one MPI_Allreduce or MPI_Finalize failed. Usually a variable "
    "asks for a network or a component that these nodes lack.",
    Fix(
        user="Mend what MPI complains of. Look at OMPI_MCA_*, UCX_*, FI_*, I_MPI_* and "
        "MPICH_* first."
    ),
)
MPI_HANGS = Cause(
    "mpi-hangs",
    "the ranks do not finish a collective in time",
    "They started, and then waited for each other. A firewall, the wrong network interface or one "
    "sick node does this.",
    Fix(
        user="Leave out a node that is named, or choose the interface. For a very large launch, "
        "raise --timeout.",
        admin="Check the fabric and the firewall between the nodes.",
    ),
)
OPENMP_INVALID = Cause(
    "openmp-invalid",
    "an OpenMP setting is not valid",
    "OpenMP ignores it and uses its default, such as one thread for every CPU. An empty value "
    "often comes from $SLURM_CPUS_PER_TASK in a job without --cpus-per-task.",
    Fix(user="Correct the variable, or unset it."),
)
TOO_MANY_THREADS = Cause(
    "threads-exceed-cpus",
    "a rank has more threads than CPUs",
    "Its threads take turns. Launchers often bind each rank to one core unless they are told of "
    "its threads, and OMP_PLACES or OMP_PROC_BIND can crowd them too.",
    Fix(user="Give each rank as many CPUs as threads, or lower OMP_NUM_THREADS."),
)
RANKS_OVERLAP = Cause(
    "ranks-overlap",
    "ranks compete for the same CPUs",
    "Together they have more threads than the CPUs that they share. With OMP_PROC_BIND, ranks that "
    "the launcher did not bind all choose the same first CPUs.",
    Fix(user="Have the launcher bind each rank to CPUs of its own, or start fewer on a node."),
)
SOCKET_IDLE = Cause(
    "socket-idle",
    "one of the job's sockets has no rank",
    "All ranks of a node are on its other sockets, so its cache and memory bandwidth go unused.",
    Fix(user="Spread them: srun --ntasks-per-socket=N, or mpirun --map-by socket."),
)
INPUT_MISSING = Cause(
    "input-missing",
    "a file that the line names cannot be read",
    "It is missing or closed to the job's user, on some node or on all. hwcheck recognises inputs "
    "by their names and options. If a file may be an output, it only warns.",
    Fix(
        user="Put it where all nodes see it, or correct the path. If the program makes it, list it "
        "in the launch's `outputs`."
    ),
)
LOW_SPACE = Cause(
    "low-space",
    "a folder has too little free space",
    "Its file system has less than the launch's `free_space`. A quota shows only when it is full.",
    Fix(user="Free some space, or work in another folder."),
)
LOW_LIMIT = Cause(
    "rank-limit",
    "a resource limit of the ranks is too low",
    "Ranks inherit limits from the launcher's daemon, not always from the job script. InfiniBand "
    "needs locked memory, and many Fortran programs a large stack.",
    Fix(
        user="Raise it with ulimit before the launch, and pass it on with srun --propagate.",
        admin="Raise it for slurmd and sshd, and look at PropagateResourceLimits in slurm.conf.",
    ),
)
