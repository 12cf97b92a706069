"""Copies what the checks read of proc/ and sys/, and nothing that identifies the node.

Only the files named here are copied, so a new file of the kernel's cannot leak.
"""

import errno
import re
from typing import Dict, Iterator, Optional

from hwcheck.node.energy import routes
from hwcheck.node.pmu import pmus
from hwcheck.node.seam import SAVED_INDEX, SAVED_INDEX_HEADING, Node
from hwcheck.node.system import cmdline, facts, machine

_CPUS, _PMUS = facts.CPU_FOLDER, pmus.FOLDER
_TREE = "/sys/firmware/devicetree/base"
_POLICY = "scaling_governor scaling_driver scaling_max_freq energy_performance_preference"

# Each folder's pattern, and the patterns of its files.
_FILES = {
    "/proc": "loadavg misc",
    "/proc/sys/kernel": "ostype perf_* nmi_watchdog kptr_restrict numa_balancing",
    _CPUS: "online offline present possible isolated modalias",
    f"{_CPUS}/smt": "active control",
    f"{_CPUS}/intel_pstate": "no_turbo status",
    f"{_CPUS}/cpufreq": "boost",
    f"{_CPUS}/cpufreq/policy*": f"boost {_POLICY}",
    f"{_CPUS}/cpu[0-9]*/cpufreq": _POLICY,
    f"{_CPUS}/intel_uncore_frequency/*": "max_freq_khz",
    f"{_CPUS}/cpuidle": "current_driver",
    f"{_CPUS}/cpu[0-9]*/cpuidle/state*": "name disable",
    f"{_CPUS}/vulnerabilities": "*",
    f"{_CPUS}/cpu[0-9]*/topology": "physical_package_id die_id core_id *_siblings_list",
    "/sys/devices/cpu_*": "cpus",
    "/sys/devices/system/node/node[0-9]*": "cpulist distance numastat",
    "/sys/devices/system/clocksource/clocksource0": "*_clocksource",
    "/sys/kernel/mm/transparent_hugepage": "enabled",
    f"{_PMUS}/*": "type cpus cpumask rdpmc",
    f"{_PMUS}/*/events": "*",
    f"{_PMUS}/*/format": "*",
    f"{_PMUS}/*/caps": "*",
    f"{routes.POWERCAP_FOLDER}/*:*": (
        "name enabled energy_uj max_energy_range_uj constraint_0_max_power_uw "
        "constraint_?_name constraint_?_power_limit_uw"
    ),
    f"{routes.HWMON_FOLDER}/*": "name energy*_input energy*_label power1_cap",
    routes.CRAY_FOLDER: "*energy version raw_scan_hz power_cap",
    machine.DMI_FOLDER: "sys_vendor product_name board_vendor board_name bios_version bios_date",
    f"{machine.EDAC_FOLDER}/mc[0-9]*": "size_mb ce_count ue_count",
    f"{machine.EDAC_FOLDER}/mc[0-9]*/dimm[0-9]*": "size dimm_mem_type",
    f"{machine.EDAC_FOLDER}/mc[0-9]*/rank[0-9]*": "size dimm_mem_type",
    "/sys/hypervisor": "type",
    "/sys/fs/selinux": "enforce",
    _TREE: "compatible",
}
_DRIVERS = r"(rapl|uncore|msr|arm[-_](cmn|dsu|dmc|cspmu))"
# Of these, only the lines that match.
_LINES = {
    "/proc/self/status": r"^(Cpus_allowed_list|Seccomp):",
    "/proc/meminfo": r"^MemTotal:",
    f"{facts.NUMA_FOLDER}/node[0-9]*/meminfo": r" MemTotal:",
    machine.UDEV_DMI: machine.DIMM_SPEED,
    "/proc/sysinfo": r"^VM\d+ Control Program:",
    "/lib/modules/{}/modules.builtin": _DRIVERS,
    "/lib/modules/{}/modules.order": _DRIVERS,
    "/lib/modules/{}/modules.dep": rf"^[^:]*{_DRIVERS}",
    "/lib/modules/{}/modules.alias": rf"^alias cpu:.*{_DRIVERS}",
}
# Of these, only that they exist.
_FOLDERS = (
    "/sys/class",
    "/sys/kernel/mm",
    f"{_CPUS}/cpu[0-9]*",
    f"{_PMUS}/*",
    *(f"/sys/module/*{word}*" for word in ("rapl", "uncore", "msr", "arm_")),
    *(f"/sys/bus/platform/devices/{start}*" for start in ("ARMH", "HISI", "arm-cs-arch-pmu")),
)
_EMPTY_FILES = (f"{_TREE}/ibm,partition-name", "/dev/cpu/[0-9]*/msr*")
# Boards put a serial number in cpuinfo, and IBM Z the machine's own.
_SERIAL = re.compile(
    r"(?im)(^[^:\n]*(?:serial|uuid)[^:\n]*:[ \t]*|identification\s*[=:]\s*)[^,\n]*"
)


