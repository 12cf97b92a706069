"""The project as somebody else receives it, and the README as they read it."""

import re
import shutil

from tests.lab.cache import need_programs
from tests.lab.debian import run_step
from tests.support import CHECKOUT

README = (CHECKOUT / "README.md").read_text("utf-8")


def readme_blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", README, re.MULTILINE | re.DOTALL)


def in_readme(command):
    """The command, provided that the README gives it to the letter."""
    lines = [line.partition("  #")[0].strip() for line in "".join(readme_blocks("sh")).splitlines()]
    assert command in lines or f"`{command}`" in README
    return command


def published(folder):
    """A git repository of the checkout's files as they are now, committed or not."""
    need_programs("git")
    shutil.copytree(CHECKOUT, folder, ignore=shutil.ignore_patterns(".git", ".*_cache", "*.pyc"))
    author = ["-c", "user.name=The hwcheck authors", "-c", "user.email=none"]
    for words in (["init"], ["add", "."], ["commit", "--message=All"], ["clean", "-dfX"]):
        run_step(["git", *author, *words], cwd=folder)
    return folder
