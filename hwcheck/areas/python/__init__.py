"""The area `python`: the job's interpreter and its packages, examined from outside."""

import os
import sys
from typing import Any, Iterator, Mapping

from hwcheck.areas.python import checks, mpi
from hwcheck.engine.area import Area, Caller
from hwcheck.engine.context import Context
from hwcheck.engine.outcome import absent, passed
from hwcheck.model import Finding
from hwcheck.node import Node
from hwcheck.proofs.python import causes, versions
from hwcheck.proofs.python.examination import Examination, Needs
from hwcheck.proofs.python.scripts import Script
from hwcheck.proofs.python.startup import Python
from hwcheck.spec.fields import ListOf, Table, Text


def check(context: Context) -> Iterator[Finding]:
    node = context.node
    careful = context.required or context.plan.image or context.plan.thorough
    if not careful:
        path = node.which("python3")
        if path is None:
            yield context.attempt(
                checks.START, lambda: absent(causes.PYTHON_MISSING, "no python3 on PATH")
            )
            return
        if _is_ours_and_undisturbed(node, path):
            summary = f"{path} is Python {sys.version.split()[0]}, and runs hwcheck"
            yield context.attempt(checks.START, lambda: passed(summary))
            return
        # A shell script such as pyenv's takes longer to start than a whole survey may.
        if node.read(path, 2) == "#!":
            return
    table = context.table
    python = Python(
        node, table.get("executable", "python3"), node.env, context.plan.seconds / 4, careful
    )
    python.is_in_image = context.plan.image
    needs = Needs(
        table.get("version", ""),
        list(dict.fromkeys(table.get("imports", []))),
        [Script(path) for path in dict.fromkeys(table.get("scripts", []))],
        # A spec with launches says what the job runs.
        is_all=bool(table.get("scripts") and context.plan.tables.get("launch")),
    )
    examination = Examination(context, python, needs, checks.ALL, context.path)
    yield from examination.findings()
    yield from mpi.findings(context, examination.libraries)


def _is_ours_and_undisturbed(node: Node, path: str) -> bool:
    """Returns whether it is the running interpreter with nothing in its way, so a survey can skip
    it.
    """
    theirs, ours = node.stat(path), node.stat(sys.executable or "")
    if not (theirs and ours and os.path.samestat(theirs, ours)):
        return False
    if any(map(node.env.get, ("PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "VIRTUAL_ENV"))):
        return False
    user_site = "{}/.local/lib/python{}.{}".format(node.env.get("HOME", ""), *sys.version_info)
    entries = (name.partition(".") for name in node.names_in("."))
    here = {name for name, _, end in entries if not end or end.endswith(("py", "pyc", "so"))}
    standard = getattr(sys, "stdlib_module_names", here)  # Before 3.10, any name might be.
    return not node.exists(user_site) and here.isdisjoint(standard)


def _as_asked(tables: Mapping[str, Any], caller: Caller) -> Any:
    """Returns the table, with --python as the default executable."""
    return {**({"executable": caller.python} if caller.python else {}), **tables.get("python", {})}


AREA = Area(
    "python",
    check,
    Table(
        {
            "executable": Text("The interpreter, by name or path; by default python3"),
            "version": Text("A condition such as >=3.7 or >=3.9,<3.13", parse=versions.conditions),
            "imports": ListOf(
                Text(parse=versions.requirement),
                "Modules that must import, each with or without a condition: pandas>=1.5",
            ),
            "scripts": ListOf(
                Text(),
                "The job's scripts. Each must compile, and its imports must work. Files that hide "
                "a module are then looked for beside the scripts, and not in the job's folder",
            ),
        },
        "The job's Python",
    ),
    harmless_keys=("version",),
    bears_on={"version": "version"},
    deeper_if_required=True,
    as_asked=_as_asked,
)
