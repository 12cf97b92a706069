"""Why a node is slow, or could not be measured."""

from hwcheck.engine.outcome import Cause, Fix

_ELSEWHERE = "Use another node (with Slurm, --exclude)."

NO_KERNELS = Cause(
    "no-kernels",
    "hwcheck has no tuned code for this CPU",
    "hwcheck's benchmarks need AVX2 with FMA or AVX-512 on x86-64, or NEON on aarch64. Slower "
    "code would show its own limits, and not the node's.",
    Fix(
        user="Measure with STREAM or likwid-bench.",
        admin="In a virtual machine, pass the host's CPU model through.",
    ),
)
WRONG_RESULT = Cause(
    "wrong-result",
    "a core computed a wrong result",
    "The benchmark has an exact answer, so a core, a cache or the memory must have corrupted "
    "data. Other programs' results may be wrong too.",
    Fix(user=_ELSEWHERE, admin="Drain the node, and run its maker's CPU and memory diagnostics."),
)
CPU_QUOTA = Cause(
    "cpu-quota",
    "a quota limits the job's CPU time",
    "The job may run on more cores than its cgroup lets it keep busy, so the kernel stops it "
    "several times a second. A measurement would show the quota, not the node.",
    Fix(user="Limit the job with a cpuset instead (--cpuset-cpus, not --cpus), or lift the quota."),
)
CPU_STOLEN = Cause(
    "cpu-stolen",
    "the hypervisor gave the CPUs to others",
    "This virtual machine shares its cores with other guests, so its speed depends on theirs.",
    Fix(user="Use an instance with dedicated cores.", admin="Pin the guest to cores of its own."),
)
MEMORY_SHORT = Cause(
    "memory-short",
    "there is too little memory to measure in",
    "The arrays must be several times as large as the caches, or the caches would be measured. "
    "hwcheck takes at most half of what the job and the NUMA node have left.",
    Fix(user="Give the job more memory (with Slurm, --mem=0), or fewer cores."),
)
MEMORY_NOT_LOCAL = Cause(
    "memory-not-local",
    "some cores have no memory of their own NUMA node",
    "That NUMA node has no memory, or the job may not use it. Its cores then work in another's, "
    "which is slower for both.",
    Fix(
        user="Run without numactl or --mem-bind. If the node is built so, waive this cause.",
        admin="Look for DIMMs that the firmware has disabled, and at the job's cpuset.mems.",
    ),
)
SLOW_MEMORY = Cause(
    "slow-memory",
    "one NUMA node's memory is slower than that of others like it",
    "It was slower in two measurements, with nothing else running. Usually a DIMM is missing, "
    "disabled or in the wrong slot, runs at a lower speed, or is correcting errors.",
    Fix(user=_ELSEWHERE, admin="Compare the NUMA nodes' sizes, DIMMs and ECC errors."),
)
SLOW_CORE = Cause(
    "slow-core",
    "a core is slower than others like it",
    "It was slower in two measurements, with nothing else running. Usually its clock is capped, "
    "it is flooded with interrupts, or its socket is too hot or short of power. In a virtual "
    "machine, another guest may share the core.",
    Fix(
        user=_ELSEWHERE, admin="Compare the cores' frequency caps and interrupts, and the cooling."
    ),
)
THROTTLED = Cause(
    "throttled",
    "the cores are held back under load",
    "They overheat, or run far below the base clock that their maker promises. Usually a fan, a "
    "heat sink or a power supply has failed, or a cap on power or frequency was left behind.",
    Fix(user=_ELSEWHERE, admin="Read the BMC's event log, and the caps in cpufreq and powercap."),
)
SENSOR_HIDDEN = Cause(
    "sensor-hidden",
    "the node does not show its power or its throttling",
    "Virtual machines show neither, and energy counters are often root's alone. The other "
    "measurements do not depend on them.",
    Fix(user="For power, hwcheck --only energy names the cause."),
)
