"""Splits shell text into statements and commands, without running any of it."""

import re
from typing import Dict, Iterator, List, Mapping, Match, NamedTuple, Optional, Set, Tuple

_OPERATOR = re.compile(r"&&|\|\||;;|\|&|\d*(?:&>>?|<<<|<<-?|>>?[&|!]?|<[&>]?)|[;&|()\n]")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)\+?=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)(?::?[-=]([^{}]*))?\})")
_ESCAPING_QUOTE = re.compile(r"\$'(?:\\.|[^'\\])*'", re.DOTALL)
_OPENERS = ("if", "for", "while", "until", "case", "select", "{", "foreach", "switch")
_CLOSERS = ("fi", "done", "esac", "}", "endif", "end", "endsw")
_LEADERS = ("if", "while", "until", "{", "then", "do", "else", "elif", "!", "time")
_TESTS = ("[", "[[", "test", "grep", "type", "which", "hash", "tty", "let")
_JOINERS = ("&&", "||", "|", "|&")
_DEPTH = {"(": 1, ")": -1}
_CLOSING = {"(": ")", "{": "}", '"': '"', "'": "'", "`": "`"}


class Command:
    """One simple command. Its words are as written, with their quotes."""

    def __init__(self) -> None:
        self.assignments: List[Tuple[str, str]] = []
        self.words: List[str] = []
        self.inputs: List[str] = []  # The files after `<`.
        self.outputs: List[str] = []  # The files after `>`, `>>` and `&>`.

    @property
    def name(self) -> str:
        return unquoted(self.words[0]).rpartition("/")[2] if self.words else ""

    @property
    def is_test(self) -> bool:
        """Returns whether its status is an answer, which may be no, and not a failure."""
        asks = {"command": ("-v", "-V"), "module": ("is-loaded", "is-avail")}.get(self.name, ())
        return self.name in _TESTS or any(word in asks for word in self.words[1:2])


class Statement:
    """A line, with the lines that continue it and the rest of any block that it opens."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.text = ""
        self.commands: List[Command] = []
        self.operators: Set[str] = set()
        self.is_block = False
        self.is_function = False
        self.is_complete = True

    @property
    def has_fallback(self) -> bool:
        """Returns whether a command follows `||`, other than `exit` or `return`."""
        return "||" in self.operators and bool(re.search(r"\|\|(?!\s*(exit|return)\b)", self.text))

    @property
    def is_conditional(self) -> bool:
        return self.is_block or self.has_fallback

    def assignments(self) -> Dict[str, str]:
        """Returns the variables that it sets, with their values as written."""
        found: Dict[str, str] = {}
        for command in self.commands:
            found.update(command.assignments)
            if command.name in ("export", "declare", "typeset", "readonly", "local"):
                found.update(filter(None, map(_assignment, command.words[1:])))
            elif command.name == "setenv" and len(command.words) > 2:
                found[command.words[1]] = command.words[2]
        return found


def statements(text: str, csh: bool = False) -> List[Statement]:
    return _Parser(text, csh).parse()


def unquoted(word: str) -> str:
    return re.sub(r"""\\\n|\\(.)|["']""", lambda match: match.group(1) or "", word)


def expanded(word: str, variables: Mapping[str, str]) -> Optional[str]:
    """Returns the word's value, or None if only running something could tell."""

    def value(match: Match[str]) -> str:
        known = variables.get(match.group(1) or match.group(2))
        return known or match.group(3) or ("$" if known is None else "")

    text = _VARIABLE.sub(value, unquoted(word))
    return None if "$" in text or "`" in text or len(text) > 65536 else text


def substitutions(text: str) -> Iterator[str]:
    """Yields the commands inside the outermost $(...), <(...) and `...`, quoted or not."""
    opening = re.compile(r"[$<>]\((?!\()|`")
    match = opening.search(text)
    while match:
        end, depth = match.end(), 1
        while end < len(text) and depth:
            depth += -(text[end] == "`") if match.group() == "`" else _DEPTH.get(text[end], 0)
            end += 1
        yield text[match.end() : end - (depth == 0)]
        match = opening.search(text, end)


def _assignment(word: str) -> Optional[Tuple[str, str]]:
    match = _ASSIGNMENT.fullmatch(word)
    return (match.group(1), match.group(2)) if match else None


class Token(NamedTuple):
    """A word or an operator. A line's end takes in the here-documents that follow it."""

    text: str
    is_operator: bool
    start: int
    end: int


