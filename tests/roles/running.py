"""Runs the playbooks as an admin would, and reads what they print."""

import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.lab.cache import CHECKOUT, need_programs
from tests.lab.pythons import venv

ANSIBLES = {"oldest": ("3.11", "ansible-core>=2.16,<2.17"), "newest": ("3.13", "ansible-core")}
EVERYTHING = ("-e", f"@{Path(__file__).with_name('everything.yml')}")
RECAP = re.compile(r"^(\S+)\s+: ok=\d+\s+changed=(\d+)\s", re.MULTILINE)


@dataclass
class Played:
    status: int
    output: str

    @property
    def changed(self):
        return sum(int(count) for _, count in RECAP.findall(self.output))

    def said(self, words):
        """Whether the output has these words, however Ansible wrapped them."""
        return " ".join(words.split()) in " ".join(self.output.split())


def ansible_playbook(release):
    return venv(*ANSIBLES[release]).with_name("ansible-playbook")


def command(playbook, inventory, *options, program="ansible-playbook", **variables):
    need_programs(str(program))
    words = [program, playbook, *options, *(["-i", inventory] if inventory else [])]
    return [*map(str, words), "-e", json.dumps(variables)]


def environment(**extra):
    inherited = {name: value for name, value in os.environ.items() if "ANSIBLE_" not in name}
    patient = {"ANSIBLE_TIMEOUT": "120", "ANSIBLE_INVENTORY": "/dev/null", "LC_ALL": "C.UTF-8"}
    return {**inherited, **patient, **extra}


def play(playbook, inventory, *options, fails=False, cwd=CHECKOUT, env=(), **variables):
    done = subprocess.run(
        command(playbook, inventory, *options, **variables),
        cwd=cwd,
        env=environment(**dict(env)),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3600,
    )
    assert (done.returncode != 0) == fails, done.stdout.rpartition("\nTASK ")[2][-6000:]
    return Played(done.returncode, done.stdout)


def kill_when(node, condition, words, cwd=CHECKOUT):
    """Starts the command line, and kills all of it once the shell text holds on the node."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    run = subprocess.Popen(words, cwd=cwd, env=environment(), start_new_session=True, **quiet)
    while node.run(condition, check=False).returncode:
        assert run.poll() is None
        time.sleep(1)
    os.killpg(run.pid, signal.SIGKILL)
    run.wait()


def only(*roles):
    return "--tags", ",".join(roles)
