"""Whether a kernel module is loaded, and whether loading it would help."""

from fnmatch import fnmatchcase

from hwcheck.node.seam import Node
from hwcheck.node.system import facts

LOADED, UNLOADED, NOT_INSTALLED, NOT_FOR_THIS_CPU = "loaded", "unloaded", "missing", "other-cpus"


def state(node: Node, module: str) -> str:
    """Returns one of the four states. Built in is LOADED; with /lib/modules hidden, UNLOADED."""
    folder = f"/lib/modules/{node.kernel}"
    if node.is_dir(f"/sys/module/{module}") or _lists(node, f"{folder}/modules.builtin", module):
        return LOADED
    if node.exists(f"{folder}/modules.dep") and not _lists(node, f"{folder}/modules.dep", module):
        return NOT_INSTALLED
    return NOT_FOR_THIS_CPU if _is_for_other_cpus(node, folder, module) else UNLOADED


def was_built(node: Node, module: str) -> bool:
    """Returns False if the kernel's list of all its modules, installed or not, lacks this one."""
    index = f"/lib/modules/{node.kernel}/modules.order"
    return not node.exists(index) or _lists(node, index, module)


def _lists(node: Node, index: str, module: str) -> bool:
    return f"/{module}.ko" in (node.read(index) or "").replace("-", "_")


def _is_for_other_cpus(node: Node, folder: str, module: str) -> bool:
    """Returns whether the driver has aliases for CPUs, and none matches this one."""
    this_cpu = node.read(f"{facts.CPU_FOLDER}/modalias")
    lines = (node.read(f"{folder}/modules.alias") or "").splitlines() if this_cpu else []
    patterns = [
        line.split()[1]
        for line in lines
        if line.startswith("alias cpu:") and line.endswith(f" {module}")
    ]
    return bool(patterns) and not any(fnmatchcase(this_cpu or "", pattern) for pattern in patterns)
