"""Applies all that one role wants, in one call, and records how to undo it."""

import os
from typing import Any, Callable

from ansible.module_utils.basic import AnsibleModule  # type: ignore[import-untyped]

from ..module_utils import hwcheck_jobs as jobs
from ..module_utils.hwcheck_builds import UNFINISHED, Build
from ..module_utils.hwcheck_converge import Convergence, location, resources
from ..module_utils.hwcheck_initramfs import stale_copies
from ..module_utils.hwcheck_ledger import open_ledger
from ..module_utils.hwcheck_packages import Packages
from ..module_utils.hwcheck_paths import File
from ..module_utils.hwcheck_resource import Node
from ..module_utils.hwcheck_services import systemd_runs
from ..module_utils.hwcheck_system import Refusal, prepare_process

DOCUMENTATION = """
module: hwcheck_state
short_description: Apply all that one of hwcheck's roles wants, reversibly
description:
  - Whatever is replaced is first recorded under C(/var/lib/hwcheck/undo).
  - What the role asked for in an earlier run and no longer does is put back. Packages stay
    until O(undo).
  - Any item of a list may have C(only_if), and most may have C(notify), a list of commands (each
    a list of words) to run after a change where systemd is running.
author: The hwcheck authors
options:
  role: {description: The owner of the changes., type: str}
  undo: {description: Roles whose changes are all put back., type: list, elements: str}
  keep_packages: {description: Whether an undo leaves packages., type: bool, default: false}
  packages: {description: Packages to install., type: list, elements: str}
  optional_packages: {description: Packages to install if on offer., type: list, elements: str}
  groups: {description: "Each has name, gid and members.", type: list, elements: dict}
  kernel_modules: {description: Modules to load now and at boot., type: list, elements: str}
  optional_kernel_modules: {description: Modules that may fail to load., type: list, elements: str}
  settings:
    description: Live values. Each has path (a pattern), value, bound and if_missing (a warning).
    type: list
    elements: dict
  readable: {description: "Each has path (a pattern) and group.", type: list, elements: dict}
  folders: {description: "Each has path, mode, owner and group.", type: list, elements: dict}
  builds:
    description: Each has path and script, and may have sha256 with url or src (on the controller).
    type: list
    elements: dict
  files:
    description: Each has path, mode, owner, group, follow, and content or src (on the controller).
    type: list
    elements: dict
  links: {description: "Each has path and to.", type: list, elements: dict}
  lines: {description: "Each has path, pattern and line.", type: list, elements: dict}
  steps: {description: "Each has name, test, apply and revert.", type: list, elements: dict}
  services:
    description: Each has name, wanted, at_boot_only and only_if_shipped.
    type: list
    elements: dict
  look:
    description: Several calls' arguments. It returns C(pending) if any would change something.
    type: list
    elements: dict
  node: {description: Filled in by the action plugin., type: dict}
"""

Warn = Callable[[str], object]

HOW_TO_FORCE = (
    "setup.yml drains a Slurm node first. hwcheck_rollout_despite_jobs changes it as it is."
)
NEEDED = {"required": True}
FLAG = {"type": "bool", "default": False}
NAMES = {"type": "list", "elements": "str", "default": []}
OWNED = {"path": NEEDED, "owner": {"default": "root"}, "group": {"default": "root"}}
UPLOADED: "dict[str, Any]" = {"sha256": {}, "upload": {}}
BOUND = {"choices": ["exactly", "at-most", "at-least"], "default": "exactly"}


def items(**options: Any) -> "dict[str, Any]":
    options["notify"] = {"type": "list", "elements": "list"}
    return {"type": "list", "elements": "dict", "default": [], "options": options}


ARGUMENTS = {
    "role": {},
    "undo": NAMES,
    "keep_packages": FLAG,
    "packages": NAMES,
    "optional_packages": NAMES,
    "groups": items(name=NEEDED, gid={"type": "int"}, members=NAMES),
    "kernel_modules": NAMES,
    "optional_kernel_modules": NAMES,
    "settings": items(path=NEEDED, value=NEEDED, bound=BOUND, if_missing={}),
    "readable": items(path=NEEDED, group=NEEDED, if_missing={}),
    "folders": items(path=NEEDED, mode={}, owner={}, group={}),
    "builds": items(path=NEEDED, script=NEEDED, url={}, **UPLOADED),
    "files": items(content={}, follow=FLAG, mode={"default": "0644"}, **OWNED, **UPLOADED),
    "links": items(path=NEEDED, to=NEEDED),
    "lines": items(path=NEEDED, pattern=NEEDED, line=NEEDED),
    "steps": items(name=NEEDED, test=NEEDED, apply=NEEDED, revert=NEEDED),
    "services": items(
        name=NEEDED, wanted={**FLAG, "default": True}, at_boot_only=FLAG, only_if_shipped=FLAG
    ),
    "node": {"type": "dict", "required": True},
}


def missing_uploads(node: Node, params: "dict[str, Any]") -> "list[str]":
    """The checksums of the controller's files that this run needs and has not been sent."""
    missing = []
    for key, kind in (("files", File), ("builds", Build)):
        for desired in params[key]:
            if desired["sha256"] and not desired["upload"] and not desired.get("url"):
                resource = kind(node, location(desired), desired)
                if resource.read() != resource.goal(None, None):
                    missing.append(desired["sha256"])
    return missing