class Tokenizer:
    def __init__(self, text: str, csh: bool) -> None:
        self._text = text + "\n"
        self._csh = csh
        self._start = self._at = self._end = 0
        self._here_documents: List[str] = []

    def next(self) -> Token:
        """Returns the next token, which at the text's end is an empty operator."""
        text, is_operator = next(self._tokens(), ("", True))
        return Token(text, is_operator, self._start if text else self._at, self._at)

    def await_document(self, delimiter: str) -> None:
        self._here_documents.append(unquoted(delimiter))

    def _tokens(self) -> Iterator[Tuple[str, bool]]:
        text = self._text
        while self._at < len(text):
            start = self._start = self._at
            operator = _OPERATOR.match(text, start)
            if text[start] in " \t" or text.startswith("\\\n", start):
                self._at += 1 if text[start] in " \t" else 2
            elif text[start] == "#":
                self._at = text.index("\n", start)
            elif self._csh and text[start] == "(":
                line = text[start : text.index("\n", start)]
                self._at = self._end = start + _end_of_parentheses(line)
                yield text[start : self._at], False
            elif operator and not text.startswith(("<(", ">("), start):
                self._at = operator.end()
                if operator.group() == "\n":
                    self._skip_here_documents()
                else:
                    self._end = self._at
                yield operator.group(), True
            else:
                self._at = self._end = self._end_of_word(start)
                yield text[start : self._at], False

    def _skip_here_documents(self) -> None:
        while self._here_documents and self._at < len(self._text):
            end = self._text.index("\n", self._at)
            if self._text[self._at : end].strip() == self._here_documents[0]:
                self._here_documents.pop(0)
            self._end, self._at = end, end + 1

    def _end_of_word(self, at: int) -> int:
        text, start = self._text, at
        awaited: List[str] = []
        while at < len(text):
            char, inner = text[at], awaited[-1] if awaited else ""
            before = text[at - 1] if at > start else " "
            escaping = char == "$" and inner != '"' and _ESCAPING_QUOTE.match(text, at)
            if char == inner:
                awaited.pop()
            elif inner == "'":
                pass
            elif char == "\\":
                at += 1
            elif escaping:
                at = escaping.end() - 1
            elif char == "#" and inner == ")" and before.isspace():
                at = text.index("\n", at)
            elif _opens_quoting(char, before, inner):
                awaited.append(_CLOSING[char])
            elif not awaited and at > start and char in " \t\n;&|()<>":
                break
            at += 1
        return min(at, len(text))


class _Parser(Tokenizer):
    _after_keyword = False
    _if_line_end, _if_line_opens = -1, False

    def parse(self) -> List[Statement]:
        found = []
        line = 1
        while self._at < len(self._text):
            start = self._at
            statement = self._statement(line)
            statement.text = self._text[start : self._end].strip()
            line += self._text.count("\n", start, self._at)
            if statement.commands or statement.is_block or not statement.is_complete:
                found.append(statement)
        return found

    def _statement(self, line: int) -> Statement:
        statement, command = Statement(line), Command()
        self._end, self._depth, self._cases, self._awaits_body = self._at, 0, 0, False
        previous, start = "", self._at
        for token, is_operator in self._tokens():
            if not is_operator:
                self._word(token, previous, command, statement)
            elif not _is_redirection(token):
                self._operator(token, previous, command, statement)
                statement.commands += [command] if command.words or command.assignments else []
                command = Command()
                if token == "\n" and previous in _JOINERS:
                    continue
                if token == "\n" and self._depth <= 0 and not self._awaits_body:
                    return statement
            previous = token if is_operator else ""
            self._after_keyword = token in ("if", "while")
        statement.is_complete = self._end == start
        return statement

    def _word(self, word: str, previous: str, command: Command, statement: Statement) -> None:
        if _is_redirection(previous):
            if previous.lstrip("0123456789") in ("<<", "<<-"):
                self.await_document(word)
            elif previous.lstrip("0123456789") == "<":
                command.inputs.append(word)
            elif ">" in previous and not (
                previous.endswith("&") and word.strip("-0123456789") == ""
            ):
                command.outputs.append(word)
            return
        if command.words and not (word == "{" and command.words[0] == "function"):
            command.words.append(word)
            return
        pair = _assignment(word)
        if pair:
            command.assignments.append(pair)
        elif word.startswith("(") and self._after_keyword:  # A condition of csh.
            statement.is_block = True
        else:
            self._first_word(word, command, statement)

    def _first_word(self, word: str, command: Command, statement: Statement) -> None:
        if word == "function":
            statement.is_function = self._awaits_body = True
        elif word in _OPENERS and self._opens(word):
            statement.is_block, self._awaits_body = True, False
            self._depth += 1
            self._cases += word == "case"
        elif word in _CLOSERS:
            self._depth -= 1
            self._cases -= word == "esac"
        if word in _LEADERS or word in _CLOSERS:
            del command.words[:]
        else:
            command.words.append(word)

    def _opens(self, word: str) -> bool:
        if not self._csh:
            return word not in ("foreach", "switch")
        return self._if_opens() if word == "if" else word in ("foreach", "switch", "while")

    def _if_opens(self) -> bool:
        """In csh the line decides. It is split once, however many `if`s it has."""
        if self._at > self._if_line_end:
            start, end = self._text.rfind("\n", 0, self._at), self._text.find("\n", self._at)
            line = self._text[start + 1 : end].partition(" #")[0].split()
            self._if_line_end = end
            self._if_line_opens = line[:1] != ["else"] and line[-1].endswith("then")
        return self._if_line_opens

    def _operator(self, token: str, previous: str, command: Command, statement: Statement) -> None:
        statement.operators.add(token)
        if token == ")" and previous == "(" and statement.commands:
            statement.commands.pop()  # That was the function's name.
            statement.is_function = self._awaits_body = True
            self._depth -= 0 if self._cases else 1
        elif self._cases:
            if token == ")":  # That was a pattern.
                del command.words[:]
        elif token in ("(", ")"):
            statement.is_block, self._awaits_body = True, False
            self._depth += 1 if token == "(" else -1


def _is_redirection(operator: str) -> bool:
    return "<" in operator or ">" in operator


def _end_of_parentheses(line: str) -> int:
    depth = 0
    for at, char in enumerate(line, 1):
        depth += _DEPTH.get(char, 0)
        if depth == 0:
            return at
    return len(line)


def _opens_quoting(char: str, before: str, inner: str) -> bool:
    if char in "({" and before == "$":
        return True
    if inner == '"':
        return char == "`"
    return char in "\"'`" or (char == "(" and (before in "=<>" or inner == ")"))
