"""Tells from an import's error what is wrong, and gives the fix that fits."""

import re
import shlex
from typing import Optional

from hwcheck.engine.outcome import Fix, Outcome, failed
from hwcheck.node.proc.interpreter import PythonReply
from hwcheck.proofs.programs.causes import LIBRARY_MISMATCH, LIBRARY_MISSING
from hwcheck.proofs.python import causes, folders, venvs
from hwcheck.proofs.python.startup import Python
from hwcheck.text import did_you_mean, last_line, shorten

_MISMATCH_SIGNS = (
    "binary incompatibility",
    "compiled using NumPy",
    "compiled against API version",
    "compiled against ABI version",
    "_ARRAY_API not found",
    "multiarray failed to import",
    "C-extensions failed",
    "undefined symbol",
    "GLIBC",
    "CXXABI",
    "wrong ELF class",
    "Python version mismatch",
)
_PIP_NAMES = {
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "yaml": "PyYAML",
    "PIL": "pillow",
    "cv2": "opencv-python",
    "dateutil": "python-dateutil",
}


def error_of(answer: PythonReply) -> str:
    error = " ".join(answer.one("error").split())
    # numpy wraps the real error in a page of advice.
    error = error.rpartition("error was: ")[2]
    return error or f"Python {answer.ending} {last_line(answer.stderr)}".strip()


def judge(python: Python, target: str, wanted: str, answer: PythonReply) -> Outcome:
    """Returns the failure of an import that did not succeed."""
    module, _, members = target.partition(":")
    statement = f"from {module} import {members}" if members else f"import {module}"
    error = error_of(answer)
    summary = f"{statement} fails: {shorten(error, 300)}"
    missing = answer.one("missing")
    if missing and (f"{module}.".startswith(f"{missing}.") or "." not in missing):
        is_itself = missing == module.partition(".")[0]
        summary += _elsewhere(python, missing) if is_itself else ""
        fix = install(python, missing, wanted if is_itself else "")
        return failed(causes.PACKAGE_MISSING, summary, fix)
    if "cannot open shared object file" in error:
        return failed(LIBRARY_MISSING, summary)
    if re.search(r"version `(?!GLIBC_)[^']+' not found", error):
        return failed(LIBRARY_MISMATCH, summary)
    said = answer.one("error") + answer.stderr
    if "SIGILL" in error or any(sign in said for sign in _MISMATCH_SIGNS):
        return failed(causes.BINARY_MISMATCH, summary, _rebuild(python, module, error, answer))
    if any(re.search(rf"import name '?{name}\b", error) for name in members.split(",") if name):
        fix = Fix(user=f"Install the version of {module} that the script was written for.")
        return failed(causes.PACKAGE_VERSION, summary, fix)
    command = f"{shlex.quote(python.path)} -c '{statement}'"
    return failed(causes.IMPORT_FAILED, summary, Fix(user=f"`{command}` shows the traceback."))


def install(python: Python, module: str, wanted: str) -> Fix:
    """Returns how to install the module for this Python."""
    top = module.partition(".")[0]
    package, path = shlex.quote(_PIP_NAMES.get(top, top) + wanted), shlex.quote(python.path)
    if python.is_in_image:
        return Fix(user=f"Install {package} for {path} in the image's recipe, and build it again.")
    if venvs.own_venv(python):
        return Fix(user=f"Install it: `{path} -m pip install {package}`.")
    prefix = venvs.own_conda_environment(python)
    if prefix:
        return Fix(user=f"Install it: `conda install -p {shlex.quote(prefix)} {package}`.")
    make = f"{path} -m venv --system-site-packages venv && venv/bin/pip install {package}"
    return Fix(
        user=f"Load a module that has it, or install it in a venv: `{make}`, and add "
        "`source venv/bin/activate` to the job."
    )


def _rebuild(python: Python, module: str, error: str, answer: PythonReply) -> Optional[Fix]:
    top = module.partition(".")[0]
    if "SIGILL" in error:
        return Fix(user=f"{top} was built for another CPU: install it on this kind of node.")
    if "version `GLIBC_" in error:
        return Fix(user=f"{top} was built on a newer system: install it on this one.")
    if re.search(r"undefined symbol: _?Py|Python version mismatch", error):
        return Fix(user=f"{top} was built for another Python: install it with {python.path}.")
    numpy = answer.loaded.get("numpy")
    if not numpy or top == "numpy" or "numpy" not in (error + answer.stderr).lower():
        linked = Fix(user=f"Load the modules that {top} was built with, or build it again.")
        return linked if "undefined symbol" in error else None
    installed = folders.distribution_of(python.node, folders.folder_of(numpy), "numpy")
    if installed and installed.version.startswith("2."):
        older = install(python, "numpy", "<2").user
        return Fix(user=f"Upgrade {module} to a build for numpy 2, or go back to numpy 1. {older}")
    return Fix(user=f"Upgrade {module} and numpy together, in one pip command.")


def _elsewhere(python: Python, module: str) -> str:
    """Returns the end of a summary: where the user has the module, or a name that is like it."""
    node, own = python.node, f"{python.env.get('HOME', '')}/.local/lib"
    for name in node.names_in(own):
        if folders.modules_in(node, f"{own}/{name}/site-packages", {module}):
            return f"; it is in {own}/{name}, which this Python {python.series} does not search"
    path = python.pythonpath + python.said("path")
    names = {name for folder in path for name in folders.modules_in(node, folder)} - {module}
    return did_you_mean(module, (name for name in names if abs(len(name) - len(module)) < 2))
