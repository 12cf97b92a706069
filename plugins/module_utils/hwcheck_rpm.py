"""dnf and zypper, and rpm below them."""

import re
import time
from typing import Iterator, Mapping, Sequence

from .hwcheck_managers import LOCK_SECONDS, Manager, Package, installing
from .hwcheck_system import Refusal, attempt, failure, read_text, run

# rpm waits for its own lock only at a terminal.
RPM_IS_LOCKED = "can't create transaction lock"
# It would push the error out of a message.
DNF_PROGRESS = (
    r"(?m)^  \w[\w ]*: .*? \d+/\d+ ?\n?|^(?:Installed|Reinstalled|Upgraded):\n(?:  .*\n)*"
)
NAME = "name: %{name}\n"  # marked, since warnings come mixed in


def names_in(output: str) -> "list[str]":
    return re.findall(r"^name: (\S+)$", output, re.MULTILINE)


class Rpm(Manager):
    LOCKED = 0  # the status with which it says that another of its kind is at work
    DONE: "tuple[int, ...]" = (0,)
    DEAD_REPOSITORY = FAILED_SCRIPT = ""  # patterns whose group is the name

    def _attempt(self, command: Sequence[str]) -> "tuple[int, str]":
        """Returns the status and the output, once no other program holds a lock."""
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            status, output = attempt(command)
            if not status or not (status == self.LOCKED or RPM_IS_LOCKED in output):
                break
            if time.monotonic() > deadline:
                what = f"After {LOCK_SECONDS // 60} minutes' wait for a lock, {command[0]}"
                raise failure(what, status, output)
            time.sleep(2)
        self.warn_of_dead(re.findall(self.DEAD_REPOSITORY, output))
        return status, output

    def _change(self, command: Sequence[str], what: str) -> None:
        status, output = self._attempt(command)
        if status not in self.DONE:
            raise failure(what, status, re.sub(DNF_PROGRESS, "", output))
        for package in sorted(set(re.findall(self.FAILED_SCRIPT, output))):
            self.warn(f"{package} is installed, but one of its scripts failed.")

    def _arguments(self, names: Sequence[str], again: bool = False) -> "list[str]":
        """Returns what stands for these packages: all of the folder's files, or `again` theirs."""
        if not self.folder:
            return list(names)
        files = self.local_files("rpm")
        if not again:
            return files
        theirs = names_in(run(["rpm", "-qp", "--nosignature", "--queryformat", NAME, *files]))
        return [file for file, name in zip(files, theirs) if name in names]

    def installed(self) -> "set[str]":
        # A repository's key is listed as a package.
        return set(names_in(run(["rpm", "-qa", "--queryformat", NAME]))) - {"gpg-pubkey"}

    def install_times(self) -> "dict[str, float]":
        output = run(["rpm", "-qa", "--queryformat", "%{NAME}\t%{INSTALLTIME}\n"])
        return {name: int(when) for name, when in re.findall(r"(?m)^(\S+)\t(\d+)$", output)}

    def graph(self, with_files: "set[str]") -> "dict[str, Package]":
        graph = {name: Package({name}, [], []) for name in self.installed()}
        layout = "[P\t%{=NAME}\t%{PROVIDENAME}\n][R\t%{=NAME}\t%{REQUIRENAME}\n]"
        layout += "[W\t%{=NAME}\t%{RECOMMENDNAME}\n]"
        output = run(["rpm", "-qa", "--queryformat", layout])
        owners = sorted(with_files & set(graph))
        if owners:
            output += run(["rpm", "-q", "--queryformat", "[P\t%{=NAME}\t%{FILENAMES}\n]", *owners])
        for relation, name, other in re.findall(r"^([PRW])\t(.+)\t(.+)$", output, re.MULTILINE):
            if name in graph and relation == "P":
                graph[name].provides.add(other)
            elif name in graph:
                relations = graph[name].needs if relation == "R" else graph[name].recommends
                relations.extend({word} for word in rich_dependency_names(other))
        return graph

    def remove(self, names: Sequence[str], keep_configuration: "set[str]") -> None:
        # rpm, unlike dnf and zypper, never takes another package along. But where a script keeps
        # one in, it would go on to remove what that one needs.
        for layer in outermost_first(set(names), self.graph(set(names))):
            status, output = self._attempt(["rpm", "--erase", "--allmatches", "--", *layer])
            if status:
                raise failure(f"Removing {', '.join(layer)}", status, output)