class Snapshot:
    """Paths on the node: `files` with their content, empty `folders`, and dead `links`."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._index = [SAVED_INDEX_HEADING]
        self.files: Dict[str, bytes] = {}
        self.folders = [path for pattern in _FOLDERS for path in self._matches(pattern)]
        self.links = dict.fromkeys(routes.masked_zones(node), "masked")
        for folder, names in _FILES.items():
            for name in names.split():
                for path in self._matches(f"{folder}/{name}"):
                    self._copy(path)
        for pattern in _EMPTY_FILES:
            self.files.update(dict.fromkeys(self._matches(pattern), b""))
        self._copy_edited()
        self._copy_links()
        self._write(SAVED_INDEX, "\n".join(self._index))

    def _matches(self, pattern: str) -> Iterator[str]:
        return filter(self._node.exists, self._node.glob(pattern))

    def _copy(self, source: str, path: Optional[str] = None) -> None:
        path = path or source
        try:
            self.files[path] = self._node.read_bytes(source)
        except OSError as error:
            # By name, since architectures number their errors differently.
            if error.errno != errno.EISDIR:
                self.files[path] = b""
                self._index.append(f"{errno.errorcode.get(error.errno or 0, 'EIO')} {path}")

    def _copy_edited(self) -> None:
        node = self._node
        cpuinfo = node.read("/proc/cpuinfo")
        self._write("/proc/cpuinfo", cpuinfo and _SERIAL.sub(r"\1removed", cpuinfo))
        self._write("/proc/sys/kernel/arch", node.arch)
        self._write("/proc/sys/kernel/osrelease", node.kernel)
        booted_with = node.read("/proc/cmdline")
        self._write("/proc/cmdline", booted_with and cmdline.filtered(booted_with))
        for template, wanted in _LINES.items():
            for path in self._matches(template.format(node.kernel)):
                text = node.read(path)
                lines = filter(re.compile(wanted).search, (text or "").splitlines())
                self._write(path, text and "\n".join(lines))

    def _copy_links(self) -> None:
        """Copies the rates of PCIe and InfiniBand. Devices get numbers: a name may be a GUID."""
        node = self._node
        self.folders += [machine.PCI_FOLDER] if node.is_dir(machine.PCI_FOLDER) else []
        for number, (device, _) in enumerate(machine.pcie_devices(node)):
            copy = f"{machine.PCI_FOLDER}/{number}"
            names = ["class", "vendor", "device", "power/runtime_status"]
            if not machine.is_asleep(node, device):
                names += ["current_link_speed", "current_link_width"]
            elif node.exists(f"{device}/current_link_width"):
                self._write(f"{copy}/current_link_width", "")
            for name in names:
                if node.exists(f"{device}/{name}"):
                    self._copy(f"{device}/{name}", f"{copy}/{name}")
        self.folders += [machine.INFINIBAND_FOLDER] if machine.lists_infiniband(node) else []
        for number, port in enumerate(machine.infiniband_ports(node)):
            for name in ("state", "rate"):
                self._copy(f"{port}/{name}", f"{machine.INFINIBAND_FOLDER}/{number}/ports/1/{name}")

    def _write(self, path: str, text: Optional[str]) -> None:
        if text is not None:
            self.files[path] = f"{text}\n".encode()
