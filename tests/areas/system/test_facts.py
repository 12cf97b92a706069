"""The facts that explain a slow node: read, saved, pinned and compared."""

import json
import os
import re
import tempfile
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck import api, areas, spec
from hwcheck.engine.inspection import inspect
from hwcheck.engine.runner import Request
from hwcheck.errors import InputError
from hwcheck.model import Report
from hwcheck.node import LiveNode, SavedNode, snapshot_writer
from hwcheck.node.snapshot import Snapshot
from hwcheck.node.system import cmdline, machine
from hwcheck.report import outliers
from tests.areas.system.machines import (
    CARD,
    CMDLINE,
    CPUS,
    EDAC,
    GPU,
    PORT,
    RAPL,
    device,
    healthy,
    memory,
)
from tests.support import FakeNode, checked, findings, write_tree


def report_of(changes, name="n1"):
    """A file whose content is None is not there."""
    files = {path: text for path, text in {**healthy(), **changes}.items() if text is not None}
    with tempfile.TemporaryDirectory() as folder:
        node = inspect(areas.ALL, Request(only=["system"]), SavedNode(write_tree(folder, files)))
    node.name = name
    return node


def test_every_fact_is_read():
    assert report_of({}).facts["machine"] == {
        "product": "Acme R1",
        "bios": "2.4",
        "bios_date": "02/10/2024",
        "memory": "755.6 GiB",
        "numa_memory": {"node0": "377.7 GiB", "node1": "377.9 GiB"},
        "dimms": dict.fromkeys(("mc0", "mc1"), "2 x 65536 MiB Registered-DDR4"),
        "dimm_speed": "2 x 3200 MT/s",
        "ecc_errors": {"corrected": "0", "uncorrected": "0"},
        "cmdline": {"iommu": "pt", "nosmt": "set"},
        "mitigations": {"spectre_v2": "Mitigation: Enhanced IBRS"},
        "frequency_driver": "intel_pstate",
        "frequency_cap": "3200 MHz",
        "uncore_frequency_cap": "2200 MHz",
        "idle_driver": "intel_idle",
        "idle_states": "C1 C6",
        "power_cap": {"package_long_term": "205 W"},
        "pcie": {"15b3:101b": "1 x 16 lanes at 16 GT/s", "10de:20b0": "1 x 16 lanes"},
        "infiniband": {"active": "1 x 200 Gb/sec (4X HDR)", "down": "1"},
    }


FAULTS = [
    ({"/sys/class/dmi/id/bios_version": "1.9"}, {"bios": "1.9"}),
    (memory(node1=388_000_000), {"memory": "747.7 GiB", "numa_memory.node1": "370.0 GiB"}),
    ({f"{EDAC}/mc1/dimm1/size": 0}, {"dimms.mc1": "1 x 65536 MiB Registered-DDR4"}),
    ({f"{EDAC}/mc1/ce_count": 5000}, {"ecc_errors.corrected": "5000"}),
    ({f"{EDAC}/mc0/ue_count": 1}, {"ecc_errors.uncorrected": "1"}),
    (
        {f"{CPUS}/cpu1/cpufreq/scaling_max_freq": 1500000},
        {"frequency_cap": "1 x 1500 MHz, 1 x 3200 MHz"},
    ),
    ({f"{RAPL}/constraint_0_power_limit_uw": 120000000}, {"power_cap.package_long_term": "120 W"}),
    ({"/sys/cray/pm_counters/power_cap": "400 W"}, {"power_cap.node": "400 W"}),
    ({f"{CPUS}/cpu1/cpuidle/state1/disable": 1}, {"idle_states": "1 x C1, 1 x C1 C6"}),
    ({"/proc/cmdline": "nosmt idle=poll"}, {"cmdline.iommu": "none", "cmdline.idle": "poll"}),
    (
        {f"{CPUS}/vulnerabilities/spectre_v2": "Vulnerable"},
        {"mitigations.spectre_v2": "Vulnerable"},
    ),
    ({f"{PORT}/rate": "100 Gb/sec (2X HDR)"}, {"infiniband.active": "1 x 100 Gb/sec (2X HDR)"}),
    ({f"{PORT}/state": "1: DOWN"}, {"infiniband.active": "none", "infiniband.down": "2"}),
    ({f"{CARD}/current_link_speed": "2.5 GT/s"}, {"pcie.15b3:101b": "1 x 16 lanes at 2.5 GT/s"}),
    ({f"{GPU}/current_link_width": 8}, {"pcie.10de:20b0": "1 x 8 lanes"}),
    ({f"{GPU}/class": None}, {"pcie.10de:20b0": "none"}),
]
HARMLESS = [
    memory(395_400_000, 396_350_000),
    {"/proc/cmdline": " ".join(reversed(CMDLINE.format(2).split()))},
    {f"{EDAC}/mc1/ce_count": 3},
    {f"{CPUS}/vulnerabilities/tsa": "Not affected"},
    {f"{CARD}/current_link_speed": "16 GT/s"},
    {f"{GPU}/current_link_speed": "2.5 GT/s PCIe"},
    {f"{GPU}/power/runtime_status": "suspended", f"{GPU}/current_link_width": 0},
    {**device(f"{CARD[:-1]}2", "0x020700", "0x15b3 0x101c"), f"{CARD[:-1]}2/physfn/class": ""},
    {"/sys/class/infiniband/ibsSECRET/ports/1/rate": "40 Gb/sec (4X QDR)"},
    {"/sys/class/dmi/id/bios_version": None, "/proc/cmdline": None},
]


