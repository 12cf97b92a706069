"""perf, PAPI and LIKWID read the right answers on the x86 model. None of hwcheck takes part."""

import json
import re
from pathlib import Path

import pytest
from pytest import approx

from tests.lab.cache import RigMissing, cached, need_programs
from tests.lab.debian import run_step
from tests.lab.x86_guest import X86Guest

pytestmark = pytest.mark.rig
HERE = Path(__file__).parent
slow = pytest.mark.slow

TURNS = 1_000_000
LINES = 1 << 20  # that each of the workloads in-l1, in-l2 and in-memory loads
MIB = 1 << 20
# What starting a program, or calling one from Python, may add.
SLACK = 50_000
EACH = ["rome", "xeon", pytest.param("zen4", marks=slow)]
FLOPS = {
    "rome": ("fp_ret_sse_avx_ops.mac_flops", 8 * TURNS),
    "xeon": ("fp_arith_inst_retired.256b_packed_double", 2 * TURNS),
    "zen4": ("fp_ret_sse_avx_ops.mac_flops", 8 * TURNS),
}
# Each memory channel's reads and writes, in lines.
CHANNELS = {
    "rome": [f"amd_df/event={0x07 + 0x40 * n:#x},umask=0x38/" for n in range(4)],
    "xeon": [f"uncore_imc_{n}/event=0x04,umask=0x0f/" for n in range(4)],
    "zen4": [f"amd_umc_{n}/event=0x0a/" for n in range(8)],
}


def loops():
    def build(folder):
        need_programs("gcc")
        if "x86_64" not in run_step(["gcc", "-dumpmachine"]):
            raise RigMissing("needs a compiler for x86-64")
        run_step(["gcc", "-O1", "-static", source, "-o", folder / "loops"])
        run_step(["gcc", "-O1", "-shared", "-fPIC", source, "-o", folder / "loops.so"])

    source = HERE / "x86_loops.c"
    folder = cached("x86-loops", source.read_text(), build)
    files = {f"/{name}": folder / name for name in ("loops", "loops.so")}
    return {**files, "/count_presets.py": HERE / "count_presets.py"}


@pytest.fixture
def guest(booted, model):
    found = booted(model)
    if found.run("test -e /count_presets.py").returncode:
        for path, source in loops().items():
            found.put(path, source, 0o755)
    return found


def counts(guest, events, workload, cpu=0):
    """What perf counts of each event in user mode."""
    names = ",".join(f"{event}:u" for event in events)
    done = guest.run(f"taskset -c {cpu} perf stat -x';' -e {names} /loops {workload}", check=True)
    rows = [line.split(";") for line in done.stderr.splitlines()]
    return [int(row[0]) for row in rows if row[0]]


def per_socket(guest, events, command):
    """For each socket, what perf counts there of each event that the socket has."""
    line = f"perf stat -x';' -a --per-socket -e {','.join(events)} {command}"
    rows = [row.split(";") for row in guest.run(line, check=True).stderr.splitlines()]
    return [[float(row[2]) for row in rows if row[0] == f"S{n}" and row[1] != "0"] for n in (0, 1)]


def about(*expected):
    return approx(list(expected), abs=SLACK)


def watts(guest):
    """Each socket's power by powercap, while the first one works."""
    files = "/sys/class/powercap/intel-rapl:[01]/energy_uj"
    look = f"cat /proc/uptime {files}"
    text = guest.run(f"{look}; taskset 1 /loops long; taskset 1 /loops long; {look}").stdout
    (start, _, *before), (end, _, *after) = (map(float, text.split()[n : n + 4]) for n in (0, 4))
    return [(new - old) / 1e6 / (end - start) for old, new in zip(before, after, strict=True)]


@pytest.mark.parametrize(
    ("model", "units"),
    [
        ("rome", "amd_df amd_l3"),
        ("xeon", "uncore_cbox_0 uncore_cbox_1 uncore_ha_0 uncore_imc_0 uncore_imc_3 uncore_pcu"),
        pytest.param("zen4", "amd_df amd_l3 amd_umc_0 amd_umc_7", marks=slow),
    ],
)
def test_the_kernels_own_drivers_bind_on_two_sockets_without_complaint(guest, units):
    found = guest.run("ls /sys/bus/event_source/devices").stdout.split()
    assert {"cpu", "power", *units.split()} <= set(found)
    rows = guest.run("lscpu --parse=socket,node,core | grep -v '#'").stdout.split()
    assert rows == [f"{core // 2},{core},{core}" for core in range(4) for _ in range(2)]
    assert "NMI watchdog: Enabled" in guest.console()
    assert not re.findall("WARNING.*|.*Firmware Bug.*|.*Dazed and confused.*", guest.console())


