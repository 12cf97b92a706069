"""Reads a tree of files: this machine's, or in a subclass a copy of another's."""

import errno
import os
from typing import List, Optional

MAX_READ_BYTES = 4 * 1024 * 1024


class FileTree:
    def locate(self, path: str) -> str:
        """Returns where the tree's `path` is on this machine. May raise OSError."""
        if "\0" in path:  # as from a damaged file that names another
            raise FileNotFoundError(errno.ENOENT, "a name cannot hold a null character", path)
        return path

    def read_bytes(self, path: str, limit: int = MAX_READ_BYTES) -> bytes:
        """Returns the first `limit` bytes of a file. Raises OSError."""
        # O_NONBLOCK, or a FIFO would wait for a writer.
        file = os.open(self.locate(path), os.O_RDONLY | os.O_NONBLOCK)
        try:
            data = b""
            while len(data) < limit:
                # In pieces: for a read in /proc/sys the kernel allocates all that is asked for.
                more = os.read(file, min(limit - len(data), max(len(data), 8192)))
                if not more:
                    break
                data += more
            return data
        finally:
            os.close(file)

    def names_in(self, folder: str) -> List[str]:
        """Returns a folder's names in order, or none if it cannot be listed."""
        try:
            return sorted(os.listdir(self.locate(folder)))
        except (OSError, ValueError):
            return []

    def link_target(self, path: str) -> Optional[str]:
        folder, name = os.path.split(path)
        try:
            return os.readlink(os.path.join(self.locate(folder), name))
        except OSError:
            return None


LOCAL = FileTree()
