"""Checks every role's variables at once, so that a bad one stops the play before any change.

The result holds each role's values in their declared types and without their prefix:
`hwcheck_access_level` becomes `access.level`.
"""

import difflib
import hashlib
import json
import os
import re
import sys
from pathlib import Path
from typing import Any, Iterator

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator  # type: ignore[import-untyped]
from ansible.module_utils.common.yaml import yaml_load  # type: ignore[import-untyped]
from ansible.plugins.action import ActionBase  # type: ignore[import-untyped]

ROLES = Path(__file__).resolve().parents[2] / "roles"

# What argument specs cannot say is in each role's meta/limits.yml, which names these forms.
_PATH = r"(/(?!\.\.?(/|$))[\w.+@=,-]+)+/?"
FORMS = {
    "line": (r"[^\x00-\x1f\x7f]*", "one line of text"),
    "account": (r"[A-Za-z_][\w.@-]{0,63}", "the name of a user or group"),
    "word": (r"\w[\w.+-]*", "a name made of letters, digits and _ . + -"),
    "module": (r"\w[\w.+-]*(/\w[\w.+-]*)*", "a module's name, such as papi/7.1"),
    "variable": (r"[A-Za-z_]\w*", "the name of an environment variable"),
    # Values are not expanded, so "$PATH:/more" would leave every shell without its commands.
    "exported": (
        r"(?!PATH$)[A-Za-z_]\w*",
        "the name of an environment variable other than PATH, which hwcheck_site_path extends",
    ),
    "path": (_PATH, "an absolute path, without spaces or shell characters"),
    "mode": (r"[0-7]{4}", 'four octal digits in quotes, such as "0755"'),
    "sha256": (r"[0-9a-f]{64}", "64 lower-case hexadecimal digits"),
    "memory": (r"[1-9][0-9]{0,14}|unlimited", 'a number of KiB, or "unlimited"'),
    "amount": (r"[0-9]{1,9}|(100|[0-9]{1,2})%", "a number of nodes, or a share such as 5%"),
    "some": (r"[1-9][0-9]{0,8}|(100|[1-9][0-9]?)%", "1 or more nodes, or a share such as 20%"),
    "host": (r"[\w:][\w.:-]*", "one host's name or address"),
    "event": (r"\w[\w.:=-]*", "the name of an event or a metric"),
    "url": (r"[a-z_]+:[^\x00-\x20\x7f]+", "a URL"),
    "operand": (r"[^\x00-\x20\x7f-][^\x00-\x1f\x7f]*", "one line that does not start with -"),
}
SWITCH_WORDS = ("true", "false", "yes", "no", "on", "off", "unchanged")


