"""Runs a playbook against the given hosts."""

import json
import os
import re
import subprocess
import uuid
from pathlib import Path

from tests.lab.cache import CHECKOUT, need_programs


class Play(str):
    """Ansible's output."""

    ok = False

    def changed(self):
        return sum(map(int, re.findall(r" changed=(\d+)", self)))

    def ran(self, task):
        return f" : {task}" in self

    def says(self, text):
        return text in " ".join(self.split())


def play(playbook, hosts, folder, *options, **variables):
    """HWCHECK_ANSIBLE_PLAYBOOK chooses another release of Ansible."""
    program = os.environ.get("HWCHECK_ANSIBLE_PLAYBOOK", "ansible-playbook")
    need_programs(program)
    inventory = folder / f"inventory-{uuid.uuid4().hex[:8]}.json"
    variables = {"hwcheck_kernel_cache": folder / "cache", **variables}
    inventory.write_text(json.dumps({"all": {"hosts": hosts, "vars": variables}}, default=str))
    done = subprocess.run(
        [program, "--inventory", inventory, playbook, *options],
        cwd=CHECKOUT,
        env={
            **os.environ,
            "ANSIBLE_CONNECTION_PLUGINS": str(Path(__file__).parent / "connection_plugins"),
            "ANSIBLE_NOCOLOR": "true",
        },
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=7200,
    )
    inventory.with_suffix(".log").write_text(done.stdout)
    result = Play(done.stdout)
    result.ok = done.returncode == 0
    return result
