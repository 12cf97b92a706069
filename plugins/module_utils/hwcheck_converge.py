"""Brings a role's resources to their goals, and puts back whatever the role no longer asks for."""

import glob
import os
from typing import Any, Iterator, Sequence

from .hwcheck_accounts import Group, Member
from .hwcheck_builds import Build
from .hwcheck_drivers import boot_unit
from .hwcheck_live import GroupReadable, KernelModule, Value
from .hwcheck_paths import File, Folder, Line
from .hwcheck_resource import Node, Resource
from .hwcheck_services import Enabled, Running, Step, systemd_runs, unit_exists, unit_known
from .hwcheck_sharing import Share
from .hwcheck_system import Refusal, run

# In the order of application. Live settings come before the files that make them last, so that
# their first values are on record even if the node reboots in between.
ORDER: "tuple[type[Resource], ...]" = (
    *(Group, Member, KernelModule, Value, GroupReadable),
    *(Folder, File, Line, Build),
    *(Enabled, Running, Step),
)
KINDS = {kind.kind: kind for kind in ORDER}


def resources(node: Node, params: "dict[str, Any]") -> Iterator[Resource]:
    """Yields the role's resources lazily: a pattern may match what a module has just created."""
    for desired in params["groups"]:
        yield Group(node, desired["name"], desired)
        yield from (Member(node, f"{desired['name']}:{user}", {}) for user in desired["members"])
    for name in params["kernel_modules"]:
        yield KernelModule(node, name, {"optional": False})
    optional = [n for n in params["optional_kernel_modules"] if n not in params["kernel_modules"]]
    yield from (KernelModule(node, name, {"optional": True}) for name in optional)
    for key, live in (("settings", Value), ("readable", GroupReadable)):
        for desired in params[key]:
            yield from (live(node, path, desired) for path in _matches(node, desired))
    yield from boot_unit(node, params["role"], params["kernel_modules"], optional)
    for key, kind in (("folders", Folder), ("files", File), ("links", File)):
        yield from (kind(node, location(desired), desired) for desired in params[key])
    yield from (
        Line(node, f"{desired['path']} {desired['pattern']}", desired)
        for desired in params["lines"]
    )
    yield from (Build(node, location(desired), desired) for desired in params["builds"])
    for desired in params["services"]:
        if desired["only_if_shipped"] and not unit_exists(desired["name"]):
            continue
        yield Enabled(node, desired["name"], desired)
        if not desired["at_boot_only"]:
            yield Running(node, desired["name"], desired)
    yield from (Step(node, desired["name"], desired) for desired in params["steps"])


def location(desired: "dict[str, Any]") -> str:
    path: str = desired["path"]
    return os.path.realpath(path) if desired.get("follow") else os.path.normpath(path)


def _matches(node: Node, desired: "dict[str, Any]") -> "list[str]":
    if node.target != "node":
        return []
    paths = sorted({os.path.realpath(path) for path in glob.glob(desired["path"])})
    if not paths and desired.get("if_missing"):
        node.warn(desired["if_missing"])
    return paths


def _remember(record: "dict[str, Any]", resource: Resource) -> None:
    record.update(
        {key: resource.desired[key] for key in resource.remembered if key in resource.desired}
    )
    record["notify"] = resource.desired.get("notify") or []


