"""The metrics, the quantities that they are made of, and our recipes for each quantity.

A recipe is only a candidate. It is used on a node where it gives the known answers.
"""

import re
from typing import Dict, Iterable, NamedTuple, Sequence

from hwcheck.proofs.metrics import formula

# From the strongest to the weakest.
EXACT, LOOSE, UNPROVEN = PROOFS = ("exact", "loose", "none")
FLOPS, BYTES, JOULES = "flops", "memory_bytes", "joules"
INTEL, AMD = "GenuineIntel", "AuthenticAMD"

METRICS = {
    "flops": (FLOPS,),
    "memory": (BYTES,),
    "cache": ("instructions", "l1d_misses", "l2_misses", "l3_misses"),
    "branch": ("instructions", "branches", "branch_misses"),
    "energy": (JOULES,),
}
NODE_WIDE = ("memory", "energy")
# A node that has no recipe for these still gets the rest of their metric.
OPTIONAL = ("l2_misses", "l3_misses")
# The columns of a campaign's table, which nothing of a user's may take the name of.
OUR_COLUMNS = re.compile(
    r"(baseline_|cpu_)?seconds|ipc|ghz|joules|watts|(double_|single_)?(flops|gflop_per_s)|"
    r"flops_per_(cycle|byte)|gflop_per_joule|memory_(bytes|gb_per_s|gib)|l(1d|2|3)_misses|"
    r"\w+_miss_rate|(l1d|l2|l3|branch)_mpki|numa_remote_share|command|trusted|flags|runs?|ranks|"
    r"scope|variant|set|path|status|started|hosts|merged|"
    r"cpus|kernel|sockets|arch|cpu_model|microcode|numa_nodes|nominal_ghz|governor"
)


class Recipe(NamedTuple):
    """A formula, and where it is worth trying.

    vendor      only on this vendor's CPUs
    flag        only on CPUs with this flag of /proc/cpuinfo or, after a `-`, without it
    on_node     whether a node's perf, libpfm or PAPI may know its names
    in_files    whether its names mean the same on every CPU, so that a file may be read by it
    file_caveat what may be wrong with it, where it is not known to suit the CPU
    """

    formula: str
    vendor: str = ""
    flag: str = ""
    on_node: bool = True
    in_files: bool = True
    file_caveat: str = ""


class Proven(NamedTuple):
    """A recipe that has passed its proof on a node, as a plan and a run's record keep it.

    caveat     what its proof leaves open, of which each result must warn
    watched    an event that counts work which the formula leaves out
    node_wide  whether it counts whatever runs on the node
    """

    quantity: str
    formula: str
    proof: str
    summary: str
    caveat: str = ""
    watched: str = ""
    node_wide: bool = False

    @property
    def is_valid(self) -> bool:
        """Whether hwcheck could have written it."""
        try:
            formula.parse(self.formula)
        except ValueError:
            return False
        is_named = self.quantity in (*RECIPES, JOULES) or is_free_name(self.quantity)
        return is_named and self.proof in (EXACT, LOOSE)


def is_free_name(name: str) -> bool:
    """Returns whether a user's recipe may be called so."""
    is_plain = re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,59}", name)
    return bool(is_plain) and name not in METRICS and not OUR_COLUMNS.fullmatch(name)


def _weighted(pattern: str, weights: Dict[str, int]) -> str:
    terms = (f"{weight} * {pattern.format(mask)}" for mask, weight in weights.items())
    return " + ".join(term[4:] if term.startswith("1 * ") else term for term in terms)


def _lines(pattern: str, parts: Iterable[object]) -> str:
    return f"64 * ({' + '.join(map(pattern.format, parts))})"


# Intel counts instructions, and a fused one twice. So each weighs as many FLOPs as it has lanes.
_NAMED, _CODED = "fp_arith_inst_retired.{}", "cpu/event=0xc7,umask={}/"
_DOUBLE = {"scalar_double": 1, "128b_packed_double": 2, "256b_packed_double": 4}
_SINGLE = {"scalar_single": 1, "128b_packed_single": 4, "256b_packed_single": 8}
_DOUBLE_512 = {**_DOUBLE, "512b_packed_double": 8}
_SINGLE_512 = {**_SINGLE, "512b_packed_single": 16}
_BY_LANES = {"scalar": 1, "128b_packed_double": 2, "4_flops": 4}
_CODED_256 = {"0x03": 1, "0x04": 2, "0x18": 4, "0x20": 8}
_CODED_512 = {"0x03": 1, "0x04": 2, "0x18": 4, "0x60": 8, "0x80": 16}
# Skylake has five weights and four counters. These masks overlap so that the weights add up:
# 1, 2 = 7 - 5, 4 = 9 - 5, 8 = 1 + 7 and 16 = 7 + 9.
_IN_FOUR_COUNTERS = {"0x63": 1, "0xe4": 7, "0x98": 9, "0x1c": -5}
_NO_512 = "it leaves out 512-bit instructions, which is right only for a CPU without AVX-512"
_WIDE, _NARROW = "avx512f", "-avx512f"
# On CPUs with this flag, this event counts the half-precision instructions, which `flops` does not.
HALF_FLAG, HALF_EVENT = "avx512_fp16", "cpu/event=0xcf,umask=0x1f/"


def _intel(weights: Dict[str, int], flag: str, pattern: str = _NAMED) -> Recipe:
    caveat = _NO_512 if flag == _NARROW else ""
    return Recipe(_weighted(pattern, weights), INTEL, flag, file_caveat=caveat)


