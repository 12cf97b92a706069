"""Which PMUs are uncore, grouped by kind, and why a node has none."""

from typing import Dict, List, Optional

from hwcheck.engine.causes import SAVED_TREE
from hwcheck.engine.outcome import Cause, Fix, Outcome, absent, passed, unknown
from hwcheck.node import Node
from hwcheck.node.pmu import pmus
from hwcheck.node.system import facts
from hwcheck.proofs import drivers
from hwcheck.text import listed

NO_UNCORE = Cause(
    "no-uncore",
    "this machine offers no uncore counters",
    "Uncore counters count in the shared caches, the memory controllers and the interconnect. "
    "Neither the processor nor the firmware offers any that Linux has a driver for.",
    Fix(
        user="Measure on another node, or estimate memory traffic from the cores' cache misses.",
        admin="Look for a firmware setting or update that describes the PMUs to Linux.",
    ),
)

# A cpumask is no sure sign: RAPL, idle states, IOMMUs and graphics have one too.
_PREFIXES = (
    *("uncore_", "amd_df", "amd_l2", "amd_l3", "amd_nb", "amd_umc", "nest_"),
    *("arm_cmn", "arm_cspmu", "arm_dmc", "arm_dsu", "arm_ni", "ccn", "CCI_"),
    *("ali_drw", "ampere_", "hisi_sccl", "l2cache_", "l3cache_", "mrvl_", "nvidia_"),
)
# On Arm the firmware describes each PMU as a device, whether or not its driver is loaded.
PLATFORM_FOLDER = "/sys/bus/platform/devices"
PLATFORM_DRIVERS = {
    "ARMHC600": "arm_cmn",
    "ARMHC650": "arm_cmn",
    "ARMHC700": "arm_cmn",
    "ARMHD500": "arm_dsu_pmu",
    "ARMHD620": "arm_dmc620_pmu",
    "HISI0243": "hisi_uncore_l3c_pmu",
    "arm-cs-arch-pmu": "arm_cspmu_module",
}
_MEMORY = ("uncore_imc", "amd_umc")
_WHAT = "uncore PMUs"


def family_of(name: str) -> str:
    """Returns `uncore_imc` for uncore_imc_3, and `hisi_l3c` for hisi_sccl1_l3c4."""
    words = name.split("_")
    while len(words) > 1 and words[-1][:1].isdigit():
        words.pop()
    if name.startswith("hisi_sccl"):
        words = ["hisi", words[-1].rstrip("0123456789")]
    return "_".join(words)


def find(node: Node) -> Dict[str, List[str]]:
    """Returns the names of each family's PMUs, the memory controllers first."""
    found: Dict[str, List[str]] = {}
    names = [name for name in node.names_in(pmus.FOLDER) if name.startswith(_PREFIXES)]
    for name in sorted(names, key=lambda name: (family_of(name) not in _MEMORY, len(name), name)):
        found.setdefault(family_of(name), []).append(name)
    return found


def units_named(name: str, families: Dict[str, List[str]]) -> List[str]:
    """Returns a family's PMUs, with or without `uncore_` as in perf, or the PMU of that name."""
    alone = [unit for units in families.values() for unit in units if unit == name]
    return families.get(name) or families.get(f"uncore_{name}") or alone


def are_unnamed(families: Dict[str, List[str]]) -> bool:
    """Intel's driver numbers the units of a CPU that it does not know, and names no events."""
    return "uncore_type" in families and "uncore_imc" not in families


def unnamed(node: Node) -> Outcome:
    summary = f"Linux {node.kernel} lists this CPU's units only by number, as uncore_type_N"
    return absent(drivers.KERNEL_TOO_OLD, summary)


def judge_listing(node: Node, families: Dict[str, List[str]]) -> Outcome:
    if are_unnamed(families):
        return unnamed(node).as_warning()
    if families:
        kinds = [f"{len(names)} {family}" for family, names in families.items()]
        return passed(f"the kernel drives {listed(kinds)}", families=families)
    # Every kernel with perf events lists `software`.
    if not node.is_dir(f"{pmus.FOLDER}/software"):
        if not node.live:
            return unknown(SAVED_TREE, "the saved tree does not list its PMUs")
        return absent(NO_UNCORE, f"{pmus.FOLDER} lists nothing", Fix(user="Mount sysfs on /sys."))
    hidden = drivers.hidden_by_vm(node, f"the {_WHAT}")
    module = None if hidden else _driver(node)
    if module:
        return drivers.blame_driver(node, _WHAT, module)
    return hidden or absent(NO_UNCORE, f"this machine describes no {_WHAT}")


def _driver(node: Node) -> Optional[str]:
    """Returns the module that would drive this machine's uncore."""
    vendor, family, model = facts.x86_identity(node)
    if vendor == "GenuineIntel" and (family > 15 or (family == 6 and model >= 26)):
        return "intel_uncore"
    if {"perfctr_nb", "perfctr_llc"} & set(facts.first_cpu(node).get("flags", "").split()):
        return "amd_uncore"
    devices = (name.replace(".", ":").partition(":")[0] for name in node.names_in(PLATFORM_FOLDER))
    return next((PLATFORM_DRIVERS[name] for name in devices if name in PLATFORM_DRIVERS), None)
