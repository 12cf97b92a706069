"""Holds what an x86-64 program and its libraries were built for against what this CPU has."""

import re
from typing import Collection, Iterable, List, Optional, Set

from hwcheck.engine.outcome import Outcome, failed, unknown
from hwcheck.node import Node
from hwcheck.node.files.builds import Build, read_build
from hwcheck.node.system import facts
from hwcheck.proofs.programs import causes
from hwcheck.text import listed

# As /proc/cpuinfo names them. Only those that compilers use unasked, and that a VM seldom hides.
_V2 = {"sse4_2", "popcnt"}
_V3 = {*_V2, "avx", "avx2", "fma", "bmi2"}
_V4 = {*_V3, "avx512f", "avx512vl", "avx512bw", "avx512dq"}
_LEVELS = {2: _V2, 3: _V3, 4: _V4}
_OPTIONS = {
    r"-march=(x86-64-v2|nehalem|westmere)": _V2,
    r"-march=(sandybridge|ivybridge)|-mavx": {"avx"},
    r"-march=(x86-64-v3|haswell|broadwell|skylake|core-avx2|znver[123])": _V3,
    r"-march=(x86-64-v4|skylake-avx512|cascadelake|cooperlake|icelake-\w+)": _V4,
    r"-march=(\w+rapids|znver[45])": _V4,
    r"-march=(knl|knm)": {*_V3, "avx512f", "avx512er"},
    r"-mavx2": {"avx2"},
    r"-mavx512f": {"avx512f"},
    r"-mfma4|-march=bdver\d": {"fma4"},
}

# The system's own libraries, glibc's anywhere, and those that another chooses by the CPU.
_FITS_ANY = re.compile(r"^(/usr)?/lib(64)?/|/lib(c|m|mvec|svml|imf)\.so[^/]*$|(?i:avx)[^/]*$")


def misfit(node: Node, path: str) -> Optional[Outcome]:
    """Returns the fault if the file needs more than this CPU has."""
    flags = facts.first_cpu(node).get("flags", "").split()
    return _misfit(path, node.probe(read_build, path), flags) if flags else None


def library_misfit(node: Node, libraries: Iterable[str]) -> Optional[Outcome]:
    """Returns the first such fault among a program's libraries."""
    if node.arch != "x86_64" or "avx512f" in facts.first_cpu(node).get("flags", "").split():
        return None  # Such a CPU runs them all, and they are large to read.
    own = (path for path in libraries if not _FITS_ANY.search(path) and node.exists(path))
    return next(filter(None, (misfit(node, path) for path in own)), None)


def _misfit(program: str, build: Build, flags: Collection[str]) -> Optional[Outcome]:
    lacking = sorted(_LEVELS.get(build.level, set()).difference(flags))
    if lacking:
        summary = f"{program} needs x86-64-v{build.level}, and this CPU lacks {listed(lacking)}"
        return failed(causes.WRONG_CPU, summary)
    # A program that chooses its code as it runs has some files that were built for any CPU.
    each_file = [_needed_by(line.split()) for line in build.compiler_lines]
    lacking = sorted(set.intersection(*each_file).difference(flags)) if each_file else []
    if lacking:
        summary = f"{program} was compiled for a CPU with {listed(lacking)}, which this one lacks"
        return failed(causes.WRONG_CPU, summary, compiled_with=build.compiler_lines[0][:300])
    if build.assumes_avx512 and "avx512f" not in flags:
        summary = f"{program} holds AVX-512 code, which this CPU lacks, and no test for it"
        return unknown(causes.WRONG_CPU, summary)
    return None


def _needed_by(options: List[str]) -> Set[str]:
    last_march = [each for each in options if each.startswith("-march=")][-1:]
    given = [each for each in options if not each.startswith("-march=")] + last_march
    needed: Set[str] = set()
    for pattern, flags in _OPTIONS.items():
        needed.update(flags if any(re.fullmatch(pattern, each) for each in given) else ())
    refused = tuple(each[5:].replace(".", "_") for each in options if each.startswith("-mno-"))
    # Without avx512f there is no other part of AVX-512 either.
    return {x for x in needed if x not in refused and not ("avx512f" in refused and "512" in x)}
