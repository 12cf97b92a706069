"""The metrics' columns and sets, from counts that the tests make up."""

import csv
import io
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from hwcheck.campaign import records
from hwcheck.campaign.audit import launches, metric_columns, rendering
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.plan import metric_sets, planning
from hwcheck.campaign.plan.planning import Source
from hwcheck.campaign.typed_json import Mismatch
from hwcheck.cli import plan
from hwcheck.engine.outcome import failed, passed
from hwcheck.node.pmu.command_counters import count
from hwcheck.proofs.metrics.causes import NO_RECIPE
from hwcheck.proofs.metrics.choosing import Choice
from hwcheck.proofs.metrics.recipes import OUR_COLUMNS, Proven
from hwcheck.report.page import Style
from hwcheck.spec import toml
from tests import ledger
from tests.campaign.samples import audited, pat_report, perf
from tests.support import hwcheck

ZEN = "fp_ret_sse_avx_ops.all"
FLOPS = Proven("flops", ZEN, "exact", "")
MEMORY = Proven("memory_bytes", "64 * (low + high)", "loose", "", node_wide=True)
ENERGY = Proven("joules", "package-0", "loose", "", node_wide=True)


def means(audit):
    (row,) = audit.rows
    return {name: row.figures[name].mean for name in row.proofs}


def causes(audit):
    return {each.cause: each.status for _, each in audit.raised()}


def perf_of(counts, unit=""):
    return perf(*((f"{value:,}", f"{unit} {name}") for name, value in counts.items()))


def arith(precision, *widths, pattern="fp_arith_inst_retired.{}"):
    masks = [f"scalar_{precision}", *(f"{width}b_packed_{precision}" for width in widths)]
    return {pattern.format(mask): 10**9 for mask in masks}


def test_no_figure_of_a_users_can_take_a_metrics_name():
    assert all(map(OUR_COLUMNS.fullmatch, metric_columns.ORDER))


@pytest.mark.parametrize("pattern", ["fp_arith_inst_retired.{}:u", "cpu/fp_arith_inst_retired.{}/"])
def test_intels_events_in_a_file_give_flops_that_are_not_proven(pattern):
    counts = {
        name: value
        for precision in ("double", "single")
        for name, value in arith(precision, 128, 256, 512, pattern=pattern).items()
    }
    audit = audited(perf_of(counts))
    assert means(audit) == approx({"flops": 44e9, "gflop_per_s": 22})
    assert causes(audit) == {}
    assert "gflop_per_s  (not proven)" in rendering.render(audit, "text", Style())
    (cells,) = csv.DictReader(io.StringIO(rendering.render(audit, "csv", Style())))
    assert (cells["flops"], cells["flops proof"]) == ("44000000000", "none")


def test_one_precision_is_not_called_flops_and_a_missing_width_is_flagged():
    audit = audited(perf_of(arith("double", 128, 256)))
    assert means(audit) == approx({"double_flops": 7e9, "double_gflop_per_s": 3.5})
    assert causes(audit) == {"metric-partial": "warn"}


@pytest.mark.parametrize(
    "counts",
    [
        arith("double", 256),
        {f"{ZEN}:k": 5},
        {f"cpu_core/{ZEN}/": 5},
        {f"cpu/{ZEN},cmask=1/": 5},
        {"cpu/event=0x03,umask=0x0f/": 5},
        {"uncore_imc/cas_count_read/": 5},
        {f"dram_channel_data_controller_{n}": 5 for n in range(4)},
    ],
)
def test_a_part_of_a_recipes_events_gives_nothing(counts):
    assert means(audited(perf_of(counts))) == {}


@pytest.mark.parametrize(
    ("names", "unit", "each", "flags"),
    [
        (["uncore_imc/cas_count_read/", "uncore_imc/cas_count_write/"], "MiB", 2**20, {}),
        (["unc_m_cas_count.rd", "unc_m_cas_count.wr"], "", 64, {}),
        (["umc_cas_cmd.rd", "umc_cas_cmd.wr"], "", 64, {}),
        (
            [f"uncore_imc_{n}/cas_count_{way}/" for n in (0, 1) for way in ("read", "write")],
            "MiB",
            2**20,
            {"metric-partial": "warn"},
        ),
    ],
)
def test_memory_controllers_in_a_file_give_bytes(names, unit, each, flags):
    audit = audited(perf_of(dict.fromkeys(names, 1000), unit))
    total = 1000 * each * len(names)
    assert means(audit) == approx({"memory_bytes": total, "memory_gb_per_s": total / 2e9})
    assert causes(audit) == flags


