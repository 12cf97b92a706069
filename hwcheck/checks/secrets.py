"""Keeps the values of secrets out of findings. Every area's findings pass through here."""

from hwcheck import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping, Sequence
    from typing import Any

    from hwcheck.model import Finding

HIDDEN = "[hidden]"

_ENDINGS = ("TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "SSHPASS")
_WORDS = ("KEY", "PASS", "PWD", "JWT", "AUTH", "COOKIE", "CREDENTIAL", "CREDENTIALS")
# Such a variable says where a secret is or how it is used, and a report may need to name it.
_NOT_THE_SECRET = ("FILE", "PATH", "DIR", "SOCK", "HOME", "URL", "TYPE", "METHOD", "USER", "NAME")
_HINTS = ("token", "secret", "pass", "key", "pwd", "jwt", "auth", "cookie", "credential")
_PLAIN_WORDS = ("true", "false", "none", "null", "auto")
# A shorter value is hidden only where it is assigned, and up to _LONG only as a whole word.
_SHORTEST, _LONG = 4, 8

_VALUE = r"""("[^"]*"?|'[^']*'?|[^\s"'`;&|]+)"""
_ASSIGNMENT = r"(?<![\w-])(?:([\w-]+)=|setenv\s+(\w+)\s+|--([\w-]+)\s+(?!-))"
_CREDENTIALS = (
    r"://[^\s/:@]*:([^\s/]+)@",
    r"(?i)authorization: *(?:bearer|basic|token) +([^\s\"'`]+)",
)


class Secrets:
    """Knows secrets by their variables' names, and by how the spec's text passes them."""

    def __init__(self, tables: "Mapping[str, Any]", env: "Mapping[str, str]") -> None:
        self._values: "set[str]" = set()
        table = tables.get("env", {})
        self._names = table.get("secret", [])
        for variables in (env, table.get("equals", {}), table.get("matches", {})):
            self.learn(variables)
        _with_texts(dict(tables), self._learn_from)

    def is_secret(self, name: str) -> bool:
        words = name.upper().replace("-", "_").split("_")
        if name in self._names:
            return True
        if name.upper() == "PWD" or words[-1] in _NOT_THE_SECRET:
            return False
        return any(word in _WORDS or word.endswith(_ENDINGS) for word in words)

    def learn(self, env: "Mapping[str, str]") -> None:
        for name, value in env.items():
            if self.is_secret(name):
                self._add(value)
            elif "://" in value and "@" in value:
                self._learn_from(value)

    def hide_in(self, findings: "Sequence[Finding]") -> None:
        """The last step before a report: it changes subjects, which other findings refer to."""
        taken = set()
        for finding in findings:
            for field in ("subject", "summary", "fix", "evidence", "waived"):
                if getattr(finding, field):
                    setattr(finding, field, _with_texts(getattr(finding, field), self.hide))
            while finding.key in taken and HIDDEN in (finding.subject or ""):
                finding.subject = f"{finding.subject}'"
            taken.add(finding.key)

    def hide(self, text: str) -> str:
        for value in sorted(self._values, key=len, reverse=True):
            if value[:_SHORTEST] in text:
                text = _without(value, text)
        for start, end in sorted(self._spans(text), reverse=True):
            text = text[:start] + HIDDEN + text[end:]
        return text

    def reveals(self, text: str) -> bool:
        return self.hide(text) != text

    def _add(self, value: str) -> None:
        # Output is quoted line by line, so each line of a key counts.
        for part in (value, *value.splitlines()):
            if len(part.strip()) >= _SHORTEST and part.lower() not in _PLAIN_WORDS:
                self._values.add(part.strip())

    def _learn_from(self, text: str) -> str:
        for start, end in self._spans(text):
            self._add(text[start:end].strip("\"'"))
        return text

    def _may_give_one(self, text: str) -> bool:
        """Spares most reports the import of `re`, which takes as long as Python's start."""
        if "://" in text and any("@" in word.partition("://")[2] for word in text.split()):
            return True
        lower = text.lower()
        if "authorization:" in lower:
            return True
        if not ("=" in text or "--" in text or "setenv" in text):
            return False
        hinted = any(hint.lower() in lower for hint in (*_HINTS, *self._names))
        return hinted and any(map(self.is_secret, _names_given_values(text)))

    def _spans(self, text: str) -> "Iterator[tuple[int, int]]":
        """Where the text itself gives a secret: NAME=value, --password value, a URL or header."""
        if not self._may_give_one(text):
            return
        import re

        given = (match.span(1) for form in _CREDENTIALS for match in re.finditer(form, text))
        reached = 0
        for start, end in sorted([*self._assigned(text), *given]):
            # A reference such as $TOKEN or $(cat file) gives nothing away.
            if start >= reached and text[start:end].lstrip('"')[:1] not in ("$", "`", ""):
                reached = end
                yield start, end

    def _assigned(self, text: str) -> "Iterator[tuple[int, int]]":
        import re

        reached = 0
        for name in re.finditer(_ASSIGNMENT, text):
            if name.end() < reached or not self.is_secret("".join(name.groups(""))):
                continue
            # A reference may hold a further assignment, as in KEY="$(get --token abc)".
            is_reference = text.startswith(("$", '"$'), name.end())
            value = None if is_reference else re.compile(_VALUE).match(text, name.end())
            if value:
                reached = value.end()
                yield value.span()


def _names_given_values(text: str) -> "Iterator[str]":
    """Every name that _ASSIGNMENT can find, and few others."""
    words = "".join(c if c.isalnum() or c in "_-" else f" {c} " for c in text).split()
    for before, word, after in zip(["", *words], words, words[1:]):
        if after == "=" or before == "setenv":
            yield word
        if word.startswith("--"):
            yield word[2:]


def _without_word(word: str, text: str) -> str:
    pieces, done, start = [], 0, text.find(word)
    while start >= 0:
        end = start + len(word)
        if not (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
            pieces.append(text[done:start])
            done = end
        start = text.find(word, max(start + 1, done))
    return HIDDEN.join([*pieces, text[done:]])


def _without(value: str, text: str) -> str:
    text = _without_word(value, text) if len(value) < _LONG else text.replace(value, HIDDEN)
    # Long text has been cut short, perhaps in the middle of the value.
    pieces = text.split("...")
    for number, piece in enumerate(pieces[:-1]):
        start = piece.find(value[:_SHORTEST], max(len(piece) - len(value), 0))
        while start >= 0 and not value.startswith(piece[start:]):
            start = piece.find(value[:_SHORTEST], start + 1)
        if start >= 0:
            pieces[number] = piece[:start] + HIDDEN
    return "...".join(pieces)


def _with_texts(value: "Any", change: "Callable[[str], str]") -> "Any":
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: _with_texts(item, change) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_with_texts(item, change) for item in value]
    return value
