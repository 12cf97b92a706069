"""Runs other programs."""

import os

from hwcheck import TYPE_CHECKING
from hwcheck.node.process import Child, Ending, Pipes, restore_signals

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence

    from hwcheck.node.accounts import Account

MOST_OUTPUT = 4 * 1024 * 1024


def candidates(program: str, env: "Mapping[str, str]") -> "list[str]":
    """Where a shell would look for the program."""
    folders = [""] if "/" in program else env.get("PATH", os.defpath).split(":")
    return [os.path.join(folder, program) for folder in folders]


def find(program: str, env: "Mapping[str, str]") -> "str | None":
    paths = (path for path in candidates(program, env) if os.path.isfile(path))
    return next((path for path in paths if os.access(path, os.X_OK)), None)


def execute(argv: "Sequence[str]", env: "Mapping[str, str]") -> None:
    """Replaces this process, as a shell would: with status 127 or 126 if that fails."""
    restore_signals()
    status, reason = 127, "not found"
    # Not os.execvpe: it imports a module, which a child that has left root may be unable to read.
    for path in candidates(argv[0], env):
        try:
            os.execve(path, list(argv), env)
        except OSError as error:
            if os.path.exists(path):
                status, reason = 126, str(error.strerror)
    os.write(2, os.fsencode(f"{argv[0]}: {reason}\n"))
    os._exit(status)


class Completed(Ending):
    def __init__(self, status: "int | None", stdout: str = "", stderr: str = "") -> None:
        super().__init__(status)
        self.stdout = stdout
        self.stderr = stderr


def run(
    argv: "Sequence[str]",
    *,
    env: "Mapping[str, str]",
    seconds: float,
    stdin: bytes = b"",
    cwd: "str | None" = None,
    prepare: "Callable[[], None] | None" = None,
    account: "Account | None" = None,
) -> Completed:
    """Runs a program to its end or the deadline. Output past MOST_OUTPUT is dropped.

    `prepare` is called in the child, just before the program starts. Unless it is to run as
    another `account`, root gets trust.Untrusted for a program that a user could have changed.
    """
    if not account and os.geteuid() == 0:
        from hwcheck.node import trust

        env = trust.vetted(find(argv[0], env), env)
    with Pipes() as pipes:
        (child_in, feed), (out, child_out), (err, child_err) = pipes.new(), pipes.new(), pipes.new()

        def start() -> None:
            for number, end in enumerate((child_in, child_out, child_err)):
                os.dup2(end, number)
            try:
                if cwd:
                    os.chdir(cwd)
            except OSError as error:
                os.write(2, os.fsencode(f"{cwd}: {error.strerror}\n"))
                os._exit(126)
            if account:
                account.become()
            if prepare:
                prepare()
            execute(argv, env)

        captured = {out: bytearray(), err: bytearray()}
        with Child(start, seconds) as child:
            pipes.close(child_in, child_out, child_err)
            for pipe, data in child.output(captured, (pipes.release(feed), stdin)):
                captured[pipe] += data[: MOST_OUTPUT - len(captured[pipe])]
    stdout, stderr = (captured[pipe].decode("utf-8", "replace") for pipe in (out, err))
    return Completed(child.status, stdout, stderr)
