"""What `hwcheck plan` is asked, what it answers, and the answer's form as JSON."""

from typing import Any, Dict, List, Mapping, NamedTuple, Optional, Sequence

from hwcheck.campaign import typed_json
from hwcheck.proofs.metrics.recipes import Proven

SCHEMA = 1


class PlanRequest(NamedTuple):
    """`event_list` is the text of more perfctr events, and `library` the path of a libpapi.

    With `is_guessed`, only the names' spelling chose the source. `metrics_table` is the spec's.
    """

    source: str
    events: List[str]
    anchors: List[str]
    effort: float
    event_list: str = ""
    library: Optional[str] = None
    is_guessed: bool = False
    metrics: Sequence[str] = ()
    metrics_table: Mapping[str, Any] = {}


class Reason(NamedTuple):
    """Why an event cannot be counted. `fix` is as in a report."""

    status: str
    summary: str
    fix: Dict[str, Any]


class EventPlan(NamedTuple):
    """Events, split into sets that each count in one run.

    least_sets   no split has fewer sets, for the reason `why`
    unverified   the events that start, and have no known answer
    unavailable  the cause for each event that is left out
    specifiers   for perfctr, each set as `perfex -e` takes it
    tried        for perfctr, whether the sets were put to the driver
    metrics      what the proof of each metric showed. One that is refused is in `unavailable`
    own_recipes  those of `recipes` that are the spec's, as it gave them
    """

    source: str
    sets: Dict[str, List[str]]
    anchors: List[str]
    minimal: bool
    least_sets: int
    why: str
    unverified: List[str]
    unavailable: Dict[str, str]
    reasons: Dict[str, Reason]
    specifiers: Mapping[str, List[str]] = {}
    perfex_options: Sequence[str] = ()
    tried: bool = True
    node: str = ""
    login_node: bool = False
    metrics: Mapping[str, str] = {}
    recipes: Sequence[Proven] = []
    own_recipes: Mapping[str, Any] = {}

    def to_json(self) -> Dict[str, Any]:
        """Returns the plan as `--format json` prints it."""
        unused = () if self.source == "perfctr" else ("specifiers", "perfex_options", "tried")
        fields = {name: value for name, value in self._asdict().items() if name not in unused}
        fields["recipes"] = [dict(each._asdict()) for each in self.recipes]
        reasons = {name: dict(each._asdict()) for name, each in self.reasons.items()}
        return {"schema": SCHEMA, **fields, "reasons": reasons}


def from_json(content: Any) -> EventPlan:
    """Returns the plan. Raises typed_json.Mismatch for anything else."""
    plan: EventPlan = typed_json.build(EventPlan, content)
    return plan
