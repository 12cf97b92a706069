"""Installs packages, and on an undo removes those that came with them and that nothing needs."""

import os
from typing import Any, Callable, Mapping, Sequence

from . import hwcheck_collected as collected
from . import hwcheck_survey as survey
from .hwcheck_apt import Apt
from .hwcheck_managers import Manager, Package, installing
from .hwcheck_repositories import lacking_repositories
from .hwcheck_resource import Node
from .hwcheck_rpm import Dnf, Zypper
from .hwcheck_services import dangling_unit_links, systemd_runs
from .hwcheck_system import Refusal, read_bytes, remove_file, run

MANAGERS = {"apt": Apt, "dnf": Dnf, "zypper": Zypper}
# Each agent's Install and Remove rewrite it, so an admin's edit cannot be told from theirs.
PMCD_CONF = "/etc/pcp/pmcd/pmcd.conf"


def removable(candidates: "set[str]", graph: Mapping[str, Package]) -> "set[str]":
    """Returns the candidates that no remaining package needs."""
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


def brought_by(named: "set[str]", new: "set[str]", graph: Mapping[str, Package]) -> "set[str]":
    """Returns the new packages that were named, or came as their dependencies."""
    return new - removable({name for name in new if not graph[name].provides & named}, graph)


class Packages:
    """`facts` are the action's. Without `may_refresh`, apt's lists stay as they are."""

    def __init__(
        self, node: Node, facts: "dict[str, Any]", may_refresh: bool, is_busy: Callable[[], object]
    ) -> None:
        self.node = node
        self.platform = facts["platform"]
        manager = MANAGERS[self.platform["manager"]]
        self.manager: Manager = manager(facts["package_folder"], node.warn)
        self.may_refresh = may_refresh
        self.is_busy = is_busy
        book = node.ledger.packages
        from_first_release = book.get("added") and not {"manual", "indifferent"} & set(book)
        # What each role asked for, what that added, and whose configuration was there before.
        self.asked: dict[str, list[str]] = book.setdefault("asked", {})
        self.added: list[str] = book.setdefault("added", [])
        self.configured: list[str] = book.setdefault("configured", [])
        # Added packages that we marked as manual. On any other, that mark is the admin's.
        self.manual: list[str] = book.setdefault("manual", [])
        self.manual[:] = sorted(set(self.manual) | (self._all_asked() & set(self.added)))
        # Packages that did without an added one, though they recommend it.
        self.indifferent: list[str] = book.setdefault("indifferent", [])
        if from_first_release:  # which did not note them
            times = self.manager.install_times()
            ours = max(times.get(name, 0) for name in self.added)
            self.indifferent[:] = sorted(name for name in times if times[name] <= ours)
        # Read now, since an undo removes the agent before the package.
        self.pmcd_conf = read_bytes(PMCD_CONF) if os.path.isfile(PMCD_CONF) else None

    def _all_asked(self) -> "set[str]":
        return {name for names in self.asked.values() for name in names}

    def install(self, role: str, names: Sequence[str], if_offered: Sequence[str]) -> "list[str]":
        """Returns the names that were missing. In check mode too, it refuses what cannot be had."""
        if not names and not if_offered:
            return []
        self._finish_interrupted(repair=True)
        installed = self.manager.installed()
        missing = self.manager.absent([name for name in names if name not in installed])
        optional = self.manager.absent([name for name in if_offered if name not in installed])
        if self.node.check_mode:
            return self._look(missing, optional)
        if missing or optional:
            self.manager.refresh()
        missing += filter(self._is_offered, optional)
        if set(self.added) - installed:  # should one come back, that is not our doing
            self._keep_on_record(set(self.manager.graph(set())))
        if missing or self.added:
            self.asked[role] = sorted({*names, *if_offered})
        if missing:
            self._install(missing)
            if systemd_runs(self.node):
                run(["systemctl", "daemon-reload"])
        return missing

    def for_modules(self, modules: Sequence[str]) -> "list[str]":
        """Returns the packages that bring these kernel modules, where the kernel's own does not."""
        prefix = self.platform.get("more_modules", "")
        return [
            prefix + kernel
            for kernel in (survey.kernels(self.node.target) if prefix and modules else [])
            if prefix + kernel in self.added or survey.uninstalled_modules(kernel, modules)
        ]

    def _look(self, missing: "list[str]", optional: "list[str]") -> "list[str]":
        """Returns what an install would ask for."""
        if self.node.ledger.packages.get("interrupted"):
            return missing  # nothing can be foreseen until that is finished
        if (missing or optional) and self.is_busy():
            # A job would feel a download or the solver. apt's lists tell what is worth a drain.
            return missing + sorted(self.manager.listed(optional) if optional else [])
        if (missing or optional) and not self._is_offered(*missing, *optional):
            if self.may_refresh:
                self.manager.refresh()
            try:
                if missing:
                    self._foresee(missing)
            except Refusal as refusal:
                if self.may_refresh or not isinstance(self.manager, Apt):
                    raise
                self.node.warn(f"By apt's lists, which --check does not update: {refusal}")
            optional = list(filter(self._is_offered, optional))
        return missing + optional

    def _is_offered(self, *names: str) -> bool:
        try:
            self.manager.foresee(names)
        except Refusal:
            return False
        return True

    def _foresee(self, names: Sequence[str]) -> "set[str]":
        try:
            return self.manager.foresee(names)
        except Refusal as refusal:
            known = [] if self.manager.folder else self.platform.get("repositories", [])
            lacking = lacking_repositories(self.manager, names, known, self.node.target)
            raise Refusal("\n".join([*lacking, str(refusal)])) from None

    def _install(self, names: Sequence[str]) -> None:
        foreseen = self._foresee(names).union(names)
        self.node.ledger.packages["interrupted"] = {"adding": sorted(foreseen)}
        self.configured.extend(sorted(foreseen & self.manager.configured()))
        self.node.ledger.save()
        finished = self.manager.tracks_unfinished
        try:
            self.manager.install(names)
            left_out = self.manager.absent(names)
            if left_out:
                raise Refusal(f"{installing(names)} ended without {', '.join(left_out)}.")
            finished = True
        finally:
            self._note_additions(finished)

    def _additions(self) -> "tuple[set[str], dict[str, Package]]":
        """Returns the packages that our install added, and not what others added meanwhile."""
        begun = self.node.ledger.packages["interrupted"]
        if "adding" in begun:
            graph = self.manager.graph(set())
            return set(begun["adding"]) & set(graph), graph
        new = self.manager.installed() - set(begun["installed"])  # as 0.1.0 noted it
        graph = self.manager.graph(new)
        return brought_by(set(begun.get("named", self._all_asked())), new, graph), graph

    def _note_additions(self, finished: bool = True) -> None:
        new, graph = self._additions()
        provided = {word for name in new for word in graph[name].provides}
        recommending = {n for n in graph if any(provided & some for some in graph[n].recommends)}
        self.indifferent[:] = sorted(recommending.union(self.indifferent))
        self.manual[:] = sorted((new & self.manager.manual()).union(self.manual))
        self.added[:] = sorted(new.union(self.added))
        self._keep_on_record(set(self.added))
        if finished or not new:
            del self.node.ledger.packages["interrupted"]
        self.node.ledger.save()

    def _finish_interrupted(self, repair: bool) -> None:
        if self.node.check_mode:
            return
        collected.put_back(self.node)
        if self.node.ledger.packages.get("interrupted"):
            self.manager.recover(sorted(self._additions()[0]) if repair else [])
            self._note_additions()

    def _keep_on_record(self, names: "set[str]") -> None:
        self.added[:] = sorted(names.intersection(self.added))
        for marked in (self.configured, self.manual):
            marked[:] = sorted(set(marked) & set(self.added))
        if not self.added:
            del self.indifferent[:]

    def _unwanted(self) -> "tuple[set[str], dict[str, Package]]":
        """Returns the added packages that nobody has asked for since, and who needs what."""
        if not self.added:
            return set(), {}
        claimed = self.manager.manual() - set(self.manual)
        candidates = set(self.added) - self._all_asked() - claimed
        graph = self.manager.graph(candidates)
        candidates -= {name for name in graph if graph[name].provides & self._all_asked()}
        for name in set(graph).difference(self.added, self.indifferent):
            graph[name].needs.extend(graph[name].recommends)
        return candidates, graph

    def release(self, role: str) -> "list[str]":
        """Returns the names removed."""
        if role not in self.asked:
            return []
        self._finish_interrupted(repair=False)
        del self.asked[role]
        candidates, graph = self._unwanted()
        leaving = removable(candidates, graph)
        known = set(graph) | self.manager.configured()
        if self.node.check_mode:
            return sorted(leaving & known)
        try:
            leaving = removable(leaving - collected.set_aside(self.node, leaving), graph)
            if leaving & known:
                self._remove(sorted(leaving & known))
        finally:
            collected.put_back(self.node)
        self._keep_on_record(set(self.added) - leaving)
        if self.added and not self.asked:
            names = ", ".join(self.added)
            self.node.warn(f"These stay, for packages installed since or their own sake: {names}.")
            self._keep_on_record(set())
        self.node.ledger.save()
        return sorted(leaving & known)

    def _remove(self, names: Sequence[str]) -> None:
        purged = [name for name in names if name not in self.configured]
        edited = self.manager.edited_files(purged) if purged else []
        for path in sorted(set(edited) - {PMCD_CONF}):
            copy = self.node.ledger.keep(path)
            self.node.warn(f"{path} had been edited on the node. That version is now {copy}.")
        if "pcp" in purged:
            self._keep_pmcd_conf(PMCD_CONF in edited)
        dangling = dangling_unit_links()
        self.manager.remove(names, set(self.configured))
        # Debian 11's pcp, for one, enables its units and does not disable them.
        for link in dangling_unit_links() - dangling:
            remove_file(link)

    def _keep_pmcd_conf(self, differs_now: bool) -> None:
        """Copies the file as it was before this run, unless that is the package's own version."""
        if self.pmcd_conf is None or not os.path.isfile(PMCD_CONF):
            return
        if differs_now or read_bytes(PMCD_CONF) != self.pmcd_conf:
            copy = self.node.ledger.keep(PMCD_CONF, self.pmcd_conf)
            self.node.warn(f"{PMCD_CONF} goes with its package. If you edited it, see {copy}.")
