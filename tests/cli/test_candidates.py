"""What completion offers. tests/install/test_completion.py types it into real shells."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck import areas
from hwcheck.cli import COMMANDS
from hwcheck.cli.candidates import complete, parser_of
from hwcheck.report import formats
from tests.support import hwcheck


def offered(line):
    kind, words = complete(line.split(" "))
    return kind, list(words)


@pytest.mark.parametrize("name", ["check", *COMMANDS])
def test_every_option_of_every_command_is_offered(name):
    flags = [flag for flag in parser_of(name).flags if flag.startswith("--")]
    line = "--" if name == "check" else f"{name} --"
    assert offered(line) == ("nothing", flags)
    assert {"--help", "--version"} <= set(flags)


@pytest.mark.parametrize(
    ("line", "kind", "words"),
    [
        ("", "nothing", list(COMMANDS)),
        ("--only ", "nothing", list(areas.NAMES)),
        ("--only perf,pe", "nothing", ["perf,perfctr", "perf,performance"]),
        ("--only=counters,pa", "nothing", ["--only=counters,papi"]),
        ("--node --format ", "nothing", list(formats.FORMATS)),
        ("--format = ju", "nothing", ["junit"]),
        ("--node --thor", "nothing", ["--thorough"]),
        ("--via s", "nothing", ["ssh", "slurm"]),
        ("--timeout ", "nothing", []),
        ("--sysroot ", "folders", []),
        ("--user ", "users", []),
        ("-o ", "files", []),
        ("plan --format p", "nothing", ["papi", "perf", "perfex"]),
        ("explain parano", "nothing", ["paranoid"]),
        ("explain counters.acc", "nothing", ["counters.access"]),
        ("explain paranoid p", "nothing", []),
        ("hook --user alice pro", "nothing", ["prolog"]),
        ("hook health --drain-for no-pmu,secc", "nothing", ["no-pmu,seccomp"]),
        ("diff old.json ", "files", []),
        ("run --repeat 3 -- ", "programs", []),
        ("run -- ls --", "files", []),
        ("completion z", "nothing", ["zsh"]),
    ],
)
def test_values_and_operands(line, kind, words):
    assert offered(line) == (kind, words)


def test_every_cause_that_explain_lists_is_offered():
    listed = {line.split()[0] for line in hwcheck("explain").stdout.splitlines() if line[0] != " "}
    lines = hwcheck("completion", "--words", "--", "explain", "").stdout.splitlines()
    assert listed <= {line.split("\t")[0] for line in lines}


PIECES = st.sampled_from([*COMMANDS, "--", "-", "=", "--only", "--only=", "-o", "--format", ","])


@given(st.lists(PIECES | st.text(max_size=5), min_size=1, max_size=5))
def test_whatever_is_typed_is_only_ever_extended(words):
    assert all(word.startswith(words[-1]) for word in complete(words)[1])


def test_an_unknown_shell_is_refused():
    result = hwcheck("completion", "csh")
    assert (result.returncode, result.stdout) == (2, "")
    assert "bash|zsh|fish" in result.stderr
