"""Times commands against each other: timing.py ROUNDS COMMAND... prints JSON.

It needs only the standard library, so it also runs inside a guest.
"""

import json
import os
import shlex
import statistics
import sys
import time


def run_once(argv: list[str]) -> tuple[float, int, int]:
    """Seconds, exit code, and the peak memory in KiB of the largest process."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    pid = os.posix_spawnp(argv[0], argv, os.environ, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    return time.perf_counter() - start, os.waitstatus_to_exitcode(status), usage.ru_maxrss


def compare(rounds: int, commands: list[str]) -> list[dict[str, object]]:
    """The commands take turns, so that a change in load affects them alike. Round 0 warms up."""
    runs = [[run_once(shlex.split(command)) for command in commands] for _ in range(rounds + 1)]
    return [
        {
            "seconds": statistics.median(seconds for seconds, _, _ in own),
            "exit_codes": sorted({code for _, code, _ in own}),
            "megabytes": max(peak for _, _, peak in own) * 1024 / 1e6,
        }
        for own in zip(*runs[1:], strict=True)
    ]


if __name__ == "__main__":
    print(json.dumps(compare(int(sys.argv[1]), sys.argv[2:])))
