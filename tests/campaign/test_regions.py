"""The readers of PAPI's high-level API and of likwid-perfctr, on what those wrote in the lab."""

import json

import pytest
from pytest import approx

from hwcheck.campaign.audit import inputs
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.readers.base import Unreadable
from tests.campaign.samples import audited, parsed, raised, values, written
from tests.support import write_tree

# What two threads of tests/lab/regions.c do.
FLOPS = {"fma": 32e6, "scalar add": 2e6, "whole": 34e6}
PAPI, TABLES, CSV = map(written, ("xeon-papi7.json", "xeon-markers.txt", "rome-markers.csv"))
XEON = {"FP_ARITH_INST_RETIRED_SCALAR_DOUBLE": 1, "FP_ARITH_INST_RETIRED_256B_PACKED_DOUBLE": 4}


def by_region(audit, weights):
    return {
        row.labels["region"]: sum(row.counters[name].mean * n for name, n in weights.items())
        for row in audit.rows
    }


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("xeon-papi7.json", {"PAPI_DP_OPS": 1}),
        ("xeon-markers.txt", XEON),
        ("rome-markers.csv", {"RETIRED_SSE_AVX_FLOPS_ALL": 1}),
    ],
)
@pytest.mark.parametrize("label", ["", "7: "])
def test_each_region_has_a_row_with_its_known_work(name, weights, label):
    text = "".join(label + line for line in written(name).splitlines(True))
    audit = audited(text + text)
    assert by_region(audit, weights) == approx(FLOPS, rel=1e-3)
    assert audit.trusted and [row.size for row in audit.rows] == [2, 2, 2]
    derived = (row.figures.get("flops") or row.figures["double_flops"] for row in audit.rows)
    assert [each.mean for each in derived] == approx(list(FLOPS.values()), rel=1e-3)
    assert all(row.figures["ipc"].mean == approx(1, rel=0.02) for row in audit.rows)


def test_papi_6_has_another_layout_and_no_time():
    audit = audited(written("rome-papi6.json"))
    instructions = {"fma": 12e6, "scalar add": 6e6, "whole": 18e6}
    assert by_region(audit, {"PAPI_TOT_INS": 1}) == approx(instructions, rel=2e-3)
    whole = audit.rows[2]
    assert whole.counters["perf::TASK-CLOCK"].mean == approx(18.444319)
    assert "seconds" not in whole.figures and audit.headline[0] == "pass"


def test_a_region_takes_as_long_as_its_slowest_thread():
    assert parsed(TABLES)[0].seconds == 0.018322
    assert parsed(CSV)[0].seconds == 0.018144
    threads = json.loads(PAPI)["threads"].values()
    times = [sum(int(t["regions"][n]["real_time_nsec"]) for n in "12") / 1e9 for t in threads]
    assert parsed(PAPI)[1].seconds == max(times)


@pytest.mark.parametrize("layout", [{}, {"indent": 4, "sort_keys": True}])
def test_papis_json_may_be_laid_out_anew(layout):
    content = json.loads(PAPI.replace('"name":"fma"', '"name":"fm\u00e4", "later":"key"'))
    runs = parsed(json.dumps(content, **layout))
    assert runs[1].labels == {"region": "fm\u00e4"}
    assert list(map(values, runs)) == list(map(values, parsed(PAPI)))


def test_a_recursive_region_and_an_instant_event_are_not_added_up():
    nested = audited(PAPI.replace('"name":"fma"', '"name":"whole"'))
    assert by_region(nested, {"PAPI_DP_OPS": 1}) == approx({"scalar add": 2e6, "whole": 34e6}, 1e-3)
    fma = parsed(written("xeon-papi7-instant.txt"))[1]
    assert values(fma) == {"PAPI_TOT_INS": 6002961, "PAPI_TOT_CYC=instant": 6028421}


def of_folder(tmp_path, files):
    write_tree(tmp_path, files)
    return Audit(inputs.read([str(tmp_path)], {})[0])


def test_a_folder_of_rank_files_is_one_launch(tmp_path):
    folders = ("n=3/papi_hl_output", "n=3/papi_hl_output-20300101-000000")
    audit = of_folder(
        tmp_path, {f"{f}/rank_00000{n}.json": PAPI for f in folders for n in range(3)}
    )
    tripled = {region: 3 * flops for region, flops in FLOPS.items()}
    assert by_region(audit, {"PAPI_DP_OPS": 1}) == approx(tripled, rel=1e-3)
    row = audit.rows[0]
    assert (row.name, row.ranks, row.size, row.scope) == ("n=3,region=fma", 3, 2, "sum of 3 ranks")
    assert audit.headline[0] == "pass"