class Convergence:
    def __init__(self, node: Node, role: str) -> None:
        self.node = node
        self.ledger = node.ledger
        self.records = self.ledger.changes.setdefault(role, [])
        self.changes: list[str] = []
        self.diffs: list[dict[str, str]] = []

    def converge(self, wanted: "Iterator[Resource] | Sequence[Resource]") -> None:
        seen = set()
        for resource in wanted:
            seen.add((resource.kind, resource.name))
            if resource.reachable():
                self._apply_locked(resource)
        # Last kind first: a unit is disabled before its file goes, a group after its files.
        by_kind = sorted(self.records, key=lambda record: ORDER.index(self._kind(record)))
        for record in reversed(by_kind):
            if (record["kind"], record["name"]) not in seen:
                if record["kind"] == Value.kind:
                    self._run_pending()  # as it restarts, tuned writes what it remembers
                self._restore_locked(record)
        self._run_pending()

    def note_absent_units(self, services: "list[dict[str, Any]]") -> None:
        """Records units as off before their packages enable them, so that an undo stops them."""
        for name in (desired["name"] for desired in services if not unit_known(desired["name"])):
            for kind in (Enabled, Running):
                if not self._find(kind(self.node, name, {})):
                    record = self._begin_record(kind(self.node, name, {}), False)
                    record.update(written=[True], notify=[])

    def report(self, title: str, before: str, after: str) -> None:
        self.changes.append(title)
        self.diffs.append(
            {"before_header": title, "after_header": title, "before": before, "after": after}
        )

    def _kind(self, record: "dict[str, Any]") -> "type[Resource]":
        if record["kind"] not in KINDS:
            raise Refusal(f"A newer hwcheck changed {record['name']}. Use that release.")
        return KINDS[record["kind"]]

    def _find(self, resource: Resource) -> "dict[str, Any] | None":
        key = (resource.kind, resource.name)
        return next((r for r in self.records if (r["kind"], r["name"]) == key), None)

    def _plan(self, resource: Resource) -> "tuple[Any, Any]":
        """Returns the present state and the goal."""
        record, current = self._find(resource), resource.read()
        original = record["before"] if record and current in record["written"] else current
        return current, resource.goal(current, original)

    def _apply_locked(self, resource: Resource) -> None:
        if self.node.check_mode or not resource.location():
            return self._apply(resource)
        share = Share(resource)
        if not share.is_shared():
            current, goal = self._plan(resource)
            if current == goal and not self._made_by_another_node(resource, current):
                return None
        resource.check_location()
        self.ledger.make_parents(share.path)
        if not os.access(share.folder, os.W_OK):  # it may use what another node has written
            return self._apply(resource)
        with share.lock():
            current = resource.read()
            if not (share.is_shared() or self._made_by_another_node(resource, current)):
                return self._apply(resource)
            share.load()
            record = self._find(resource) or self._begin_record(resource, current)
            share.join(record, current)
            try:
                return self._apply(resource)
            finally:
                share.save(record)

    def _made_by_another_node(self, resource: Resource, current: Any) -> bool:
        return resource.made_by_hwcheck(current) and not self._find(resource)

    def _apply(self, resource: Resource) -> None:
        record = self._find(resource)
        current, goal = self._plan(resource)
        ours = record is not None and current in record["written"]
        if current == goal:
            return
        diff = resource.describe(current), resource.describe(goal)
        if not self.node.check_mode:
            if isinstance(resource, (Enabled, Running, Step)):
                self._run_pending()  # a service meets its new configuration first
            if record is None:
                record = self._begin_record(resource, current)
            elif not ours and current != record["before"]:
                resource.keep_edit(current)
            # Both, because a killed run may leave either.
            record["written"] = [current, goal] if ours else [goal]
            _remember(record, resource)
            self._queue_notify(record)
            resource.write(goal)
            if resource.desired.get("optional") and resource.read() == record["before"]:
                self.records.remove(record)
                return
        self.report(f"{resource.kind} {resource.name}", *diff)

    def _begin_record(self, resource: Resource, current: Any) -> "dict[str, Any]":
        resource.back_up(current)
        record = {"kind": resource.kind, "name": resource.name, "before": current, "written": []}
        _remember(record, resource)
        self.records.append(record)
        return record

    def _restore_locked(self, record: "dict[str, Any]") -> None:
        kind = self._kind(record)
        resource = kind(self.node, record["name"], {key: record[key] for key in kind.remembered})
        share = Share(resource) if resource.location() else None
        if not share or not os.access(share.folder, os.W_OK):
            self._restore(resource, record)
        elif self.node.check_mode:
            share.load()
            if not (share.others(record) or (share.mounted and "token" not in record)):
                self._restore(resource, record)
        else:
            with share.lock():
                if share.is_shared():
                    self._leave(share, record)
                else:
                    self._restore(resource, record)

    def _leave(self, share: Share, record: "dict[str, Any]") -> None:
        share.load()
        share.join(record, share.resource.read())
        others = share.others(record)
        if others:
            names = ", ".join(others[:3]) + (", ..." if others[3:] else "")
            self.node.warn(f"{record['name']} stays, for {names} (listed in {share.path}).")
            self.records.remove(record)
        else:
            self._restore(share.resource, record)
        if record in self.records:  # as a placeholder
            share.save(record)
        else:
            share.leave(record)
            self.ledger.save()

    def _restore(self, resource: Resource, record: "dict[str, Any]") -> None:
        placeholder = resource.placeholder(record["before"])
        if placeholder:
            self._apply(placeholder)
            return
        current, before = resource.read() if resource.reachable() else None, record["before"]
        if resource.reachable() and current != before and resource.restorable(current, before):
            diff = resource.describe(current), resource.describe(before)
            self.report(f"{resource.kind} {resource.name}", *diff)
            if not self.node.check_mode:
                if current not in record["written"]:
                    resource.keep_edit(current)
                self._queue_notify(record)
                resource.restore(before)
        if not self.node.check_mode:
            self.records.remove(record)
            self.ledger.save()

    def _queue_notify(self, record: "dict[str, Any]") -> None:
        if systemd_runs(self.node):
            self.ledger.pending += [c for c in record["notify"] if c not in self.ledger.pending]
        self.ledger.save()

    def _run_pending(self) -> None:
        if self.node.check_mode or not systemd_runs(self.node):
            return
        while self.ledger.pending:
            try:
                run(self.ledger.pending[0])
            finally:
                # One that failed has been reported. Kept, it would block every later run and undo.
                del self.ledger.pending[0]
                self.ledger.save()
