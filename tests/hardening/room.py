"""A mount namespace with temporary folders of its own, where all that is left behind shows."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

APP, WORK, HOME = "/tmp/app", "/tmp/work", "/tmp/home"
ENV = {"PATH": "/usr/bin:/bin:/usr/sbin:/sbin", "HOME": HOME, "LANG": "C.UTF-8"}
_TEMPORARY = ("/tmp", "/var/tmp", "/dev/shm")
_FURNISH = f"""set -e
for folder in {" ".join(_TEMPORARY)}; do mount -t tmpfs none $folder; done
mkdir {APP} {WORK} {HOME}
mount --no-canonicalize --bind -o ro . {APP}
mount -t tmpfs -o size=32m,mode=755 none {WORK}
echo ready
exec cat
"""


class Room:
    """The folder `app` is at APP, read-only. Commands start in WORK, a file system of its own."""

    def __init__(self, app):
        pipe = subprocess.PIPE
        command = ["unshare", "--mount", "sh", "-c", _FURNISH]
        self._holder = subprocess.Popen(command, cwd=app, stdin=pipe, stdout=pipe)
        assert self._holder.stdout.readline() == b"ready\n"
        self._root = f"/proc/{self._holder.pid}/root"

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for pid in self._processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, 9)
        self._holder.communicate()

    def path(self, name):
        return Path(self._root + os.path.join(WORK, name))

    def start(self, words, script='exec "$@"', **options):
        """`script` is shell text that runs the words."""
        enter = ["nsenter", f"--target={self._holder.pid}", "--mount"]
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [*enter, "sh", "-ec", f"cd {WORK}; {script}", "sh", *words],
            env=ENV,
            stdin=subprocess.DEVNULL,
            encoding="utf-8",
            errors="replace",
            **streams,
        )

    def run(self, words, script='exec "$@"', **options):
        return finished(self.start(words, script, **options))

    def files(self):
        """All but the furniture, by their paths from WORK."""
        found = set()
        for top in _TEMPORARY:
            for folder, subfolders, names in os.walk(self._root + top):
                inside = folder[len(self._root) :]
                found.update(f"{inside}/{name}" for name in (*subfolders, *names))
                subfolders[:] = [name for name in subfolders if f"{inside}/{name}" != APP]
        return {path.removeprefix(WORK + "/") for path in found - {APP, WORK, HOME}}

    def survivors(self):
        """The command lines of the processes that stay, once the dying have had time."""
        deadline = time.monotonic() + 20
        while self._processes() and time.monotonic() < deadline:
            time.sleep(0.05)
        return list(self._processes().values())

    def _processes(self):
        own, found = os.readlink(f"/proc/{self._holder.pid}/ns/mnt"), {}
        for pid in set(map(int, filter(str.isdecimal, os.listdir("/proc")))) - {self._holder.pid}:
            with contextlib.suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/mnt") == own:
                    found[pid] = Path(f"/proc/{pid}/cmdline").read_bytes()[:200]
        return found


def finished(process):
    stdout, stderr = process.communicate(timeout=300)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout or "", stderr or "")
