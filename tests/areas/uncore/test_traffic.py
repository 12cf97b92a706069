"""Memory traffic against a stream, on a stand-in node: two sockets, with three channels each."""

import pytest

from hwcheck.node.pmu.counting import Trial
from hwcheck.node.pmu.workloads import STREAM_READ
from tests.areas.counters.fake_pmu import FakePmu
from tests.areas.uncore.test_uncore import INTEL, result, unit
from tests.support import findings

READ, WRITE = 0x4, 0x5
EVENTS = {"clockticks": "event=0xff", "cas_count_read": "event=0x4", "cas_count_write": "event=0x5"}
NODE = {"/proc/cpuinfo": INTEL + " clflush", "/sys/devices/system/cpu/online": "0-3"}
for number in range(3):
    NODE.update(unit(f"uncore_imc_{number}", 20 + number, **EVENTS))
for cpu in range(4):
    NODE[f"/sys/devices/system/cpu/cpu{cpu}/topology/physical_package_id"] = cpu // 2
    NODE[f"/sys/devices/system/node/node{cpu}/cpulist"] = cpu
EVEN = (0.34, 0.33, 0.33)


@pytest.fixture
def check(tmp_path):
    def run(reads=EVEN, writes=EVEN, others=0, running=1, files=(), **table):
        """`reads` and `writes` are each channel's share of a stream on socket 1."""

        def count_stream(rounds, cpu, turns, workload):
            shares = (reads if workload == STREAM_READ else writes) if cpu >= 2 else EVEN
            trials = []
            for event, reader in (tap for taps in rounds for tap in taps):
                assert event.config == (READ if workload == STREAM_READ else WRITE)
                count = int(turns * shares[event.type - 20]) if reader // 2 == cpu // 2 else 0
                total = count + (int(others * turns) if count else 0)
                trials.append(Trial(reader, turns, [count], [total], 1, running))
            return trials

        def count_whole_cpus(events, cpus, turns):
            return [Trial(cpu, turns, [9] * len(events), [9] * len(events), 1, 1) for cpu in cpus]

        probes = {"count_stream": count_stream, "count_whole_cpus": count_whole_cpus}
        node = FakePmu().node(
            tmp_path, files={**NODE, **dict(files)}, open_error=lambda *args: 0, **probes
        )
        return findings(node, "uncore", {"uncore": table})

    return run


@pytest.mark.parametrize(
    "measured, expected, words",
    [
        ({}, ("pass", None), "counted 100% of the lines read (4 streams)"),
        ({"reads": (0.5, 0, 0.5)}, ("pass", None), "counted 100%"),
        ({"reads": (0.33, 0, 0.33)}, ("fail", "uncore-unit-dead"), "uncore_imc_1 of socket 1"),
        ({"reads": (0.25, 0.25, 0.25)}, ("fail", "counts-wrong"), "gives 75% of the lines read"),
        ({"reads": (0.5, 0.5, 0.5)}, ("warn", "counts-unexpected"), "150%"),
        ({"writes": (0.5, 0.5, 0.5)}, ("pass", None), "100% to 150% of the lines written"),
        ({"writes": (0.1, 0.1, 0.1)}, ("warn", "counts-unexpected"), "30% of the lines written"),
        ({"reads": (1, 1, 1), "others": 0.5}, ("pass", None), "value not verified"),
        ({"reads": (0.46, 0, 0.46), "others": 0.02}, ("fail", "uncore-unit-dead"), "92%"),
        ({"reads": (0.48, 0, 0.48)}, ("warn", "uncore-unit-dead"), "96%"),
        ({"writes": (0.46, 0, 0.46)}, ("warn", "uncore-unit-dead"), "92%"),
        ({"writes": (0.37, 0, 0.37), "others": 0.05}, ("fail", "uncore-unit-dead"), "74%"),
        ({"reads": (0.3, 0, 0.3), "others": 0.5}, ("unknown", "other-load"), "empty from dead"),
        ({"running": 0}, ("fail", "counters-busy"), "uncore_imc_0"),
    ],
)
def test_the_channels_must_add_up_to_the_stream(check, measured, expected, words):
    imc = check(**measured)["uncore.pmu uncore_imc"]
    assert result(imc) == expected
    assert words in imc.summary


@pytest.mark.parametrize(
    "files",
    [
        unit("uncore_hbm_0", 40),
        unit("uncore_type_14_0", 40),
        {"/sys/devices/system/node/node0/memory_side_cache/index1/size": 1},
    ],
)
def test_beside_hbm_a_short_sum_only_warns(check, files):
    assert check(reads=(0.1, 0, 0.1), files=files)["uncore.pmu uncore_imc"].status == "warn"


def test_an_older_kernels_name_for_half_of_granite_rapids_fails_only_who_asks_for_it(check):
    files, name = {"/proc/cpuinfo": NODE["/proc/cpuinfo"].replace("143", "173")}, "cas_count_read"
    found = check(reads=(0.17, 0.17, 0.17), files=files, events=[name])
    assert found["uncore.pmu uncore_imc"].status == "pass"
    assert result(found[f"uncore.event {name}"]) == ("fail", "kernel-too-old")


@pytest.mark.parametrize("name", ["imc/cas_count_read/", "uncore_imc/event=4/", "cas_count_read"])
def test_the_specs_event_has_the_known_answer_however_it_is_spelt(check, name):
    assert check(events=[name])[f"uncore.event {name}"].evidence["verified"]
    dead = check(reads=(0.33, 0, 0.33), events=[name])[f"uncore.event {name}"]
    assert result(dead) == ("fail", "uncore-unit-dead")
