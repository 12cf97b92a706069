"""The job's libpapi, loaded once and then asked as often as needed.

with Papi(node) as papi:
    alone = judge_events(papi, ["PAPI_TOT_INS"])
    obstacle = why_not_together(papi, ["PAPI_TOT_INS", "PAPI_L1_DCM"])

Those two are in events.py. A PAPI that is missing, broken, crashes or hangs raises StopCheck.
"""

from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple

from hwcheck.engine.causes import INTERNAL_ERROR, TIMEOUT
from hwcheck.engine.outcome import Outcome, StopCheck, absent, failed, passed, unknown, warned
from hwcheck.node import Node
from hwcheck.node.papi.papi_session import Lost, Session, ask_papi
from hwcheck.proofs import library_copies as copies
from hwcheck.proofs.papi import causes
from hwcheck.text import listed, shorten

CPU_COMPONENT, UNCORE_COMPONENT = "perf_event", "perf_event_uncore"
_OVERRIDES = (
    "LIBPFM_FORCE_PMU",
    "LIBPFM_DISABLED_PMUS",
    "PAPI_CSV_EVENT_FILE",
    "PAPI_PERFMON_EVENT_FILE",
    "PAPI_DISABLE_COMPONENTS",
)


class Papi:
    """`path` overrides the search, and `seconds` is the limit for each answer."""

    def __init__(
        self,
        node: Node,
        path: Optional[str] = None,
        seconds: float = 30,
        unset: Sequence[str] = (),
    ) -> None:
        self.node = node
        self.path = path
        self.copies: List[copies.Copy] = []
        self._seconds = seconds
        self._session = Session(seconds, unset)
        self._loaded: Optional[Dict[str, Any]] = None
        self._hung: Optional[Outcome] = None
        self._remembered: Dict[Tuple[Any, ...], Any] = {}

    def __enter__(self) -> "Papi":
        return self

    def __exit__(self, *exception: object) -> None:
        self._session.close()

    def load(self) -> Dict[str, Any]:
        """Loads the library, and returns its `version` and the `libpfm` that it loaded."""
        if self._loaded is None:
            self.copies = self.copies or self._find()
            chosen = self.copies[0]
            self._loaded = self._exchange("load", chosen.path, chosen.libraries_beside(self.node))
        if "error" in self._loaded:
            summary = f"{self.copies[0].path} does not load: {shorten(self._loaded['error'])}"
            raise StopCheck(failed(causes.PAPI_BROKEN, summary))
        return self._loaded

    def ask(self, *question: Any) -> Any:
        """Calls a method of libpapi.Library, and returns its answer.

        A crashed library is loaded anew.
        """
        self.load()
        return self._exchange(*question)

    def components(self) -> Dict[str, Dict[str, Any]]:
        return {component["name"]: component for component in self._recall("components")}

    def presets(self) -> Dict[str, bool]:
        presets: Dict[str, bool] = self._recall("presets")
        return presets

    def listed_presets(self) -> List[str]:
        return [name for name, is_listed in self.presets().items() if is_listed]

    def natives(self, event: str) -> List[str]:
        """Returns the native events that an event takes; none if PAPI does not list it."""
        return list((self._recall("event", event) or {}).get("natives", ()))

    def component_of(self, event: str) -> Optional[str]:
        index = (self._recall("event", event) or {}).get("component")
        return next((name for name, c in self.components().items() if c["index"] == index), None)

    def blame_setting(self, symptom: str, works: Callable[["Papi"], object]) -> Optional[Outcome]:
        """Returns a failure that blames a variable, if the same copy works without it."""
        present = [name for name in _OVERRIDES if name in self.node.env]
        for unset in [[name] for name in present] + [present] * (len(present) > 1):
            with Papi(self.node, self.path, self._seconds, unset) as plain:
                if works(plain):
                    settings = listed([shorten(f"{n}={self.node.env[n]}", 80) for n in unset])
                    return failed(causes.PAPI_SETTING, f"{symptom} with {settings}", unset=unset)
        return None

    def _find(self) -> List[copies.Copy]:
        if self.path and not self.node.exists(self.path):
            raise StopCheck(absent(causes.PAPI_MISSING, f"{self.path} does not exist"))
        found = [copies.Copy(self.path, "the spec")] if self.path else copies.find(self.node)
        is_named = self.path or (found and found[0].origin == "LD_PRELOAD")
        static = None if is_named else copies.only_static(self.node)
        if static:  # What another copy does says nothing of this one.
            raise StopCheck(unknown(causes.PAPI_STATIC, f"the job's PAPI is only {static}"))
        if not found:
            raise StopCheck(absent(causes.PAPI_MISSING, "found no libpapi.so"))
        return found

    def _recall(self, *question: Any) -> Any:
        if question not in self._remembered:
            self._remembered[question] = self.ask(*question)
        return self._remembered[question]

    def _exchange(self, *question: Any) -> Any:
        if self._hung:  # Waiting again would use up the other areas' time.
            raise StopCheck(self._hung)
        try:
            return self.node.probe(ask_papi, *question, session=self._session)
        except Lost as lost:
            self._loaded = None
            summary = f"the process that loaded {self.copies[0].path} {lost.child.ending}"
            if lost.child.timed_out:
                self._hung = unknown(TIMEOUT, summary, during=question[0])
            cause = INTERNAL_ERROR if lost.child.error else causes.PAPI_CRASHED
            raise StopCheck(self._hung or unknown(cause, summary, during=question[0])) from None


def judge_library(papi: Papi) -> Outcome:
    loaded = papi.load()
    chosen, *others = papi.copies
    summary = f"PAPI {loaded['version']} from {chosen.path}"
    evidence = {
        **loaded,
        "path": chosen.path,
        "found_through": chosen.origin,
        "other_copies": {other.path: other.origin for other in others},
    }
    # A module's PAPI in front of the system's is how most sites work.
    rivals = [f"{other.path} ({other.origin})" for other in others if other.origin != copies.SYSTEM]
    if rivals:
        summary += f" ({chosen.origin}); the job also has {listed(rivals)}"
        return warned(causes.PAPI_COPIES, summary, None, **evidence)
    if others:
        summary += f", ahead of {listed([other.path for other in others])}"
    return passed(summary, **evidence)


def judge_listing(papi: Papi) -> Outcome:
    reasons = {name: component["disabled"] for name, component in papi.components().items()}
    active = [name for name, reason in reasons.items() if not reason]
    idle = [f"{name} ({shorten(reason)})" for name, reason in reasons.items() if reason]
    summary = f"listed as active: {', '.join(active) or 'none'}"
    summary += f"; disabled: {', '.join(idle)}" if idle else ""
    states = {name: reason or "active" for name, reason in reasons.items()}
    return passed(summary, components=states, verified=False)