@pytest.mark.parametrize(
    ("anchors", "flags"),
    [
        ([{}, {}], {"counted-apart": "warn"}),
        ([{"instructions": 1000}, {"instructions": 1001}], {}),
        ([{"instructions": 1000}, {"instructions": 1040}], {"counted-apart": "warn"}),
    ],
)
def test_a_ratio_across_files_is_flagged_unless_they_did_the_same_work(anchors, flags):
    first, second = {ZEN: 128_000, **anchors[0]}, {"umc_cas_cmd.all": 1000, **anchors[1]}
    audit = audited(perf_of(first), perf_of(second))
    assert (means(audit)["flops_per_byte"], causes(audit)) == (2, flags)


def test_units_that_perf_does_not_merge_are_added_only_if_it_names_them():
    ways = ["unc_m_cas_count.rd", "unc_m_cas_count.wr"]
    named = audited(perf(*(("100", f" {way} [uncore_imc_{n}]") for way in ways for n in (0, 1))))
    assert (means(named)["memory_bytes"], causes(named)) == (400 * 64, {"metric-partial": "warn"})
    assert means(audited(perf(*(("100", f" {way}") for way in ways * 2)))) == {}


def test_craypats_mean_of_the_ranks_becomes_their_total():
    row = "  PAPI_FP_OPS                  0.500G/sec    1,000,000,000 ops\n"
    audit = audited(pat_report(ranks=128, extra=row))
    assert (means(audit), causes(audit)) == (approx({"flops": 128e9, "gflop_per_s": 64}), {})


def test_flops_of_ranks_that_are_averaged_are_flagged():
    lines = perf_of({ZEN: 1000}).splitlines()
    audit = audited("\n".join(f"{rank}: {line}" for rank in (0, 1) for line in lines))
    assert (means(audit)["flops"], causes(audit)) == (1000, {"metric-partial": "warn"})


def test_misses_are_not_divided_by_instructions_of_other_modes():
    same = means(audited(perf_of({"l2_lines_in.all:u": 30, "instructions:u": 1000})))
    assert same == {"l2_misses": 30, "l2_mpki": 30}
    assert means(audited(perf_of({"l2_lines_in.all": 30, "instructions:u": 1000}))) == {
        "l2_misses": 30
    }


def record(label, repeat, counts, proven, seconds=2, busy=2, pages=(100, 0), **changes):
    """A run of one busy thread, on a socket that has two NUMA nodes."""
    content = {
        **dict.fromkeys(("rank", "status"), 0),
        "labels": {},
        "command": ["solver"],
        "source": "perf",
        "set": label,
        "events": list(counts),
        "anchors": [],
        "rotation": {},
        "repeat": repeat,
        "launch": "",
        "ranks": 1,
        "host": "n1",
        "hardware": {"numa_nodes": 2, "sockets": 1},
        "started": 100 * repeat + ord(label),
        "seconds": seconds,
        "copies": [
            {
                "user_seconds": 2,
                "system_seconds": 0,
                "counts": {n: count(v, shared=n in ("low", "high")) for n, v in counts.items()},
            }
        ],
        "numastat": {
            "before": {f"node{n}": {"numa_hit": 5} for n in (0, 1)},
            "after": {f"node{n}": {"numa_hit": 5 + pages[n]} for n in (0, 1)},
        },
        "energy": {"joules": {}, "total": 100 * seconds, "lost": {}},
        "scheduling": {"ran": 2, "waited": 0, "longest_wait": 0, "cpus_busy": 2, "node_busy": busy},
        "metrics": [dict(each._asdict()) for each in proven],
        **changes,
    }
    return records.from_json(content, f"r/default/{label}.{repeat}")


def merged(*made):
    audit = Audit(launches.measurements(made))
    ledger.note_audit(audit.to_json())
    return audit


ALL = (FLOPS, MEMORY, ENERGY)
WHOLE = {ZEN: 8e9, "low": 3e7, "high": 2e7}


def test_a_users_recipe_does_not_take_an_events_column():
    audit = merged(record("A", 1, {"cycles": 4e9}, [Proven("cycles", "cycles / 2", "exact", "")]))
    for name in ("csv", "runs"):
        (cells,) = csv.DictReader(io.StringIO(rendering.render(audit, name, Style())))
        assert (float(cells["own_cycles"]), float(cells["cycles"])) == (2e9, 4e9)