@pytest.mark.parametrize("changes, expected", FAULTS + [(each, {}) for each in HARMLESS])
def test_diff_and_the_odd_ones_see_each_fault_and_nothing_harmless(changes, expected):
    good, other = report_of({}), report_of(changes, "n3")
    assert {c.name: c.new for c in api.diff(Report([good]), Report([other]))} == expected
    odd = outliers.find(Report([other, good, report_of({}, "n2")]))
    assert {each.trait: each.others for each in odd} == {
        name: [(value, ["n3"])] for name, value in expected.items()
    }


def test_a_fact_that_an_older_report_lacks_has_not_changed():
    old, new = report_of({}), report_of({})
    del old.facts["machine"], old.facts["microcode"]
    new.facts["counters"] = 6
    assert api.diff(Report([old]), Report([new])) == api.diff(Report([new]), Report([old])) == []


@pytest.mark.parametrize("changes", [{}, FAULTS[7][0], HARMLESS[6], HARMLESS[7]])
def test_a_saved_tree_has_the_same_facts_and_nothing_that_identifies(tmp_path, changes):
    changes = {**changes, "/proc/cmdline": "root=SECRET a=SECRET hugepages=1 hugepages=2 nosmt"}
    node = FakeNode(tmp_path / "node", {**healthy(), **changes})
    snapshot = Snapshot(node)
    snapshot_writer.write_folder(snapshot, str(tmp_path / "copy"))
    facts = machine.gather(node)
    assert machine.gather(SavedNode(str(tmp_path / "copy"))) == facts
    assert "SECRET" not in repr(snapshot.files) + json.dumps(facts)


def test_only_a_live_node_without_the_folder_is_known_to_have_no_infiniband(tmp_path):
    live = FakeNode(tmp_path, {"/sys/class/net/lo/type": 772})
    assert machine.gather(live) == {"infiniband": {}}
    assert machine.gather(SavedNode(str(tmp_path))) == {}


def test_a_device_that_hangs_costs_only_its_fact(tmp_path, monkeypatch):
    monkeypatch.setitem(machine.READERS, "infiniband", lambda node: time.sleep(600))
    facts = machine.gather(FakeNode(tmp_path, healthy()), ["bios", "infiniband"])
    assert facts == {"bios": "2.4"}


@pytest.mark.parametrize(
    "word",
    [
        "root=UUID=7f3a0c11-1234-4abc-9def-001122334455",
        "ip=10.1.2.3::10.1.0.1:255.255.0.0:n7:eth0:none",
        "BOOTIF=01-0c-42-a1-77-88-99",
        "rd.iscsi.password=77abc",
        "site.password=7777",
        "site.node_id=77",
        "rack=77",
        "join_token=77abc",
        "cfg=https://admin:77@10.0.0.7/n7",
        'note="node 77 of us"',
        "nid007",
        "netconsole=6665@10.0.0.7/eth0",
        "ds=nocloud;s=http://10.0.0.7/",
        "-- idle=77",
    ],
)
def test_the_command_line_keeps_nothing_of_the_nodes_own(word):
    kept = cmdline.filtered(f"processor.max-cstate=1 isolcpus=2-3 {word}")
    assert kept.startswith("processor.max_cstate=1 isolcpus=2-3")
    assert "7" not in kept


