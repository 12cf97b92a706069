"""Metrics on the x86 model and the Arm and POWER guests, under the real kernel, perf and PAPI."""

import json

import pytest
from pytest import approx

from hwcheck.campaign import records
from hwcheck.campaign.audit import launches, metric_columns
from tests import ledger
from tests.campaign.samples import audited
from tests.lab.test_x86_model_rig import CHANNELS, MIB, TURNS, loops
from tests.lab.x86_guest import X86Guest
from tests.support import Checked

pytestmark = pytest.mark.rig
slow = pytest.mark.slow
EACH = ["rome", "xeon", "zen4"]
# The operations in a turn of each of x86_loops.c's kinds of code.
FLOPS = {
    "scalar-double": 3,
    "scalar-single": 2,
    "vector-double": 2 + 4,
    "vector-single": 4 + 8,
    "fused-double": 2 + 8,
    "fused-single": 2 + 16,
}
ONE_CPU = "taskset -c 4"


@pytest.fixture
def guest(booted, model):
    found = booted(model)
    found.put("/loops", loops()["/loops"], 0o755)
    return found


def ran(guest, options, command, user="alice", prefix=ONE_CPU):
    """Returns the process, and the campaign's one row if there is one."""
    folder = guest.run("mktemp -d", user=user, check=True).stdout.strip()
    line = f"{prefix} /hwcheck run --results {folder} {options} -- {command}"
    done = guest.run(line, user=user, timeout=1800)
    merged = json.loads(guest.run(f"cat {folder}/results.json").stdout or "null")
    if merged:
        ledger.note_audit(merged)
    return done, merged and merged["configurations"][0]


def checked_in(guest, spec, user="alice", prefix=""):
    guest.put("/tmp/spec.toml", spec)
    line = f"{prefix} /hwcheck --spec /tmp/spec.toml --format json"
    return Checked(guest.run(line, user=user, timeout=1800))


def mean(row, name):
    return row["figures"][name]["mean"]


@pytest.mark.parametrize("model", ["rome", "xeon", pytest.param("zen4", marks=slow)])
def test_a_user_gets_the_flops_of_each_kind_of_code(guest):
    # Each repeat runs the next kind, so that one proof serves them all.
    guest.run("rm -rf /tmp/kinds; mkdir -m 777 /tmp/kinds", check=True)
    script = f"for k in {' '.join(FLOPS)}; do mkdir /tmp/kinds/$k 2>&- && exec /loops $k; done"
    done, row = ran(guest, f"--metrics flops --repeat {len(FLOPS)}", f"sh -c '{script}'")
    assert done.returncode == 0, done.stderr
    kept = (json.loads(guest.run(f"cat {path}/record.json").stdout) for path in row["paths"])
    runs = launches.measurements(map(records.from_json, kept, row["paths"]))
    counted = [metric_columns.of_run(run)["flops"] for run in runs]
    print(counted)
    assert counted == approx([per_turn * TURNS for per_turn in FLOPS.values()], rel=0.001)
    assert mean(row, "flops") == approx(sum(counted) / len(counted))
    assert row["proofs"] == {"gflop_per_s": "exact", "flops": "exact"}


@slow
@pytest.mark.parametrize("model", ["rome", "xeon"])
def test_likwid_counts_the_same_flops(model):
    # LIKWID resets counters behind the kernel's back, so it gets a guest of its own.
    with X86Guest(model, files=loops()) as guest:
        for kind, per_turn in FLOPS.items():
            precision = "DP" if "double" in kind else "SP"
            line = f"likwid-perfctr -M 0 -C 4 -g FLOPS_{precision} -O /loops {kind}"
            text = guest.run(line, check=True, timeout=900).stdout
            found = dict(each.split(",")[:2] for each in text.splitlines() if "," in each)
            own = float(found[f"{precision} [MFLOP/s]"]) * float(found["Runtime (RDTSC) [s]"]) * 1e6
            (row,) = audited(text).rows
            (name,) = (name for name in row.proofs if name.endswith("flops"))
            print(kind, "LIKWID", round(own), "and from its file", name, row.figures[name].mean)
            assert row.figures[name].mean == approx(per_turn * TURNS, rel=0.001)
            assert own == approx(per_turn * TURNS, rel=0.03)  # It rounds the time to 0.1 ms.
            assert row.proofs[name] == "none"


@slow
@pytest.mark.parametrize("model", ["rome", "xeon"])
def test_flops_that_overcount_are_refused(guest):
    with guest.fault("flops-overcount"):
        done, row = ran(guest, "--metrics flops", "/loops fma")
        report = checked_in(guest, 'metrics.require = ["flops", "branch"]', prefix=ONE_CPU)
    print(done.stderr)
    assert (done.returncode, row) == (125, None)
    assert "metric flops is refused" in done.stderr and "counts-wrong" in done.stderr
    assert report.result("metrics.metric flops") == ("fail", "counts-wrong")
    assert report.result("metrics.metric branch") == ("pass", None)


