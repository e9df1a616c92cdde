"""Parses statements and operators, by recursive descent and precedence climbing.

`Parser.expression` parses the first operand with the function that `_PRIMARIES` has for its token. It then takes
operators for as long as `_BINDING` says that they bind more tightly than the caller's. `Parser.assignment` adds the
looser forms: resource bodies, arrows and `=`. A call without parentheses, such as `include a, b`, is parsed as a word
and a list, which `Parser.statements` then joins. The constructs themselves are in the modules beside this one, and
`Rules` checks each node as it is built.
"""

from collections.abc import Callable
from typing import Final

from muster_language.errors import Source
from muster_language.syntax import calls, conditionals, definitions, literals, nodes, resources
from muster_language.syntax.cursor import Cursor
from muster_language.syntax.limits import MAX_CHAIN, MAX_DEPTH, TOO_DEEP, TOO_LONG
from muster_language.syntax.nodes import Node
from muster_language.syntax.tokens import Token
from muster_language.syntax.validation import Rules

_UNARY: Final = 10
_POSTFIX: Final = 11
_BINDING: Final = {
    "or": 1,
    "and": 2,
    "?": 3,
    **dict.fromkeys(("<", "<=", ">", ">="), 4),
    **dict.fromkeys(("==", "!="), 5),
    **dict.fromkeys(("<<", ">>"), 6),
    **dict.fromkeys(("+", "-"), 7),
    **dict.fromkeys(("*", "/", "%"), 8),
    **dict.fromkeys(("=~", "!~"), 9),
    "in": _UNARY,
    **dict.fromkeys(("[", ".", "(", "<|", "<<|"), _POSTFIX),
}
_ARROWS: Final = frozenset({"->", "~>", "<-", "<~"})
_ASSIGNMENTS: Final = frozenset({"=", "+=", "-="})
_BEYOND_EXPRESSION: Final = _ARROWS | _ASSIGNMENTS | {"{"}
_OPENS_RESOURCE: Final = frozenset({"@", "@@", "class"})


class Parser(Cursor):
    """The state of one file's parse, with the rules for statements and expressions."""

    def __init__(self, source: Source, tokens: list[Token]) -> None:
        super().__init__(source, tokens)
        self.rules = Rules(source)
        self.definitions: list[nodes.Definition] = []
        self.namespace = ""
        self.depth = 0

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(TOO_DEEP)

    def block(self) -> nodes.Sequence:
        return self.statements("}", self.expect("{")[2])

    def statements(self, closer: str, start: int) -> nodes.Sequence:
        """Parses up to and including `closer`."""
        statements: list[Node] = []
        stray_comma = None
        while self.kind != closer:
            if self.kind == "END":
                raise self.unexpected(f"'}}' to close the block opened on line {self.rules.line(start)}")
            if statements:
                self.skip(";")
            listed = [self.assignment()]
            comma = self.tokens[self.at]
            while self.skip(","):
                listed.append(self.assignment())
            if statements and (call := calls.statement_call(self, statements[-1], listed)):
                statements[-1] = call
            else:
                statements += listed
                stray_comma = stray_comma or (comma if len(listed) > 1 else None)
        if stray_comma:
            hint = "If these are a function's arguments, put them in parentheses."
            raise self.error("Syntax error: a comma can't separate statements", stray_comma, hint)
        self.rules.statements(statements)
        return nodes.Sequence(start, self.take()[3], statements)

    def assignment(self) -> Node:
        """Parses the loosest form: an expression, a resource, a chain of arrows or an assignment."""
        if self.kind in _OPENS_RESOURCE:
            left = resources.resource(self)
        else:
            left = self.expression()
            if self.kind not in _BEYOND_EXPRESSION:
                return left
            left = resources.with_bodies(self, left)
        links = 0
        while self.kind in _ARROWS:
            links += 1
            if links > MAX_CHAIN:
                raise self.error(TOO_LONG)
            arrow, _, start, end = self.take()
            left = nodes.Relationship(start, end, arrow, left, resources.resource(self))
        if self.kind not in _ASSIGNMENTS:
            return left
        operator, _, start, end = self.take()
        self.descend()
        assignment = nodes.Assignment(start, end, left, self.assignment())
        self.depth -= 1
        self.rules.assignment(assignment, operator)
        return assignment

    def expression(self, binding: int = 0) -> Node:
        """Parses an expression whose operators all bind more tightly than `binding`."""
        primary = _PRIMARIES.get(self.kind)
        if primary is None:
            raise self.unexpected("a value")
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise self.error(TOO_DEEP)
        left = primary(self)
        links = 0
        while (strength := _BINDING.get(self.kind, 0)) > binding:
            links += 1
            if links > MAX_CHAIN:
                raise self.error(TOO_LONG)
            if suffix := _SUFFIXES.get(self.kind):
                left = suffix(self, left)
            else:
                operator, _, start, end = self.take()
                left = nodes.Binary(start, end, operator, self.rules.value(left), self.value(strength))
        self.depth -= 1
        return left

    def value(self, binding: int = 0) -> Node:
        """Parses an expression that must have a value."""
        return self.rules.value(self.expression(binding))


def _unary(parser: Parser) -> Node:
    operator, _, start, end = parser.take()
    return nodes.Unary(start, end, operator, parser.value(_UNARY))


def _group(parser: Parser) -> Node:
    start = parser.take()[2]
    inner = parser.rules.value(parser.assignment())
    parser.expect(")")
    parser.rules.grouped[inner] = start
    return inner


def _text(parser: Parser) -> Node:
    _, text, start, end = parser.take()
    return nodes.Render(start, end, nodes.Literal(start, end, text))


def _render(parser: Parser) -> Node:
    start = parser.take()[2]
    value = parser.block() if parser.kind == "{" and not literals.hash_follows(parser) else parser.value()
    return nodes.Render(start, parser.expect("RENDERED", "'%>'")[3], value)


def _type_keyword(parser: Parser) -> Node:
    if parser.following() != "(":
        return definitions.type_alias(parser)
    return literals.word(parser)


_PRIMARIES: Final[dict[str, Callable[[Parser], Node]]] = {
    "VARIABLE": literals.variable,
    "NAME": literals.word,
    "TYPE": literals.type_name,
    "NUMBER": literals.number,
    "REGEX": literals.regex,
    "HEAD": literals.interpolation,
    "HEREDOC": literals.heredoc,
    "{": literals.hash_literal,
    **dict.fromkeys(("STRING", "WORD"), literals.string),
    **dict.fromkeys(("true", "false", "undef", "default"), literals.constant),
    **dict.fromkeys(("private", "attr"), literals.reserved),
    **dict.fromkeys(("[", "LIST"), literals.array),
    **dict.fromkeys(("(", "GROUP"), _group),
    **dict.fromkeys(("!", "-", "*"), _unary),
    "if": conditionals.if_expression,
    "unless": conditionals.unless_expression,
    "case": conditionals.case_expression,
    "class": definitions.class_definition,
    "define": definitions.define_definition,
    "node": definitions.node_definition,
    "function": definitions.function_definition,
    "type": _type_keyword,
    "TEXT": _text,
    "RENDER": _render,
}
_SUFFIXES: Final[dict[str, Callable[[Parser, Node], Node]]] = {
    "[": calls.access,
    "(": calls.call,
    ".": calls.method_call,
    "?": conditionals.selector,
    "<|": resources.collector,
    "<<|": resources.collector,
}