@pytest.mark.parametrize("model", EACH)
def test_perf_counts_instructions_branches_and_flops_exactly(guest, model):
    event, flops = FLOPS[model]
    *found, found_flops = counts(guest, ["instructions", "branches", event], "fma", cpu=7)
    assert (found, found_flops) == (about(4 * TURNS, TURNS), flops)


@slow
@pytest.mark.parametrize(
    ("model", "workload", "expected"),
    [
        ("xeon", "memory", {"mem_uops_retired.all_loads": 2, "mem_uops_retired.all_stores": 1}),
        ("xeon", "branches", {"br_inst_retired.not_taken": 1, "br_inst_retired.near_taken": 2}),
        ("xeon", "branches", {"br_inst_retired.conditional": 2, "branch-misses": 0}),
        ("xeon", "coins", {"branch-misses": 0.5}),
        ("xeon", "fma", {"fp_arith_inst_retired.scalar_single": 1, "L1-dcache-load-misses": 0}),
        ("rome", "memory", {"ls_dispatch.ld_dispatch": 2, "ls_dispatch.store_dispatch": 1}),
        ("rome", "branches", {"ex_ret_brn": 3, "ex_ret_brn_tkn": 2, "ex_ret_cond": 2}),
        ("rome", "coins", {"branch-misses": 0.5}),
        ("rome", "fma", {"fp_ret_sse_avx_ops.add_sub_flops": 1, "fp_ret_sse_avx_ops.all": 9}),
        ("zen4", "memory", {"ls_dispatch.ld_dispatch": 2, "ls_dispatch.store_dispatch": 1}),
    ],
)
def test_perf_counts_so_many_a_turn(guest, workload, expected):
    assert counts(guest, expected, workload) == about(*(n * TURNS for n in expected.values()))


@slow
@pytest.mark.parametrize(
    ("model", "events"),
    [
        ("xeon", [f"mem_load_uops_retired.l{level}_miss" for level in (1, 2)]),
        ("rome", ["l2_request_g1.rd_blk_l", "l2_cache_req_stat.ls_rd_blk_c"]),
        ("zen4", ["l2_request_g1.rd_blk_l", "l2_cache_req_stat.ls_rd_blk_c"]),
    ],
)
def test_loads_miss_each_cache_and_the_tlb_that_they_overflow(guest, events):
    events = [*events, "dTLB-load-misses"]
    assert counts(guest, events, "in-l1") == about(0, 0, 0)
    assert counts(guest, events, "in-l2") == about(LINES, 0, 0)
    assert counts(guest, events, "in-memory") == about(LINES, LINES, LINES)
    # The prefetcher hides all but the first two lines of each page from the L2's misses.
    assert counts(guest, events, "read-stream") == about(4 * LINES, LINES / 8, LINES / 16)


def presets(guest, *requests):
    return json.loads(
        guest.run(f"python3 /count_presets.py {' '.join(requests)}", check=True).stdout
    )


@pytest.mark.parametrize(
    ("model", "listed", "preset", "flops"),
    [("rome", 17, "PAPI_FP_OPS", 9 * TURNS), ("xeon", 60, "PAPI_DP_OPS", 8 * TURNS)],
)
def test_papi_lists_the_real_chips_presets_and_counts_flops(guest, listed, preset, flops):
    assert f"{listed} are available" in guest.run("papi_avail", check=True).stdout
    found = presets(guest, f"fma:PAPI_TOT_INS,{preset}")["fma"]
    assert list(found.values()) == about(4 * TURNS, flops)


@slow
@pytest.mark.parametrize("model", ["rome", "xeon"])
def test_every_preset_counts_something(guest):
    names = re.findall(r"^(PAPI_\w+) +0x", guest.run("papi_avail -a").stdout, re.MULTILINE)
    found = presets(guest, *(f"everything:{name}" for name in names))["everything"]
    assert len(found) >= 17
    assert [name for name, count in found.items() if count <= 0] == []


def likwid(guest, group, workload, cpu):
    text = guest.run(f"likwid-perfctr -M 0 -C {cpu} -g {group} -O /loops {workload}", check=True)
    rows = [line.split(",") for line in text.stdout.splitlines()]
    return {row[0]: row[1] for row in rows if len(row) > 1}


