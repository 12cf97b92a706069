"""Folders that a script fills: a PAPI installation, a virtual environment."""

import json
import os
import shutil
import tempfile
from typing import Any

from .hwcheck_ledger import remove_if_empty, sha256
from .hwcheck_resource import Resource
from .hwcheck_system import Refusal, locked, read_text, replace_file, run
from .hwcheck_trust import need_roots_alone, real_path

# Holds the key of the inputs, or UNFINISHED. Only a folder that has it is ever replaced or removed.
MARKER = ".hwcheck-build"
UNFINISHED = "unfinished"


class Build(Resource):
    """The script runs in an empty scratch folder, and finds its archive there as `archive`."""

    kind = "build"

    def read(self) -> Any:
        key = read_text(os.path.join(real_path(self.name), MARKER))
        if key is None and os.path.lexists(self.name) and os.listdir(self.name) and self.wish:
            raise Refusal(f"{self.name} holds files that hwcheck did not build. Use another path.")
        return key

    def goal(self, current: Any, original: Any) -> Any:
        return sha256(json.dumps([self.wish["script"], self.wish.get("sha256")]).encode())

    def write(self, state: Any) -> None:
        need_roots_alone(self.name)
        self.node.ledger.make_parents(self.name)
        # Nodes that share the file system take turns, and all but the first find it done.
        with locked(self._beside("lock")):
            if self.read() == state:
                return
            with tempfile.TemporaryDirectory(prefix="hwcheck-build-", dir="/var/tmp") as scratch:
                if self.wish.get("sha256"):
                    self._fetch(os.path.join(scratch, "archive"))
                self._build(scratch, state)

    def _beside(self, suffix: str) -> str:
        folder, name = os.path.split(self.name)
        return os.path.join(folder, f".{name}.hwcheck-{suffix}")

    def _fetch(self, archive: str) -> None:
        from urllib.request import urlopen  # slow to import, and seldom needed

        source = self.wish.get("upload") or self.wish["url"]
        try:
            with urlopen(source, timeout=60) if "://" in source else open(source, "rb") as stream:
                content = stream.read()
        except OSError as error:
            raise Refusal(f"Cannot fetch {source}: {error}") from None
        if sha256(content) != self.wish["sha256"]:
            raise Refusal(f"{source} has sha256 {sha256(content)}, not {self.wish['sha256']}.")
        replace_file(archive, content, 0o600)

    def _build(self, scratch: str, key: str) -> None:
        """Builds in place, as the result cannot be moved. A failure puts the last build back."""
        previous = self._beside("old")
        if self.read() not in (None, UNFINISHED):
            shutil.rmtree(previous, ignore_errors=True)
            os.rename(self.name, previous)
        self._remove()
        os.makedirs(self.name, exist_ok=True)
        need_roots_alone(self.name)  # in a sticky folder, a user may have made it first
        self._mark(UNFINISHED)
        try:
            run(["sh", "-ec", self.wish["script"]], cwd=scratch, what=f"Building {self.name}")
        except Refusal:
            self._remove()
            if os.path.isdir(previous):
                need_roots_alone(previous)
                os.rename(previous, self.name)
            raise
        self._mark(key)
        shutil.rmtree(previous, ignore_errors=True)

    def _mark(self, key: str) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        with open(os.open(os.path.join(self.name, MARKER), flags, 0o644), "w") as marker:
            marker.write(key)

    def _remove(self) -> None:
        if os.path.exists(os.path.join(self.name, MARKER)):
            self._mark(UNFINISHED)
            # The marker goes last, or a killed run would leave a folder that is not known as ours.
            for entry in list(os.scandir(self.name)):
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path)
                elif entry.name != MARKER:
                    os.unlink(entry.path)
            os.unlink(os.path.join(self.name, MARKER))
            remove_if_empty(self.name)  # a mount point stays

    def restorable(self, current: Any, before: Any) -> bool:
        return before is None  # otherwise another node built it first, and removes it

    def restore(self, state: Any) -> None:
        with locked(self._beside("lock")):
            self._remove()
            shutil.rmtree(self._beside("old"), ignore_errors=True)

    def describe(self, state: Any) -> str:
        return f"built from inputs {state[:12]}\n" if state else ""