def leaves(name: str, value: Any, declared: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each single value, under the name that limits.yml uses: `NAME`, `NAME.option`, `NAME.KEY`."""
    if isinstance(value, list):
        for item in value:
            yield from leaves(name, item, declared)
    elif isinstance(value, dict) and "options" in declared:
        for key, item in value.items():
            yield from leaves(f"{name}.{key}", item, declared["options"][key])
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{name}.KEY", key
            yield f"{name}.VALUE", item
    elif value is not None:
        yield name, value


def fault(value: Any, limit: dict[str, Any]) -> str | None:
    """What the value should have been, if it is not."""
    if "range" in limit:
        low, high = limit["range"]
        return None if low <= value <= high else f"between {low} and {high}"
    if limit.get("switch"):
        known = isinstance(value, (str, bool)) and str(value).lower() in SWITCH_WORDS
        return None if known else 'true, false or "unchanged"'
    if "form" in limit and (isinstance(value, (bool, float, dict, list)) or value is None):
        return f"{FORMS[limit['form']][1]} (put it in quotes)"
    if limit.get("form") == "mode" and not isinstance(value, str):
        return FORMS["mode"][1]  # YAML has read 01777 as 1023
    if not isinstance(value, str) and "form" not in limit:
        return None
    pattern, meaning = FORMS[limit.get("form", "line")]
    if not re.fullmatch(pattern, str(value), re.ASCII):
        return meaning
    return None


def file_fault(path: str, digest: str | None) -> str | None:
    if re.match(r"(https?|ftp|file)://", path):
        return None
    if not (os.path.isabs(path) and os.path.isfile(path)):
        return "the absolute path of a file on the controller"
    actual = hashlib.sha256(Path(path).read_bytes()).hexdigest()
    return None if digest in (None, actual) else f"a file with sha256 {digest}; it has {actual}"


def limit_faults(values: dict[str, Any], spec: dict[str, Any], limits: Any) -> Iterator[str]:
    for name, value in values.items():
        for leaf, item in leaves(name, value, spec[name]):
            limit = limits.get(leaf, {})
            wrong = fault(item, limit)
            if not wrong and limit.get("controller_file"):
                wrong = file_fault(item, values.get(limit.get("sha256")))
            if wrong:
                yield f"{name}: {item!r} must be {wrong}"
    for name, limit in limits.items():
        for other, when in limit.get("needed_if", {}).items():
            applies = values[other] if when == "set" else values[other] == when
            if applies and not values[name]:
                yield f"{name} is needed when {other} is {when}"


def check_role(role: Path, given: dict[str, Any]) -> tuple[dict[str, Any], list[str]]:
    spec = declared_options(role)
    result = ArgumentSpecValidator(spec).validate(
        {name: value for name, value in given.items() if value is not None}
    )
    if result.error_messages:
        return {}, list(result.error_messages)
    values = result.validated_parameters
    # YAML reads 7.10 as 7.1, and the validator would make that a string in silence.
    values.update({name: value for name, value in given.items() if isinstance(value, float)})
    limits = yaml_load((role / "meta/limits.yml").read_text()) or {}
    prefix = f"hwcheck_{role.name}_"
    short = {name.removeprefix(prefix): value for name, value in values.items()}
    return short, list(limit_faults(values, spec, limits))


def spec_faults(tables: dict[str, Any]) -> Iterator[str]:
    """What the checker itself has against hwcheck_checker_spec."""
    sys.path.insert(0, str(ROLES.parent))  # where a clone and a Galaxy install have the package
    from hwcheck import areas, spec
    from hwcheck.errors import InputError

    plain = json.loads(json.dumps(tables, default=str))  # without Ansible's subclasses
    try:
        spec.validate(
            {name: {} if table is None else table for name, table in plain.items()}, areas.ALL
        )
    except InputError as error:
        yield f"hwcheck_checker_spec: {error}"
        return
    if any("commands" in override for override in plain.get("when", [])):
        yield (
            "hwcheck_checker_spec: commands under `when` would replace those by which the roles' "
            "promises are checked. Set them for those hosts in the inventory."
        )


def declared_options(role: Path) -> dict[str, Any]:
    specs = yaml_load((role / "meta/argument_specs.yml").read_text())
    return dict(specs["argument_specs"]["main"].get("options", {}))


def misspellings(names: list[str]) -> Iterator[str]:
    """A name that is nearly one of ours would otherwise be ignored in silence."""
    roles = [path.parents[1] for path in ROLES.glob("*/meta/argument_specs.yml")]
    declared = [name for role in roles for name in declared_options(role)]
    for name in sorted(set(names) - set(declared)):
        if name.startswith("hwcheck_"):
            ours = [known.removeprefix("hwcheck_") for known in declared]
            for near in difflib.get_close_matches(name.removeprefix("hwcheck_"), ours, 1, 0.85):
                yield f"{name} is no variable of hwcheck's. Did you mean hwcheck_{near}?"


class ActionModule(ActionBase):  # type: ignore[misc]
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        options, faults = {}, []
        for role in sorted(path.parents[1] for path in ROLES.glob("*/meta/limits.yml")):
            names = list(declared_options(role))
            given = {n: self._templar.template(task_vars[n]) for n in names if n in task_vars}
            options[role.name], role_faults = check_role(role, given)
            # A role that is not in the play has no defaults in scope, and promises nothing.
            # Our own playbooks stand for them all.
            in_play = f"hwcheck_{role.name}_enabled" in given or "_hwcheck_stage" in task_vars
            if "enabled" in options[role.name] and not in_play:
                options[role.name]["enabled"] = False
            faults += role_faults
        faults += misspellings(list(task_vars))
        if options["checker"].get("spec"):
            faults += spec_faults(options["checker"]["spec"])
        if faults:
            return {"failed": True, "msg": "\n".join(faults)}
        return {"changed": False, **options}
