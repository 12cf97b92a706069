"""How words become options and operands. argparse differs between releases; hwcheck must not."""

import re
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck import values
from hwcheck.cli import COMMANDS
from hwcheck.cli.candidates import parser_of
from hwcheck.cli.parser import Arguments, Parser
from hwcheck.errors import InputError

PARSER = Parser("try", "", max_operands=1)
PARSER.add_argument("-f", "--flag", action="store_true")
PARSER.add_argument("-n", "--name", metavar="NAME")
PARSER.add_argument("--wait", metavar="SECONDS", type=values.seconds, action="append")
_WORDS = st.sampled_from(["--flag", "--name", "-n", "--wait", "--wait=2", "--", "-h", "-", "1"])


def parse(name, line):
    return vars(parser_of(name).parse(line.split("|"), Arguments()))


@pytest.mark.parametrize(
    "name, line, expected",
    [
        ("report", "a|-v|b|--format|json|c", {"operands": ["a", "b", "c"], "format": "json"}),
        ("report", "-|-o=a.json|-1.json", {"operands": ["-", "-1.json"]}),
        ("run", "-q|ls|--repeat|2|x", {"operands": ["ls", "x"], "repeat": 2, "quiet": True}),
        ("run", "--|ls|-q|--||-h", {"operands": ["ls", "-q", "--", "", "-h"], "quiet": False}),
        ("run", "git|--|log|--", {"operands": ["git", "log", "--"]}),
        ("run", "-e=cpu/event=1/|-e|a b", {"events": ["cpu/event=1/", "a b"]}),
        ("check", "--slurm-args=-wn2", {"slurm_args": "-wn2"}),
        ("check", "--slurm-args=-p gpu -N2", {"slurm_args": "-p gpu -N2"}),
        ("check", "--engine-args=--help", {"engine_args": "--help"}),
        ("check", "--spec|-1.toml|--spec=-1.toml", {"spec": "-1.toml"}),
        ("check", "--node|-v|--node|a|--node", {"node": [None, "a", None], "verbose": True}),
        ("check", "--user|@a|--user|b", {"user": "b"}),
    ],
)
def test_accepted(name, line, expected):
    parsed = parse(name, line)
    assert {key: parsed[key] for key in expected} == expected


@pytest.mark.parametrize(
    "name, line, message",
    [
        ("check", "--thor", "unknown option '--thor'; did you mean '--thorough'?"),
        ("check", "-only|counters", "unknown option '-only'; did you mean '--only'?"),
        ("run", "ls|-el", "unknown option '-el'"),
        ("check", "--strict=no", "--strict takes no value"),
        ("check", "-v=", "-v takes no value"),
        ("check", "--node|", "--node needs a value"),
        ("check", "--node=--", "--node needs a value"),
        ("check", "--spec|--|a", "--spec needs a value: --spec=FILE"),
        ("check", "-o|-v", "--output needs a value: --output=FILE"),
        ("check", "--slurm-args|--exclusive", "--slurm-args needs a value: --slurm-args=OPTIONS"),
        ("check", "--engine-args|-u 99", "--engine-args needs a value: --engine-args="),
        ("run", "--with|prf", "--with: unknown way 'prf'; did you mean 'perf'?"),
        ("diff", "a|b|--|c", "unexpected 'c'"),
    ],
)
def test_refused(name, line, message):
    with pytest.raises(InputError) as refusal:
        parse(name, line)
    assert message in str(refusal.value)


@pytest.mark.parametrize("name", ["check", *COMMANDS])
def test_help_names_every_option(name):
    text = parser_of(name).format_help()
    assert all(flag in text for flag in parser_of(name).flags)
    assert max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("name", ["check", *COMMANDS])
def test_help_shows_examples_that_parse(name):
    parser = parser_of(name)
    assert parser.examples
    for line in parser.examples.values():
        assert f"\n  {line}\n" in parser.format_help()
        program, *words = shlex.split(re.split(r" [>|]", line)[0])
        command = words.pop(0) if words and words[0] in COMMANDS else "check"
        assert program == "hwcheck" and name in (command, "check")
        parser_of(command).parse(words, Arguments())


@given(st.lists(_WORDS | st.text(max_size=4), max_size=5))
def test_any_words_parse_or_are_refused_cleanly(words):
    try:
        parsed = PARSER.parse(words, Arguments())
    except (InputError, SystemExit) as error:
        assert str(error)
    else:
        assert set(parsed.operands) <= set(words)
        assert not parsed.flag or {"-f", "--flag"} & set(words)


@given(st.text(min_size=1).filter(lambda name: "\0" not in name and name != "--"), st.text())
def test_values_and_operands_arrive_unchanged(name, operand):
    parsed = PARSER.parse([f"--name={name}", "--wait", "1", "--wait=2", "--", operand], Arguments())
    assert vars(parsed) == {"flag": False, "name": name, "wait": [1, 2], "operands": [operand]}
