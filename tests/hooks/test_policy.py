"""When the hooks drain and resume. Here a stand-in plays Slurm's controller."""

import pytest

from hwcheck import hooks
from hwcheck.checks.runner import Request
from hwcheck.hooks import policy
from hwcheck.hooks.policy import Policy
from hwcheck.hooks.slurm_node import State
from hwcheck.model import Finding, NodeReport

OURS = "hwcheck: counts-nothing in counters.cycles"
FULL = OURS + ",counters.cycles" * 5
LISTED = ["counts-nothing", "paranoid", "timeout"]


def finding(status, cause=None, id="counters.cycles", required=True, **more):
    return Finding(id, status, "said", required=required, cause=cause, **more)


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Gives what the hook asked of Slurm, and whether each of its checks was passive."""
    monkeypatch.setattr(policy, "JOB_ACCESS_CONFIG", str(tmp_path / "job-access.conf"))
    monkeypatch.setattr(hooks, "log", lambda line, alarming: None)

    def hook(checks, *states, reason="", kind="health", listed=LISTED):
        asked, passive, coming = [], [], list(states or ["IDLE"])

        def state(self):
            now = coming.pop(0) if len(coming) > 1 else coming[0]
            return State(now and f"  State={now} Weight=1\n  Reason={reason} [root@2030-01-01]\n")

        def inspect(request):
            passive.append(request.passive)
            return NodeReport("n1", "node", {}, checks, ["counters"])

        monkeypatch.setattr(hooks, "inspect", inspect)
        monkeypatch.setattr(hooks.SlurmNode, "state", state)
        monkeypatch.setattr(hooks.SlurmNode, "_update", lambda self, *words: asked.extend(words))
        status = hooks.run(kind, Request(), Policy(listed)).status
        return asked or status, passive

    return hook


@pytest.mark.parametrize("kind", ["health", "prolog", "nhc"])
def test_only_a_listed_required_fault_drains(run, kind):
    drains = 1 if kind == "nhc" else ["State=DRAIN", f"Reason={OURS}"]
    assert run([finding("fail", "counts-nothing")], kind=kind)[0] == drains
    assert not run([finding("fail", "counts-nothing")], kind=kind, listed=[])[0]
    for harmless in (
        finding("fail", "counters-busy"),
        finding("unknown", "timeout"),
        finding("fail", "counts-nothing", required=False),
    ):
        assert not run([harmless], kind=kind)[0]


def test_access_that_is_granted_per_job_never_drains(run, tmp_path):
    fix = {"user": "", "admin": "", "ansible": {"hwcheck_access_energy": True}}
    closed = [
        finding("fail", "paranoid"),
        finding("fail", "counts-nothing", "energy.read", fix=fix),
    ]
    assert run(closed)[0]
    (tmp_path / "job-access.conf").touch()
    assert not run(closed)[0]


@pytest.mark.parametrize("state", ["IDLE+DRAIN", "DOWN", "IDLE+FAIL", ""])
def test_somebody_elses_reason_is_never_overwritten(run, state):
    assert not run([finding("fail", "counts-nothing")], state, reason="bad DIMM")[0]


@pytest.mark.parametrize(
    "checks, state, reason, resumes",
    [
        ([finding("pass")], "IDLE+DRAIN", OURS, True),
        ([finding("fail", "x", required=False, waived="known")], "IDLE+DRAIN", OURS, True),
        ([finding("pass")], "IDLE+DRAIN", "bad DIMM", False),
        ([finding("pass")], "IDLE+DRAIN", OURS + " - keep out", False),
        ([finding("pass")], "DOWN+DRAIN", OURS, False),
        ([finding("pass")], "IDLE+DRAIN+REBOOT_REQUESTED", OURS, False),
        ([finding("unknown", "passive")], "MIXED+DRAIN", OURS, False),
        ([finding("fail", "counters-busy")], "IDLE+DRAIN", OURS, False),
        ([finding("unknown", "timeout", "counters.run")], "IDLE+DRAIN", OURS, False),
        ([finding("pass"), finding("unknown", "timeout", "counters.run")], "DRAIN", OURS, False),
        ([finding("pass"), finding("unknown", "timeout", "pcp.run")], "DRAIN", OURS, True),
        ([finding("pass"), finding("unknown", "passive", "a.b")], "DRAIN", FULL, False),
        ([finding("pass")], "DRAIN", FULL, True),
        ([finding("pass"), finding("fail", "paranoid", "a.b")], "IDLE+DRAIN", OURS, False),
    ],
)
def test_it_resumes_only_what_it_drained_and_has_proven_again(run, checks, state, reason, resumes):
    assert run(checks, state, reason=reason)[0] == (["State=UNDRAIN"] if resumes else 0)


@pytest.mark.parametrize(
    "states, passive",
    [
        (["IDLE"], [False]),
        (["MIXED"], [True]),
        (["ALLOCATED+DRAIN"], [True]),
        (["IDLE+COMPLETING"], [True]),
        ([""], [True]),
        (["IDLE", "MIXED"], [False, True]),
    ],
)
def test_counters_are_taken_only_on_an_empty_node(run, states, passive):
    assert run([finding("pass")], *states)[1] == passive
    assert run([finding("pass")], *states, kind="prolog")[1] == [True]
