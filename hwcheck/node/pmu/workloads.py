"""Workloads of which each turn does something known, and which of them a CPU can run."""

import mmap
import os
import time
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from typing import Callable, Collection, Iterator, List, NamedTuple, Tuple

from hwcheck.node import native
from hwcheck.node.architectures import words
from hwcheck.node.pmu import x86_workloads as x86
from hwcheck.node.pmu.x86_workloads import LINE_BYTES, PAGE_BYTES, Arithmetic

# Each turn: a decrement and a branch.
LOOP = "loop"
# Each turn: a load, a store, two double and one single-precision operation, a decrement, a branch.
MIXED = "mixed"
MIXED_INSTRUCTIONS, MIXED_FLOPS = 7, 3
# Each turn loads another line of WALK_BYTES, in an order that no prefetcher follows.
WALK = "walk"
WALK_BYTES = 32 * 1024 * 1024
# Each turn keeps the CPU busy for a microsecond.
SPIN = "spin"

# These two are Arm's and POWER's. Each turn: a fused multiply-add of 128 bits in each precision.
FUSED_VECTORS, FUSED_VECTORS_FLOPS = "fused-vectors", 12
# Each turn: a branch on a random bit, and the loop's.
TOSSES = "tosses"

# The rest are x86's alone.
BRANCHES, COIN_TOSSES = "branches", "coin-tosses"
# Each turn loads, stores to or runs one line, which it finds at the level that is named.
LOADS_L1, LOADS_L2, LOADS_MEMORY = "loads-l1", "loads-l2", "loads-memory"
STORES_L1, STORES_L2, STORES_MEMORY = "stores-l1", "stores-l2", "stores-memory"
CODE_L2, CODE_MEMORY = "code-l2", "code-memory"
# Each of up to STREAM_TURNS turns reads the next line from memory, or writes it to memory.
STREAM_READ, STREAM_WRITE = "stream-read", "stream-write"
# No longer than a proof flushes and streams: dirty lines of the rest would add write-backs.
STREAM_BYTES = 32 * 1024 * 1024
STREAM_TURNS = STREAM_BYTES // LINE_BYTES
# Each turn is ARITHMETIC_PER_TURN instructions of one kind.
ARITHMETIC = {
    kind.name: kind
    for kind in (
        *(
            Arithmetic(operation, precision, width)
            for operation in (x86.ADD, x86.FUSED)
            for width in (x86.SCALAR, 128, 256, 512)
            for precision in (x86.DOUBLE, x86.SINGLE)
        ),
        Arithmetic(x86.MULTIPLY, x86.DOUBLE, 128),
        Arithmetic(x86.DIVIDE, x86.DOUBLE, 128),
    )
}
# The same additions, each of which waits for an operand from memory.
WAITING = {
    f"{name}-memory": kind
    for name, kind in ARITHMETIC.items()
    if kind.operation == x86.ADD and kind.width <= 256
}

