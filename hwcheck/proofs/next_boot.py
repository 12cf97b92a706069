"""Which file has the last word on a setting at boot, and how to change it there."""

import os
from typing import Iterable, Optional

from hwcheck.node import Node
from hwcheck.node.boot import sequence, writes
from hwcheck.node.boot.writes import BootFiles, Write


def sysctl_advice(node: Node, key: str, value: int) -> str:
    """Returns how to set a sysctl so that no other file takes it back."""
    files = BootFiles(node)
    # `sysctl --system` reads /etc/sysctl.conf last, whatever a boot does.
    found = [*sequence.at_boot(files, False), *files.sysctls([writes.SYSCTL_CONF])]
    last = _last_write(found, writes.sysctl_path(key))
    place = "/etc/sysctl.d"
    if last and last.file.startswith("/etc/"):
        place = f"{last.file}, which has the last word on it"
    elif last and "/sysctl.d/" in last.file:
        place = f"a file of /etc/sysctl.d that sorts after {os.path.basename(last.file)}"
    return f"Set {key}={value} in {place}; run sysctl --system."


def _last_write(found: Iterable[Write], path: str) -> Optional[Write]:
    return {write.path: write for write in found}.get(path)
