"""Judges what the real loader makes of a program in the job's environment."""

import os
from typing import Dict, List, Mapping, Optional, Tuple

from hwcheck.engine.causes import TIMEOUT
from hwcheck.engine.outcome import Fix, Outcome, failed, passed, unknown, warned
from hwcheck.node import Node
from hwcheck.node.proc import loader
from hwcheck.node.proc.loader import Linkage
from hwcheck.proofs.programs import causes, cpu, supply
from hwcheck.proofs.programs.contrast import LOADER_VARIABLES, Contrast
from hwcheck.text import listed

_NEWER_SYSTEM = Fix(
    user="It was built on a newer system, and no module can replace the C library. Build it again "
    "on this one, or run it in a container."
)


class Libraries:
    """The libraries of one dynamic program. `found` has their paths, once it is judged."""

    def __init__(self, node: Node, program: str, its_loader: str, seconds: float) -> None:
        self._node = node
        self._program = program
        self._loader = its_loader
        self._seconds = seconds
        self.found: Dict[str, str] = {}

    def judge(self) -> Outcome:
        node = self._node
        linkage = self._resolve(node.env)
        if linkage is None:
            summary = f"{self._program} is loaded by {self._loader}, which is not glibc's"
            return unknown(causes.LOADER_UNKNOWN, summary)
        if linkage.timed_out:
            return unknown(TIMEOUT, f"{self._program}'s libraries were not found in time")
        self.found = linkage.libraries
        if linkage.is_whole:
            summary = f"the loader resolves all {len(self.found)} libraries of {self._program}"
            misfit = cpu.library_misfit(node, self.found.values())
            return misfit or passed(summary, libraries=self.found)
        symptom, library = _symptom(linkage, self._program)
        if self._may_never_matter(linkage):
            return warned(causes.LIBRARY_MISMATCH, f"{symptom}; the job ends if that is called")
        contrast = Contrast(node, node.env, self._works, self._seconds)
        # To unload a module supplies nothing.
        culprit = contrast.in_variables(LOADER_VARIABLES) if linkage.missing else contrast.culprit()
        if culprit:
            return culprit.blamed(symptom)
        if any(version.startswith("GLIBC_") for _, version, _ in linkage.versions):
            return failed(causes.LIBRARY_MISMATCH, symptom, _NEWER_SYSTEM)
        cause = causes.LIBRARY_MISSING if linkage.missing else causes.LIBRARY_MISMATCH
        return failed(cause, symptom, self._supply(library, linkage))

    def _resolve(self, env: Mapping[str, str], every_call: bool = True) -> Optional[Linkage]:
        return self._node.probe(
            loader.resolve, self._loader, self._program, every_call, env=env, seconds=self._seconds
        )

    def _works(self, env: Mapping[str, str]) -> bool:
        linkage = self._resolve(env)
        return linkage is not None and linkage.is_whole

    def _may_never_matter(self, linkage: Linkage) -> bool:
        """Returns whether it starts, and only its libraries name functions that nothing defines."""
        own = self._node.resolved(self._program)
        if not linkage._replace(symbols=[]).is_whole or any(x == own for _, x in linkage.symbols):
            return False
        at_start = self._resolve(self._node.env, every_call=False)
        return at_start is not None and at_start.is_whole

    def _supply(self, library: str, before: Linkage) -> Optional[Fix]:
        def helps(env: Mapping[str, str]) -> bool:
            after = self._resolve(env)
            if after is None or after.error or after.versions:
                return False
            # Each of several missing libraries may have a supplier of its own.
            others = set(before.missing) - {library}
            return others.issuperset(after.missing) if after.missing else after.is_whole

        node = self._node
        near = [node.resolved(self._program), *before.libraries.values()]
        return supply.for_library(node, node.env, library, near, helps, self._seconds)


def _symptom(linkage: Linkage, program: str) -> Tuple[str, str]:
    """Returns what is wrong in words, and the library to look for."""
    if linkage.missing:
        by_user: Dict[str, List[str]] = {}
        for name, user in linkage.missing.items():
            by_user.setdefault(user or program, []).append(name)
        needs = [f"{user} needs {listed(names)}" for user, names in by_user.items()]
        return f"{'; '.join(needs[:3])}, which the loader does not find", next(
            iter(linkage.missing)
        )
    if linkage.versions:
        library, _, user = linkage.versions[0]
        versions = [version for each, version, _ in linkage.versions if each == library]
        wanted = listed(list(dict.fromkeys(versions)), 3)
        return f"{user} needs version {wanted}, which {library} lacks", os.path.basename(library)
    if linkage.error:
        return f"{program} cannot be loaded: {linkage.error}", ""
    user = linkage.symbols[0][1]
    symbols = listed([symbol for symbol, each in linkage.symbols if each == user], 3)
    return f"{user} needs the symbol {symbols}, which no library defines", ""
