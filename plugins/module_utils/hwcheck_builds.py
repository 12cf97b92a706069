"""Folders that a script fills: a PAPI installation, a virtual environment."""

import json
import os
import shlex
import shutil
import tempfile
from typing import Any
from urllib.request import urlopen

from .hwcheck_ledger import remove_if_empty, sha256
from .hwcheck_resource import Resource
from .hwcheck_sharing import Share, is_exported
from .hwcheck_system import Refusal, read_text, replace_file, run
from .hwcheck_trust import real_path, require_root_owned

# Holds the key of the inputs, or UNFINISHED. Only a folder that has it is ever replaced or removed.
MARKER = ".hwcheck-build"
UNFINISHED = "unfinished"
OWN_FILES = ".hwcheck-"


class Build(Resource):
    """The script runs in an empty scratch folder, and finds its archive there as `archive`."""

    kind = "build"

    def location(self) -> str:
        return self.name

    def beside(self, suffix: str) -> str:
        if os.path.ismount(self.name):  # other nodes see only what is inside
            return os.path.join(self.name, f"{OWN_FILES}{suffix}")
        return super().beside(suffix)

    def check_location(self) -> None:
        require_root_owned(self.name)

    def made_by_hwcheck(self, state: Any) -> bool:
        return state is not None

    def read(self) -> Any:
        folder = real_path(self.name)
        try:
            names = os.listdir(folder)  # one look, since another node may be building
        except FileNotFoundError:
            return None
        if self.desired and MARKER not in names and any(OWN_FILES not in name for name in names):
            raise Refusal(f"{self.name} holds files that hwcheck did not build. Use another path.")
        return read_text(os.path.join(folder, MARKER))

    def goal(self, current: Any, original: Any) -> Any:
        return sha256(json.dumps([self.desired["script"], self.desired.get("sha256")]).encode())

    def write(self, state: Any) -> None:
        require_root_owned(self.name)
        self.node.ledger.make_parents(self.name)
        with tempfile.TemporaryDirectory(prefix="hwcheck-build-", dir="/var/tmp") as scratch:
            if self.desired.get("sha256"):
                self._fetch(os.path.join(scratch, "archive"))
            self._build(scratch, state)

    def _fetch(self, archive: str) -> None:
        source = self.desired.get("upload") or self.desired["url"]
        try:
            with urlopen(source, timeout=60) if "://" in source else open(source, "rb") as stream:
                content = stream.read()
        except OSError as error:
            raise Refusal(f"Cannot fetch {source}: {error}") from None
        if sha256(content) != self.desired["sha256"]:
            raise Refusal(f"{source} has sha256 {sha256(content)}, not {self.desired['sha256']}.")
        replace_file(archive, content, 0o600)

    def _build(self, scratch: str, key: str) -> None:
        """Builds in place, as the result cannot be moved. A failure puts the last build back."""
        previous = super().beside("old")
        if self.read() not in (None, UNFINISHED):
            shutil.rmtree(previous, ignore_errors=True)
            os.rename(self.name, previous)
        self._remove()
        os.makedirs(self.name, exist_ok=True)
        require_root_owned(self.name)  # in a sticky folder, a user may have made it first
        self._mark(UNFINISHED)
        try:
            run(["sh", "-ec", self.desired["script"]], cwd=scratch, what=f"Building {self.name}")
        except Refusal:
            self._remove()
            if os.path.isdir(previous):
                require_root_owned(previous)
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
                elif OWN_FILES not in entry.name:
                    os.unlink(entry.path)
            os.unlink(os.path.join(self.name, MARKER))
            remove_if_empty(self.name)  # a mount point stays

    def is_shared(self) -> bool:
        return Share(self).is_shared() or is_exported(self.name)

    def restorable(self, current: Any, before: Any) -> bool:
        """Leaves a shared build: nodes that only read it, or are not ours, are on no list."""
        if before is None and (current == UNFINISHED or not self.is_shared()):
            return True
        if current is not None:
            self.node.warn(
                f"{self.name} stays, since other nodes may use it. Once none does, remove it "
                f"with: rm -r {shlex.quote(self.name)}"
            )
        return False

    def restore(self, state: Any) -> None:
        self._remove()
        shutil.rmtree(super().beside("old"), ignore_errors=True)

    def describe(self, state: Any) -> str:
        return f"built from inputs {state[:12]}\n" if state else ""
