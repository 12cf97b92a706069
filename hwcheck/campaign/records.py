"""The records that `hwcheck run` stores.

A record is one process's account of one run: the run of a rotation, or one rank's part of it.
Where hwcheck started the launcher, the run's record is the launcher's. Its ranks' lie beside it.
"""

import json
import os
import re
from contextlib import suppress
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Union

from hwcheck import textfile
from hwcheck.campaign.typed_json import Mismatch, build
from hwcheck.errors import InputError
from hwcheck.node import cpulist
from hwcheck.proofs.metrics.recipes import Proven

SCHEMA = 1
FORMAT = "hwcheck-run"
MARKER, RECORD, PAT_REPORT = "campaign.json", "record.json", "pat_report.txt"
_RANK_FILE = re.compile(r"rank[0-9]+\.json")
_RUN_FOLDER = re.compile(r"[\w-]+\.[0-9]+(\.rank[0-9]+)?")
_MAX_BYTES = 64 * 1024 * 1024


class Reading(NamedTuple):
    """One event's count. `shared` is for what the whole node shares."""

    value: Optional[float]
    unit: str
    running: float
    modes: str
    shared: bool


class CopyRecord(NamedTuple):
    user_seconds: float
    system_seconds: float
    counts: Dict[str, Reading]


class NumastatRecord(NamedTuple):
    before: Dict[str, Dict[str, int]]
    after: Dict[str, Dict[str, int]]


class Energy(NamedTuple):
    joules: Dict[str, Optional[float]]
    total: Optional[float]
    lost: Dict[str, str]


class Scheduling(NamedTuple):
    """Seconds: that the threads were seen to run and wait, and that any task ran on their CPUs.

    `node_busy` is the same for all of the node's CPUs.
    """

    ran: float
    waited: float
    longest_wait: float
    cpus_busy: float
    node_busy: Optional[float] = None


class NodeWide(NamedTuple):
    """The events that were counted once for all of a node's ranks, and when."""

    started: float
    seconds: float
    counts: Dict[str, Reading]


class Identity(NamedTuple):
    """What was measured. Files are given with their fingerprints.

    written   files that changed during the run
    left      those of them that it had read first, as it left them
    appeared  inputs that were not there for an earlier run
    """

    hidden: str
    folder: str
    stdin: Optional[str]
    modules: List[str]
    variables: List[str]
    cpus: str
    cpu_shape: str
    programs: Dict[str, str]
    inputs: Dict[str, str]
    written: List[str]
    left: Dict[str, str]
    appeared: List[str]


class WarningFix(NamedTuple):
    user: str
    admin: str
    ansible: Dict[str, Any]


class NodeWarning(NamedTuple):
    id: str
    summary: str
    cause: str
    fix: WarningFix
    subject: Optional[str] = None


class Record(NamedTuple):
    """What is read of a record.json, and its `folder`. Release 0.1 lacks those with defaults.

    launcher      the words before the program, in a launcher's record and in those of its ranks
    rank_records  in a launcher's record, those that its ranks left
    node_wide     in the record of the rank that also has its node's `energy` and `numastat`
    machine       the kernel's boot id. One machine may have several host names
    """

    folder: str
    labels: Dict[str, str]
    command: List[str]
    source: str
    set: str
    events: List[str]
    anchors: List[str]
    rotation: Dict[str, List[str]]
    repeat: int
    launch: str
    rank: int
    ranks: int
    host: str
    hardware: Dict[str, Union[float, int, str, None]]
    status: int
    started: float
    seconds: float
    copies: List[CopyRecord]
    numastat: NumastatRecord
    energy: Energy
    starter: str = ""
    signals: Sequence[str] = ()
    left_running: Sequence[str] = ()
    launchers: Optional[Dict[str, float]] = None
    scheduling: Optional[Scheduling] = None
    warnings: Sequence[NodeWarning] = ()
    identity: Optional[Identity] = None
    metrics: Sequence[Proven] = ()
    launcher: Sequence[str] = ()
    rank_records: Sequence["Record"] = ()
    node_wide: Optional[NodeWide] = None
    machine: str = ""

    @property
    def ended(self) -> float:
        return self.started + self.seconds

    @property
    def with_its_ranks(self) -> List["Record"]:
        return [self, *self.rank_records]


def is_record(path: str) -> bool:
    """Returns whether the file starts like a record.

    A pipe is not read, as that would use it up.
    """
    if os.path.basename(path) == RECORD:
        return True
    with suppress(OSError):  # Reading it in earnest says why.
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return f'"{FORMAT}"' in textfile.decode(file.read(100))
    return False


