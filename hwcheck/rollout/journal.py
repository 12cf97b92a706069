"""What this run knows of each host. Ansible forks for each task, so that is kept in files."""

import hashlib
import json
import shutil
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional


class Host(NamedTuple):
    name: str
    calls: Optional[List[Dict[str, Any]]] = None  # of hwcheck_state, saved up for the look
    pending: bool = False  # the look found something to change
    reboots: bool = False
    late: bool = False  # its check reads from other nodes, so it comes after them
    busy: bool = False
    slurm: Optional[Dict[str, Any]] = None
    held: str = ""  # the reason of an earlier rollout's drain
    options: Optional[Dict[str, Any]] = None  # of the role rollout
    queued: bool = False  # it has a place in a batch, and has not finished there
    drained_at: float = 0
    begun: bool = False  # its changes may have started
    changed: bool = False
    verdict: str = ""
    causes: Optional[Dict[str, str]] = None  # each with its explanation
    counts: bool = False  # whether its failure counts towards stopping
    out: str = ""  # the reason for which Slurm has it out of service


class Plan(NamedTuple):
    everyone: List[str]
    batches: List[List[str]]
    canaries: List[str]
    max_failures: int


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _path(self, name: str) -> Path:
        return self.folder / f"{hashlib.sha256(name.encode()).hexdigest()}.json"

    def read(self, name: str) -> Host:
        path = self._path(name)
        return Host(**json.loads(path.read_text())) if path.exists() else Host(name)

    def read_all(self, names: List[str]) -> List[Host]:
        """Returns the entries that exist. A host that an earlier play lost has none."""
        return [self.read(name) for name in names if self._path(name).exists()]

    def note(self, name: str, **fields: Any) -> Host:
        """Returns the host's entry with these fields. Only its own task writes it."""
        host = self.read(name)._replace(**fields)
        self.folder.mkdir(exist_ok=True)
        self._path(name).write_text(json.dumps(host._asdict()))
        return host

    def write_plan(self, plan: Plan) -> None:
        (self.folder / "plan").write_text(json.dumps(plan))

    def read_plan(self) -> Plan:
        return Plan(*json.loads((self.folder / "plan").read_text()))

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
