"""The choice and proof of recipes, on stand-ins for CPUs that the lab has no model of."""

import re

import pytest

from hwcheck import areas, spec
from hwcheck.errors import InputError
from hwcheck.node.pmu import workloads
from hwcheck.node.pmu.x86_workloads import ARITHMETIC_PER_TURN
from hwcheck.proofs.metrics import formula, recipes, wanted
from hwcheck.proofs.metrics.choosing import Chooser
from hwcheck.proofs.metrics.counting import Counter, Counts, PerfCounter
from tests.support import FakeNode, write_tree

# FP_ARITH_INST_RETIRED's unit masks, from Linux's tables.
MASKS = {
    "scalar_double": 0x01,
    "scalar_single": 0x02,
    "128b_packed_double": 0x04,
    "128b_packed_single": 0x08,
    "256b_packed_double": 0x10,
    "256b_packed_single": 0x20,
    "512b_packed_double": 0x40,
    "512b_packed_single": 0x80,
}
COMBINED = {**MASKS, "scalar": 0x03, "4_flops": 0x18, "8_flops": 0x60}
AVX2 = "clflush avx fma"
AVX512 = AVX2 + " avx512f"


def node_with(tmp_path, flags):
    node = FakeNode(tmp_path, {"/proc/cpuinfo": f"vendor_id : GenuineIntel\nflags : {flags}\n"})
    node.arch = "x86_64"
    return node


class Xeon(Counter):
    """Counts as Intel's tables say. `error` multiplies the count of an instruction."""

    name = "perf"

    def __init__(self, node, names, counters, error=lambda workload, cpu: 1):
        super().__init__(node)
        self.names, self.counters, self.error = names, counters, error

    def mask(self, event):
        coded = re.fullmatch(r"cpu/event=0xc7,umask=(\w+)/", event)
        return int(coded.group(1), 16) if coded else self.names.get(event.partition(".")[2])

    def knows(self, event):
        return bool(self.mask(event))

    def require(self, event):
        assert self.knows(event)

    def fits(self, events):
        return len(events) <= self.counters

    def kinds_of_core(self):
        return [[0, 1]]

    def count(self, events, workload, cpus, turns):
        kind = {**workloads.ARITHMETIC, **workloads.WAITING}.get(workload)
        bit = each = 0
        if kind:
            bit = 1 << 2 * (0, 128, 256, 512).index(kind.width) + (kind.precision == 32)
            each = ARITHMETIC_PER_TURN * (2 if kind.operation == "fused" else 1)
        own = {
            cpu: {n: each * self.error(workload, cpu) * bool(self.mask(n) & bit) for n in events}
            for cpu in cpus
        }
        return {cpu: Counts(counts, counts) for cpu, counts in own.items()}


def chosen(counter, metric="flops", **own):
    table = {"recipes": own}
    choice = Chooser(counter, table).choose({metric: wanted.quantities(metric, table)})
    return choice.outcomes[metric], choice.proven


@pytest.mark.parametrize(
    ("flags", "names", "counters", "part", "events"),
    [
        (AVX2, COMBINED, 4, "4_flops", 4),
        (AVX2, MASKS, 4, "umask=0x18", 4),
        (AVX2, {}, 3, "umask=0x18", 4),
        (AVX512, COMBINED, 8, "8_flops", 5),
        (AVX512, {}, 8, "umask=0x60", 5),
        # Skylake-SP with both threads of a core on.
        (AVX512, MASKS, 4, "umask=0xe4", 4),
        # perf 6.12 gives that CPU's 8_flops the code of 4_flops.
        (AVX512, {**COMBINED, "8_flops": 0x18}, 8, "umask=0x60", 5),
    ],
)
def test_a_xeon_gets_a_recipe_that_suits_it(tmp_path, flags, names, counters, part, events):
    outcome, (recipe,) = chosen(Xeon(node_with(tmp_path, flags), names, counters))
    assert (outcome.status, recipe.proof) == ("pass", "exact")
    assert part in recipe.formula and len(formula.parse(recipe.formula).events) == events


def test_each_of_our_intel_recipes_is_right_where_it_applies_and_only_there(tmp_path):
    own = [each for each in recipes.RECIPES["flops"] if each.vendor == recipes.INTEL]
    for flags, flag in ((AVX2, "-avx512f"), (AVX512, "avx512f")):
        xeon = Xeon(node_with(tmp_path, flags), COMBINED, 8)
        passing = [r for r in own if chosen(xeon, flops={"formula": r.formula})[1]]
        # Its masks overlap, so each of its events counts on any Xeon.
        assert [r for r in passing if flag == r.flag or "0xe4" not in r.formula] == [
            r for r in own if r.flag == flag
        ]


@pytest.mark.parametrize(
    ("error", "cause"),
    [
        (lambda workload, cpu: 1.02, "counts-wrong"),
        (lambda workload, cpu: 0.5 if "fused" in workload else 1, "counts-wrong"),
        (lambda workload, cpu: 0 if workload == "add-single-512" else 1, "counts-wrong"),
        (lambda workload, cpu: 1.5 if "memory" in workload else 1, "counts-wrong"),
        (lambda workload, cpu: cpu == 0, "counts-nothing"),
    ],
)
def test_a_cpu_that_miscounts_anything_gets_no_flops(tmp_path, error, cause):
    outcome, proven = chosen(Xeon(node_with(tmp_path, AVX512), COMBINED, 8, error))
    assert (outcome.status, outcome.cause.id, proven) == ("fail", cause, [])


def test_half_precision_is_watched_where_the_cpu_has_it(tmp_path):
    _, (recipe,) = chosen(Xeon(node_with(tmp_path, AVX512 + " avx512_fp16"), COMBINED, 8))
    assert recipe.watched == "cpu/event=0xcf,umask=0x1f/"


