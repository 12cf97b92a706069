"""Lets the ranks of one launch find each other on a node, through a socket that has no file."""

import errno
import json
import os
import socket
import struct
import time
from contextlib import suppress
from typing import Any, List, Optional, Union

from hwcheck.node.proc import child_process

# How long to wait for the next rank: if the launcher says how many there are, and if not.
_SECONDS_FOR_A_KNOWN_RANK, _SECONDS_FOR_ANY_RANK = 60, 2
_SECONDS_TO_LISTEN = 10
_CREDENTIALS = struct.Struct("iII")


class Line:
    """A connection between two of this user's processes, which carries lines of JSON."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket = connected
        self._reader = connected.makefile("rb")
        self.number = connected.fileno()

    @property
    def is_with_this_user(self) -> bool:
        peer = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
        return bool(_CREDENTIALS.unpack(peer)[1] == os.geteuid())

    def send(self, message: Any) -> None:
        """If the other end has gone, the next `receive` says so."""
        with suppress(ConnectionError):
            self._socket.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> Any:
        """Returns the next message, or None if the other end has gone."""
        try:
            data = self._reader.readline()
        except ConnectionError:
            return None
        return json.loads(data) if data.endswith(b"\n") else None

    def close(self) -> None:
        self._reader.close()
        self._socket.close()


def attend(name: str) -> Union[socket.socket, Line]:
    """Returns the listening socket to the first rank, and a line to that to every other.

    Raises OSError.
    """
    # The first may be about to listen, or about to leave.
    deadline = time.monotonic() + _SECONDS_TO_LISTEN
    while time.monotonic() < deadline:
        own = socket.socket(socket.AF_UNIX)
        try:
            own.bind("\0" + name)
            own.listen(65535)
            return own
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
        line = None if own.connect_ex("\0" + name) else _vetted(Line(own))
        if line:
            return line
        own.close()
        time.sleep(0.01)
    raise ConnectionError(0, "the ranks on this node cannot reach each other")


def accept_or_none(listener: socket.socket) -> Optional[Line]:
    """Returns a line to the next in the queue, or None if that is another user."""
    return _vetted(Line(listener.accept()[0]))


def gather(listener: socket.socket, expected: Optional[int]) -> List[Line]:
    """Returns a line to each rank, once all have come or none has come for a while."""
    seconds = _SECONDS_FOR_ANY_RANK if expected is None else _SECONDS_FOR_A_KNOWN_RANK
    lines: List[Line] = []
    while len(lines) != expected and child_process.ready([listener.fileno()], seconds):
        lines += filter(None, [accept_or_none(listener)])
    return lines


def _vetted(line: Line) -> Optional[Line]:
    if line.is_with_this_user:
        return line
    line.close()
    return None
