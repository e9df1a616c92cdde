"""Type names, and the `[]` operator."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Final

from muster_language.catalog.names import reference_text
from muster_language.code.inputs import FactView
from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Code, Scope
from muster_language.operators.access import access as access_value
from muster_language.syntax import nodes
from muster_language.syntax.nodes import scalar_of
from muster_language.types import ClassType, ResourceType, core_type
from muster_language.types.text import inspect
from muster_language.values import MISSING, Value, flatten
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.catalog.resource import Resource
    from muster_language.evaluator.builder import Builder
    from muster_language.evaluator.compilation import Compilation

_NAME: Final = re.compile(r"(::)?[a-z]\w*(::[a-z]\w*)*\Z", re.ASCII | re.IGNORECASE)


def is_fixed(node: nodes.Node) -> bool:
    """Whether an expression's value depends on the environment's files alone, as most types do."""
    if type(node) is nodes.Access:
        return type(node.target) is nodes.TypeName and all(map(is_fixed, node.keys))
    if type(node) is nodes.ArrayLiteral:
        return all(map(is_fixed, node.items))
    if type(node) is nodes.HashLiteral:
        return all(is_fixed(key) and is_fixed(value) for key, value in node.entries)
    if type(node) is nodes.Unary:
        return node.operator == "-" and type(node.operand) is nodes.Literal and type(node.operand.value) is not str
    return type(node) in (nodes.TypeName, nodes.Literal, nodes.Word, nodes.Regex)


def _is_core(node: nodes.Node) -> bool:
    """Whether a fixed expression names only core types, and so is the same in every environment."""
    if type(node) is nodes.Access:
        return _is_core(node.target) and all(map(_is_core, node.keys))
    if type(node) is nodes.ArrayLiteral:
        return all(map(_is_core, node.items))
    if type(node) is nodes.HashLiteral:
        return all(_is_core(key) and _is_core(value) for key, value in node.entries)
    return type(node) is not nodes.TypeName or core_type(node.name) is not None


def type_name(builder: Builder, node: nodes.TypeName) -> Code:
    name = node.name.removeprefix("::")
    place = builder.place(node)
    if (core := core_type(name)) is not None:
        return lambda scope: core
    if builder.in_alias:
        return lambda scope: scope.compilation.types.within_alias(name)

    def named(scope: Scope) -> Value:
        try:
            return scope.compilation.type_named(name, place.source.path)
        except PuppetError as error:
            raise error.at(place) from None

    return named


def access(builder: Builder, node: nodes.Access, views: bool) -> Code:
    place = builder.place(node)
    target = builder.build(node.target, views=True)
    is_class = type(node.target) is nodes.TypeName and node.target.name == "Class"
    codes = [builder.build(_as_word(key) if is_class else key) for key in node.keys]

    def index(scope: Scope, value: Value, keys: list[Value]) -> Value:
        try:
            if type(value) is FactView:
                if len(keys) == 1 and type(keys[0]) is str:
                    value = value.entry(keys[0]) if views else value.inputs.fact((*value.path, keys[0]))
                    return None if value is MISSING else value
                value = value.whole()
            if isinstance(value, ResourceType):
                if value.title is None and value.type_name and len(keys) == 1 and type(keys[0]) is str:
                    return ResourceType(value.type_name, keys[0])
                return _index_resource(scope, value, keys)
            if isinstance(value, ClassType):
                return _index_class(scope, value, keys)
            result = access_value(value, keys, scope.compilation.settings.strict)
            if scope.compilation.secrets.known and type(value) is not list and type(value) is not dict:
                scope.compilation.secrets.derive(value if type(value) is str else [value, keys], result)
            return result
        except PuppetError as error:
            raise error.at(place) from None

    def general(scope: Scope) -> Value:
        return index(scope, target(scope), [code(scope) for code in codes])

    if is_fixed(node):
        if _is_core(node):
            return _once(general)
        if builder.remembers_types:
            return lambda scope: scope.compilation.inputs.remembered(general, general, scope)
    if len(codes) != 1:
        return general
    name = scalar_of(node.keys[0])
    key_code = codes[0]

    def by_name(scope: Scope) -> Value:
        value = target(scope)
        return value.get(name) if type(value) is dict else index(scope, value, [name])

    def by_key(scope: Scope) -> Value:
        value = target(scope)
        key = key_code(scope)
        return value.get(key) if type(value) is dict and type(key) is str else index(scope, value, [key])

    return by_name if type(name) is str else by_key


def _once(code: Code) -> Code:
    value = MISSING

    def first_value(scope: Scope) -> Value:
        nonlocal value
        if value is MISSING:
            value = code(scope)
        return value

    return first_value


def _as_word(key: nodes.Node) -> nodes.Node:
    return nodes.Word(key.start, key.end, key.name) if type(key) is nodes.TypeName else key


def _strings(keys: list[Value], what: str) -> list[str]:
    strings = [key for key in flatten(keys) if key is not None]
    for key in strings:
        if type(key) is not str:
            raise PuppetError(f"{what} must be a String, not {inspect(key)}")
    return strings


def _one_or_all(keys: list[Value], results: list[Value]) -> Value:
    if len(keys) > 1 or type(keys[0]) is list:
        return results
    return results[0] if results else None


def _index_resource(scope: Scope, reference: ResourceType, keys: list[Value]) -> Value:
    name = reference.type_name
    if name is None:
        first, *keys = keys
        if isinstance(first, ResourceType) and not keys:
            return first
        name = first.type_name if isinstance(first, ResourceType) else first
        if type(name) is not str or not _NAME.match(name):
            raise PuppetError(f"{inspect(first)} cannot name a resource type")
        name = capitalized(name)
        if not keys:
            return ResourceType(name, None)
    elif reference.title is not None:
        return _attributes(scope, reference, keys)
    if len(keys) == 1 and type(keys[0]) is str:
        return ResourceType(name, keys[0])
    return _one_or_all(keys, [ResourceType(name, title) for title in _strings(keys, "A title")])


def _index_class(scope: Scope, reference: ClassType, keys: list[Value]) -> Value:
    if reference.class_name is not None:
        return _attributes(scope, reference, keys)
    names = _strings(keys, "A class name")
    for name in names:
        if not _NAME.match(name):
            raise PuppetError(f"'{name}' cannot name a class")
    return _one_or_all(keys, [ClassType(name.lower().removeprefix("::")) for name in names])


def _attributes(scope: Scope, reference: ResourceType | ClassType, keys: list[Value]) -> Value:
    resource = scope.compilation.catalog.resolve(reference)
    if resource is None:
        raise PuppetError(f"{reference_text(reference)} is not declared yet, so its attributes cannot be read")
    return scope.compilation.affect(_read_attributes, resource, keys)


def _read_attributes(compilation: Compilation, resource: Resource, keys: list[Value]) -> Value:
    known = resource.kind.settable
    values = []
    for name in _strings(keys, "An attribute's name"):
        if known is not None and name not in known:
            raise PuppetError(f"{resource.ref} has no parameter named '{name}'")
        value = resource.get(name)
        if value is None and resource.frame and (default := resource.frame.defaults_for(resource.type).get(name)):
            value = default.value
        values.append(value)
    return _one_or_all(keys, values)
