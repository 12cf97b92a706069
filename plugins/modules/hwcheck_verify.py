"""Holds the node to what the inventory promises, and changes nothing."""

import json
import os
import shlex
import shutil
import subprocess
import tempfile
from typing import Any

from ansible.module_utils.basic import AnsibleModule  # type: ignore[import-untyped]

from ..module_utils.hwcheck_promises import broken_promises
from ..module_utils.hwcheck_system import prepare_process, read_text

DOCUMENTATION = """
module: hwcheck_verify
short_description: Hold a node to what the inventory promises
description: A promise that no spec can state is tested first, and enters the report if broken.
author: The hwcheck authors
options:
  spec: {description: The text of the inventory's spec., type: str, required: true}
  roles: {description: Every role's checked variables., type: dict, required: true}
  target: {description: What the host is., type: str, required: true}
  user: {description: Who to check as., type: str, required: true}
  kernel: {description: How the node falls short of the kernel that is asked for., type: str}
  fallback: {description: The checker's text. It is used where none is installed., type: str}
"""

INSTALLED = "/usr/local/bin/hwcheck"
NODES_SPEC = "/etc/hwcheck/hwcheck.toml"
MEND = "Run setup.yml, or take this variable back for the node."
KERNEL = "hwcheck_kernel_enabled"
MEND_KERNEL = "Run setup.yml with hwcheck_kernel_reboot_ok, once the node is free."


def failing_commands(broken: "dict[str, str]") -> str:
    """As tables of the spec, so that the report and its verdict hold them, and waivers apply."""
    text = ""
    for name, fault in sorted(broken.items()):
        fix = MEND_KERNEL if name == KERNEL else MEND
        entry = {"name": name, "run": f"echo {shlex.quote(fault)}; exit 1", "fix": fix}
        text += "\n[[commands]]\n"
        text += "".join(f"{key} = {json.dumps(value)}\n" for key, value in entry.items())
    return text


def check(params: "dict[str, Any]", spec_path: str, env: "dict[str, str]") -> "dict[str, Any]":
    words = ["--node"] if params["target"] == "node" else ["--image", "self"]
    words += ["--format", "json", "--user", params["user"], "--spec", spec_path]
    words += [f"--{flag}" for flag in ("strict", "thorough") if params["roles"]["verify"][flag]]
    program, source = [INSTALLED], ""
    if params["fallback"] and not os.path.exists(INSTALLED):
        python = shutil.which("python3") or "/usr/libexec/platform-python"
        program, source = [python, "-I", "-"], params["fallback"]
    pipe = subprocess.PIPE
    done = subprocess.run(
        program + words, input=source.encode(), stdout=pipe, stderr=pipe, cwd="/", env=env
    )
    stdout, stderr = (said.decode(errors="replace") for said in (done.stdout, done.stderr))
    return {"rc": done.returncode, "stdout": stdout, "stderr": stderr}


def verify(params: "dict[str, Any]") -> "dict[str, Any]":
    env = dict(os.environ)
    prepare_process()
    broken = broken_promises(params["roles"], params["target"], params["user"])
    if params["kernel"]:
        broken[KERNEL] = f"the node {params['kernel']}"
    spec, nodes_spec = params["spec"] + failing_commands(broken), read_text(NODES_SPEC)
    if spec == nodes_spec:
        return {"ran": check(params, NODES_SPEC, env)}
    with tempfile.NamedTemporaryFile(prefix="hwcheck-inventory-", suffix=".toml") as file:
        file.write(spec.encode())
        file.flush()
        ran = check(params, file.name, env)
    checker = params["roles"]["checker"]
    if checker["enabled"] and checker["write_spec"]:
        return {"ran": ran, "stale": params["spec"] != nodes_spec}
    if nodes_spec is not None and ran["rc"] == 0:
        ran = check(params, NODES_SPEC, env)  # it is the site's own, and holds as well
    return {"ran": ran}


def main() -> None:
    needed = {"required": True}
    texts = {"spec": needed, "target": needed, "user": needed, "kernel": {}}
    module = AnsibleModule(
        {"roles": {"type": "dict", **needed}, "fallback": {"no_log": True}, **texts}
    )
    try:
        result = verify(module.params)
    except OSError as error:
        module.fail_json(msg=str(error))
    module.exit_json(**result)


if __name__ == "__main__":
    main()
