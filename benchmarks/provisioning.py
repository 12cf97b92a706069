"""setup.yml against plain_setup.yml, which makes the same changes with stock modules.

Each gets fresh containers for its first run. The second runs take turns on the same ones, where
the plain playbook must find nothing to change: that is the proof that the changes are the same.
Both take all the nodes at once. A second run has no batches, whatever the settings.
"""

import contextlib
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from tests.lab.container import PODMAN, Container
from tests.lab.debian import run_step
from tests.roles.running import play

NODES, ROUNDS = int(os.environ.get("NODES", "10")), int(os.environ.get("ROUNDS", "5"))
OURS, PLAIN = "setup.yml", "benchmarks/plain_setup.yml"
AT_ONCE = {"hwcheck_rollout_canaries": 0, "hwcheck_rollout_batch": "100%"}
FILES = ("/etc/sysctl.d/99-zz-hwcheck.conf", "/usr/local/bin/hwcheck", "/etc/hwcheck/hwcheck.toml")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float  # of the controller and the nodes together


class Fleet:
    def __init__(self, nodes: list[Container], files: str) -> None:
        self.nodes, self.files = nodes, files
        hosts = {f"n{number}": node.host_variables() for number, node in enumerate(nodes)}
        self.inventory = nodes[0].inventory_of(hosts)

    def cpu_seconds(self) -> float:
        stats = [*PODMAN, "stats", "--no-stream", "--format={{.CPUNano}}"]
        nodes = run_step([*stats, *(node.name for node in self.nodes)]).split()
        controller = resource.getrusage(resource.RUSAGE_CHILDREN)
        return sum(map(int, nodes)) / 1e9 + controller.ru_utime + controller.ru_stime

    def run(self, playbook: str, first: bool = False) -> Cost:
        used, start = self.cpu_seconds(), time.perf_counter()
        played = play(playbook, self.inventory, files=self.files, **AT_ONCE)
        cost = Cost(time.perf_counter() - start, self.cpu_seconds() - used)
        if bool(played.changed) != first:
            sys.exit(f"{playbook} made {played.changed} changes:\n{played.output[-3000:]}")
        words = f"{'first' if first else 'second':6} run of {playbook:26}"
        print(f"{words}{cost.seconds:7.1f} s{cost.cpu_seconds:7.1f} s of CPU", flush=True)
        return cost


@contextlib.contextmanager
def fresh_fleet(files: str) -> Iterator[Fleet]:
    nodes = [Container() for _ in range(NODES)]
    with contextlib.ExitStack() as stack:
        with ThreadPoolExecutor(NODES) as pool:
            list(pool.map(stack.enter_context, nodes))
        yield Fleet(nodes, files)


def report(title: str, pairs: list[tuple[Cost, Cost]]) -> float:
    """Returns the median ratio of the times."""
    seconds, cpu = (statistics.median(a[i] / b[i] for a, b in pairs) for i in range(2))
    print(f"{title} takes {seconds:.2f} times as long as the plain one, and {cpu:.2f} of its CPU")
    return seconds


def main() -> int:
    with tempfile.TemporaryDirectory() as files:
        with fresh_fleet(files) as fleet:
            our_first = fleet.run(OURS, first=True)
            for path in FILES:
                Path(files, Path(path).name).write_text(fleet.nodes[0].run(f"cat {path}").stdout)
            fleet.run(PLAIN)  # not counted: its module apt installs python3-apt
            seconds = [(fleet.run(OURS), fleet.run(PLAIN)) for _ in range(ROUNDS)]
        with fresh_fleet(files) as fleet:
            report("Our first run", [(our_first, fleet.run(PLAIN, first=True))])
    return int(report("Our second run (at most 1)", seconds) > 1)


if __name__ == "__main__":
    sys.exit(main())
