"""Each flag has a case that raises it, and a near one that does not."""

import statistics

import pytest

from hwcheck.campaign.audit.spread import Sample, Spread
from hwcheck.campaign.audit.trends import Trend
from hwcheck.errors import InputError
from tests.campaign.samples import (
    DRAM,
    PKG,
    audited,
    counts,
    pat_report,
    pcplog,
    perf,
    raised,
    sockets,
)


def energy(joules):
    return perf((joules, "Joules power/energy-pkg/"))


def timed(seconds):
    return perf(("50", "     page-faults"), seconds=seconds)


def without_cpu_time(text):
    return f"{text}\n 0.000000000 seconds user\n 0.000000000 seconds sys\n"


def hybrid(core, atom):
    return f"9000,,cpu_core/cycles/,9,{core},,\n4000,,cpu_atom/cycles/,9,{atom},,\n"


def per_socket(second):
    return "".join(
        f"S{n},1,{j},Joules,power/energy-pkg/,2000000000,100.00,,\n"
        for n, j in enumerate(("90.00", second))
    )


def log(*hosts, **more):
    return pcplog({name: watts for host in hosts for name, watts in host.items()}, **more)


def raw(*joules):
    return f'a:{PKG}["cpu0"]\n' + "".join(f"{each * 2**32}.000\n" for each in joules)


A, B = sockets("a", PKG, 50, 60), sockets("b", PKG, 50, 60)
A_DRAM = sockets("a", DRAM, 5, 6)
COLUMN = f'a:{PKG}["cpu0"]'
DROPPED = f"pmdumptext: Error: {DRAM}: Unknown metric name\npmdumptext: Warning: Ignored\n"
CASES = [
    ("not-counted", [perf(("<not counted>", "     cycles"))], [counts()]),
    ("not-counted", [pat_report(cycles="--")], [pat_report()]),
    ("not-counted", [pcplog({COLUMN: [None] * 3})], [log(A)]),
    (
        "not-counted",
        ["<not counted>,,cpu_atom/cycles/,0,0.00,,\n"],
        ["<not counted>,,cpu_atom/cycles/,0,0.00,,\n5,,cpu_core/cycles/,9,100.00,,\n"],
    ),
    (
        "multiplexed",
        [perf(("500", "     cycles  (49.90%)"))],
        [perf(("500", "     cycles  ( +- 49.90% )"))],
    ),
    (
        "multiplexed",
        [perf(("500", "     instructions  # 1 x"), ("", "  # 2 y  (50.00%)"))],
        [perf(("500", "     instructions  # 50.00% x"))],
    ),
    ("multiplexed", [hybrid("60.00", "10.00")], [hybrid("60.00", "40.00")]),
    ("multiplexed", [hybrid("100.00", "70.00")], [hybrid("100.00", "100.00")]),
    ("impossible-zero", [counts(instructions=0)], [counts(migrations=0, **{"cycles:k": 0})]),
    ("impossible-zero", ["tsc 9\nevent 0x004100C0@0 0\n"], ["tsc 9\nevent 0x00410041@0 0\n"]),
    ("impossible-zero", [energy("0.00")], [perf(("0.00", "Joules power/energy-gpu/"))]),
    ("negative-count", ["tsc 9\nevent 0x00410041@0 -7\n"], ["tsc 9\nevent 0x00410041@0 7\n"]),
    ("negative-count", [pat_report(extra="  PAPI_L2_DCH  -5,000\n")], ["a:b.c.d\n-5.000\n"]),
    (
        "anchor-differs",
        [counts(), counts(instructions=7 * 10**9)],
        [counts(), counts(instructions=61 * 10**8)],
    ),
    (
        "anchor-differs",
        [pat_report(), pat_report("6,400,000,000", extra="  PAPI_FP_OPS  5\n")],
        [pat_report(), pat_report("4,600,000,000", extra="  PAPI_FP_OPS  5\n")],
    ),
    ("implausible-ipc", [counts(instructions=10**11)], [counts(instructions=2 * 10**10)]),
    ("implausible-ipc", [counts(instructions=10**5)], [counts(instructions=10**8)]),
    (
        "implausible-ipc",
        [counts(instructions=None), counts(None, 10**11)],
        [counts(instructions=None), counts(None)],
    ),
    ("implausible-clock", [counts(cycles=10**11)], [counts(cycles=10**10)]),
    (
        "implausible-clock",
        [perf(("2.00", "msec task-clock"), ("5,800,000,000", "     cycles"))],
        [perf(("2.00", "msec task-clock"), ("25,000,000", "     cycles"))],
    ),
    (
        "run-end-missed",
        [without_cpu_time(timed("0.000002535"))],
        [without_cpu_time(timed("0.000783099"))],
    ),
    ("impossible-figure", [counts(faults=2**64 - 5)], [counts(faults=10**15)]),
    (
        "impossible-figure",
        [counts(branches=10**6, **{"branch-misses": 10**7})],
        [counts(branches=10**6, **{"branch-misses": 10**5})],
    ),
    ("impossible-figure", [counts(branches=10**10)], [counts(branches=10**9)]),
    ("implausible-power", [energy("90,000.00")], [energy("900.00")]),
    ("implausible-power", [log(sockets("a", PKG, 50, 9000))], [log(A)]),
    ("one-rank", [pat_report(block="pe.0")], [pat_report(block="pe.0", ranks=1)]),
    (
        "one-rank",
        [pat_report(details="  PAT_RT_EXPFILE_PES=0\n")],
        [pat_report(details="  PAT_RT_EXPFILE_PES=0-127\n")],
    ),
    ("socket-missing", [log(A, sockets("b", PKG, 50))], [log(A, B)]),
    ("socket-missing", [log(A, sockets("a", DRAM, 5))], [log(A, A_DRAM, prefix=False)]),
    ("socket-missing", [per_socket("0.00")], [per_socket("80.00")]),
    ("column-missing", [log(A, A_DRAM, B)], [log(A, A_DRAM, B, sockets("b", DRAM, 5, 6))]),
    ("column-missing", [DROPPED + log(A)], [log(A)]),
    ("column-missing", [log(A, prefix=False) + "5.000\n" + "2e11,2e11\n"], [log(A, prefix=False)]),
    ("energy-wrap", [pcplog({COLUMN: [50, -9000, 50]})], [pcplog({COLUMN: [50, 40, 50]})]),
    ("energy-wrap", [raw(100, 150, 200, 250, 10, 60)], [raw(100, 150, 200, 250)]),
    ("energy-wrap", [energy("-261,000.00")], [energy("261.00")]),
    ("energy-wrap", [energy("4,294,967,000.00")], [energy("429.00")]),
]
WARNINGS = [
    ("repeats-disagree", [timed("1.0"), timed("0.03")], [timed("1.0"), timed("1.05")]),
    ("repeats-disagree", [timed("1.0"), timed("1.3")], [timed("0.001"), timed("0.01")]),
    ("repeats-disagree", [counts(x=5000), counts(x=15000)], [counts(x=5), counts(x=15)]),
    (
        "impossible-figure",
        [counts(**{"cache-misses": 90, "cache-references": 60})],
        [counts(**{"cache-misses": 50, "cache-references": 60})],
    ),
    ("low-clock", [pat_report(cycles="460,000,000")], [pat_report(cycles="3,960,000,000")]),
    ("low-clock", [counts(cycles=6 * 10**8, instructions=None)], [counts()]),
    ("kernel-only-event", [counts(**{"cs:u": 0})], [counts(cs=0)]),
    ("samples-missing", [pcplog({COLUMN: [50, None, 50]})], [log(A)]),
    ("results-cut-off", [counts().rpartition("\n\n")[0]], [counts()]),
    ("results-cut-off", [log(A, prefix=False) + "5.0"], [log(A, prefix=False)]),
]


