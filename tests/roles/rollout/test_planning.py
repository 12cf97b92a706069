"""Batches, when to stop, the summary, and what may be done to a node in each state of Slurm's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck.rollout import plan, summary
from hwcheck.rollout.journal import Host
from plugins.module_utils import hwcheck_jobs as jobs
from plugins.module_utils.hwcheck_system import Refusal
from plugins.modules.hwcheck_drain import failure_reason, transition

OPTIONS = {"canaries": 1, "batch": "20%", "max_failures": "0", "reboots_at_once": 0}
STEPS = ("drain", "begin", "resume", "revive", "give_up", "fail")
FLAGS = ("IDLE", "MIXED", "DOWN", "DRAIN", "FAIL", "COMPLETING", "REBOOT_REQUESTED", "MAINT")


def fleet(count, options=(), **special):
    options = {**OPTIONS, **dict(options)}
    hosts = [Host(f"n{n}", pending=True, queued=True, options=options) for n in range(1, count + 1)]
    return [host._replace(**special.get(host.name, {})) for host in hosts]


@given(
    st.lists(st.tuples(*[st.booleans()] * 5), max_size=30),
    st.integers(0, 4),
    st.integers(1, 8),
    st.integers(1, 3),
)
def test_each_node_that_needs_it_has_one_place(traits, canaries, batch, at_once):
    options = {**OPTIONS, "canaries": canaries, "batch": batch, "reboots_at_once": at_once}
    hosts = {}
    for number, (pending, busy, late, held, reboots) in enumerate(traits):
        hosts[f"n{number}"] = Host(f"n{number}", options=options)._replace(
            pending=pending,
            busy=busy,
            late=late,
            held=jobs.WAITING * held,
            reboots=pending and reboots,
            queued=pending or late or held,
        )
    made = plan.make(list(hosts.values()))
    order = [hosts[name] for names in made.batches for name in names]
    assert sorted(h.name for h in order) == sorted(h.name for h in hosts.values() if h.queued)
    assert [h.late for h in order] == sorted(h.late for h in order)
    changing = [h.name for h in order if h.pending and not h.late]
    assert made.canaries == changing[:canaries]
    for names in made.batches:
        assert sum(hosts[name].pending for name in names) <= batch
        assert sum(hosts[name].reboots for name in names) <= at_once
        assert len({name in made.canaries for name in names}) == 1


def test_the_canary_is_an_empty_compute_node_that_needs_the_change():
    slurm = {"slurm": {"names": []}}
    hosts = fleet(
        10,
        n1={"pending": False, "queued": False, **slurm},
        n3={"busy": True, **slurm},
        n4=slurm,
    )
    batches = [["n4"], ["n2", "n5"], ["n6", "n7"], ["n8", "n9"], ["n10"], ["n3"]]
    assert plan.make(hosts).batches == batches


def test_of_the_groups_values_the_most_careful_holds():
    hosts = fleet(30, {"max_failures": "19%"}, n9={"options": {**OPTIONS, "max_failures": "9%"}})
    assert plan.make(hosts).max_failures == 2


DONE, FAILED = {"queued": False, "begun": True}, {"queued": False, "begun": True, "counts": True}


@pytest.mark.parametrize(
    ("special", "words"),
    [
        ({}, ""),
        ({"n1": DONE, "n2": FAILED}, ""),
        ({"n1": DONE, "n2": FAILED, "n3": {"queued": False, "causes": {"busy": ""}}}, ""),
        ({"n1": FAILED}, "the canary n1 failed"),
        ({"n1": {"queued": False}}, "the canary n1 could not be changed"),
        ({"n1": DONE, "n2": {**FAILED, "reboots": True}}, "the rebooted node n2 failed"),
        (
            {"n1": DONE, "n2": FAILED, "n5": FAILED},
            "2 nodes failed, and hwcheck_rollout_max_failures is 1",
        ),
    ],
)
def test_when_it_stops(special, words):
    made = plan.make(fleet(6, {"max_failures": "1"}))
    assert plan.why_stop(made, fleet(6, **special)) == words


def test_the_summary_has_each_cause_once_and_no_control_character():
    paranoid = {**FAILED, "causes": {"paranoid": "it is 3\n  fix: lower it"}, "out": "why"}
    both = {**paranoid, "causes": {**paranoid["causes"], "disk": "\x1b[2Jfull"}}
    ready = {**DONE, "changed": True, "verdict": "ready"}
    hosts = fleet(7, n1=ready, n2=paranoid, n3=paranoid, n4=both)
    assert summary.lines(hosts, "of that", dry_run=False) == [
        "Summary of 7 nodes",
        "  3 failed: n[2-4]",
        "  3 not reached: n[5-7]",
        "  1 changed, ready: n1",
        "Stopped, because of that.",
        "",
        "paranoid: n[2-4]",
        "  it is 3",
        "    fix: lower it",
        "",
        "disk: n4",
        "  \\x1b[2Jfull",
        "",
        "Out of service in Slurm",
        "  n[2-4]: why",
    ]


@given(
    st.sampled_from(STEPS),
    st.frozensets(st.sampled_from(FLAGS)),
    st.sampled_from(["DRAIN", "DOWN", "FAIL"]),
    st.sampled_from(["", jobs.WAITING, jobs.CHANGING, failure_reason(["a"])]),
    st.sampled_from(["bad DIMM", " : Reboot ASAP", ", and (fan)", "hwcheck: no-pmu in counters"]),
)
def test_a_node_with_somebody_elses_reason_is_left(step, flags, out, ours, theirs):
    assert transition(step, jobs.State(flags | {out}, ours + theirs), ["a"]) is None


@pytest.mark.parametrize(
    ("step", "flags", "reason", "state"),
    [
        ("resume", "IDLE+DRAIN", jobs.CHANGING, "UNDRAIN"),
        ("resume", "DOWN+DRAIN", jobs.CHANGING, "UNDRAIN"),
        ("revive", "DOWN+DRAIN", jobs.CHANGING, "RESUME"),
        ("revive", "IDLE+DRAIN", jobs.CHANGING, "UNDRAIN"),
        ("resume", "IDLE+DRAIN+REBOOT_REQUESTED", jobs.CHANGING, None),
        ("give_up", "MIXED+DRAIN", jobs.WAITING, "UNDRAIN"),
        ("give_up", "IDLE+DRAIN", jobs.CHANGING, None),
        ("give_up", "IDLE+DRAIN", failure_reason(["a"]), None),
        ("fail", "IDLE", "", "DRAIN"),
    ],
)
def test_what_becomes_of_our_own_drain(step, flags, reason, state):
    text = (
        f"NodeName=n1\n   State={flags} Weight=1\n   Reason={reason} [root@2026-01-01T00:00:00]\n"
    )
    wanted = transition(step, jobs.parse_state(text), ["a"])
    assert (wanted and wanted[0]) == state


def test_a_node_that_is_powered_up_for_a_job_is_not_drained():
    with pytest.raises(Refusal, match="requeue"):
        transition("drain", jobs.parse_state(" State=ALLOCATED+POWERING_UP\n"), [])


@given(st.lists(st.text()))
def test_any_causes_make_a_reason_that_the_next_run_knows(causes):
    text = f"   State=IDLE+DRAIN\n   Reason={failure_reason(causes)} [root@2026-01-01T00:00:00]\n"
    assert jobs.parse_state(text).ours


def test_jobs_are_known_by_their_schedulers_processes(tmp_path):
    table = [
        (1, 0, "slurmstepd", "/usr/sbin/slurmstepd\0infinity"),
        (1, 0, "slurmstepd-wlm (deleted)", "slurmstepd: [17.batch]"),
        (1, 1000, "slurmstepd", "slurmstepd: [18.batch]"),
        (1, 0, "pbs_mom", ""),
        (1, 0, "sbatchd", ""),
        (104, 0, "lim", ""),
        (103, 1000, "bash", ""),
        (1, 0, "sge_shepherd", ""),
    ]
    for pid, (parent, uid, program, title) in enumerate(table, 100):
        folder = tmp_path / str(pid)
        folder.mkdir()
        (folder / "status").write_text(f"Name:\tx\nPPid:\t{parent}\nUid:\t{uid}\t0\t0\t0\n")
        (folder / "cmdline").write_text(title)
        (folder / "exe").symlink_to(f"/usr/sbin/{program}")
    assert jobs.local_jobs(str(tmp_path)) == [
        "Slurm job 17",
        "a job of Grid Engine",
        "a job of PBS",
    ]