@slow
@pytest.mark.parametrize("model", EACH)
def test_memory_traffic_is_the_models(guest, model):
    done, row = ran(guest, "--metrics flops,memory,energy", "/loops read-stream", "root")
    assert done.returncode == 0, done.stderr
    print(done.stderr)
    line = f"{ONE_CPU} perf stat -x';' -a -e {','.join(CHANNELS[model])} /loops read-stream"
    rows = guest.run(line, check=True, timeout=900).stderr.splitlines()
    lines = sum(int(each.split(";")[0]) for each in rows)
    # Linux clears the 32 MiB, which reads and writes them, and the program reads them eight times.
    print(model, "bytes", mean(row, "memory_bytes"), "perf", 64 * lines, "known", 10 * 32 * MIB)
    assert [64 * lines, 10 * 32 * MIB] == approx([mean(row, "memory_bytes")] * 2, rel=0.05)
    assert row["runs"] == (2 if model == "rome" else 1)
    assert "counted-apart" not in {each.get("cause") for each in row["checks"]}
    idle = 2 * (68 if model == "xeon" else 60)
    assert idle < mean(row, "watts") < 1.6 * idle


@slow
@pytest.mark.parametrize("model", ["xeon"])
def test_what_a_node_cannot_give_is_refused_with_its_cause(guest):
    spec = 'metrics.require = ["memory", "energy"]'
    report = checked_in(guest, spec, prefix=ONE_CPU)
    assert report.result("metrics.metric memory") == ("fail", "paranoid")
    assert report.result("metrics.metric energy")[0] == "fail"
    with guest.fault("dead-memory-controller"), guest.fault("rapl-frozen"):
        report = checked_in(guest, spec, user="root", prefix=ONE_CPU)
    assert report.result("metrics.metric memory") == ("fail", "counts-wrong")
    assert report.result("metrics.metric energy") == ("fail", "energy-frozen")
    with guest.fault("dead-core"):
        done, _ = ran(guest, "--metrics flops", "true", prefix="")
    assert done.returncode == 125 and "counts-nothing" in done.stderr


@slow
@pytest.mark.parametrize("model", ["rome"])
def test_a_neighbours_energy_is_not_taken_for_the_commands(guest):
    neighbour = (
        "taskset -c 0 sh -c 'until [ -e /tmp/go ]; do sleep 0.02; done; /loops long; /loops long'"
    )
    prefix = f"rm -f /tmp/go; {neighbour} >/dev/null 2>&1 & {ONE_CPU}"
    command = "sh -c 'touch /tmp/go; sleep 0.25'"
    done, row = ran(guest, "--metrics energy", command, "root", prefix)
    assert done.returncode == 125 and "node-shared" in done.stderr, done.stderr
    assert "joules" not in row["figures"]


OWN = """
[metrics]
require = ["cache", "branch", "divisions"]
[metrics.recipes.divisions]
formula = "fp_ret_sse_avx_ops.div_flops"
answers = { divide-double-128 = 16, add-double-128 = 0 }
"""


@slow
@pytest.mark.parametrize("model", ["rome"])
def test_a_plan_of_metrics_is_a_spec_to_run_by(guest):
    guest.put("/tmp/own.toml", OWN)
    plan = f"{ONE_CPU} /hwcheck plan --spec /tmp/own.toml --metrics cache,branch,divisions"
    planned = guest.run(plan, user="alice", timeout=900, check=True).stdout
    guest.put("/tmp/planned.toml", planned)
    done, row = ran(guest, "--spec /tmp/planned.toml", "sh -c '/loops coins; /loops in-memory'")
    print(planned, done.stderr)
    assert done.returncode == 0
    assert row["runs"] == planned.partition("[metrics]")[0].count(" = [")
    assert (mean(row, "divisions"), row["proofs"]["divisions"]) == (approx(0, abs=10), "exact")
    assert mean(row, "branch_mpki") > 10 and row["proofs"]["branch_mpki"] == "loose"
    assert [mean(row, "l1d_misses"), mean(row, "l2_misses")] == approx([1 << 20] * 2, rel=0.2)


@slow
@pytest.mark.parametrize("model", ["rome", "xeon"])
def test_papi_gives_the_same(guest):
    done, row = ran(guest, "--with papi --metrics flops,branch", "/loops fused-single")
    assert done.returncode == 0, done.stderr
    assert mean(row, "flops") == approx(FLOPS["fused-single"] * TURNS, rel=0.001)


@slow
@pytest.mark.parametrize("model", ["rome", "xeon"])
def test_flops_need_neither_perf_nor_libpfm(guest):
    files = "/usr/bin/perf /usr/lib/x86_64-linux-gnu/libp[fa][mp]*"
    guest.run(f"mkdir -p /away; tar cf /away/files {files} && rm {files}", check=True)
    try:
        done, row = ran(guest, "--metrics flops", "/loops fused-double")
    finally:
        guest.run("tar xf /away/files -C /", check=True)
    assert mean(row, "flops") == approx(FLOPS["fused-double"] * TURNS, rel=0.001), done.stderr


INSTRUCTIONS = """
metrics.require = ["fused", "tossed", "flops", "branch"]
metrics.recipes.fused = { formula = "instructions", answers = { fused-vectors = %d } }
metrics.recipes.tossed = { formula = "instructions", answers = { tosses = %s }, tolerance = 0.02 }
"""


@slow
@pytest.mark.parametrize(("arch", "fused", "tosses"), [("arm64", 4, 4.5), ("ppc64el", 3, 5.5)])
def test_the_workloads_of_arm_and_power_run_and_silent_events_are_refused(
    booted, arch, fused, tosses
):
    """Their emulators count only instructions and cycles. Half of the tosses skip a nop."""
    report = checked_in(booted(arch), INSTRUCTIONS % (fused, tosses))
    results = [report.result(f"metrics.metric {name}") for name in ("fused", "tossed")]
    assert results == [("pass", None)] * 2
    for name in ("flops", "branch"):
        assert report.result(f"metrics.metric {name}")[0] in ("fail", "absent")
