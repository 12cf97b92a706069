"""Why a node does not give a metric."""

from hwcheck.engine.outcome import Cause, Fix

NO_RECIPE = Cause(
    "no-recipe",
    "hwcheck has no way to work this metric out on this node",
    "Every recipe for the metric needs an event that this node's kernel, perf, libpfm and PAPI do "
    "not know. Or hwcheck has no workload to test the recipe with on this architecture.",
    Fix(
        user="Load a perf or a PAPI that is newer than the CPU, or give a recipe of your own in "
        "[metrics.recipes]. For memory, `hwcheck --only uncore` says whether the node has the "
        "counters.",
        admin="Install perf.",
        ansible={"hwcheck_perf_enabled": True},
    ),
)
RECIPE_UNTRIED = Cause(
    "recipe-untried",
    "a part of the recipe could not be tried",
    "None of its workloads runs on this CPU, or an event read 0 over all of them. The formula "
    "could then be wrong for the programs that do trigger that event.",
    Fix(user="Add a workload that triggers it to the recipe's answers, or leave the event out."),
)
PARTIAL = Cause(
    "metric-partial",
    "a metric may leave out some of the work",
    "Its events do not count some kind of instruction or memory, or hwcheck could not test that "
    "they do. The figure is right only for a program that does not use that kind.",
    Fix(user="Make sure that the program does not use it, or do not publish the figure."),
)
NODE_SHARED = Cause(
    "node-shared",
    "the node's memory traffic and energy include other work",
    "Both are counted for the whole node. While other tasks are busy on it, hwcheck cannot prove "
    "these metrics, and a run's bytes and joules are not the command's alone. They are left out "
    "of the result.",
    Fix(user="Measure on a node of your own, as with `srun --exclusive`."),
)
