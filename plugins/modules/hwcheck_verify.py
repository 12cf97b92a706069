"""Holds the node to what the inventory promises, and changes nothing."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from typing import Any, Iterator

from ansible.module_utils.basic import AnsibleModule  # type: ignore[import-untyped]

from ..module_utils.hwcheck_promises import broken_promises
from ..module_utils.hwcheck_system import prepare_process, read_text

DOCUMENTATION = """
module: hwcheck_verify
short_description: Hold a node to what the inventory promises
description: A promise that no spec can state is tested here, and returned if broken.
author: The hwcheck authors
options:
  spec: {description: The text of the inventory's spec., type: str, required: true}
  boot_spec: {description: Its part for the area boot., type: str, required: true}
  roles: {description: Every role's checked variables., type: dict, required: true}
  target: {description: What the host is., type: str, required: true}
  user: {description: Who to check as., type: str, required: true}
  fallback: {description: The checker's text. It is used where none is installed., type: str}
"""

INSTALLED = "/usr/local/bin/hwcheck"
NODES_SPEC = "/etc/hwcheck/hwcheck.toml"
# An image's spec must hold on every CPU that boots it.
NOT_ASKED_OF_AN_IMAGE = ', "perfevent.hwcounters.power.energy_ram.value"'


def check(params: "dict[str, Any]", spec_path: str, env: "dict[str, str]") -> "dict[str, Any]":
    words = ["--node"] if params["target"] == "node" else ["--image", "self"]
    words += ["--format", "json", "--spec"]
    flags = [f"--{flag}" for flag in ("strict", "thorough") if params["roles"]["verify"][flag]]
    ran = run_checker(params, [*words, spec_path, *flags, "--user", params["user"]], env)
    if '"boot-file-unreadable"' in ran["stdout"]:
        with spec_file(params["boot_spec"]) as path:
            ran["boot_as_root"] = run_checker(params, [*words, path, "--only=boot"], env)["stdout"]
    return ran


@contextlib.contextmanager
def spec_file(text: str) -> Iterator[str]:
    with tempfile.NamedTemporaryFile(prefix="hwcheck-inventory-", suffix=".toml") as file:
        file.write(text.encode())
        file.flush()
        yield file.name


def run_checker(
    params: "dict[str, Any]", words: "list[str]", env: "dict[str, str]"
) -> "dict[str, Any]":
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


def check_specs(params: "dict[str, Any]", env: "dict[str, str]") -> "dict[str, Any]":
    spec, nodes_spec = params["spec"], read_text(NODES_SPEC)
    if spec == nodes_spec:
        return {"ran": check(params, NODES_SPEC, env)}
    with spec_file(spec) as path:
        ran = check(params, path, env)
    checker = params["roles"]["checker"]
    if checker["enabled"] and checker["write_spec"]:
        return {"ran": ran, "stale": nodes_spec != spec.replace(NOT_ASKED_OF_AN_IMAGE, "")}
    if nodes_spec is not None and ran["rc"] == 0:
        ran = check(params, NODES_SPEC, env)  # it is the site's own, and holds as well
    return {"ran": ran}


def verify(params: "dict[str, Any]") -> "dict[str, Any]":
    env = dict(os.environ)
    prepare_process()
    broken = broken_promises(params["roles"], params["target"], params["user"])
    return {"broken": broken, **check_specs(params, env)}


def main() -> None:
    needed = {"required": True}
    texts = {"spec": needed, "boot_spec": needed, "target": needed, "user": needed}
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
