"""Parses names, numbers, strings, arrays and hashes."""

from __future__ import annotations

import math
import re
from typing import TYPE_CHECKING, Final

from muster_language.errors import PuppetError
from muster_language.syntax import nodes
from muster_language.syntax.nodes import Node
from muster_language.values import DEFAULT
from muster_language.values.regexp import Regexp

if TYPE_CHECKING:
    from muster_language.syntax.grammar import Parser

_CONSTANTS: Final = {"true": True, "false": False, "undef": None, "default": DEFAULT}
_VARIABLE_NAME: Final = re.compile(r"(?:::)?(?>(?:[a-z]\w*+::)*)[a-z_]\w*+|0|[1-9]\d*+")
_ZERO_WITH_EXPONENT: Final = re.compile(r"0\.0*[eE]")
_WORDS_IN_COLLECTIONS: Final = frozenset({"type", "function"})
_AFTER_ITEM: Final = frozenset({",", "=>", "]", "}", ")"})
_STATEMENTS: Final = (
    nodes.Assignment,
    nodes.Relationship,
    nodes.ResourceDeclaration,
    nodes.ResourceDefaults,
    nodes.ResourceOverride,
)
_LARGEST_INTEGER: Final = 2**63 - 1


def variable(parser: Parser) -> Node:
    _, name, start, end = parser.take()
    node = nodes.Variable(start, end, name)
    if not _VARIABLE_NAME.fullmatch(name):
        hint = "A name starts with a lower-case letter or _, and a match variable is a decimal number."
        parser.rules.refuse(node, f"${name} is not a valid variable name", hint)
    return node


def word(parser: Parser) -> Node:
    _, name, start, end = parser.take()
    return nodes.Word(start, end, name)


def type_name(parser: Parser) -> nodes.TypeName:
    _, name, start, end = parser.expect("TYPE", "a type")
    return nodes.TypeName(start, end, name)


def string(parser: Parser) -> Node:
    _, text, start, end = parser.take()
    return nodes.Literal(start, end, text)


def constant(parser: Parser) -> Node:
    keyword, _, start, end = parser.take()
    return nodes.Literal(start, end, _CONSTANTS[keyword])


def reserved(parser: Parser) -> Node:
    keyword = parser.kind
    node = string(parser)
    parser.rules.refuse(node, f"The word {keyword} is reserved", "Put it in quotes to use it as a string.")
    return node


def regex(parser: Parser) -> Node:
    _, source, start, end = parser.take()
    node = nodes.Regex(start, end, source)
    try:
        Regexp(source)
    except PuppetError as error:
        parser.rules.refuse(node, error.message)
    return node


def number(parser: Parser) -> Node:
    _, text, start, end = parser.take()
    value: float
    if text[:2] in ("0x", "0X"):
        value = int(text, 16)
    elif not text.isdigit():
        value = math.inf if _ZERO_WITH_EXPONENT.match(text) else float(text)
    elif text[0] == "0":
        value = int(text, 8)
    else:
        value = int(text[:20])
    node = nodes.Literal(start, end, value)
    if value == math.inf:
        parser.rules.refuse(node, "This is not a valid Float")
    elif type(value) is int and value > _LARGEST_INTEGER:
        parser.rules.refuse(node, "This number is too large for a 64-bit Integer")
    return node


def interpolation(parser: Parser) -> Node:
    kind, text, first, end = parser.take()
    start = first
    parts: list[Node] = []
    while True:
        if text:
            parts.append(nodes.Literal(start, end, text))
        if kind == "TAIL":
            return nodes.Interpolation(first, end, parts)
        parts.append(parser.rules.value(parser.assignment()))
        if parser.kind != "MIDDLE" and parser.kind != "TAIL":
            raise parser.unexpected("'}'")
        kind, text, start, end = parser.take()


def heredoc(parser: Parser) -> Node:
    _, syntax, start, end = parser.take()
    text = string(parser) if parser.kind == "STRING" else interpolation(parser)
    if syntax:
        node = nodes.Heredoc(text.start, text.end, syntax, text)
        parser.rules.heredoc(node)
        return node
    text.start, text.end = start, end
    return text


def array(parser: Parser) -> Node:
    start = parser.take()[2]
    values = items(parser, "]", keywords=True)
    for value in values:
        parser.rules.value(value)
    return nodes.ArrayLiteral(start, parser.last_end(), values)


def keys(parser: Parser, trailing_comma: bool = True) -> list[Node]:
    """Parses what follows the `[` after a value or a type."""
    if parser.kind == "]":
        raise parser.unexpected("a key or a type's parameter")
    found = items(parser, "]", trailing_comma=trailing_comma)
    if any(isinstance(key, _STATEMENTS) and key not in parser.rules.grouped for key in found):
        message = "Syntax error: an assignment, an arrow or a resource needs parentheses inside []"
        raise parser.error(message, parser.tokens[parser.at - 1])
    return found


def items(parser: Parser, closer: str, keywords: bool = False, trailing_comma: bool = True) -> list[Node]:
    """Parses a list up to and including `closer`. Each run of `key => value` pairs in it is one hash."""
    found: list[Node] = []
    open_hash: nodes.HashLiteral | None = None
    while parser.kind != closer:
        if not keywords and parser.kind in _WORDS_IN_COLLECTIONS and parser.following() != "=>":
            item = parser.assignment()
        else:
            item = _entry(parser)
        if parser.skip("=>"):
            if open_hash is None:
                open_hash = nodes.HashLiteral(item.start, item.end, [])
                found.append(open_hash)
                parser.rules.hashes.append(open_hash)
            open_hash.entries.append((parser.rules.value(item), parser.rules.value(_entry(parser))))
        else:
            open_hash = None
            found.append(item)
        if not parser.skip(","):
            break
        if not trailing_comma and parser.kind == closer:
            raise parser.unexpected("another argument")
    if not parser.skip(closer):
        raise parser.unexpected(f"',' or '{closer}'")
    return found


def hash_literal(parser: Parser) -> nodes.HashLiteral:
    start = parser.take()[2]
    entries = []
    while parser.kind != "}":
        key = parser.rules.value(_entry(parser))
        parser.expect("=>")
        entries.append((key, parser.rules.value(_entry(parser))))
        if not parser.skip(","):
            break
    literal = nodes.HashLiteral(start, parser.expect("}", "',' or '}'")[3], entries)
    parser.rules.hashes.append(literal)
    return literal


def hash_follows(parser: Parser) -> bool:
    """Whether the `{` that comes next opens a hash, and not a block."""
    depth = 0
    for at in range(parser.at, len(parser.tokens)):
        kind = parser.tokens[at][0]
        if kind == "=>" and depth == 1:
            return True
        depth += (kind in ("{", "[", "LIST", "(", "GROUP")) - (kind in ("}", "]", ")"))
        if not depth:
            break
    return parser.following() == "}"


def _entry(parser: Parser) -> Node:
    if parser.kind in _WORDS_IN_COLLECTIONS and parser.following() in _AFTER_ITEM:
        return string(parser)
    return parser.assignment()
