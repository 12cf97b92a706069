"""Writes to the terminal and to files."""

import errno
import os
import stat
import sys
from contextlib import suppress
from typing import Iterable, Union

from hwcheck import secrets
from hwcheck.errors import InputError
from hwcheck.node.files import trust
from hwcheck.node.files.atomic_write import replace
from hwcheck.node.proc.child_process import write_all
from hwcheck.report.page import Style
from hwcheck.text import printable

_MAX_WIDTH = 100


def style(verbose: bool = False) -> Style:
    if not os.isatty(1):
        return Style(verbose=verbose, width=_MAX_WIDTH)
    colour = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    columns = os.get_terminal_size(1).columns or _MAX_WIDTH
    return Style(colour, verbose, max(40, min(columns, _MAX_WIDTH)))


def write(text: str) -> None:
    try:
        write_all(1, _encoded(text))
    except OSError as error:
        # Nobody reads it, as in `hwcheck | head` or `hwcheck >&-`. The exit code still tells.
        if error.errno not in (errno.EPIPE, errno.EBADF):
            raise InputError(f"cannot write the output: {error.strerror}") from None


def complain(message: str) -> None:
    tell(f"hwcheck: {printable(secrets.known().hide(message))}\n")


def tell(text: str) -> None:
    """Writes to standard error, with secrets hidden."""
    with suppress(OSError):  # There is nowhere left to say it.
        write_all(2, _encoded(secrets.known().hide(text)))


def check_writable(path: str) -> None:
    """Refuses early what `save` would refuse after the work is done."""
    folder = os.path.dirname(path) or "."
    real = _destination(path)
    from hwcheck.campaign import records  # Only a command that writes a file loads it.

    if records.is_kept(real):
        raise InputError(f"cannot write {path}: it would overwrite results of hwcheck run")
    if os.path.isdir(path):
        raise InputError(f"cannot write {path}: it is a folder")
    if not os.path.isdir(folder):
        raise InputError(f"cannot write {path}: there is no folder {folder}")
    # A file is replaced by a new one, so its folder must take that. A pipe or device is not.
    places = [path] if os.path.exists(path) else []
    places += [os.path.dirname(real)] if os.path.isfile(path) or not places else []
    for place in places:
        if not os.access(place, os.W_OK):
            raise InputError(f"cannot write {path}: {_why_unwritable(place)}")


def _destination(path: str) -> str:
    try:
        return trust.destination(path)
    except OSError:
        raise InputError(f"cannot write {path}: the current folder has been removed") from None


def _why_unwritable(place: str) -> str:
    try:
        is_read_only = os.statvfs(place).f_flag & os.ST_RDONLY
    except OSError as error:
        return str(error.strerror)
    return "the file system is read-only" if is_read_only else f"no permission to change {place}"


def save(path: str, data: Union[bytes, Iterable[bytes]], executable: bool = False) -> None:
    """Replaces the file in one step, so that a failure leaves the old one whole."""
    check_writable(path)
    data = [data] if isinstance(data, bytes) else data
    try:
        old_mode = os.stat(path).st_mode if os.path.exists(path) else None
        if old_mode is None or stat.S_ISREG(old_mode):
            mode = None
            if old_mode is not None:  # A private file stays private.
                mode = old_mode & 0o777 | ((old_mode & 0o444) >> 2 if executable else 0)
            replace(_destination(path), data, mode, executable)
        else:  # A pipe or a device, such as /dev/stdout.
            with open(path, "wb") as file:
                file.writelines(data)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _encoded(text: str) -> bytes:
    return text.encode(getattr(sys.stdout, "encoding", None) or "ascii", "backslashreplace")
