"""Whether two runs measured the same thing. Resuming, `--set` and `audit` all ask here.

A run is described by aspects, each a name with its values. Two runs are unlike if an aspect that
both have differs. So an earlier release's record, or another tool's file, is held to what it says.
"""

import collections
import functools
import os
import re
import shlex
from typing import Any, Dict, Iterable, List, Mapping, NamedTuple, Sequence, Set, Tuple

from hwcheck.campaign import event_meanings, identity
from hwcheck.campaign.measurement import Measurement
from hwcheck.campaign.records import Identity, Record
from hwcheck.secrets import Secrets
from hwcheck.text import listed, shorten

Aspects = Dict[str, Tuple[str, ...]]

COMMAND, FOLDER, STDIN = "the command", "the working folder", "standard input"
_INPUT, _PROGRAM, _LIBRARY = "input ", "program ", "library "
_FILES = (_INPUT, _PROGRAM)
_HIDDEN, _MEMORY = "a hidden argument", "the memory in GiB"
_HARDWARE = {
    "arch": "the architecture",
    "cpu_model": "the processor",
    "cpus": "the node's number of CPUs",
    "sockets": "the number of sockets",
    "numa_nodes": "the number of NUMA nodes",
    "governor": "the frequency governor",
    "memory_gib": _MEMORY,
}
NODES, _SOURCE = "the number of nodes", "the source of the counts"
_COUNTED = "what is counted"
_OF_THE_LAUNCHER = (COMMAND, _HIDDEN, STDIN, _SOURCE, _COUNTED)
_MODE = "the counting mode of "
_MODES = {"": "user and kernel", "u": "user", "k": "kernel"}
# Twin nodes keep a little more or less of their memory for firmware and the kernel.
_MEMORY_TOLERANCE = 0.04


def of_records(ranks: Sequence[Record]) -> Aspects:
    """Returns the aspects of a launch: each has the values of all its ranks."""
    merged: Dict[str, Set[str]] = {}
    for record in ranks:
        for name, values in _of_record(record).items():
            merged.setdefault(name, set()).update(values)
        for rank in record.rank_records:
            for name, values in _of_record(rank).items():
                if name not in _OF_THE_LAUNCHER:
                    merged.setdefault(name, set()).update(values)
    return {name: tuple(sorted(values)) for name, values in merged.items()}


def unlike_processors(ranks: Sequence[Record]) -> Dict[str, List[str]]:
    """Returns, if the ranks' processors differ, that aspect with a host for each of its values."""
    for key in ("arch", "cpu_model"):
        hosts = {record.hardware.get(key): record.host for record in reversed(ranks)}
        if len(hosts) > 1:
            return {_HARDWARE[key]: [f"{kind} on {host}" for kind, host in hosts.items()]}
    return {}


class Kind(NamedTuple):
    """Runs that are alike, all that they say, and how that differs from the first kind."""

    runs: List[Measurement]
    aspects: Aspects
    differences: List[str]


def kinds(runs: Sequence[Measurement]) -> List[Kind]:
    """Sorts runs into kinds. One that says too little to choose between them stays apart."""
    ignored = outputs([(run.aspects, run.written) for run in sorted(runs, key=lambda r: r.started)])
    found: List[Kind] = []
    # Logs, and files that name no command, come last, when the kinds are known.
    for run in sorted(runs, key=lambda run: (COMMAND not in run.aspects, run.started)):
        fitting = [kind for kind in found if not differences(kind.aspects, run.aspects, ignored)]
        if len(fitting) > 1 and COMMAND not in run.aspects:
            fitting = [kind for kind in fitting if COMMAND not in kind.aspects]
        if fitting:
            fitting[-1].runs.append(run)
            fitting[-1].aspects.update({**run.aspects, **fitting[-1].aspects})
        else:
            changed = differences(found[0].aspects, run.aspects, ignored) if found else []
            found.append(Kind([run], dict(run.aspects), changed))
    places = {run: place for place, run in enumerate(runs)}
    for kind in found:
        kind.runs.sort(key=places.__getitem__)
    return found


def of_foreign(run: Measurement, hidden: str = "") -> Aspects:
    """Returns what another tool's file says of its run."""
    found = _of_hardware(run.hardware)
    modes: Dict[str, Set[str]] = {}
    for role, mode in event_meanings.by_role(run.counters):
        modes.setdefault(role, set()).add(mode)
    for role in ("cycles", "instructions"):
        if modes.get(role) in ({""}, {"u"}):
            found[_MODE + role] = (_MODES[min(modes[role])],)
    if run.command:
        found[COMMAND], found[_HIDDEN] = (run.command,), (hidden,)
    if run.ranks:
        found["the number of ranks"] = (str(run.ranks),)
    return found


def changes(
    earlier: Iterable[Record], new: Record, history: Iterable[Record], anywhere: bool = False
) -> List[str]:
    """Returns a phrase for each way in which `new` differs from the earlier records.

    `history` shows which files the command itself writes. `anywhere` ignores the hardware.
    """
    now = of_records([new])
    ignored = outputs([(of_records([record]), written_by([record])) for record in history])
    if anywhere:
        ignored.update(_HARDWARE.values(), (name for name in now if name.startswith(_MODE)))
    return [each for old in earlier for each in differences(of_records([old]), now, ignored)]


