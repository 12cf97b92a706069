"""The facts that explain a slow node: its firmware, memory, caps, idle states and links.

A fact is a text, or a table of texts. One that this user cannot read is left out. In a table that
is there, a missing item is one that the node lacks, and None is one that could not be read.
"""

import re
from collections import Counter
from functools import partial
from typing import Callable, Dict, Iterable, Iterator, List, Optional, Tuple, Union

from hwcheck.node.decimals import is_whole
from hwcheck.node.proc import isolation
from hwcheck.node.seam import Node
from hwcheck.node.system import cmdline, facts
from hwcheck.text import shorten

Items = Dict[str, Optional[str]]
Fact = Union[str, Items]

DMI_FOLDER = "/sys/class/dmi/id"
EDAC_FOLDER = "/sys/devices/system/edac/mc"
INFINIBAND_FOLDER = "/sys/class/infiniband"
PCI_FOLDER = "/sys/bus/pci/devices"
# The firmware's table of DIMMs is root's to read, but udev keeps a copy for everybody.
UDEV_DMI = "/run/udev/data/+dmi:id"
DIMM_SPEED = r"^E:MEMORY_DEVICE_\d+_CONFIGURED_SPEED_MTS=(\d{1,6})$"

_CPUS = facts.CPU_FOLDER
_SETTINGS = {
    "perf_event_paranoid": "/proc/sys/kernel/perf_event_paranoid",
    "nmi_watchdog": "/proc/sys/kernel/nmi_watchdog",
    "numa_balancing": "/proc/sys/kernel/numa_balancing",
    "governor": f"{_CPUS}/cpu0/cpufreq/scaling_governor",
    "boost": f"{_CPUS}/cpufreq/boost",
    "no_turbo": f"{_CPUS}/intel_pstate/no_turbo",
    "smt": f"{_CPUS}/smt/control",
    "transparent_hugepage": "/sys/kernel/mm/transparent_hugepage/enabled",
}
SETTING_NAMES = tuple(_SETTINGS)
# By the start of the PCI class: disks, networks, InfiniBand; then GPUs and other accelerators,
# which lower their link's speed while they are idle.
_STEADY_LINKS, _IDLING_LINKS = ("0x01", "0x02", "0x0c06"), ("0x03", "0x0b40", "0x12")
_SECONDS = 3


def settings(node: Node) -> Dict[str, str]:
    values = {name: node.read(path) for name, path in _SETTINGS.items()}
    # Some files list the choices, with the one in force in brackets.
    return {name: text.split("[")[-1].split("]")[0] for name, text in values.items() if text}


def gather(node: Node, names: Iterable[str] = ()) -> Dict[str, Fact]:
    """Returns these facts, or all. A read that goes to a sick device's firmware may hang."""

    def read() -> Iterator[Tuple[str, Optional[Fact]]]:
        return ((name, READERS[name](node)) for name in names or READERS)

    try:
        found = isolation.gather(read, _SECONDS).values if node.live else list(read())
    except OSError:  # No process or pipe was to be had.
        return {}
    return {name: fact for name, fact in found if fact is not None}


def _text(node: Node, *paths: str) -> Optional[str]:
    words = [word for path in paths for word in (node.read(path, 4096) or "").split()]
    return shorten(" ".join(words)) or None


def _in_folder(folder: str, *names: str) -> Callable[[Node], Optional[str]]:
    return lambda node: _text(node, *(f"{folder}/{name}" for name in names))


def _scaled(text: Optional[str], divisor: int, unit: str) -> Optional[str]:
    return f"{round(int(text) / divisor)} {unit}" if text and is_whole(text) else None


def _tally(texts: Iterable[Optional[str]], always_count: bool = False) -> Optional[str]:
    """Returns "2250 MHz", or "4 x 1500 MHz, 252 x 2250 MHz". Twins may differ in which is which."""
    counts = Counter(filter(None, texts))
    if len(counts) == 1 and not always_count:
        return next(iter(counts))
    return ", ".join(f"{count} x {text}" for text, count in sorted(counts.items())) or None


def _memory_in(node: Node, path: str) -> Optional[str]:
    total = re.search(r"MemTotal: *([0-9]{1,20}) kB", node.read(path, 4096) or "")
    return f"{int(total.group(1)) / 2**20:.1f} GiB" if total else None


def _numa_memory(node: Node) -> Optional[Items]:
    names = (f"node{number}" for number in facts.numa_nodes(node))
    sizes = {name: _memory_in(node, f"{facts.NUMA_FOLDER}/{name}/meminfo") for name in names}
    return sizes if any(sizes.values()) else None


