"""A node's measured bandwidth and FLOP rate, from a report of the area `performance`."""

import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hwcheck.campaign import records
from hwcheck.campaign.audit.merge import Row
from hwcheck.errors import InputError
from hwcheck.model import NodeReport, Report
from hwcheck.report import loading
from hwcheck.text import counted

_BANDWIDTH, _FLOPS = "performance.bandwidth", "performance.flops"
_LOWEST, _HIGHEST = 1e-9, 1e12
_ALIKE = ("cpu_model", "cpus", "sockets")
_HOW = (
    "To draw the roofs, save a report of the area performance in the campaign's folder, or name "
    "one with --roofs."
)


class Roof(NamedTuple):
    gb_per_s: float
    gflop_per_s: float
    where: str


class _Measured(NamedTuple):
    node: NodeReport
    gb_per_s: float
    gflop_per_s: float
    cores: float


def of_rows(rows: Sequence[Row], given: Sequence[Report]) -> tuple[list[Roof], list[str]]:
    """Returns the roofs of the rows' nodes, and notes. With no report given it looks for them."""
    notes: list[str] = []
    reports = given or _in_the_campaign(rows, notes)
    nodes = [node for each in sorted(reports, key=lambda each: each.time) for node in each.nodes]
    latest = {each.node.name: each for each in filter(None, map(_measured, nodes))}
    if not latest:
        return [], [*notes, "The report has no whole measurement of a node." if given else _HOW]
    groups: dict[tuple[object, ...], list[Row]] = {}
    for row in rows:
        groups.setdefault(tuple(map(row.hardware.get, _ALIKE)), []).append(row)
    roofs = []
    for own in groups.values():
        roof = _roof(own, list(latest.values()), is_given=bool(given))
        if roof:
            roofs.append(roof)
        else:
            notes.append(f"No roofs for {own[0].name}: the report is of other hardware.")
    return list(dict.fromkeys(roofs)), notes


def _in_the_campaign(rows: Sequence[Row], notes: list[str]) -> list[Report]:
    runs = (str(Path(row.all_runs[0].path).absolute() / records.RECORD) for row in rows)
    reports = []
    for folder in filter(None, dict.fromkeys(map(records.campaign_of, runs))):
        for path in sorted(Path(folder).glob("*.json")):
            if path.is_file() and records.is_report(str(path)):
                try:
                    reports.append(loading.merged([str(path)]))
                except InputError:
                    notes.append(f"{path.name} is no valid report.")
    return reports


def _measured(node: NodeReport) -> _Measured | None:
    """Returns the sums over NUMA nodes and sockets, if each of those was measured."""
    memory, sockets = ([c for c in node.checks if c.id == id] for id in (_BANDWIDTH, _FLOPS))
    sums = []
    for values in (
        [each.value for each in memory],
        [each.evidence.get("total") if each.value else None for each in sockets],
        [each.evidence.get("cores") for each in sockets],
    ):
        known = [v for v in values if isinstance(v, (int, float)) and _LOWEST < v < _HIGHEST]
        if not known or len(known) < len(values):
            return None
        sums.append(sum(known))
    return _Measured(node, *sums)


def _roof(rows: Sequence[Row], measured: Sequence[_Measured], is_given: bool) -> Roof | None:
    """Returns the median of the nodes that the rows ran on, or else of those like them."""
    stated = {key: rows[0].hardware[key] for key in _ALIKE if rows[0].hardware.get(key)}
    alike = [m for m in measured if all(m.node.facts.get(k) == v for k, v in stated.items())]
    hosts = {host.partition(".")[0] for row in rows for run in row.runs for host in run.hosts}
    chosen = [each for each in alike if each.node.name.partition(".")[0] in hosts] or alike
    kinds = {each.node.facts.get("cpu_model") for each in chosen}
    if len(kinds) != 1 or not (stated or is_given):
        return None
    cores = max(each.cores for each in chosen)
    chosen = [each for each in chosen if each.cores == cores]
    names = chosen[0].node.name if len(chosen) == 1 else f"{len(chosen)} nodes"
    return Roof(
        statistics.median(each.gb_per_s for each in chosen),
        statistics.median(each.gflop_per_s for each in chosen),
        f"{counted(int(cores), 'core')} of {names}",
    )
