import gzip
import json
import re
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwcheck.campaign.audit import readers
from hwcheck.campaign.audit.auditing import Audit
from hwcheck.campaign.audit.readers.base import Unreadable
from hwcheck.errors import InputError
from tests.campaign.samples import PKG, counts, parsed, pat_report, pcplog, perf, sockets, values

LOCALES = [
    ("", "."),
    ("", ","),
    (",", "."),
    (".", ","),
    ("\u202f", ","),
    ("\xa0", ","),
    (" ", ","),
    ("\u2019", "."),
]
CSV = "1500.25,msec,task-clock,1500250000,100.00,0.9,CPUs utilized\n7000,,cycles,15,50.00,,\n"
JSON = (
    '{"counter-value" : "7000.000000", "unit" : "", "event" : "cycles", "pcnt-running" : 100.00}\n'
)
PERFEX = "tsc\t\t\t\t900\nevent 0x004100C0@0\t\t 500\nevent 0x00410076@1\t\t 800\n"
NUMASTAT = "   node0  node1\nnuma_hit  10  20\nlocal_node  5  6\n"
LOG = pcplog(sockets("a", PKG, 50, 60))
ALL = [counts(), CSV, JSON, PERFEX, NUMASTAT, LOG, pat_report()]


@settings(max_examples=60)
@given(st.integers(0, 2**64), st.integers(0, 10**12), st.sampled_from(LOCALES))
def test_plain_perf_in_any_locale(count, hundredths, locale):
    def local(text):
        return text.translate({ord(","): locale[0], ord("."): locale[1]})

    clock = local(f"{hundredths // 100:,}.{hundredths % 100:02}")
    text = perf(
        (local(f"{count:,}"), "     cycles"),
        (clock, "msec task-clock"),
        seconds=local("1.500000000"),
    )
    (run,) = parsed(text)
    assert values(run) == {"cycles": count, "task-clock": hundredths / 100}
    assert run.seconds == 1.5


@settings(max_examples=60)
@given(
    st.integers(0, 2**64),
    st.sampled_from(",;\t|"),
    st.sampled_from(".,"),
    st.sampled_from(["", "CPU3|", "S0|8|", "S0-D0-C1|2|", "     1.000000001|", "solver-12|"]),
    st.sampled_from(["", "1.25%|"]),
)
def test_perfs_csv_in_any_layout(count, separator, mark, before, variance):
    def row(value, unit, event):
        fields = [value, unit, event, f"{variance}900|75.50|0.5|/sec".replace(".", mark)]
        return (before + "|".join(fields)).replace("|", separator) + "\n"

    raw = "cpu/event=0x3c,umask=0x1/u"
    (run,) = parsed(row(str(count), "", raw) + row(f"12{mark}25", "Joules", "power/energy-pkg/"))
    assert values(run) == {raw: count, "power/energy-pkg/": 12.25}
    assert run.counters[raw].running == 0.755


@settings(max_examples=150)
@given(st.sampled_from(ALL), st.data())
def test_damage_never_crashes(text, data):
    start = data.draw(st.integers(0, len(text)))
    end = data.draw(st.integers(start, min(len(text), start + 40)))
    try:
        runs = parsed(
            text[:start] + data.draw(st.text('0123456789,.-"?e \n{}x', max_size=5)) + text[end:]
        )
    except Unreadable:
        return
    json.dumps(Audit(runs).to_json(), allow_nan=False)


def test_each_tool_is_recognised_within_one_job_log():
    runs = parsed("step 1 of 2, 3.5 s, a.out\n".join(["", *ALL]))
    kinds = [
        "perf-stat",
        "perf-stat-csv",
        "perf-stat-json",
        "perfex",
        "numastat",
        "pcplog",
        "pat_report",
    ]
    assert [run.format.kind for run in runs] == kinds
    assert list(map(values, runs)) == [values(parsed(text)[0]) for text in ALL]


@pytest.mark.parametrize("text", [text for text in ALL if text is not LOG])
def test_appended_runs_are_not_added_up(text):
    assert list(map(values, parsed(text * 2))) == [values(parsed(text)[0])] * 2


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: ("caf\xe9\n" + text).encode("cp1252"),
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "  \n\n").rstrip().encode(),
    ],
)
def test_however_it_was_saved(tmp_path, save):
    for text in ALL:
        (tmp_path / "saved").write_bytes(save(text))
        assert values(readers.read(str(tmp_path / "saved"))[0]) == values(parsed(text)[0])


def test_the_legend_and_derived_lines_are_no_counts():
    wrapped = (
        "  A_VERY_LONG_EVENT:\n    ITS_MASK   0.1G/sec   12 req\n  PACKAGE_ENERGY  50.0 W  100 J\n"
    )
    assert values(parsed(pat_report(extra=wrapped))[0]) == {
        "PAPI_TOT_CYC": 4_400_000_000,
        "UNC_L3_CACHE_MISSES": 2_500_000,
        "A_VERY_LONG_EVENT:ITS_MASK": 12,
        "PACKAGE_ENERGY": 100,
    }


