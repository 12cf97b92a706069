"""How much memory each core gets for its arrays."""

from typing import Dict, List, NamedTuple, Optional, Sequence

from hwcheck.areas.performance import causes
from hwcheck.engine.outcome import Outcome, StopCheck, unknown
from hwcheck.node import Node
from hwcheck.node.performance import limits
from hwcheck.node.performance.layout import Core
from hwcheck.node.performance.loads import CHAIN_BYTES, MIB, PIECE_BYTES

# STREAM's rule is four times the caches for each of the three arrays.
_FULL_TIMES, _LEAST_TIMES = 12, 4
# Some caches are not listed, such as many of Arm's system-level ones.
_LEAST_CORE_CACHE, _LEAST_NUMA_CACHE = 4 * MIB, 32 * MIB
# More would take a core too long to touch.
_ENOUGH_FOR_A_CORE = 768 * MIB
_PROCESS_BYTES = 4 * MIB


class Arrays(NamedTuple):
    """`sizes` is by CPU. `refused` says why a NUMA node cannot be measured."""

    sizes: Dict[int, int]
    are_small: bool
    refused: Dict[int, Outcome]


def by_numa_node(cores: Sequence[Core]) -> Dict[int, List[Core]]:
    numbers = sorted({core.numa for core in cores})
    return {number: [core for core in cores if core.numa == number] for number in numbers}


def plan(node: Node, cores: Sequence[Core]) -> Arrays:
    """Returns the largest arrays that fit. Raises StopCheck if not even the processes do."""
    room, processes = limits.memory_room(node), _PROCESS_BYTES * len(cores)
    if not _fits(processes, room):
        raise StopCheck(_short("the job", processes, room))
    groups, allowed = by_numa_node(cores), limits.allowed_memory(node)
    rooms = {number: limits.numa_room(node, number) for number in groups}
    refused = {}
    for number, own in groups.items():
        least = _need(_sizes(own, small=True))
        if not limits.has_memory(node, number):
            refused[number] = unknown(causes.MEMORY_NOT_LOCAL, "it has cores but no memory")
        elif allowed is not None and number not in allowed:
            refused[number] = unknown(causes.MEMORY_NOT_LOCAL, "the job may not use its memory")
        elif not _fits(least, rooms[number]):
            refused[number] = _short("the NUMA node", least, rooms[number])
    for small in (False, True):
        sizes = {n: _sizes(own, small) for n, own in groups.items() if n not in refused}
        total = processes + sum(map(_need, sizes.values()))
        if _fits(total, room) and all(_fits(_need(sizes[n]), rooms[n]) for n in sizes):
            by_cpu = {cpu: size for own in sizes.values() for cpu, size in own.items()}
            return Arrays(by_cpu, small, refused)
    return Arrays({}, True, {**dict.fromkeys(groups, _short("the job", total, room)), **refused})


def _sizes(cores: Sequence[Core], small: bool) -> Dict[int, int]:
    """Returns the bytes for each core of one NUMA node."""
    sizes, step = {}, 3 * PIECE_BYTES
    for core in cores:
        listed = core.cache_bytes or _LEAST_NUMA_CACHE
        cache = max(listed, _LEAST_CORE_CACHE, _LEAST_NUMA_CACHE // len(cores))
        full = 0 if small else min(_FULL_TIMES * cache, _ENOUGH_FOR_A_CORE)
        sizes[core.cpu] = -(-max(full, _LEAST_TIMES * cache) // step) * step
    return sizes


def _need(sizes: Dict[int, int]) -> int:
    """Returns the most that a NUMA node holds at once: the arrays, or later the latency's chain."""
    return max(sum(sizes.values()), CHAIN_BYTES)


def _fits(size: int, room: Optional[int]) -> bool:
    return room is None or size <= room / 2


def _short(who: str, size: int, room: Optional[int]) -> Outcome:
    summary = f"{who} has {(room or 0) // MIB} MiB left, and measuring needs {2 * size // MIB}"
    return unknown(causes.MEMORY_SHORT, summary)
