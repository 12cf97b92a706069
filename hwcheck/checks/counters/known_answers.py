"""What each event must read over the loop, and what is wrong with a trial that does not."""

from hwcheck import TYPE_CHECKING
from hwcheck.node.architectures import INSTRUCTIONS_PER_TURN

if TYPE_CHECKING:
    from collections.abc import Sequence

    from hwcheck.node.counting import Trial

TOLERANCE = 0.01

# Wide on purpose: cores idle down to 100 MHz, and a hypervisor's traps add time but no cycles.
SLOWEST_GHZ, FASTEST_GHZ = 0.05, 10
# Recent cores retire two of the loop's branches in a cycle.
FEWEST_CYCLES_PER_TURN = 0.25

REFUSED, BUSY, ZERO, LOST, WRONG = "refused", "busy", "zero", "lost", "wrong"


class Fault:
    """What is wrong with a trial. `position` is the event's place in its group.

    LOST is a count too low for noise to explain, since noise only ever adds.
    """

    def __init__(self, kind: str, trial: "Trial", detail: str = "", position: int = 0) -> None:
        self.kind = kind
        self.trial = trial
        self.detail = detail
        self.position = position

    @property
    def may_be_noise(self) -> bool:
        return self.kind == WRONG


class Answer:
    """The base: nothing is known, so any count will do."""

    verified = False
    must_count = False

    def complaint(self, trial: "Trial", position: int) -> "tuple[str, str] | None":
        """The kind of fault and its detail."""
        return None

    def description(self, trial: "Trial", position: int) -> str:
        return "starts; value not verified"


class Triggered(Answer):
    """The workload certainly triggers the event, but how often is not known."""

    must_count = True

    def description(self, trial: "Trial", position: int) -> str:
        return "counts; value not verified"


class TriggeredByWalk(Answer):
    """The loop may not trigger it, but a walk through memory does, unless the cache is vast."""

    def __init__(self, certain: bool) -> None:
        self.certain = certain


class PerTurn(Answer):
    verified = must_count = True

    def __init__(self, per_turn: int, tolerance: float = TOLERANCE) -> None:
        self.per_turn = per_turn
        self.tolerance = tolerance

    def complaint(self, trial: "Trial", position: int) -> "tuple[str, str] | None":
        expected = self.per_turn * trial.turns
        if trial.totals[position] < expected * (1 - self.tolerance):
            return LOST, self.description(trial, position)
        if abs(trial.counts[position] - expected) > expected * self.tolerance:
            return WRONG, self.description(trial, position)
        return None

    def description(self, trial: "Trial", position: int) -> str:
        return f"counted {trial.counts[position]:,} of {self.per_turn * trial.turns:,}"


class AtLeastPerTurn(PerTurn):
    """For a count that other processes or the kernel add to."""

    def complaint(self, trial: "Trial", position: int) -> "tuple[str, str] | None":
        found = super().complaint(trial, position)
        return found if found and found[0] == LOST else None

    def description(self, trial: "Trial", position: int) -> str:
        return f"counted {trial.totals[position]:,}, with {self.per_turn * trial.turns:,} of ours"


class WithoutTheLoop(Answer):
    """Counts something, but not the loop: that ran in another mode or another process."""

    verified = must_count = True

    def __init__(self, allowed_share: float) -> None:
        self.allowed_share = allowed_share

    def complaint(self, trial: "Trial", position: int) -> "tuple[str, str] | None":
        loop = INSTRUCTIONS_PER_TURN * trial.turns
        if trial.counts[position] > loop * self.allowed_share:
            return (
                WRONG,
                f"counted {trial.counts[position]:,} from a loop of {loop:,} to be left out",
            )
        return None

    def description(self, trial: "Trial", position: int) -> str:
        return f"left out a loop of {INSTRUCTIONS_PER_TURN * trial.turns:,} instructions"


class Cycles(Answer):
    verified = must_count = True

    def complaint(self, trial: "Trial", position: int) -> "tuple[str, str] | None":
        cycles = trial.totals[position]
        if cycles < FEWEST_CYCLES_PER_TURN * trial.turns:
            return LOST, f"counted {cycles:,} for a loop of {trial.turns:,} turns"
        if not SLOWEST_GHZ <= cycles / trial.running_ns <= FASTEST_GHZ:
            return WRONG, self.description(trial, position)
        return None

    def description(self, trial: "Trial", position: int) -> str:
        return f"counted at {trial.totals[position] / trial.running_ns:.2f} GHz"


class Clock(Answer):
    verified = must_count = True

    def complaint(self, trial: "Trial", position: int) -> "tuple[str, str] | None":
        if not 0.5 <= trial.totals[position] / trial.running_ns <= 2:
            return WRONG, self.description(trial, position)
        return None

    def description(self, trial: "Trial", position: int) -> str:
        return f"counted {trial.totals[position]:,} ns in {trial.running_ns:,} ns"


NOT_KNOWN = Answer()
TRIGGERED = Triggered()
NEAR_MISSES = TriggeredByWalk(certain=True)
LAST_LEVEL_MISSES = TriggeredByWalk(certain=False)
INSTRUCTIONS = PerTurn(INSTRUCTIONS_PER_TURN)
# Zen counts interrupts as branches, and some POWER cores count those finished but not completed.
BRANCHES = PerTurn(1, tolerance=0.05)
CYCLES = Cycles()
CLOCK = Clock()


def fault_in(trial: "Trial", answers: "Sequence[Answer]") -> "Fault | None":
    """The lowest layer's fault: a count means nothing unless its event ran all the time."""
    if trial.error:
        return Fault(REFUSED, trial, position=trial.position)
    if not trial.enabled_ns:
        return Fault(ZERO, trial, "never started")
    if not trial.running_ns:
        return Fault(BUSY, trial, "never got a counter")
    # The kernel stamps the two times apart, so they may differ by a hair.
    if trial.running_ns < trial.enabled_ns * (1 - TOLERANCE):
        share = 100 * trial.running_ns // trial.enabled_ns
        return Fault(BUSY, trial, f"had a counter for only {share}% of the time")
    for position, answer in enumerate(answers):
        if answer.must_count and not trial.totals[position]:
            return Fault(ZERO, trial, "read 0", position)
        complaint = answer.complaint(trial, position)
        if complaint:
            return Fault(complaint[0], trial, complaint[1], position)
    return None
