"""How much CPU time and memory the job may take."""

import posixpath
import re
from typing import Dict, Iterator, List, Optional

from hwcheck.node import cpulist
from hwcheck.node.proc import procfs
from hwcheck.node.seam import Node
from hwcheck.node.system.facts import NUMA_FOLDER

_FILE_PAGES = ("active_file", "inactive_file")


def cpu_quota(node: Node) -> Optional[float]:
    """Returns how many CPUs' time the tightest cgroup allows, or None if there is no quota."""
    quotas = []
    for folder in _cgroups(node, "cpu"):
        files = ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        words = " ".join(node.read(f"{folder}/{name}") or "" for name in files).split()
        if len(words) == 2 and all(re.fullmatch("[1-9][0-9]{0,19}", word) for word in words):
            quotas.append(int(words[0]) / int(words[1]))
    return min(quotas, default=None)


def memory_room(node: Node) -> Optional[int]:
    """Returns the bytes that the job can still take, or None if nothing says."""
    rooms = [_figures(node, "/proc/meminfo").get("MemAvailable")]
    for folder in _cgroups(node, "memory"):
        stat = _figures(node, f"{folder}/memory.stat")
        files = ("memory.max", "memory.high", "memory.limit_in_bytes")
        # The last also covers the groups above, which a container hides.
        limits = [node.read_int(f"{folder}/{name}") for name in files]
        limits.append(stat.get("hierarchical_memory_limit"))
        used = node.read_int(f"{folder}/memory.current")
        used = used or node.read_int(f"{folder}/memory.usage_in_bytes") or 0
        # The kernel drops cached files before it kills anything.
        used -= sum(stat.get(f"total_{key}", stat.get(key, 0)) for key in _FILE_PAGES)
        rooms += [limit - used for limit in limits if limit is not None]
    return min((max(room, 0) for room in rooms if room is not None), default=None)


def numa_room(node: Node, number: int) -> Optional[int]:
    """Returns the bytes of a NUMA node that are free or only cache files, if it says."""
    figures = _figures(node, f"{NUMA_FOLDER}/node{number}/meminfo")
    parts = ("MemFree", "Active(file)", "Inactive(file)")
    return sum(figures.get(part, 0) for part in parts) if "MemFree" in figures else None


def has_memory(node: Node, number: int) -> bool:
    return _figures(node, f"{NUMA_FOLDER}/node{number}/meminfo").get("MemTotal") != 0


def allowed_memory(node: Node) -> Optional[List[int]]:
    """Returns the NUMA nodes whose memory the job's cpuset allows, if the kernel says."""
    try:
        return cpulist.parse(procfs.own_status(node, "Mems_allowed_list") or "?")
    except ValueError:
        return None


def _figures(node: Node, path: str) -> Dict[str, int]:
    """Returns the rows of a meminfo or a memory.stat, in bytes."""
    pattern = r"(?m)^(?:Node \d+ )?([\w()]+):? +([0-9]{1,20})( kB)?$"
    rows = re.findall(pattern, node.read(path) or "")
    return {name: int(number) * (1024 if unit else 1) for name, number, unit in rows}


def _cgroups(node: Node, controller: str) -> Iterator[str]:
    """Yields the folder of this process's cgroup and of each above it, in either version."""
    rows = (row.split(":", 2) for row in (node.read("/proc/self/cgroup") or "").splitlines())
    paths = {name: row[2] for row in rows if len(row) == 3 for name in row[1].split(",")}
    mounts = re.findall(
        r"(?m)^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)$",
        node.read("/proc/self/mountinfo") or "",
    )
    for root, point, kind, options in mounts:
        path = paths.get("" if kind == "cgroup2" else controller)
        if path and (kind == "cgroup2" or controller in options.split(",")):
            steps = posixpath.relpath(posixpath.join("/", path), _unescaped(root)).split("/")
            steps = [] if steps[0] in (".", "..") else steps
            yield from ("/".join([point, *steps[:depth]]) for depth in range(len(steps) + 1))


def _unescaped(path: str) -> str:
    """Returns a path of mountinfo, which spells the backslashes of systemd's names in octal."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match.group(1), 8)), path)
