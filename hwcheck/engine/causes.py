"""Causes that belong to no one area."""

from hwcheck.engine.outcome import Cause, Fix

TIMEOUT = Cause(
    "timeout",
    "a check did not finish in time",
    "Something hung: often a dead network mount, a stuck service or a program that waits for "
    "input. The checks that finished are still in the report.",
    Fix(user="Run again with a larger --timeout; if it still hangs, use --only to find the area."),
)
INTERNAL_ERROR = Cause(
    "internal-error",
    "a check crashed",
    "hwcheck, or a library that it loaded, crashed. That says nothing about the node either way.",
    Fix(user="Report it to the hwcheck project, with the output of --format json."),
)
PASSIVE = Cause(
    "passive",
    "not tried, so as not to disturb running jobs",
    "With --passive, hwcheck uses no counter and loads no CPU, so it can find faults but cannot "
    "prove that counting works.",
    Fix(user="Run without --passive while the node is free."),
)
SAVED_TREE = Cause(
    "saved-tree",
    "a saved copy of a node can be read, but not tested",
    "With --sysroot, hwcheck reads a saved copy of /proc and /sys, and runs nothing. Only a live "
    "node can be ready.",
    Fix(user="Run hwcheck on the node itself."),
)
LOGIN_NODE = Cause(
    "login-node",
    "this is not a compute node",
    "Slurm does not list this machine among its compute nodes. Login nodes often have other "
    "CPUs and other settings, so what works here says nothing about where jobs run.",
    Fix(
        user="Check where the job will run: hwcheck --via slurm. To measure on this very "
        "machine, waive the cause login-node in the spec."
    ),
)
UNSUPPORTED_ARCH = Cause(
    "unsupported-arch",
    "hwcheck has no workload for this architecture",
    "Counters are proven with a loop of known length, which exists for 64-bit processes on "
    "x86-64, aarch64 and ppc64le. They may well work here, but that is not proven.",
    Fix(user="Use a 64-bit Python if there is one; else judge by hand with perf stat."),
)
NO_CTYPES = Cause(
    "no-ctypes",
    "this Python cannot make system calls",
    "It was built without the ctypes module, usually because libffi's headers were missing.",
    Fix(user="Run hwcheck with the system's Python: --python /usr/bin/python3."),
)
NO_EXECUTABLE_MEMORY = Cause(
    "no-executable-memory",
    "a security policy forbids hwcheck's workload",
    "hwcheck tests counters on a few bytes of machine code. The kernel refused to run that code, "
    "both from a memory file and from anonymous memory.",
    Fix(
        user="Run hwcheck outside the confined service or sandbox.",
        admin="Let hwcheck run code from a memfd (SELinux: execute on tmpfs files, or execmem).",
    ),
)
RESOURCE_LIMIT = Cause(
    "resource-limit",
    "a resource limit is too low",
    "Each event needs a file descriptor, system-wide counting needs one for each CPU and event, "
    "and sample buffers count as locked memory. The limits that matter are the job's, which "
    "need not be those of a login shell.",
    Fix(
        user="Look at ulimit -a in the job, and raise the limit up to its hard value.",
        admin="Raise the limit in /etc/security/limits.d and for slurmd.",
    ),
)
UNTRUSTED = Cause(
    "untrusted",
    "root will not run what a user can write",
    "The check needs a program, library, script or module that someone other than root could "
    "change, or a search path through which they could add one. Running it would hand them root.",
    Fix(
        user="Check as the job's user, with --user NAME.",
        admin="Make the files root's own, or name a folder or an owner that you trust in "
        "HWCHECK_TRUST.",
    ),
)
VARIABLE_UNSET = Cause(
    "variable-unset",
    "a path names a variable that is not set",
    "Paths in a spec expand $VAR in the job's environment, after its setup lines have run.",
    Fix(user="Export the variable in [job] setup, or correct its name."),
)
