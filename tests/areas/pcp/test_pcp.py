"""pmdumptext's config, and RAPL and held counters through a stand-in for pminfo."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwcheck.areas.pcp.agent import takes_a_core_counter
from hwcheck.areas.pcp.fetching import metrics_in
from hwcheck.areas.pcp.hosts import events_among
from hwcheck.errors import InputError
from hwcheck.node.proc.programs import Completed
from hwcheck.proofs.pmdumptext_config import Config
from tests.support import FakeNode, captures, findings

PKG = "perfevent.hwcounters.rapl__RAPL_ENERGY_PKG.value"
CYCLES = "perfevent.hwcounters.perf__PERF_COUNT_HW_CPU_CYCLES.value"
CLEAN = """# load
n1:kernel.all.load[5]

n2:44321:mem.util.free 1024
kernel.all.load["1 minute", 15]
"""
TWO_SOCKETS = {
    "/sys/devices/system/cpu/online": "0-3",
    **{f"/sys/devices/system/cpu/cpu{n}/topology/physical_package_id": n // 2 for n in range(4)},
}


def check(root, table, instances=None, numa_nodes=2, step=1, dies=False, files=None, apart=7):
    ticks = itertools.count(1, step)

    def run(argv, **options):
        if argv[1] == "--version":
            return Completed(0, f"{argv[0].rpartition('/')[2]} version 6.0.3")
        tick = next(ticks)
        if dies and tick > 1:
            return Completed(
                1, "", 'pminfo: Cannot connect to PMCD on host "x": Connection refused'
            )
        plain = {"pmcd.version": '"6"', "hinv.ncpu": 4, "hinv.nnode": numa_nodes}
        blocks = [f"{name}\n    value {value}" for name, value in plain.items()]
        blocks += ["perfevent.active\n    value 2"]
        blocks += ['pmcd.agent.status\n    inst [127 or "perfevent"] value 0']
        for name, cpus in (instances or {}).items():
            rows = [
                f'    inst [{n} or "cpu{cpu}"] value {tick + apart * n}'
                for n, cpu in enumerate(cpus)
            ]
            blocks.append("\n".join([name, *rows]))
        return Completed(0, "".join(f"\n{block}\n" for block in blocks))

    programs = {"/bin/pminfo": "", "/bin/pmdumptext": ""}
    files = {**programs, **TWO_SOCKETS, **(files or {})}
    node = FakeNode(root, files, env={"PATH": "/bin"}, run=run)
    for program in programs:
        (root / program[1:]).chmod(0o755)
    found = findings(node, "pcp", {"pcp": table})
    return {label: (finding.status, finding.cause) for label, finding in found.items()}


XEON = "processor: 0\nvendor_id: GenuineIntel\ncpu family: 6\nmodel: 143\nflags: lm"


@pytest.mark.parametrize(
    ("cpuinfo", "cause"),
    [
        (XEON, "driver-not-loaded"),
        (f"{XEON} hypervisor", "hidden-by-vm"),
        ("processor: 0", "no-energy-counters"),
    ],
)
def test_a_rapl_metric_on_a_node_without_the_pmu_has_the_nodes_cause(tmp_path, cpuinfo, cause):
    files = {"/proc/cpuinfo": cpuinfo, "/sys/class/net/lo/mtu": 1}
    found = check(tmp_path, {"metrics": [PKG, f"n1:{PKG}"]}, files=files)
    assert found[f"pcp.metric {PKG}"] == ("absent", cause)
    assert found[f"pcp.metric n1:{PKG}"] == ("absent", "pcp-metric-unknown")


@pytest.mark.parametrize(
    ("host", "cpus", "table", "numa_nodes", "status"),
    [
        ("", [0, 2], {}, 8, "pass"),
        ("", [0], {}, 2, "fail"),
        ("", [0, 1], {}, 2, "fail"),
        ("", [0, 1, 2, 3], {}, 4, "fail"),
        ("n1:", [0, 2], {}, 2, "pass"),
        ("n1:", [0], {}, 2, "warn"),
        ("n1:", [0], {"sockets": 2}, 2, "fail"),
        ("n1:", [0, 2], {"sockets": 2}, 8, "pass"),
        ("n1:", [0, 1, 2, 3], {}, 2, "fail"),
        ("n1:", [0, 1, 2, 3], {}, 4, "warn"),
    ],
)
def test_rapl_needs_one_instance_for_each_socket(tmp_path, host, cpus, table, numa_nodes, status):
    found = check(tmp_path, {"metrics": [host + PKG], **table}, {PKG: cpus}, numa_nodes)
    cause = None if status == "pass" else "pcp-rapl-instances"
    assert found[f"pcp.metric {host}{PKG}"] == (status, cause)


def test_two_numa_nodes_of_one_socket_give_themselves_away(tmp_path):
    found = check(tmp_path, {"metrics": [f"n1:{PKG}"]}, {PKG: [0, 2]}, apart=0)
    assert found[f"pcp.metric n1:{PKG}"] == ("warn", "pcp-rapl-instances")


@pytest.mark.parametrize(
    ("vendor", "cpus", "status"),
    [
        ("GenuineIntel", [0, 1, 2, 3], "pass"),
        ("GenuineIntel", [0, 2], "fail"),
        ("AuthenticAMD", [0, 1, 2, 3], "fail"),
        ("AuthenticAMD", [0, 2], "pass"),
    ],
)
def test_only_intels_dies_have_registers_of_their_own(tmp_path, vendor, cpus, status):
    files = {f"/sys/devices/system/cpu/cpu{n}/topology/die_id": n % 2 for n in range(4)}
    files["/proc/cpuinfo"] = f"vendor_id: {vendor}\ncpu family: 6\nmodel: 85"
    found = check(tmp_path, {"metrics": [PKG]}, {PKG: cpus}, files=files)
    assert found[f"pcp.metric {PKG}"][0] == status


@pytest.mark.parametrize("name", [PKG, "perfevent.hwcounters"])
def test_package_energy_must_rise(tmp_path, name):
    found = check(tmp_path, {"metrics": [name]}, {PKG: [0, 2]}, step=0)
    assert found[f"pcp.metric {name}"] == ("fail", "counts-nothing")


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ({}, ("warn", "counters-busy")),
        ({"perfevent": "idle"}, ("fail", "counters-busy")),
        ({"perfevent": "counting"}, ("pass", None)),
        ({"metrics": [CYCLES]}, ("pass", None)),
    ],
)
def test_an_agent_that_holds_counters(tmp_path, table, expected):
    assert check(tmp_path, table, {CYCLES: [0], PKG: [0, 2]})["pcp.perfevent"] == expected


def test_a_pmcd_that_dies_of_the_fetch(tmp_path):
    found = check(tmp_path, {"metrics": ["hinv.ncpu"]}, dies=True)
    assert found["pcp.pmcd"] == ("fail", "pmcd-down")
    assert found["pcp.metric hinv.ncpu"] == ("blocked", None)


@pytest.mark.parametrize("content", [None, b"", b"# only this\n", b"x" * 2**21], ids=range(4))
def test_a_config_with_nothing_to_try_fails(tmp_path, content):
    found = check(tmp_path, {"config": "/c"}, files={} if content is None else {"/c": content})
    assert found["pcp.config"] == ("fail", "pcp-config")


@pytest.mark.parametrize("metric", ["-x", "-h:hinv.ncpu", "a b", "archive/hinv.ncpu", "a[1"])
def test_the_spec_takes_only_metrics(tmp_path, metric):
    with pytest.raises(InputError, match="is not"):
        check(tmp_path, {"metrics": [metric]})


@pytest.mark.parametrize(
    ("data", "faults"),
    [
        (CLEAN.encode(), []),
        (CLEAN.rstrip().encode(), []),
        (CLEAN.replace("\n", " \r\n").encode(), []),
        (CLEAN.encode("utf-8-sig"), []),
        (CLEAN.replace("# load", "# café").encode("cp1252"), []),
        (CLEAN[7:].encode("utf-8-sig"), ["a byte order mark spoils line 1"]),
        (CLEAN.encode("utf-16"), ["it is saved as UTF-16"]),
        (CLEAN.replace("\n", "\r").encode(), ["its lines end in a bare carriage return"]),
    ],
)
def test_a_config_as_people_save_it(data, faults):
    config = Config(data)
    assert [(one.host, one.name, one.instances) for one in config.wanted] == [
        ("n1", "kernel.all.load", ["5"]),
        ("n2:44321", "mem.util.free", []),
        (None, "kernel.all.load", ["1 minute", "15"]),
    ]
    assert config.faults == faults


@settings(max_examples=100)
@given(st.lists(st.text('ab.:[]", #<-', max_size=12)))
def test_no_line_is_dropped_in_silence(lines):
    config = Config("\n".join(lines).encode())
    meant = [line for line in lines if line.strip() and line[0] != "#"]
    assert len(config.wanted) + len(config.faults) == len(meant)


@settings(max_examples=50)
@given(st.dictionaries(st.text("ab 1:/", min_size=1), st.integers().map(str), min_size=1))
def test_instances_are_read_back(values):
    rows = "".join(f'    inst [3 or "{name}"] value {value}\n' for name, value in values.items())
    metrics = metrics_in(f"\na.b\n{rows}\nError: c.d: Unknown metric name\n")
    assert (metrics["a.b"].values, metrics["c.d"].error) == (values, "Unknown metric name")


def test_a_real_sites_config_and_its_unfilled_template():
    config = Config((captures("pcp") / "elektron-config-2016.conf").read_bytes())
    assert (config.faults, len(config.wanted)) == ([], 64)
    assert len({one.host for one in config.wanted if one.name == PKG}) == 8
    template = Config((captures("pcp") / "elektron-config-template.conf").read_bytes())
    assert (template.wanted, template.faults[0][:7]) == ([], "line 1:")


def test_software_events_hold_no_counter():
    names = (captures("pcp") / "pminfo-perfevent-names.excerpt.txt").read_text().split()
    assert [takes_a_core_counter(event) for event in events_among(names)] == [False] * 3


def test_switches_of_the_decoder_take_a_counter_and_those_of_context_do_not():
    assert takes_a_core_counter("DSB2MITE_SWITCHES_PENALTY_CYCLES")
    assert not takes_a_core_counter("perf__CONTEXT_SWITCHES")
