"""Commands, locks and atomic writes on the node."""

import contextlib
import errno
import fcntl
import os
import re
import subprocess
import tempfile
import time
from typing import Iterator, Sequence

LOCK_TIMEOUT_SECONDS = 3600
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Refusal(Exception):
    """Something that the admin has to mend. Its text is the whole explanation."""


def prepare_process(offline: bool = False) -> None:
    """Makes every command that follows independent of the admin's locale, PATH and umask."""
    os.umask(0o022)
    os.environ.update(LC_ALL="C", PATH=SEARCH_PATH, DEBIAN_FRONTEND="noninteractive")
    os.environ.pop("BASH_ENV", None)
    os.environ["CONFIG_SITE"] = os.devnull  # SUSE's has configure put libraries in lib64
    os.environ["NEEDRESTART_SUSPEND"] = "1"  # or Ubuntu's apt restarts daemons, slurmd too
    if offline:
        os.environ["SYSTEMD_OFFLINE"] = "1"


def attempt(command: Sequence[str], cwd: str = "/") -> "tuple[int, str]":
    """The command's exit status and all that it printed."""
    # Into a file: a daemon started by the command would hold a pipe open, and a package
    # manager that outlives a killed run would die of a closed one.
    with tempfile.TemporaryFile() as output:
        try:
            status = subprocess.call(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=cwd
            )
        except FileNotFoundError:
            return 127, f"{command[0]} is not installed"
        output.seek(0)
        return status, output.read().decode(errors="replace")


def run(command: Sequence[str], cwd: str = "/", what: str = "") -> str:
    status, output = attempt(command, cwd)
    if status:
        raise failure(what or " ".join(command), status, output)
    return output


def failure(what: str, status: int, output: str) -> Refusal:
    tail = without_logins("\n".join(output.splitlines()[-25:]))
    return Refusal(f"{what} failed with status {status}:\n{tail}")


def without_logins(text: str) -> str:
    """Returns the text without passwords, and without URLs' queries: SUSE's hold a token."""
    text = re.sub(r"(?m)^(\w*password: ).+$", r"\1[hidden]", text)  # dnf lists a repository's
    return re.sub(r"://(?:[^\s/]*@)?([^\s?]*)(?:\?[^\s'\"]*)?", r"://\1", text)


def read_text(path: str) -> "str | None":
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as file:
            return file.read()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_bytes(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def beside(path: str, suffix: str) -> str:
    """The path of a hidden file of ours that goes with `path`."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.hwcheck-{suffix}")


def scratch_name(path: str) -> str:
    """A fixed name, so that the next run replaces what a killed one left."""
    return beside(path, "new")


def remove_file(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


def replace_file(path: str, content: bytes, mode: int, uid: int = -1, gid: int = -1) -> None:
    scratch = scratch_name(path)
    remove_file(scratch)
    try:
        with open(os.open(scratch, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(content)
            file.flush()
            os.fchown(file.fileno(), uid, gid)
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        os.rename(scratch, path)
    finally:
        remove_file(scratch)


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """Waits for whoever holds `path`, such as a run whose controller was killed."""
    deadline = time.monotonic() + LOCK_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb") as file:
            if _take(file.fileno(), path):
                try:
                    yield
                finally:
                    remove_file(path)
                return
        time.sleep(0.1)
    raise Refusal(f"Another run has held {path} for an hour. Let it finish, or end it.")


def _take(descriptor: int, path: str) -> bool:
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder removes the file, and a lock on a removed file excludes nobody.
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES, errno.ENOENT, errno.ESTALE):
            return False
        raise Refusal(
            f"Cannot lock {path}: {error.strerror}. Mount its file system with locks "
            "(on Lustre, with the option flock)."
        ) from None
