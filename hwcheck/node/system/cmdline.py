"""The kernel's command line, without what names the node or opens anything.

A value is kept only where it is known to be a setting, so a site's own parameter cannot leak.
"""

import hmac
import re
from typing import Dict, Iterator, Optional, Tuple

from hwcheck import secret_forms
from hwcheck.secrets import HIDDEN

# As the kernel splits it: double quotes protect blanks.
_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')
# These say where the node boots from, who it is and where it logs. Healthy twins differ in them.
_LEFT_OUT = """
    boot* root* netroot nfsroot ro rw resume* init initrd rdinit console earlycon netconsole quiet
    splash rhgb lang vt.handoff ostree ds xname ip ifname nameserver rd.* luks.* systemd.* inst.*
    plymouth.* vconsole.* locale.* warewulf.* ww* xcat* metal.* coreos.* ignition.*
"""
_ENDINGS_LEFT_OUT = "host hostname node nodename mac addr address id nid uuid guid wwid serial"
# Those of Documentation/admin-guide/kernel-parameters.txt that bear on speed or on measuring.
_SETTINGS = """
    mitigations spectre_* nospectre_* spec_* nospec_* pti nopti kpti l1tf l1d_flush mds tsx tsx_*
    srbds retbleed mmio_stale_data gather_data_sampling reg_file_data_sampling ssbd tsa vmscape
    indirect_target_selection split_lock_detect clearcpuid setcpuid mem_encrypt init_on_* isolcpus
    nohz nohz_full rcu_nocbs irqaffinity kthread_cpus maxcpus nr_cpus possible_cpus smt nosmt idle
    intel_pstate amd_pstate amd_prefcore cpuidle.governor cpufreq.default_governor preempt mem
    memmap movablecore kernelcore crashkernel numa numa_* swiotlb cma hugepages hugepagesz
    default_hugepagesz transparent_hugepage* thp_* hugetlb_* slab_debug slub_debug no5lvl iommu
    intel_iommu amd_iommu pci pcie_* acpi clocksource tsc hpet nmi_watchdog mce nox2apic x2apic_phys
    cgroup_* lockdown security lsm selinux audit psi skew_tick modprobe.blacklist module_blacklist
    initcall_blacklist
"""
_SWITCHES = "on off yes no y n true false auto force enable disable enabled disabled"
_NAME, _PLAIN_WORD = r"[A-Za-z][A-Za-z0-9_.]{0,79}", r"[a-z][a-z_.]{0,39}"
SET = "set"


def parameters(text: str) -> Dict[str, str]:
    """Returns each parameter's value, or SET if it has none. A repeated one's values are joined."""
    found: Dict[str, str] = {}
    for name, value in _words(text):
        shown = SET if value is None else value if _may_show(name, value) else HIDDEN
        if name not in found:
            found[name] = shown
        elif found[name] != shown and len(found[name]) < 1000:
            found[name] += f" {shown}"
    return found


def seals(text: str, key: str) -> Dict[str, str]:
    """Returns for each hidden value a mark that changes with it, and says nothing without the key.

    A mark is KEY:VALUE, two short digests, so that another key is not taken for another value.
    """

    def digest(message: str) -> str:
        return hmac.new(ascii(key).encode(), ascii(message).encode(), "sha256").hexdigest()

    hidden: Dict[str, str] = {}
    for name, value in _words(text):
        if value is not None and not (_may_show(name, value) or secret_forms.is_secret_name(name)):
            hidden[name] = f"{hidden.get(name, name)}={value}"
    return {
        name: f"{digest('hwcheck')[:8]}:{digest(values)[:4]}" for name, values in hidden.items()
    }


def filtered(text: str) -> str:
    """Returns a command line that has the same `parameters`, and nothing else."""
    return " ".join(
        name if value == SET else f"{name}={value}"
        for name, values in parameters(text).items()
        for value in values.split(" ")
    )


def _words(text: str) -> Iterator[Tuple[str, Optional[str]]]:
    """Yields each parameter that may be named, with its value if it has one."""
    for word in _WORD.findall(text):
        if word == "--":  # The rest is for init.
            return
        name, has_value, value = word.replace('"', "").partition("=")
        name = name.replace("-", "_")  # The kernel takes them for the same.
        # A word that only ends in = may be a key in Base64.
        if _may_name(name, bool(value.strip("="))):
            yield name, value if has_value else None


def _is_among(name: str, names: str) -> bool:
    """Returns whether the list has it, or its start and a *. Patterns are slow to compile."""
    return any(
        name.startswith(each[:-1]) if each[-1] == "*" else name == each for each in names.split()
    )


def _may_name(name: str, has_value: bool) -> bool:
    ending = name.lower().replace(".", "_").rpartition("_")[2]
    if _is_among(name.lower(), _LEFT_OUT) or ending in _ENDINGS_LEFT_OUT.split():
        return False
    # An unknown word with a number in it, and no value, may be the node's name.
    is_known = has_value or _is_among(name, _SETTINGS)
    return bool(re.fullmatch(_NAME if is_known else _PLAIN_WORD, name))


def _may_show(name: str, value: str) -> bool:
    if secret_forms.is_secret_name(name):
        return False
    if _is_among(name, _SETTINGS):
        return bool(re.fullmatch(r"[\w,:=@$#!.+/-]{0,1000}", value))
    # A number is a setting in a module's parameter. Elsewhere it may be the node's own.
    is_number = "." in name and re.fullmatch(r"-?[0-9]{1,5}", value)
    return bool(is_number or value.lower() in _SWITCHES.split())