class Dnf(Rpm):
    LOCKED = 200
    DEAD_REPOSITORY = r"Failed to download metadata for repo '([^']+)'"
    FAILED_SCRIPT = r"scriptlet in rpm package (\S+)"

    def _dnf(self, *words: str) -> "list[str]":
        # Left alone, it stops at a dead repository, and waits for a lock without end.
        settings = ("*.skip_if_unavailable=True", "exit_on_lock=True", "install_weak_deps=False")
        repositories = ["--disablerepo=*"] if self.folder else []
        return ["dnf", *(f"--setopt={each}" for each in settings), *repositories, *words]

    def _query(self, *words: str) -> "set[str]":
        status, output = self._attempt(self._dnf("repoquery", "--queryformat", NAME, *words))
        if status:
            raise failure("dnf repoquery", status, output)
        return set(names_in(output))

    def manual(self) -> "set[str]":
        return self._query("--disablerepo=*", "--userinstalled")

    def listed(self, names: Sequence[str]) -> "set[str]":
        return self._query(*names)

    def foresee(self, names: Sequence[str]) -> "set[str]":
        status, output = self._attempt(self._dnf("install", "--assumeno", *self._arguments(names)))
        if status and "Transaction Summary" not in output:  # with it, 1 is for the "no"
            raise failure(installing(names), status, output)
        return dnf_additions(output) - self.installed()

    def recover(self, unfinished: Sequence[str]) -> None:
        if unfinished:
            packages = self._arguments(unfinished, again=True)
            # The version that is installed may have left the repository since.
            for verb in ("upgrade", "reinstall"):
                self._change(self._dnf(verb, "-y", *packages), f"{installing(unfinished)} again")

    def install(self, names: Sequence[str]) -> None:
        self._change(self._dnf("install", "-y", *self._arguments(names)), installing(names))


class Zypper(Rpm):
    LOCKED = 7
    # zypper(8): patches pending, a restart due, a repository skipped, a script failed.
    DONE = (0, 100, 101, 102, 103, 106, 107)
    DEAD_REPOSITORY = r"Skipping repository (?:'|&apos;)(.+?)(?:'|&apos;) because"
    FAILED_SCRIPT = r"%\w+\((\S+)-[^-\s]+-[^-\s]+\) scriptlet failed"

    def _zypper(self, *words: str) -> "list[str]":
        # --disable-repositories would hide the files as well.
        repositories = ["--no-refresh", "--reposd-dir", "/nonexistent"] if self.folder else []
        return ["zypper", "--non-interactive", *repositories, *words]

    def manual(self) -> "set[str]":
        automatic = read_text("/var/lib/zypp/AutoInstalled") or ""
        return self.installed() - set(automatic.splitlines())

    def listed(self, names: Sequence[str]) -> "set[str]":
        search = self._zypper("--xmlout", "search", "--match-exact", "--type", "package", *names)
        return solvables(self._attempt(search)[1])

    def foresee(self, names: Sequence[str]) -> "set[str]":
        words = ["install", "--dry-run", "--no-recommends", *self._arguments(names)]
        status, output = self._attempt(self._zypper("--xmlout", *words))
        if status not in self.DONE:
            raise failure(installing(names), status, self._attempt(self._zypper(*words))[1])
        if "<to-remove>" in output:
            replaced = ", ".join(sorted(solvables(output, "to-remove")))
            raise Refusal(f"{installing(names)} would remove {replaced}.")
        return solvables(output, "to-install") - self.installed()

    def recover(self, unfinished: Sequence[str]) -> None:
        if unfinished:
            words = ["install", "--force", "--no-recommends", *self._arguments(unfinished, True)]
            self._change(self._zypper(*words), f"{installing(unfinished)} again")

    def install(self, names: Sequence[str]) -> None:
        command = self._zypper("install", "--no-recommends", *self._arguments(names))
        self._change(command, installing(names))


def outermost_first(names: "set[str]", graph: Mapping[str, Package]) -> "Iterator[list[str]]":
    """Yields the packages in layers, none before one that needs it. A circle ends the order."""
    left = names & set(graph)
    needs = {name: {word for some in graph[name].needs for word in some} for name in left}
    while left:
        needed = {n for n in left if any(graph[n].provides & needs[other] for other in left - {n})}
        yield sorted(left - needed or left)
        left = needed if needed != left else set()


def dnf_additions(output: str) -> "set[str]":
    """Returns the packages that dnf's table lists under "Installing". A long name is on its own."""
    sections = re.findall(r"^Installing[^\n]*:\n((?: .*\n)*)", output, re.MULTILINE)
    return set(re.findall(r"^ (\S+)", "".join(sections), re.MULTILINE))


def solvables(xml: str, element: str = "solvable-list") -> "set[str]":
    """Returns the packages in one element of zypper's XML, which plugins' output may break up."""
    inside = xml.partition(f"<{element}>")[2].partition(f"</{element}>")[0]
    return set(re.findall(r'<solvable [^>]*?\bname="([^"]+)"', inside))


def rich_dependency_names(requirement: str) -> "list[str]":
    """Every word of rpm's `(a if b)` counts as needed, which errs towards keeping packages."""
    if not requirement.startswith("("):
        return [requirement]
    return re.findall(r"[^\s()]+(?:\([^\s()]*\))*", requirement)
