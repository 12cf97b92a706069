"""What an area tells the engine about itself."""

from typing import (
    Any,
    Callable,
    Collection,
    Dict,
    Iterable,
    Iterator,
    List,
    Mapping,
    NamedTuple,
    Optional,
    Sequence,
)

from hwcheck.engine.context import CHECKS, Check, Context, run_id
from hwcheck.engine.outcome import CAUSES, Cause
from hwcheck.engine.shell_queries import Query
from hwcheck.model import Finding
from hwcheck.node import Node
from hwcheck.spec.fields import Field


class Caller(NamedTuple):
    """What bears on a check besides the spec: the current folder, and --python."""

    folder: Optional[str] = None
    python: Optional[str] = None


class StandIn(NamedTuple):
    """Another `area` that can be required in place of this one, if this one's table is empty.

    is_present  whether it is worth checking on this node
    is_better   given the ids of the checks that work, whether it takes this one's place
    """

    area: str
    is_present: Callable[[Node], bool]
    is_better: Callable[[Collection[str]], bool]


class Area(NamedTuple):
    """A group of checks with a table in the spec. docs/extending.md explains each field."""

    name: str
    check: Callable[[Context], Iterable[Finding]]
    table: Field
    # When it runs
    needs: Sequence[str] = ()
    reads_saved_tree: bool = False
    loads_node: bool = False
    shell_queries: Optional[Callable[[Any], Sequence[Query]]] = None
    # When it is required without being asked for
    required_by_default: bool = False
    measuring_tool: bool = False
    stand_in: Optional[StandIn] = None
    # What root obeys in a spec that a user can write
    runs_code: bool = True
    harmless_keys: Sequence[str] = ()
    # How reports are compared
    bears_on: Mapping[str, str] = {}
    subject_keys: Sequence[str] = ()
    as_asked: Optional[Callable[[Mapping[str, Any], Caller], Any]] = None
    deeper_if_thorough: Sequence[str] = ()
    deeper_if_required: bool = False
    tries_each_cpu: bool = False
    traits: Optional[Callable[[Finding], Dict[str, Any]]] = None


class Areas:
    """The areas in running order. They are also the vocabulary of a spec.

    module       holds this object as ALL, so that the process in the job's shell can import it
    listed       each area's name, and whether a plain survey includes it
    load         returns an area by name. A check loads only those that it needs
    before_each  returns findings that belong to whichever area is checked, given its name
    """

    def __init__(
        self,
        module: str,
        listed: Mapping[str, bool],
        load: Callable[[str], Area],
        before_each: Callable[[Context, str], List[Finding]] = lambda context, name: [],
    ) -> None:
        self.module = module
        self.names = list(listed)
        self.in_plain_survey = [name for name in listed if listed[name]]
        self.before_each = before_each
        self._load = load

    def __iter__(self) -> Iterator[Area]:
        return map(self._load, self.names)

    def __getitem__(self, name: str) -> Area:
        return self._load(name)

    def get(self, name: str) -> Optional[Area]:
        return self[name] if name in self.names else None

    def with_needed(self, names: Iterable[str]) -> List[str]:
        """Returns these areas and those that they need, in running order."""
        wanted = list(names)
        for name in wanted:
            wanted += [need for need in self[name].needs if need not in wanted]
        return [name for name in self.names if name in wanted]

    def required_by_default(self) -> List[str]:
        return [name for name in self.in_plain_survey if self[name].required_by_default]

    def checks(self) -> Dict[str, Check]:
        """Returns every declared check by its id. Loading an area declares its own."""
        list(self)
        return CHECKS

    def causes(self) -> Dict[str, Cause]:
        """Returns every declared cause by its id."""
        list(self)
        return CAUSES

    def cause(self, id: str) -> Optional[Cause]:
        """Returns the cause, or None for one that only a later release knows."""
        return CAUSES.get(id) or self.causes().get(id)

    def table(self, area: str) -> Field:
        return self[area].table

    def check_ids(self) -> Collection[str]:
        return [*self.checks(), *map(run_id, self.names)]

    def cause_ids(self) -> Collection[str]:
        return self.causes()
