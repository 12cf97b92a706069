"""Real loads, rivals and limits. All must hold on a busy machine too."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

from hwcheck.areas.performance import busy
from hwcheck.node import LiveNode
from hwcheck.node.performance import kernels, layout, loads, measuring, team
from hwcheck.node.system import facts
from tests.lab import container
from tests.lab.powercap import StagedPowercap, Zone
from tests.support import CHECKOUT, Checked, hwcheck

NODE = LiveNode()
INSTRUCTIONS = kernels.widest(NODE.arch, facts.first_cpu(NODE).get("flags", "").split())
CORES = layout.read(NODE).cores[:2]
CHECK = ("--only", "performance", "--format", "json")
pytestmark = [
    pytest.mark.hardware,
    pytest.mark.skipif(not INSTRUCTIONS, reason="needs AVX2, AVX-512 or NEON"),
]


@contextmanager
def rival_on(cpu):
    spin = f"import os\nos.sched_setaffinity(0, [{cpu}])\nprint(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as rival:
        try:
            rival.stdout.readline()
            yield
        finally:
            rival.kill()


def in_container(packed, script, *options):
    limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=4096:4096"]
    mounts = [f"--volume={packed}:/hwcheck:ro", f"--volume={CHECKOUT}:/checkout:ro"]
    run = [*container.PODMAN, "run", "--rm", "--network=none", *limits, *mounts, *options]
    return hwcheck("sh", "-c", script, command=[*run, container.image()])


def values(report):
    return [check["value"] for check in report.checks.values() if "value" in check]


def test_each_load_gives_rates_from_local_memory():
    sizes = dict.fromkeys((core.cpu for core in CORES), 6 * loads.PIECE_BYTES)
    triad = measuring.measure_bandwidth(INSTRUCTIONS, cores=CORES, sizes=sizes, seconds=120)
    chase = measuring.measure_latency(INSTRUCTIONS, cores=CORES[:1], seconds=120)
    assert list(triad.results) == [core.cpu for core in CORES]
    for result in triad.results.values():
        assert [1e8 < max(rates) < 1e12 for rates in result["rates"].values()] == [True, True]
        assert result["local"] in (1, None)
    assert min(chase.results[CORES[0].cpu]["seconds"]) > 40e-9  # No cache is so slow.


def test_a_rival_on_one_core_spoils_the_run():
    with rival_on(CORES[0].cpu):
        run = measuring.measure_flops(INSTRUCTIONS, node=NODE, cores=CORES[:1], seconds=120)
    assert run.lost[CORES[0].cpu] > 0.1
    assert busy.disturbance(run, CORES).cause.id in ("other-load", "cpu-stolen")
    assert 0.5e9 < max(run.results[CORES[0].cpu]["hertz"]) < 7e9


def test_a_rival_in_a_container_is_called_busy(packed):
    rival = f"taskset -c {CORES[0].cpu} sh -c 'while :; do :; done' &"
    report = Checked(in_container(packed, f"{rival} /hwcheck {' '.join(CHECK)}"))
    assert (report.verdict, values(report)) == ("unknown", [])
    assert report.required_causes <= {"other-load", "cpu-stolen"}


def test_a_containers_quota_is_named(packed):
    report = Checked(in_container(packed, f"/hwcheck {' '.join(CHECK)}", "--cpus=0.7"))
    assert (report.verdict, report.required_causes) == ("unknown", {"cpu-quota"})


@pytest.mark.stand_in("performance")
def test_a_quota_is_felt_where_nothing_shows_it(packed, tmp_path):
    """With the cgroup's files hidden, and a /proc/stat that stands still."""
    (tmp_path / "stat").write_text("cpu0 0 0 0 0 0 0 0 0\n")
    hidden = ["--security-opt=mask=/sys/fs/cgroup", f"--volume={tmp_path}/stat:/proc/stat:ro"]
    script = f"/hwcheck {' '.join(CHECK)}"
    report = Checked(in_container(packed, script, "--cpus=0.7", *hidden))
    assert (report.verdict, values(report)) == ("unknown", [])
    assert "another task or a quota took" in report["performance.idle"]["summary"]


def test_a_containers_memory_limit_is_found(packed):
    code = (
        "from hwcheck.node import LiveNode; from hwcheck.node.performance import limits;"
        "print(limits.memory_room(LiveNode()) >> 20)"
    )
    done = in_container(packed, f"cd /checkout && python3 -B -c '{code}'", "--memory=300m")
    assert 200 < int(done.stdout) < 300


def test_power_is_read_under_the_load():
    code = (
        "from tests.areas.performance.test_live_rig import *;"
        "run = measuring.measure_flops(INSTRUCTIONS, node=NODE, cores=CORES[:1], seconds=120);"
        "print(run.watched.watts['package-0'])"
    )
    with StagedPowercap([Zone("intel-rapl:0", "package-0", 100)]) as staged:
        done = hwcheck("-c", code, command=[*staged.prefix, sys.executable])
    assert 30 < float(done.stdout) < 300, done.stderr


class Faulty(team.Load):
    def __init__(self, fault):
        self.run = lambda start: fault()


def test_corrupted_memory_names_its_cpu():
    class Corrupting(loads.Triad):
        def results(self):
            self._kernels.fill(self._arrays[0] + 4096, 128, kernels.Ramp(0, 0))
            return super().results()

    load = Corrupting(kernels.Kernels(INSTRUCTIONS), CORES[0].numa, 3 * loads.PIECE_BYTES)
    with pytest.raises(team.Miscomputed) as raised:
        team.run_together({CORES[0].cpu: load}, 120)
    assert (raised.value.cpu, raised.value.kernel) == (CORES[0].cpu, "triad")


def test_a_worker_that_is_killed_or_refused_memory_is_no_result():
    with pytest.raises(team.WorkerLost, match="SIGKILL"):
        team.run_together({CORES[0].cpu: Faulty(lambda: os.kill(os.getpid(), 9))}, 120)
    huge = loads.Triad(kernels.Kernels(INSTRUCTIONS), CORES[0].numa, 2**60)
    with pytest.raises(OSError, match="Cannot allocate memory"):
        team.run_together({CORES[0].cpu: huge}, 120)
