"""Gives the `path` on the controller of a source archive whose SHA-256 is right.

A URL is downloaded there, once, since old nodes cannot speak today's TLS.
"""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
from http.client import HTTPException
from typing import Any

from ansible.errors import AnsibleActionFail  # type: ignore[import-untyped]
from ansible.module_utils.urls import open_url  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]
from ansible.utils.hashing import secure_hash  # type: ignore[import-untyped]

ARGUMENTS = {
    "source": {"type": "str", "required": True},
    "sha256": {"type": "str", "required": True},
    "cache": {"type": "path", "required": True},
}


def verify(path: str, source: str, expected: str) -> None:
    actual = secure_hash(path, hashlib.sha256)
    if actual != expected:
        raise AnsibleActionFail(f"{source} has the SHA-256 {actual}, not {expected}.")


def download(url: str, sha256: str, cache: str) -> str:
    os.makedirs(cache, exist_ok=True)
    path = os.path.join(cache, f"source-{sha256}")
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if secure_hash(path, hashlib.sha256) != sha256:
            try:
                with open_url(url, timeout=60) as response, open(path, "wb") as file:
                    shutil.copyfileobj(response, file)
            except (OSError, HTTPException, ValueError) as error:
                raise AnsibleActionFail(f"Cannot download {url}: {error}") from None
            verify(path, url, sha256)
    return path


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        _, args = self.validate_argument_spec(ARGUMENTS)
        source, sha256 = args["source"], args["sha256"].lower()
        if "://" in source:
            return {"changed": False, "path": download(source, sha256, args["cache"])}
        path = self._find_needle("files", source)
        verify(path, source, sha256)
        return {"changed": False, "path": path}