# Each is void run(unsigned long turns, char *memory, unsigned long size_less_one).
CODE = {
    "x86_64": {
        MIXED: bytes.fromhex(
            "0f57c0 0f57c9 0f57d2 0f57db"  # xorps on xmm0 to xmm3
            "488b06 4889be80000000"  # mov rax, [rsi]; mov [rsi+128], rdi
            "f20f58c8 f20f59d0 f30f58d8"  # addsd xmm1, xmm0; mulsd xmm2, xmm0; addss xmm3, xmm0
            "48ffcf 75e5 c3"  # dec rdi; jnz back; ret
        ),
        WALK: bytes.fromhex(
            "31c9 488d4c8940 4821d1"  # xor ecx, ecx; lea rcx, [5*rcx+64]; and rcx, rdx
            "488b040e 48ffcf 75ef c3"  # mov rax, [rsi+rcx]; dec rdi; jnz back; ret
        ),
    },
    "aarch64": {
        MIXED: words(0x9E6703E0, 0x9E6703E1, 0x9E6703E2, 0x9E6703E3)  # d0 to d3 = 0
        + words(0xF9400023, 0xF9004020)  # ldr x3, [x1]; str x0, [x1, 128]
        + words(0x1E602821, 0x1E600842, 0x1E202863)  # fadd d1; fmul d2; fadd s3
        + words(0xF1000400, 0x54FFFF41, 0xD65F03C0),  # subs x0, x0, 1; b.ne back; ret
        WALK: words(0xD2800003, 0x8B030863, 0x91010063, 0x8A020063)  # x3 = (5*x3 + 64) & x2
        + words(0xF8636824)  # ldr x4, [x1, x3]
        + words(0xF1000400, 0x54FFFF61, 0xD65F03C0),  # subs x0, x0, 1; b.ne back; ret
        FUSED_VECTORS: words(0x6F00E400, 0x6F00E401)  # v0 = v1 = 0
        + words(0x4E60CC00, 0x4E21CC21)  # fmla v0.2d; fmla v1.4s
        + words(0xF1000400, 0x54FFFFA1, 0xD65F03C0),  # subs x0, x0, 1; b.ne back; ret
        TOSSES: words(0x2A0003E3, 0x528CC1A4, 0x72A00324)  # w3 = w0; w4 = 1664525
        + words(0x1B041063, 0x36F80043, 0xD503201F)  # w3 = w3*w4 + w4; tbz 31 over a nop
        + words(0xF1000400, 0x54FFFF81, 0xD65F03C0),  # subs x0, x0, 1; b.ne back; ret
    },
    "ppc64le": {
        MIXED: words(0x7C6903A6, 0xF00004D0)  # mtctr r3; f0 = 0
        + words(0xE8C40000, 0xF8640080)  # ld r6, 0(r4); std r3, 128(r4)
        + words(0xFC20002A, 0xFC400032, 0xEC60002A)  # fadd f1; fmul f2; fadds f3
        + words(0x3863FFFF, 0x4200FFE8, 0x4E800020),  # addi r3, r3, -1; bdnz back; blr
        WALK: words(0x7C6903A6, 0x38C00000)  # mtctr r3; li r6, 0
        + words(0x1CC60005, 0x38C60040, 0x7CC62838)  # r6 = (5*r6 + 64) & r5
        + words(0x7CE4302A, 0x4200FFF0, 0x4E800020),  # ldx r7, r4, r6; bdnz back; blr
        FUSED_VECTORS: words(0x7C6903A6, 0xF00004D0, 0xF0210CD0)  # mtctr r3; vs0 = vs1 = 0
        + words(0xF0000308, 0xF0210A08)  # xvmaddadp vs0; xvmaddasp vs1
        + words(0x4200FFF8, 0x4E800020),  # bdnz back; blr
        TOSSES: words(0x7C6903A6, 0x3CE00019, 0x60E7660D)  # mtctr r3; r7 = 1664525
        + words(0x7C6339D6, 0x38630001, 0x2C030000)  # r3 = r3*r7 + 1; cmpwi r3, 0
        + words(0x41800008, 0x60000000, 0x4200FFEC, 0x4E800020),  # blt over a nop; bdnz back; blr
    },
}

# Since Sandy Bridge and Zen, first-level caches hold at most 64 KiB, and second-level ones at
# least 256.
_L2_BYTES = 128 * 1024
# Twice what a second-level TLB holds of code.
CODE_PAGES = 4096
_MADV_NOHUGEPAGE = 15


class _Recipe(NamedTuple):
    """`flush` takes the lines that `code` uses out of the caches. With no `size`, those are the
    code's own, which lie `spacing` apart.
    """

    code: Callable[[], bytes]
    size: int = PAGE_BYTES
    flush: bytes = b""
    spacing: int = LINE_BYTES


def _scattered(code: bytes, size: int) -> _Recipe:
    return _Recipe(lambda: code, size, x86.FLUSH_SCATTERED)


def _jumps(blocks: int, spacing: int, flush: bytes) -> _Recipe:
    return _Recipe(partial(x86.scattered_jumps, blocks, spacing), 0, flush, spacing)


