"""Installs packages, and on an undo removes those that came with them and that nothing needs."""

from typing import Mapping, Sequence

from .hwcheck_managers import Manager, Package
from .hwcheck_resource import Node
from .hwcheck_services import dangling_unit_links, systemd_runs
from .hwcheck_system import remove_file, run


def removable(candidates: "set[str]", graph: Mapping[str, Package]) -> "set[str]":
    """The candidates that no remaining package needs."""
    providers: dict[str, set[str]] = {}
    for name, package in graph.items():
        for provided in package.provides:
            providers.setdefault(provided, set()).add(name)
    leaving = set(candidates)
    staying = sorted(set(graph) - leaving)
    while staying:
        for choices in graph[staying.pop()].needs:
            suppliers = {name for choice in choices for name in providers.get(choice, ())}
            if suppliers <= leaving:
                leaving -= suppliers
                staying.extend(sorted(suppliers))
    return leaving


class Packages:
    def __init__(self, node: Node, manager: Manager) -> None:
        self.node = node
        self.manager = manager
        book = node.ledger.packages
        # What each role asked for, what that added, and whose configuration was there before.
        self.asked: dict[str, list[str]] = book.setdefault("asked", {})
        self.added: list[str] = book.setdefault("added", [])
        self.configured: list[str] = book.setdefault("configured", [])

    def install(self, role: str, names: Sequence[str], if_offered: Sequence[str]) -> "list[str]":
        """Returns the names that were missing."""
        if not names and not if_offered:
            return []
        self._finish_interrupted()
        installed = self.manager.installed()
        missing = [name for name in names if name not in installed]
        if missing and not self.node.check_mode:
            self.manager.refresh()
        missing += [n for n in if_offered if n not in installed and self.manager.offers(n)]
        if self.node.check_mode:
            return missing
        if missing or self.added:
            self.asked[role] = sorted({*names, *if_offered})
        if missing:
            self._install(missing, installed)
            if systemd_runs(self.node):
                run(["systemctl", "daemon-reload"])
        return missing

    def _install(self, names: Sequence[str], installed: "set[str]") -> None:
        foreseen = self.manager.foresee(names)
        if foreseen is None:
            self.node.ledger.packages["interrupted"] = {"installed": sorted(installed)}
        else:
            self.node.ledger.packages["interrupted"] = {"adding": sorted(foreseen)}
            self.configured.extend(sorted(foreseen & self.manager.configured()))
        self.node.ledger.save()
        try:
            self.manager.install(names)
        finally:
            self._note_additions()

    def _note_additions(self) -> None:
        begun = self.node.ledger.packages.pop("interrupted")
        if "adding" in begun:
            new = set(begun["adding"])
        else:
            new = self.manager.installed() - set(begun["installed"])
        self.added[:] = sorted(new.union(self.added))
        self.node.ledger.save()

    def _finish_interrupted(self) -> None:
        if self.node.ledger.packages.get("interrupted") and not self.node.check_mode:
            self.manager.recover()
            self._note_additions()

    def release(self, role: str) -> "list[str]":
        """Returns the names removed."""
        if self.asked.pop(role, None) is None:
            return []
        self._finish_interrupted()
        candidates = set(self.added).difference(*self.asked.values())
        graph = self.manager.graph(candidates)
        leaving = removable(candidates, graph)
        present = sorted(leaving & (set(graph) | self.manager.configured()))
        if self.node.check_mode:
            return present
        if present:
            dangling = dangling_unit_links()
            self.manager.remove(present, set(self.configured))
            # Debian 11's pcp, for one, enables its units and does not disable them.
            for link in dangling_unit_links() - dangling:
                remove_file(link)
        self.added[:] = sorted(set(self.added) - leaving)
        if self.added and not self.asked:
            self.node.warn(f"These stay, for packages installed since: {', '.join(self.added)}.")
            del self.added[:]
        self.configured[:] = sorted(set(self.configured) & set(self.added))
        self.node.ledger.save()
        return present
