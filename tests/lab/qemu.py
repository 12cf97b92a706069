"""A QEMU process whose instruction counter works, and whose console explains a hang."""

import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path, PurePosixPath

from tests.lab.cache import need_programs


class GuestError(Exception):
    """The guest did not boot, died, or did not finish a command in time."""


class Qemu:
    """Start it once `folder`, which is removed with it, holds the files that it needs."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="hwcheck-guest-"))
        self.log = self.folder / "console"
        self.process = None

    def start(self, program, *arguments, pass_fds=()):
        need_programs(program, "setpriv")
        command = [
            # A killed test run leaves no guest behind.
            *("setpriv", "--pdeathsig", "KILL", program),
            *("-nodefaults", "-display", "none", "-serial", "stdio", "-accel", "tcg"),
            # Without -icount the emulated PMU has no instruction event.
            *("-icount", "shift=0"),
            *map(str, arguments),
        ]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, pass_fds=pass_fds
            )

    def console(self):
        return self.log.read_text(errors="replace")

    def error(self, what):
        status = self.process.poll()
        state = "is running" if status is None else f"exited {status}"
        tail = "\n".join(self.console().splitlines()[-25:])
        return GuestError(f"{what}. QEMU {state}; its console ends:\n{tail}")

    def close(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def as_bytes(data):
    """What a file given as a Path, as text or as bytes holds."""
    if isinstance(data, Path):
        return data.read_bytes()
    return data.encode() if isinstance(data, str) else data


def completed(command, returncode, stdout, stderr, check):
    """A command's result, with its output as text."""
    stdout, stderr = (data.decode(errors="replace") for data in (stdout, stderr))
    if check and returncode:
        raise GuestError(f"`{command}` exited {returncode}:\n{stdout}{stderr}")
    return subprocess.CompletedProcess(command, returncode, stdout, stderr)


def put_command(path, mode):
    """Shell text that writes its standard input to `path`, making the folder."""
    file, folder = shlex.quote(str(path)), shlex.quote(str(PurePosixPath(path).parent))
    return f"mkdir -p {folder} && cat >{file} && chmod {mode:o} {file}"