def test_each_column_has_the_spread_of_its_runs_and_its_weakest_proof():
    audit = merged(record("A", 1, WHOLE, ALL), record("A", 2, WHOLE, ALL, seconds=2.1))
    (row,) = audit.rows
    rate = row.figures["gflop_per_s"]
    assert (rate.runs, rate.max, rate.min) == (2, 4, approx(8 / 2.1))
    assert row.figures["gflop_per_joule"].max == approx(0.04)
    assert (row.figures["flops_per_byte"].mean, row.figures["flops_per_byte"].stdev) == (2.5, 0)
    assert (row.proofs["gflop_per_s"], row.proofs["flops_per_byte"]) == ("exact", "loose")
    assert causes(audit) == {}


@pytest.mark.parametrize(("pages", "flags"), [((95, 5), {}), ((0, 100), {"counted-apart": "warn"})])
def test_channels_that_take_two_runs_are_added_round_by_round(pages, flags):
    made = [record("A", n, {ZEN: 8e9, "low": 3e7 + n * 1e6}, ALL) for n in (1, 2, 3)]
    made += [record("B", n, {ZEN: 8e9, "high": 2e7}, ALL, pages=pages) for n in (1, 2)]
    audit = merged(*made)
    figures = audit.rows[0].figures
    assert (figures["flops"].runs, figures["memory_bytes"].runs) == (5, 2)
    assert (figures["memory_bytes"].min, figures["memory_bytes"].max) == (64 * 51e6, 64 * 52e6)
    assert figures["memory_gb_per_s"].max == approx(64 * 52e6 / 2e9)
    assert figures["flops_per_byte"].max == approx(8e9 / 64 / 51e6)
    assert causes(audit) == flags


@pytest.mark.parametrize(
    ("flops", "seconds", "flags"),
    [(0, 2.05, {}), (0, 2.15, {"counted-apart": "warn"}), (1e9, 2.15, {})],
)
def test_runs_with_no_flops_to_compare_are_compared_by_their_time(flops, seconds, flags):
    first = record("A", 1, {ZEN: flops, "low": 3e7}, ALL)
    assert causes(merged(first, record("B", 1, {ZEN: flops, "high": 2e7}, ALL, seconds))) == flags


def test_half_of_the_channels_give_no_bandwidth():
    audit = merged(record("A", 1, {ZEN: 8e9, "low": 3e7}, ALL))
    assert not {"memory_bytes", "flops_per_byte"} & set(audit.rows[0].figures)
    assert causes(audit) == {"metric-missing": "fail"}


def test_bytes_and_joules_of_a_shared_node_are_left_out():
    shared = record("A", 2, {**WHOLE, "low": 3.3e7}, ALL, busy=4)
    audit = merged(record("A", 1, WHOLE, ALL), shared)
    runs = {name: spread.runs for name, spread in audit.rows[0].figures.items()}
    assert [runs[name] for name in ("flops", "memory_bytes", "joules", "watts")] == [2, 1, 1, 1]
    assert causes(audit) == {"node-shared": "warn"}
    alone = merged(shared)
    assert set(means(alone)) == {"flops", "gflop_per_s"} and "joules" not in alone.rows[0].figures
    assert causes(alone) == {"node-shared": "warn", "metric-missing": "fail"}
    unasked = merged(record("A", 1, {ZEN: 8e9}, [FLOPS], busy=4))
    assert (set(means(unasked)), causes(unasked)) == ({"flops", "gflop_per_s"}, {})


def test_a_short_runs_energy_is_flagged():
    copies = [{"user_seconds": 0.1, "system_seconds": 0, "counts": {}}]
    audit = merged(record("A", 1, {}, [ENERGY], seconds=0.1, busy=0.1, copies=copies))
    assert causes(audit) == {"too-short-for-energy": "warn"}


@pytest.mark.parametrize(("half", "flags"), [(10, {}), (1e8, {"metric-partial": "warn"})])
def test_work_in_half_precision_is_flagged(half, flags):
    made = record("A", 1, {ZEN: 8e9, "half": half}, [FLOPS._replace(watched="half")])
    assert causes(merged(made)) == flags


def test_a_recipe_is_not_applied_to_runs_for_which_it_was_not_proven():
    before = Proven("mine", f"2 * {ZEN}", "exact", "")
    after = before._replace(formula=f"3 * {ZEN}")
    made = [record("A", n, {ZEN: 10}, own) for n, own in enumerate([[], [before], [after]], 1)]
    mine = merged(*made).rows[0].figures["mine"]
    assert (mine.mean, mine.runs) == (30, 1)


