"""Writes a campaign's merged results.

Each configuration keeps its own share of the CSV and the JSON. One more run then costs an audit of
its configuration, and not of the whole sweep.
"""

import hashlib
import json
import os
from contextlib import suppress
from typing import Any, Callable, Dict, List, NamedTuple, Optional, Sequence

from hwcheck import __version__, optional
from hwcheck.campaign import records
from hwcheck.campaign.audit import launches, merge, rendering, table
from hwcheck.campaign.audit.auditing import Audit, Expectations
from hwcheck.campaign.run import folder
from hwcheck.campaign.run.settings import Files, Outputs
from hwcheck.errors import InputError
from hwcheck.node.files import atomic_write

MAX_CONFIGURATIONS_IN_A_PAGE = 200
_SHARE = ".merged"
_MAX_MERGES = 10


class _Share(NamedTuple):
    """Of the JSON, `items` has each list's items as text, and `values` the rest."""

    places: List[Any]
    rows: List[table.Sections]
    values: Dict[str, Any]
    items: Dict[str, List[str]]


def renew(configuration: folder.Configuration, stated: Expectations) -> Audit:
    """Returns the configuration's audit, and stores its share."""
    stamp = _stamp(configuration.path, stated)
    audit = _audit_of(records.paths_of_configuration(configuration.path), stated)
    _store(configuration.path, stamp, audit)
    return audit


def write(
    configuration: folder.Configuration, stated: Expectations, more: Outputs, files: Files
) -> List[str]:
    """Writes the campaign's own files and `more`, and returns the paths of the former."""
    campaign = configuration.campaign
    usual = [(os.path.join(campaign, name), name.partition(".")[2]) for name in folder.MERGED]
    merged = None
    # Another configuration may have finished meanwhile, and we may have replaced its fuller result.
    for _ in range(_MAX_MERGES):
        stamps = {path: _stamp(path, stated) for path in records.configurations_in(campaign)}
        if stamps == merged:
            break
        merged, save = stamps, _saver(campaign, stamps, stated, files)
        is_small = len(stamps) <= MAX_CONFIGURATIONS_IN_A_PAGE
        outputs = usual if is_small and optional.load(rendering.HTML_MODULE) else usual[:2]
        configuration.remove_merged(folder.MERGED[len(outputs) :])
        try:
            save(outputs)
        except InputError:
            configuration.remove_merged()
            raise
    save(more)
    return [path for path, _ in outputs]


def _saver(
    campaign: str, stamps: Dict[str, str], stated: Expectations, files: Files
) -> Callable[[Outputs], None]:
    shares = [_kept(path, stamp) or _made(path, stamp, stated) for path, stamp in stamps.items()]
    shares = sorted((each for each in shares if each.rows), key=lambda each: each.places[0])
    # Runs that were moved by hand may belong to another folder's row.
    labels = [{json.dumps(row[0], sort_keys=True) for row in each.rows} for each in shares]
    are_apart = len(set().union(*labels)) == sum(map(len, labels)) == len(shares) > 0
    joiners = {"csv": _csv, "json": _json} if are_apart else {}

    def save(outputs: Outputs) -> None:
        for path, name in outputs:
            if name in joiners:
                files.write(path, joiners[name](shares).encode("utf-8", "replace"))
        others = [(path, name) for path, name in outputs if name not in joiners]
        if others:
            files.save(_audit_of(records.paths_in(campaign), stated), others)

    return save


def _audit_of(paths: Sequence[str], stated: Expectations) -> Audit:
    return Audit(launches.measurements(map(records.load, paths)), stated)


def _stamp(configuration: str, stated: Expectations) -> str:
    """Returns a text that changes with all that the configuration's audit depends on."""
    seen: List[Any] = [__version__, stated.tolerance]
    for path in records.paths_of_configuration(configuration):
        with suppress(OSError):
            run = os.path.dirname(path)
            for name in sorted(os.listdir(run)):
                if name.endswith((".json", records.PAT_REPORT)):
                    file = os.stat(f"{run}/{name}")
                    seen += [run, name, file.st_size, file.st_mtime_ns, file.st_ctime_ns]
    return ascii(seen)


def _checksum(stamp: str, data: bytes) -> bytes:
    return hashlib.sha256(stamp.encode() + data).hexdigest().encode()


def _kept(configuration: str, stamp: str) -> Optional[_Share]:
    """Returns the share that is stored there, unless it is stale or damaged."""
    with suppress(OSError), open(os.path.join(configuration, _SHARE), "rb") as file:
        checksum, _, data = file.read().partition(b"\n")
        if checksum == _checksum(stamp, data):
            return _Share(*json.loads(data))
    return None


def _made(configuration: str, stamp: str, stated: Expectations) -> _Share:
    audit = _audit_of(records.paths_of_configuration(configuration), stated)
    return _store(configuration, stamp, audit)


def _store(configuration: str, stamp: str, audit: Audit) -> _Share:
    content = audit.to_json()
    items = {
        key: [json.dumps(item, indent=1).replace("\n", "\n  ") for item in value]
        for key, value in content.items()
        if isinstance(value, list)
    }
    values = {key: None if key in items else value for key, value in content.items()}
    rows = [table.sections(audit, row) for row in audit.rows]
    data = json.dumps([list(map(merge.place, audit.rows)), rows, values, items]).encode()
    with suppress(OSError, InputError):  # It may be another user's.
        path = os.path.join(configuration, _SHARE)
        atomic_write.replace(path, [_checksum(stamp, data), b"\n", data])
    return _Share(*json.loads(data))


def _csv(shares: Sequence[_Share]) -> str:
    return table.joined([row for each in shares for row in each.rows])


def _json(shares: Sequence[_Share]) -> str:
    values = {**shares[0].values, "trusted": all(each.values["trusted"] for each in shares)}
    members = []
    for key, value in values.items():
        items = ",\n  ".join(item for each in shares for item in each.items.get(key, ()))
        text = (
            f"[\n  {items}\n ]" if items else "[]" if key in shares[0].items else json.dumps(value)
        )
        members.append(f" {json.dumps(key)}: {text}")
    return "{\n" + ",\n".join(members) + "\n}\n"
