"""Turns names, globs or a query into a tree. Its caller says which fields there are."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Final, NamedTuple

from muster_model.puppetdb.errors import BadQuery
from muster_model.puppetdb.patterns import MAX_PATTERN, searcher

MAX_LENGTH: Final = 4_000_000
MAX_DEPTH: Final = 50
MAX_TESTS: Final = 200
FAMILIES: Final = ("facts.", "trusted.")
ORDERINGS: Final = ("<", "<=", ">", ">=")

_TOKEN: Final = re.compile(
    r"""(?P<space>\s+)
      | (?P<operator>!=|!~|<=|>=|==|[=~<>])
      | (?P<mark>[(),])
      | (?P<string>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
      | (?P<word>(?:[^\s=!~<>(),"'\[\0]|(?<=\.)"[^"\0]*"|\[[^\]\0]*\])+)""",
    re.VERBOSE,
)
PQL: Final = "a query in PQL"
"""The field of a test whose value is such a query."""
_PQL_START: Final = re.compile(r"""[a-z_]+\s*(?:\[[^{}]{0,2000}\]\s*)?(?=\{)|(?=\[\s*"from")""")
_PQL_PART: Final = re.compile(r"""[\[\]{}]|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+\'""", re.DOTALL)


class Token(NamedTuple):
    """One word, string, operator or mark of a query."""

    kind: str
    text: str
    position: int


@dataclass(frozen=True)
class Test:
    """A comparison of one field with a value. `!=` and `!~` are `Not` of the plain test."""

    field: str
    operator: str
    """One of = ~ < <= > >=, or `glob`, or `exists`."""
    value: str
    position: int


@dataclass(frozen=True)
class Name:
    """A bare name. Unlike a test, it must match: a slip in a list of names must not pass unseen."""

    name: str
    position: int


@dataclass(frozen=True)
class Not:
    """The nodes that a query does not match."""

    query: "Query"


@dataclass(frozen=True)
class All:
    """The nodes that match every query."""

    queries: tuple["Query", ...]


@dataclass(frozen=True)
class AnyOf:
    """The nodes that match at least one query."""

    queries: tuple["Query", ...]


Query = Test | Name | Not | All | AnyOf


FieldCheck = Callable[[str, int], None]
"""Refuses a word at a position if it is no field."""


def quoted(text: str) -> str:
    """As a value in a query."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def parse(text: str, check_field: FieldCheck, check_test: Callable[[Test], None] = lambda _: None) -> Query:
    if len(text) > MAX_LENGTH:
        raise BadQuery(f"a target may have at most {MAX_LENGTH:,} characters", MAX_LENGTH)
    return _Parser(_scan(text), check_field, check_test).whole()


def _scan(text: str) -> list[Token]:
    tokens, at = [], 0
    while at < len(text):
        if start := _PQL_START.match(text, at):
            end = _pql_end(text, start.end())
            tokens.append(Token(PQL, text[at:end], at + 1))
            at = end
            continue
        found = _TOKEN.match(text, at)
        if found is None or "\0" in found.group():
            unclosed = text[at] in "\"'["
            raise BadQuery(f"this {text[at]} is never closed" if unclosed else f"unexpected {text[at]!r}", at + 1)
        kind, word = found.lastgroup or "", found.group()
        if kind == "string":
            tokens.append(Token(kind, re.sub(rf"\\([{word[0]}\\])", r"\1", word[1:-1]), at + 1))
        elif kind == "mark" or word.lower() in ("and", "or", "not", "in"):
            tokens.append(Token(word.lower(), word, at + 1))
        elif kind != "space":
            tokens.append(Token(kind, word, at + 1))
        at = found.end()
    return [*tokens, Token("end", "", len(text) + 1)]


def _pql_end(text: str, start: int) -> int:
    """Where the bracket at `start` is closed. If it never is, PQL's own parser is to say so."""
    depth = 0
    for part in _PQL_PART.finditer(text, start):
        depth += (part[0] in ("[", "{")) - (part[0] in ("]", "}"))
        if depth == 0:
            return part.end()
    return len(text)


class _Parser:
    """A recursive descent over a query's tokens."""

    def __init__(self, tokens: list[Token], check_field: FieldCheck, check_test: Callable[[Test], None]) -> None:
        self._tokens = tokens
        self._check_field = check_field
        self._check_test = check_test
        self._at = 0
        self._tests = 0

    def _accept(self, *kinds: str) -> Token | None:
        token = self._tokens[self._at]
        if token.kind not in kinds:
            return None
        self._at += 1
        return token

    def _expect(self, wanted: str, *kinds: str) -> Token:
        token = self._accept(*kinds)
        if token is None:
            found = self._tokens[self._at]
            seen = "the end" if found.kind == "end" else repr(found.text[:40])
            raise BadQuery(f"expected {wanted}, found {seen}", found.position)
        return token

    def whole(self) -> Query:
        query = self._any(0)
        self._expect("`and`, `or`, a comma or an operator", "end")
        return query

    def _any(self, depth: int) -> Query:
        parts = [self._all(depth)]
        while self._accept("or", ","):
            parts.append(self._all(depth))
        return parts[0] if len(parts) == 1 else AnyOf(tuple(parts))

    def _all(self, depth: int) -> Query:
        parts = [self._term(depth)]
        while self._accept("and"):
            parts.append(self._term(depth))
        return parts[0] if len(parts) == 1 else All(tuple(parts))

    def _term(self, depth: int) -> Query:
        token = self._expect("a name, a glob or a test", "not", "(", "word", "string", PQL)
        if depth > MAX_DEPTH:
            raise BadQuery(f"a query may nest at most {MAX_DEPTH} deep", token.position)
        if token.kind == "not":
            return Not(self._term(depth + 1))
        if token.kind == PQL:
            self._check_field(PQL, token.position)
            test = self._test(PQL, "exists", token)
            self._check_test(test)
            return test
        if token.kind == "(":
            inner = self._any(depth + 1)
            self._expect("`)`", ")")
            return inner
        if operator := self._accept("operator"):
            return self._comparison(token, operator.text)
        if self._accept("in"):
            self._expect("`(`", "(")
            choices = [self._comparison(token, "=")]
            while self._accept(","):
                choices.append(self._comparison(token, "="))
            self._expect("a comma or `)`", ")")
            return AnyOf(tuple(choices))
        return self._bare(token)

    def _bare(self, token: Token) -> Query:
        if token.kind == "word" and token.text.startswith(FAMILIES):
            return self._test(token.text, "exists", token)
        if token.kind == "word" and any(mark in token.text for mark in "*?["):
            return self._test("name", "glob", token)
        return Name(token.text.lower(), token.position)

    def _comparison(self, field: Token, operator: str) -> Query:
        self._check_field(field.text, field.position)
        value = self._expect("a value", "word", "string")
        plain = {"==": "=", "!=": "=", "!~": "~"}.get(operator, operator)
        if plain == "=" and value.kind == "word" and any(mark in value.text for mark in "*?"):
            plain = "glob"
        _check_operand(plain, value)
        test = self._test(field.text, plain, value)
        self._check_test(test)
        return Not(test) if operator.startswith("!") else test

    def _test(self, field: str, operator: str, value: Token) -> Test:
        self._tests += 1
        if self._tests > MAX_TESTS:
            raise BadQuery(f"a query may have at most {MAX_TESTS} tests and globs", value.position)
        if len(value.text) > MAX_PATTERN and field != PQL:
            raise BadQuery(f"a value may have at most {MAX_PATTERN} characters", value.position)
        return Test(field, operator, value.text, value.position)


def _check_operand(operator: str, value: Token) -> None:
    if operator == "~":
        searcher(value.text, value.position)
    elif operator in ORDERINGS and not re.fullmatch(r"-?\d+(\.\d+)*", value.text):
        raise BadQuery(f"{operator} needs a number or a version, not {value.text[:40]!r}", value.position)
