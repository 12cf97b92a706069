"""Why energy cannot be measured, or would be measured wrongly."""

from hwcheck.engine.outcome import Cause, Fix

NO_ENERGY_COUNTERS = Cause(
    "no-energy-counters",
    "this machine has no such energy counters",
    "Neither the processor nor the board offers them to Linux. Tools that do not notice print "
    "0 J, which is not a measurement.",
    Fix(user="Measure on another node, or read the node's power from its BMC or its PDU."),
)
ENERGY_MASKED = Cause(
    "energy-masked",
    "the container engine hides the energy counters",
    "Docker and podman mount an empty folder over /sys/devices/virtual/powercap, so the links in "
    "/sys/class/powercap lead nowhere. The host has the counters.",
    Fix(
        user="With podman, add --security-opt unmask=/sys/devices/virtual/powercap; with Docker, "
        "--security-opt systempaths=unconfined.",
        admin="Permit that one path, rather than privileged containers.",
    ),
)
ENERGY_DENIED = Cause(
    "energy-denied",
    "this user may not read the energy counters",
    "Fine-grained energy readings leak what other users compute, so since late 2020 kernels let "
    "only root read them. A udev rule can open them to one group.",
    Fix(
        user="Ask the admin to add you to a group that may read them.",
        admin="Add a udev rule that runs chgrp and chmod g+r on energy_uj (MODE= will not do).",
        ansible={"hwcheck_access_energy": True},
    ),
)
MSR_DENIED = Cause(
    "msr-denied",
    "this user may not read model-specific registers",
    "Opening /dev/cpu/N/msr takes both permission on the file and the capability CAP_SYS_RAWIO.",
    Fix(
        user="Read energy through powercap or perf instead.",
        admin="Give a group read access to the device, and CAP_SYS_RAWIO to the one program that "
        "needs it; or install msr-safe. Never open the device to everyone.",
    ),
)
ENERGY_UNREADABLE = Cause(
    "energy-unreadable",
    "an energy counter is listed but gives no reading",
    "The driver answered with an error, or with something that is no number.",
    Fix(
        user="Read energy by another route, such as powercap or perf.",
        admin="Look for the driver's complaint in the kernel log.",
    ),
)
DOMAIN_MISSING = Cause(
    "energy-domain-missing",
    "this hardware has no energy counter for that part",
    "Each energy counter covers one part of the node, called a domain, and processors differ in "
    "which they have. AMD's have none for memory (dram), and most servers have no psys. No "
    "permission or driver adds one.",
    Fix(
        user="Drop the domain for this kind of node, with a [[when]] table in the spec.",
        admin="Record which domains each kind of node has.",
    ),
)
SOCKET_MISSING = Cause(
    "energy-socket-missing",
    "a socket has no energy counter",
    "A sum over the counters would leave that socket out, and look like a saving.",
    Fix(
        user="Do not use this node's totals.",
        admin="Look for RAPL in the kernel log, and reload the driver with every CPU online.",
    ),
)
ENERGY_FROZEN = Cause(
    "energy-frozen",
    "an energy counter does not advance",
    "It can be read, but stood still while the node was busy. Hypervisors fake such counters, and "
    "firmware can turn a domain off. Tools then report 0 J.",
    Fix(
        user="Do not use this counter. For a slow sensor, --thorough waits longer.",
        admin="Check the firmware's RAPL settings; in a virtual machine, measure on the host.",
    ),
)
ENERGY_IMPLAUSIBLE = Cause(
    "energy-implausible",
    "an energy counter gives an impossible power",
    "It ran backwards, or at a rate that no such device draws. A kernel older than the CPU may "
    "apply the wrong unit.",
    Fix(
        user="Do not use this counter; compare with another route.",
        admin="Update the kernel and the firmware.",
    ),
)
ROUTES_DISAGREE = Cause(
    "energy-routes-disagree",
    "two routes give different powers for one counter",
    "They read the same register, so one of the drivers applies the wrong unit, and nothing says "
    "which. Memory's and the platform's units differ between CPU models.",
    Fix(
        user="Do not use this domain here until a wall meter or the BMC shows which is right.",
        admin="Boot a kernel that is newer than the CPU.",
    ),
)
IGNORES_LOAD = Cause(
    "energy-ignores-load",
    "an energy counter does not follow the load",
    "It advances, but no faster with the socket's CPUs busy than with them idle. It is made up, "
    "or it is another socket's.",
    Fix(
        user="Do not use this counter; read the node's power from its BMC or its PDU.",
        admin="Update the firmware; in a virtual machine, measure on the host.",
    ),
)
LOAD_UNTRIED = Cause(
    "energy-load-untried",
    "a loaded socket could not be compared with an idle one",
    "To compare them, hwcheck needs at least half of the socket's CPUs, and these must sleep when "
    "they have no work.",
    Fix(user="Check in a job that has the node to itself (with Slurm, --exclusive)."),
)
ENERGY_WRAPS = Cause(
    "energy-wraps",
    "an energy counter can wrap between two readings",
    "RAPL's counters have 32 bits. When one is full it wraps, and starts again at 0. A tool that "
    "reads them too seldom misses that, so a longer run can seem to take less energy.",
    Fix(user="Read more often and add up the differences, or use perf's power events."),
)
COUNTED_TWICE = Cause(
    "energy-counted-twice",
    "the job adds up energy counters that overlap",
    "The zones in powercap overlap. Two drivers can list the same package (a socket), a package "
    "includes its cores and graphics, and psys includes the packages. A tool that adds every zone "
    "reports more than the machine draws.",
    Fix(user="Add each package once, and its dram."),
)
SLURM_ENERGY_OFF = Cause(
    "slurm-energy-off",
    "Slurm does not account for energy",
    "A job's ConsumedEnergy needs both a plugin that reads energy and one that gathers job data.",
    Fix(
        user="Read the counters yourself, as `hwcheck run` does.",
        admin="Set AcctGatherEnergyType and JobAcctGatherType in slurm.conf.",
    ),
)
SLURM_ENERGY_WRONG = Cause(
    "slurm-energy-wrong",
    "Slurm's figure for a job's energy is wrong",
    "Slurm's rapl plugin reads the registers itself. Where it takes the wrong unit for memory it "
    "charges too much, and where it cannot read them it charges nothing.",
    Fix(
        user="Read the counters yourself, as `hwcheck run` does; do not use ConsumedEnergy here.",
        admin="Load the module msr if Slurm charges nothing; else update Slurm, or use a plugin "
        "that reads the BMC.",
    ),
)
SLURM_ENERGY_UNTRIED = Cause(
    "slurm-energy-untried",
    "Slurm's figure for a job's energy could not be compared",
    "To compare it, hwcheck needs a job step on one node, Slurm's rapl plugin, an sstat that "
    "answers, and energy counters that this user can read.",
    Fix(user="Mend what the message names, or drop slurm from [energy]."),
)
