"""What makes measurements vary, though every counter works."""

from hwcheck.engine.outcome import Cause, Fix

GOVERNOR = Cause(
    "governor",
    "the CPUs' frequency governor distorts timings",
    "Any governor but `performance` picks the clock from the recent load, or holds it low. Short "
    "and bursty runs then get another speed each time.",
    Fix(
        user="With Slurm, ask for --cpu-freq=Performance; or compare cycles rather than seconds.",
        admin="Run cpupower frequency-set -g performance.",
    ),
)
TURBO = Cause(
    "turbo",
    "turbo changes the clock",
    "With turbo, the clock depends on the temperature and on how many cores are busy, so runs "
    "differ and scaling curves bend. Without it, the node is slower than in production.",
    Fix(
        user="Repeat runs, and record cycles beside seconds.",
        admin="Set intel_pstate/no_turbo or cpufreq/boost, under /sys/devices/system/cpu.",
    ),
)
SMT = Cause(
    "smt",
    "hardware threads share each core",
    "Threads of one core share its caches and its execution units, and on some CPUs its counters. "
    "What runs on a sibling changes your counts.",
    Fix(
        user="Use one thread of each core (with Slurm, --hint=nomultithread).",
        admin="Write on or off to /sys/devices/system/cpu/smt/control.",
    ),
)
HUGEPAGES = Cause(
    "hugepages",
    "transparent huge pages make runs differ",
    "With `always`, a program gets huge pages as far as free memory happens to be unfragmented. "
    "TLB misses and page faults then depend on what ran before.",
    Fix(
        user="Repeat runs, and watch AnonHugePages in /proc/meminfo.",
        admin="Write madvise to /sys/kernel/mm/transparent_hugepage/enabled.",
    ),
)
NUMA_BALANCING = Cause(
    "numa-balancing",
    "the kernel moves pages between NUMA nodes",
    "To find out who uses a page, it unmaps the page and waits for the fault. That adds page "
    "faults, TLB misses and copying to the job.",
    Fix(
        user="Bind memory, as with numactl --localalloc; bound pages are left alone.",
        admin="Set kernel.numa_balancing=0 in /etc/sysctl.d.",
    ),
)
CLOCKSOURCE = Cause(
    "clocksource",
    "the kernel keeps time with a slow or coarse clock",
    "Each timer call then enters the kernel and reads a device, or moves only once a tick. The "
    "kernel falls back to such a clock when it finds the TSC unstable.",
    Fix(
        user="Do not time short regions here.",
        admin="Look for 'clocksource' in the kernel log; a reboot may restore the TSC.",
    ),
)
SETTING_HIDDEN = Cause(
    "setting-hidden",
    "this node does not show a setting that the spec names",
    "The firmware or the hypervisor decides it, or its driver is not loaded. It may be right or "
    "wrong.",
    Fix(
        user="Drop the key for this kind of node, with a [[when]] table in the spec.",
        admin="Let the operating system control it, in the firmware's settings.",
    ),
)
OTHER_LOAD = Cause(
    "other-load",
    "something else is running",
    "Other tasks take CPU time, cache and memory bandwidth, and are included in energy and uncore "
    "counts.",
    Fix(
        user="Find them with top, or ask for an exclusive node.",
        admin="End processes that earlier jobs left behind.",
    ),
)
SHARED_NODE = Cause(
    "shared-node",
    "other jobs are on this node",
    "They share its caches, memory and power budget, and are included in energy and uncore counts.",
    Fix(user="Ask for the whole node (with Slurm, --exclusive)."),
)
PARTIAL_CPUSET = Cause(
    "partial-cpuset",
    "the job has only some of the node's CPUs",
    "Energy and uncore counters cover whole sockets, so they take in whatever runs on the other "
    "CPUs. Tools that visit every socket fail, and a slow core among the others is not found.",
    Fix(
        user="Ask for the whole node (with Slurm, --exclusive; check it with --cpu-bind=none).",
        admin="Tie energy and uncore access to exclusive jobs.",
    ),
)
TOPOLOGY_HIDDEN = Cause(
    "topology-hidden",
    "the node's topology cannot be read",
    "A sandbox hides or garbles /sys/devices/system, or the kernel was built without NUMA. Tools "
    "cannot place threads or attribute memory, and numastat prints nothing.",
    Fix(user="Mount sysfs on /sys.", admin="Boot a kernel built with CONFIG_NUMA=y."),
)
TOPOLOGY_DIFFERS = Cause(
    "topology-differs",
    "the node is not laid out as the spec says",
    "CPUs are offline, or the firmware's SMT or NUMA settings differ from those of its peers.",
    Fix(
        user="Use another node, or correct the spec.",
        admin="Compare the firmware's settings with a good node's, and look for offline CPUs.",
    ),
)
