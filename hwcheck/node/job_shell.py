"""Starts the job's shell, runs its setup lines, and starts a Python program from what results."""

import fcntl
import os
import shlex
import sys

from hwcheck import TYPE_CHECKING
from hwcheck.node.process import Child, Ending, Pipes
from hwcheck.node.programs import execute

if TYPE_CHECKING:
    from collections.abc import Sequence

    from hwcheck.node.accounts import Account

SYSTEM_PYTHONS = ("/usr/bin/python3", "/usr/libexec/platform-python")

# Markers go to a copy of the output pipe that survives `exec >log`. dash allows only 0 to 9.
_MARKER_FD = 9
_FIRST_PRIVATE_FD = 10
_KEPT_OUTPUT = 16 * 1024
_MOST_RESULTS = 64 * 1024 * 1024
_BOOT = "import sys; results = int(sys.argv[2]); exec(open(int(sys.argv[1]), 'rb').read())"


class Step:
    """The shell's start, a setup line or Python's start. `status` is None if it never returned."""

    def __init__(self, status: "int | None" = None, output: str = "") -> None:
        self.status = status
        self.output = output


class Session(Ending):
    """`steps` are those that began, in order. `results` is what the program wrote for us."""

    def __init__(self, status: "int | None", steps: "list[Step]", results: bytes) -> None:
        super().__init__(status)
        self.steps = steps
        self.results = results


def run_in_job(
    shell: "Sequence[str]",
    *,
    setup: "Sequence[str]",
    program: bytes,
    account: "Account | None",
    env: "dict[str, str]",
    python: "str | None",
    setup_seconds: float,
    seconds: float,
) -> Session:
    """`program` finds a descriptor for its results in its global variable `results`."""
    with Pipes() as pipes:
        (child_in, feed), (out, child_out) = pipes.new(), pipes.new()
        results_pipe, child_results = pipes.new()
        transcript = _Transcript()

        def start() -> None:
            private = [
                fcntl.fcntl(end, fcntl.F_DUPFD, _FIRST_PRIVATE_FD)
                for end in (child_in, child_results)
            ]
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for number in (1, 2, _MARKER_FD):
                os.dup2(child_out, number)
            os.set_inheritable(_MARKER_FD, True)  # dup2 onto itself does not
            if account:
                _become(account)
            ours = [python or _usable_python(), "-I", "-S", "-c", _BOOT, *map(str, private)]
            execute([*shell, "-c", _script(setup, ours, transcript.marker)], env)

        results = bytearray()
        with Child(start, setup_seconds, grace=2) as child:
            last_deadline = child.deadline - setup_seconds + seconds
            pipes.close(child_in, child_out, child_results)
            for pipe, data in child.output([out, results_pipe], (pipes.release(feed), program)):
                if pipe == out:
                    transcript.add(data)
                else:
                    results += data[: _MOST_RESULTS - len(results)]
                    child.deadline = last_deadline
    return Session(child.status, transcript.finish(), bytes(results))


def _become(account: "Account") -> None:
    try:
        account.become()
    except OSError as error:
        os.write(2, os.fsencode(f"cannot become {account.name}: {error.strerror}\n"))
        raise
    # Root's folder is often closed to the user.
    if not os.access(".", os.R_OK | os.X_OK):
        os.chdir(account.home if os.access(account.home, os.X_OK) else "/")


def _usable_python() -> str:
    """Ours, unless it lies where this user cannot reach it, such as in root's home."""
    candidates = (sys.executable, *SYSTEM_PYTHONS)
    return next((path for path in candidates if path and os.access(path, os.X_OK)), "python3")


def _script(setup: "Sequence[str]", program: "Sequence[str]", marker: bytes) -> str:
    def mark(status: str) -> str:
        return f"printf '%s %s\\n' {marker.decode()} {status} >&{_MARKER_FD}"

    lines = [mark("0")]
    for line in setup:
        # eval keeps a line's syntax error from spoiling the lines around it.
        lines += [f"eval {shlex.quote(line)}", mark('"$?"')]
    lines.append("exec " + " ".join(map(shlex.quote, program)))
    return "\n".join(lines)


class _Transcript:
    """Splits the shell's output at the markers, keeping the end of each step's."""

    def __init__(self) -> None:
        self.marker = b"hwcheck-" + os.urandom(8).hex().encode()
        self._steps: "list[Step]" = []
        self._pending = b""

    def add(self, data: bytes) -> None:
        self._pending += data
        while True:
            output, marker, rest = self._pending.partition(self.marker + b" ")
            status, newline, rest = rest.partition(b"\n")
            if not (marker and newline):
                break
            self._pending = rest
            if status.isdigit():
                self._steps.append(Step(int(status), self._text(output)))
            else:  # `set -x` echoed the marker's own command.
                self._pending = output.rpartition(b"\n")[0] + b"\n" + rest
        self._pending = self._pending[-_KEPT_OUTPUT:]

    def finish(self) -> "list[Step]":
        return [*self._steps, Step(None, self._text(self._pending))]

    @staticmethod
    def _text(output: bytes) -> str:
        return output[-_KEPT_OUTPUT:].decode("utf-8", "replace")


def change_folder(folder: str) -> None:
    os.chdir(folder)