def spare_shared_builds(node: Node, params: "dict[str, Any]") -> None:
    """Refuses to replace a build that jobs on other nodes may be using. No drain protects those."""
    for desired in params["builds"]:
        build = Build(node, location(desired), desired)
        replaces = build.read() not in (None, UNFINISHED, build.goal(None, None))
        if replaces and node.slurm_bin and build.is_shared():
            slurm = jobs.find_slurm(node.slurm_bin)
            if os.path.exists(f"{slurm.bin}/squeue") and slurm.jobs():
                raise Refusal(
                    f"{build.name} is shared, and jobs on other nodes may be using it. Build in "
                    f"a new path, or wait until no job runs, or set hwcheck_rollout_despite_jobs."
                )


def is_unfinished(node: Node, params: "dict[str, Any]") -> bool:
    """Whether a killed run has left commands that this call would run."""
    if node.ledger.pending and systemd_runs(node):
        return True
    return bool(node.ledger.packages.get("interrupted") and (params["packages"] or params["undo"]))


def apply(node: Node, packages: Packages, params: "dict[str, Any]") -> Convergence:
    work = Convergence(node, params["role"])
    if params["packages"]:
        work.note_absent_units(params["services"])
    modules = params["kernel_modules"] + params["optional_kernel_modules"]
    optional = params["optional_packages"] + packages.for_modules(modules)
    added = packages.install(params["role"], params["packages"], optional)
    if added:
        work.report("packages", "", "".join(f"{name}\n" for name in added))
    work.converge(resources(node, params))
    return work


def undo(node: Node, packages: Packages, role: str, keep_packages: bool) -> Convergence:
    work = Convergence(node, role)
    work.converge([])
    removed = [] if keep_packages else packages.release(role)
    if removed:
        work.report("packages", "".join(f"{name}\n" for name in removed), "")
    return work


def carry_out(module: Any, params: "dict[str, Any]", dry: bool, warn: Warn) -> "dict[str, Any]":
    facts = params["node"]
    with open_ledger(read_only=dry) as ledger:
        node = Node(
            ledger,
            facts["target"],
            dry,
            warn=warn,
            relabel=lambda path: module.set_default_selinux_context(path, False),
            slurm_bin=None if facts["target"] == "image" else facts["slurm_bin"],
        )
        if not facts["despite_jobs"]:
            spare_shared_builds(node, params)
        missing = [] if dry else missing_uploads(node, params)
        if missing:
            return {"missing_uploads": missing}
        packages = Packages(node, facts, not module.check_mode, lambda: jobs_to_spare(facts))
        done = [undo(node, packages, role, params["keep_packages"]) for role in params["undo"]]
        if params["role"]:
            done.append(apply(node, packages, params))
    changes = [change for work in done for change in work.changes]
    if dry and not changes and is_unfinished(node, params):
        changes.append("the rest of a run that was killed")
    for warning in [] if dry else stale_copies(changes):
        warn(warning)
    diffs = [diff for work in done for diff in work.diffs] if module._diff else []
    return {"changed": bool(changes), "changes": changes, "diff": diffs}


def execute(module: Any, params: "dict[str, Any]", dry: bool, warn: Warn) -> "dict[str, Any]":
    try:
        return carry_out(module, params, dry, warn)
    except (Refusal, OSError) as error:
        module.fail_json(msg=str(error), cause=f"role {params['role'] or 'undo'}")
        raise


def foresee(module: Any, params: "dict[str, Any]") -> "list[str]":
    """Returns what the call would change."""
    return list(execute(module, params, dry=True, warn=str)["changes"])


def jobs_to_spare(facts: "dict[str, Any]") -> "list[str]":
    return [] if facts["despite_jobs"] or facts["target"] == "image" else jobs.local_jobs()


def look(module: Any, calls: "list[dict[str, Any]]") -> "dict[str, Any]":
    """Returns what the calls would change. If that is nothing, the undo record is kept up."""
    changes: list[str] = []
    refusals: dict[str, str] = {}
    for params in calls:  # all of them, so that one run names every repository that is lacking
        try:
            changes += carry_out(module, params, True, str)["changes"]
        except (Refusal, OSError) as error:
            refusals.setdefault(str(error), f"role {params['role'] or 'undo'}")
    if refusals:
        module.fail_json(msg="\n".join(refusals), cause=next(iter(refusals.values())))
    if changes:
        unresolved = "packages" in changes and bool(jobs_to_spare(module.params["node"]))
        return {"pending": True, "changes": changes, "unresolved": unresolved}
    # Only a try shows whether a driver that may be missing loads, and a job is spared even that.
    dry = module.check_mode or bool(jobs_to_spare(module.params["node"]))
    done = [execute(module, params, dry, module.warn) for params in calls]
    return {"changed": any(result.get("changed") for result in done)}


def change(module: Any, params: "dict[str, Any]") -> "dict[str, Any]":
    running = [] if module.check_mode else jobs_to_spare(params["node"])
    changes = foresee(module, params) if running else []
    if changes:
        words = f"It runs {', '.join(running)}, so these were not changed: {', '.join(changes)}."
        module.fail_json(msg=f"{words}\n{HOW_TO_FORCE}", cause="busy")
    return execute(module, params, module.check_mode or bool(running), module.warn)


def main() -> None:
    calls = {"type": "list", "elements": "dict", "options": ARGUMENTS}
    module = AnsibleModule({**ARGUMENTS, "look": calls}, supports_check_mode=True)
    params = module.params
    prepare_process(offline=params["node"]["target"] == "image")
    module.exit_json(**(look(module, params["look"]) if params["look"] else change(module, params)))


if __name__ == "__main__":
    main()