def test_an_event_in_two_groups_is_not_doubled():
    (run,) = parsed(perf(("10", "     cycles"), ("11", "     cycles")))
    assert values(run) == {"cycles": 10, "cycles#2": 11}


def test_json_after_a_formatter():
    objects = [json.loads(JSON), {**json.loads(JSON), "event": "branches"}]
    for text in (json.dumps(objects, indent=2), json.dumps(objects)):
        assert values(parsed(text)[0]) == {"cycles": 7000, "branches": 7000}


@pytest.mark.parametrize(
    "text",
    [
        CSV + '"8,429,714",,instructions,15,100.00,,\n',
        CSV + "#VALUE!,,instructions,15,100.00,,\n",
        "     0.100568861,n/a,msec,task-clock,100250000,100.00,,\n",
        "     0.100568861,n/a,,cycles,100250000,100.00,,\n",
        "5.051;;page-faults;100250000;100;;\n",
        CSV + ",,instructions,15,100.00,,\n",
        JSON.replace('"7000.000000"', "null"),
        CSV + "8.43E+09,,instructions,15,100.00,,\n",
        perf(("1,23,4.5.6", "     cycles")),
        "tsc  900\nevent 0x004100C0@0  1,500\n",
        NUMASTAT + "numa_miss  1,000  2\n",
        pat_report(cycles="4.400.000.000"),
    ],
)
def test_a_number_that_is_not_the_tools_own_is_refused(text):
    with pytest.raises(Unreadable, match=r"line \d+"):
        parsed(text)


@pytest.mark.parametrize(
    "text",
    [
        'Time\ta.b.c["1 minute"]\ta.b.name\nnone\tnone\tnone\nFri Jan  3 01:02:03\t2.000\t"x y"\n',
        'Time,a.b.c["1 minute"]\n?,0.000\nnone,none\n'
        "0.00,Fri Jan  3 01:02:03,NA\n1.00,Fri Jan  3 01:02:04,2.0\n",
        'a.b.c["1 minute"]\n?\n1.000\n\na.b.c["1 minute"]\n3.000\n',
        '[ 1] a.b.c["1 minute"]\n\n,    1\nTime,a.b.c["1 minute"]\n12,2.000\n',
    ],
)
def test_pmdumptexts_layouts(text):
    (run,) = parsed(text)
    assert (values(run), run.noticed) == ({'a.b.c["1 minute"]': 2}, [])


@pytest.mark.parametrize(
    ("first", "last", "seconds"),
    [
        ("03.01.2024 01:02:00", "03.01.2024 02:02:03", 3603),
        ("1/3/2024 1:02:00 AM", "1/3/2024 1:02:03 AM", 3),
        ("1/3/2024 1:02:00", "1/4/2024 1:02:03", None),
        ("45294.04309", "45294.54309", None),
    ],
)
def test_a_logs_times_as_a_spreadsheet_saves_them(first, last, seconds):
    (run,) = parsed(f"Time,a.b.c\n{first},1.5\n{last},2.5\n")
    assert (values(run), run.seconds) == ({"a.b.c": 2}, seconds)


def test_a_sample_too_large_to_work_with_is_refused():
    with pytest.raises(Unreadable, match="no number such as '1e200'"):
        parsed("a:b.c.d\n1e200\n")


def test_an_endless_line_is_refused(tmp_path):
    (tmp_path / "line").write_bytes(b"x" * (9 << 20))
    with pytest.raises(InputError, match="longer than 8 MiB"):
        readers.read(str(tmp_path / "line"))


def test_memory_does_not_grow_with_the_log():
    def peak(rows):
        lines = (
            f"{n + 1}.000000000,19.50,Joules,power/energy-pkg/,9,100.00,," for n in range(rows)
        )
        tracemalloc.start()
        (run,) = readers.parse(lines)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert values(run) == {"power/energy-pkg/": 19.5 * rows}
        return most

    assert peak(10) + 20_000 > peak(2000)


def test_messages_name_every_readers_tool():
    tools = "hwcheck run, numastat, pat_report, perf stat, perfex or pmdumptext (with -m)"
    assert set(re.split(", | or ", readers.tools())) >= set(re.split(", | or ", tools))


@pytest.mark.parametrize("start", [b"\x89HDF\r\n\x1a\n\0\0", b"\x08\0\0\0", b"\0\x01\x02\x03"])
def test_a_binary_file_holds_no_results(tmp_path, start):
    (tmp_path / "data").write_bytes(start + b"\n" + ALL[0].encode())
    assert readers.read(str(tmp_path / "data")) == []