_BOTH_WAYS = ("read", "write")
_BEATS = [f"{way}_data_beats" for way in _BOTH_WAYS]
_ZEN_L2 = "l2_cache_req_stat.ic_dc_miss_in_l2 + l2_pf_miss_l2_hit_l3{0} + l2_pf_miss_l2_l3{0}"

# The first that passes and fits one run is used, or else the first that passes.
RECIPES: Dict[str, Sequence[Recipe]] = {
    FLOPS: (
        _intel({**_BY_LANES, "8_flops": 8, "512b_packed_single": 16}, _WIDE),
        _intel(_CODED_512, _WIDE, _CODED),
        _intel(_IN_FOUR_COUNTERS, _WIDE, _CODED),
        _intel({**_DOUBLE_512, **_SINGLE_512}, _WIDE),
        _intel({**_BY_LANES, "256b_packed_single": 8}, _NARROW),
        _intel(_CODED_256, _NARROW, _CODED),
        _intel({**_DOUBLE, **_SINGLE}, _NARROW),
        # Zen counts operations. Linux gives this event the second counter that it needs.
        Recipe("fp_ret_sse_avx_ops.all", AMD),
        Recipe("retired_sse_avx_flops.any", AMD),
        Recipe("cpu/event=0x03,umask=0x0f/", AMD, in_files=False),
        Recipe("retired_sse_avx_flops.all", on_node=False),  # LIKWID's name
        Recipe("PAPI_FP_OPS"),
        # On Zen, each of the two counts both precisions.
        Recipe("PAPI_DP_OPS + PAPI_SP_OPS", in_files=False),
    ),
    # For files that hold only one precision.
    "double_flops": (_intel(_DOUBLE_512, _WIDE), _intel(_DOUBLE, _NARROW), Recipe("PAPI_DP_OPS")),
    "single_flops": (_intel(_SINGLE_512, _WIDE), _intel(_SINGLE, _NARROW), Recipe("PAPI_SP_OPS")),
    BYTES: (
        # Granite Rapids has two schedulers in each channel.
        Recipe(
            _lines("uncore_imc/cas_count_{}/", (f"{w}_sch{n}" for w in _BOTH_WAYS for n in "01")),
            INTEL,
        ),
        Recipe(_lines("uncore_imc/cas_count_{}/", _BOTH_WAYS), INTEL),
        Recipe(_lines("unc_m_cas_count_sch{}", ("0.rd", "0.wr", "1.rd", "1.wr")), INTEL),
        Recipe(_lines("unc_m_cas_count.{}", ("rd", "wr")), INTEL),
        Recipe("64 * unc_m_cas_count.all", INTEL),
        Recipe(_lines("cas_count_{}", ("rd", "wr")), on_node=False),  # LIKWID's names
        # Zen 4 and 5, from Linux 6.7 on.
        Recipe(_lines("umc_cas_cmd.{}", ("rd", "wr")), AMD),
        Recipe("64 * umc_cas_cmd.all", AMD),
        Recipe("64 * amd_umc/event=0x0a/", AMD),
        # The data fabric of Zen 2 and 3, of Zen 4, and of Zen 5.
        Recipe(_lines("dram_channel_data_controller_{}", range(8)), AMD),
        Recipe(
            _lines("amd_df/event={:#x},umask=0x38/", range(0x07, 0x200, 0x40)), AMD, flag=_NARROW
        ),
        Recipe(_lines("dram_channel_{}", range(8)), on_node=False),  # LIKWID's names
        Recipe(
            _lines(
                "{}",
                (
                    f"{where}_processor_{beats}_cs{n}"
                    for n in range(12)
                    for where in ("local", "remote")
                    for beats in _BEATS
                ),
            ),
            AMD,
        ),
        Recipe(
            _lines(
                "local_or_remote_socket_{}", (f"{b}_dram_{n}" for n in range(12) for b in _BEATS)
            ),
            AMD,
        ),
    ),
    "instructions": (Recipe("instructions"), Recipe("PAPI_TOT_INS")),
    "branches": (Recipe("branches"), Recipe("PAPI_BR_INS")),
    "branch_misses": (Recipe("branch-misses"), Recipe("PAPI_BR_MSP")),
    "l1d_misses": (
        Recipe("L1-dcache-load-misses"),
        Recipe("l1d.replacement", INTEL),
        Recipe("PAPI_L1_DCM"),
    ),
    "l2_misses": (
        Recipe("l2_lines_in.all", INTEL),
        # Zen 5, Zen 4, and Zen 2 and 3.
        *(Recipe(_ZEN_L2.format(mask), AMD) for mask in (".l2_hwpf", ".all", "")),
        Recipe("PAPI_L2_TCM"),
        Recipe("PAPI_L2_DCM"),
    ),
    "l3_misses": (Recipe("longest_lat_cache.miss", INTEL), Recipe("PAPI_L3_TCM")),
}

_BYTES_IN = {"bytes": 1, "b": 1, "kib": 2**10, "mb": 1e6, "mib": 2**20, "gb": 1e9, "gib": 2**30}


def as_counted(value: float, unit: str) -> float:
    """Returns an event's value in a formula: lines of 64 bytes, if perf shows it in bytes."""
    return value * _BYTES_IN.get(unit.lower(), 64) / 64
