"""Parses resource declarations, defaults, overrides and collectors."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from muster_language.syntax import calls, nodes
from muster_language.syntax.limits import MAX_CHAIN, TOO_LONG
from muster_language.syntax.nodes import Node
from muster_language.syntax.tokens import KEYWORDS

if TYPE_CHECKING:
    from muster_language.syntax.grammar import Parser

_ATTRIBUTE_NAMES: Final = (KEYWORDS - {"true", "false"}) | {"NAME", "*"}


def resource(parser: Parser) -> Node:
    """Parses a resource expression of any kind, or else a plain expression."""
    if parser.kind in ("@", "@@"):
        return _virtual(parser)
    if parser.kind == "class" and parser.following() == "{":
        _, name, start, end = parser.take()
        parser.take()
        return with_bodies(parser, _declaration(parser, nodes.Word(start, end, name)))
    return with_bodies(parser, parser.expression())


def with_bodies(parser: Parser, left: Node) -> Node:
    """Parses the braces, if any, that make a resource expression of `left`."""
    links = 0
    while parser.skip("{"):
        links += 1
        if links > MAX_CHAIN:
            raise parser.error(TOO_LONG)
        parser.descend()
        if parser.kind in ("}", ",") or (parser.kind in _ATTRIBUTE_NAMES and parser.following() in ("=>", "+>")):
            left = _untitled(parser, left)
        else:
            left = _declaration(parser, left)
        parser.depth -= 1
    return left


def _virtual(parser: Parser) -> Node:
    mark = parser.take()
    parser.descend()
    declared = resource(parser)
    parser.depth -= 1
    if type(declared) is not nodes.ResourceDeclaration or declared in parser.rules.grouped:
        raise parser.error(f"Only a resource declaration can follow {mark[0]}", mark)
    declared.start = mark[2]
    declared.form = "virtual" if mark[0] == "@" else "exported"
    if type(declared.type) is nodes.Word and declared.type.name == "class":
        parser.rules.refuse(declared, f"A class can't be {declared.form}")
    return declared


def _declaration(parser: Parser, type_name: Node) -> Node:
    bodies = []
    while True:
        title = parser.expression()
        parser.expect(":", "':' after the resource's title")
        attributes = _attributes(parser)
        parser.rules.attributes(attributes, one_splat=True)
        bodies.append(nodes.ResourceBody(title.start, title.end, title, attributes))
        if not parser.skip(";") or parser.kind == "}":
            break
    return nodes.ResourceDeclaration(type_name.start, _close(parser), type_name, bodies, "regular")


def _untitled(parser: Parser, left: Node) -> Node:
    attributes = _attributes(parser)
    end = _close(parser)
    if left not in parser.rules.grouped:
        if type(left) is nodes.TypeName:
            parser.rules.attributes(attributes, one_splat=False)
            return nodes.ResourceDefaults(left.start, end, left, attributes)
        if type(left) is nodes.Access:
            return nodes.ResourceOverride(left.start, end, left, attributes)
    if type(left) is not nodes.Word:
        raise parser.error("Only a type or a reference can take attributes without a title", ("", "", left.start, end))
    entries: list[tuple[Node, Node]] = [(nodes.Literal(at.start, at.end, at.name), at.value) for at in attributes]
    call = calls.statement_call(parser, left, [nodes.HashLiteral(left.end, end, entries)])
    if call is None or any(attribute.appends or attribute.name == "*" for attribute in attributes):
        hint = f"Give it one, or write {left.name.title()} to set defaults."
        parser.rules.refuse(left, f"This {left.name} resource has no title", hint)
    return call or left


def _attributes(parser: Parser) -> list[nodes.Attribute]:
    attributes = []
    parser.skip(",")
    while parser.kind in _ATTRIBUTE_NAMES:
        _, name, start, end = parser.take()
        appends = name != "*" and parser.skip("+>")
        if not appends:
            parser.expect("=>")
        attributes.append(nodes.Attribute(start, end, name, parser.value(), appends))
        if not parser.skip(","):
            break
    return attributes


def _close(parser: Parser) -> int:
    if parser.kind == "}":
        return parser.take()[3]
    raise parser.unexpected("an attribute or '}'" if parser.tokens[parser.at - 1][0] in ",:{" else "',' or '}'")


def collector(parser: Parser, type_name: Node) -> Node:
    exported = parser.take()[0] == "<<|"
    closer = "|>>" if exported else "|>"
    query = None if parser.kind == closer else parser.expression()
    end = parser.expect(closer)[3]
    attributes = []
    if parser.skip("{"):
        attributes = _attributes(parser)
        _close(parser)
    if query is not None:
        parser.rules.query(query)
    if type(type_name) is not nodes.TypeName or type_name in parser.rules.grouped:
        parser.rules.refuse(type_name, "A collector needs a resource type's name, with a capital letter")
        return type_name
    return nodes.Collector(type_name.start, end, type_name, exported, query, attributes)
