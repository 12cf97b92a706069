"""Holds the checks, causes, roles and docs against each other."""

import ast
import re

import pytest
import yaml

from docs import make_reference
from hwcheck import areas
from hwcheck.campaign import catalogue
from tests.support import CHECKOUT, hwcheck

FIXED_CAUSES = {
    "no-pmu",
    "paranoid",
    "seccomp",
    "lsm-denied",
    "counters-busy",
    "counts-nothing",
    "set-too-large",
    "event-unknown",
    "stdlib-shadowed",
    "user-site-shadowing",
    "login-node",
    "unreachable",
}
SOURCE = [
    node
    for path in CHECKOUT.glob("hwcheck/**/*.py")
    for node in ast.walk(ast.parse(path.read_bytes()))
]
ROLE_VARIABLES = {
    name: option
    for path in CHECKOUT.glob("roles/*/meta/argument_specs.yml")
    for entry in yaml.safe_load(path.read_text())["argument_specs"].values()
    for name, option in entry.get("options", {}).items()
}


def test_explain_knows_every_cause_that_is_declared_anywhere():
    calls = [
        node for node in SOURCE if isinstance(node, ast.Call) and ast.unparse(node.func) == "Cause"
    ]
    declared = {call.args[0].value for call in calls if isinstance(call.args[0], ast.Constant)}
    explained = set(re.findall(r"^[a-z0-9-]+", hwcheck("explain").stdout, re.MULTILINE))
    assert FIXED_CAUSES <= declared <= explained


def test_every_cause_has_a_kebab_case_id_a_meaning_and_a_fix():
    for cause in catalogue.CAUSES.values():
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", cause.id)
        assert cause.title and cause.meaning and (cause.fix.user or cause.fix.admin), cause.id


def test_a_check_needs_only_its_own_area_and_those_that_run_first():
    for check in catalogue.CHECKS.values():
        area = check.id.partition(".")[0]
        if area not in areas.NAMES:
            assert not check.needs  # about reaching the node
            continue
        available = areas.ALL.with_needed([area])
        assert available[-1] == area
        assert {need.id.partition(".")[0] for need in check.needs} <= set(available), check.id


def test_every_variable_that_a_fix_names_is_a_roles():
    strings = {
        node.value
        for node in SOURCE
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    named = {
        name for text in strings for name in re.findall(r"\bhwcheck_[a-z]+_[a-z_]*[a-z]\b", text)
    }
    assert "hwcheck_access_level" in named
    assert named - {"hwcheck_last_run_timestamp_seconds"} <= set(ROLE_VARIABLES)  # less a metric


def test_every_value_that_a_fix_suggests_is_one_that_its_role_takes():
    suggested = [
        (key.value, value.value)
        for node in SOURCE
        if isinstance(node, ast.Dict)
        for key, value in zip(node.keys, node.values, strict=True)
        if getattr(key, "value", None) in ROLE_VARIABLES and isinstance(value, ast.Constant)
    ]
    assert ("hwcheck_access_level", "user") in suggested
    for name, value in suggested:
        option = ROLE_VARIABLES[name]
        if isinstance(value, str) and " " in value:
            continue  # A description of the variable, not a value.
        assert value in option.get("choices", [value]), name
        assert option["type"] in (type(value).__name__, "raw"), name


def test_the_roles_page_has_every_variable():
    page = (CHECKOUT / "docs/roles.md").read_text("utf-8")
    assert set(re.findall(r"^\| `(hwcheck_\w+)`", page, re.MULTILINE)) == set(ROLE_VARIABLES)


def test_the_generated_files_are_current():
    for path, text in make_reference.generated().items():
        assert path.read_text("utf-8") == text, make_reference.__doc__


@pytest.mark.parametrize(
    "page",
    [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))],
    ids=lambda path: path.name,
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = (CHECKOUT / "README.md").read_text()
    pages = (str(path.relative_to(CHECKOUT)) for path in CHECKOUT.glob("docs/**/*.md"))
    assert [page for page in pages if page not in readme] == []
