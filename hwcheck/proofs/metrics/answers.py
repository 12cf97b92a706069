"""What each quantity must come to in a turn of each workload. docs/metrics.md has the reasons."""

from typing import Dict, Mapping

from hwcheck.node.architectures import INSTRUCTIONS_PER_TURN
from hwcheck.node.pmu import workloads as w
from hwcheck.node.pmu.x86_workloads import ARITHMETIC_PER_TURN, LINE_BYTES
from hwcheck.proofs.counters.bounds import OF_QUANTITY, Bound, Bounds, exactly, none_over
from hwcheck.proofs.counters.known_answers import TOLERANCE, WIDE_TOLERANCE
from hwcheck.proofs.metrics.recipes import BYTES, FLOPS

_WAITING = "add-double-128-memory"
_ON_X86: Dict[str, Bounds] = {
    FLOPS: (
        *(exactly(name, kind.flops * ARITHMETIC_PER_TURN) for name, kind in w.ARITHMETIC.items()),
        # Some CPUs count an instruction again each time that it is issued in vain.
        exactly(_WAITING, w.WAITING[_WAITING].flops * ARITHMETIC_PER_TURN, 0, WIDE_TOLERANCE),
        none_over(w.LOADS_L1, exact=True),
    ),
    # Some Xeons read a line before they write it, and keep a directory in memory.
    BYTES: (
        Bound(w.STREAM_READ, 0.95 * LINE_BYTES, 1.5 * LINE_BYTES),
        Bound(w.STREAM_WRITE, 0.95 * LINE_BYTES, 2.5 * LINE_BYTES),
    ),
    "instructions": (exactly(w.LOOP, INSTRUCTIONS_PER_TURN),),
    "branches": OF_QUANTITY["branches"],
    "branch_misses": OF_QUANTITY["branch-misses"],
    "l1d_misses": OF_QUANTITY["l1-misses"],
    "l2_misses": OF_QUANTITY["l2-misses"],
    "l3_misses": OF_QUANTITY["last-level-misses"],
}
_MISSES = (Bound(w.WALK, 0.25, 8), none_over(w.LOOP))
# Some of their events count speculative operations too.
_ON_ARM_AND_POWER: Dict[str, Bounds] = {
    FLOPS: (
        exactly(w.MIXED, w.MIXED_FLOPS, 0, WIDE_TOLERANCE),
        exactly(w.FUSED_VECTORS, w.FUSED_VECTORS_FLOPS, 0, WIDE_TOLERANCE),
        none_over(w.LOOP, exact=True),
    ),
    "instructions": _ON_X86["instructions"],
    "branches": (exactly(w.LOOP, 1, 0, WIDE_TOLERANCE), exactly(w.TOSSES, 2, 0, WIDE_TOLERANCE)),
    "branch_misses": (Bound(w.TOSSES, 0.25, 0.75), none_over(w.LOOP)),
    "l1d_misses": _MISSES,
    "l2_misses": _MISSES,
}
# The bytes for each line of a stream within which memory's proof is called exact.
EXACT_BYTES = 1.05 * LINE_BYTES


def known(quantity: str, arch: str) -> Bounds:
    """Returns a quantity's bounds; none if no workload for this architecture can prove it."""
    return (_ON_X86 if arch == "x86_64" else _ON_ARM_AND_POWER).get(quantity, ())


def stated(answers: Mapping[str, float], tolerance: float = TOLERANCE) -> Bounds:
    """Returns the bounds for the answers that a user's recipe comes with."""
    is_exact = tolerance <= WIDE_TOLERANCE
    # A contrast may read as much as the least of the other answers may be off.
    slack = tolerance * min(filter(None, answers.values()))
    return tuple(
        exactly(workload, answer, 0, tolerance)._replace(exact=is_exact)
        if answer
        else Bound(workload, -slack, slack, is_exact)
        for workload, answer in answers.items()
    )
