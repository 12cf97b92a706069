"""Takes this node out of Slurm's service and gives it back. It lifts no drain but its own."""

import re
import time
from typing import Any

from ansible.module_utils.basic import AnsibleModule  # type: ignore[import-untyped]

from ..module_utils.hwcheck_jobs import CHANGING, WAITING, Slurm, State, local_jobs
from ..module_utils.hwcheck_system import Refusal, prepare_process

DOCUMENTATION = """
module: hwcheck_drain
short_description: Drain a node for hwcheck's rollout, and resume it
description: It returns C(out), the reason why the node is out of service, or an empty text.
author: The hwcheck authors
options:
  step:
    description:
      - C(drain) drains a node that is in service.
      - C(wait) returns the node's C(jobs), as soon as there are none or after O(seconds).
      - C(resume) lifts a rollout's drain, and C(give_up) does so only if no change has begun.
      - C(revive) is C(resume) for a node that we rebooted, which Slurm may have set DOWN.
      - C(fail) leaves the node drained, with O(causes) as its reason.
    type: str
    required: true
    choices: [drain, wait, resume, revive, give_up, fail]
  slurm: {description: "Has bin, config and names, from hwcheck_facts.", type: dict, required: true}
  seconds: {description: How long to wait., type: int, default: 0}
  causes: {description: Why the node failed., type: list, elements: str, default: []}
"""

STEPS = ["drain", "wait", "resume", "revive", "give_up", "fail"]
LONGEST_PAUSE = 15
# Somebody else has a claim on such a node: `scontrol reboot ASAP`, for one, relies on the drain.
CLAIMS = ("FAIL", "REBOOT", "INVALID")


def failure_reason(causes: "list[str]") -> str:
    words = re.sub(r"[^\w ,./'-]", "", ", ".join(causes), flags=re.ASCII)
    return f"hwcheck rollout: failed ({words[:120]})"


def transition(step: str, state: State, causes: "list[str]") -> "tuple[str, str] | None":
    """Returns the State and Reason to give a node, or None to leave it."""
    is_waiting = state.ours and state.reason == WAITING
    if step == "drain" and state.in_service:
        if state.in_use and state.flags & {"POWERING_UP", "POWERED_DOWN"}:
            raise Refusal("It is being powered up for a job, which a drain would requeue.")
        return "DRAIN", WAITING
    if step == "begin" and is_waiting:
        return "DRAIN", CHANGING
    if step == "fail" and (state.ours or state.in_service) and "FAIL" not in state.flags:
        return "DRAIN", failure_reason(causes)
    if not state.ours or any(flag.startswith(CLAIMS) for flag in state.flags):
        return None
    # Slurm keeps our reason when a node crashes too. Unlike RESUME, UNDRAIN leaves it DOWN.
    if step == "revive" and "DOWN" in state.flags:
        return "RESUME", ""
    lifts = step in ("resume", "revive") or (step == "give_up" and is_waiting)
    return ("UNDRAIN", "") if lifts else None


def move(slurm: Slurm, step: str, causes: "list[str]") -> "dict[str, Any]":
    for name, state in slurm.states().items():
        wanted = transition(step, state, causes)
        if wanted:
            slurm.update(name, *wanted)
    out = {s.reason or "no reason" for s in slurm.states().values() if not s.in_service}
    return {"out": "; ".join(sorted(out))}


def wait(slurm: Slurm, seconds: int) -> "dict[str, Any]":
    deadline, pause = time.monotonic() + seconds, 1.0
    while True:
        states = slurm.states().values()
        if any(state.in_service for state in states):
            return {"out": "", "jobs": [], "resumed": True}
        # A node with a suspended job is IDLE, and one that is DOWN may still run its processes.
        jobs = sorted({*slurm.jobs(f"--nodelist={','.join(slurm.names)}"), *local_jobs()})
        if not jobs and not any(state.in_use for state in states):
            return {**move(slurm, "begin", []), "jobs": []}
        if time.monotonic() >= deadline:
            return {"jobs": jobs or ["a job that is completing"]}
        time.sleep(max(0, min(pause, deadline - time.monotonic())))
        pause = min(pause * 1.5, LONGEST_PAUSE)


def main() -> None:
    module = AnsibleModule(
        {
            "step": {"required": True, "choices": STEPS},
            "slurm": {"type": "dict", "required": True},
            "seconds": {"type": "int", "default": 0},
            "causes": {"type": "list", "elements": "str", "default": []},
        }
    )
    prepare_process()
    params = module.params
    slurm, step = Slurm(**params["slurm"]), params["step"]
    try:
        if step == "wait":
            result = wait(slurm, params["seconds"])
        else:
            result = move(slurm, step, params["causes"])
    except Refusal as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)


if __name__ == "__main__":
    main()
