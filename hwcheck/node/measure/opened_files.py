"""Which files in some folders are opened during a run, as inotify tells.

This finds inputs that no argument names, such as HPL.dat. It sees this node's processes, and
nothing where the user has no inotify instance left.
"""

import contextlib
import functools
import itertools
import os
import struct
from typing import Dict, List, Optional, Sequence, Set

from hwcheck.node import native

_CLOSE_WRITE, _CLOSE_NOWRITE, _MOVED_TO, _CREATE, _IS_FOLDER = 0x8, 0x10, 0x80, 0x100, 0x40000000
_EVENT = struct.Struct("iIII")
_MAX_WATCHES, _MAX_DEPTH, _MAX_ENTRIES = 128, 2, 2000


class OpenedFiles:
    """Watches the folders and two levels below them, links too, `but` one.

    `files` were opened, and those in `read_first` were read before anything was written to them.
    """

    def __init__(self, folders: Sequence[str], but: str) -> None:
        self.files: Set[str] = set()
        self.read_first: Set[str] = set()
        self._paths: Dict[int, str] = {}
        self._descriptor: Optional[int] = None
        with contextlib.suppress(OSError, native.NoCtypes, native.UnsupportedArchitecture):
            if folders:
                self._descriptor = _instance()
                self._watch(self._descriptor, list(dict.fromkeys(folders)), but)

    def close(self) -> None:
        for watch in self._paths:
            with contextlib.suppress(OSError):  # Its folder has gone.
                native.call("inotify_rm_watch", _instance(), watch)

    def collect(self) -> None:
        """Takes the events so far, of which the kernel holds only some thousands."""
        with contextlib.suppress(BlockingIOError):
            while self._descriptor is not None:
                self._take(os.read(self._descriptor, 1024 * 1024))

    def _watch(self, descriptor: int, tops: List[str], but: str) -> None:
        events = _CLOSE_WRITE | _CLOSE_NOWRITE | _MOVED_TO | _CREATE
        paths = [(top, 0) for top in tops[:_MAX_WATCHES]]
        for path, depth in paths:
            with contextlib.suppress(OSError):
                name = bytearray(os.fsencode(path) + b"\0")
                watch = native.call("inotify_add_watch", descriptor, name, events)
                self._paths.setdefault(watch, path)
                inner = _folders_and_links(path, depth < _MAX_DEPTH)[: _MAX_WATCHES - len(paths)]
                paths += [(each, depth + 1) for each in inner if each != but]

    def _take(self, data: bytes) -> None:
        offset = 0
        while offset < len(data):
            watch, mask, _, size = _EVENT.unpack_from(data, offset)
            offset += _EVENT.size + size
            name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
            if watch in self._paths and not mask & _IS_FOLDER:
                path = os.path.join(self._paths[watch], name) if name else self._paths[watch]
                if mask & _CLOSE_NOWRITE and path not in self.files:
                    self.read_first.add(path)
                self.files.add(path)


@functools.lru_cache(maxsize=None)
def _instance() -> int:
    """Returns one for all runs, since closing it takes the kernel some 10 ms."""
    native.architecture()
    return native.call("inotify_init1", os.O_NONBLOCK | os.O_CLOEXEC)


def _folders_and_links(folder: str, with_folders: bool) -> List[str]:
    """Returns the subfolders and linked files. A link's target needs a watch of its own."""
    with os.scandir(folder) as entries:
        return sorted(
            entry.path
            for entry in itertools.islice(entries, _MAX_ENTRIES)
            if (with_folders and not entry.name.startswith(".") and entry.is_dir())
            or (entry.is_symlink() and entry.is_file())
        )
