"""Parses `if`, `unless`, `case` and selectors."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muster_language.syntax import nodes
from muster_language.syntax.limits import MAX_CHAIN, TOO_LONG
from muster_language.syntax.nodes import Node

if TYPE_CHECKING:
    from muster_language.syntax.grammar import Parser


def if_expression(parser: Parser) -> Node:
    first = last = _branch(parser)
    links = 0
    while parser.kind == "elsif":
        links += 1
        if links > MAX_CHAIN:
            raise parser.error(TOO_LONG)
        branch = _branch(parser)
        last.otherwise = branch
        last = branch
    if parser.skip("else"):
        last.otherwise = parser.block()
    return first


def unless_expression(parser: Parser) -> Node:
    branch = _branch(parser)
    branch.test = nodes.Unary(branch.test.start, branch.test.end, "!", branch.test)
    parser.rules.implied.add(branch.test)
    if parser.skip("else"):
        branch.otherwise = parser.block()
    return branch


def _branch(parser: Parser) -> nodes.If:
    _, _, start, end = parser.take()
    return nodes.If(start, end, parser.value(), parser.block(), None)


def case_expression(parser: Parser) -> Node:
    _, _, start, end = parser.take()
    subject = parser.value()
    parser.expect("{")
    options = []
    while True:
        values = [parser.value()]
        while parser.skip(","):
            values.append(parser.value())
        parser.expect(":")
        options.append((values, parser.block()))
        if parser.skip("}"):
            break
    parser.rules.options([value for values, _ in options for value in values])
    return nodes.Case(start, end, subject, options)


def selector(parser: Parser, subject: Node) -> Node:
    parser.take()
    braced = parser.skip("{")
    options = []
    while True:
        option = parser.value()
        parser.expect("=>")
        options.append((option, parser.expression()))
        if not braced or not parser.skip(",") or parser.kind == "}":
            break
    if braced:
        parser.expect("}", "',' or '}'")
    parser.rules.options([option for option, _ in options])
    return nodes.Selector(parser.rules.start(subject), subject.end, parser.rules.value(subject), options)
