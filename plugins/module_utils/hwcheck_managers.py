"""What apt, dnf and zypper have in common."""

import glob
import os
from typing import Callable, NamedTuple, Sequence

from .hwcheck_system import Refusal, without_logins

LOCK_SECONDS = 900


class Package(NamedTuple):
    provides: "set[str]"
    needs: "list[set[str]]"  # any one name of each set
    recommends: "list[set[str]]"


class Manager:
    """`folder` holds package files, and then takes the place of the node's repositories."""

    # Whether it knows by itself of a package whose scripts did not finish.
    tracks_unfinished = False

    def __init__(self, folder: "str | None", warn: Callable[[str], object]) -> None:
        self.folder = folder
        self.warn = warn

    def local_files(self, extension: str) -> "list[str]":
        files = sorted(glob.glob(os.path.join(glob.escape(self.folder or ""), f"*.{extension}")))
        if not files:
            raise Refusal(f"The node has no .{extension} file in {self.folder}.")
        return files

    def warn_of_dead(self, repositories: Sequence[str]) -> None:
        for name in sorted(set(repositories)):
            self.warn(f"The repository {without_logins(name)} cannot be read, and was left out.")

    def installed(self) -> "set[str]":
        raise NotImplementedError

    def absent(self, names: Sequence[str]) -> "list[str]":
        """Those that no installed package has or provides, as python36 does python3 on RHEL 8."""
        if not names:
            return []
        installed, graph = self.installed(), self.graph(set())
        provided = {word for name in installed & set(graph) for word in graph[name].provides}
        return [name for name in names if name not in provided]

    def configured(self) -> "set[str]":
        """Packages that are gone but whose configuration is still there."""
        return set()

    def manual(self) -> "set[str]":
        """Packages that are marked as wanted for their own sake, and not as dependencies."""
        raise NotImplementedError

    def edited_files(self, names: Sequence[str]) -> "list[str]":
        """Those packages' changed configuration files, if removing them would leave no copy."""
        return []

    def install_times(self) -> "dict[str, float]":
        """When each package was installed, or last upgraded."""
        raise NotImplementedError

    def graph(self, with_files: "set[str]") -> "dict[str, Package]":
        raise NotImplementedError

    def refresh(self) -> None:
        """Fetches the repositories' lists, unless the manager does so whenever it needs to."""

    def listed(self, names: Sequence[str]) -> "set[str]":
        """Those that a repository has, whether or not they can be installed."""
        raise NotImplementedError

    def foresee(self, names: Sequence[str]) -> "set[str]":
        """Every package that installing these would add. Refuses what cannot be installed."""
        raise NotImplementedError

    def recover(self, unfinished: Sequence[str]) -> None:
        """Finishes a transaction that was cut off, after it had added these packages."""
        raise NotImplementedError

    def install(self, names: Sequence[str]) -> None:
        raise NotImplementedError

    def remove(self, names: Sequence[str], keep_configuration: "set[str]") -> None:
        raise NotImplementedError


def installing(names: Sequence[str]) -> str:
    return f"Installing {', '.join(names)}"
