"""Follows a command to the compiled program that the kernel would start, and judges the way."""

import os
import re
import shlex
import stat
from typing import List, NamedTuple, Optional, Sequence

from hwcheck.engine.outcome import Cause, Fix, Outcome, StopCheck, failed, passed, unknown
from hwcheck.node import Node
from hwcheck.node.files import elf
from hwcheck.node.proc import programs
from hwcheck.proofs.files.causes import FILE_MISSING
from hwcheck.proofs.files.locating import need_readable
from hwcheck.proofs.programs import causes, cpu, supply
from hwcheck.text import did_you_mean

_MAX_SCRIPTS = 5  # As many as the kernel follows, and one for `env`.
_FIRST_LINE_BYTES = 256
_ALSO_RUNS = {"x86_64": "i686", "aarch64": "arm"}


class Executable(NamedTuple):
    """What a command comes to.

    argv     the compiled program's path, and the arguments that it would get
    scripts  those that led to it through their first lines, the command's own first
    loader   its dynamic loader, or "" if it is static
    """

    argv: List[str]
    scripts: List[str]
    loader: str

    @property
    def outcome(self) -> Outcome:
        if self.scripts:
            return passed(f"{self.scripts[0]} is a script for {self.argv[0]}", path=self.scripts[0])
        return passed(f"{self.argv[0]} can be executed here", path=self.argv[0])


def follow(node: Node, command: Sequence[str], seconds: float) -> Executable:
    """Returns what would run. Raises StopCheck with the fault if nothing would."""
    argv = list(command)
    scripts: List[str] = []
    while len(scripts) <= _MAX_SCRIPTS:
        path = argv[0] = _locate(node, argv[0], scripts[-1] if scripts else "", seconds)
        try:
            start = node.read_bytes(path, _FIRST_LINE_BYTES)
        except OSError as error:
            summary = f"{path} can be executed but not read: {error.strerror}"
            raise StopCheck(unknown(causes.LOADER_UNKNOWN, summary)) from None
        if start.startswith(b"\x7fELF"):
            return Executable(argv, scripts, _loader_of(node, path))
        scripts.append(path)
        argv[:0] = _interpreter(path, start)
    raise StopCheck(failed(causes.NOT_EXECUTABLE, f"the #! lines from {scripts[0]} have no end"))


def need_script(node: Node, path: str) -> None:
    """Raises StopCheck unless the script that an interpreter is given can be read."""
    if not node.allows(path, os.R_OK):
        raise StopCheck(_not_there(node, path, causes.PROGRAM_MISSING))


def _locate(node: Node, name: str, script: str, seconds: float) -> str:
    path = node.which(name)
    status = node.stat(path) if path else None
    if path and status and stat.S_ISREG(status.st_mode):
        return path
    present = [each for each in programs.candidates(name, node.env) if node.exists(each)]
    files = [each for each in present if "/" in name or not node.is_dir(each)]
    if files:
        raise StopCheck(_refused(node, files[0]))
    cause = causes.INTERPRETER_MISSING if script else causes.PROGRAM_MISSING
    outcome = (
        _not_there(node, name, cause) if "/" in name else _not_on_path(node, name, cause, seconds)
    )
    outcome.summary = (
        f"{script} is a script for {name}, but {outcome.summary}" if script else outcome.summary
    )
    raise StopCheck(outcome)


def _not_there(node: Node, path: str, cause: Cause) -> Outcome:
    try:
        need_readable(node, path)
    except StopCheck as stop:
        if stop.outcome.cause is not FILE_MISSING:
            return stop.outcome
        said = stop.outcome.summary
        return failed(
            cause, said if said.startswith(f"{path} ") else f"{path} is not there: {said}"
        )
    return failed(cause, f"{path} does not exist")


def _not_on_path(node: Node, name: str, cause: Cause, seconds: float) -> Outcome:
    summary = f"{name} is not on PATH"
    if node.which(f"./{name}"):
        return failed(cause, summary, Fix(user=f"It is in the job's folder: write `./{name}`."))
    fix = supply.module_for(
        node, node.env, name, lambda env: bool(programs.find(name, env)), seconds
    )
    folders = [] if fix else node.env.get("PATH", "").split(":")
    alike = (each for folder in folders for each in node.names_in(folder) if each[:2] == name[:2])
    return failed(cause, summary + did_you_mean(name, alike), fix)