@pytest.mark.parametrize("change", [{"formula": "a +"}, {"proof": "so-so"}, {"quantity": "ipc"}])
def test_a_damaged_recipe_is_refused(change):
    with pytest.raises(Mismatch, match="metrics"):
        record("A", 1, WHOLE, [FLOPS._replace(**change)])


class Pools(Source):
    """Events that start with `u` have counters of their own."""

    name = "perf"

    def __init__(self, counters):
        self.counters = counters

    def judge(self, events):
        return passed("they count")

    def fits(self, events):
        shared = sum(name.startswith("u") for name in events)
        return shared <= 4 and len(events) - shared <= self.counters


@given(st.integers(2, 8), st.integers(1, 8), st.integers(1, 12), st.integers(0, 3), st.booleans())
def test_every_event_gets_a_set_that_fits(counters, flops, channels, plain, has_anchor):
    source, anchors = Pools(counters), ["anchor"] * has_anchor
    names = {"flops": [f"f{n}" for n in range(flops)]}
    names["memory_bytes"] = [f"u{n}" for n in range(channels)]
    names.update(instructions=["instructions"], l1d_misses=["l1"])
    proven = [Proven(name, " + ".join(own), "exact", "") for name, own in names.items()]
    given_sets = {f"B{n}": [*anchors, f"p{n}"] for n in range(plain)}
    sets = metric_sets.add_to(source, given_sets, proven, anchors)
    assert all(source.fits(own) and set(anchors) <= set(own) for own in sets.values())
    assert all(sets[label][: len(own)] == own for label, own in given_sets.items())
    assert {*metric_sets.events_of(proven)} <= {name for own in sets.values() for name in own}
    for events in names.values():
        if source.fits([*anchors, *events]):
            assert any(set(events) <= set(own) for own in sets.values())
    assert channels > 4 or all("u0" in own for own in sets.values())


def test_energy_alone_gets_a_set_with_no_events():
    assert metric_sets.add_to(Pools(4), {}, [ENERGY], []) == {"A": []}


def test_a_plan_keeps_what_is_proven_and_names_what_is_refused(monkeypatch, capfd):
    outcomes = {"flops": passed("exact", recipes={}), "memory": failed(NO_RECIPE, "has none")}
    source, choice = Pools(4), Choice("perf", outcomes, [FLOPS])
    made = metric_sets.complete(source, planning.make(source, ["cycles"]), choice, {})

    def planned_afar(answer):
        reply = SimpleNamespace(node="n1", refused=None, failure=None, value=answer.to_json())
        monkeypatch.setattr(plan.asking, "ask_one", lambda *_: reply)
        return plan.main(["--node=n1", "--metrics=flops,memory", "cycles"]), capfd.readouterr()

    status, said = planned_afar(made)
    assert toml.parse(said.out) == {
        "schema": 1,
        "counters": {"sets": {"A": ["cycles", ZEN]}},
        "metrics": {"require": ["flops"]},
    }
    assert status == 1 and "cannot count memory (no-recipe): has none" in said.err
    status, said = planned_afar(made._replace(sets={"A": ["cycles", ZEN, "other"]}))
    assert (status, said.out) == (3, "")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--metrics=flop"], "there is no metric 'flop'; did you mean 'flops'?"),
        (["--metrics=,"], "--metrics names no metric"),
        (["--metrics=flops", "--set=A"], "cannot be combined with --set"),
        (["--metrics=flops", "--with=craypat"], "cannot be combined with CrayPat"),
    ],
)
def test_a_bad_request_runs_nothing(run, tmp_path, words, complaint):
    result = run(*words, "--", "touch", "ran")
    assert result.returncode == 125 and complaint in result.stderr
    assert not (tmp_path / "ran").exists()


def test_a_recipe_is_proven_in_the_unit_that_a_run_stores(run, tmp_path):
    # A turn takes about so many nanoseconds, and a run stores milliseconds.
    recipe = 'formula = "task-clock"\nanswers = { loop = 1 }\ntolerance = 0.9'
    (tmp_path / "spec.toml").write_text(f"[metrics.recipes.mine]\n{recipe}")
    result = run("--", "true")
    assert result.returncode == 125 and "mine = task-clock" in result.stderr


def test_every_metric_that_is_refused_is_named(tmp_path):
    recipe = '{ formula = "no_such_event", answers = { loop = 2 } }'
    (tmp_path / "spec.toml").write_text(f"[metrics.recipes]\none = {recipe}\ntwo = {recipe}")
    done = hwcheck("run", "--spec=spec.toml", "--metrics=one,two", "--", "true", cwd=tmp_path)
    assert done.returncode == 125
    assert "metric one, like two (" in done.stderr
