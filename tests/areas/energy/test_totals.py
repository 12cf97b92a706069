"""What a job's tool adds up, and what Slurm charges, with stand-ins for sstat and scontrol."""

import pytest

from hwcheck.areas.energy import accounting
from hwcheck.engine.outcome import StopCheck
from hwcheck.node.energy import job_step, routes
from hwcheck.node.proc.programs import Completed
from hwcheck.proofs.energy import domains
from hwcheck.proofs.energy.access import Routes
from tests.areas.energy.test_routes import BARE, POWERCAP, ZONE
from tests.support import FakeNode, write_tree

ZONES = {
    "intel-rapl-mmio:0": "package-0",
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "dram",
    "intel-rapl:1": "package-1",
    "intel-rapl:2": "psys",
}
STEP = {"SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "7"}
RAPL = {"AcctGatherEnergyType": "acct_gather_energy/rapl", "JobAcctGatherType": "a/cgroup"}


@pytest.mark.parametrize(
    "patterns, cause",
    [
        (["intel-rapl:[01]", "intel-rapl:0:1", "intel-rapl:0"], None),
        (["intel-rapl:0:?", "intel-rapl:1"], None),
        (["intel-rapl:2"], None),
        (["intel-rapl:0", "intel-rapl-mmio:0"], "energy-counted-twice"),
        (["intel-rapl:0*"], "energy-counted-twice"),
        (["intel-rapl:?"], "energy-counted-twice"),
        (["intel-rapl:0", "intel-rapl:9"], "energy-domain-missing"),
    ],
)
def test_zones_that_a_tool_adds(tmp_path, patterns, cause):
    files = dict(BARE)
    for zone, name in ZONES.items():
        folder = f"/sys/class/powercap/{zone}"
        files.update({f"{folder}/name": name, f"{folder}/energy_uj": 1})
    outcome = domains.judge_added(routes.find(FakeNode(tmp_path, files))["powercap"], patterns)
    assert (outcome.cause and outcome.cause.id) == cause
    if cause:
        assert outcome.fix.user == "Add just intel-rapl:0, intel-rapl:0:1, intel-rapl:1."


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """The package draws 100 W. `charge` gives sstat's answer for the joules so far."""
    now = [0]

    def sleep(seconds):
        now[0] += seconds
        write_tree(tmp_path, {f"{ZONE}/energy_uj": int(now[0] * 10**8)})

    monkeypatch.setattr(job_step.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(job_step.time, "sleep", sleep)

    def judge(
        charge=lambda joules: f"{joules:.0f}\n", delay=0.02, env=None, zone="package-0", **settings
    ):
        def run(argv, **options):
            if argv[0] == "scontrol":
                config = {**RAPL, "AcctGatherProfileType": "(null)", **settings}
                return Completed(0, "".join(f"{name}  = {v}\n" for name, v in config.items()))
            assert argv[-1] == "7.batch"
            sleep(delay)
            return Completed(0, charge(100 * now[0]))

        env = {**STEP, **(env or {})}
        files = {**BARE, **POWERCAP, f"{ZONE}/name": zone}
        node = FakeNode(tmp_path, files, env=env, run=run, compare=job_step.compare)
        try:
            outcome = accounting.judge_slurm(Routes(node), 30)
        except StopCheck as conclusion:
            outcome = conclusion.outcome
        return outcome.status, outcome.cause and outcome.cause.id

    return judge


PROFILED = {"AcctGatherProfileType": "acct_gather_profile/hdf5"}
WRONG, UNTRIED = ("fail", "slurm-energy-wrong"), ("unknown", "slurm-energy-untried")


@pytest.mark.parametrize(
    "options, expected",
    [
        ({}, ("pass", None)),
        ({"delay": 0.3}, ("pass", None)),
        ({"delay": 3}, UNTRIED),
        ({"zone": "psys"}, UNTRIED),
        ({"charge": lambda joules: f"{1.2 * joules:.0f}\n"}, WRONG),
        ({"charge": lambda joules: f"{0.8 * joules:.0f}\n"}, WRONG),
        ({"charge": lambda joules: "0\n"}, WRONG),
        ({"charge": lambda joules: "\n"}, WRONG),
        ({"charge": lambda joules: ""}, UNTRIED),
        ({"charge": lambda joules: "1.2K\n"}, UNTRIED),
        ({"charge": lambda joules: "5\n", **PROFILED}, UNTRIED),
        ({"charge": lambda joules: "5\n", "env": {"SLURM_PROFILE": "None"}, **PROFILED}, WRONG),
        ({"AcctGatherEnergyType": "acct_gather_energy/none"}, ("absent", "slurm-energy-off")),
        ({"JobAcctGatherType": "(null)"}, ("absent", "slurm-energy-off")),
        ({"AcctGatherEnergyType": "acct_gather_energy/ipmi"}, UNTRIED),
        ({"env": {"SLURM_JOB_ID": ""}}, UNTRIED),
        ({"env": {"SLURM_STEP_NUM_NODES": "2"}}, UNTRIED),
    ],
)
def test_slurms_figure(slurm, options, expected):
    assert slurm(**options) == expected