_X86 = {
    BRANCHES: _Recipe(lambda: x86.BRANCHES),
    COIN_TOSSES: _Recipe(lambda: x86.COIN_TOSSES),
    LOADS_L1: _scattered(x86.SCATTERED_LOADS, PAGE_BYTES),
    LOADS_L2: _scattered(x86.SCATTERED_LOADS, _L2_BYTES),
    LOADS_MEMORY: _scattered(x86.SCATTERED_LOADS, WALK_BYTES),
    STORES_L1: _scattered(x86.SCATTERED_STORES, PAGE_BYTES),
    STORES_L2: _scattered(x86.SCATTERED_STORES, _L2_BYTES),
    STORES_MEMORY: _scattered(x86.SCATTERED_STORES, WALK_BYTES),
    CODE_L2: _jumps(_L2_BYTES // LINE_BYTES, LINE_BYTES, x86.FLUSH_LINES),
    CODE_MEMORY: _jumps(CODE_PAGES, PAGE_BYTES, x86.FLUSH_PAGES),
    STREAM_READ: _Recipe(lambda: x86.STREAMING_LOADS, STREAM_BYTES, x86.FLUSH_LINES),
    STREAM_WRITE: _Recipe(lambda: x86.STREAMING_STORES, STREAM_BYTES, x86.FLUSH_LINES),
    **{name: _Recipe(kind.code) for name, kind in ARITHMETIC.items()},
    # A size of their own keeps them from the stores' integers, which would be denormal numbers.
    **{
        name: _Recipe(kind.waiting_code, WALK_BYTES // 2, x86.FLUSH_SCATTERED)
        for name, kind in WAITING.items()
    },
}

# Those of which a turn does the same however many there are.
KNOWN_TURNS = (LOOP, MIXED, WALK, FUSED_VECTORS, TOSSES, *_X86)


class Workload(NamedTuple):
    """Both take the number of turns, which is at least 1.

    Call `evict` before counting starts. It takes the lines that `run` will use out of every cache,
    so that they come from memory however large the caches are.
    """

    run: Callable[[int], object]
    evict: Callable[[int], object] = lambda turns: None


def offered(arch: str, flags: Collection[str]) -> List[str]:
    """Returns the workloads that a CPU with these flags of /proc/cpuinfo can run."""
    everywhere = [LOOP, MIXED, WALK, SPIN]
    if arch != "x86_64":
        return [*everywhere, FUSED_VECTORS, TOSSES]
    if "clflush" not in flags:
        return everywhere
    kinds = {**ARITHMETIC, **WAITING}
    lacking = [name for name, kind in kinds.items() if not set(kind.needs) <= set(flags)]
    return everywhere + [name for name in _X86 if name not in lacking]


@lru_cache(maxsize=None)
def prepare(name: str) -> Workload:
    """Returns a workload. Its memory is kept for the next call, and for others of the same size."""
    if name == SPIN:
        return Workload(_spin)
    if name == LOOP:
        return Workload(native.loop())
    recipe = _recipe(name)
    if recipe.size:
        return _workload(recipe, _kept_memory(recipe.size), recipe.size)
    return _workload(recipe, *_new_memory(recipe))


@contextmanager
def on_own_memory(name: str) -> Iterator[Workload]:
    """Yields a workload on new memory, which Linux takes from the NUMA node of this CPU."""
    if name in (SPIN, LOOP):
        yield prepare(name)
        return
    recipe = _recipe(name)
    address, size = _new_memory(recipe)
    try:
        yield _workload(recipe, address, size)
    finally:
        native.call("munmap", address, size)


def cpu_nanoseconds() -> float:
    """Returns this thread's CPU time."""
    return time.clock_gettime(time.CLOCK_THREAD_CPUTIME_ID) * 1e9


def _recipe(name: str) -> _Recipe:
    code = CODE[os.uname().machine].get(name)
    if code:
        return _Recipe(lambda: code, WALK_BYTES if name == WALK else mmap.PAGESIZE)
    return _X86[name]


def _new_memory(recipe: _Recipe) -> Tuple[int, int]:
    """Returns the address and the size of its data, or of its code if it has none."""
    if recipe.size:
        return _allocate(recipe.size), recipe.size
    code = recipe.code()
    address = native.map_code(code)
    _use_small_pages(address, len(code))
    return address, len(code)


def _workload(recipe: _Recipe, address: int, size: int) -> Workload:
    run = native.function_at(native.load(recipe.code()) if recipe.size else address, arguments=3)
    workload = Workload(lambda turns: run(turns, address, size - 1))
    if not recipe.flush:
        return workload
    flush, lines = native.function(recipe.flush, arguments=3), size // recipe.spacing
    # Data is flushed in the order of its use, so as many turns will do.
    return workload._replace(
        evict=lambda turns: flush(min(turns, lines) if recipe.size else lines, address, size - 1)
    )


def _spin(turns: int) -> None:
    end = time.monotonic() + turns / 1e6
    while time.monotonic() < end:
        pass


def _allocate(size: int) -> int:
    private = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
    address = native.call("mmap", 0, size, mmap.PROT_READ | mmap.PROT_WRITE, private, -1, 0)
    _use_small_pages(address, size)
    # Pages that were never written are all one page of zeros, which would fit the cache. They are
    # written out of order, since Zen's TLB holds neighbours in memory in one entry.
    pages = max(size // mmap.PAGESIZE, 1)
    native.fill([address + page * 37 % pages * mmap.PAGESIZE for page in range(pages)], LINE_BYTES)
    return address


_kept_memory = lru_cache(maxsize=None)(_allocate)


def _use_small_pages(address: int, size: int) -> None:
    with suppress(OSError):  # This kernel may have no huge pages.
        native.call("madvise", address, size, _MADV_NOHUGEPAGE)  # A few would fit the TLB.
