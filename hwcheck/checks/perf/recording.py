"""Whether `perf record` gets its buffers, and samples."""

from hwcheck import TYPE_CHECKING
from hwcheck.checks.causes import RESOURCE_LIMIT
from hwcheck.checks.outcome import Fix, Outcome, failed, passed
from hwcheck.checks.perf.tool import complaint
from hwcheck.node import loop_program

if TYPE_CHECKING:
    from hwcheck.checks.perf.tool import Perf

_TURNS = 1024 * loop_program.TURNS_UNIT
_LOCKED_MEMORY = Fix(
    "Use smaller buffers (perf record -m), raise ulimit -l, or stop your other perf sessions.",
    "Raise kernel.perf_event_mlock_kb, or the limit on locked memory.",
    {"hwcheck_access_memlock": "unlimited"},
)


def judge_record(perf: "Perf", pages: "int | None") -> Outcome:
    """It samples on a timer. Whether counters can interrupt is for counters.sampling to say."""
    import re

    node = perf.node
    # -N keeps it from writing to ~/.debug.
    command = [
        perf.path,
        "record",
        "-N",
        "-e",
        "cpu-clock:u",
        *(["-m", str(pages)] if pages else []),
    ]
    done = perf.in_time(
        node.probe(
            loop_program.run_on_loop_with_output,
            command,
            _TURNS,
            node.allowed_cpus()[0],
            env=node.env,
            seconds=perf.seconds,
        )
    )
    if "error mapping pages" in done.stderr or "failed to mmap" in done.stderr:
        allowance = node.read_int("/proc/sys/kernel/perf_event_mlock_kb")
        summary = f"perf record cannot lock its buffers (perf_event_mlock_kb is {allowance})"
        return failed(RESOURCE_LIMIT, summary, _LOCKED_MEMORY)
    if done.status:
        return perf.at_fault(f"perf record fails: {complaint(done)}")
    samples = re.search(r"\(~?([1-9]\d*) samples\)", done.stderr)
    if not samples:
        return perf.at_fault("perf record took no samples")
    return passed(f"perf record took {samples.group(1)} samples")
