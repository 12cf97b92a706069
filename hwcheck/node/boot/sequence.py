"""The writes of a boot, in their order."""

import re
from typing import Iterator

from hwcheck.node.boot import writes
from hwcheck.node.boot.tuned import Tuned
from hwcheck.node.boot.writes import BootFiles, Write

COMMAND_LINE = "/proc/cmdline"
# Nothing orders these against tuned or our own unit, so they may also come last.
SCRIPTS = (
    "/etc/init.d/boot.local",
    "/etc/rc.local",
    "/etc/rc.d/rc.local",
    "/etc/init.d/after.local",
)

_ONDEMAND = "/lib/systemd/set-cpufreq"
_ARGUMENTS = {
    "nmi_watchdog": "/proc/sys/kernel/nmi_watchdog",
    "numa_balancing": "/proc/sys/kernel/numa_balancing",
    "transparent_hugepage": writes.HUGEPAGES,
    "cpufreq.default_governor": writes.GOVERNOR,
}
_SWITCH = {"enable": "1", "disable": "0"}


def at_boot(files: BootFiles, with_command_line: bool = True) -> Iterator[Write]:
    """Yields what the kernel, systemd and the usual services write. The last write stands."""
    arguments = list(_command_line(files)) if with_command_line else []
    yield from arguments
    yield from files.sysctls(files.drop_ins("sysctl.d"))
    for path in files.drop_ins("tmpfiles.d"):
        yield from _tmpfiles(files, path)
    yield from _services(files)
    for path in filter(files.exists, SCRIPTS):
        status = files.node.stat(path)
        if status and status.st_mode & 0o111:  # Root runs it, whether or not this user may.
            yield from _script(files, path)
    if files.starts("hwcheck-quiet.service"):
        yield from _tmpfiles(files, "/etc/hwcheck/quiet.conf")
    if files.starts("tuned.service"):  # Last, since it writes again whenever it restarts.
        # tuned leaves huge pages alone if the kernel's command line sets them.
        left = {writes.HUGEPAGES} & {write.path for write in arguments}
        yield from (write for write in Tuned(files).writes() if write.path not in left)
    # Ubuntu 20.04's unit waits until the others have started.
    if files.starts("ondemand.service") and files.node.exists(_ONDEMAND):
        yield Write(writes.GOVERNOR, "ondemand|powersave", _ONDEMAND, "ondemand.service")


def _command_line(files: BootFiles) -> Iterator[Write]:
    for word in files.text(COMMAND_LINE).split():
        key, _, value = word.partition("=")
        if key.startswith("sysctl."):
            yield Write(writes.sysctl_path(key[len("sysctl.") :]), value, COMMAND_LINE)
        elif key in _ARGUMENTS and "panic" not in value:
            yield Write(_ARGUMENTS[key], _SWITCH.get(value, value), COMMAND_LINE)


def _tmpfiles(files: BootFiles, file: str) -> Iterator[Write]:
    line = r"(?m)^[ \t]*w[!+-]*[ \t]+(/\S+)(?:[ \t]+\S+){4}[ \t]+(\S+)"
    for path, value in re.findall(line, files.text(file)):
        # SELinux lets systemd-tmpfiles write to /sys, but not to /proc/sys.
        if path.startswith("/sys/") or files.node.read("/sys/fs/selinux/enforce") != "1":
            yield Write(path, value, file)


def _services(files: BootFiles) -> Iterator[Write]:
    if files.starts("sysfsutils.service"):
        for file in ("/etc/sysfs.conf", *files.drop_ins("sysfs.d", ["/etc"])):
            for path, value in re.findall(r"(?m)^(\w\S*?)[ \t]*=[ \t]*(\S+)", files.text(file)):
                yield Write(f"/sys/{path}", value, file)
    if files.starts("cpupower.service"):
        file = "/etc/sysconfig/cpupower"
        line = r"(?m)^CPUPOWER_START_OPTS=.*(?:-g|--governor)[ =]+(\w+)"
        for governor in re.findall(line, files.text(file)):
            yield Write(writes.GOVERNOR, governor, file)


def _script(files: BootFiles, file: str) -> Iterator[Write]:
    """Yields the writes of a shell script that are spelled out. It is read, and never run."""
    for line in files.text(file).splitlines():
        line = re.sub(r"[\"']", "", line.partition("#")[0])
        for value, path in re.findall(r"\becho +([\w-]+) *(?:>|\| *tee ) *(/[^\s;]+)", line):
            yield Write(path, value, file)
        for governor in re.findall(r"\bcpupower .*(?:-g|--governor)[ =]+(\w+)", line):
            yield Write(writes.GOVERNOR, governor, file)
        if re.search(r"\bsysctl ", line):
            for key, value in re.findall(r" (kernel[./]\w+)=(-?\w+)", line):
                yield Write(writes.sysctl_path(key), value, file)
