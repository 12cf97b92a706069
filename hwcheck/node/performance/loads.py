"""What one core does to measure bandwidth, latency or FLOPs.

A load's time is cut into slices, which begin together on all cores. Each slice gives a rate.
"""

import statistics
import time
from typing import Any, Callable, Dict, List

from hwcheck.node.performance import memory
from hwcheck.node.performance.kernels import ADDS_PER_TURN, DOUBLE_BYTES, LINK_BYTES, Kernels, Ramp
from hwcheck.node.performance.team import Load

MIB = 1024 * 1024
SLICE_SECONDS = 0.025
# One call covers so much of each array, so that Python's part of the time is below 1%.
PIECE_BYTES = 4 * MIB
CHAIN_BYTES = 128 * MIB
WARM_UP_SLICES, FLOP_SLICES = 8, 20
_TRIAD_SLICES, _CHAIN_SLICES = 10, 16
# Keeps the three arrays' elements out of the same cache sets and memory banks.
_STAGGER_BYTES = 33 * 1024 + 128
_FLOP_TURNS, _CLOCK_TURNS = 500_000, 25_000


def _rate(work: Callable[[], int], end: float) -> float:
    """Returns the work in a second, having repeated it until the end."""
    began, done = time.monotonic(), 0
    while True:
        done += work()
        now = time.monotonic()
        if now >= end:
            return done / (now - began)


class Triad(Load):
    """STREAM's triad, with each kind of store: which is faster depends on the CPU.

    `size` is that of the three arrays together, in whole pieces.
    """

    def __init__(self, kernels: Kernels, numa: int, size: int) -> None:
        self._kernels, self._numa = kernels, numa
        self._pieces = size // 3 // PIECE_BYTES
        self._calls = 0
        self._scalars: Dict[int, int] = {}
        self._rates: Dict[str, List[float]] = {}

    def prepare(self) -> None:
        size = self._pieces * PIECE_BYTES
        first = memory.allocate(3 * size + 2 * MIB, self._numa)
        self._arrays = [first + n * (size + _STAGGER_BYTES) for n in range(3)]
        for address, ramp in zip(self._arrays, (Ramp(0, 0), Ramp(1, 1), Ramp(1, 2))):
            self._kernels.fill(address, size, ramp)
        self._next_piece(streaming=True)  # The run ends with the other kind, and checks that.
        self._check()

    def run(self, start: float) -> None:
        for name, streaming in (("streaming", True), ("cached", False)):
            ends = [start + (n + 1) * SLICE_SECONDS for n in range(1 + _TRIAD_SLICES)]
            rates = [_rate(lambda: self._next_piece(streaming), end) for end in ends]  # noqa: B023
            self._rates[name], start = rates[1:], ends[-1]

    def results(self) -> Dict[str, Any]:
        self._check()
        return {"rates": self._rates, "local": memory.local_share(self._arrays[0], self._numa)}

    def _next_piece(self, streaming: bool) -> int:
        """Returns the bytes as STREAM counts them. No pass has the scalar of the one before."""
        passes, piece = divmod(self._calls, self._pieces)
        self._calls += 1
        self._scalars[piece] = scalar = 3 + passes % 1000
        a, b, c = (address + piece * PIECE_BYTES for address in self._arrays)
        self._kernels.triad(streaming, a, b, c, PIECE_BYTES, scalar)
        return 3 * PIECE_BYTES

    def _check(self) -> None:
        for piece, scalar in self._scalars.items():
            index = piece * PIECE_BYTES // DOUBLE_BYTES
            ramp = Ramp(1 + index + scalar * (1 + 2 * index), 1 + 2 * scalar)
            self._kernels.require(self._arrays[0] + piece * PIECE_BYTES, PIECE_BYTES, ramp)


class Chase(Load):
    """Loads that each need the one before. No line is read twice, so no cache can be too large."""

    def __init__(self, kernels: Kernels, numa: int) -> None:
        self._kernels, self._numa = kernels, numa
        self._seconds: List[float] = []

    def prepare(self) -> None:
        self._chain = memory.allocate(CHAIN_BYTES, self._numa)
        self._kernels.link(self._chain, CHAIN_BYTES)

    def run(self, start: float) -> None:
        loads = CHAIN_BYTES // LINK_BYTES // _CHAIN_SLICES
        for number in range(_CHAIN_SLICES):
            began = time.monotonic()
            self._kernels.chase(self._chain, CHAIN_BYTES, number * loads, loads)
            self._seconds.append((time.monotonic() - began) / loads)

    def results(self) -> Dict[str, Any]:
        return {
            "seconds": self._seconds,
            "local": memory.local_share(self._chain, self._numa),
            "huge": memory.has_huge_pages(self._chain, CHAIN_BYTES),
        }


class Arithmetic(Load):
    """Multiply-adds. After each slice the clock is timed, too briefly for the core to change it."""

    def __init__(self, kernels: Kernels) -> None:
        self._kernels = kernels
        self._flops: List[float] = []
        self._hertz: List[float] = []

    def run(self, start: float) -> None:
        for number in range(WARM_UP_SLICES + FLOP_SLICES):
            end = start + (number + 1) * SLICE_SECONDS
            self._flops.append(_rate(lambda: self._kernels.multiply_add(_FLOP_TURNS), end))
            self._hertz.append(self._clock())

    def results(self) -> Dict[str, Any]:
        return {"flops": self._flops[WARM_UP_SLICES:], "hertz": self._hertz[WARM_UP_SLICES:]}

    def _clock(self) -> float:
        def timed(turns: int) -> float:
            began = time.monotonic()
            self._kernels.add_chain(turns)
            return time.monotonic() - began

        overhead = statistics.median(timed(1) for _ in range(3))
        return ADDS_PER_TURN * _CLOCK_TURNS / max(timed(1 + _CLOCK_TURNS) - overhead, 1e-9)
