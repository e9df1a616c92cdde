"""Unary and binary operators, with short cuts for the operands that manifests use most."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from muster_language.code.inputs import FactView
from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Code, Scope
from muster_language.operators.arithmetic import arithmetic, negate
from muster_language.syntax import nodes
from muster_language.syntax.nodes import scalar_of
from muster_language.types import comparison, core_type
from muster_language.types.iteration import Iterator
from muster_language.values import Value, from_key, pairs
from muster_model.reads import NAMES

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder

Operation = Callable[[Scope, Value, Value], Value]


def unary(builder: Builder, node: nodes.Unary) -> Code:
    operand = builder.build(node.operand, views=node.operator == "!")
    place = builder.place(node)
    if node.operator == "!":

        def is_false(scope: Scope) -> bool:
            value = operand(scope)
            return value is None or value is False

        return is_false
    if node.operator == "*":
        return lambda scope: _splat(operand(scope))

    def negated(scope: Scope) -> Value:
        value = operand(scope)
        try:
            result = negate(value, scope.compilation.settings.strict)
        except PuppetError as error:
            raise error.at(place) from None
        scope.compilation.secrets.derive(value, result)
        return result

    return negated


def _splat(value: Value) -> list[Value]:
    if type(value) is list:
        return value
    if type(value) is dict:
        return [list(pair) for pair in pairs(value)]
    if type(value) is Iterator:
        return list(value)
    return [] if value is None else [value]


def binary(builder: Builder, node: nodes.Binary) -> Code:
    operator = node.operator
    if operator in ("and", "or"):
        return _logic(builder, node)
    if operator in ("==", "!="):
        return _equality(builder, node)
    if operator in ("=~", "!~"):
        return _match(builder, node)
    if operator == "in":
        builder.match_setters += 1
        return _applied(builder, node, _contains, views="right")
    if operator in ("<", "<=", ">", ">="):
        return _applied(builder, node, lambda scope, left, right: comparison.compare(operator, left, right))
    return _applied(builder, node, partial(_arithmetic, operator))


def _arithmetic(operator: str, scope: Scope, left: Value, right: Value) -> Value:
    compilation = scope.compilation
    result = arithmetic(operator, left, right, compilation.settings.strict)
    if compilation.secrets.known and type(result) is not list and type(result) is not dict:
        compilation.secrets.derive([left, right], result)
    return result


def _applied(builder: Builder, node: nodes.Binary, operation: Operation, views: str = "") -> Code:
    """`views` names the side, `left` or `right`, from which the operation can take a view of facts."""
    left, right = builder.build(node.left, views == "left"), builder.build(node.right, views == "right")
    place = builder.place(node)

    def apply(scope: Scope) -> Value:
        first, second = left(scope), right(scope)
        try:
            return operation(scope, first, second)
        except PuppetError as error:
            # An operator may stand on another line than its operands, and the fault may be in either.
            error.at(place).at(builder.place(node.left)).at(builder.place(node.right))
            raise

    return apply


def _contains(scope: Scope, needle: Value, haystack: Value) -> bool:
    if type(haystack) is FactView:
        haystack = [from_key(name) for name in haystack.inputs.fact((*haystack.path, NAMES))]
    return comparison.contains(needle, haystack, scope)


def _logic(builder: Builder, node: nodes.Binary) -> Code:
    left, right = builder.build(node.left, views=True), builder.build(node.right, views=True)

    def both(scope: Scope) -> bool:
        value = left(scope)
        if value is None or value is False:
            return False
        value = right(scope)
        return value is not None and value is not False

    def either(scope: Scope) -> bool:
        value = left(scope)
        if value is not None and value is not False:
            return True
        value = right(scope)
        return value is not None and value is not False

    return both if node.operator == "and" else either


def _equality(builder: Builder, node: nodes.Binary) -> Code:
    wanted = node.operator == "=="
    other = scalar_of(node.right)
    equals = comparison.equals
    if other is None or type(other) is bool:
        left = builder.build(node.left, views=True)
        return lambda scope: (left(scope) is other) is wanted
    left = builder.build(node.left)
    if type(other) is str and other.isascii():
        folded = other.lower()

        def equals_text(scope: Scope) -> bool:
            value = left(scope)
            if type(value) is str:
                return (value.lower() == folded and value.isascii()) is wanted
            return equals(value, other) is wanted

        return equals_text
    right = builder.build(node.right)
    return lambda scope: equals(left(scope), right(scope)) is wanted


def _match(builder: Builder, node: nodes.Binary) -> Code:
    wanted = node.operator == "=~"
    any_hash = core_type("Hash")
    if type(node.right) is not nodes.TypeName:
        builder.match_setters += 1

    def match(scope: Scope, value: Value, pattern: Value) -> bool:
        if type(value) is FactView:
            if pattern is any_hash:
                return wanted
            value = value.whole()
        found = comparison.matches(value, pattern)
        if found and found is not True:
            scope.matches = found
        return bool(found) is wanted

    return _applied(builder, node, match, views="left")
