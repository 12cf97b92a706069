"""Turns the paths given to `hwcheck audit` into runs."""

import os
from typing import Dict, Iterator, List, Sequence, Tuple

from hwcheck.campaign import labels, records
from hwcheck.campaign.audit import launches, readers
from hwcheck.campaign.audit.readers import papi_regions
from hwcheck.campaign.measurement import Measurement
from hwcheck.errors import InputError

# The perfex script keeps the program's own output beside its counts.
_PERFEX_COUNTS, _STREAMS = "counts.txt", ("stdout", "stderr")


def read(paths: Sequence[str], given: Dict[str, str]) -> Tuple[List[Measurement], List[str]]:
    """Returns the runs, and the files in folders that hold no results."""
    runs: List[Measurement] = []
    own: List[records.Record] = []
    passed_over = []
    seen, top = set(), labels.top_of(paths)
    for path in paths:
        before, is_new = len(runs) + len(own), False
        for file in _files(path) if os.path.isdir(path) else [records.of_its_launch(path)]:
            if os.path.realpath(file) in seen:
                continue
            seen.add(os.path.realpath(file))
            is_new = True
            if records.is_record(file):
                own.append(records.load(file))
                continue
            found = readers.read(file)
            passed_over += [] if found else [file]
            for run in found:
                run.labels = {**labels.in_path(file, top), **run.labels}
            runs += found
        if before == len(runs) + len(own) and (is_new or not before):
            raise InputError(f"{path} holds no results of {readers.tools()}")
    runs = papi_regions.join_ranks(runs) + launches.measurements(own)
    for run in runs:
        for key, value in given.items():
            if run.labels.setdefault(key, value) != value:
                raise InputError(f"--label {key}={value}: {run.path} has {key}={run.labels[key]}")
    return runs, passed_over


def _files(top: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise InputError(f"cannot read {error.filename}: {error.strerror}")

    for folder, subfolders, names in os.walk(top, onerror=refuse):
        if records.MARKER in names:
            subfolders.clear()
            yield from records.paths_in(folder)
        elif records.RECORD in names:
            subfolders.clear()
            yield os.path.join(folder, records.RECORD)
        elif records.is_run_folder(folder):  # With no record, it is no result.
            subfolders.clear()
        else:
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            skipped = _STREAMS if _PERFEX_COUNTS in names else ()
            kept = (name for name in sorted(names) if name[0] != "." and name not in skipped)
            yield from filter(os.path.isfile, (os.path.join(folder, name) for name in kept))