@pytest.mark.parametrize(("cause", "bad", "good"), CASES)
def test_a_fault(cause, bad, good):
    assert raised(*bad) == {cause: "fail"}
    assert raised(*good) == {}


@pytest.mark.parametrize(("cause", "bad", "good"), WARNINGS)
def test_a_warning(cause, bad, good):
    assert raised(*bad) == {cause: "warn"}
    assert audited(*bad).trusted
    assert not audited(*bad, strict=True).trusted
    assert raised(*good) == {}


@pytest.mark.parametrize(
    "name, joules, seconds, is_flagged",
    [
        ("package-0", 30_000, 10, True),
        ("package", 30_000, 10, False),
        ("package-0", 800, 0.2, True),
        ("package", 80, 0.001, False),
    ],
)
def test_a_socket_has_its_own_bound_in_short_runs_too(name, joules, seconds, is_flagged):
    text = perf((f"{joules:.2f}", f"Joules {name}"), seconds=f"{seconds:.9f}")
    assert ("implausible-power" in raised(text)) == is_flagged


def test_stated_sockets_and_metrics():
    assert raised(log(A), sockets={"": 4}) == {"socket-missing": "fail"}
    assert raised(log(A), sockets={"": 1}) == {"implausible-power": "fail"}
    assert raised(log(A, sockets("b", PKG, 50)), sockets={"": 2, "b": 1}) == {}
    assert raised(log(A), metrics=[f"a:{PKG}", f"b:{PKG}"]) == {"column-missing": "fail"}
    assert raised(log(A, A_DRAM, B), metrics=[f"a:{PKG}", f"b:{PKG}", f"a:{DRAM}"]) == {}