def test_a_rank_that_does_far_more_in_a_region_is_flagged(tmp_path):
    heavy = PAPI.replace('"PAPI_DP_OPS":"1000004"', '"PAPI_DP_OPS":"900000000"')
    audit = of_folder(tmp_path, {"rank_000000.json": PAPI, "rank_000001.json": heavy})
    ((where, found),) = audit.raised()
    assert (where, found.cause) == ("region=scalar add", "ranks-imbalanced")
    assert found.summary == "from 2,000,008 on rank 0 to 1,800,000,000 on rank 1"


def test_a_missing_rank_is_flagged_and_a_nodes_event_is_not_added_over_ranks(tmp_path):
    text = PAPI.replace("PAPI_DP_OPS", "rapl:::PACKAGE_ENERGY:PACKAGE0")
    assert values(parsed(text)[0])["rapl:::PACKAGE_ENERGY:PACKAGE0"] == approx(17e6, rel=1e-3)
    audit = of_folder(tmp_path, {"rank_000000.json": text, "rank_000002.json": text})
    assert {each.cause for _, each in audit.raised()} == {"results-cut-off", "not-counted"}
    assert list(audit.rows[0].counters) == ["PAPI_TOT_INS", "PAPI_TOT_CYC"]


def test_memory_channels_and_sockets_are_added_up():
    (run,) = parsed(written("xeon-mem.txt"))
    lines = values(run)["CAS_COUNT_RD"] + values(run)["CAS_COUNT_WR"]
    assert (run.labels, 64 * lines / 1e9) == ({}, approx(0.0327 + 0.0175, rel=0.002))
    assert raised(written("xeon-mem.txt")) == {}
    (row,) = audited(written("xeon-energy.csv")).rows
    assert row.figures["watts"].mean == approx(171.8366 + 21.5386, rel=0.002)
    assert "TEMP_CORE" not in row.counters


def test_the_csv_of_many_threads_is_no_other_tools():
    cells = (line.rstrip(",").split(",") for line in CSV.splitlines()[7:])
    wide = (
        row if row[0] in ("TABLE", "STRUCT") or "CPU " in row[0] else row + row[-2:] * 63
        for row in cells
    )
    audit = audited("\n".join(map(",".join, wide)))
    flops = by_region(audit, {"RETIRED_SSE_AVX_FLOPS_ALL": 1 / 64})
    assert (flops, audit.rows[0].scope) == (approx(FLOPS, 1e-3), "sum of 128 hardware threads")


@pytest.mark.parametrize("between", [";", "\t", ", ", '","'])
def test_a_spreadsheet_may_have_saved_the_csv(between):
    quote = '"' * ('"' in between)
    text = "\n".join(quote + line.replace(",", between) + quote for line in CSV.splitlines())
    found, expected = ([(r.labels, r.seconds, values(r)) for r in parsed(t)] for t in (text, CSV))
    assert found == expected and raised(text) == {}


def test_an_event_with_options_has_its_own_name():
    run = parsed(written("rome-custom.txt"))[1]
    assert 6e6 < values(run)["RETIRED_INSTRUCTIONS"] < values(run)["RETIRED_INSTRUCTIONS:KERNEL"]


def test_groups_that_took_turns_are_multiplexed():
    (run,) = parsed(written("xeon-two-groups.txt"))
    assert (run.seconds, values(run)["INSTR_RETIRED_ANY"]) == (approx(0.034), 5287459 + 4935530)
    assert run.counters["BR_INST_RETIRED_ALL_BRANCHES"].running == approx(161 / 340)
    assert raised(written("xeon-two-groups.txt"))["multiplexed"] == "fail"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLES[: TABLES.index("|    FP_ARITH")], "results-cut-off"),
        (CSV[: CSV.index("MERGE")], "results-cut-off"),
        (TABLES.replace("|           CPU_CLK", "step 3|           CPU_CLK", 1), "line-unread"),
        (CSV.replace("CPU_CLOCKS", "step 3 CPU_CLOCKS", 1), "line-unread"),
        (TABLES.replace("Region fma", "...Region fma"), "line-unread"),
        (CSV.replace("17000080,17000080", "17000080,-", 1), "not-counted"),
        (PAPI.replace('"PAPI_DP_OPS":"8', 'step 3 "PAPI_DP_OPS":"8', 1), "line-unread"),
    ],
    ids=range(7),
)
def test_damaged_output_is_flagged(text, cause):
    assert cause in raised(text)


@pytest.mark.parametrize(
    "text",
    [
        PAPI[:2000],
        PAPI.replace("8000004", "8.0E+06"),
        *(CSV.replace("17000080", number) for number in ("1.70E+07", "1.000000e+99")),
    ],
    ids=range(4),
)
def test_what_cannot_be_read_for_certain_is_refused(text):
    with pytest.raises(Unreadable):
        parsed(text)


def test_a_programs_own_tables_are_passed_over():
    assert parsed("Group 1: a\n+---+\n| x | y |\n+---+\nCPU name: z\n{\n}") == []