def _dimms(node: Node) -> Optional[Items]:
    found: Items = {}
    for folder in node.glob(f"{EDAC_FOLDER}/mc[0-9]*"):
        modules = []
        for kind, word in (("dimm", ""), ("rank", " rank")):
            for path in node.glob(f"{folder}/{kind}[0-9]*"):
                size, type_ = node.read_int(f"{path}/size"), _text(node, f"{path}/dimm_mem_type")
                modules += [f"{size} MiB {type_ or 'memory'}{word}"] if size else []
        whole = _scaled(_text(node, f"{folder}/size_mb"), 1, "MiB")
        found[folder.rpartition("/")[2]] = _tally(modules, always_count=True) or whole
    return found or None


def _dimm_speed(node: Node) -> Optional[str]:
    speeds = re.findall(DIMM_SPEED, node.read(UDEV_DMI) or "", re.MULTILINE)
    return _tally((f"{speed} MT/s" for speed in speeds), always_count=True)


def _ecc_errors(node: Node) -> Optional[Items]:
    found: Items = {}
    for name, file in (("corrected", "ce_count"), ("uncorrected", "ue_count")):
        counts = [node.read(path) or "" for path in node.glob(f"{EDAC_FOLDER}/mc[0-9]*/{file}")]
        found[name] = str(sum(map(int, counts))) if counts and all(map(is_whole, counts)) else None
    return found if any(found.values()) else None


def _of_policy(node: Node, cpu: int, name: str) -> Optional[str]:
    own, policy = f"{_CPUS}/cpu{cpu}/cpufreq/{name}", f"{_CPUS}/cpufreq/policy{cpu}/{name}"
    return _text(node, own) or _text(node, policy)


def _of_first_policy(name: str, node: Node) -> Optional[str]:
    return _tally(_of_policy(node, cpu, name) for cpu in facts.online_cpus(node)[:1])


def _frequency_cap(node: Node) -> Optional[str]:
    limits = (_of_policy(node, cpu, "scaling_max_freq") for cpu in facts.online_cpus(node))
    return _tally(_scaled(khz, 1000, "MHz") for khz in limits)


def _uncore_frequency_cap(node: Node) -> Optional[str]:
    paths = node.glob(f"{_CPUS}/intel_uncore_frequency/*/max_freq_khz")
    return _tally(_scaled(_text(node, path), 1000, "MHz") for path in paths)


def _power_cap(node: Node) -> Optional[Items]:
    limits: Dict[str, List[Optional[str]]] = {}
    for path in node.glob("/sys/class/powercap/*:*/constraint_[0-9]_power_limit_uw"):
        folder, watts = path.rpartition("/")[0], _scaled(_text(node, path), 10**6, "W")
        if watts != "0 W":  # That is a limit which was never set.
            zone = (_text(node, f"{folder}/name") or "zone").partition("-")[0]
            window = _text(node, path.replace("power_limit_uw", "name")) or "limit"
            is_off = watts and node.read(f"{folder}/enabled") == "0"
            limits.setdefault(f"{zone}_{window}", []).append(f"{watts} (off)" if is_off else watts)
    for folder in node.glob("/sys/class/hwmon/*"):
        if node.read(f"{folder}/name") == "amd_hsmp_hwmon":
            watts = _scaled(_text(node, f"{folder}/power1_cap"), 10**6, "W")
            limits.setdefault("socket", []).append(watts)
    limits["node"] = [_text(node, "/sys/cray/pm_counters/power_cap")]
    found = {name: _tally(each) for name, each in limits.items() if name != "node" or any(each)}
    return found if any(found.values()) else None


def _idle_states(node: Node) -> Optional[str]:
    def enabled(cpu: int) -> Optional[str]:
        states = node.glob(f"{_CPUS}/cpu{cpu}/cpuidle/state[0-9]*")
        on = [f"{state}/name" for state in states if not node.read_int(f"{state}/disable")]
        return _text(node, *on) if on or not states else "none"

    # Every state of every CPU would be thousands of reads.
    firsts = [min(cpus) for cpus in facts.sockets(node).values()] or facts.online_cpus(node)[:1]
    return _tally(map(enabled, firsts))


def _cmdline(node: Node) -> Optional[Items]:
    text = node.read("/proc/cmdline", 65536)
    return None if text is None else dict(cmdline.parameters(text))


def cmdline_seals(node: Node) -> Dict[str, str]:
    """Returns them under the machine's id, which only those can read who can read the values."""
    key = node.read("/etc/machine-id", 4096) if node.live else None
    if not (key and re.fullmatch(r"[0-9a-f]{32}", key)):
        return {}
    return cmdline.seals(node.read("/proc/cmdline", 65536) or "", key)


def _mitigations(node: Node) -> Optional[Items]:
    folder = f"{_CPUS}/vulnerabilities"
    states = {name: _text(node, f"{folder}/{name}") for name in node.names_in(folder)}
    # Each new kernel knows more flaws that this CPU lacks. KVM's changes with its guests.
    found = {
        name: state
        for name, state in states.items()
        if state != "Not affected" and name != "itlb_multihit"
    }
    return found if any(states.values()) else None


