"""Users' regular expressions, held against grep."""

import re
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwcheck import patterns

CLASSES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"
LINES = [chr(code) for code in range(1, 128) if code != 10]


@pytest.mark.parametrize("form", ["[[:{}:]]", "[^[:{}:]]", "[]_[:{}:][:digit:]-]"])
@pytest.mark.parametrize("name", CLASSES.split())
def test_a_class_matches_what_it_does_in_grep(name, form):
    pattern = form.format(name)
    grep = subprocess.run(
        ["grep", "-aE", pattern],
        input="\n".join(LINES).encode(),
        stdout=subprocess.PIPE,
        env={"LC_ALL": "C", "PATH": "/usr/bin:/bin"},
    )
    ours = patterns.for_text(pattern)
    assert list(filter(ours.search, LINES)) == grep.stdout.decode().split("\n")[:-1]


@given(st.text(max_size=20) | st.sampled_from(["[[:digit:]]", "[:alpha:]"]))
def test_escaped_text_and_what_is_no_class_stay_as_they_are(text):
    for pattern in (re.escape(text), f"[a{re.escape(text)}]", "[:digit:]", r"[\[:digit:]"):
        assert patterns.spelled_out(pattern) == pattern


def test_a_bracket_in_a_set_gives_no_warning(recwarn):
    assert patterns.for_text("a[[]").search("a[")
    assert not recwarn
