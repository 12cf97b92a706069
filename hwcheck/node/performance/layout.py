"""The cores that the job may use: where each lies, what kind it is, and its part of the caches."""

import re
from collections import Counter
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

from hwcheck.node.seam import Node
from hwcheck.node.system import facts
from hwcheck.node.system.facts import CPU_FOLDER, NUMA_FOLDER

_CORE_TYPES = ("cpu_core", "cpu_atom", "cpu_lowpower")
# A chip's best cores may boost a few percent higher than its others, and are no other kind.
_SAME_TOP_CLOCK = 0.88


class Core(NamedTuple):
    """One core, of which the hardware thread `cpu` is used.

    kind         from 1. Cores of one kind are built to be equally fast
    last_cache   the lowest CPU that shares its last-level cache
    cache_bytes  its part of all caches, if every allowed core runs; 0 if they are hidden
    base_ghz     the clock that its maker promises, if the node says
    """

    cpu: int
    threads: Sequence[int]
    socket: int
    numa: int
    kind: int
    last_cache: int
    cache_bytes: int
    base_ghz: Optional[float]


class _Cache(NamedTuple):
    level: int
    size: int
    cpus: Tuple[int, ...]


class Layout(NamedTuple):
    """`cores` are the job's. The rest is about the whole node."""

    cores: List[Core]
    online_cores: int
    is_hybrid: bool


def read(node: Node) -> Layout:
    """Returns the allowed cores, or none if sysfs does not say which threads share a core."""
    allowed, siblings = set(node.allowed_cpus()), _siblings(node)
    socket_of = {cpu: socket for socket, cpus in facts.sockets(node).items() for cpu in cpus}
    numa_of = {
        cpu: number
        for number in facts.numa_nodes(node)
        for cpu in node.read_cpus(f"{NUMA_FOLDER}/node{number}/cpulist") or []
    }
    caches = _caches(node, list(siblings))
    kinds = _kinds(node, caches)
    used = [first for first, threads in siblings.items() if allowed.intersection(threads)]
    sharers = Counter(cache for first in used for cache in caches[first])
    # Firmware is slow to answer, so one core of each kind is asked.
    asked = {kinds[first]: first for first in used}
    bases = {kind: _base_ghz(node, first) for kind, first in asked.items()}
    cores = [
        Core(
            min(allowed.intersection(siblings[first])),
            siblings[first],
            socket_of.get(first, 0),
            numa_of.get(first, 0),
            kinds[first],
            min(max(caches[first]).cpus) if caches[first] else 0,
            sum(cache.size // sharers[cache] for cache in caches[first]),
            bases[kinds[first]],
        )
        for first in used
    ]
    return Layout(sorted(cores), len(siblings), len(set(kinds.values())) > 1)


def _siblings(node: Node) -> Dict[int, List[int]]:
    """Returns each online core's threads, by the first of them."""
    of_cpu: Dict[int, List[int]] = {}
    for cpu in facts.online_cpus(node):
        if cpu not in of_cpu:
            threads = node.read_cpus(f"{CPU_FOLDER}/cpu{cpu}/topology/thread_siblings_list")
            if not threads:
                return {}
            of_cpu.update(dict.fromkeys(threads, threads))
    return {threads[0]: threads for threads in of_cpu.values()}


def _caches(node: Node, cpus: Sequence[int]) -> Dict[int, List[_Cache]]:
    """Returns each CPU's caches beyond the first level. A shared one is read once."""
    known: Dict[Tuple[int, str], _Cache] = {}
    found: Dict[int, List[_Cache]] = {cpu: [] for cpu in cpus}
    for cpu in cpus:
        folder = f"{CPU_FOLDER}/cpu{cpu}/cache"
        for index in node.names_in(folder):
            cache = known.get((cpu, index)) or _cache(node, f"{folder}/{index}")
            if cache:
                known.update({(sharer, index): cache for sharer in cache.cpus})
                found[cpu].append(cache)
    return found


def _cache(node: Node, folder: str) -> Optional[_Cache]:
    level = node.read_int(f"{folder}/level") or 0
    size = re.fullmatch(r"([0-9]{1,9})K", node.read(f"{folder}/size") or "") if level > 1 else None
    cpus = node.read_cpus(f"{folder}/shared_cpu_list") if size else None
    return _Cache(level, int(size.group(1)) * 1024, tuple(cpus)) if size and cpus else None


def _kinds(node: Node, caches: Dict[int, List[_Cache]]) -> Dict[int, int]:
    """Returns each core's kind, numbered in the order of the CPUs."""
    types = {
        cpu: name
        for name in _CORE_TYPES
        for cpu in node.read_cpus(f"/sys/devices/{name}/cpus") or []
    }
    tops = {
        cpu: node.read_int(f"{CPU_FOLDER}/cpu{cpu}/cpufreq/cpuinfo_max_freq") or 0 for cpu in caches
    }
    # Each top clock stands for the highest one near it.
    near: Dict[int, int] = {}
    for top in sorted(set(tops.values()), reverse=True):
        near[top] = next((high for high in near.values() if top >= _SAME_TOP_CLOCK * high), top)
    numbers: Dict[Any, int] = {}
    kinds = {}
    for cpu in sorted(caches):
        design = node.read(f"{CPU_FOLDER}/cpu{cpu}/regs/identification/midr_el1")
        # Speed Select gives some cores of a Xeon a higher base clock.
        base = node.read(f"{CPU_FOLDER}/cpu{cpu}/cpufreq/base_frequency")
        sizes = tuple(sorted(cache.size for cache in caches[cpu]))
        traits = types.get(cpu), design, base, sizes, near[tops[cpu]]
        kinds[cpu] = numbers.setdefault(traits, len(numbers) + 1)
    return kinds


def _base_ghz(node: Node, cpu: int) -> Optional[float]:
    folder = f"{CPU_FOLDER}/cpu{cpu}"
    ghz = (node.read_int(f"{folder}/cpufreq/base_frequency") or 0) / 1e6
    ghz = ghz or (node.read_int(f"{folder}/acpi_cppc/nominal_freq") or 0) / 1e3
    return ghz if 0.5 <= ghz <= 6 else None  # Some firmware gives 0, or another unit.
