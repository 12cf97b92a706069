"""Why the kernel lists no device for something that the cores share: RAPL or an uncore PMU."""

import re
from typing import Optional

from hwcheck.engine.outcome import Cause, Fix, Outcome, absent
from hwcheck.node import Node
from hwcheck.node.system import drivers, hypervisor

HIDDEN_BY_VM = Cause(
    "hidden-by-vm",
    "a virtual machine does not get these counters",
    "Energy and uncore counters cover whole sockets, other guests included, so hypervisors keep "
    "them back. Tools that do not notice print zeros.",
    Fix(user="Measure on bare metal.", admin="Measure on the host."),
)
DRIVER_NOT_LOADED = Cause(
    "driver-not-loaded",
    "the kernel's driver for these counters is not loaded",
    "The CPU has the counters, but their driver is a module that is not loaded. Some are never "
    "loaded by themselves, and some distributions ship them in a package of extra modules.",
    Fix(user="Ask the admin.", admin="Load the module, and list it in /etc/modules-load.d."),
)
KERNEL_TOO_OLD = Cause(
    "kernel-too-old",
    "the kernel's driver does not know this CPU",
    "The drivers of energy and uncore counters have a table of CPU models. This kernel's driver "
    "is loaded and found nothing, or does not list this CPU.",
    Fix(user="Use a node with a newer kernel.", admin="Boot a kernel that is newer than the CPU."),
)

# By the kernel's release, since in a container os-release speaks of another system.
_UBUNTU = r"\d+\.\d+\.0-\d+-(generic|lowlatency|nvidia|aws|azure|gcp|gke|oracle|ibm)(-\w+)?"
_MODULE_PACKAGES = (
    (_UBUNTU, "linux-modules-extra-{}"),
    (r".*\.(el|fc)\d.*", "kernel-modules-{}"),
    (r".*-default", "kernel-default, in place of kernel-default-base"),
)


def hidden_by_vm(node: Node, what: str) -> Optional[Outcome]:
    name = hypervisor.detect(node)
    if name is None:
        return None
    return absent(HIDDEN_BY_VM, f"{name} hides {what} from this guest", hypervisor=name)


def blame_driver(node: Node, what: str, module: str, load: str = "") -> Outcome:
    """Returns what is wrong with the driver of `what`, which the CPU has.

    `load` is the module to load, if it is not `module`.
    """
    state, load = drivers.state(node, module), load or module
    kernel = f"Linux {node.kernel}" if node.kernel else "this kernel"
    if state == drivers.NOT_FOR_THIS_CPU:
        return absent(KERNEL_TOO_OLD, f"{module} of {kernel} does not list this CPU", module=module)
    if state == drivers.LOADED and drivers.state(node, load) == drivers.LOADED:
        summary = f"{load} of {kernel} is loaded, and found no {what}"
        return absent(KERNEL_TOO_OLD, summary, module=load)
    advice = f"modprobe {load}, and list it in /etc/modules-load.d."
    if state == drivers.NOT_INSTALLED:
        fix = _install(node, load, advice)
        summary = f"no {what}: the module {load} is not installed for {kernel}"
    else:
        fix = Fix(admin=f"Run {advice}", ansible={"hwcheck_access_modules": [load]})
        summary = f"no {what}: the module {load} is not loaded"
    return absent(DRIVER_NOT_LOADED, summary, fix, module=load)


def _install(node: Node, module: str, advice: str) -> Fix:
    release = node.kernel or ""
    if not drivers.was_built(node, module):
        return Fix(admin=f"Boot a kernel that has {module}. This one was built without it.")
    names = (name for pattern, name in _MODULE_PACKAGES if re.fullmatch(pattern, release))
    package = next(names, "the package with the rest of this kernel's modules").format(release)
    role = {"hwcheck_access_modules": [module]} if re.fullmatch(_UBUNTU, release) else {}
    return Fix(admin=f"Install {package}; run {advice}", ansible=role)
