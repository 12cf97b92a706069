"""The records that `hwcheck run` stores, and how they become measurements.

A record is one process's account of one run: the run of a rotation, or one rank's part of it.
"""

import json
import math
import os

from hwcheck import TYPE_CHECKING, textfile
from hwcheck.campaign import causes
from hwcheck.campaign.measurement import JOULES, Count, Measurement
from hwcheck.checks.outcome import failed, passed, warned
from hwcheck.errors import InputError
from hwcheck.node import cpulist
from hwcheck.text import listed

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any

SCHEMA = 1
FORMAT = "hwcheck-run"
MARKER, RECORD, PAT_REPORT = "campaign.json", "record.json", "pat_report.txt"
_LARGEST = 64 * 1024 * 1024

_NUMBER = (int, float)
_OPTIONAL_NUMBER = (int, float, type(None))
# A dict with the key str maps any names; a list holds any number of its one entry.
_COUNT = {"value": _OPTIONAL_NUMBER, "unit": str, "running": _NUMBER, "modes": str, "shared": bool}
_SHAPE = {
    "labels": {str: str},
    "command": [str],
    "source": str,
    "set": str,
    "events": [str],
    "anchors": [str],
    "rotation": {str: [str]},
    "repeat": int,
    "launch": str,
    "rank": int,
    "ranks": int,
    "host": str,
    "hardware": {str: (str, int, float, type(None))},
    "status": int,
    "started": _NUMBER,
    "seconds": _NUMBER,
    "copies": [{"user_seconds": _NUMBER, "system_seconds": _NUMBER, "counts": {str: _COUNT}}],
    "numastat": {"before": {str: {str: int}}, "after": {str: {str: int}}},
    "energy": {"joules": {str: _OPTIONAL_NUMBER}, "total": _OPTIONAL_NUMBER, "lost": {str: str}},
}


class Record(dict):  # type: ignore[type-arg]
    """The content of a record.json, and the folder that holds it."""

    folder = ""


def is_record(path: str) -> bool:
    """By its start. A pipe is not looked into, since that would use up its content."""
    if os.path.basename(path) == RECORD:
        return True
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return f'"{FORMAT}"' in textfile.decode(file.read(100))
    except OSError:
        pass  # Reading it in earnest says why.
    return False


def paths_in(campaign: str) -> "list[str]":
    check_marker(campaign)
    return [path for folder in _folders(campaign) for path in paths_of_configuration(folder)]


def paths_of_configuration(folder: str) -> "list[str]":
    return list(filter(os.path.exists, (f"{run}/{RECORD}" for run in _folders(folder))))


def _folders(parent: str) -> "list[str]":
    try:
        return sorted(entry.path for entry in os.scandir(parent) if entry.is_dir())
    except OSError as error:
        raise InputError(f"cannot read {parent}: {error.strerror}") from None


def check_marker(campaign: str) -> None:
    _versioned(os.path.join(campaign, MARKER))


def load(path: str) -> Record:
    record = Record(_versioned(path))
    record.folder = os.path.dirname(path) or "."
    misfit = _misfit(record, _SHAPE, "")
    if misfit or not record["copies"] or not 0 <= record["rank"] < record["ranks"] <= 2**24:
        raise InputError(f"{path} is damaged at '{misfit[1:] or 'rank or copies'}'; move it away")
    return record


def _versioned(path: str) -> "dict[str, Any]":
    try:
        content = json.loads(textfile.decode(textfile.read_limited(path, _LARGEST, "the file")))
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged: it is not JSON; move it away") from None
    if not isinstance(content, dict) or not isinstance(content.get("schema"), int):
        raise InputError(f"{path} was not written by hwcheck run")
    if content["schema"] > SCHEMA:
        raise InputError(f"{path} has schema {content['schema']}, which needs a newer hwcheck")
    return content


def _misfit(value: "Any", shape: "Any", where: str) -> str:
    """The first place at which the value has not the shape."""
    if isinstance(shape, dict) and isinstance(value, dict):
        keys = value if str in shape else shape
        inner = (
            (value.get(key, ...), shape.get(key) or shape[str], f"{where}.{key}") for key in keys
        )
    elif isinstance(shape, list) and isinstance(value, list):
        inner = ((item, shape[0], where) for item in value)
    elif isinstance(shape, (dict, list)) or not isinstance(value, shape):
        return where
    else:
        return where if isinstance(value, _NUMBER) and not abs(value) < 1e30 else ""
    return next(filter(None, (_misfit(*each) for each in inner)), "")


