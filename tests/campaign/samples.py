"""Output in the layout of each tool, with numbers of our own, and a way to audit it."""

from pathlib import Path

from hwcheck.campaign.audit import readers
from hwcheck.campaign.audit.auditing import Audit, Expectations
from tests import ledger

PKG = "perfevent.hwcounters.rapl__RAPL_ENERGY_PKG.value"
DRAM = "perfevent.hwcounters.rapl__RAPL_ENERGY_DRAM.value"


def perf(*rows, seconds="2.000000000", command="./solver"):
    body = "".join(f"{value:>18} {rest}\n" for value, rest in rows)
    title = f"\n Performance counter stats for '{command}':\n\n"
    return f"{title}{body}\n       {seconds} seconds time elapsed\n"


def counts(cycles=4_000_000_000, instructions=6_000_000_000, **others):
    named = {"cycles": cycles, "instructions": instructions, **others}
    rows = [(f"{n:,}", f"     {name}") for name, n in named.items() if n is not None]
    return perf(("2,000.00", "msec task-clock"), *rows)


def pat_report(cycles="4,400,000,000", block="Total", ranks=128, extra="", details=""):
    return f"""\
CrayPat/X:  Version 23.09.0

Number of PEs (MPI ranks):   {ranks}

Numbers of PEs per Node:     128

System name and speed:  nid000001  2.250 GHz (nominal)

Table 1:  Program HW Performance Counter Data

PE=HIDE

==============================================================================
  {block}
------------------------------------------------------------------------------
  Thread Time                                     2.000000 secs
  PAPI_TOT_CYC                 2.200G/sec    {cycles} cycles
  UNC_L3_CACHE_MISSES          0.001G/sec        2,500,000
{extra}  Average Time per Call                           0.000100 secs
==============================================================================

Original program:
  solver.v2.exe

Runtime environment variables:
{details}  PAT_RT_PERFCTR=PAPI_TOT_CYC,cray_zenl3:::UNC_L3_CACHE_MISSES

Hardware performance counter events:
   PAPI_TOT_CYC         Total cycles
   UNC_L3_CACHE_MISSES  L3 cache misses, of 64 bytes
"""


def pcplog(columns, prefix=True):
    """`columns` maps each heading to its watts in each row after the first."""
    rows = [list(columns), ["?"] * len(columns)]
    for watts in zip(*columns.values()):
        rows.append(["?" if each is None else f"{each * 2**32:.3f}" for each in watts])
    stamps = (f"[INFO]: 2020-01-02 03:04:{n:02} " * prefix for n in range(len(rows)))
    return "".join(f"{stamp}{','.join(row)}\n" for stamp, row in zip(stamps, rows))


def sockets(host, metric, *watts):
    return {f'{host}:{metric}["cpu{n}"]': [each] * 3 for n, each in enumerate(watts)}


def written(name):
    """What PAPI or LIKWID wrote for tests/lab/regions.c on the x86 model."""
    return (Path(__file__).with_name("regions") / name).read_text(encoding="utf-8")


def parsed(text):
    return readers.parse(line.rstrip(" ") for line in text.split("\n"))


def values(run):
    return {name: count.value for name, count in run.counters.items()}


def audited(*texts, labels=(), kind=ledger.FIXTURES, **stated):
    runs = [run for text in texts for run in parsed(text)]
    for number, run in enumerate(runs):
        run.path, run.labels = f"file{number}", labels[number] if labels else run.labels
    assert len(runs) >= len(texts)
    audit = Audit(runs, Expectations(**stated))
    ledger.note_audit(audit.to_json(), kind)
    return audit


def raised(*texts, **stated):
    found = audited(*texts, **stated).findings()
    return {each.cause: each.status for _, each in found if each.cause}
