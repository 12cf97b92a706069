"""A made-up node of any shape, whose measurements give what a test says."""

from hwcheck.node import cpulist
from hwcheck.node.performance.measuring import Sensors
from hwcheck.node.performance.team import Run
from tests.support import FakeNode, findings

CPU, NUMA = "/sys/devices/system/cpu", "/sys/devices/system/node"
GIB = 2**30


class Machine:
    """`numa` has each NUMA node's number of cores. Thread 2 of core n is CPU n + all cores.

    Set `speed`, `lost`, `stolen`, `others` or `local` to a list with a dictionary by CPU for each
    try of a measurement. The last stands for all later tries.
    """

    def __init__(self, numa=(4, 4), sockets=1, chiplet=4, l3_mib=32, threads=1, flags="avx2 fma"):
        total = sum(numa)
        self.allowed, self.arch = range(total * threads), "x86_64"
        self.speed = self.lost = self.stolen = self.others = self.local = self.throttlings = [{}]
        self.looks, self.watts, self.small_pages = [{}], {}, ()
        self.only_in = ("bandwidth", "latency", "flops")
        self.tries, self.sizes = [], {}
        self.files = {
            "/proc/cpuinfo": f"processor : 0\nflags : {flags}",
            "/proc/meminfo": f"MemAvailable: {len(numa) * 64 * 2**20} kB",
            f"{CPU}/online": cpulist.fold(self.allowed),
        }

        def cpus(cores):
            return [core + thread * total for core in cores for thread in range(threads)]

        for number, count in enumerate(numa):
            cores = range(sum(numa[:number]), sum(numa[:number]) + count)
            self.files[f"{NUMA}/node{number}/cpulist"] = cpulist.fold(cpus(cores))
            self.set_memory(number, 64 * GIB)
            for place, core in enumerate(cores):
                own = cpulist.fold(cpus([core]))
                shared = cpulist.fold(cpus(cores[place - place % chiplet :][:chiplet]))
                self.put(cpus([core]), "topology/thread_siblings_list", own)
                self.put(
                    cpus([core]), "topology/physical_package_id", number * sockets // len(numa)
                )
                for level, size, sharers in ((2, 1024, own), (3, l3_mib * 1024, shared)):
                    self.put([core], f"cache/index{level}/level", level)
                    self.put([core], f"cache/index{level}/size", f"{size}K")
                    self.put([core], f"cache/index{level}/shared_cpu_list", sharers)

    def put(self, cpus, name, content):
        self.files.update({f"{CPU}/cpu{cpu}/{name}": content for cpu in cpus})

    def set_memory(self, number, total, free=None, cached=0):
        rows = {"MemTotal": total, "MemFree": total if free is None else free}
        rows["Inactive(file)"] = cached
        text = "\n".join(f"Node {number} {name}:  {size // 1024} kB" for name, size in rows.items())
        self.files[f"{NUMA}/node{number}/meminfo"] = text

    def node(self, root):
        probes = {f"measure_{name}": getattr(self, name) for name in ("bandwidth", "latency")}
        probes.update(measure_flops=self.flops, look_at_cpus=self.look)
        return FakeNode(root, self.files, self.allowed, arch=self.arch, **probes)

    def check(self, root, **modes):
        found = findings(self.node(root), "performance", **modes)
        return {label.partition(".")[2]: finding for label, finding in found.items()}

    def look(self):
        return self.looks.pop(0) if len(self.looks) > 1 else self.looks[0]

    def bandwidth(self, instructions, cores, sizes, seconds):
        self.sizes = sizes
        return self._run(
            "bandwidth",
            cores,
            lambda cpu, speed: {
                "rates": {"streaming": _samples(5e9 * speed), "cached": _samples(4e9 * speed)}
            },
        )

    def latency(self, instructions, cores, seconds):
        return self._run(
            "latency",
            cores,
            lambda cpu, speed: {
                "seconds": _samples(1e-7 / speed),
                "huge": cpu not in self.small_pages,
            },
        )

    def flops(self, instructions, node, cores, seconds):
        run = self._run(
            "flops",
            cores,
            lambda cpu, speed: {"flops": _samples(48e9 * speed), "hertz": _samples(3e9 * speed)},
        )
        return run._replace(watched=Sensors(self.watts, self._now("flops", self.throttlings)))

    def _now(self, name, each_try):
        return each_try[: self.tries.count(name)][-1] if name in self.only_in else {}

    def _run(self, name, cores, result):
        self.tries.append(name)
        speed, local, lost, stolen, others = (
            self._now(name, each)
            for each in (self.speed, self.local, self.lost, self.stolen, self.others)
        )
        cpus = [core.cpu for core in cores]
        results = {c: dict(result(c, speed.get(c, 1)), local=local.get(c, 1)) for c in cpus}
        return Run(results, {cpu: lost.get(cpu, 0) for cpu in cpus}, stolen, others)


def _samples(middle):
    return [middle * share for share in (1, 1.01, 0.99, 1.01, 0.5)]


def faults(found):
    """The causes by label, but for those that only say what was left out."""
    causes = {label: finding.cause for label, finding in found.items()}
    harmless = (None, "sensor-hidden", "partial-cpuset")
    return {label: cause for label, cause in causes.items() if cause not in harmless}
