"""The area `perf`: the program of that name."""

from typing import Iterator, Sequence

from hwcheck.areas.perf import counting, recording
from hwcheck.areas.perf.tool import Perf
from hwcheck.engine.area import Area
from hwcheck.engine.context import Check, Context
from hwcheck.model import Finding
from hwcheck.node.pmu import event_names, perf_event
from hwcheck.proofs.counters import checks as counters
from hwcheck.spec.fields import Flag, Integer, ListOf, Table, Text

_CORE_PMUS = ("cpu/", "cpu_", "cpum_cf/", "armv", "apple_")
_NOT_OF_THE_CORES = ("unc_", "duration_time", "user_time", "system_time")

TOOL = Check("perf.tool", "The job's perf runs")


def _measured(name: str, proves: str, needs: Sequence[Check]) -> Check:
    return Check(f"perf.{name}", proves, [TOOL, *needs], on_host=True, intrusive=True)


SOFTWARE = _measured(
    "software", "perf stat counts software events on this kernel", [counters.ACCESS]
)
INSTRUCTIONS = _measured(
    "instructions",
    "perf stat agrees to 1% with hwcheck's own count of a loop",
    [counters.INSTRUCTIONS],
)
EVENT = _measured("event", "perf stat counts an event of the spec", [SOFTWARE])
RECORD = _measured("record", "perf record gets its buffers, and takes samples", [SOFTWARE])
KERNEL_SYMBOLS = Check(
    "perf.kernel-symbols", "A profiler can name the kernel's functions", on_host=True
)


def check(context: Context) -> Iterator[Finding]:
    perf = Perf(context.node, context.plan.seconds_for_a_tool)
    tool = context.attempt(TOOL, perf.judge)
    yield tool
    if context.required or (tool.works and context.plan.thorough):
        yield from _in_depth(context, perf)
    elif tool.works:  # For a plain survey one proof is enough.
        yield _instructions(context, perf)


def _instructions(context: Context, perf: Perf, after: Sequence[Finding] = ()) -> Finding:
    return context.attempt(INSTRUCTIONS, lambda: counting.judge_instructions(perf), after=after)


def _in_depth(context: Context, perf: Perf) -> Iterator[Finding]:
    table = context.table
    software = context.attempt(SOFTWARE, lambda: counting.judge_software(perf))
    yield software
    # A job that names only software events and tracepoints can do without a PMU.
    if not table.get("events") or any(map(_may_use_core_pmu, table["events"])):
        yield _instructions(context, perf, [software])
    for name in dict.fromkeys(table.get("events", [])):
        yield _event(context, perf, name)
    if table.get("record", "mmap_pages" in table):
        yield context.attempt(RECORD, lambda: recording.judge_record(perf, table.get("mmap_pages")))
    if table.get("kernel_symbols"):
        yield context.attempt(KERNEL_SYMBOLS, lambda: recording.judge_kernel_symbols(context.node))


def _event(context: Context, perf: Perf, name: str) -> Finding:
    pmu = context.found(counters.PMU)
    after = [pmu] if pmu and _needs_core_pmu(name) else []
    return context.attempt(EVENT, lambda: counting.judge_event(perf, name), name, after)


def _needs_core_pmu(name: str) -> bool:
    try:
        generic = event_names.parse(name).generic
    except ValueError:
        return False
    return bool(generic and generic[0] != perf_event.SOFTWARE)


def _may_use_core_pmu(name: str) -> bool:
    """Returns whether the event may be on the core PMU, which `instructions` must then prove."""
    if "/" in name:
        return name.startswith(_CORE_PMUS)
    word = name.partition(":")[0]
    if counting.is_tracepoint(name) or word.lower().startswith(_NOT_OF_THE_CORES):
        return False
    try:
        generic = event_names.parse(word).generic
    except ValueError:
        return True
    return not (generic and generic[0] == perf_event.SOFTWARE)


def _parse_event(name: str) -> None:
    outside_slashes = "".join(name.split("/")[::2])
    if len(name) > 1000 or any(mark in outside_slashes for mark in ",{*") or ";" in name:
        raise ValueError("give one event, not a list, a group or a pattern")


AREA = Area(
    "perf",
    check,
    Table(
        {
            "events": ListOf(
                Text(parse=_parse_event),
                "Events that perf stat must count, vendors' names and tracepoints too",
            ),
            "record": Flag("perf record must work"),
            "kernel_symbols": Flag("A profile must be able to name the kernel's functions"),
            "mmap_pages": Integer(
                "The pages for each CPU that the job gives perf record -m", 1, 2**20
            ),
        },
        "perf, Linux's own command for counting and profiling",
    ),
    needs=("counters",),
    measuring_tool=True,
    # To some perfs, an event may be a BPF program's file.
    harmless_keys=("record", "mmap_pages", "kernel_symbols"),
    bears_on={"record": "", "kernel_symbols": "", "mmap_pages": "record"},
)
