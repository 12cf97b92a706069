"""The steps of playbooks/rollout.yml. `step` names a method of the class below."""

import sys
import time
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]
from ansible.utils.display import Display  # type: ignore[import-untyped]

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # in a clone and from Galaxy

from hwcheck import nodeset, secrets
from hwcheck.rollout import plan, summary
from hwcheck.rollout.journal import Host
from hwcheck.rollout.tasks import STAGE, UNREACHABLE, in_rollout, journal
from hwcheck.text import listed, printable

Result = dict[str, Any]

# A remote call that says nothing for longer may be cut by a firewall.
LONGEST_CALL = 120
SLURM_PATIENCE = 120
RETRY_PAUSE = 5
UNTRIED_KERNEL = "hwcheck_kernel_enabled"
HOW_TO_FORCE = "Run again later, or set hwcheck_rollout_despite_jobs."


def failure(cause: str, text: str) -> Result:
    return {"failed": True, "cause": cause, "msg": text}


def causes_of(result: Result, task: Result) -> dict[str, str]:
    """Returns each cause of a failed task, with its explanation."""
    if not result:  # by any_errors_fatal
        return {"batch": "Another node of its batch failed, and that stopped them all."}
    cause = result.get("cause") or task.get("name") or "error"
    return dict(result.get("causes") or {str(cause): str(result.get("msg") or "It failed.")})


