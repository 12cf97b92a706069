"""Adds today's names to names.txt, and takes none away: python -m tests.compatibility.names

Each line is one promise to those who script against hwcheck.
"""

import argparse
import inspect
import json
import re
from pathlib import Path

import yaml

from hwcheck import api, areas, hooks, pytest_plugin, spec
from hwcheck.cli import COMMANDS
from hwcheck.cli.candidates import parser_of
from hwcheck.report import formats
from hwcheck.spec.fields import ListOf, MapOf, OneOf, Table
from tests.support import CHECKOUT, REPORT_SCHEMA, hwcheck

LIST = Path(__file__).with_name("names.txt")
FIRST = Path(__file__).with_name("saved") / "0.1.0"
# Run in the first release's folder, so that a changed exit code shows as a line that has gone.
EXITS = (
    "report reports/ready.json",
    "report reports/not-ready.json",
    "report reports/image.json",
    "report reports/tree.json",
    "report no-such-file",
    "report --format nagios reports/ready.json",
    "report --format nagios reports/not-ready.json",
    "report --format nagios reports/tree.json",
    "report --format nagios no-such-file",
    "diff reports/ready.json reports/ready.json",
    "diff reports/ready.json reports/not-ready.json",
    "audit campaigns/perf",
    "audit campaigns/failed",
    "--no-such-option",
    "run --no-such-option",
    "run -- no-such-program",
    "run -- ./specs/every-key.toml",
)


def commands():
    for name in ("check", *COMMANDS):
        yield f"command {name}"
        for flag, option in parser_of(name).flags.items():
            yield f"option {name} {flag}{'' if option.nargs == 0 else ' VALUE'}"
            if option.nargs == "?":
                yield f"option {name} {flag}"
            if flag.startswith("--") and isinstance(option, argparse._AppendAction):
                yield f"option {name} {flag} repeats"
            yield from (f"option {name} {flag}={choice}" for choice in option.choices or ())
    yield from (f"hook {kind}" for kind in hooks.KINDS)
    yield from (f"extension {end} {name}" for end, name in formats.by_extension().items())


def exit_codes():
    for line in EXITS:
        yield f"exit {hwcheck(*line.split(), cwd=FIRST).returncode} from hwcheck {line}"


def ids():
    yield from (f"area {name}" for name in areas.NAMES)
    yield from (f"check {name}" for name in areas.ALL.check_ids())
    yield from (f"cause {name}" for name in areas.ALL.cause_ids())


def spec_fields():
    """Each table and key by its dotted name."""
    tables = {name: areas.ALL.table(name) for name in areas.NAMES}
    tables.update(when=spec.CONDITIONS, waive=spec.WAIVERS, bounds=spec.BOUNDS)
    return dict(_fields(Table(tables), ""))


def _fields(field, prefix):
    for key, inner in getattr(_item(field), "fields", {}).items():
        yield prefix + key, inner
        yield from _fields(inner, f"{prefix}{key}.")


def _item(field):
    return _item(field.item) if isinstance(field, (ListOf, MapOf)) else field


def spec_keys():
    for name, field in spec_fields().items():
        yield from (f"spec {name} takes {kind.__name__}" for kind in field.types)
        if isinstance(_item(field), OneOf):
            yield from (f"spec {name}={choice}" for choice in _item(field).choices)


def reports():
    for part, shape in {"report": REPORT_SCHEMA, **REPORT_SCHEMA["$defs"]}.items():
        yield from (f"report {part}={word}" for word in shape.get("enum", ()))
        for key, inner in shape.get("properties", {}).items():
            yield f"report {part}.{key}"
            yield from (f"report {part}.{key}={word}" for word in inner.get("enum", ()))
    metrics = api.render(api.load(FIRST / "reports/ready.json"), "prometheus")
    yield from (f"metric {name}" for name in re.findall(r"^# TYPE (\w+)", metrics, re.MULTILINE))


def collection():
    yield from (f"playbook {path.stem}" for path in CHECKOUT.glob("*.yml") if path.stem != "galaxy")
    for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml"):
        yield f"role {path.parents[1].name}"
        entry = yaml.safe_load(path.read_bytes())["argument_specs"]["main"]
        yield from _variables(entry.get("options", {}), "")


def _variables(options, prefix):
    for name, option in options.items():
        yield f"variable {prefix}{name}"
        yield from (f"variable {prefix}{name}={choice}" for choice in option.get("choices", ()))
        yield from _variables(option.get("options", {}), f"{prefix}{name}.")


def python_api():
    for name in api.__all__:
        yield f"api {name}"
        if inspect.isfunction(getattr(api, name)):
            yield from _parameters(name, getattr(api, name))
    old, new = (api.load(FIRST / f"reports/{name}.json") for name in ("ready", "not-ready"))
    documented = set(re.findall(r"`(\w+)[`(]", (CHECKOUT / "docs/api.md").read_text("utf-8")))
    for each in (old, old.nodes[0], old.nodes[0].checks[0], api.diff(old, new)[0]):
        yield from (f"api {type(each).__name__}.{name}" for name in documented & set(dir(each)))
    yield from _parameters("NodeReport.find", old.nodes[0].find)
    flags = re.findall(r'"(--hwcheck[\w-]*)"', inspect.getsource(pytest_plugin.pytest_addoption))
    yield from (f"pytest {flag}" for flag in flags)


def _parameters(name, function):
    """One line each, so that a new optional parameter breaks no promise and a needed one does."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "watcher"]
    needed = 0
    for place, each in enumerate(parameters):
        default = "" if each.default is each.empty else f"={json.dumps(each.default)}"
        where = {each.KEYWORD_ONLY: "keyword", each.VAR_KEYWORD: "keywords"}.get(each.kind, place)
        star = "*" if each.kind is each.VAR_POSITIONAL else ""
        needed += not (default or star or each.kind is each.VAR_KEYWORD)
        yield f"api {name} parameter {where} {star}{each.name}{default}"
    yield f"api {name} needs {needed}"


def today():
    kinds = (commands, exit_codes, ids, spec_keys, reports, collection, python_api)
    return {line for kind in kinds for line in kind()}


def promised():
    return set(LIST.read_text("utf-8").splitlines()) if LIST.exists() else set()


if __name__ == "__main__":
    old = promised()
    names = old | today()
    LIST.write_text("".join(f"{line}\n" for line in sorted(names)), encoding="utf-8")
    print(f"Added {len(names) - len(old)} names; {LIST.name} has {len(names)}.")