@slow
@pytest.mark.parametrize(("model", "flops"), [("rome", 9), ("xeon", 8)])
def test_likwid_counts_flops_through_the_registers_themselves(model, flops):
    # LIKWID resets counters behind the kernel's back, so it gets a guest of its own.
    with X86Guest(model, files=loops()) as guest:
        found = likwid(guest, "FLOPS_DP", "fma", cpu=2)
        rate, seconds = float(found["DP [MFLOP/s]"]), float(found["Runtime (RDTSC) [s]"])
        assert rate * seconds == approx(flops, rel=0.03)
        if model == "xeon":
            found = likwid(guest, "MEM", "write-stream", cpu=4)
            volumes = [
                float(found[f"Memory {way} data volume [GBytes]"]) for way in ("read", "write")
            ]
            assert volumes == approx([9 * 32 * MIB / 1e9] * 2, rel=0.1)


@pytest.mark.parametrize("model", EACH)
def test_memory_traffic_is_spread_over_the_channels_of_the_socket_that_has_the_pages(guest, model):
    first, second = per_socket(guest, CHANNELS[model], "taskset -c 4 /loops in-memory")
    # Linux clears the 32 MiB, which reads and then writes them, and the workload reads them twice.
    assert second == approx([4 * 32 * MIB / 64 / 4] * 4, rel=0.1)
    assert sum(first) < sum(second) / 10


@pytest.mark.parametrize("model", EACH)
def test_a_socket_that_works_draws_more(guest):
    assert watts(guest) == approx([100, 60], rel=0.15)


@slow
@pytest.mark.parametrize("model", EACH)
@pytest.mark.parametrize("event", ["instructions", "cycles"])
def test_an_overflow_interrupts_so_that_perf_takes_samples(guest, event):
    quick = "--no-buildid --no-buildid-cache --no-bpf-event --synth=no"
    guest.run(
        f"perf record {quick} -e {event}:u -c {TURNS} -o /tmp/samples /loops long", check=True
    )
    samples = guest.run("perf script -i /tmp/samples -F period", check=True).stdout.split()
    assert len(samples) == approx(100, abs=2)


@slow
@pytest.mark.parametrize("model", EACH)
def test_the_nmi_watchdog_is_woken_by_its_counter(guest):
    def interrupts():
        return int(guest.run("grep NMI: /proc/interrupts").stdout.split()[1])

    # A second's worth of cycles, at the least threshold.
    guest.run("sysctl kernel.watchdog_thresh=1", check=True)
    try:
        before = interrupts()
        guest.run("for _ in $(seq 12); do taskset 1 /loops long; done", check=True)
        assert interrupts() > before
    finally:
        guest.run("sysctl kernel.watchdog_thresh=10", check=True)


@slow
@pytest.mark.parametrize("model", EACH)
class TestFaultSwitches:
    def test_a_counter_that_firmware_holds_counts_cycles_instead(self, guest):
        with guest.fault("firmware-holds-counter"):
            *right, held = sorted(counts(guest, ["branches"] * 3, "fma"))
        assert right == about(TURNS, TURNS)
        # The kernel's cycles are in it too.
        assert 4 * TURNS < held < 8 * TURNS

    def test_a_dead_core_counts_nothing_on_either_thread(self, guest):
        with guest.fault("dead-core"):
            found = [counts(guest, ["instructions"], "countdown", cpu)[0] for cpu in (5, 6, 7)]
        assert found == about(2 * TURNS, 0, 0)

    def test_flops_alone_overcount(self, guest, model):
        event, flops = FLOPS[model]
        with guest.fault("flops-overcount"):
            assert counts(guest, ["instructions", event], "fma") == about(4 * TURNS, 3 * flops)

    def test_energy_freezes_or_has_the_wrong_unit(self, guest):
        with guest.fault("rapl-frozen"):
            assert watts(guest) == [0, 0]
        with guest.fault("rapl-wrong-unit"):
            assert watts(guest) == approx([6400, 3840], rel=0.15)

    def test_a_dead_memory_controller_counts_nothing(self, guest, model):
        with guest.fault("dead-memory-controller"):
            _, second = per_socket(guest, CHANNELS[model], "taskset -c 4 /loops in-l2")
        assert [count > 0 for count in second] == [True, False, True, True]

    def test_linux_notices_two_of_them_as_it_boots(self, model):
        faults = ["firmware-holds-counter", "rapl-wraps-soon"]
        with X86Guest(model, cores=1, threads=1, faults=faults) as guest:
            assert "the BIOS has corrupted hw-PMU resources" in guest.console()
            span = guest.run("cat /sys/class/powercap/intel-rapl:0/max_energy_range_uj").stdout
            assert int(span) / 1e6 == approx(1024, rel=0.01)


def test_an_unknown_model_or_fault_is_refused():
    with pytest.raises(ValueError, match="only rome, xeon, zen4"):
        X86Guest("milan")
    guest = X86Guest("rome", faults=["gremlins"])
    with pytest.raises(ValueError, match="no fault 'gremlins'"), guest:
        pass