def lists_infiniband(node: Node) -> bool:
    """Returns whether a port would show. Without a card, the folder may be missing too."""
    return node.is_dir(INFINIBAND_FOLDER) or (node.live and node.is_dir("/sys/class/net"))


def infiniband_ports(node: Node) -> List[str]:
    """Returns each port's folder, without those of virtual functions, which come and go."""
    cards = node.glob(f"{INFINIBAND_FOLDER}/*")
    real = (card for card in cards if not node.lexists(f"{card}/device/physfn"))
    return [f"{card}/ports/{port}" for card in real for port in node.names_in(f"{card}/ports")]


def _infiniband(node: Node) -> Optional[Items]:
    ports = []
    for folder in infiniband_ports(node):
        state, rate = (_text(node, f"{folder}/{name}") for name in ("state", "rate"))
        ports.append(((state or "").rpartition(" ")[2].lower(), rate))
    # By state and not by name, which udev may make of a card's GUID. Only an active rate is real.
    found: Items = {}
    for state in sorted({state for state, _ in ports} - {""}):
        rates = [rate for each, rate in ports if each == state]
        found[state] = _tally(rates, always_count=True) if state == "active" else str(len(rates))
    return found if lists_infiniband(node) and all(state for state, _ in ports) else None


def pcie_devices(node: Node) -> Iterator[Tuple[str, str]]:
    """Yields the folder and class of each real device whose link matters."""
    for name in node.names_in(PCI_FOLDER):
        folder = f"{PCI_FOLDER}/{name}"
        kind = node.read(f"{folder}/class") or ""
        if kind.startswith(_STEADY_LINKS + _IDLING_LINKS) and not node.lexists(f"{folder}/physfn"):
            yield folder, kind


def is_asleep(node: Node, device: str) -> bool:
    """Returns whether the link is powered down. Reading its rate might wake the device."""
    return node.read(f"{device}/power/runtime_status") == "suspended"


def _link(node: Node, device: str, kind: str) -> Optional[str]:
    width = None if is_asleep(node, device) else node.read_int(f"{device}/current_link_width")
    if width is None:
        return None
    if width in (0, 63, 255):  # A part of the chipset, or a card that no longer answers.
        return "no link"
    if kind.startswith(_IDLING_LINKS):
        return f"{width} lanes"
    # Kernels have written "8 GT/s", "8.0 GT/s" and "8.0 GT/s PCIe".
    speed = re.match(r"[0-9]{1,4}(\.[1-9])?", node.read(f"{device}/current_link_speed") or "")
    return f"{width} lanes at {speed.group()} GT/s" if speed else f"{width} lanes"


def _pcie(node: Node) -> Optional[Items]:
    links: Dict[str, List[Optional[str]]] = {}
    for device, kind in pcie_devices(node):
        if node.exists(f"{device}/current_link_width"):
            ids = ((_text(node, f"{device}/{name}") or "")[2:] for name in ("vendor", "device"))
            links.setdefault(":".join(ids), []).append(_link(node, device, kind))
    found = {ids: _tally(each, True) if all(each) else None for ids, each in links.items()}
    return found if node.is_dir(PCI_FOLDER) else None


# Those that ask a device come last: what was read before a hang is kept.
READERS: Dict[str, Callable[[Node], Optional[Fact]]] = {
    "product": _in_folder(DMI_FOLDER, "sys_vendor", "product_name"),
    "board": _in_folder(DMI_FOLDER, "board_vendor", "board_name"),
    "bios": _in_folder(DMI_FOLDER, "bios_version"),
    "bios_date": _in_folder(DMI_FOLDER, "bios_date"),
    "memory": lambda node: _memory_in(node, "/proc/meminfo"),
    "numa_memory": _numa_memory,
    "dimms": _dimms,
    "dimm_speed": _dimm_speed,
    "ecc_errors": _ecc_errors,
    "cmdline": _cmdline,
    "mitigations": _mitigations,
    "frequency_driver": partial(_of_first_policy, "scaling_driver"),
    "frequency_cap": _frequency_cap,
    "energy_preference": partial(_of_first_policy, "energy_performance_preference"),
    "uncore_frequency_cap": _uncore_frequency_cap,
    "idle_driver": _in_folder(f"{_CPUS}/cpuidle", "current_driver"),
    "idle_states": _idle_states,
    "power_cap": _power_cap,
    "pcie": _pcie,
    "infiniband": _infiniband,
}
TABLES = (
    *("numa_memory", "dimms", "ecc_errors", "cmdline", "mitigations", "power_cap", "pcie"),
    "infiniband",
)
