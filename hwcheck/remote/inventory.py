"""Reads an Ansible inventory, of any kind, through ansible-inventory."""

import json
import os
import re
import shutil
import subprocess
import sys

from hwcheck import TYPE_CHECKING
from hwcheck.errors import InputError
from hwcheck.remote import hosts
from hwcheck.remote.route import Target, words
from hwcheck.text import shorten, suggestion

if TYPE_CHECKING:
    from typing import Any

_SSH_FLAGS = (
    ("-p", ("ansible_port", "ansible_ssh_port")),
    ("-l", ("ansible_user", "ansible_ssh_user")),
    ("-i", ("ansible_ssh_private_key_file", "ansible_private_key_file")),
)
_SSH_CONNECTIONS = ("ssh", "smart", "paramiko", "paramiko_ssh")


def targets(path: str, wanted: "str | None") -> "list[Target]":
    """`wanted` lists groups and node sets; without it, every host is meant."""
    listing = _listing(path)
    variables = listing.pop("_meta", {}).get("hostvars", {})
    everyone = dict.fromkeys(_members(listing, "all"))
    groups = {*listing, *(child for g in listing.values() for child in g.get("children", []))}
    names: "list[str]" = []
    for word in re.findall(r"(?:\[.*?\]|[^,\s])+", wanted or "all"):
        group = word.lstrip("@")
        names += _members(listing, group) if group in groups else hosts.expand(word)
    for name in names:
        if name not in everyone:
            hint = suggestion(name, [*groups, *everyone])
            raise InputError(f"{path} has no host or group '{shorten(name, 60)}'{hint}")
    if not names:
        raise InputError(f"{path} has no hosts" + (f" in {shorten(wanted, 60)}" if wanted else ""))
    return [_target(name, variables.get(name, {})) for name in dict.fromkeys(names)]


def _listing(path: str) -> "dict[str, Any]":
    if not os.path.exists(path):
        raise InputError(f"cannot read the inventory {path}: No such file or directory")
    beside_us = os.path.dirname(sys.executable)
    program = shutil.which("ansible-inventory", path=beside_us) or shutil.which("ansible-inventory")
    if not program:
        raise InputError("--inventory needs ansible-inventory: install the package ansible-core")
    done = subprocess.run(
        [program, "--inventory", os.path.abspath(path), "--list"],
        env=dict(os.environ, ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED="true", ANSIBLE_NOCOLOR="1"),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").split())
        raise InputError(f"Ansible cannot read the inventory {path}: {shorten(said, 400)}")
    listing: "dict[str, Any]" = json.loads(done.stdout.decode(), object_hook=_unwrapped)
    return listing


def _unwrapped(table: "dict[str, Any]") -> "Any":
    return table.get("__ansible_unsafe", table)


def _members(listing: "dict[str, Any]", name: str) -> "list[str]":
    group = listing.get(name, {})
    below = [host for child in group.get("children", []) for host in _members(listing, child)]
    return [*group.get("hosts", []), *below]


def _target(name: str, variables: "dict[str, Any]") -> Target:
    def value(*keys: str) -> str:
        key = next((key for key in keys if variables.get(key) is not None), "")
        text = str(variables.get(key, ""))
        if "{{" in text or isinstance(variables.get(key), dict):
            raise InputError(f"{key} of {name} is a template or encrypted; give a plain value")
        return text

    connection = value("ansible_connection").rpartition(".")[2] or "ssh"
    python = str(variables.get("ansible_python_interpreter", ""))
    options = [word for flag, keys in _SSH_FLAGS if value(*keys) for word in (flag, value(*keys))]
    for key in ("ansible_ssh_common_args", "ansible_ssh_extra_args"):
        options += words(value(key), f"{key} of {name}")
    target = Target(
        name,
        value("ansible_host", "ansible_ssh_host"),
        options,
        python if python.startswith("/") and not set(python) & set("{ ") else None,
        local=connection == "local",
    )
    if connection not in (*_SSH_CONNECTIONS, "local"):
        raise InputError(
            f"{name} has ansible_connection={shorten(connection, 60)}, and only ssh and local are "
            "understood; reach it with --node and --via 'COMMAND {node}'"
        )
    return target
