"""The spec's [[launch]] tables."""

import re
from typing import Any, Dict, List, Sequence, Union

from hwcheck.errors import InputError
from hwcheck.spec.fields import Field, Flag, Integer, ListOf, Number, OneOf, Table, Text

Entry = Dict[str, Any]

UNLIMITED = float("inf")
_SIZE = re.compile(r"([0-9]{1,19}(?:\.[0-9]{1,9})?) ?(?:([KMGTP])(?:i?B)?|B)?", re.IGNORECASE)


def amount(value: Union[int, str]) -> float:
    """Returns the number that 4096, "64M" or "unlimited" stands for. Raises ValueError."""
    match = _SIZE.fullmatch(str(value))
    if value == "unlimited":
        return UNLIMITED
    if not match:
        raise ValueError('write a number of bytes, a size such as "64M" or "2G", or "unlimited"')
    power: int = 1024 ** " KMGTP".index((match.group(2) or " ").upper())
    return float(match.group(1)) * power


def shown_size(size: float) -> str:
    if size == UNLIMITED:
        return "unlimited"
    power = min(max(int(size).bit_length() - 1, 0) // 10, 5)
    return f"{size / 1024**power:.4g} {('bytes', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB')[power]}"


def subject_of(entry: Entry) -> str:
    return str(entry.get("name") or entry["run"])


def launches(entries: Sequence[Entry]) -> List[Entry]:
    """Returns the entries that have a line, each filled in from those that have none."""
    shared = {key: value for each in entries if "run" not in each for key, value in each.items()}
    return [{**shared, **entry} for entry in entries if "run" in entry]


class _Size(Field):
    kind = "a size"
    types = (int, str)

    def _validate_content(self, value: Union[int, str], where: str) -> None:
        Text(parse=amount).validate(str(value), where)


class _Launches(ListOf):
    def _validate_content(self, value: List[Any], where: str) -> None:
        super()._validate_content(value, where)
        places: Dict[str, int] = {}
        for place, entry in enumerate(value, 1):
            if "name" in entry and "run" not in entry:
                raise InputError(f"{where}[{place}] has a name, so it needs the key 'run'")
            if "run" in entry and places.setdefault(subject_of(entry), place) != place:
                first = places[subject_of(entry)]
                raise InputError(f"{where}[{place}] needs another name than {where}[{first}]")


TABLE = _Launches(
    Table(
        {
            "run": Text(
                "The launch line, as in the job script. A table without `run` holds defaults for "
                "the others"
            ),
            "name": Text("Its name in the report; by default the line itself"),
            "folder": Text("Where the line is run; by default the job's folder"),
            "after": Integer(
                "How many setup lines come before it. The job's shell expands the line at that "
                "point"
            ),
            "only_if": Text(
                "With `after`, a shell test that is true when the job would reach this line"
            ),
            "made": ListOf(
                OneOf(("program", "inputs", "folders", "packages", "environment")),
                "With `after`, what the job itself makes before this line. If that is missing, "
                "the finding is `unknown`",
            ),
            "ranks": Integer("How many ranks there must be; by default what the line says", 1),
            "threads": Integer("A rank's threads, if the program sets them itself", 1, 65536),
            "mpi_library": Text("The MPI to try, or none; by default the one that it loads"),
            "inputs": ListOf(Text(), "More files that every node must be able to read"),
            "outputs": ListOf(Text(), "Files that it makes; their folders must be writable"),
            "scratch": ListOf(Text(), "Folders that every node must be able to write in"),
            "writes": Flag("False if it needs no writable working folder"),
            "free_space": _Size(
                'The free space that its working folder and scratch need, such as "20G"'
            ),
            "memlock": _Size(
                'The locked memory that each rank must be allowed, such as "unlimited"'
            ),
            "stack": _Size('The stack size that each rank must be allowed, such as "512M"'),
            "open_files": Integer("How many open files each rank must be allowed", 1),
            "start": Flag("False to check only the program and its files, and start no launcher"),
            "queue": Flag("True to let srun queue a job, or a step, outside a job script"),
            "timeout": Number("Seconds for the ranks; by default a quarter of --timeout", 1, 86400),
        }
    ),
    "Launch lines, such as `srun ./solver`, to try without running the program",
)
