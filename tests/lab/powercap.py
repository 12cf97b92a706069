"""A stand-in for RAPL: powercap's files, advanced by a process, in a mount namespace.

with StagedPowercap(two_sockets()) as staged:
    hwcheck("--only", "energy", command=[*staged.prefix, packed])

Inside, /sys holds only what is staged: the zones, laid out and linked as the kernel does it, and
a topology that gives the machine's first CPU to socket 0 and all others to the last socket.
"""

import multiprocessing
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests import ledger
from tests.lab.cache import RigMissing, need_programs, need_root
from tests.support import write_tree

REAL_SPAN = 262143328850
ZONES = "devices/virtual/powercap"


class Zone:
    """`id` is such as intel-rapl:0:1. The counter starts at `start` and wraps at `span`, in uJ."""

    def __init__(self, id, name, watts, span=REAL_SPAN, start=10**6, mode=0o444, group=0):
        self.id, self.name, self.watts = id, name, watts
        self.span, self.start, self.mode, self.group = span, start, mode, group

    @property
    def folder(self):
        words = self.id.split(":")
        return "/".join([ZONES] + [":".join(words[: n + 1]) for n in range(len(words))])


def two_sockets(**options):
    """Packages at 100 W and 120 W, and their memory at 10 W and 12 W."""
    return [
        Zone("intel-rapl:0", "package-0", 100, **options),
        Zone("intel-rapl:0:0", "dram", 10, **options),
        Zone("intel-rapl:1", "package-1", 120, **options),
        Zone("intel-rapl:1:0", "dram", 12, **options),
    ]


class StagedPowercap:
    """`root` holds the staged sys/, and `prefix` runs a command that sees it as /sys.

    `files` are further ones, by their path on the node. `masked` does what podman does.
    """

    def __init__(self, zones, sockets=2, masked=False, files=None):
        self.zones, self.sockets = zones, sockets
        self.masked, self.files = masked, files or {}

    def __enter__(self):
        if any(zone.group for zone in self.zones):
            need_root("to give a file to another group")
        ledger.standing_in("energy", "uncore", "system", "counters.pmu")
        # In memory where possible: a busy disk would stall the counters.
        memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
        self.root = Path(tempfile.mkdtemp(prefix="hwcheck-powercap-", dir=memory))
        self.root.chmod(0o755)
        write_tree(self.root, {**self._topology(), **self.files})
        (self.root / "sys/class/powercap").mkdir(parents=True, exist_ok=True)
        for zone in self.zones:
            self._lay_out(zone)
        running = multiprocessing.Event()
        self._writer = multiprocessing.get_context("fork").Process(
            target=self._advance, args=(running, os.getpid()), daemon=True
        )
        self._writer.start()
        assert running.wait(60)
        return self

    def __exit__(self, *_):
        os.kill(self._writer.pid, 9)
        self._writer.join()
        shutil.rmtree(str(self.root))

    @property
    def prefix(self):
        need_root("to mount")
        need_programs("unshare", "mount")
        if subprocess.run(["unshare", "--mount", "true"]).returncode:
            raise RigMissing("mount namespaces are not allowed here")
        mask = f"mount -t tmpfs -o ro none /sys/{ZONES} && " if self.masked else ""
        # The machine's own msr devices would be a second route.
        no_msr = "{ ! test -d /dev/cpu || mount -t tmpfs none /dev/cpu; }"
        script = f'mount --bind "$0/sys" /sys && {mask}{no_msr} && exec "$@"'
        return ["unshare", "--mount", "sh", "-c", script, str(self.root)]

    def advanced(self, seconds):
        """Called in the writer after each step, for a subclass with more files to advance."""

    def _topology(self):
        cpus = sorted(os.sched_getaffinity(0))
        cpus += [cpus[-1] + 1] if len(cpus) < self.sockets else []
        folder = "/sys/devices/system/cpu"
        files = {f"{folder}/online": ",".join(map(str, cpus))}
        for cpu in cpus:
            socket = 0 if cpu == cpus[0] else self.sockets - 1
            files[f"{folder}/cpu{cpu}/topology/physical_package_id"] = socket
        return files

    def _lay_out(self, zone):
        folder = self.root / "sys" / zone.folder
        write_tree(folder, {"name": zone.name, "max_energy_range_uj": zone.span})
        write_tree(folder, {"energy_uj": zone.start})
        (folder / "energy_uj").chmod(zone.mode)
        if zone.group:
            os.chown(str(folder / "energy_uj"), -1, zone.group)
        (self.root / "sys/class/powercap" / zone.id).symlink_to(f"../../{zone.folder}")

    def _advance(self, running, parent):
        if os.geteuid() == 0:
            os.nice(-20)  # Hardware does not wait for a busy machine.
        started = time.monotonic()
        while os.getppid() == parent:
            for zone in self.zones:
                value = int(zone.start + zone.watts * 1e6 * (time.monotonic() - started))
                # Replaced whole, so that no reader sees half a number.
                path = self.root / "sys" / zone.folder / "energy_uj"
                draft = self.root / "draft"
                draft.write_text(f"{value % zone.span}\n")
                draft.chmod(zone.mode)
                if zone.group:
                    os.chown(str(draft), -1, zone.group)
                draft.replace(path)
            self.advanced(time.monotonic() - started)
            running.set()
            time.sleep(0.005)
