"""The spec file: what a site requires of its nodes."""

import hashlib
import os
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Any, Collection, Dict, List, NamedTuple, Optional, Sequence, Union

from hwcheck import nodeset, secrets, textfile
from hwcheck.errors import InputError
from hwcheck.spec import toml
from hwcheck.spec.fields import Bounded, Field, Integer, ListOf, Table, Text
from hwcheck.text import shorten, suggestion

if TYPE_CHECKING:
    from typing import Protocol

    class Vocabulary(Protocol):
        """The tables, checks and causes that a spec may name. `hwcheck.areas` is one."""

        names: List[str]

        def table(self, area: str) -> Field: ...
        def check_ids(self) -> Collection[str]: ...
        def cause_ids(self) -> Collection[str]: ...


SCHEMA = 1
SITE_SPEC = "/etc/hwcheck/hwcheck.toml"
MAX_FILE_BYTES = 256 * 1024


CONDITIONS = Table(
    {
        "cpu_model": Text("A pattern with * and ?, for the whole model name, in any case"),
        "nodes": Text("A node set such as nid[001-512],login*", parse=nodeset.parse),
    },
    "Overrides for some nodes. Every condition given must hold",
)
WAIVERS = ListOf(
    Table(
        {
            "id": Text("The check to waive"),
            "cause": Text("The cause to waive"),
            "subject": Text("Only this event, set, file or other subject"),
            "reason": Text("Why; it is shown in the report"),
        },
        required=["reason"],
    ),
    "Findings that are still shown but no longer required",
)
BOUNDS = ListOf(
    Bounded(
        {
            "id": Text("The check whose value it bounds; its area becomes required"),
            "subject": Text("Only this NUMA node, socket, command or other subject"),
            "conditions": Text("The `conditions` that the value must have been measured under"),
        },
        required=["id"],
    ),
    "Bounds on measured values, in each value's own unit",
)


class Spec(NamedTuple):
    """A valid spec. `origin` has its file's name and hash, as reports record them."""

    content: Dict[str, Any]
    origin: Optional[Dict[str, str]] = None

    def for_node(
        self, names: Union[str, Sequence[str]], cpu_model: Optional[str]
    ) -> Dict[str, Any]:
        """Returns the node's tables and waivers, with each matching [[when]] applied."""
        names = [names] if isinstance(names, str) else names
        tables = {
            key: value for key, value in self.content.items() if key not in ("schema", "when")
        }
        for override in self.content.get("when", []):
            if _applies(override, names, cpu_model):
                changes = {key: override[key] for key in override if key not in CONDITIONS.fields}
                waivers = tables.get("waive", []) + changes.get("waive", [])
                if "bounds" in changes:
                    changes["bounds"] = _added_bounds(tables.get("bounds", []), changes["bounds"])
                tables = _merged(tables, dict(changes, waive=waivers))
        for bound in tables.get("bounds", []):
            tables.setdefault(bound["id"].partition(".")[0], {})
        return tables


def locate(option: Optional[str]) -> Optional[str]:
    """Returns the spec's path.

    The current folder is never searched, because a spec runs commands.
    """
    chosen = option or os.environ.get("HWCHECK_SPEC")
    if chosen:
        return None if chosen == "none" else chosen
    try:
        os.lstat(SITE_SPEC)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError:
        pass  # A site spec that cannot be read must be an error, not a laxer check.
    return SITE_SPEC


def load(path: str, vocabulary: "Vocabulary") -> Spec:
    data = textfile.read_limited(path, MAX_FILE_BYTES, "the spec")
    try:
        content = toml.parse(textfile.decode(data))
        validate(content, vocabulary)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    secrets.known().learn_spec(content)
    return Spec(content, {"source": path, "sha256": hashlib.sha256(data).hexdigest()})


