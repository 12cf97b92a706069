"""What the user's SSH config says about a host. OpenSSH is asked: paramiko ignores Include."""

import os
from dataclasses import dataclass

from paramiko.hostkeys import HostKeyEntry, InvalidHostKey
from paramiko.pkey import PKey

from hwcheck.remote.launcher import output_of

# Any other value of these needs OpenSSH itself.
_PLAIN = {
    "proxycommand": "none",
    "controlpath": "none",
    "hostkeyalias": "none",
    "identityagent": "SSH_AUTH_SOCK",
    "certificatefile": "none",
    "revokedhostkeys": "none",
    "knownhostscommand": "none",
    "bindaddress": "none",
    "bindinterface": "none",
    "setenv": "none",
    "canonicalizehostname": "false",
    "pubkeyauthentication": "true",
    "addressfamily": "any",
}


class NeedsOpenSsh(Exception):
    """Fabric cannot do what this host's settings ask for."""


@dataclass(frozen=True)
class Settings:
    host: str
    port: int
    user: str
    identities: tuple[str, ...]
    identities_only: bool
    jumps: tuple[str, ...]
    host_keys: tuple[PKey, ...]
    algorithms: dict[str, list[str]]

    @property
    def known_as(self) -> str:
        return _known_as(self.host, self.port)


def resolve(address: str, options: list[str], seconds: float) -> Settings:
    values: dict[str, list[str]] = {}
    for line in output_of(["ssh", "-G", *options, "--", address], seconds).splitlines():
        key, _, value = line.partition(" ")
        values.setdefault(key, []).append(value)
    first = {key: each[0] for key, each in values.items()}
    if any(first.get(key, plain) != plain for key, plain in _PLAIN.items()):
        raise NeedsOpenSsh
    host, port = first["hostname"], int(first["port"])
    files = f"{first.get('userknownhostsfile', '')} {first.get('globalknownhostsfile', '')}".split()
    jumps = first.get("proxyjump", "none")
    lists = {"kex": "kexalgorithms", "ciphers": "ciphers", "macs": "macs"}
    return Settings(
        host,
        port,
        first["user"],
        tuple(map(os.path.expanduser, values.get("identityfile", []))),
        first.get("identitiesonly") == "yes",
        () if jumps == "none" else tuple(jumps.split(",")),
        _host_keys(_known_as(host, port), files, seconds),
        {kind: first[key].split(",") for kind, key in lists.items()},
    )


def _known_as(host: str, port: int) -> str:
    return host if port == 22 else f"[{host}]:{port}"


def _host_keys(name: str, files: list[str], seconds: float) -> tuple[PKey, ...]:
    """ssh-keygen understands hashed names and wildcards."""
    keys = []
    for path in filter(os.path.exists, map(os.path.expanduser, files)):
        try:
            found = output_of(["ssh-keygen", "-F", name, "-f", path], seconds)
        except OSError:  # It has no line for this host.
            continue
        keys += [_key(line) for line in found.splitlines() if line and not line.startswith("#")]
    if not keys:
        raise NeedsOpenSsh
    return tuple(keys)


def _key(line: str) -> PKey:
    if line.lstrip().startswith("@"):  # A certificate authority, or a revoked key.
        raise NeedsOpenSsh
    try:
        entry = HostKeyEntry.from_line(" ".join(line.split()))
    except InvalidHostKey:
        entry = None
    if entry is None or entry.key is None:
        raise NeedsOpenSsh
    return entry.key
