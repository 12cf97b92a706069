"""Finds the job's interpreter and starts it."""

import os
import shlex
from typing import Dict, List, Mapping, Optional

from hwcheck.engine.causes import TIMEOUT
from hwcheck.engine.outcome import Fix, Outcome, absent, failed, passed, unknown, warned
from hwcheck.node import Node
from hwcheck.node.proc import interpreter
from hwcheck.proofs.programs import supply
from hwcheck.proofs.programs.contrast import Contrast
from hwcheck.proofs.python import causes, folders, versions
from hwcheck.text import last_line


class Python:
    """The job's interpreter. `about` is what it said of itself, once it has started.

    `env` lacks PYTHONPATH, whose files could run as Python starts, and a PYTHONHOME that was
    found to stop it, so that the faults behind that one show too.
    """

    def __init__(
        self, node: Node, name: str, env: Mapping[str, str], seconds: float, careful: bool = True
    ) -> None:
        self.node = node
        self.careful = careful  # Otherwise it is started only once.
        self.seconds = seconds
        self.name = name
        self.path = ""
        self.is_isolated = False  # As with -I.
        self.is_in_image = False
        self.about: Optional[interpreter.PythonReply] = None
        self.env = dict(env)
        self.pythonpath = pythonpath_of(env)
        self._pythonpath_as_set = self.env.pop("PYTHONPATH", "")

    @property
    def whole_env(self) -> Dict[str, str]:
        """Returns `env` with PYTHONPATH."""
        return dict(self.env, PYTHONPATH=self._pythonpath_as_set) if self.pythonpath else self.env

    def said(self, key: str) -> List[str]:
        return self.about.all(key) if self.about else []

    @property
    def version(self) -> str:
        return "".join(self.said("version"))

    @property
    def series(self) -> str:
        return self.version.rpartition(".")[0]

    @property
    def searches_beside_script(self) -> bool:
        is_safe = self.env.get("PYTHONSAFEPATH") and versions.satisfies(self.version, ">=3.11")
        return not (is_safe or self.is_isolated)

    @property
    def user_site(self) -> str:
        folder = "".join(self.said("user_site"))
        return folder if folder in self.said("path") else ""

    def describe(self, env: Mapping[str, str]) -> interpreter.PythonReply:
        return self.node.probe(
            interpreter.describe_python, self.path, env=env, seconds=self.seconds
        )


def pythonpath_of(env: Mapping[str, str]) -> List[str]:
    text = env.get("PYTHONPATH", "")
    return list(dict.fromkeys(map(os.path.abspath, text.split(":")))) if text else []


def without(env: Dict[str, str], name: str) -> Dict[str, str]:
    return {key: value for key, value in env.items() if key != name}


def judge_start(python: Python) -> Outcome:
    python.path = python.node.which(python.name) or ""
    if not python.path:
        where = "is no program" if "/" in python.name else "is not on PATH"
        return absent(causes.PYTHON_MISSING, f"{python.name} {where}")
    answer = python.describe(python.env)
    if answer.timed_out:
        return unknown(TIMEOUT, f"{python.path} did not start in {python.seconds:g} s")
    if answer.has("version"):
        python.about = answer
    if python.env.get("PYTHONHOME"):
        leak = _judge_home(python, answer)
        if leak:
            return leak
    if python.about is None:
        return _why_broken(python, answer)
    summary = f"{python.path} is Python {python.version}"
    return passed(summary, executable=python.path, version=python.version)


def _why_broken(python: Python, answer: interpreter.PythonReply) -> Outcome:
    def starts(env: Mapping[str, str]) -> bool:
        return python.describe(without(dict(env), "PYTHONPATH")).has("version")

    said = last_line(answer.stderr) or "it did not answer as a Python does"
    summary = f"{python.path} {answer.ending}: {said}"
    if not python.careful:
        return failed(causes.PYTHON_BROKEN, summary)
    node, library = python.node, supply.library_named_in(answer.stderr)
    culprit = Contrast(node, python.env, starts, python.seconds).culprit()
    if culprit:
        return culprit.blamed(summary)
    near = [node.resolved(python.path)]
    fix = supply.for_library(node, python.env, library, near, starts, python.seconds)
    return failed(causes.PYTHON_BROKEN, summary, fix)


def _judge_home(python: Python, answer: interpreter.PythonReply) -> Optional[Outcome]:
    setting = f"PYTHONHOME={python.env['PYTHONHOME']}"
    stopped = failed(causes.PYTHONHOME_LEAKED, f"{python.path} cannot start with {setting}")
    if not python.careful:
        return stopped if python.about is None and "encodings" in answer.stderr else None
    clean_env = without(python.env, "PYTHONHOME")
    clean = python.describe(clean_env)
    if not clean.has("version"):  # A relocated Python needs its PYTHONHOME.
        return None
    if python.about is None:
        python.about, python.env = clean, clean_env
        return stopped
    if folders.is_same(python.node, clean.one("library"), answer.one("library")):
        return None
    return warned(
        causes.PYTHONHOME_LEAKED,
        f"with {setting}, {python.path} uses {answer.one('library')}, "
        f"not its own {clean.one('library')}",
    )


def judge_version(python: Python, wanted: str) -> Outcome:
    if versions.python_satisfies(python.version, wanted):
        return passed(f"Python {python.version} meets {wanted}")
    summary = f"{python.path} is Python {python.version}; the job needs {wanted}"
    for minor in range(20, 5, -1):
        other = python.node.which(f"python3.{minor}")
        if other and versions.python_satisfies(f"3.{minor}.99", wanted):
            fix = f"{causes.PYTHON_VERSION.fix.user} Or run `{other}`, as [python] executable."
            return failed(causes.PYTHON_VERSION, summary, Fix(user=fix))
    return failed(causes.PYTHON_VERSION, summary)


def foreign_entries(python: Python) -> List[str]:
    """Returns the folders of PYTHONPATH that were made for another version of Python."""

    def is_foreign(entry: str) -> bool:
        parts = entry.split("/")
        series = [part[6:] for before, part in zip(parts, parts[1:]) if _is_library(before, part)]
        return bool(series) and series[-1] != python.series and python.node.is_dir(entry)

    return list(filter(is_foreign, python.pythonpath))


def _is_library(parent: str, name: str) -> bool:
    major, _, minor = name.partition(".")
    return parent in ("lib", "lib64") and major in ("python2", "python3") and minor.isdecimal()


def path_fix(python: Python, bad: List[str]) -> Fix:
    rest = ":".join(entry for entry in python.pythonpath if entry not in bad)
    line = f"export PYTHONPATH={shlex.quote(rest)}" if rest else "unset PYTHONPATH"
    return Fix(user=f"Add `{line}` to the job, or unload the module that sets it.")


def judge_pythonpath(python: Python) -> Outcome:
    foreign = foreign_entries(python)
    if not foreign:
        return passed(f"no folder in PYTHONPATH is for another Python than {python.series}")
    summary = f"PYTHONPATH has {', '.join(foreign)}, but the job's Python is {python.series}"
    is_library = any(python.node.exists(f"{entry}/os.py") for entry in foreign)
    judged = failed if is_library else warned
    return judged(causes.PYTHONPATH_LEAKED, summary, path_fix(python, foreign))