DOUBLE = "fp_arith_inst_retired.scalar_double"
WIDE = "fp_arith_inst_retired.512b_packed_double"


@pytest.mark.parametrize(
    ("text", "answers", "more", "result"),
    [
        (DOUBLE, {"add-double-scalar": 8, "add-single-scalar": 0}, {}, "exact"),
        (DOUBLE, {"add-double-scalar": 7}, {"tolerance": 0.2}, "loose"),
        (f"{DOUBLE} / (2 * {DOUBLE})", {"add-double-scalar": 0.5}, {}, "exact"),
        (DOUBLE, {"add-double-scalar": 7}, {"tolerance": 0.1}, "counts-wrong"),
        (DOUBLE, {"add-double-scalar": 8, "fused-double-scalar": 0}, {}, "counts-wrong"),
        (f"1 / {DOUBLE}", {"loop": 1}, {}, "counts-wrong"),
        (f"{DOUBLE} + 9 * {WIDE}", {"add-double-scalar": 8}, {}, "recipe-untried"),
        (f"8 * {WIDE}", {"add-double-512": 64}, {}, "recipe-untried"),
    ],
)
def test_a_users_recipe_is_held_to_its_own_answers(tmp_path, text, answers, more, result):
    xeon = Xeon(node_with(tmp_path, AVX2), MASKS, 4)
    outcome, proven = chosen(xeon, "mine", mine={"formula": text, "answers": answers, **more})
    assert (proven[0].proof if proven else outcome.cause.id) == result


class Controllers(PerfCounter):
    """Counts `lines` of each direction for a turn of its stream, and `noise` beside them."""

    def __init__(self, node, knows, lines, noise=0):
        Counter.__init__(self, node)
        self.layout = type("Layout", (), {"node": node, "allowed": [0], "pmus": []})
        self.knows, self.lines, self.noise = re.compile(knows).search, lines, noise

    def fits(self, events):
        return True

    def is_node_wide(self, event):
        return True

    def count_stream(self, events, workload, cpu):
        way = workload.partition("-")[2]
        net = {name: self.lines[way] * (way in name) for name in events}
        return Counts(net, {name: lines + self.noise for name, lines in net.items()})


@pytest.mark.parametrize(
    ("knows", "read", "write", "noise", "result"),
    [
        ("imc/cas_count_[a-z]+/", 1, 1.03, 0.05, "exact"),
        ("imc/cas_count_[a-z]+/", 1, 2, 0, "loose"),
        ("imc/cas_count_[a-z]+_sch", 0.5, 0.5, 0, "exact"),
        # Granite Rapids under a kernel that names only one of its two schedulers.
        ("imc/cas_count_[a-z]+/", 0.5, 0.5, 0, "counts-wrong"),
        ("imc/cas_count_[a-z]+/", 11 / 12, 11 / 12, 0, "counts-wrong"),
        ("imc/cas_count_[a-z]+/", 2, 2, 0, "counts-wrong"),
        ("imc/cas_count_[a-z]+/", 1, 0, 0, "counts-nothing"),
        ("imc/cas_count_[a-z]+/", 1, 1, 0.5, "node-shared"),
        ("nothing", 1, 1, 0, "no-recipe"),
    ],
)
def test_memory_must_count_a_stream_in_each_direction(tmp_path, knows, read, write, noise, result):
    lines = {"read": read, "write": write}
    outcome, proven = chosen(Controllers(node_with(tmp_path, AVX2), knows, lines, noise), "memory")
    assert (proven[0].proof if proven else outcome.cause.id) == result


def test_memory_without_cpus_is_named(tmp_path):
    lists = {"has_memory": "0-2", "has_cpu": "0-1"}
    node = node_with(tmp_path, AVX2)
    write_tree(tmp_path / "sys/devices/system/node", lists)
    outcome, (recipe,) = chosen(
        Controllers(node, "count_[a-z]+/", {"read": 1, "write": 1}), "memory"
    )
    assert (outcome.cause.id, recipe.proof) == ("metric-partial", "loose")


@pytest.mark.parametrize(("text", "is_taken"), [("u/read/", True), ("u/read/ + u/other/", False)])
def test_each_of_a_users_uncore_events_must_be_triggered(tmp_path, text, is_taken):
    units = Controllers(node_with(tmp_path, AVX2), "", {"read": 1})
    units.require = lambda event: None
    outcome, proven = chosen(units, "mine", mine={"formula": text, "answers": {"stream-read": 1}})
    assert proven if is_taken else outcome.cause.id == "recipe-untried"


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ({"require": ["flop"]}, "did you mean 'flops'"),
        ({"require": []}, "is empty"),
        ({"recipes": {"x": {"formula": "a +"}}}, "recipes.x.formula: a number or an event"),
        ({"recipes": {"x": {"formula": "a + PAPI_TOT_INS"}}}, "mixes PAPI's"),
        ({"recipes": {"x": {"formula": "a"}}}, "needs answers"),
        ({"recipes": {"x": {"formula": "a", "answers": {"loop": 0}}}}, "one is above 0"),
        ({"recipes": {"x": {"formula": "a", "answers": {"lop": 1}}}}, "did you mean 'loop'"),
        ({"recipes": {"flops": {"formula": "a", "answers": {"loop": 1}}}}, "only a formula"),
        ({"recipes": {"trusted": {"formula": "a", "answers": {"loop": 1}}}}, "column of hwcheck"),
        ({"recipes": {"=1": {"formula": "a", "answers": {"loop": 1}}}}, "a name is a letter"),
    ],
)
def test_a_bad_table_is_refused(table, complaint):
    with pytest.raises(InputError, match=re.escape(complaint)):
        spec.validate({"metrics": table}, areas.ALL)
