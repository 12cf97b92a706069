"""Variables: their declarations agree with each other, and bad values are named."""

import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from plugins.action.hwcheck_options import (
    FORMS,
    ROLES,
    check_role,
    declared_options,
    fault,
    misspellings,
    spec_faults,
)

CHECKED = sorted(path.parents[1] for path in ROLES.glob("*/meta/limits.yml"))
each_role = pytest.mark.parametrize("role", CHECKED, ids=lambda role: role.name)


def check(**variables):
    role = ROLES / next(iter(variables)).split("_")[1]
    return check_role(role, variables)


@each_role
def test_defaults_are_those_of_the_argument_spec(role):
    declared = {n: o["default"] for n, o in declared_options(role).items() if "default" in o}
    assert yaml.safe_load((role / "defaults/main.yml").read_text()) == declared
    assert check_role(role, declared)[1] == []


@each_role
def test_limits_are_for_declared_variables(role):
    for name, limit in yaml.safe_load((role / "meta/limits.yml").read_text()).items():
        assert name.split(".")[0] in declared_options(role)
        assert limit.get("form", "line") in FORMS


def test_words_from_a_command_line_get_their_types():
    values, faults = check(
        hwcheck_access_energy="false",
        hwcheck_access_users="alice,bob",
        hwcheck_access_nofile="4096",
        hwcheck_access_nmi_watchdog=None,
    )
    assert faults == []
    assert (values["energy"], values["users"], values["nofile"]) == (False, ["alice", "bob"], 4096)
    assert values["nmi_watchdog"] is None


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("hwcheck_access_level", "root", "user, kernel, system"),
        ("hwcheck_access_energy", "maybe", "not a valid boolean"),
        ("hwcheck_access_nofile", 2_000_000, "between 1024 and 1048576"),
        ("hwcheck_access_memlock", "64M", "KiB"),
        ("hwcheck_access_memlock", True, "KiB"),
        ("hwcheck_access_group", 'x", RUN+="y', "user or group"),
        ("hwcheck_access_users", ["alice", "-r"], "user or group"),
        ("hwcheck_access_modules", ["msr\nother"], "a name"),
        ("hwcheck_papi_source", "archive", "hwcheck_papi_sha256 is needed"),
        ("hwcheck_papi_archive", "/no/such.tar.gz", "file on the controller"),
        ("hwcheck_papi_prefix", "/", "absolute path"),
        ("hwcheck_papi_prefix", "/opt/../usr", "absolute path"),
        ("hwcheck_papi_version", 7.10, "in quotes"),
        ("hwcheck_pcp_collectors", ["*"], "one host"),
        ("hwcheck_quiet_turbo", "fast", '"unchanged"'),
        ("hwcheck_rollout_batch", 0, "1 or more nodes"),
        ("hwcheck_rollout_batch", "101%", "such as 20%"),
        ("hwcheck_rollout_max_failures", -1, "a number of nodes"),
        ("hwcheck_site_env", {"A B": "c"}, "environment variable"),
        ("hwcheck_site_env", {"PATH": "$PATH:/opt/bin"}, "hwcheck_site_path"),
        ("hwcheck_site_env", {"A": "b\nc"}, "one line"),
        ("hwcheck_site_env", {"A": True}, "in quotes"),
        ("hwcheck_site_env", {"A": None}, "in quotes"),
        ("hwcheck_site_work_areas", [{"path": "/w", "mode": 0o1777}], "in quotes"),
        ("hwcheck_site_work_areas", [{"path": "/w", "mod": "0755"}], "mod"),
        ("hwcheck_site_modulefiles", [{"name": "../../etc/x"}], "module's name"),
        ("hwcheck_site_venv_packages", ["numpy"], "hwcheck_site_venv is needed"),
    ],
)
def test_a_bad_value_is_named(name, value, words):
    said = "\n".join(check(**{name: value})[1])
    assert name in said
    assert words in said


def test_an_archive_is_held_against_its_checksum_on_the_controller(tmp_path):
    (tmp_path / "papi.tar.gz").write_text("<html>404</html>")
    _, faults = check(
        hwcheck_papi_archive=str(tmp_path / "papi.tar.gz"), hwcheck_papi_sha256="0" * 64
    )
    assert "it has" in faults[0]


def test_additions_to_the_spec_are_judged_by_the_checker():
    assert list(spec_faults({"counters": {"slots": 4}, "papi": None})) == []
    (said,) = spec_faults({"counters": {"slot": 4}})
    assert "slots" in said
    (said,) = spec_faults({"when": [{"nodes": "gpu*", "commands": [{"run": "true"}]}]})
    assert "would replace" in said


def test_a_misspelt_variable_is_caught_and_the_sites_own_are_not():
    names = ["hwcheck_acess_level", "hwcheck_perfctr_enabled", "hwcheck_rack", "hwcheck_node"]
    assert list(misspellings([*names, "hwcheck_kernel_patchs"])) == [
        "hwcheck_acess_level is no variable of hwcheck's. Did you mean hwcheck_access_level?",
        "hwcheck_kernel_patchs is no variable of hwcheck's. Did you mean hwcheck_kernel_patches?",
    ]


@given(
    st.sampled_from(["account", "word", "module", "variable", "path", "host", "event"]),
    st.data(),
    st.sampled_from(" \t\n\"'`$;&|<>*?\\(){}[]#!%"),
)
def test_forms_that_are_written_unquoted_admit_no_special_character(form, data, special):
    good = data.draw(st.from_regex(re.compile(FORMS[form][0], re.ASCII), fullmatch=True))
    assert fault(good, {"form": form}) is None
    at = data.draw(st.integers(0, len(good)))
    assert fault(good[:at] + special + good[at:], {"form": form})
