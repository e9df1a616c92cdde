"""Reading and assigning variables."""

from __future__ import annotations

from sys import intern
from typing import TYPE_CHECKING, Any

from muster_language.code.inputs import FactView, unviewed
from muster_language.errors import Place, PuppetError, did_you_mean
from muster_language.evaluator.scope import RESERVED, Code, Scope
from muster_language.syntax import nodes
from muster_language.types import ClassType
from muster_language.values import MISSING, Value

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder


def _unknown(scope: Scope, name: str, place: Place) -> None:
    compilation = scope.compilation
    if not compilation.settings.strict:
        compilation.warn_or_fail(f"Unknown variable ${name}", place)
        return
    class_name = name.removeprefix("::").rpartition("::")[0]
    if not class_name:
        hint = did_you_mean(f"${name}", [f"${each}" for each in (*scope.local_names(), *compilation.node.facts)])
    elif other := compilation.class_scopes.get(class_name):
        hint = did_you_mean(f"${name}", [f"${class_name}::{each}" for each in other.variables])
    else:
        hint = f"The class {class_name} has not been included yet."
    raise PuppetError(f"Unknown variable ${name}", place, hint)


def variable(builder: Builder, node: nodes.Variable, views: bool) -> Code:
    name = node.name
    place = builder.place(node)
    if name.isdigit():
        number = int(name)
        return lambda scope: scope.capture(number)
    class_name, qualified, leaf = name.rpartition("::")
    class_name = intern(class_name.removeprefix("::").lower())
    leaf = intern(leaf)
    builder.names_read.add(leaf)

    def search(scope: Scope) -> Value:
        try:
            value = scope.find_in_class(class_name, leaf) if qualified else scope.find(name)
        except PuppetError as error:
            raise error.at(place) from None
        if value is MISSING:
            if name not in ("module_name", "caller_module_name"):
                _unknown(scope, name, place)
            return None
        return value.whole() if type(value) is FactView and not views else value

    def read(scope: Scope) -> Value:
        variables = scope.variables
        if name in variables:
            return variables[name]
        holder = scope
        while holder.unusual is None and holder.parent is not None:
            holder = holder.parent
            if name in holder.variables:
                return holder.variables[name]
        return search(scope)

    def read_qualified(scope: Scope) -> Value:
        other = scope.compilation.class_scopes.get(class_name)
        value = MISSING if other is None else other.variables.get(leaf, MISSING)
        return search(scope) if value is MISSING else value

    if name == "facts" and views:
        return lambda scope: scope.compilation.facts
    return read_qualified if qualified else read


def assignment(builder: Builder, node: nodes.Assignment, views: bool) -> Code:
    place = builder.place(node)
    target = _names(node.target)
    code = builder.build(node.value, views=True)

    def assign(scope: Scope, value: Value) -> Value:
        try:
            _assign(scope, target, value)
        except PuppetError as error:
            raise error.at(place) from None
        return value if views else unviewed(value)

    if type(target) is not str or target in RESERVED:
        return lambda scope: assign(scope, code(scope))

    def assign_one(scope: Scope) -> Value:
        value = code(scope)
        if target in scope.variables or scope.unusual is not None or type(value) is FactView:
            return assign(scope, value)
        scope.variables[target] = value
        return value

    return assign_one


def _names(target: nodes.Node) -> Any:
    if isinstance(target, nodes.ArrayLiteral):
        return [_names(item) for item in target.items]
    assert isinstance(target, nodes.Variable)
    return target.name


def _assign(scope: Scope, target: Any, value: Value) -> None:
    if type(target) is str:
        scope.assign(target, value)
        return
    for name, item in zip(target, _unpacked(scope, target, unviewed(value)), strict=True):
        _assign(scope, name, item)


def _unpacked(scope: Scope, names: list[Any], value: Value) -> list[Value]:
    if type(value) is dict:
        values = [value.get(name, MISSING) if type(name) is str else MISSING for name in names]
    elif isinstance(value, ClassType) and value.class_name:
        values = [scope.lookup(f"{value.class_name}::{name}") for name in names]
    else:
        values = value if type(value) is list else [value]
        if len(values) != len(names):
            raise PuppetError(f"Cannot assign {len(values)} values to {len(names)} variables")
    for name, item in zip(names, values, strict=True):
        if item is MISSING:
            raise PuppetError(f"The right side has no value for ${name}")
    return values