def written_by(records: Iterable[Record]) -> Set[str]:
    """Returns the aspects of the files that changed while these ran."""
    return {
        (_PROGRAM if path in own.programs else _INPUT) + path
        for own in filter(None, (r.identity for record in records for r in record.with_its_ranks))
        for path in own.written
    }


def outputs(runs: Sequence[Tuple[Aspects, Set[str]]]) -> Set[str]:
    """Returns the files that the command itself writes, from its runs in the order of time.

    A file that changed in one run and not in a later one was changed by someone else. So was a
    program that changed only once.
    """
    times = collections.Counter(name for _, written in runs for name in written)
    lately = {name: name in written for aspects, written in runs for name in (*aspects, *written)}
    return {
        name
        for name, count in times.items()
        if count > 1 or (lately[name] and not name.startswith(_PROGRAM))
    }


def differences(old: Aspects, new: Aspects, ignored: Set[str]) -> List[str]:
    """Returns a phrase for each aspect in which the two differ."""
    shared = (name for name in new if name in old and name not in ignored)
    names = [name for name in shared if not _is_same(name, old[name], new[name])]
    if COMMAND in names:  # Its files and hidden words differ as a matter of course.
        names = [name for name in names if name != _HIDDEN and not name.startswith(_FILES)]
    files = {os.path.basename(name) for name in names if name.startswith(_FILES)}
    return [
        _phrase(name, old[name], new[name])
        for name in names
        if not (name.startswith(_LIBRARY) and name[len(_LIBRARY) :] in files)
    ]


def _is_same(name: str, old: Tuple[str, ...], new: Tuple[str, ...]) -> bool:
    if name == _MEMORY:
        least, most = (min(map(float, values)) for values in (old, new))
        return abs(least - most) <= _MEMORY_TOLERANCE * max(least, most)
    if name == COMMAND and old != new:  # Other tools print the words without their quotes.
        return any(old == tuple(map(_unquoted, new)) for old, new in ((old, new), (new, old)))
    if name == STDIN and identity.STREAM in old + new:
        return any(old) == any(new)
    return old == new


def _unquoted(command: str) -> str:
    return command.replace("'\"'\"'", "\0").replace("'", "").replace("\0", "'")


def _phrase(name: str, old: Tuple[str, ...], new: Tuple[str, ...]) -> str:
    if name.startswith(_FILES):
        return f"the content of {name.partition(' ')[2]}"
    if name in (_HIDDEN, STDIN) or name.startswith(_LIBRARY):
        return name
    was, now = (
        listed([shorten(each, 80) for each in own if each not in other], 3) or "none"
        for own, other in ((old, new), (new, old))
    )
    return f"{name} ({was}, then {now})"


@functools.lru_cache(maxsize=None)
def shown_command(*argv: str) -> Tuple[Tuple[str, ...], str]:
    """Returns the words without their secrets, which release 0.1 stored, and `hidden_part`."""
    secrets = Secrets({}, os.environ)
    return tuple(secrets.hide_words(argv)), identity.hidden_part(argv, secrets)


def _of_record(record: Record) -> Aspects:
    words, hidden = shown_command(*record.command)
    found: Aspects = {COMMAND: (" ".join(map(shlex.quote, words)),), _HIDDEN: (hidden,)}
    found["--copies"] = (str(len(record.copies)),)
    if record.source != "none":
        found[_SOURCE] = (record.source,)
    # With CrayPat the work runs elsewhere, and its report says where.
    if record.source != "craypat":
        found["the number of ranks"] = (str(record.ranks),)
        found[_COUNTED] = ("each rank" if record.launcher else "the command",)
        # A launcher may run on a login node.
        found.update({} if record.launcher else _of_hardware(record.hardware))
    if record.rank_records:
        found[NODES] = (str(len({rank.host for rank in record.rank_records})),)
    counts = record.copies[0].counts
    found.update({_MODE + name: (_MODES.get(c.modes, ""),) for name, c in counts.items()})
    own = record.identity
    if own:
        found[_HIDDEN], found[FOLDER] = (own.hidden,), (own.folder,)
        found["the loaded modules"] = tuple(own.modules)
        found["the inputs that have appeared"] = tuple(own.appeared)
        found["the variables"] = tuple(own.variables)
        if not record.launcher:
            found["the CPUs allowed"] = (own.cpu_shape,)
        if own.stdin is not None:
            found[STDIN] = (own.stdin,)
        found.update(_of_files(own))
    return found


def _of_files(own: Identity) -> Aspects:
    found: Aspects = {_PROGRAM + key: (value,) for key, value in own.programs.items()}
    found.update({_INPUT + key: (value,) for key, value in own.inputs.items()})
    # By name too: another BLAS is another file.
    for path, value in own.programs.items():
        if re.fullmatch(r"lib.*\.so[.\d]*", os.path.basename(path)):
            name = _LIBRARY + os.path.basename(path)
            found[name] = (*found.get(name, ()), value)
    return found


def _of_hardware(hardware: Mapping[str, Any]) -> Aspects:
    return {name: (str(hardware[key]),) for key, name in _HARDWARE.items() if hardware.get(key)}
