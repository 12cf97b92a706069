"""Finds each configuration's counterpart in the other campaign, and what differs between them."""

import os
from typing import Callable, Dict, Hashable, List, NamedTuple, Sequence, Set, Tuple

from hwcheck.campaign import likeness
from hwcheck.campaign.audit.merge import Row


class Pairing(NamedTuple):
    pairs: List[Tuple[Row, Row]]
    only_old: List[Row]
    only_new: List[Row]


def pair(old: Sequence[Row], new: Sequence[Row]) -> Pairing:
    """Pairs rows with the same labels. Where several have them, the command and ranks decide."""
    ignored = _labels_of_the_campaigns(old, new)

    def labels(row: Row) -> Hashable:
        return frozenset(item for item in row.labels.items() if item[0] not in ignored)

    keys: List[Callable[[Row], Hashable]] = [
        labels,
        lambda row: (labels(row), row.command),
        lambda row: (labels(row), row.ranks),
        lambda row: (labels(row), row.command, row.ranks),
    ]
    partners: Dict[Row, Row] = {}
    for key in keys:
        before, after, taken = _unique(old, key), _unique(new, key), set(partners.values())
        for shared in before.keys() & after.keys():
            if after[shared] not in taken:
                partners.setdefault(before[shared], after[shared])
    taken = set(partners.values())
    return Pairing(
        [(row, partners[row]) for row in old if row in partners],
        [row for row in old if row not in partners],
        [row for row in new if row not in taken],
    )


def _unique(rows: Sequence[Row], key: Callable[[Row], Hashable]) -> Dict[Hashable, Row]:
    groups: Dict[Hashable, List[Row]] = {}
    for row in rows:
        groups.setdefault(key(row), []).append(row)
    return {name: own[0] for name, own in groups.items() if len(own) == 1}


def _labels_of_the_campaigns(old: Sequence[Row], new: Sequence[Row]) -> Set[str]:
    """Returns the labels that have one value in each campaign, such as version=1 and version=2."""
    names = {name for row in (*old, *new) for name in row.labels}
    return {
        name
        for name in names
        if all(len({row.labels.get(name) for row in rows}) == 1 for rows in (old, new))
    }


def other_changes(old: Row, new: Row) -> List[str]:
    """Returns a phrase for each thing but the figures in which the two differ."""
    (before, old_outputs), (after, new_outputs) = _aspects(old), _aspects(new)
    for name in {**old.labels, **new.labels}:
        for aspects, row in ((before, old), (after, new)):
            aspects[f"the label {name}"] = (row.labels.get(name, ""),)
    outputs = old_outputs | new_outputs
    found = likeness.differences(before, after, outputs)
    # Beside another command, `differences` takes it for granted that the files differ too.
    found += likeness.differences(before, after, outputs | {likeness.COMMAND})
    return list(dict.fromkeys(found))


def _aspects(row: Row) -> Tuple[likeness.Aspects, Set[str]]:
    """Returns what the runs measured and which of that they wrote, wherever their folder was."""
    runs = sorted(row.all_runs, key=lambda run: run.started)
    aspects = {name: value for run in runs for name, value in run.aspects.items()}
    folder = aspects.get(likeness.FOLDER, ("",))[0]

    def relative(name: str) -> str:
        return name.replace(f" {os.path.join(folder, '')}", " ./", 1) if folder else name

    found = {relative(name): value for name, value in aspects.items()}
    found["the tool"] = tuple(sorted({run.format.tool for run in runs if run.is_of_work}))
    for key, name in (("kernel", "the kernel"), ("microcode", "the microcode")):
        if key in row.hardware:
            found[name] = (str(row.hardware[key]),)
    hosts = {host for run in runs for host in run.hosts}
    if hosts:
        found["the nodes"] = tuple(sorted(hosts))
    outputs = likeness.outputs([(run.aspects, run.written) for run in runs])
    return found, set(map(relative, outputs))
