"""Parses calls, lambdas and `[]`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from muster_language.syntax import definitions, literals, nodes
from muster_language.syntax.nodes import Node

if TYPE_CHECKING:
    from muster_language.syntax.grammar import Parser

_NEED_NO_PARENTHESES: Final = frozenset(
    {"include", "require", "contain", "realize", "tag", "import", "break", "next", "return"}
    | {"debug", "info", "notice", "warning", "err", "fail"}
)


def statement_call(parser: Parser, name: Node, arguments: list[Node]) -> Node | None:
    """The call that a bare word such as `include` makes of the statement after it."""
    if type(name) is not nodes.Word or name.name not in _NEED_NO_PARENTHESES or name in parser.rules.grouped:
        return None
    return nodes.Call(name.start, parser.last_end(), name.name, arguments, None)


def call(parser: Parser, callee: Node) -> Node:
    parser.take()
    arguments = literals.items(parser, ")")
    end = parser.last_end()
    block = _lambda(parser) if parser.kind == "|" else None
    grouped = parser.rules.grouped
    if type(callee) is nodes.Word and callee not in grouped:
        return nodes.Call(callee.start, end, callee.name.removeprefix("::").lower(), arguments, block)
    base = callee.target if type(callee) is nodes.Access else callee
    if type(base) is not nodes.TypeName or base in grouped or callee in grouped:
        parser.rules.refuse(callee, "Only a function's name or a type can be called")
    return nodes.Call(callee.start, end, "new", [callee, *arguments], block)


def method_call(parser: Parser, receiver: Node) -> Node:
    start = parser.take()[2]
    name = parser.take()[1] if parser.kind == "type" else parser.expect("NAME", "a function's name")[1]
    arguments = literals.items(parser, ")", trailing_comma=False) if parser.skip("(") else []
    end = parser.last_end()
    block = _lambda(parser) if parser.kind == "|" else None
    return nodes.Call(start, end, name.removeprefix("::"), [receiver, *arguments], block)


def access(parser: Parser, target: Node) -> Node:
    parser.take()
    keys = literals.keys(parser)
    return nodes.Access(parser.rules.start(target), parser.last_end(), target, keys)


def _lambda(parser: Parser) -> nodes.Lambda:
    start = parser.take()[2]
    parameters = definitions.parameters(parser, "|")
    return_type = definitions.type_expression(parser) if parser.skip(">>") else None
    body = parser.block()
    for parameter in parameters[:-1]:
        if parameter.captures_rest:
            parser.rules.refuse(parameter, f"*${parameter.name} must be the last parameter")
    return nodes.Lambda(start, body.end, parameters, return_type, body)
