"""One write to a setting, and the sysctl files that hold most of them."""

import os
import re
from typing import Dict, Iterator, List, NamedTuple, Sequence

from hwcheck.node.seam import Node

GOVERNOR = "/sys/devices/system/cpu/cpufreq/policy*/scaling_governor"
NO_TURBO = "/sys/devices/system/cpu/intel_pstate/no_turbo"
BOOST = "/sys/devices/system/cpu/cpufreq/boost"
HUGEPAGES = "/sys/kernel/mm/transparent_hugepage/enabled"

SYSCTL_CONF = "/etc/sysctl.conf"
# An earlier folder's file hides a later one's of the same name. /run does not outlast a boot.
DROP_IN_TOPS = ("/etc", "/usr/local/lib", "/usr/lib", "/lib")


class Write(NamedTuple):
    """`file` holds it. `by` is the program that applies the file, if its name does not say."""

    path: str
    value: str
    file: str
    by: str = ""


class BootFiles:
    """Reads a node's configuration, and notes which files this user may not read."""

    def __init__(self, node: Node) -> None:
        self.node = node
        self.unreadable: List[str] = []

    def text(self, path: str) -> str:
        text = self.node.read(path)
        if text is None and self.exists(path):
            self._note(path)
        return text or ""

    def exists(self, path: str) -> bool:
        """Returns whether this user sees it. A closed folder that may hide it is noted."""
        if self.node.exists(path):
            return True
        folder = os.path.dirname(path)
        if folder != path and self.exists(folder):
            self._need(folder, os.X_OK)
        return False

    def _need(self, folder: str, mode: int) -> None:
        if not self.node.allows(folder, mode):
            self._note(folder)

    def _note(self, path: str) -> None:
        if path not in self.unreadable:
            self.unreadable.append(path)

    def drop_ins(self, folder: str, tops: Sequence[str] = DROP_IN_TOPS) -> List[str]:
        """Returns the files of a folder such as sysctl.d, in systemd's order."""
        by_name: Dict[str, str] = {}
        for top in tops:
            if self.exists(f"{top}/{folder}"):
                self._need(f"{top}/{folder}", os.R_OK | os.X_OK)
            for path in self.node.glob(f"{top}/{folder}/*.conf"):
                by_name.setdefault(os.path.basename(path), path)
        return [by_name[name] for name in sorted(by_name)]

    def starts(self, unit: str) -> bool:
        """Returns whether systemd starts the unit at boot."""
        masked = self.node.link_target(f"/etc/systemd/system/{unit}") == "/dev/null"
        return bool(self.node.glob(f"/etc/systemd/system/*.wants/{unit}")) and not masked

    def sysctls(self, paths: Sequence[str], by: str = "") -> Iterator[Write]:
        for path in paths:
            lines = re.findall(r"(?m)^[ \t]*-?([\w./]+)[ \t]*=[ \t]*(\S+)", self.text(path))
            for key, value in lines:
                yield Write(sysctl_path(key), value, self.node.resolved(path), by)


def sysctl_path(key: str) -> str:
    return "/proc/sys/" + key.replace(".", "/").lstrip("/")