def test_a_key_in_base64_is_not_taken_for_a_name():
    assert cmdline.parameters("QUJDREVGRw== QUJDREVGR0g= isolcpus=") == {"isolcpus": ""}


def test_diff_sees_a_hidden_value_change_on_one_node_only(tmp_path):
    def booted(text, machine_id="a" * 32):
        files = {**healthy(), "/proc/cmdline": text, "/etc/machine-id": machine_id}
        node = FakeNode(tempfile.mkdtemp(dir=tmp_path), files)
        report = Report([inspect(areas.ALL, Request(only=["files"]), node)])
        assert not re.search("SECRET|a{32}", api.render(report, "json"))
        return report

    old = booted("site.mode=SECRET1 password=SECRET1")
    (change,) = api.diff(old, booted("site.mode=SECRET2 password=SECRET2"))
    assert (change.name, change.new) == ("cmdline.site.mode", "another hidden value")
    assert api.diff(old, booted("password=SECRET2 site.mode=SECRET1")) == []
    assert api.diff(old, booted("site.mode=SECRET1 password=SECRET1", "b" * 32)) == []
    assert "cmdline_seals" not in booted("site.mode=SECRET1", "uninitialized").nodes[0].facts


WORDS = st.sampled_from(["idle", "a.b", "x", "root", "=", "=", " ", " ", '"', "1", "on", "set"])


@given(st.lists(WORDS).map("".join))
def test_a_filtered_command_line_reads_as_the_whole_one(text):
    assert cmdline.parameters(cmdline.filtered(text)) == cmdline.parameters(text)


@pytest.mark.parametrize(
    "pins, status",
    [
        ({"bios": "2.4"}, "pass"),
        ({"bios": "2.5"}, "fail"),
        ({"bios": ["1.*", "2.*"]}, "pass"),
        ({"microcode": "0xd0003a5"}, "pass"),
        ({"sockets": 1}, "fail"),
        ({"memory": "755 GiB"}, "pass"),
        ({"memory": "768 GiB"}, "fail"),
        ({"ecc_errors": {"uncorrected": 0}}, "pass"),
        ({"cmdline": {"processor": {"max-cstate": "none"}}}, "pass"),
        ({"cmdline": {"iommu": "off"}}, "fail"),
        ({"cmdline": "*iommu=pt*"}, "pass"),
        ({"board": "*"}, "unknown"),
        ({"papi": "7.*"}, "unknown"),
    ],
)
def test_a_spec_pins_a_fact(tmp_path, pins, status):
    found = findings(
        SavedNode(write_tree(tmp_path, healthy())), "system", {"system": {"facts": pins}}
    )
    assert [each.status for each in found.values() if each.id == "system.fact"] == [status]


@pytest.mark.parametrize(
    "pins, complaint",
    [
        ({"bois": "1"}, "did you mean 'bios'"),
        ({"bios": 2.4}, "must be text"),
        ({"bios": {"a": "1"}}, "not a table"),
        ({"bios": []}, "is empty"),
        ({"cmdline": {"a.b": "1", "a": {"b": "2"}}}, "twice"),
    ],
)
def test_a_bad_pin_is_refused(pins, complaint):
    with pytest.raises(InputError, match=complaint):
        spec.validate({"system": {"facts": pins}}, areas.ALL)


def test_this_machine_is_held_to_its_own_memory(tmp_path):
    size = machine.gather(LiveNode())["memory"]
    pages = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    assert float(size.split()[0]) <= pages / 2**30 + 0.1
    report = checked(tmp_path, f'[system.facts]\nmemory = "{size}"\nkernel = "0.*"')
    assert report.result("system.fact memory") == ("pass", None)
    assert report.result("system.fact kernel") == ("fail", "fact-differs")
    assert report.verdict == "not-ready"
