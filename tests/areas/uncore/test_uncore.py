"""Uncore PMUs of Intel, AMD and Arm, on a stand-in node."""

import errno

import pytest

from hwcheck.areas.uncore.families import family_of
from hwcheck.errors import InputError
from hwcheck.node.pmu.counting import Trial
from hwcheck.proofs.counters import resolving
from hwcheck.proofs.counters.placement import Layout
from tests.areas.counters.fake_pmu import DEVICES, FakePmu
from tests.support import captures, findings

INTEL = "processor: 0\nvendor_id: GenuineIntel\ncpu family: 6\nmodel: 143\nflags: lm"
AMD = "processor: 0\nvendor_id: AuthenticAMD\ncpu family: 23\nmodel: 49\nflags: perfctr_nb"


def unit(name, number, cpumask="0,2", **events):
    files = {"type": number, "cpumask": cpumask, "format/event": "config:0-7"}
    files.update({f"events/{event}": terms for event, terms in events.items()})
    return {f"{DEVICES}/{name}/{file}": content for file, content in files.items()}


IMCS = {
    **unit("uncore_imc_0", 20, clockticks="event=0xff", cas_count_read="event=0x4"),
    **unit("uncore_imc_1", 21, clockticks="event=0xff", cas_count_read="event=0x4"),
}


@pytest.fixture
def opened():
    return []


@pytest.fixture
def check(tmp_path, opened):
    def run(files, count=lambda type, cpu: 99, running=100, error=0, cpus=(0, 1, 2, 3), **table):
        """Where `count` gives None, the kernel refuses the event."""
        thorough = table.pop("thorough", False)

        def count_whole_cpus(events, on, turns):
            opened.extend((e.type, e.config, e.flags, list(on)) for e in events)
            if len(events) > 2:
                return [Trial(cpu, turns, error=errno.EINVAL, position=2) for cpu in on]
            totals = {cpu: [count(event.type, cpu) for event in events] for cpu in on}
            return [
                Trial(cpu, turns, error=errno.EINVAL)
                if None in totals[cpu]
                else Trial(cpu, turns, totals[cpu], totals[cpu], 100, running)
                for cpu in on
            ]

        probes = {"count_whole_cpus": count_whole_cpus, "open_error": lambda *args: error}
        node = FakePmu().node(tmp_path, cpus, files, **probes)
        return findings(node, "uncore", {"uncore": table}, thorough=thorough)

    return run


def result(finding):
    return finding.status, finding.cause


def test_the_memory_controllers_clock_is_proven_by_default(check, opened):
    found = check({**unit("uncore_cha_0", 30), **IMCS})
    imc, cha = found["uncore.pmu uncore_imc"], found["uncore.pmu uncore_cha"]
    assert (imc.status, imc.optional, imc.evidence["verified"]) == ("pass", False, True)
    assert (cha.status, cha.optional, cha.evidence["verified"]) == ("pass", True, False)
    assert opened == [(20, 0xFF, 0, [0, 2]), (30, 0, 0, [0, 2])]


def test_an_empty_channel_is_no_fault_but_a_dead_socket_is(check):
    assert check(IMCS, lambda type, cpu: type == 21)["uncore.pmu uncore_imc"].status == "pass"
    dead = check(IMCS, lambda type, cpu: cpu == 0)["uncore.pmu uncore_imc"]
    assert result(dead) == ("fail", "counts-nothing")
    assert dead.summary.endswith("read 0 on CPU 2")


@pytest.mark.parametrize("thorough", [False, True])
@pytest.mark.parametrize(
    "lacking, status",
    [({(21, 0), (21, 2)}, "pass"), ({(20, 2)}, "pass"), ({(20, 2), (21, 2)}, "absent")],
)
def test_a_unit_may_refuse_where_another_counts(check, lacking, status, thorough):
    found = check(IMCS, lambda *place: None if place in lacking else 9, thorough=thorough)
    assert found["uncore.pmu uncore_imc"].status == status


def test_a_pmu_that_names_no_cpus_is_opened_on_one_of_the_jobs(check, opened):
    files = unit("arm_dmc620_10008c000", 12, cpumask=None, clk_cycle_count="event=0")
    assert check(files, cpus=[2, 3])["uncore.pmu arm_dmc620"].status == "pass"
    assert opened == [(12, 0, 0, [2])]


def test_a_guests_pmu_that_only_starts_is_not_proven(check):
    files = {**unit("amd_df", 11), "/proc/cpuinfo": AMD + " hypervisor"}
    assert result(check(files, lambda *_: 0)["uncore.pmu amd_df"]) == ("unknown", "hidden-by-vm")
    assert check(files)["uncore.pmu amd_df"].status == "pass"


@pytest.mark.parametrize(
    "clock, expected", [("dclk", "counts-nothing"), ("other", "uncore-unproven")]
)
def test_a_unit_that_only_reads_0_never_passes(check, clock, expected):
    files = unit("uncore_m2m_0", 30, **{clock: "event=0xff"})
    assert check(files, lambda *_: 0)["uncore.pmu uncore_m2m"].cause == expected


def test_an_event_may_read_0_but_not_on_a_dead_unit(check):
    found = check(IMCS, lambda *_: 0, events=["imc/event=7/"])
    assert result(found["uncore.event imc/event=7/"]) == ("fail", "counts-nothing")


