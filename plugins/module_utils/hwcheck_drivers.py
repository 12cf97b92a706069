"""The unit that loads a role's kernel modules at boot.

modules-load.d will not do. systemd 239 fails on a driver that is for another CPU, and every
version skips a module that is blacklisted, even one that the admin asked for.
"""

from typing import Iterator, Sequence

from .hwcheck_live import loaded_from_file
from .hwcheck_paths import File
from .hwcheck_resource import Node

UNITS = "/etc/systemd/system"
HEADING = """# Written by hwcheck. setup.yml replaces edits, and undo.yml removes this file.
[Unit]
Description=Drivers of counters and energy readings
ConditionVirtualization=!container
DefaultDependencies=no
After=systemd-modules-load.service
Before=sysinit.target

[Service]
Type=oneshot
RemainAfterExit=yes
"""


def boot_unit(
    node: Node, role: str, needed: Sequence[str], optional: Sequence[str]
) -> Iterator[File]:
    """Yields the unit and its link. An image tries every driver, as it may boot on any CPU."""
    if node.target == "node":
        optional = list(filter(loaded_from_file, optional))
    words = [f"-- {name}" for name in needed]
    words += [f"--quiet --use-blacklist -- {name}" for name in optional]
    if not words:
        return
    name = f"hwcheck-{role}-drivers.service"
    content = HEADING + "".join(f"ExecStart=-/sbin/modprobe {each}\n" for each in words)
    owned = {"mode": "0644", "owner": "root", "group": "root"}
    reload = [["systemctl", "daemon-reload"]]
    yield File(node, f"{UNITS}/{name}", {"content": content, "notify": reload, **owned})
    yield File(node, f"{UNITS}/sysinit.target.wants/{name}", {"to": f"../{name}"})
