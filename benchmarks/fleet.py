"""hwcheck against Ansible and clush, which run the single file on 100 loopback SSH endpoints.

Those two find the file already on the nodes and keep no report; hwcheck sends it and merges
the answers. All use one sshd configuration, which allows one key exchange.
"""

import json
import os
import socket
import statistics
import subprocess
import sys
import time

from benchmarks.installed import install
from tests.lab.sshd import Sshd

NODES, AT_ONCE, ROUNDS, TIMEOUT = 100, 32, int(os.environ.get("ROUNDS", "5")), 10
NODESET = f"127.0.1.[1-{NODES}]"
HWCHECK = [sys.executable, "-m", "hwcheck"]
CHECK = "/rig/hwcheck --spec none --format json"


def timed(command: list[str], answers: int) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    found = done.stdout.count('"id": "counters.kernel"')
    if found != answers:
        sys.exit(f"{command[:4]} got {found} of {answers} answers:\n{done.stderr[-2000:]}")
    return seconds


def ours(config: object, nodes: str, timeout: int) -> list[str]:
    options = [f"--ssh-config={config}", f"--parallel={AT_ONCE}", f"--timeout={timeout}"]
    return [*HWCHECK, "--node", nodes, *options, "--spec=none", "--format=json"]


def contestants(sshd: Sshd) -> dict[str, list[str]]:
    config = sshd.config_with("Host 127.0.1.*\nHostName %h")
    variables = {
        "ansible_ssh_args": f"-F {config}",
        "ansible_ssh_pipelining": True,
        "ansible_ssh_timeout": 300,
        "ansible_python_interpreter": "/usr/bin/python3",
    }
    inventory = sshd.folder / "inventory.json"
    hosts = dict.fromkeys(sshd.addresses)
    inventory.write_text(json.dumps({"all": {"hosts": hosts, "vars": variables}}))
    clush = ["clush", "-n", "-t", "300", f"--fanout={AT_ONCE}", f"--options=-F {config}"]
    return {
        "hwcheck": ours(config, NODESET, 600),
        "clush": [*clush, "-w", NODESET, CHECK],
        "ansible": ["ansible", "all", f"-i{inventory}", f"-f{AT_ONCE}", "-mcommand", f"-a{CHECK}"],
    }


def cost_of_a_hung_node(sshd: Sshd) -> float:
    """The seconds that one silent node adds to a check of one good one."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port, known = silent.getsockname()[1], sshd.folder / "silent_hosts"
        known.write_text(f"[127.0.0.1]:{port} {(sshd.folder / 'host_key.pub').read_text()}")
        hung = f"Host hung\nPort {port}\nUserKnownHostsFile {known}"
        config = sshd.config_with(f"{hung}\nHost 127.0.1.*\nHostName %h")
        alone, with_it = (
            min(timed(ours(config, nodes, TIMEOUT), 1) for _ in range(min(ROUNDS, 3)))
            for nodes in ("127.0.1.1", "hung,127.0.1.1")
        )
        return with_it - alone


def one_round(commands: dict[str, list[str]]) -> dict[str, float]:
    seconds = {}
    for name, command in commands.items():
        seconds[name] = timed(command, NODES)
        print(f"{name:8}{seconds[name]:7.1f} s", flush=True)
    return seconds


def main() -> int:
    with Sshd([f"127.0.1.{number}" for number in range(1, NODES + 1)]) as sshd:
        os.chdir(install(sshd.folder / "installed"))
        subprocess.run([*HWCHECK, "pack", "-o", sshd.folder / "hwcheck"], check=True)
        sshd.folder.chmod(0o755)
        commands = contestants(sshd)
        # Ansible takes longer than all the rest, and its ratio is far from its limit.
        ansible = one_round({"ansible": commands.pop("ansible")})["ansible"]
        rounds = [one_round(commands) for _ in range(ROUNDS)]
        hung = cost_of_a_hung_node(sshd)
    faster = ansible / statistics.median(each["hwcheck"] for each in rounds)
    slower = statistics.median(each["hwcheck"] / each["clush"] for each in rounds)
    print(f"Ansible takes {faster:.2f} times as long as hwcheck (at least 2)")
    print(f"hwcheck takes {slower:.2f} times as long as clush (at most 1.2)")
    print(f"a hung node adds {hung:.1f} s (at most the timeout, {TIMEOUT} s)")
    return int(faster < 2 or slower > 1.2 or hung > TIMEOUT)


if __name__ == "__main__":
    sys.exit(main())
