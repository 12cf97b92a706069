"""Why counting fails, from the hardware up."""

from hwcheck.engine.outcome import Cause, Fix

NO_PMU = Cause(
    "no-pmu",
    "this machine has no hardware counters to give",
    "The kernel found no performance monitoring unit (PMU) for the CPU. In a virtual machine, the "
    "hypervisor hides it. On bare metal, the kernel is older than the CPU, or the firmware keeps "
    "the PMU for itself. No permission or library can make up for that, though perf record and "
    "papi_avail may still seem to work.",
    Fix(
        user="Measure on another node, or with software events such as task-clock.",
        admin="Look for 'Performance Events' or 'hw perfevents' in the boot log, and boot a kernel "
        "that knows this CPU.",
    ),
)
NO_PERF_EVENTS = Cause(
    "no-perf-events",
    "the kernel has no perf events",
    "The kernel was built without CONFIG_PERF_EVENTS, so perf_event_open does not exist.",
    Fix(user="Measure on another node.", admin="Boot a kernel built with CONFIG_PERF_EVENTS=y."),
)
SECCOMP = Cause(
    "seccomp",
    "a seccomp filter blocks perf_event_open",
    "Every tool needs this system call to count, and a filter stops it. Docker and podman apply "
    "such a filter by default, and so does systemd's SystemCallFilter=. The host's "
    "perf_event_paranoid still applies once the filter lets the call through.",
    Fix(
        user="Start the container with a seccomp profile that allows perf_event_open "
        "(--security-opt seccomp=FILE).",
        admin="Provide such a profile; for a service, add SystemCallFilter=perf_event_open.",
    ),
)
SANDBOX = Cause(
    "sandbox",
    "a sandbox or an emulator stands in for the kernel",
    "gVisor, QEMU's user-mode emulation and their like do not pass perf_event_open on.",
    Fix(
        user="Run natively, or in a container with an ordinary runtime such as runc.",
        admin="Give measuring jobs a runtime that shares the host's kernel.",
    ),
)
PARANOID = Cause(
    "paranoid",
    "kernel.perf_event_paranoid shuts this user out",
    "This kernel setting decides what ordinary users may count. At 2 they may count their own "
    "programs, but not the kernel's work for them. 1 adds that work (kernel mode), and 0 adds all "
    "that runs on a CPU. Debian's 3 and Ubuntu's 4 allow nothing. The setting applies to all "
    "ordinary users; no group is exempt.",
    Fix(
        user="Ask the admin. Some sites lower it for exclusive jobs that ask for it.",
        admin="Set kernel.perf_event_paranoid=2 in /etc/sysctl.d; run sysctl --system.",
        ansible={"hwcheck_access_level": "user"},
    ),
)
LSM_DENIED = Cause(
    "lsm-denied",
    "a security module denies perf events",
    "perf_event_paranoid allows the request and no filter is in the way, yet the kernel denies "
    "it. That leaves SELinux, AppArmor or another security module.",
    Fix(
        user="Run outside the confined domain or container, or ask the admin.",
        admin="Find the denial (ausearch -m avc, or the kernel log), and allow the perf_event "
        "class for this domain.",
    ),
)
COUNTERS_BUSY = Cause(
    "counters-busy",
    "something else holds the counters",
    "The events open, but get a counter for only part of the time or never. Tools then print "
    "scaled estimates, or zero. Monitoring agents, other users' profilers and the NMI watchdog "
    "all take counters.",
    Fix(
        user="Ask for an exclusive node with monitoring paused, or count fewer events at once.",
        admin="Pause collectors such as pmdaperfevent, LDMS or LIKWID during measuring jobs.",
    ),
)
COUNTS_NOTHING = Cause(
    "counts-nothing",
    "a counter starts but counts nothing",
    "The event opened and had a counter, and read zero over a workload that must trigger it. "
    "Virtual PMUs do this for events that the hypervisor filters or does not implement.",
    Fix(
        user="Do not use this event here; measure it on bare metal.",
        admin="Check the hypervisor's PMU event filter, and that its host leaves the PMU free.",
    ),
)
COUNTS_WRONG = Cause(
    "counts-wrong",
    "a counter gives a wrong count",
    "hwcheck counted a workload whose answer it knows. The count was wrong, also when tried "
    "again. A driver that programs the PMU behind the kernel's back, a hypervisor that shares it, "
    "or a kernel older than the CPU can do this. So can an erratum of the CPU, or a PAPI preset "
    "that is defined wrongly for it.",
    Fix(
        user="Do not trust this event here; compare with another node.",
        admin="Unload drivers that use the PMU, turn off the firmware's own use of it, and update "
        "the kernel.",
    ),
)
COUNTS_UNEXPECTED = Cause(
    "counts-unexpected",
    "an event's count is far from what its name promises",
    "Prefetching and speculation change such a count, so hwcheck accepts a wide range. The count "
    "was outside even that. On this CPU the event may not count what its name suggests, or "
    "another process disturbed the core's caches.",
    Fix(
        user="Check again on an idle node. If it stays, read the vendor's description of the "
        "event, and its errata, before you rely on it."
    ),
)
SET_TOO_LARGE = Cause(
    "set-too-large",
    "the events do not fit the counters together",
    "The CPU has too few counters for the set, or two of its events need the same one. Some "
    "events take more than one counter.",
    Fix(user="Split the set, and run the job once for each part."),
)
COUNTER_TAKEN = Cause(
    "counter-taken",
    "the firmware uses a counter behind the kernel's back",
    "Copies of one event, counted side by side, disagree. Linux believes that the counter is "
    "free, so whichever event lands on it gets a wrong count, with no sign of that. Some servers' "
    "firmware uses counters to manage power; a tool that writes the registers itself does the "
    "same.",
    Fix(
        user="Measure on another node.",
        admin="If the boot log says 'the BIOS has corrupted hw-PMU resources', turn off the "
        "firmware's monitoring of processor power and utilization. Else stop tools that use the "
        "msr device, such as LIKWID and PCM.",
    ),
)
EVENT_UNKNOWN = Cause(
    "event-unknown",
    "this node has no such event",
    "The name is misspelt, or this CPU, hypervisor or kernel does not offer the event.",
    Fix(user="Choose an event that `perf list`, or libpfm's showevtinfo, shows here."),
)
OUTSIDE_CPUSET = Cause(
    "outside-cpuset",
    "the job has none of the CPUs that this needs",
    "The event belongs to CPUs on which the job may not run.",
    Fix(user="Ask for the whole node (with Slurm, --exclusive), or choose another event."),
)
HYBRID_CPUS = Cause(
    "hybrid-cpus",
    "the job's CPUs are of more than one kind",
    "Each kind of core has its own PMU. A tool that opens an event once counts it on one kind of "
    "core only, and silently misses the time on the others.",
    Fix(
        user="Pin the job to one kind with taskset, or open each event on every PMU as perf does.",
        admin="Give measuring jobs cpusets of one kind.",
    ),
)
NO_USER_READ = Cause(
    "no-user-read",
    "counters cannot be read from user space",
    "Every read then takes a system call, which matters only to tools that read very often. "
    "Programs that use rdpmc without asking the kernel first will crash.",
    Fix(user="Let the tool read counters with read()."),
)
NO_SAMPLING = Cause(
    "no-sampling",
    "counters raise no overflow interrupts",
    "Counting works, but a profiler that samples on a hardware event gets no samples.",
    Fix(
        user="Sample on a timer instead: perf record -e cpu-clock.",
        admin="Check that the hypervisor or the firmware delivers the PMU's interrupt.",
    ),
)
