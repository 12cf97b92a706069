"""A campaign's folder. Nothing in it is ever replaced but the merged results.

campaign.json                 the folder's schema
results.csv, .json, .html     merged from the records
cores=128/.merged             this configuration's share of those, made anew if it is stale
cores=128/A.1/record.json     written last and in one step: a run without it did not finish
cores=128/A.1/stdout, stderr
cores=128/A.1/rank7.json      under a launcher
"""

import contextlib
import errno
import fcntl
import json
import os
import re
from typing import Any, Dict, List, Optional, Sequence

from hwcheck.campaign import labels, records
from hwcheck.campaign.records import Record
from hwcheck.errors import InputError
from hwcheck.node.files import atomic_write, trust

MERGED = ("results.csv", "results.json", "results.html")
_LOCK = ".lock"
_LATER_RANK = re.compile(r"\.rank[1-9]\d*$")


class Configuration:
    """One configuration's folder, which is made when the first run needs it."""

    def __init__(self, campaign: str, named: Dict[str, str]) -> None:
        self.campaign = campaign.rstrip("/") or "/"
        self.path = os.path.join(self.campaign, labels.folder_name(named))
        self._marker = os.path.join(self.campaign, records.MARKER)
        self._lock: Optional[int] = None
        self._claimed: Dict[str, int] = {}
        # In this order: a rank beside us writes the marker before anything else.
        foreign = [name for name in MERGED if os.path.lexists(os.path.join(campaign, name))]
        if os.path.exists(self._marker):
            records.check_marker(self.campaign)
        elif foreign:
            raise InputError(
                f"{campaign} has a {foreign[0]} that hwcheck did not write; choose other --results"
            )

    def create(self) -> None:
        trust.destination(os.path.join(self.path, _LOCK))
        os.makedirs(self.campaign, exist_ok=True)
        if not os.path.exists(self._marker):
            write_json(self._marker, {"format": "hwcheck-campaign", "schema": records.SCHEMA})
        os.makedirs(self.path, exist_ok=True)

    @property
    def is_locked(self) -> bool:
        return self._lock is not None

    def lock(self) -> None:
        """Locks the folder until this process ends, however it does.

        A fork does not hold the lock.
        """
        if self.is_locked:
            return
        self._lock = os.open(os.path.join(self.path, _LOCK), os.O_RDWR | os.O_CREAT, 0o666)
        try:
            fcntl.lockf(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            # Lustre may be mounted with no locks. Even then no run takes another's folder.
            if error.errno in (errno.EAGAIN, errno.EACCES):
                raise InputError(f"another hwcheck run is at work in {self.path}") from None

    def records(self) -> List[Record]:
        paths = records.paths_of_configuration(self.path) if os.path.isdir(self.path) else []
        return list(map(records.load, paths))

    def latest(self) -> List[Record]:
        """Returns rank 0's newest record, if there is one, without reading the others."""
        paths = records.paths_of_configuration(self.path)
        own = [path for path in paths if not _LATER_RANK.search(os.path.dirname(path))]
        return [records.load(max(own, key=os.path.getmtime))] if own else []

    def has_run_since(self, done: Sequence[Record]) -> bool:
        """Returns whether a run that left no usable record began after the last of these."""
        if not done:
            return False
        folders = (
            entry for entry in os.scandir(self.path) if entry.is_dir() and entry.name[0] != "."
        )
        begun = [entry.stat().st_mtime for entry in folders if not _LATER_RANK.search(entry.name)]
        return max(begun) > os.path.getmtime(done[-1].folder)

    def remove_merged(self, names: Sequence[str] = MERGED) -> None:
        """Removes merged files that would lack a run. `hwcheck audit` makes them anew."""
        for name in names:
            with contextlib.suppress(OSError):
                os.unlink(os.path.join(self.campaign, name))

    def claim(self, set_name: str, rank: Optional[int]) -> str:
        """Makes a new, empty folder for a run, and returns its path."""
        stem = "".join(char if char.isalnum() or char in "-_" else "_" for char in set_name[:40])
        ending = "" if rank is None else f".rank{rank}"
        number = self._claimed.get(stem, 0) + 1
        while True:
            path = os.path.join(self.path, f"{stem}.{number}{ending}")
            with contextlib.suppress(FileExistsError):
                os.mkdir(path)
                self._claimed[stem] = number
                return path
            number += 1


def write_json(path: str, content: Dict[str, Any]) -> None:
    try:
        atomic_write.replace(path, [json.dumps(content, indent=1).encode(), b"\n"])
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