def measurements(records: "Iterable[Record]") -> "list[Measurement]":
    """One for each launch. One that failed is dropped once a later one of its set has succeeded."""
    launches: "dict[tuple[Any, ...], list[dict[int, Record]]]" = {}
    taken: "dict[tuple[Any, ...], int]" = {}
    for record in sorted(records, key=lambda record: record["started"]):
        key = (os.path.dirname(record.folder), record["set"], record["launch"], record["ranks"])
        # One launch may run the set several times, and some launchers give it no id.
        turns = launches.setdefault(key, [])
        turn = taken[key, record["rank"]] = taken.get((key, record["rank"]), -1) + 1
        turns += [{}] if turn == len(turns) else []
        turns[turn][record["rank"]] = record
    latest: "dict[tuple[Any, ...], list[Measurement]]" = {}
    every = [[turn[rank] for rank in sorted(turn)] for turns in launches.values() for turn in turns]
    rotations: "dict[str, tuple[Record, Measurement]]" = {}
    for ranks in sorted(every, key=lambda ranks: ranks[0]["started"]):
        first, run = ranks[0], _launch(ranks)
        runs = latest.setdefault((os.path.dirname(first.folder), first["set"], first["repeat"]), [])
        runs[:] = [*filter(_is_whole, runs), run]
        if first["repeat"]:
            rotations[os.path.dirname(first.folder)] = first, run
    begun = {key[:2] for key in latest}
    for configuration, (last, run) in rotations.items():
        absent = [label for label in last["rotation"] if (configuration, label) not in begun]
        if absent:
            outcome = warned(causes.CUT_OFF, f"its rotation has no run of set {listed(absent)}")
            run.noticed.append(causes.finding(causes.COMPLETE, outcome))
    return [run for runs in latest.values() for run in runs]


def _is_whole(run: Measurement) -> bool:
    return not run.status and all(each.cause != causes.RANKS_MISSING.id for each in run.noticed)


def _launch(ranks: "Sequence[Record]") -> Measurement:
    first = ranks[0]
    # What a whole node shares is taken once, from the rank that watched it for longest.
    by_host = {record["host"]: record for record in sorted(ranks, key=lambda r: r["seconds"])}
    run = _from_craypat(first) if first["source"] == "craypat" else _counted(ranks, by_host)
    run.kind, run.path, run.labels = "run", first.folder, dict(first["labels"])
    run.command, run.set_name, run.anchors = (
        " ".join(first["command"]),
        first["set"],
        first["anchors"],
    )
    run.status = next((record["status"] for record in ranks if record["status"]), 0)
    if first["ranks"] > 1:
        absent = set(range(first["ranks"])) - {record["rank"] for record in ranks}
        lacking = failed(causes.RANKS_MISSING, f"no record of rank {cpulist.fold(absent)}")
        outcome = lacking if absent else passed(f"all {len(ranks)} ranks left a record")
        run.noticed.append(causes.finding(causes.RANKS, outcome))
    return run


def _from_craypat(record: Record) -> Measurement:
    """The work may have run elsewhere, so this machine's energy and hardware are left out."""
    from hwcheck.campaign import readers
    from hwcheck.campaign.readers.pat_report import add_absent

    path = os.path.join(record.folder, PAT_REPORT)
    reports = readers.read(path) if os.path.exists(path) else []
    run = reports[-1] if reports else Measurement("run")
    add_absent(run, record["events"])
    run.seconds = run.seconds or record["seconds"]
    return run


def _counted(ranks: "Sequence[Record]", by_host: "dict[str, Record]") -> Measurement:
    first = ranks[0]
    copies = [copy for record in ranks for copy in record["copies"]]
    many = f"{len(ranks)} ranks" if len(ranks) > 1 else f"{len(copies)} copies"
    run = Measurement("run", f"sum of {many}" if len(copies) > 1 else "the command")
    run.ranks, run.nodes, run.hardware = first["ranks"], len(by_host), first["hardware"]
    run.seconds = max(record["seconds"] for record in ranks)
    run.cpu_seconds = sum(copy["user_seconds"] + copy["system_seconds"] for copy in copies)
    for name in first["events"]:
        shared = first["copies"][0]["counts"].get(name, {}).get("shared")
        own = [record["copies"][0] for record in by_host.values()] if shared else copies
        run.counters[name] = _sum([copy["counts"].get(name) for copy in own])
    if {count.modes for count in run.counters.values()} == {"u"}:
        run.scope += ", user mode"
    _add_energy(run, list(by_host.values()))
    for record in by_host.values():
        before, after = record["numastat"]["before"], record["numastat"]["after"]
        for number in before.keys() & after.keys():
            for name in filter(after[number].__contains__, before[number]):
                run.numa[name] = run.numa.get(name, 0) + after[number][name] - before[number][name]
    return run


def _sum(counts: "Sequence[dict[str, Any] | None]") -> Count:
    known = [count for count in counts if count and count["value"] is not None]
    if len(known) < len(counts):
        return Count(None, why="never got a counter")
    running = min(count["running"] for count in known)
    value = sum(count["value"] for count in known)
    return Count(value, known[0]["unit"], running, modes=known[0]["modes"])


def _add_energy(run: Measurement, hosts: "Sequence[Record]") -> None:
    totals = [record["energy"]["total"] for record in hosts]
    run.joules = None if None in totals else math.fsum(totals)
    for name in hosts[0]["energy"]["joules"]:
        each = [record["energy"]["joules"].get(name) for record in hosts]
        lost = [
            record["energy"]["lost"][name] for record in hosts if name in record["energy"]["lost"]
        ]
        if lost:
            # The counts were not harmed, and the energy is left out, so nothing is wrong silently.
            outcome = failed(causes.ENERGY_WRAP, f"is left out: it {lost[0]}").as_warning()
            run.noticed.append(causes.finding(causes.WRAP, outcome, name))
        elif None not in each:
            run.meters[name] = Count(math.fsum(each), JOULES)
