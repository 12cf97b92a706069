"""Reaches nodes over Fabric. What only OpenSSH can do is handed to the system's ssh."""

import contextlib
import logging
import select
import socket
import threading
from functools import cache
from typing import Any

import fabric
import paramiko

from hwcheck.remote import launcher
from hwcheck.remote.pool import Visit
from hwcheck.remote.ssh.settings import NeedsOpenSsh, SshSettings, resolve

if not hasattr(paramiko.PKey, "from_path"):  # A clone may meet the system's own.
    raise ImportError("paramiko is older than 3.2")  # OpenSSH then takes over.

# Without a handler, paramiko prints a traceback for each node that drops the connection.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
_PACKET = 32 * 1024 - 64  # What paramiko sends at once to OpenSSH.


class Connections:
    """One run's connections. Nodes behind a jump host share one connection to it."""

    def __init__(self, ssh_options: list[str]) -> None:
        self._ssh_options = ssh_options
        self._jumps: dict[tuple[str, ...], Any] = {}
        self._jumps_lock = threading.RLock()
        self._only_openssh_gets_in = False

    def close(self) -> None:
        for jump in filter(None, reversed(list(self._jumps.values()))):
            jump.close()

    def visit(self, visit: Visit) -> None:
        target = visit.target
        if target.local or self._only_openssh_gets_in:
            launcher.by_ssh(visit)
            return
        try:
            settings = resolve(target.address, target.ssh_options, visit.seconds_left)
            connection = self._open(settings, self._jump(settings.jumps, visit), visit)
        except NeedsOpenSsh:
            launcher.by_ssh(visit)
        except paramiko.AuthenticationException:
            # Kerberos, host-based login or another key. One refused login is enough to learn it.
            launcher.by_ssh(visit)
            self._only_openssh_gets_in |= bool(visit.transcript.parts)
        else:
            visit.hang_up = connection.transport.close
            with (
                contextlib.closing(connection),
                connection.transport.open_session(timeout=visit.seconds_left) as channel,
            ):
                _converse(channel, visit)

    def _jump(self, hops: tuple[str, ...], visit: Visit) -> Any:
        """Returns the open connection to the last of these hosts, or None if there are none."""
        if not hops:
            return None
        with self._jumps_lock:
            if hops not in self._jumps:
                self._jumps[hops] = None
                with contextlib.suppress(NeedsOpenSsh, OSError, paramiko.SSHException):
                    settings = resolve(f"ssh://{hops[-1]}", self._ssh_options, visit.seconds_left)
                    before = self._jump(hops[:-1] or settings.jumps, visit)
                    self._jumps[hops] = self._open(settings, before, visit)
            jump = self._jumps[hops]
        if jump is None or not jump.is_connected:
            raise NeedsOpenSsh
        return jump

    def _open(self, settings: SshSettings, jump: Any, visit: Visit) -> Any:
        key = next(filter(None, map(_private_key, settings.identities)), None)
        if key is None and settings.identities_only:
            raise NeedsOpenSsh
        disabled = _disabled(settings)
        # paramiko heeds this list only for RSA keys.
        if any("rsa" not in name for name in disabled["pubkeys"]):
            raise NeedsOpenSsh
        stream = _stream(settings, jump, visit)
        seconds = visit.seconds_left
        connection = fabric.Connection(
            settings.host,
            settings.user,
            settings.port,
            # One for each connection: a Config is not safe to share between threads.
            config=fabric.Config(ssh_config=paramiko.SSHConfig(), lazy=True),
            connect_kwargs={
                "sock": stream,
                "pkey": key,
                "allow_agent": not settings.identities_only,
                "look_for_keys": False,
                "disabled_algorithms": disabled,
                "transport_factory": _transport,
                **dict.fromkeys(("timeout", "banner_timeout", "auth_timeout"), seconds),
            },
        )
        # Left alone, Fabric accepts any host key.
        connection.client.set_missing_host_key_policy(paramiko.RejectPolicy())
        for host_key in settings.host_keys:
            connection.client.get_host_keys().add(settings.known_as, host_key.get_name(), host_key)
        earlier, visit.hang_up = visit.hang_up, stream.close
        try:
            connection.open()
        except (paramiko.SSHException, OSError, EOFError) as error:
            connection.client.close()
            stream.close()
            if isinstance(error, paramiko.AuthenticationException) or not visit.seconds_left:
                raise
            # A key that differs, no algorithm in common, a busy sshd: ssh has the last word.
            raise NeedsOpenSsh from None
        finally:
            visit.hang_up = earlier  # A jump host's connection outlives the visit that opened it.
        return connection


def _stream(settings: SshSettings, jump: Any, visit: Visit) -> Any:
    address = (settings.host, settings.port)
    try:
        if jump:
            return jump.transport.open_channel(
                "direct-tcpip", address, ("", 0), timeout=visit.seconds_left
            )
        stream = socket.create_connection(address, visit.seconds_left)
    except paramiko.SSHException:
        raise OSError("the jump host cannot connect to it") from None
    except OSError as error:
        raise OSError(f"cannot connect: {error.strerror or error}") from None
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return stream


def _transport(stream: Any, **options: Any) -> paramiko.Transport:
    """Prefers GCM, which needs no MAC and so halves the cost of sending the program."""
    transport = paramiko.Transport(stream, **options)
    offered = transport.get_security_options()
    offered.ciphers = sorted(offered.ciphers, key=lambda name: "gcm" not in name)
    return transport


def _disabled(settings: SshSettings) -> dict[str, list[str]]:
    """Returns paramiko's algorithms that the user's config rules out, by kind."""
    return {
        kind: [
            name
            for name in getattr(paramiko.Transport, f"_preferred_{kind}")
            if name not in allowed
        ]
        for kind, allowed in settings.algorithms.items()
    }


@cache
def _private_key(path: str) -> paramiko.PKey | None:
    try:
        return paramiko.PKey.from_path(path)
    except Exception:  # Missing, locked or on a token: the agent may hold it.
        return None


def _converse(channel: paramiko.Channel, visit: Visit) -> None:
    transcript = visit.transcript
    # Fabric's own run() would feed standard input a byte at a time.
    channel.exec_command(visit.call.command_line(visit.target))
    threading.Thread(target=_feed, args=(channel, visit.call.program), daemon=True).start()
    poller = select.poll()
    poller.register(channel, select.POLLIN)
    while visit.seconds_left and not transcript.over:
        ended = channel.eof_received or channel.closed
        if channel.recv_stderr_ready():
            transcript.feed_errors(channel.recv_stderr(65536))
        elif channel.recv_ready():
            transcript.feed(channel.recv(65536))
        elif ended:
            channel.status_event.wait(min(visit.seconds_left, 2))
            transcript.status = channel.exit_status
            break
        else:
            poller.poll(200)


def _feed(channel: paramiko.Channel, program: bytes) -> None:
    # If the other end stops reading, what it wrote says why.
    with contextlib.suppress(OSError, EOFError, paramiko.SSHException):
        # Given it all, sendall would copy the rest after each packet.
        for start in range(0, len(program), _PACKET):
            channel.sendall(program[start : start + _PACKET])
        channel.shutdown_write()
