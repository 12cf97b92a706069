"""How the files and options that decide a build are read."""

import pytest
from ansible.errors import AnsibleActionFail
from hypothesis import given
from hypothesis import strategies as st

from plugins.action.hwcheck_kernel_inputs import (
    from_variables,
    parse_config,
    read_config,
    read_patch,
    render,
)

CLEAN = '# Für uns\nCONFIG_A=y\n\n# CONFIG_B is not set\nCONFIG_C="a = #1"\nCONFIG_D=0x10\n'
OPTIONS = {"CONFIG_A": "y", "CONFIG_B": "n", "CONFIG_C": '"a = #1"', "CONFIG_D": "0x10"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", " \t\n"])
def test_a_fragment_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "f").write_bytes(CLEAN.rstrip().replace("\n", newline).encode(encoding))
    assert read_config(tmp_path / "f") == OPTIONS


@pytest.mark.parametrize("line", ["PERFCTR=y", "CONFIG_A=yes", 'CONFIG_A="open', "\0\0\0"])
def test_a_line_that_kconfig_would_pass_over_is_refused(line):
    with pytest.raises(AnsibleActionFail, match="fragment, line 2"):
        parse_config(f"CONFIG_B=m\n{line}\n", "fragment")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_reads_the_same_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "p").write_bytes(f"--- a/f{newline}+++ b/f{newline}+Jörg".encode(encoding))
    assert read_patch(tmp_path / "p") == "--- a/f\n+++ b/f\n+Jörg\n".encode()


def test_a_patch_keeps_the_bytes_of_the_source(tmp_path):
    (tmp_path / "p").write_bytes(b"--- a/f\n-J\xf6rg\r\n")
    assert read_patch(tmp_path / "p") == b"--- a/f\n-J\xf6rg\r\n"


def test_options_are_taken_as_yaml_gives_them():
    given = {"A": True, "CONFIG_B": False, "C": "a = #1", "D": "0x10", "HZ": 1000}
    assert from_variables(given) == {**OPTIONS, "CONFIG_HZ": "1000"}
    for bad in ({"A B": "y"}, {"A": None}, {"A": ["y"]}):
        with pytest.raises(AnsibleActionFail, match="hwcheck_kernel_options"):
            from_variables(bad)


@given(
    st.dictionaries(
        st.from_regex(r"[A-Z0-9_]{1,8}", fullmatch=True), st.booleans() | st.integers() | st.text()
    )
)
def test_no_value_can_become_another_line(variables):
    options = from_variables(variables)
    assert parse_config(render(options), "") == options
