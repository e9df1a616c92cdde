"""Parses the definitions of classes, defined types, nodes, functions and type aliases."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muster_language.syntax import literals, nodes
from muster_language.syntax.nodes import Node

if TYPE_CHECKING:
    from muster_language.syntax.grammar import Parser


def class_definition(parser: Parser) -> Node:
    start = parser.take()[2]
    outer = parser.namespace
    name = outer + _name(parser)
    end = parser.last_end()
    parser.namespace = name + "::"
    declared = _parameter_list(parser)
    parent = None
    if parser.skip("inherits"):
        written = parser.take()[1] if parser.kind == "default" else _name(parser)
        parent = written.lower().removeprefix("::")
    definition = nodes.ClassDefinition(start, end, name.lower(), declared, parent, parser.block())
    parser.namespace = outer
    parser.rules.container(definition, name, "A class")
    return _defined(parser, definition)


def define_definition(parser: Parser) -> Node:
    start = parser.take()[2]
    name = parser.namespace + _name(parser)
    definition = nodes.DefineDefinition(start, parser.last_end(), name.lower(), _parameter_list(parser), parser.block())
    parser.rules.container(definition, name, "A defined type")
    return _defined(parser, definition)


def function_definition(parser: Parser) -> Node:
    start = parser.take()[2]
    name = _name(parser)
    end = parser.last_end()
    declared = _parameter_list(parser)
    return_type = type_expression(parser) if parser.skip(">>") else None
    definition = nodes.FunctionDefinition(start, end, name.lower(), declared, return_type, parser.block())
    parser.rules.definition_name(definition, name)
    parser.rules.distinct_parameters(declared)
    return _defined(parser, definition)


def node_definition(parser: Parser) -> Node:
    start = parser.take()[2]
    names = [_host(parser)]
    while parser.skip(",") and parser.kind not in ("{", "inherits"):
        names.append(_host(parser))
    end = parser.last_end()
    if parser.skip("inherits"):
        parser.rules.refuse(_host(parser), "A node can't inherit from another", "Put what they share in a class.")
    definition = nodes.NodeDefinition(start, end, names, parser.block())
    parser.rules.node(definition)
    return _defined(parser, definition)


def type_alias(parser: Parser) -> Node:
    keyword = parser.take()
    if parser.kind != "TYPE":
        raise parser.unexpected("a type's name after the keyword type")
    name = literals.type_name(parser)
    if parser.kind in ("{", "inherits", "["):
        raise parser.error("A type is defined as an alias: type Name = ...", keyword)
    parser.expect("=")
    aliased: Node
    if parser.kind == "{" or (parser.kind == "TYPE" and parser.following() == "{"):
        aliased = _object_type(parser)
    else:
        aliased = type_expression(parser, trailing_comma=True)
    definition = nodes.TypeAlias(keyword[2], name.end, name.name, aliased)
    if name.name.startswith("::"):
        parser.rules.refuse(definition, "A type alias's name can't start with ::")
    return _defined(parser, definition)


def _object_type(parser: Parser) -> Node:
    """`{...}` is short for `Object[{...}]`, and `Parent {...}` for the same with a parent."""
    start = parser.tokens[parser.at][2]
    base = nodes.TypeName(start, start + 1, "Object")
    parent = literals.type_name(parser) if parser.kind == "TYPE" else base
    members = literals.hash_literal(parser)
    if parent.name in ("Object", "TypeSet"):
        base = parent
    else:
        members.entries.append((nodes.Literal(parent.start, parent.end, "parent"), parent))
    return nodes.Access(start, members.end, base, [members])


def type_expression(parser: Parser, trailing_comma: bool = False) -> Node:
    name = literals.type_name(parser)
    if not parser.skip("["):
        return name
    keys = literals.keys(parser, trailing_comma)
    return nodes.Access(name.start, parser.last_end(), name, keys)


def parameters(parser: Parser, closer: str) -> list[nodes.Parameter]:
    """Parses up to and including `closer`."""
    found = []
    while parser.kind != closer:
        declared_type = type_expression(parser) if parser.kind == "TYPE" else None
        captures_rest = parser.skip("*")
        _, name, start, end = parser.expect("VARIABLE", "a parameter")
        default = parser.expression() if parser.skip("=") else None
        parameter = nodes.Parameter(start, end, name, declared_type, default, captures_rest)
        parser.rules.parameter(parameter)
        found.append(parameter)
        if not parser.skip(","):
            break
    parser.expect(closer, f"',' or '{closer}'")
    return found


def _parameter_list(parser: Parser) -> list[nodes.Parameter]:
    return parameters(parser, ")") if parser.skip("(") or parser.skip("GROUP") else []


def _name(parser: Parser) -> str:
    if parser.kind not in ("NAME", "WORD", "TYPE"):
        raise parser.unexpected("a name")
    return parser.take()[1]


def _host(parser: Parser) -> Node:
    if parser.kind == "REGEX":
        return literals.regex(parser)
    if parser.kind == "default":
        return literals.constant(parser)
    if parser.kind in ("STRING", "WORD"):
        return literals.string(parser)
    if parser.kind == "HEAD":
        return literals.interpolation(parser)
    start = parser.tokens[parser.at][2]
    labels: list[str] = []
    while not labels or parser.skip("."):
        if parser.kind not in ("NAME", "NUMBER"):
            raise parser.unexpected("a node's name")
        labels.append(parser.take()[1])
    return nodes.Literal(start, parser.last_end(), ".".join(labels))


def _defined(parser: Parser, definition: nodes.Definition) -> Node:
    parser.definitions.append(definition)
    return definition
