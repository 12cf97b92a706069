"""What a PAPI event must read, and over which workload. Nothing here touches a machine."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.counters import known_answers
from hwcheck.node.workloads import MIXED, MIXED_INSTRUCTIONS, SPIN, WALK, WALK_OUTRUNS_TLB

if TYPE_CHECKING:
    from collections.abc import Sequence


class Answer:
    """The base: nothing is known, so any count will do."""

    verified = False

    def __init__(self, workload: str = MIXED, must_count: bool = False) -> None:
        self.workload = workload
        self.must_count = must_count

    def is_right(self, count: int, turns: int, nanoseconds: float) -> bool:
        return True

    def description(self, count: int, turns: int, nanoseconds: float) -> str:
        return f"{'counts' if self.must_count else 'starts'}; value not verified"


class PerTurn(Answer):
    verified = True

    def __init__(self, least: int, most: "int | None" = None, tolerance: float = 0.05) -> None:
        super().__init__(must_count=True)
        self.least, self.most, self.tolerance = least, most or least, tolerance

    def is_right(self, count: int, turns: int, nanoseconds: float) -> bool:
        return (
            self.least * (1 - self.tolerance) <= count / turns <= self.most * (1 + self.tolerance)
        )

    def description(self, count: int, turns: int, nanoseconds: float) -> str:
        upper = f" to {self.most * turns:,}" if self.most != self.least else ""
        return f"counted {count:,} of {self.least * turns:,}{upper}"


class Cycles(Answer):
    verified = True

    def is_right(self, count: int, turns: int, nanoseconds: float) -> bool:
        # The time takes in PAPI's own calls, which a hypervisor makes slow: it bounds one way only.
        return count >= turns / 2 and count <= known_answers.FASTEST_GHZ * nanoseconds

    def description(self, count: int, turns: int, nanoseconds: float) -> str:
        return f"counted {count:,} cycles for {MIXED_INSTRUCTIONS * turns:,} instructions"


class FirstLevelMisses(Answer):
    verified = True

    def is_right(self, count: int, turns: int, nanoseconds: float) -> bool:
        # Nearly every load misses. Prefetches may add to that, and merged misses take from it.
        return turns / 4 <= count <= turns * 8

    def description(self, count: int, turns: int, nanoseconds: float) -> str:
        return f"counted {count:,} for {turns:,} loads that miss"


NOT_KNOWN = Answer()
TRIGGERED = Answer(must_count=True)

_ALWAYS = {
    "PAPI_TOT_INS": PerTurn(MIXED_INSTRUCTIONS, tolerance=known_answers.TOLERANCE),
    "PAPI_TOT_CYC": Cycles(must_count=True),
    "PAPI_L1_DCM": FirstLevelMisses(WALK, must_count=True),
}
# These hold where the preset is made of events that count at retirement. Others count speculative
# or reissued operations too. Some CPUs cannot tell the precisions apart, hence the ranges.
_IF_RETIRED = {
    "PAPI_BR_INS": PerTurn(1),
    "PAPI_BR_CN": PerTurn(1),
    "PAPI_BR_TKN": PerTurn(1),
    "PAPI_LD_INS": PerTurn(1),
    "PAPI_SR_INS": PerTurn(1),
    "PAPI_LST_INS": PerTurn(2),
    "PAPI_FP_INS": PerTurn(2, 3),
    "PAPI_FP_OPS": PerTurn(2, 3),
    "PAPI_DP_OPS": PerTurn(2, 3),
    "PAPI_SP_OPS": PerTurn(1, 3),
}
_RETIRED = ("RETIRED", "FP_ARITH", "PM_BR_CMPL", "PM_BR_TAKEN_CMPL")
_TRIGGERED = ("REF_CYC", "TOT_IIS", "BR_MSP", "BR_PRC", "L1_DCA", "L1_DCR", "L1_DCW", "L1_DCH")
_BY_WALK = (
    "L1_TCM",
    "L1_LDM",
    "L2_DCA",
    "L2_DCR",
    "L2_TCA",
    "L2_DCM",
    "L2_TCM",
)
_TLB_MISSES = ("PAPI_TLB_DM", "PAPI_TLB_TL")
# Native events that mean the same as a preset.
_SAME_AS = {
    "PAPI_TOT_INS": ("INSTRUCTIONS", "PERF_COUNT_HW_INSTRUCTIONS", "INST_RETIRED", "PM_INST_CMPL"),
    "PAPI_TOT_CYC": ("CYCLES", "CPU-CYCLES", "PERF_COUNT_HW_CPU_CYCLES", "CPU_CYCLES", "PM_CYC"),
}
_SOFTWARE_CLOCKS = (
    "TASK-CLOCK",
    "CPU-CLOCK",
    "PERF_COUNT_SW_TASK_CLOCK",
    "PERF_COUNT_SW_CPU_CLOCK",
)
# Of the energy domains, only these always draw power. A missing DRAM or GPU domain reads 0.
_ENERGY = ("PACKAGE_ENERGY", "RAPL_ENERGY_PKG", "PM_ENERGY:NODE")


def answer_for(name: str, natives: "Sequence[str]") -> Answer:
    name = name.upper()
    bare = name.rpartition("::")[2]
    preset = next((preset for preset, names in _SAME_AS.items() if bare in names), name)
    if preset in _ALWAYS:
        return _ALWAYS[preset]
    if preset in _IF_RETIRED:
        return _by_definition(preset, [native.upper() for native in natives])
    if (name[:5] == "PAPI_" and name[5:] in _TRIGGERED) or bare in _SOFTWARE_CLOCKS:
        return TRIGGERED
    if name[:5] == "PAPI_" and name[5:] in _BY_WALK:
        return Answer(WALK, must_count=True)
    if name in _TLB_MISSES:
        return Answer(WALK, must_count=WALK_OUTRUNS_TLB)
    if bare.startswith(_ENERGY) or bare.rstrip("0123456789") == "ENERGY_UJ:ZONE":
        return Answer(SPIN, must_count=True)
    return NOT_KNOWN


def _by_definition(preset: str, natives: "Sequence[str]") -> Answer:
    """The workload's floating point is scalar and not x87, which some definitions leave out."""
    if all("X87" in native and "SSE" not in native for native in natives):
        return NOT_KNOWN
    precise = preset in ("PAPI_DP_OPS", "PAPI_SP_OPS")
    if all(any(mark in native for mark in _RETIRED) for native in natives):
        return _IF_RETIRED[preset]
    return NOT_KNOWN if precise else TRIGGERED