class ActionModule(ActionBase):  # type: ignore[misc]
    @in_rollout
    def run(self, tmp: None = None, task_vars: Any = None) -> Result:
        super().run(tmp, task_vars)
        self.variables, self.journal = task_vars, journal()
        self.host = self.journal.read(task_vars["inventory_hostname"])
        arguments = dict(self._task.args)
        return {"changed": False, **getattr(self, arguments.pop("step"))(**arguments)}

    def look(self, pending: bool, reboots_at_once: int = 0, late: bool = False) -> Result:
        """Returns whether the host is `queued` for a batch, or refuses it."""
        found = self.variables.get("hwcheck_node", {}).get("scheduler") or {}
        calls, held = self.host.calls, found.get("held", "")
        self._note(
            calls=None,
            slurm=found.get("slurm"),
            held=held,
            out="not known, since scontrol fails there" if found.get("trouble") else held,
        )
        seen = self._module("hwcheck_state", look=calls, node=calls[0]["node"]) if calls else {}
        if seen.get("unresolved"):  # its packages are looked at again once its jobs have ended
            self._note(calls=calls)
        if seen.get("failed"):
            return seen
        pending = pending or "pending" in seen
        return {**seen, **self._queue(found, pending, int(reboots_at_once), late)}

    def _queue(self, found: Result, pending: bool, reboots_at_once: int, late: bool) -> Result:
        options = {**self.variables["hwcheck"]["rollout"], "reboots_at_once": reboots_at_once}
        careful = not options["despite_jobs"]
        self._note(
            pending=pending,
            reboots=pending and reboots_at_once > 0,
            late=late,
            busy=careful and bool(found.get("jobs")),
            options=options,
        )
        if pending and careful and found.get("inside"):
            words = "This run is itself part of a job there, and would wait for its own end."
            return failure("busy", f"{words} Nothing was changed.\n{HOW_TO_FORCE}")
        if pending and careful and found.get("trouble"):
            words = "slurmd runs here, but the node cannot be drained. Nothing was changed."
            return failure("slurm-silent", f"{words}\n{found['trouble']}")
        if pending and self.host.busy and not self.host.slurm:
            words = f"It runs {listed(found['jobs'])}, and has no slurmd to drain it."
            return failure("busy", f"{words} Nothing was changed.\n{HOW_TO_FORCE}")
        return {"queued": self._note(queued=bool(pending or late or self.host.held)).queued}

    def plan(self) -> Result:
        made = plan.make(self.journal.read_all(self.variables["ansible_play_hosts"]))
        for number, batch in enumerate(made.batches, 1):
            role = " (canary)" if batch[0] in made.canaries else ""
            Display().display(printable(f"Batch {number}{role}: {nodeset.brief(batch)}"))
        order = [name for batch in made.batches for name in batch]
        sizes = [len(order)] if self._task.check_mode else [len(batch) for batch in made.batches]
        self.journal.write_plan(made)
        return {"order": order, "sizes": sizes, "time": time.time()}

    def gate(self) -> Result:
        return {"stop": self._why_stop()}

    def drain(self) -> Result:
        if not self._drains():
            return {}
        self._note(drained_at=time.time())
        return self._slurm("drain")

    def wait(self) -> Result:
        refusal = self._await_jobs() if self._drains() else {}
        calls = self.host.calls
        if calls and not refusal:
            seen = self._module("hwcheck_state", look=calls, node=calls[0]["node"])
            refusal = seen if seen.get("failed") else {}
            if refusal and (not self.host.held or self.host.held.endswith("waiting for jobs")):
                self._slurm("resume")  # nothing was changed, whatever its reason says by now
        self._note(begun=self.host.pending and not refusal, calls=None)
        return refusal

    def resume(self, whole: bool) -> Result:
        """`whole` is whether no tag left a part of the playbook out."""
        host = self.host
        # A check clears any earlier drain. Without one, a failure takes a whole undo.
        whole = whole and (": failed (" not in host.held or "hwcheck_undoing" in self.variables)
        proven = whole or host.verdict or not host.held or host.held.endswith("waiting for jobs")
        step = "revive" if host.reboots else "resume"
        result = self._slurm(step) if proven and (host.drained_at or host.held) else {}
        self._note(queued=False)
        return result

    def failed(self) -> Result:
        """Notes the failure that is being rescued. It never fails itself."""
        result, task = (self.variables.get(f"ansible_failed_{part}") for part in ("result", "task"))
        causes, host = causes_of(result or {}, task or {}), self.host
        # A kernel that nobody has allowed to boot is no fault of the change.
        untried = list(causes) == [UNTRIED_KERNEL] and not host.reboots
        counts = (host.begun or bool(host.verdict)) and not untried
        self._note(causes=causes, counts=counts, queued=False)
        if self.variables[STAGE] != "change" or not (host.begun or host.drained_at or host.held):
            return {}
        try:
            step = "fail" if counts else "resume" if untried else "give_up"
            trouble = self._slurm(step, causes=list(causes))
        except AnsibleConnectionFailure as error:
            trouble = failure(UNREACHABLE, str(error))
        if trouble:
            self._note(causes={trouble["cause"]: trouble["msg"], **causes})
        return {}

    def end(self) -> Result:
        self._note()  # every host of this play gets its place in the summary
        if not (self.host.causes or self.host.queued):
            return {}
        words = ", ".join(self.host.causes or [summary.NOT_REACHED])
        return {"failed": True, "msg": f"{words}: see the summary"}

    def summary(self) -> Result:
        hosts = self.journal.read_all(self.variables["ansible_play_hosts_all"])
        stopped = self._why_stop() if any(host.queued for host in hosts) else ""
        lines = summary.lines(hosts, stopped, self._task.check_mode)
        Display().display(secrets.known().hide("\n".join(["", *lines])))
        self.journal.clear()  # a site's playbook may import another of ours
        return {}

    def _note(self, **fields: Any) -> Host:
        self.host = self.journal.note(self.host.name, **fields)
        return self.host

    def _why_stop(self) -> str:
        made = self.journal.read_plan()
        return plan.why_stop(made, self.journal.read_all(made.everyone))

    def _drains(self) -> bool:
        careful = not self.variables["hwcheck"]["rollout"]["despite_jobs"]
        return bool(self.host.pending and self.host.slurm and careful and not self._task.check_mode)

    def _await_jobs(self) -> Result:
        limit = self.variables["hwcheck"]["rollout"]["wait"]
        deadline, shown = self.host.drained_at + limit, None
        while True:
            seconds = min(deadline - time.time(), LONGEST_CALL) if shown else 0
            answer = self._call("wait", seconds=max(0, round(seconds)))
            if answer.get("failed"):
                return answer
            if answer.get("resumed"):
                words = "Somebody put the node back in service during the wait for its jobs."
                return failure("resumed", f"{words} Nothing was changed.")
            if not answer["jobs"]:
                return {}
            jobs = listed(answer["jobs"])
            if time.time() >= deadline:
                words = f"After {limit} seconds it still runs {jobs}. Nothing was changed."
                return failure("busy", f"{words}\n{HOW_TO_FORCE}")
            if jobs != shown:
                Display().display(printable(f"{self.host.name} waits for {jobs}"))
                shown = jobs

    def _slurm(self, step: str, **arguments: Any) -> Result:
        """Returns a failure, or nothing."""
        if self._task.check_mode or not self.host.slurm:
            return {}
        answer = self._call(step, **arguments)
        return answer if answer.get("failed") else {}

    def _call(self, step: str, **arguments: Any) -> Result:
        """Returns the answer of hwcheck_drain. A controller that restarts gets some time."""
        deadline = None
        while True:
            answer = self._module("hwcheck_drain", step=step, slurm=self.host.slurm, **arguments)
            if not answer.get("failed"):
                self._note(out=answer.get("out", self.host.out))
                return answer
            deadline = deadline or time.monotonic() + SLURM_PATIENCE
            if time.monotonic() > deadline:
                return failure("slurm-silent", str(answer.get("msg")))
            time.sleep(RETRY_PAUSE)

    def _module(self, name: str, **arguments: Any) -> Result:
        answer = dict(self._execute_module(name, module_args=arguments, task_vars=self.variables))
        self._remove_tmp_path(self._connection._shell.tmpdir)
        answer.pop("invocation", None)
        return answer
