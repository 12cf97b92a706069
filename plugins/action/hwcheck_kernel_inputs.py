"""Reads, on the controller, all that decides what a kernel build gives, and names it by a key."""

from __future__ import annotations

import hashlib
import json
import os
import re
from pathlib import Path
from typing import Any

from ansible import constants  # type: ignore[import-untyped]
from ansible.errors import AnsibleActionFail  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

ARGUMENTS = {
    "config": {"type": "str", "required": True},
    "patches": {"type": "list", "elements": "str", "default": []},
    "fragments": {"type": "list", "elements": "str", "default": []},
    "options": {"type": "dict", "default": {}},
    "other": {"type": "dict", "default": {}},
    # Left out of the key where empty, so that it stays the same for sites that do not use them.
    "other_if_set": {"type": "dict", "default": {}},
    "cache": {"type": "path", "required": True},
}
# Raising it makes every site build and boot its kernel again.
KEY_FORMAT = 1
MAKE_TARGET = re.compile(r"(\w+_)?defconfig|tinyconfig|all(no|mod|yes)config")
VALUE = r'[ymn]|-?\d+|0[xX][0-9a-fA-F]+|"(?:[^"\\\n]|\\.)*"'
SET = re.compile(rf"(CONFIG_\w+)\s*=\s*(?!\s)({VALUE}|)\s*(?:#.*)?", re.ASCII)
UNSET = re.compile(r"#\s*(CONFIG_\w+) is not set", re.ASCII)


def read_config(path: str) -> dict[str, str]:
    data = Path(path).read_bytes()
    utf16 = data[:2] in (b"\xff\xfe", b"\xfe\xff")
    return parse_config(data.decode("utf-16" if utf16 else "utf-8-sig", "replace"), path)


def read_patch(path: str) -> bytes:
    """Without what an editor adds. Carriage returns that only some lines have are the source's."""
    data = Path(path).read_bytes()
    if data[:2] in (b"\xff\xfe", b"\xfe\xff"):
        data = data.decode("utf-16", "replace").encode()
    data = data.removeprefix(b"\xef\xbb\xbf")
    if data.count(b"\n") == data.count(b"\r\n"):
        data = data.replace(b"\r\n", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def parse_config(text: str, origin: str) -> dict[str, str]:
    options = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        unset, assigned = UNSET.fullmatch(line), SET.fullmatch(line)
        if unset:
            options[unset[1]] = "n"
        elif assigned:
            options[assigned[1]] = assigned[2]
        elif line and not line.startswith("#"):
            raise AnsibleActionFail(
                f"{origin}, line {number}: expected CONFIG_NAME=value, not {line[:60]!r}."
            )
    return options


def from_variables(options: dict[str, Any]) -> dict[str, str]:
    """Takes names with or without CONFIG_, YAML's booleans, and text without its quotes."""
    result = {}
    for name, value in options.items():
        if not re.fullmatch(r"\w+", str(name), re.ASCII) or not isinstance(value, (str, int)):
            raise AnsibleActionFail(f"hwcheck_kernel_options: cannot set {name!r} to {value!r}.")
        text = "ny"[value] if isinstance(value, bool) else str(value)
        if not re.fullmatch(VALUE, text):
            text = json.dumps(text, ensure_ascii=False)
        result["CONFIG_" + str(name).removeprefix("CONFIG_")] = text
    return result


def render(options: dict[str, str]) -> str:
    return "".join(
        f"# {name} is not set\n" if value == "n" else f"{name}={value}\n"
        for name, value in options.items()
    )


def keep(data: bytes, name: str) -> str:
    """Writes a file into the folder that Ansible makes for the run, and removes afterwards."""
    path = Path(constants.DEFAULT_LOCAL_TMP, name)
    if not path.exists():
        mine = path.with_suffix(f".{os.getpid()}")
        mine.write_bytes(data)
        mine.rename(path)
    return str(path)


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _, args = self.validate_argument_spec(ARGUMENTS)
        wanted = {}
        for fragment in args["fragments"]:
            wanted.update(read_config(self._find(fragment)))
        wanted.update(from_variables(args["options"]))
        texts = {"wanted.config": render(wanted)}
        target = args["config"] if MAKE_TARGET.fullmatch(args["config"]) else ""
        if not target and args["config"] != "node":
            texts["base.config"] = render(read_config(self._find(args["config"])))
        patches, digests = {}, []
        for number, name in enumerate(args["patches"], 1):
            data = read_patch(self._find(name))
            digests.append(hashlib.sha256(data).hexdigest())
            label = re.sub(r"[^A-Za-z0-9.]", "-", os.path.basename(name))
            patches[f"patch-{number:04}-{label}"] = keep(data, digests[-1])
        given = {name: value for name, value in args["other_if_set"].items() if value}
        inputs = [KEY_FORMAT, target, texts, digests, {**args["other"], **given}]
        key = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()[:12]
        archive = os.path.join(args["cache"], f"kernel-{key}.tar.gz")
        return {
            "changed": False,
            "key": key,
            "target": target,
            "texts": texts,
            "patches": patches,
            "archive": archive,
            "built": os.path.exists(archive),
        }

    def _find(self, name: str) -> str:
        path: str = self._find_needle("files", name)
        if not os.path.isfile(path):
            raise AnsibleActionFail(f"{path} is not a file.")
        return path
