"""Keeps a command's output, and shows it at the reader's pace without holding the command up."""

import collections
import itertools
import mmap
import os
import re
import threading
from typing import Deque, Dict, Iterable, List, NamedTuple, Optional, Set, Tuple

from hwcheck.node.files import trust
from hwcheck.node.proc import child_process, reaper

_BLOCK = 1024 * 1024
# A run outlasts `| head`. Past this it gets SIGPIPE as it would bare, lest it fill the disk.
_MAX_UNREAD_BYTES = 64 * 1024 * 1024
_MAX_TRACED = 100_000
_TRACED = re.compile(rb"^\++ (.{1,4096})", re.MULTILINE)
_NEW_FILE = os.O_RDWR | os.O_CREAT | os.O_EXCL


class _Piece(NamedTuple):
    """Bytes to show: a stretch of a kept file, or `data` where they could not be kept."""

    stream: int
    file: int
    start: int
    end: int
    data: bytes = b""


class Output:
    """A pipe and a file for each stream of each copy.

    Not the files themselves, which a script's `>/dev/stderr` would empty. A full disk does not
    stop the command: `error` then says why its output is not whole. With 0 `copies` the command
    writes to our own streams, and nothing is kept.
    """

    def __init__(self, folder: str, copies: int, echo: bool) -> None:
        self.error: Optional[OSError] = None
        self.ends: List[Dict[int, int]] = [{} for _ in range(copies)]
        self.pipes: Dict[int, Tuple[int, int]] = {}
        self._folder = folder
        self._files: List[int] = []
        self._echo = _Echo() if echo else None

    def __enter__(self) -> "Output":
        folder = trust.open_folder(self._folder)
        try:
            for copy, ends in enumerate(self.ends, 1):
                for stream, name in ((1, "stdout"), (2, "stderr")):
                    name += f".{copy}" if len(self.ends) > 1 else ""
                    # Private until `publish` has looked through it.
                    self._files.append(os.open(name, _NEW_FILE, 0o600, dir_fd=folder))
                    pipe, ends[stream] = os.pipe()
                    self.pipes[pipe] = (self._files[-1], stream)
        finally:
            os.close(folder)
        return self

    def __exit__(self, *exception: object) -> None:
        self.close_ends()
        for descriptor in (*self.pipes, *self._files):
            os.close(descriptor)

    def close_ends(self) -> None:
        """Closes our copies of the ends that the command writes to."""
        for ends in self.ends:
            while ends:
                os.close(ends.popitem()[1])

    def take(self, pipe: int) -> None:
        """Reads a pipe that is ready, and drops it from `pipes` at its end."""
        data = os.read(pipe, _BLOCK)
        file, stream = self.pipes[pipe]
        if not data or (self._echo and self._echo.unread[stream] > _MAX_UNREAD_BYTES):
            os.close(pipe)
            del self.pipes[pipe]
            return
        start = os.lseek(file, 0, os.SEEK_CUR)
        piece = _Piece(stream, file, start, start + len(data))
        try:
            child_process.write_all(file, data)
        except OSError as error:
            self.error = OSError(error.errno, error.strerror, self._folder)
            piece = piece._replace(data=data)
        if self._echo:
            self._echo.add(piece)

    def wait_for_reader(self) -> None:
        if self._echo:
            self._echo.finish()

    def traced_commands(self) -> Set[str]:
        """Returns what a script's `set -x` has printed, which shows its secrets."""
        lines: Set[str] = set()
        for file in filter(lambda file: os.fstat(file).st_size, self._files[1::2]):
            with mmap.mmap(file, 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as content:
                found = (match.group(1) for match in _TRACED.finditer(content))
                lines.update(map(os.fsdecode, itertools.islice(found, _MAX_TRACED)))
        return lines

    def publish(self, secrets: Iterable[bytes], mask: bytes) -> None:
        """Overwrites the secrets in the kept files, and gives those the folder's permissions."""
        for file in self._files:
            if os.fstat(file).st_size:
                for secret in secrets:
                    _overwrite(file, secret, mask.ljust(len(secret), b"*"))
            if not self.pipes:  # Or a daemon may write more.
                os.fchmod(file, os.stat(self._folder).st_mode & 0o666)

    def keep_in_background(self) -> None:
        """Forks a reader of the open pipes, or the command's daemons would die of SIGPIPE."""
        if not self.pipes:
            return
        pid = os.fork()
        if pid:
            os.waitpid(pid, 0)
            return
        try:
            if os.fork() == 0:
                self._echo = None
                reaper.close_all_but(*self.pipes, *self._files)
                while self.pipes:
                    for pipe in child_process.ready(self.pipes, None):
                        self.take(pipe)
        finally:
            os._exit(0)


def _overwrite(file: int, secret: bytes, mask: bytes) -> None:
    with mmap.mmap(file, 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as content:
        place = content.find(secret)
        while place >= 0:
            os.pwrite(file, mask, place)
            place = content.find(secret, place + len(secret))


class _Echo:
    """A thread that copies pieces to our own streams, in the order in which they came."""

    def __init__(self) -> None:
        self._pieces: Deque[_Piece] = collections.deque()
        self._changed = threading.Condition()
        self._thread: Optional[threading.Thread] = None
        self._is_finished = False
        self.unread = {1: 0, 2: 0}

    def add(self, piece: _Piece) -> None:
        if not self._thread:
            self._thread = threading.Thread(target=self._copy, daemon=True)
            self._thread.start()
        with self._changed:
            last = self._pieces[-1] if self._pieces else None
            if last and last.file == piece.file and not (last.data or piece.data):
                piece = piece._replace(start=self._pieces.pop().start)
            self._pieces.append(piece)
            self._changed.notify_all()
            if piece.data:  # Memory is no place for a backlog.
                self._changed.wait_for(lambda: not self._pieces)

    def finish(self) -> None:
        with self._changed:
            self._is_finished = True
            self._changed.notify_all()
        if self._thread:
            self._thread.join()

    def _copy(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._pieces or self._is_finished)
                if not self._pieces:
                    return
                piece = self._pieces.popleft()
                self._changed.notify_all()
            try:
                for start in range(piece.start, piece.end, _BLOCK):
                    size = min(_BLOCK, piece.end - start)
                    data = piece.data or os.pread(piece.file, size, start)
                    child_process.write_all(piece.stream, data)
            except OSError:
                self.unread[piece.stream] += piece.end - piece.start  # But it is kept.
