"""The area `env`: the job's variables, folders and programs."""

from functools import partial
from typing import Any, Dict, Iterator, Mapping

from hwcheck.areas.env import wanted
from hwcheck.engine.area import Area, Caller
from hwcheck.engine.context import Check, Context
from hwcheck.engine.outcome import passed
from hwcheck.errors import InputError
from hwcheck.model import Finding
from hwcheck.proofs.env import hazards
from hwcheck.secrets import HIDDEN, Secrets
from hwcheck.spec.fields import ListOf, MapOf, Table, Text

SET = Check("env.set", "A variable is exported and not empty")
UNSET = Check("env.unset", "A variable is not set")
EQUALS = Check("env.equals", "A variable has a given value")
MATCHES = Check("env.matches", "A variable matches a pattern")
FOLDER = Check("env.folder", "A folder exists and can be entered")
WRITABLE = Check("env.writable", "A file can be written in a folder")
PROGRAM = Check("env.program", "A program is on PATH")


def check(context: Context) -> Iterator[Finding]:
    for key, each_check, judge in (
        ("set", SET, wanted.is_set),
        ("unset", UNSET, wanted.is_unset),
        ("equals", EQUALS, wanted.equals),
        ("matches", MATCHES, wanted.matches),
        ("folders", FOLDER, wanted.is_folder),
        ("writable", WRITABLE, wanted.is_writable),
        ("programs", PROGRAM, wanted.is_program),
    ):
        for subject in dict.fromkeys(context.table.get(key, [])):
            yield context.attempt(each_check, partial(judge, context, subject), subject)
    found = hazards.every(context)
    # A tool's own have been reported with it.
    yield from (each for each in found if not context.found(hazards.HAZARD, each.subject))
    if context.required and not found:
        yield context.attempt(hazards.HAZARD, lambda: passed("no variable is a known hazard"))


def _variable(text: str) -> None:
    if text.startswith("$") or "=" in text or len(text.split()) > 1 or text != text.strip():
        raise ValueError("give just the variable's name, with no $, = or space")


class _Values(MapOf):
    def _validate_content(self, value: Dict[str, Any], where: str) -> None:
        for name in value:
            _VARIABLE.validate(name, f"a key of {where}")
            if not isinstance(value[name], str):
                raise InputError(f"{where}.{name} must be text: put its value in quotes")
        super()._validate_content(value, where)


def _as_asked(tables: Mapping[str, Any], caller: Caller) -> Any:
    """Returns the table without secret values: a weak password could be guessed from its digest."""
    secrets = Secrets(tables, {})

    def hidden(values: Dict[str, str]) -> Dict[str, str]:
        return {name: HIDDEN if secrets.is_secret(name) else values[name] for name in values}

    table = tables.get("env", {})
    return {key: hidden(each) if isinstance(each, dict) else each for key, each in table.items()}


_VARIABLE = Text(parse=_variable)
AREA = Area(
    "env",
    check,
    Table(
        {
            "set": ListOf(_VARIABLE, "Variables that must be exported and not empty"),
            "unset": ListOf(_VARIABLE, "Variables that must not be set"),
            "equals": _Values(Text(may_be_empty=True), "Variables with their exact values"),
            "matches": _Values(Text(), "Variables with patterns (* ? [a-z]) for the whole value"),
            "folders": ListOf(Text(), 'Folders that must exist, such as "$CMS_PATH"'),
            "writable": ListOf(Text(), "Folders in which the job must be able to write"),
            "programs": ListOf(Text(), "Programs that must be on PATH"),
            "secret": ListOf(_VARIABLE, "More variables whose values must never be reported"),
        },
        "The job's variables. Known hazards are flagged even if the table is empty",
    ),
    runs_code=False,
    bears_on={"equals": "equals", "matches": "matches"},
    as_asked=_as_asked,
)
