"""The area `perf`: the program of that name."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.context import Area, Check
from hwcheck.checks.counters import checks as counters
from hwcheck.checks.perf import counting, recording
from hwcheck.checks.perf.tool import Perf
from hwcheck.node import event_names, perf_event
from hwcheck.spec.fields import Flag, Integer, ListOf, Table, Text

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from hwcheck.checks.context import Context
    from hwcheck.model import Finding

_CORE_PMUS = ("cpu/", "cpu_", "cpum_cf/", "armv", "apple_")
_NOT_OF_THE_CORES = ("unc_", "duration_time", "user_time", "system_time")

TOOL = Check("perf.tool", "The job's perf runs")


def _measured(name: str, proves: str, needs: "Sequence[Check]") -> Check:
    return Check(f"perf.{name}", proves, [TOOL, *needs], on_host=True, intrusive=True)


SOFTWARE = _measured(
    "software", "perf stat counts software events on this kernel", [counters.ACCESS]
)
INSTRUCTIONS = _measured(
    "instructions", "perf stat is within 1% of our own count of a loop", [counters.INSTRUCTIONS]
)
EVENT = _measured("event", "perf stat counts an event of the spec", [SOFTWARE])
RECORD = _measured("record", "perf record gets its buffers, and takes samples", [SOFTWARE])
KERNEL_SYMBOLS = Check(
    "perf.kernel-symbols", "A profiler can name the kernel's functions", on_host=True
)


def check(context: "Context") -> "Iterator[Finding]":
    perf, table = Perf(context.node, context.plan.seconds / 8), context.table
    tool = context.attempt(TOOL, perf.judge)
    yield tool
    if not (tool.works or context.required):
        return
    after = []
    # Each start of perf costs more than Python's own, so a plain survey does without this one.
    if context.required or context.plan.thorough:
        after.append(context.attempt(SOFTWARE, lambda: counting.judge_software(perf)))
        yield after[0]
    # A job that names only software events and tracepoints can do without a PMU.
    if not table.get("events") or any(map(_may_use_core_pmu, table["events"])):
        yield context.attempt(INSTRUCTIONS, lambda: counting.judge_instructions(perf), after=after)
    for name in dict.fromkeys(table.get("events", [])):
        yield _event(context, perf, name)
    if table.get("record", "mmap_pages" in table):
        yield context.attempt(RECORD, lambda: recording.judge_record(perf, table.get("mmap_pages")))
    if table.get("kernel_symbols"):
        yield context.attempt(KERNEL_SYMBOLS, lambda: recording.judge_kernel_symbols(context.node))


def _event(context: "Context", perf: Perf, name: str) -> "Finding":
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
    """A vendor's event may rightly read 0, so only instructions can show that its PMU counts."""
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
        "The program perf",
    ),
    needs=["counters"],
)