def test_a_hosts_sockets_are_stated_by_its_short_name_too():
    whole_names = log(sockets("a.site", PKG, 50, 60), sockets("b.site", PKG, 50))
    assert raised(whole_names, sockets={"b": 1}) == {}
    assert raised(whole_names, sockets={"a": 4, "b": 1}) == {"socket-missing": "fail"}


def test_energy_in_watts_and_joules():
    assert audited(log(A)).rows[0].counters[COLUMN].mean == 50
    assert audited(raw(100, 150, 200, 250)).rows[0].counters[COLUMN].mean == 150


def test_a_rate_that_ramps_again_and_again_is_no_raw_counter():
    assert raised(raw(*[50, 51, 52, 53, 54] * 5)) == {}


def test_rotated_sets_make_one_row():
    (row,) = audited(counts(branches=1000), counts(6 * 10**9, **{"branch-misses": 50})).rows
    cycles = row.counters["cycles"]
    assert (cycles.mean, cycles.min, cycles.max, round(cycles.stdev)) == (5e9, 4e9, 6e9, 1414213562)
    means = {name: spread.mean for name, spread in row.figures.items()}
    assert means.pop("branch_mpki") == pytest.approx(50 / 6e6)
    assert means == {"seconds": 2, "ipc": 1.25, "ghz": 2.5, "branch_miss_rate": 0.05}


def test_the_clock_is_right_or_left_out():
    def ghz(*times, **rows):
        text = perf(*((n, f"     {name}") for name, n in rows.items())) + "\n"
        text += "".join(f" {n} seconds {mode}\n" for n, mode in zip(times, ("user", "sys")))
        figure = audited(text).rows[0].figures.get("ghz")
        return figure and figure.mean

    assert ghz("1.000", "1.000", cycles="4000000000") == 2
    assert ghz("1.000", "1.000", **{"cycles:u": "3000000000"}) == 3
    assert ghz("0.100", "0.100", **{"cycles:u": "300000000"}) is None
    assert ghz("0.004", "0.000", cycles="4000000") is None


def test_cpu_time_that_perf_did_not_ask_for_makes_no_impossible_clock():
    assert raised(without_cpu_time(perf(("6,000,000,000", "     cycles")))) == {}


def test_a_tools_own_repeats_are_pooled_with_other_runs():
    values = [1.0, 1.2, 0.9, 1.5, 1.1]
    three = Sample(statistics.mean(values[:3]), 3, statistics.stdev(values[:3]))
    spread = Spread([three, *map(Sample, values[3:])])
    expected = (5, statistics.mean(values), statistics.stdev(values))
    assert (spread.runs, spread.mean, spread.stdev) == pytest.approx(expected)


def test_other_commands_and_labels_are_other_rows():
    other = counts(instructions=10**9)
    assert len(audited(counts(), other.replace("solver", "mesher")).rows) == 2
    assert raised(counts(), other, labels=[{"n": "1"}, {"n": "2"}]) == {}


def test_a_hybrids_scaled_counts_are_weighted():
    text = hybrid("75.00", "25.00") + "15500,,instructions,9,100.00,,\n"
    assert audited(text).rows[0].figures["ipc"].mean == 2


def with_trend(trend, *billions):
    labels = [{"cores": str(2 ** (n + 3))} for n in range(len(billions))]
    return raised(*(counts(int(n * 1e9)) for n in billions), labels=labels, trends=[Trend(trend)])


@pytest.mark.parametrize(
    ("trend", "follows", "breaks"),
    [
        ("cycles falls with cores", (8, 6, 6.1, 3), (8, 6, 7, 3)),
        ("cycles fall as cores rise", (8, 4), (4, 4)),
        ("ipc rises with cores", (8, 6, 4), (4, 6, 8)),
        ("cycles falls with cores", (9, 5, 5.2), (9, 5, 5.2, 5.4)),
        ("cycles per cores is steady with cores", (2, 4, 8), (4, 4, 4)),
        ("cycles is lowest at cores=16", (8, 4, 6), (8, 4, 3)),
    ],
)
def test_trends(trend, follows, breaks):
    assert with_trend(trend, *follows) == {}
    assert with_trend(trend, *breaks) == {"trend-broken": "fail"}


def test_a_trend_that_cannot_be_checked_is_refused():
    with pytest.raises(InputError, match="did you mean 'cycles'"):
        with_trend("cycels falls with cores", 8, 4)
    with pytest.raises(InputError, match="differ in cores"):
        with_trend("cycles falls with cores", 8)
