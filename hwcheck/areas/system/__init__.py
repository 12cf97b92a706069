"""The area `system`: the node's topology, and what makes measurements on it vary."""

from functools import partial
from typing import Iterator

from hwcheck.areas.system import pins, topology
from hwcheck.areas.system.settings import SETTINGS
from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.engine.verdict import optional_unless_requested
from hwcheck.model import Finding
from hwcheck.proofs.system import sharing
from hwcheck.spec.fields import Flag, Integer, OneOf, Table, Text

SETTING_CHECKS = [(setting, setting.declare()) for setting in SETTINGS]
TOPOLOGY = Check("system.topology", "CPUs, sockets and NUMA nodes can be read", on_host=True)
NUMA = Check("system.numa", "numastat's counters can be read for every NUMA node", on_host=True)
FACT = Check(
    "system.fact", "A fact of the node, such as its BIOS version, is as the spec says", on_host=True
)
LOAD = Check("system.load", "No other task keeps a CPU busy", on_host=True)
CPUSET = Check("system.cpuset", "The job may run on every CPU", on_host=True)
OTHER_JOBS = Check("system.other-jobs", "No other Slurm job is on the node", on_host=True)
COMPUTE_NODE = Check("system.compute-node", "Slurm does not take this for a login node")


def check(context: Context) -> Iterator[Finding]:
    if context.plan.image and not context.required:
        return  # All of this is the host's.
    node, table = context.node, context.table
    yield context.attempt(TOPOLOGY, lambda: topology.judge_topology(node, table))
    yield context.attempt(NUMA, lambda: topology.judge_numa(node))
    for setting, its_check in SETTING_CHECKS:
        value, wanted = setting.read(node), table.get(setting.key)
        if value is not None or wanted is not None:
            yield context.attempt(its_check, partial(setting.judge, node, value, wanted))
    for name, pinned in pins.listed(table.get("facts", {})):
        yield context.attempt(FACT, partial(pins.judge, context, name, pinned), name)
    most, exclusive = table.get("load"), table.get("exclusive", False)
    load = context.attempt(LOAD, lambda: sharing.judge_load(node, most, context.required))
    yield optional_unless_requested(load, asked=most is not None)
    cpuset = context.attempt(
        CPUSET, lambda: sharing.judge_cpuset(node, exclusive, context.required)
    )
    yield optional_unless_requested(cpuset, exclusive)
    # These two go through every process, and ask Slurm: too slow for a plain survey.
    if context.required:
        jobs = context.attempt(OTHER_JOBS, lambda: sharing.judge_other_jobs(node, exclusive))
        yield optional_unless_requested(jobs, exclusive)
    if context.required and node.live and not context.plan.image:
        yield optional_unless_requested(
            context.attempt(COMPUTE_NODE, lambda: sharing.judge_compute_node(node))
        )


AREA = Area(
    "system",
    check,
    Table(
        {
            "cpus": Integer("Exactly this many CPUs must be online", 1),
            "sockets": Integer("Exactly this many sockets", 1),
            "numa_nodes": Integer("Exactly this many NUMA nodes", 1),
            "governor": Text("Every CPU must have this frequency governor"),
            "turbo": Flag("Turbo must be on, or off"),
            "smt": Flag("SMT must be on, or off"),
            "hugepages": OneOf(
                ("always", "madvise", "never"), "The mode of transparent huge pages"
            ),
            "numa_balancing": Flag("NUMA balancing must be on, or off"),
            "clocksource": Text("The kernel must keep time with this, such as tsc"),
            "load": Integer("At most this many other tasks may be running"),
            "exclusive": Flag("The job must have every CPU, and no other job may be on the node"),
            "facts": pins.Pins("What each of these facts must be; * and ? stand for any text"),
        },
        "The node's layout, and the settings that make measurements vary",
    ),
    reads_saved_tree=True,
    runs_code=False,
    bears_on={
        "cpus": "topology cpuset",
        "sockets": "topology",
        "numa_nodes": "topology numa",
        "governor": "governor",
        "turbo": "turbo",
        "smt": "smt",
        "hugepages": "hugepages",
        "numa_balancing": "numa-balancing",
        "clocksource": "clocksource",
        "load": "load",
        "exclusive": "cpuset other-jobs",
        "facts": "fact",
    },
)
