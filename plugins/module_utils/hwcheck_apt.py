"""apt and dpkg."""

import glob
import os
import re
from typing import Sequence

from .hwcheck_managers import LOCK_SECONDS, Manager, Package, installing
from .hwcheck_system import attempt, run


class Apt(Manager):
    GET = ("apt-get", "-qy", "-o", f"DPkg::Lock::Timeout={LOCK_SECONDS}")
    KEEP_EDITS = ("--force-confdef", "--force-confold")
    tracks_unfinished = True

    def _query(self, *fields: str) -> "list[list[str]]":
        layout = "\t".join(f"${{{field}}}" for field in ("db:Status-Status", "Package", *fields))
        output = run(["dpkg-query", "--show", f"--showformat={layout}\n"])
        return [line.split("\t") for line in output.splitlines() if "\t" in line]

    def installed(self) -> "set[str]":
        working = ("installed", "triggers-pending", "triggers-awaited")
        return {name for status, name in self._query() if status in working}

    def configured(self) -> "set[str]":
        return {name for status, name in self._query() if status == "config-files"}

    def manual(self) -> "set[str]":
        return {name.partition(":")[0] for name in run(["apt-mark", "showmanual"]).split()}

    def edited_files(self, names: Sequence[str]) -> "list[str]":
        _, output = attempt(["dpkg", "--verify", "--", *names])
        return re.findall(r"^..5\S* c (/.*)$", output, re.MULTILINE)

    def install_times(self) -> "dict[str, float]":
        lists = glob.glob("/var/lib/dpkg/info/*.list")
        return {os.path.basename(p)[:-5].partition(":")[0]: os.path.getmtime(p) for p in lists}

    def graph(self, with_files: "set[str]") -> "dict[str, Package]":
        graph: dict[str, Package] = {}
        fields = ("Provides", "Recommends", "Depends", "Pre-Depends")
        for status, name, provides, recommends, *depends in self._query(*fields):
            if status not in ("not-installed", "config-files"):
                package = graph.setdefault(name, Package({name}, [], []))
                package.provides.update(*parse_relations(provides))
                package.needs.extend(parse_relations(",".join(depends)))
                package.recommends.extend(parse_relations(recommends))
        return graph

    def _sources(self) -> "list[str]":
        if not self.folder:
            return []
        nowhere = ["-o", "Dir::Etc::SourceList=/dev/null", "-o", "Dir::Etc::SourceParts=/dev/null"]
        return nowhere + [f"--with-source={file}" for file in self.local_files("deb")]

    def refresh(self) -> None:
        if not self.folder:
            _, output = attempt([*self.GET, "update"])  # a dead repository need not stop us
            self.warn_of_dead(re.findall(r"^Err:\d+ (\S+ \S+)", output, re.MULTILINE))

    def listed(self, names: Sequence[str]) -> "set[str]":
        _, output = attempt(["apt-cache", "madison", "--", *names])
        return set(re.findall(r"^ *([^\s:]+)\S* \|.* Packages$", output, re.MULTILINE))

    def _install(self) -> "list[str]":
        options = [f"-oDPkg::Options::={option}" for option in self.KEEP_EDITS]
        options += ["--no-install-recommends", "--no-remove", "-oAPT::Cmd::Pattern-Only=true"]
        return [*self.GET, *options, *self._sources(), "install"]

    def foresee(self, names: Sequence[str]) -> "set[str]":
        output = run([*self._install(), "--simulate", "--", *names], what=installing(names))
        return set(re.findall(r"^Inst ([^\s:]+)\S* \(", output, re.MULTILINE))

    def recover(self, unfinished: Sequence[str]) -> None:
        attempt([*self.GET, "check"])  # waits for an apt that outlived the killed run
        attempt(["dpkg", *self.KEEP_EDITS, "--configure", "--pending"])
        torn = [name for status, name in self._query() if status == "half-installed"]
        run([*self._install(), "--fix-broken", "--reinstall", "--", *torn])

    def install(self, names: Sequence[str]) -> None:
        # Debian's packages start their daemons at once, and pmcd would listen to the world.
        offline = ["env", "SYSTEMD_OFFLINE=1"]
        run([*offline, *self._install(), "--", *names], what=installing(names))

    def remove(self, names: Sequence[str], keep_configuration: "set[str]") -> None:
        # dpkg, unlike apt, never takes another package along.
        attempt([*self.GET, "check"])
        present = set(names) - self.configured()
        if present:
            run(["dpkg", "--remove", "--", *sorted(present)])
        purged = sorted((set(names) - keep_configuration) & self.configured())
        if purged:
            run(["dpkg", "--purge", "--", *purged])


def parse_relations(field: str) -> "list[set[str]]":
    """dpkg's `a (>= 1), b:any | c` as [{a}, {b, c}]."""
    clauses = [set(re.findall(r"(?:^|\|)\s*([^\s:(|]+)", clause)) for clause in field.split(",")]
    return [clause for clause in clauses if clause]