def test_a_slice_of_the_cache_whose_clock_stands_still_is_named(check):
    files = {}
    for number in (0, 1):
        files.update(unit(f"uncore_cha_{number}", 30 + number, clockticks="event=1"))
    found = check(files, lambda *place: place != (31, 2), thorough=True)["uncore.pmu uncore_cha"]
    assert result(found) == ("warn", "uncore-unit-dead")
    assert found.evidence["units"] == ["uncore_cha_1 on CPU 2"]


def test_permission_contention_and_the_cpuset_are_told_apart(check):
    denied = check(IMCS, error=errno.EACCES)
    assert result(denied["uncore.access"]) == ("fail", "paranoid")
    assert denied["uncore.pmu uncore_imc"].blocked_by == "uncore.access"
    assert check(IMCS, running=50)["uncore.pmu uncore_imc"].cause == "counters-busy"
    confined = check(IMCS, cpus=[0, 1])
    assert result(confined["uncore.cpuset"]) == ("warn", "outside-cpuset")
    assert confined["uncore.pmu uncore_imc"].status == "pass"


@pytest.mark.parametrize(
    "files, cause, module",
    [
        ({"/proc/cpuinfo": INTEL + " hypervisor"}, "hidden-by-vm", None),
        ({"/proc/cpuinfo": INTEL}, "driver-not-loaded", "intel_uncore"),
        (
            {"/proc/cpuinfo": INTEL, "/sys/module/intel_uncore/a": 1},
            "kernel-too-old",
            "intel_uncore",
        ),
        ({"/proc/cpuinfo": AMD, **unit("amd_iommu_0", 9)}, "driver-not-loaded", "amd_uncore"),
        ({"/sys/bus/platform/devices/ARMHC600:00/a": 1}, "driver-not-loaded", "arm_cmn"),
        (unit("power", 9), "no-uncore", None),
    ],
)
def test_why_there_is_no_uncore(check, files, cause, module):
    found = check(files, events=["amd_df/event=1/"], pmus=["imc"])
    assert result(found["uncore.listed"]) == ("absent", cause)
    assert found["uncore.listed"].evidence.get("module") == module
    for label in ("uncore.event amd_df/event=1/", "uncore.pmu imc"):
        assert found[label].blocked_by == "uncore.listed"


def test_amds_event_is_spread_over_its_three_bit_ranges(check, opened):
    listing = (captures("sysfs_listings") / "amd-fam17h-uncore-format.txt").read_text()
    formats = dict(line.split(":", 1) for line in listing.split())
    name = "amd_df/event=0x17c7,umask=0x38/"
    found = check({**unit("amd_df", 11), **formats}, lambda type, cpu: 0, events=[name])
    assert opened[-1] == (11, 1 << 59 | 0x7 << 32 | 0x38 << 8 | 0xC7, 0, [0, 2])
    assert found[f"uncore.event {name}"].summary.startswith("starts; value not verified")


def test_events_and_sets_are_tried_on_every_unit(check):
    read, clock = "imc/cas_count_read/", "uncore_imc/clockticks/"
    sets = {"fits": [read, clock], "large": [read, clock, "imc/event=5/"]}
    found = check(IMCS, events=["cpu/event=0xc7/", "uncore_imx/a/"], sets=sets, pmus=["imx"])
    assert found["uncore.set fits"].evidence["pmus"] == ["uncore_imc_0", "uncore_imc_1"]
    assert result(found["uncore.set large"]) == ("fail", "set-too-large")
    assert result(found["uncore.event cpu/event=0xc7/"]) == ("fail", "event-unknown")
    for label in ("uncore.event uncore_imx/a/", "uncore.pmu imx"):
        assert result(found[label]) == ("absent", "event-unknown")


@pytest.mark.parametrize("name", ["r07c7", "cycles", "imc/clockticks/u"])
def test_an_event_must_name_its_pmu_and_no_mode(check, name):
    with pytest.raises(InputError, match=r"uncore\.events"):
        check(IMCS, events=[name])


def test_families():
    names = "uncore_imc uncore_m3upi_2 amd_l3 hisi_sccl1_l3c4 arm_dmc620_10008c000 uncore_type_0_1"
    families = "uncore_imc uncore_m3upi amd_l3 hisi_l3c arm_dmc620 uncore_type"
    assert list(map(family_of, names.split())) == families.split()


def test_units_that_have_only_numbers_blame_the_kernel(check):
    found = check(unit("uncore_type_6_0", 20), pmus=["uncore_imc"])
    assert result(found["uncore.listed"]) == ("warn", "kernel-too-old")
    assert result(found["uncore.pmu uncore_imc"]) == ("absent", "kernel-too-old")


def test_the_watchdog_holds_no_uncore_counter(check):
    files = {**IMCS, "/proc/sys/kernel/nmi_watchdog": 1}
    busy = check(files, running=0)["uncore.pmu uncore_imc"]
    assert (busy.cause, busy.evidence["holders"]) == ("counters-busy", [])


@pytest.mark.parametrize(("lacking", "cpus"), [({2}, [0]), ({0, 2}, [0, 2])])
def test_a_run_opens_a_unit_only_on_the_sockets_that_have_it(tmp_path, lacking, cpus):
    def open_error(event, pid, cpu):
        return errno.EINVAL if event.type == 21 and cpu in lacking else 0

    node = FakePmu().node(tmp_path, (0, 1, 2, 3), IMCS, open_error=open_error)
    groups = resolving.groups(Layout(node), ["uncore_imc/cas_count_read/"])
    assert [group[0].cpus for group in groups] == [[0, 2], cpus]
