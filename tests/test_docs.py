"""What the manual has its readers type or follow is held against the code."""

import re
import shlex

import pytest

from hwcheck import areas, spec
from hwcheck.cli import COMMANDS
from hwcheck.cli.candidates import parser_of
from hwcheck.cli.parser import Arguments
from hwcheck.spec import toml
from tests.support import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/**/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def calls(page):
    """The words after each `hwcheck` that a shell block runs."""
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = list(lexer)
        if "hwcheck" in words and "pip" not in words:
            rest = [*words[words.index("hwcheck") + 1 :], ";"]
            yield rest[: next(at for at, word in enumerate(rest) if word[0] in ";|&<>")]


@each_page
def test_links_lead_to_headings_that_are_there(page):
    links = re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text("utf-8"))
    assert [
        (to, at) for to, at in links if at not in anchors(page.parent / (to or page.name))
    ] == []


def test_every_command_line_parses():
    lines = [words for page in PAGES for words in calls(page)]
    assert len(lines) > 20
    for words in lines:
        name = words.pop(0) if words and words[0] in COMMANDS else "check"
        parser_of(name).parse(words, Arguments())


def test_every_spec_is_valid():
    specs = [block for page in PAGES for block in blocks(page, "toml")]
    assert len(specs) > 10
    for text in specs:
        spec.validate(toml.parse(text), areas.ALL)
