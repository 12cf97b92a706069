"""Reads from a program's file what it was built for, and whether it holds MPI."""

import re
from typing import Iterable, List, NamedTuple, Optional

from hwcheck.node.files import elf

# GNU_PROPERTY_X86_ISA_1_NEEDED and its size. The byte after them has a bit for each level.
_LEVEL_NEEDED = re.compile(rb"\x02\x80\x00\xc0\x04\x00\x00\x00(.)", re.DOTALL)
_COMPILER_LINE = re.compile(rb"(?:GNU [CF][\w+]* \d|clang version )[^\0]*")
# The commonest moves, sums and products on 512 bits. Other bytes match once in a gigabyte.
_AVX512 = re.compile(
    rb"\x62[\xf1\xd1\x71\x61\xe1][\x7c-\x7f\xfd-\xff\xf5\x74][\x48\x58]"
    rb"[\x10\x11\x28\x29\x58\x59\x6f\x7f]"
)
# xgetbv, or cpuid's leaf 7. The two bytes of cpuid alone are in any large program by chance.
_ASKS_CPU = re.compile(rb"\x0f\x01\xd0|\xb8\x07\x00\x00\x00.{0,24}?\x0f\xa2", re.DOTALL)
_ASKS_LIBRARY = re.compile(rb"(?i)cpu_?feature|cpuid_feature|cpuinfo_|__cpu_model")
_MPI_INSIDE = (b"PMPI_Comm_rank\0", b"ompi_mpi_comm_world", b"MPIR_Err_create_code", b"libmpi.so")


class Build(NamedTuple):
    """What an x86-64 program or library tells of the CPU that it needs.

    level            2 to 4 if it is marked as needing x86-64-v2 to v4, else less
    compiler_lines   the compiler's options for each source file, where they were recorded
    assumes_avx512   it holds AVX-512 instructions, and never asks what the CPU has
    """

    level: int
    compiler_lines: List[str]
    assumes_avx512: bool


def read_build(path: str) -> Build:
    with elf.opened(path) as file:
        marked = _LEVEL_NEEDED.search(file.contents(".note.gnu.property"))
        recorded = file.contents(".GCC.command.line") or file.contents(".debug_str")
        code, symbols = file.contents(".text"), file.contents(".dynstr")
    asks = _ASKS_CPU.search(code) or _ASKS_LIBRARY.search(symbols)
    return Build(
        ord(marked.group(1)).bit_length() if marked else 0,
        [line.decode("ascii", "replace") for line in _COMPILER_LINE.findall(recorded)],
        not asks and len(_AVX512.findall(code)) > 1,
    )


def find_mpi(libraries: Iterable[str]) -> Optional[str]:
    """Returns the one that implements MPI. Profilers define MPI_Init too, so that is no sign."""
    for path in libraries:
        try:
            with elf.opened(path) as file:
                if file.exports("PMPI_Comm_rank"):
                    return path
        except (OSError, ValueError):
            continue
    return None


def is_open_mpi(library: str) -> bool:
    with elf.opened(library) as file:
        return file.exports("ompi_mpi_comm_world")


def holds_mpi(path: str) -> bool:
    """Returns whether MPI is linked into the program, or it names an MPI library to open."""
    with elf.opened(path) as file:
        texts = file.contents(".strtab") + file.contents(".rodata")
    return any(sign in texts for sign in _MPI_INSIDE)
