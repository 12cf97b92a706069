"""Asks the module system what it has, and so explains why a module is not loaded."""

import os
import time
from difflib import get_close_matches
from typing import Dict, List, Mapping, Optional, Tuple

from hwcheck.engine.causes import TIMEOUT
from hwcheck.engine.job.modules import causes, messages, names
from hwcheck.engine.outcome import Fix, Outcome, failed, unknown
from hwcheck.node import Node
from hwcheck.node.files import trust
from hwcheck.node.proc import programs
from hwcheck.node.proc.accounts import Account
from hwcheck.shell import shell_text
from hwcheck.text import listed

# Reading every modulefile of a large site takes minutes, too long to wait for over a typo.
_SECONDS_WITHOUT_CACHE = 10
_PLAIN_OUTPUT = {
    "LMOD_REDIRECT": "no",
    "LMOD_COLORIZE": "no",
    "LMOD_LANG": "en",
    "LANG": "C.UTF-8",  # Lmod 8.6 goes by this alone
    "MODULES_COLOR": "never",
}


class Catalogue:
    """The module system of one environment, asked as `account` and for `seconds` in all."""

    def __init__(
        self,
        node: Node,
        env: Mapping[str, str],
        seconds: float,
        account: Optional[Account] = None,
    ) -> None:
        self._node = node
        self._env = env
        self._account = account
        self._deadline = time.monotonic() + seconds
        self._answers: Dict[Tuple[str, ...], programs.Completed] = {}
        self.is_lmod = bool(env.get("LMOD_CMD"))
        self.name = "Lmod" if self.is_lmod else "Environment Modules"
        self.program = env.get("LMOD_CMD") or env.get("MODULES_CMD") or self._old_modulecmd()

    def _old_modulecmd(self) -> Optional[str]:
        home = self._env.get("MODULESHOME")
        if not home:
            return None
        places = [os.path.join(home, "bin/modulecmd"), *programs.candidates("modulecmd", self._env)]
        return next((path for path in places if self._node.allows(path, os.X_OK)), None)

    def ask(self, *words: str, most_seconds: float = 86400) -> programs.Completed:
        if words not in self._answers:
            trust.require_trusted_variables(self._env, () if self._account else trust.MODULES)
            self._answers[words] = self._node.probe(
                programs.run,
                [self.program or "modulecmd", "sh", *words],
                env={**self._env, **_PLAIN_OUTPUT},
                seconds=min(self._deadline - time.monotonic(), most_seconds),
                account=self._account,
            )
        return self._answers[words]

    def available(self) -> Dict[str, str]:
        return messages.listing(self.ask("-t", "avail").stderr)

    def environment_after(self, verb: str, module: str) -> Optional[Dict[str, str]]:
        """Returns the variables as `module load` or `unload` would leave them; None if it fails.

        The module system's answer is read, not run, since it may hold any command.
        """
        env = dict(self._env)
        for statement in shell_text.statements(self.ask(verb, module).stdout):
            for command in [] if statement.is_function else statement.commands:
                if command.name == "unset":
                    env = {name: env[name] for name in env if name not in command.words[1:]}
                env.update((name, shell_text.unquoted(word)) for name, word in command.assignments)
        return env if names.loaded(env) != names.loaded(self._env) else None

    def find_loaded(self, wanted: str) -> Optional[str]:
        found = names.find(self._env, wanted)
        if found or not self.is_lmod or not names.loaded(self._env):
            return found
        # Lmod keeps no record of the alias that a module was loaded by.
        return names.find(self._env, self.available().get(wanted, wanted))

    def explain(self, wanted: str, available: Optional[Outcome] = None) -> Outcome:
        """Returns why the module is not loaded, or `available` if nothing stands in its way."""
        if not self.program:
            return failed(causes.NO_MODULE_SYSTEM, f"{wanted} is not loaded: no module system")
        here = self.available()
        if self.ask("-t", "avail").timed_out:
            if available and not available.cause:  # It was not meant to be loaded.
                return unknown(TIMEOUT, f"{self.name} did not say in time whether {wanted} exists")
            return failed(
                causes.MODULE_NOT_LOADED,
                f"{wanted} is not loaded, and {self.name} did not say in time whether it exists",
            )
        if names.matching(here, wanted):
            fix = Fix(user=f"Add `module load {wanted}` to [job] setup and to the job script.")
            summary = f"{wanted} is available but not loaded"
            return available or failed(causes.MODULE_NOT_LOADED, summary, fix)
        if not self.is_lmod:
            return _unknown(wanted, list(here))
        anywhere = list(messages.listing(self.ask("-t", "spider").stderr))
        deeper = names.matching(anywhere, wanted)
        if deeper:
            return self._deeper(wanted, deeper[-1])
        afresh = self.ask("--ignore_cache", "-t", "spider", most_seconds=_SECONDS_WITHOUT_CACHE)
        if names.matching(messages.listing(afresh.stderr), wanted):
            summary = f"Lmod finds {wanted} only with --ignore_cache"
            return failed(causes.MODULE_CACHE_STALE, summary)
        return _unknown(wanted, [*here, *anywhere])

    def _deeper(self, wanted: str, module: str) -> Outcome:
        ways = messages.ways_to_load(self.ask("spider", module).stderr)
        summary = f"{wanted} becomes available only after {' or '.join(ways[:3]) or 'another'}"
        fix = Fix(user=f"Run `module load {ways[-1]}` before loading {wanted}.") if ways else None
        return failed(causes.MODULE_NEEDS_ANOTHER, summary, fix)


def _unknown(wanted: str, modules: List[str]) -> Outcome:
    near = near_names(wanted, modules)
    summary = f"there is no module {wanted}"
    if not near:
        return failed(causes.MODULE_UNKNOWN, summary)
    # Only Lmod can see into a hierarchy, but Cray's names give it away.
    if names.matching(modules, f"{wanted}-base"):
        fix = Fix(user=f"Run `module load {wanted}-base` before loading {wanted}.")
        return failed(causes.MODULE_NEEDS_ANOTHER, f"{summary}, but {wanted}-base may add it", fix)
    fix = Fix(user=f"Use `module load {near[0]}`, if that is the one you meant.")
    return failed(causes.MODULE_UNKNOWN, f"{summary}; nearest: {listed(near, 4)}", fix, near=near)


def near_names(wanted: str, modules: List[str]) -> List[str]:
    """Returns other versions of it, or else names that are spelt like it or contain it."""
    stem, _, version = wanted.partition("/")
    versions = list(dict.fromkeys(names.matching(modules, stem)))
    if versions:
        return get_close_matches(wanted, versions, n=8, cutoff=0)
    stems = {module.partition("/")[0].lower(): module.partition("/")[0] for module in modules}
    near = get_close_matches(stem.lower()[:200], list(stems), n=4, cutoff=0.7)
    near += [name for name in stems if len(stem) > 2 and stem.lower() in name]
    spelt = [stems[name] for name in dict.fromkeys(near)][:8]
    return [f"{name}/{version}" if f"{name}/{version}" in modules else name for name in spelt]
