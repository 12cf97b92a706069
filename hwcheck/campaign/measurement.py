"""One run's results, whichever tool took them."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from hwcheck.campaign.causes import END_MISSED, INTERRUPTED, LAUNCHER_COUNTED, RANKS_MISSING
from hwcheck.model import Finding
from hwcheck.proofs.metrics.recipes import Proven

JOULES, WATTS = "J", "W"
# The label of a run that is one marked part of a program.
REGION = "region"
_NOT_WHOLE = (RANKS_MISSING.id, INTERRUPTED.id, LAUNCHER_COUNTED.id, END_MISSED.id)


class Format(NamedTuple):
    """One form of a tool's output.

    kind         its name in the audit's JSON
    tool         runs with no labels are merged only if this is the same
    is_log       it has samples that were taken beside a run
    is_snapshot  it has totals since boot, so only the difference of two says something
    """

    kind: str
    tool: str
    is_log: bool = False
    is_snapshot: bool = False


OWN_RUN = Format("run", "run")


class Metrics(NamedTuple):
    """The recipes that were proven for a run, on any of its nodes.

    was_shared  whether other tasks were busy on one of the nodes
    pages       each NUMA node's share of the run's memory, where that decides its channels
    """

    proven: Sequence[Proven] = ()
    was_shared: bool = False
    pages: Optional[Dict[str, float]] = None


class Extremes(NamedTuple):
    """The least and the most of a value across a launch's ranks, and the ranks that have them."""

    least: float
    most: float
    least_rank: str
    most_rank: str


class Count:
    """One counter. A `value` of None was not counted, and `why` says what the tool said.

    running  the share of the time for which it had a counter
    modes    "u" or "k" if it counted only user or kernel mode
    parts    its value on each socket, CPU or thread, if the tool gave them
    series   the samples behind the value: how many, and the first, last, least and most
    watts    its mean power for each socket, where the tool lets us work that out
    wraps    how often an energy counter went backwards
    shared   whether a thread read it for the whole node or a device, and not for itself
    stdev    the standard deviation of the repeats whose mean is `value`, if the tool gave it
    """

    def __init__(
        self,
        value: Optional[float],
        unit: str = "",
        running: float = 1.0,
        why: str = "",
        modes: str = "",
    ) -> None:
        self.value = value
        self.unit = unit
        self.running = running
        self.why = why
        self.modes = modes
        self.parts: Dict[str, Optional[float]] = {}
        self.series: Dict[str, float] = {}
        self.watts: Optional[float] = None
        self.wraps = 0
        self.shared = False
        self.stdev: Optional[float] = None

    def to_json(self) -> Dict[str, Any]:
        details = {name: value for name, value in vars(self).items() if value}
        return {**details, "value": self.value, "running": self.running}


class Measurement:
    """One run. `scope` says whose counts they are."""

    def __init__(self, format: Format, scope: str = "") -> None:
        self.format = format
        self.scope = scope
        self.path = ""
        self.labels: Dict[str, str] = {}
        self.command = ""
        self.set_name = ""
        self.status = 0
        self.counters: Dict[str, Count] = {}
        # Energy that was read beside the events, not as one of them.
        self.meters: Dict[str, Count] = {}
        # What the program printed itself, for --figure.
        self.figures: Dict[str, float] = {}
        # For each, the choice and the pattern that found it.
        self.found_by: Dict[str, Set[Tuple[str, str]]] = {}
        self.seconds: Optional[float] = None
        # `perf stat -r` gives only the mean of its repeats, and their spread.
        self.repeats = 1
        self.seconds_stdev: Optional[float] = None
        # The CPU time of what was counted, for the effective clock.
        self.cpu_seconds: Optional[float] = None
        self.user_seconds: Optional[float] = None
        self.joules: Optional[float] = None
        self.metrics = Metrics()
        # The ranks of which the counts are the mean, and why a total may still be short.
        self.mean_of = 1
        self.shortfall = ""
        self.ranks: Optional[int] = None
        self.nodes = 1
        self.hosts: List[str] = []
        self.across_ranks: Dict[str, Extremes] = {}
        self.hardware: Dict[str, Any] = {}
        self.anchors: List[str] = []
        self.numa: Dict[str, float] = {}
        # For our own runs: what was measured, the files that changed meanwhile, and when.
        self.aspects: Dict[str, Tuple[str, ...]] = {}
        self.written: Set[str] = set()
        self.started = 0.0
        # Faults that only the reader can see.
        self.noticed: List[Finding] = []

    @property
    def is_whole(self) -> bool:
        """Whether the command did all its work, and all of that was counted."""
        return not self.status and all(each.cause not in _NOT_WHOLE for each in self.noticed)

    @property
    def is_own(self) -> bool:
        """Whether `hwcheck run` made it."""
        return self.format == OWN_RUN

    @property
    def is_of_work(self) -> bool:
        """Whether it measured a command, unlike a log or a snapshot that was taken beside one."""
        return not (self.format.is_log or self.format.is_snapshot)
