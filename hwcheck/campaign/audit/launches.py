"""Adds up the records of each launch of `hwcheck run`, over its ranks and copies."""

import math
import os
from typing import Any, Dict, Iterable, List, Optional, Sequence, Tuple

from hwcheck.campaign import causes, figures, likeness
from hwcheck.campaign.audit import (
    balance,
    disturbances,
    metric_runs,
    node_shares,
    rank_groups,
    readers,
)
from hwcheck.campaign.audit.readers.pat_report import add_absent
from hwcheck.campaign.measurement import JOULES, OWN_RUN, Count, Measurement, Metrics
from hwcheck.campaign.records import PAT_REPORT, Reading, Record
from hwcheck.engine.outcome import failed, passed, warned
from hwcheck.text import listed


def measurements(records: Iterable[Record]) -> List[Measurement]:
    """Returns a run for each launch, less failed ones whose set later succeeded."""
    latest: Dict[Tuple[Any, ...], List[Measurement]] = {}
    rotations: Dict[str, Tuple[Record, Measurement]] = {}
    for ranks in rank_groups.launches(records):
        first, run = ranks[0], _launch(ranks)
        runs = latest.setdefault((os.path.dirname(first.folder), first.set, first.repeat), [])
        runs[:] = [*(each for each in runs if each.is_whole), run]
        if first.repeat:
            rotations[os.path.dirname(first.folder)] = first, run
    begun = {key[:2] for key in latest}
    for configuration, (last, run) in rotations.items():
        absent = [label for label in last.rotation if (configuration, label) not in begun]
        if absent:
            outcome = warned(causes.CUT_OFF, f"its rotation has no run of set {listed(absent)}")
            run.noticed.append(causes.finding(causes.COMPLETE, outcome))
    return [run for runs in latest.values() for run in runs]


def _launch(group: Sequence[Record]) -> Measurement:
    first = group[0]
    ranks = (first.rank_records if first.launcher else group) or [first]
    run = _from_craypat(first) if first.source == "craypat" else _counted(ranks)
    run.format, run.path, run.labels = OWN_RUN, first.folder, dict(first.labels)
    reported = likeness.of_foreign(run) if first.source == "craypat" else {}
    run.command = " ".join(likeness.shown_command(*first.command)[0])
    run.aspects = {**reported, **likeness.of_records(group)}
    run.written = likeness.written_by(group)
    run.started, run.hosts = first.started, list(dict.fromkeys(record.host for record in ranks))
    run.aspects[likeness.NODES] = (str(len(run.hosts)),)
    run.noticed += [*disturbances.judge(ranks, first), *node_shares.judge(ranks)]
    figures.add_to(run, dict.fromkeys(record.folder for record in ranks))
    metric_runs.add_to(run, ranks)
    run.set_name, run.anchors = first.set, first.anchors
    run.status = next((record.status for record in (first, *ranks) if record.status), 0)
    if first.ranks > 1 or first.launcher:
        absent = _gaps([record.rank for record in ranks if not record.launcher], first.ranks)
        lacking = failed(causes.RANKS_MISSING, f"no record of rank {absent}")
        outcome = lacking if absent else passed(f"all {len(ranks)} ranks left a record")
        run.noticed.append(causes.finding(causes.RANKS, outcome))
    return run


def _gaps(present: List[int], size: int) -> str:
    """Returns the other ranks as 1,4-9, without listing them: a record may speak of millions."""
    spans = ((low + 1, high - 1) for low, high in zip([-1, *present], [*present, size]))
    return ",".join(str(a) if a == b else f"{a}-{b}" for a, b in spans if a <= b)


def _from_craypat(record: Record) -> Measurement:
    """Returns the run that pat_report describes.

    The work may have run elsewhere, so this machine's energy and hardware are left out.
    """
    path = os.path.join(record.folder, PAT_REPORT)
    reports = readers.read(path) if os.path.exists(path) else []
    run = reports[-1] if reports else Measurement(OWN_RUN)
    add_absent(run, record.events)
    run.seconds = run.seconds or record.seconds
    return run


def _counted(ranks: Sequence[Record]) -> Measurement:
    first, nodes = ranks[0], node_shares.readers(ranks)
    copies = [copy for record in ranks for copy in record.copies]
    many = f"{len(ranks)} ranks" if len(ranks) > 1 else f"{len(copies)} copies"
    run = Measurement(OWN_RUN, f"sum of {many}" if len(copies) > 1 else "the command")
    run.ranks, run.nodes, run.hardware = first.ranks, len({r.host for r in ranks}), first.hardware
    run.seconds = node_shares.seconds(ranks)
    # The times lack whatever was still running, and the counts do not.
    if not any(record.left_running for record in ranks):
        run.user_seconds = sum(copy.user_seconds for copy in copies)
        run.cpu_seconds = sum(copy.user_seconds + copy.system_seconds for copy in copies)
    shared = list(map(node_shares.shared_counts, nodes))
    for name in first.events:
        own = shared if any(name in each for each in shared) else [c.counts for c in copies]
        run.counters[name] = _sum([counts.get(name) for counts in own])
    run.across_ranks = balance.extremes({str(record.rank): _alone(record) for record in ranks})
    if {count.modes for count in run.counters.values()} == {"u"}:
        run.scope += ", user mode"
    _add_energy(run, nodes)
    for record in nodes:
        before, after = record.numastat.before, record.numastat.after
        for number in before.keys() & after.keys():
            for name in filter(after[number].__contains__, before[number]):
                run.numa[name] = run.numa.get(name, 0) + after[number][name] - before[number][name]
    return run


def _alone(record: Record) -> Measurement:
    """Returns one rank's times, and the counts that are not the whole node's."""
    run = Measurement(OWN_RUN)
    run.seconds = record.seconds
    run.cpu_seconds = sum(copy.user_seconds + copy.system_seconds for copy in record.copies)
    run.metrics = Metrics([each for each in record.metrics if not each.node_wide])
    for name, count in record.copies[0].counts.items():
        if not count.shared:
            run.counters[name] = _sum([copy.counts.get(name) for copy in record.copies])
    return run


def _sum(counts: Sequence[Optional[Reading]]) -> Count:
    known = [count for count in counts if count and count.value is not None]
    if len(known) < len(counts):
        return Count(None, why="never got a counter")
    if len({count.modes for count in known}) > 1:
        return Count(None, why="some ranks counted the kernel and others did not")
    running = min(count.running for count in known)
    value = sum(count.value or 0 for count in known)
    return Count(value, known[0].unit, running, modes=known[0].modes)


def _add_energy(run: Measurement, hosts: Sequence[Record]) -> None:
    totals = [record.energy.total for record in hosts]
    run.joules = None if None in totals else math.fsum(filter(None, totals))
    for name in hosts[0].energy.joules:
        each = [record.energy.joules.get(name) for record in hosts]
        lost = [record.energy.lost[name] for record in hosts if name in record.energy.lost]
        if lost:
            # The counts were not harmed, and the energy is left out, so nothing is wrong silently.
            outcome = warned(causes.ENERGY_WRAP, f"is left out: it {lost[0]}")
            run.noticed.append(causes.finding(causes.WRAP, outcome, name))
        elif None not in each:
            run.meters[name] = Count(math.fsum(filter(None, each)), JOULES)
