"""The text with which a run ends."""

from typing import Dict, Iterable, Iterator, List, Tuple

from hwcheck import nodeset
from hwcheck.rollout.journal import Host
from hwcheck.text import counted, printable, shorten

NOT_REACHED = "not reached"
_MAX_WORDINGS = 3
_MAX_LINES = 8
_MAX_LINE = 400


def outcome(host: Host, dry_run: bool) -> str:
    if host.causes:
        return "failed" if host.counts else "not done"
    if host.queued:
        return NOT_REACHED
    if dry_run and host.pending:
        return "would change, once its jobs have ended" if host.busy else "would change"
    return f"{'changed' if host.changed else 'unchanged'}, {host.verdict or 'not checked'}"


def _grouped(pairs: Iterable[Tuple[str, str]]) -> Dict[str, List[str]]:
    """Returns the names under each key, the key with the most first."""
    groups: Dict[str, List[str]] = {}
    for key, name in pairs:
        groups.setdefault(key, []).append(name)
    return dict(sorted(groups.items(), key=lambda group: (-len(group[1]), group[0])))


def _explain(cause: str, hosts: List[Host]) -> Iterator[str]:
    wordings = _grouped((h.causes[cause], h.name) for h in hosts if h.causes and cause in h.causes)
    for text, names in list(wordings.items())[:_MAX_WORDINGS]:
        first, *rest = text.strip().splitlines() or [""]
        yield f"  {nodeset.brief(names)}: {first}" if len(wordings) > 1 else f"  {first}"
        if len(rest) > _MAX_LINES:  # a program says last what went wrong
            rest = ["...", *rest[-_MAX_LINES:]]
        yield from (f"    {line.strip()}" for line in rest)
    if len(wordings) > _MAX_WORDINGS:
        yield f"  ... and {counted(len(wordings) - _MAX_WORDINGS, 'other wording')}, shown above"


def lines(hosts: List[Host], stopped: str, dry_run: bool) -> List[str]:
    said = [f"Summary of {counted(len(hosts), 'node')}"]
    for words, names in _grouped((outcome(host, dry_run), host.name) for host in hosts).items():
        said.append(f"  {len(names)} {words}: {nodeset.fold(names)}")
    if stopped:
        said.append(f"Stopped, because {stopped}.")
    for cause, names in _grouped((c, h.name) for h in hosts for c in h.causes or {}).items():
        said += ["", f"{cause}: {nodeset.fold(names)}"]
        said += [shorten(line, _MAX_LINE) for line in _explain(cause, hosts)]
    out = _grouped((host.out, host.name) for host in hosts if host.out)
    said += ["", "Out of service in Slurm"] if out else []
    said += [f"  {nodeset.fold(names)}: {reason}" for reason, names in out.items()]
    return [printable(line) for line in said]