def of_its_launch(path: str) -> str:
    """Returns the path of the launcher's record for a rank's file, and else the path."""
    folder, name = os.path.split(path)
    whole = os.path.join(folder, RECORD)
    return whole if _RANK_FILE.fullmatch(name) and os.path.exists(whole) else path


def is_run_folder(path: str) -> bool:
    """Returns whether `run` made the folder for a run, which may have been a warm-up or cut off."""
    configuration, name = os.path.split(os.path.abspath(path))
    marker = os.path.join(os.path.dirname(configuration), MARKER)
    return bool(_RUN_FOLDER.fullmatch(name)) and os.path.exists(marker)


def is_report(path: str) -> bool:
    """Returns whether the file starts like a report of nodes, and not like results of runs."""
    with suppress(OSError), open(path, "rb") as file:  # Reading it in earnest says why.
        head = textfile.decode(file.read(4096))
        is_of_runs = re.search(r'"configurations"\s*:|"hwcheck-(?:run|campaign)"', head)
        return bool(re.search(r'"(?:schema|nodes)"\s*:', head)) and not is_of_runs
    return False


def is_kept(path: str) -> bool:
    """Returns whether the file is a record, lies in a run's folder, or marks a campaign."""
    campaign = campaign_of(path)
    is_in_a_run = campaign == os.path.dirname(os.path.dirname(os.path.dirname(path)))
    is_ours = is_in_a_run or (campaign is not None and os.path.basename(path) in (MARKER, ".lock"))
    return is_record(path) or (is_ours and os.path.exists(path))


def campaign_of(path: str) -> Optional[str]:
    """Returns the campaign's folder that holds the file, if one does."""
    for _ in range(3):
        path = os.path.dirname(path)
        if os.path.exists(os.path.join(path, MARKER)):
            return path
    return None


def paths_in(campaign: str) -> List[str]:
    return [path for each in configurations_in(campaign) for path in paths_of_configuration(each)]


def configurations_in(campaign: str) -> List[str]:
    check_marker(campaign)
    return _folders(campaign)


def paths_of_configuration(folder: str) -> List[str]:
    return list(filter(os.path.exists, (f"{run}/{RECORD}" for run in _folders(folder))))


def _folders(parent: str) -> List[str]:
    try:
        return sorted(
            entry.path for entry in os.scandir(parent) if entry.is_dir() and entry.name[0] != "."
        )
    except OSError as error:
        raise InputError(f"cannot read {parent}: {error.strerror}") from None


def check_marker(campaign: str) -> None:
    _versioned(os.path.join(campaign, MARKER))


def load(path: str) -> Record:
    """Returns the record, and a launcher's with those of its ranks."""
    record = _load(path)
    return with_ranks(record) if record.launcher and os.path.basename(path) == RECORD else record


def with_ranks(launchers: Record) -> Record:
    """Returns a launcher's record with those that its ranks have left, in their order."""
    try:
        names = filter(_RANK_FILE.fullmatch, os.listdir(launchers.folder))
    except OSError as error:
        raise InputError(f"cannot read {launchers.folder}: {error.strerror}") from None
    found = (_load(os.path.join(launchers.folder, name)) for name in names)
    own = {r.rank: r for r in found if (r.launch, r.ranks) == (launchers.launch, launchers.ranks)}
    return launchers._replace(rank_records=[own[rank] for rank in sorted(own)])


def rank_path(folder: str, rank: int) -> str:
    return os.path.join(folder, f"rank{rank}.json")


def _load(path: str) -> Record:
    try:
        return from_json(_versioned(path), os.path.dirname(path) or ".")
    except Mismatch as place:
        raise InputError(f"{path} is damaged at '{place}'; move it away") from None


def from_json(content: Dict[str, Any], folder: str) -> Record:
    """Raises Mismatch."""
    record: Record = build(Record, {**content, "folder": folder, "rank_records": []})
    if not record.copies or not 0 <= record.rank < record.ranks <= 2**24:
        raise Mismatch("rank or copies")
    for name in ("nominal_ghz", "memory_gib"):
        build(Optional[float], record.hardware.get(name), f".hardware.{name}")
    try:
        cpulist.parse(record.identity.cpus if record.identity else "")
    except ValueError:
        raise Mismatch("identity.cpus") from None
    if not all(each.is_valid for each in record.metrics):
        raise Mismatch("metrics")
    return record


def _versioned(path: str) -> Dict[str, Any]:
    try:
        content = json.loads(textfile.decode(textfile.read_limited(path, _MAX_BYTES, "the file")))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged: it is not JSON; move it away") from None
    if not isinstance(content, dict) or not isinstance(content.get("schema"), int):
        raise InputError(f"{path} was not written by hwcheck run")
    if content["schema"] > SCHEMA:
        raise InputError(f"{path} has schema {content['schema']}, which needs a newer hwcheck")
    return content
