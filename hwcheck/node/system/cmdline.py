"""The kernel's command line, without what names the node or opens anything.

A value is kept only where it is known to be a setting, so a site's own parameter cannot leak.
"""

import re
from typing import Dict

from hwcheck import secret_forms
from hwcheck.secrets import HIDDEN

# As the kernel splits it: double quotes protect blanks.
_WORD = re.compile(r'(?:"[^"]*"?|[^\s"])+')
# These say where the node boots from, who it is and where it logs. Healthy twins differ in them.
_LEFT_OUT = re.compile(
    r"(?i)boot(_image|if|dev|mac|_id|file)?|(net|nfs)?root(flags|fstype|wait|delay)?|r[ow]|resume.*"
    r"|(rd|luks|systemd|plymouth|inst|vconsole|locale|ww|warewulf|xcat|metal|coreos|ignition)[._].*"
    r"|(rd)?init(rd)?|(early|net)?con(sole)?|quiet|splash|rhgb|lang|vt\.handoff|ostree|ds|nid|xname"
    r"|ip|ifname|nameserver|(.*[._])?(host(name)?|node(name)?|mac|addr(ess)?|(uu|gu|ww)?id|serial)"
)
# Those of Documentation/admin-guide/kernel-parameters.txt that bear on speed or on measuring.
_SETTINGS = re.compile(
    r"mitigations|(no)?spectre_\w+|(no)?spec_\w+|(no)?k?pti|l1tf|l1d_flush|mds|tsx(_async_abort)?"
    r"|srbds|retbleed|mmio_stale_data|gather_data_sampling|reg_file_data_sampling|ssbd|tsa|vmscape"
    r"|indirect_target_selection|split_lock_detect|(clear|set)cpuid|mem_encrypt|init_on_\w+"
    r"|isolcpus|nohz(_full)?|rcu_nocbs|irqaffinity|kthread_cpus|(max|nr_|possible_)cpus|(no)?smt"
    r"|idle|(intel|amd)_pstate|amd_prefcore|cpuidle\.governor|cpufreq\.default_governor|preempt"
    r"|mem(map)?|(movable|kernel)core|crashkernel|numa(_balancing|_zonelist_order)?|swiotlb|cma"
    r"|(default_)?hugepages?z?|transparent_hugepage\w*|thp_\w+|hugetlb_\w+|sl[au]b_debug|no5lvl"
    r"|((intel|amd)_)?iommu|pci|pcie_\w+(\.policy)?|acpi|clocksource|tsc|hpet|nmi_watchdog|mce"
    r"|(no)?x2apic(_phys)?|cgroup_\w+|lockdown|security|lsm|selinux|audit|psi|skew_tick"
    r"|(modprobe\.|module_|initcall_)blacklist"
)
_SWITCH = re.compile(r"(?i)on|off|yes|no|[yn]|true|false|auto|force|(en|dis)abled?")
_NAME = re.compile(r"[A-Za-z][A-Za-z_]{0,39}[0-9]{0,4}(?:[._][A-Za-z_]{1,39}[0-9]{0,4}){0,5}")
_PLAIN_WORD = re.compile(r"[a-z][a-z_.]{0,39}")
SET = "set"


def parameters(text: str) -> Dict[str, str]:
    """Returns each parameter's value, or SET if it has none. A repeated one's values are joined."""
    found: Dict[str, str] = {}
    for word in _WORD.findall(text):
        if word == "--":  # The rest is for init.
            break
        name, has_value, value = word.replace('"', "").partition("=")
        name = name.replace("-", "_")  # The kernel takes them for the same.
        is_name = _SETTINGS.fullmatch(name) or (_NAME if has_value else _PLAIN_WORD).fullmatch(name)
        if len(name) > 80 or not is_name or _LEFT_OUT.fullmatch(name):
            continue
        shown = SET if not has_value else value if _may_show(name, value) else HIDDEN
        if name not in found:
            found[name] = shown
        elif found[name] != shown and len(found[name]) < 1000:
            found[name] += f" {shown}"
    return found


def filtered(text: str) -> str:
    """Returns a command line that has the same `parameters`, and nothing else."""
    return " ".join(
        name if value == SET else f"{name}={value}"
        for name, values in parameters(text).items()
        for value in values.split(" ")
    )


def _may_show(name: str, value: str) -> bool:
    if secret_forms.is_secret_name(name):
        return False
    if _SETTINGS.fullmatch(name):
        return bool(re.fullmatch(r"[\w,:=@$#!.+/-]{0,1000}", value))
    # A number is a setting in a module's parameter. Elsewhere it may be the node's own.
    is_number = "." in name and re.fullmatch(r"-?[0-9]{1,5}", value)
    return bool(is_number or _SWITCH.fullmatch(value))
