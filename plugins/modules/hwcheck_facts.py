"""Gathers, in one call, the few facts that the roles use."""

import grp
import os
import pwd
import socket
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule  # type: ignore[import-untyped]

from ..module_utils import hwcheck_jobs as jobs
from ..module_utils import hwcheck_survey as survey
from ..module_utils.hwcheck_accounts import members
from ..module_utils.hwcheck_system import read_text

DOCUMENTATION = """
module: hwcheck_facts
short_description: Gather the facts that hwcheck's roles use
description: Nothing is read from the running kernel unless it is the target's own.
author: The hwcheck authors
options:
  target:
    description: What the host is.
    type: str
    choices: [auto, node, container, image]
    default: auto
  users:
    description: Users to look up.
    type: list
    elements: str
    default: []
  hosts:
    description: Host names to look up, unless the target is an image.
    type: list
    elements: str
    default: []
  slurm_bin:
    description: Where scontrol usually is. With it, the node's jobs and Slurm state are looked up.
    type: str
  groups:
    description: Groups to look up.
    type: list
    elements: str
    default: []
"""

GOVERNORS = "/sys/devices/system/cpu/cpufreq/policy0/scaling_available_governors"
ENERGY_EVENT = "/sys/bus/event_source/devices/power/events/energy-"


def exists(look_up: Callable[[str], object], name: str) -> bool:
    try:
        look_up(name)
    except (KeyError, socket.gaierror, UnicodeError):
        return False
    return True


def resolve(name: str) -> object:
    return socket.getaddrinfo(name, None)


def gather(params: "dict[str, Any]") -> "dict[str, Any]":
    target = survey.target() if params["target"] == "auto" else params["target"]
    hosts = [] if target == "image" else params["hosts"]
    slurm_bin = None if target == "image" else params["slurm_bin"]
    return {
        "target": target,
        "root": os.geteuid() == 0,
        "system": survey.system(),
        "architecture": survey.architecture(target),
        "kernels": survey.kernels(target),
        "scheduler": jobs.survey(slurm_bin) if slurm_bin else None,
        "shell_records": [
            r for r in ("kernel", "perfctr") if os.path.isdir(f"/var/lib/hwcheck-{r}")
        ],
        "site_paranoid": survey.site_paranoid(running=target == "node"),
        "site_limits": survey.site_limits(),
        "site_bash_env": survey.site_bash_env(),
        "tuned": survey.tuned(),
        "governors": (read_text(GOVERNORS) or "").split() if target == "node" else [],
        "package_energy": target == "image" or os.path.exists(f"{ENERGY_EVENT}pkg"),
        "dram_energy": target != "image" and os.path.exists(f"{ENERGY_EVENT}ram"),
        "one_numa_node_per_socket": target != "image" and survey.one_numa_node_per_socket(),
        "unknown_users": [name for name in params["users"] if not exists(pwd.getpwnam, name)],
        "unknown_hosts": [name for name in hosts if not exists(resolve, name)],
        "directory_gids": survey.directory_gids(params["groups"]),
        "members": {name: members(name) for name in params["groups"] if exists(grp.getgrnam, name)},
    }


def main() -> None:
    names = {"type": "list", "elements": "str", "default": []}
    targets = {"choices": ["auto", "node", "container", "image"], "default": "auto"}
    module = AnsibleModule(
        {"target": targets, "users": names, "groups": names, "hosts": names, "slurm_bin": {}},
        supports_check_mode=True,
    )
    module.exit_json(node=gather(module.params))


if __name__ == "__main__":
    main()