def validate(content: Dict[str, Any], vocabulary: "Vocabulary") -> None:
    schema = content.get("schema", SCHEMA)
    Integer(minimum=1).validate(schema, "schema")
    if schema > SCHEMA:
        raise InputError(f"schema {schema} needs a newer hwcheck; this one reads schema {SCHEMA}")
    _validate_tables(content, "", ["schema", "when"], vocabulary)
    overrides = content.get("when", [])
    ListOf(_AnyTable()).validate(overrides, "when")
    for number, override in enumerate(overrides, 1):
        where = f"when[{number}]"
        _validate_tables(override, where + ".", list(CONDITIONS.fields), vocabulary)
        conditions = {key: override[key] for key in CONDITIONS.fields if key in override}
        if not conditions:
            raise InputError(f"{where} needs 'cpu_model' or 'nodes'")
        CONDITIONS.validate(conditions, where)


class _AnyTable(Field):
    kind = "a table"
    types = (dict,)


def _validate_tables(
    tables: Dict[str, Any], prefix: str, other_keys: List[str], vocabulary: "Vocabulary"
) -> None:
    for name, value in tables.items():
        if name in vocabulary.names:
            vocabulary.table(name).validate(value, prefix + name)
        elif name == "waive":
            _validate_waivers(value, prefix + name, vocabulary)
        elif name == "bounds":
            _validate_bounds(value, prefix + name, vocabulary)
        elif name not in other_keys:
            hint = suggestion(name, [*vocabulary.names, "waive", "bounds", *other_keys])
            raise InputError(f"unknown table or key '{prefix}{shorten(name, 60)}'{hint}")


def _validate_waivers(waivers: Any, where: str, vocabulary: "Vocabulary") -> None:
    WAIVERS.validate(waivers, where)
    for number, waiver in enumerate(waivers, 1):
        if "id" not in waiver and "cause" not in waiver:
            raise InputError(f"{where}[{number}] needs 'id' or 'cause'")
        for key, known in (("id", vocabulary.check_ids()), ("cause", vocabulary.cause_ids())):
            if key in waiver and waiver[key] not in known:
                word = shorten(waiver[key], 60)
                raise InputError(
                    f"{where}[{number}]: unknown {key} '{word}'{suggestion(word, known)}"
                )


def _validate_bounds(bounds: Any, where: str, vocabulary: "Vocabulary") -> None:
    BOUNDS.validate(bounds, where)
    known = [name for name in vocabulary.check_ids() if name.split(".")[0] in vocabulary.names]
    for number, bound in enumerate(bounds, 1):
        if "min" not in bound and "max" not in bound:
            raise InputError(f"{where}[{number}] needs 'min' or 'max'")
        if bound["id"] not in known:
            word = shorten(bound["id"], 60)
            raise InputError(f"{where}[{number}]: unknown id '{word}'{suggestion(word, known)}")


def _added_bounds(old: List[Dict[str, Any]], new: List[Dict[str, Any]]) -> List[Dict[str, Any]]:
    """Returns both, less the old ones that a new one of the same id and subject replaces."""
    replaced = {(bound["id"], bound.get("subject")) for bound in new}
    return [bound for bound in old if (bound["id"], bound.get("subject")) not in replaced] + new


def _applies(override: Dict[str, Any], names: Sequence[str], cpu_model: Optional[str]) -> bool:
    if not fnmatchcase((cpu_model or "").lower(), override.get("cpu_model", "*").lower()):
        return False
    hosts = {name.rpartition("@")[2] for name in names}
    # An IP address has no domain to leave off.
    hosts |= {host.partition(".")[0] for host in hosts if not host.replace(".", "").isdecimal()}
    return any(nodeset.contains(override.get("nodes", "*").lower(), h.lower()) for h in hosts)


def _merged(base: Dict[str, Any], changes: Dict[str, Any]) -> Dict[str, Any]:
    """Returns `base` with tables merged key by key, and any other value replaced."""
    merged = dict(base)
    for key, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_tables else value
    return merged
