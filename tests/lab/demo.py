"""The main job on the full Arm node, step by step: fail, provision, reboot, pass."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.lab.cache import CHECKOUT, RigMissing, need_programs
from tests.lab.debian import run_step
from tests.lab.full_node import NAME, FullNode
from tests.lab.qemu import GuestError

# Where the checker is tried before setup.yml installs it.
BORROWED = "/tmp/hwcheck"
PLAYBOOK_SECONDS = 3000


def lend_checker(node):
    with tempfile.TemporaryDirectory() as folder:
        packed = Path(folder, "hwcheck")
        run_step([sys.executable, "-m", "hwcheck", "pack", "-o", packed], cwd=CHECKOUT)
        node.put(BORROWED, packed, 0o755)


def check_as_alice(node, *options, checker="hwcheck"):
    return node.run(" ".join([checker, "--node", *options]), user="alice")


def provision(node, **options):
    """`options` go to subprocess.run."""
    need_programs("ansible-playbook")
    return subprocess.run(
        ["ansible-playbook", "-i", node.inventory, "setup.yml"],
        cwd=CHECKOUT,
        env={**os.environ, "LC_ALL": "C.UTF-8"},  # Ansible refuses any other encoding
        stdin=subprocess.DEVNULL,
        timeout=PLAYBOOK_SECONDS,
        **options,
    )


def say(text):
    print(f"\n== {text}", flush=True)


def expect(done, status):
    if done.stdout is not None:
        print(done.stdout + done.stderr, end="", flush=True)
    if done.returncode != status:
        sys.exit(f"demo: that step should exit {status}, and it exited {done.returncode}")


def tell_story(node):
    say("A stock node refuses counters to its users.\nalice@node$ hwcheck --node")
    lend_checker(node)
    expect(check_as_alice(node, checker=BORROWED), 1)
    say("The administrator provisions it.\n$ ansible-playbook -i INVENTORY setup.yml")
    expect(provision(node), 0)
    say("Rebooting, to show that the change lasts.")
    node.reboot()
    say("Now the counters count.\nalice@node$ hwcheck --node")
    expect(check_as_alice(node), 0)


def main():
    parser = argparse.ArgumentParser(prog="tests/demo", description=__doc__)
    parser.add_argument("--shell", action="store_true", help="end in a shell on the node, as alice")
    arguments = parser.parse_args()
    say("Booting Debian 12 on an emulated Arm CPU. The first run builds its disk: many minutes.")
    try:
        with FullNode() as node:
            tell_story(node)
            if arguments.shell:
                say("The node is yours until you log out.")
                subprocess.run(["ssh", "-F", node.ssh_config, f"alice@{NAME}"])
    except (RigMissing, GuestError, RuntimeError, subprocess.TimeoutExpired) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