def _refused(node: Node, path: str) -> Outcome:
    status = node.stat(path)
    if not (status and stat.S_ISREG(status.st_mode)):
        kind = "a folder" if node.is_dir(path) else "no ordinary file"
        return failed(causes.NOT_EXECUTABLE, f"{path} is {kind}", Fix(user="Correct the path."))
    if node.probe(os.statvfs, path).f_flag & os.ST_NOEXEC:
        return failed(causes.NOT_EXECUTABLE, f"{path} is on a file system that is mounted noexec")
    fix = Fix(user=f"Make it executable: `chmod +x {shlex.quote(path)}`.")
    summary = f"{path} is not executable (mode {stat.S_IMODE(status.st_mode):o})"
    return failed(causes.NOT_EXECUTABLE, summary, fix)


def _interpreter(path: str, start: bytes) -> List[str]:
    """Returns the words that the script's first line puts before its path."""
    line = os.fsdecode(start.partition(b"\n")[0])
    if not start or "\0" in line:
        summary = f"{path} is {'no program for Linux' if start else 'empty'}"
        raise StopCheck(failed(causes.NOT_EXECUTABLE, summary))
    words = line[2:].split(None, 1)
    if not (line.startswith("#!") and words):
        if re.match(r"\ufeff#!|import \w|from [\w.]+ import |version https://git-lfs", line):
            fix = Fix(
                user="Start its first line with #! and the interpreter, or name that before it."
            )
            raise StopCheck(failed(causes.NOT_EXECUTABLE, f"{path} does not start with #!", fix))
        return ["/bin/sh"]  # As shells and execvp do.
    if line.endswith("\r"):
        fix = Fix(user=f"Convert it: `sed -i 's/\\r$//' {shlex.quote(path)}`.")
        summary = f"{path} has Windows line ends, which spoil the interpreter's name"
        raise StopCheck(failed(causes.INTERPRETER_MISSING, summary, fix))
    program, argument = words[0], "".join(words[1:]).strip()
    if os.path.basename(program) != "env" or not argument:
        return [os.path.join(".", program), *filter(None, [argument])]
    if not argument.startswith("-"):
        return [argument]  # The kernel passes it as one word, spaces and all.
    split = re.sub(r"^-\w*S", "", argument).split()
    first = next((n for n, word in enumerate(split) if word[0] != "-" and "=" not in word), None)
    return [program] if first is None else split[first:]


def _loader_of(node: Node, path: str) -> str:
    try:
        file = node.probe(elf.read_elf, path)
    except ValueError as error:
        raise StopCheck(failed(causes.NOT_EXECUTABLE, f"{path} {error}")) from None
    if not file.is_program:
        raise StopCheck(failed(causes.NOT_EXECUTABLE, f"{path} is not linked into a program"))
    if not file.loader and re.search(r"\.so(\.\d+)*$", path):
        raise StopCheck(failed(causes.NOT_EXECUTABLE, f"{path} is a library, not a program"))
    misfit = _misfit(node, path, file.machine)
    if misfit:
        raise StopCheck(misfit)
    if file.loader and not node.allows(file.loader, os.X_OK):
        fix = Fix(
            user="Build it again on this system, or mount the software that it was built with."
        )
        summary = f"{path} needs the loader {file.loader}, which is not there"
        raise StopCheck(failed(causes.INTERPRETER_MISSING, summary, fix))
    return file.loader


def _misfit(node: Node, path: str, machine: Optional[str]) -> Optional[Outcome]:
    arch = node.arch or ""
    if not (machine and (arch.startswith(machine) or _ALSO_RUNS.get(arch) == machine)):
        summary = f"{path} is for {machine or 'another architecture'}, and this node is {arch}"
        return failed(causes.WRONG_CPU, summary)
    return cpu.misfit(node, path) if machine == "x86_64" else None
