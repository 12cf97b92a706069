"""The tuned machine code, as functions that check their own results.

Each .s file is source for GNU as. A node has no assembler, so each instruction's bytes stand in
its comment, and a test holds the two against each other. A function begins at its named label.
`vectors` points to two vectors, which it reads, and of which it may overwrite the first.
"""

import re
from array import array
from typing import Collection, Dict, NamedTuple, Optional, Sequence, Tuple

from hwcheck.node import native
from hwcheck.packing import resource

DOUBLE_BYTES = 8
# The links of a chain lie so far apart that no neighbouring line is fetched along with one.
LINK_BYTES = 128
MULTIPLIER = 1664525  # One more than a multiple of 4, so that the chain takes in every link.
ADDS_PER_TURN = 8
_FACTOR, _STEP = 0.75, 0x9E3779B97F4A7C15


class InstructionSet(NamedTuple):
    """`flags` are those of /proc/cpuinfo. `sums` is how many multiply-adds make a turn."""

    name: str
    arch: str
    flags: Tuple[str, ...]
    files: Tuple[str, ...]
    lanes: int
    sums: int


AVX512 = InstructionSet("AVX-512", "x86_64", ("avx512f",), ("avx512.s", "x86.s"), 8, 12)
AVX2 = InstructionSet("AVX2", "x86_64", ("avx2", "fma"), ("avx2.s", "x86.s"), 4, 12)
NEON = InstructionSet("NEON", "aarch64", (), ("neon.s",), 2, 20)
WIDEST_FIRST = (AVX512, AVX2, NEON)


class WrongResult(Exception):
    """Names the kernel that computed something else than it must."""


class Ramp(NamedTuple):
    """The doubles first, first + step, and so on. Whole numbers keep all arithmetic exact."""

    first: int
    step: int


def widest(arch: Optional[str], flags: Collection[str]) -> Optional[InstructionSet]:
    """Returns the widest instructions that this CPU has and that there are kernels for."""
    fitting = (each for each in WIDEST_FIRST if each.arch == arch and set(each.flags) <= set(flags))
    return next(fitting, None)


def machine_code(file: str) -> Dict[str, bytes]:
    """Returns each function of a .s file by its name."""
    source = resource(f"node/performance/{file}").decode()
    parts = re.split(r"(?m)^([a-z_]+):$", source)[1:]
    return {
        name: bytes.fromhex("".join(re.findall(r"(?m) = ([0-9a-f]+)$", body)))
        for name, body in zip(parts[::2], parts[1::2])
    }


class Kernels:
    """Sizes are in bytes. Addresses and sizes are multiples of 128."""

    def __init__(self, instructions: InstructionSet) -> None:
        native.architecture()
        self.instructions = instructions
        self._functions = {
            name: native.function(code, arguments=5)
            for file in instructions.files
            for name, code in machine_code(file).items()
        }
        self._lanes = range(instructions.lanes)
        self._vectors = array("d", [0.0] * 2 * instructions.lanes)
        self._address = self._vectors.buffer_info()[0]

    def multiply_add(self, turns: int) -> int:
        """Runs fused multiply-adds at the core's full rate, and returns the FLOPs."""
        factors = [lane + 1.5 for lane in self._lanes]
        self._put(factors, _FACTOR)
        self._call("multiply_add", turns, self._address)
        each = turns * self.instructions.sums
        if any(got != each * x * _FACTOR for got, x in zip(self._vectors, factors)):
            raise WrongResult("multiply-add")
        return 2 * each * len(factors)

    def add_chain(self, turns: int) -> None:
        """Runs ADDS_PER_TURN additions a turn, of which each waits one cycle for the last."""
        if self._call("add_chain", turns, _STEP) != turns * ADDS_PER_TURN * _STEP % 2**64:
            raise WrongResult("integer addition")

    def fill(self, address: int, size: int, ramp: Ramp) -> None:
        self._put_ramp(ramp)
        self._call("fill", address, size, self._address)

    def triad(self, streaming: bool, a: int, b: int, c: int, size: int, scalar: int) -> None:
        """Sets a = b + scalar * c. `require` checks it. Streaming stores bypass the caches."""
        self._put([scalar] * len(self._lanes), 0)
        self._call("triad_streaming" if streaming else "triad_cached", a, b, c, size, self._address)

    def require(self, address: int, size: int, ramp: Ramp) -> None:
        """Raises WrongResult unless every bit of the array is the ramp's."""
        self._put_ramp(ramp)
        self._call("compare", address, size, self._address)
        if any(self._vectors[: len(self._lanes)].tobytes()):
            raise WrongResult("triad")

    def link(self, address: int, size: int) -> None:
        """Makes a scattered chain of pointers, in no cache. The size is a power of two."""
        self._call("link", address, size, MULTIPLIER)

    def chase(self, address: int, size: int, done: int, loads: int) -> None:
        """Follows the chain for `loads` more links."""
        end = self._call("chase", loads, address + place_in_chain(done, size))
        if end != address + place_in_chain(done + loads, size):
            raise WrongResult("chain of loads")

    def _call(self, name: str, *args: int) -> int:
        return int(self._functions[name](*(*args, 0, 0, 0)[:5]))

    def _put(self, first: Sequence[float], second: float) -> None:
        self._vectors[:] = array("d", [*first, *[second] * len(first)])

    def _put_ramp(self, ramp: Ramp) -> None:
        start = [ramp.first + lane * ramp.step for lane in self._lanes]
        self._put(start, len(start) * ramp.step)


def place_in_chain(links: int, size: int) -> int:
    """Returns the offset after so many steps of x = MULTIPLIER * x + LINK_BYTES, from 0."""
    geometric_sum = (pow(MULTIPLIER, links, size * (MULTIPLIER - 1)) - 1) // (MULTIPLIER - 1)
    return geometric_sum * LINK_BYTES % size
