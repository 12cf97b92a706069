"""Puts paths into the commands that fixes print."""


def quoted(word: str) -> str:
    import shlex

    return shlex.quote(word)
