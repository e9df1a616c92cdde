"""Sequences of statements, `if`, `case` and selectors."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from muster_language.errors import PuppetError
from muster_language.evaluator.expressions import constant, is_splat, local_name
from muster_language.evaluator.scope import Code, Scope
from muster_language.syntax import nodes
from muster_language.syntax.nodes import scalar_of
from muster_language.types import comparison
from muster_language.types.text import inspect
from muster_language.values import DEFAULT, MISSING, Value

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder


def sequence(builder: Builder, node: nodes.Sequence, views: bool) -> Code:
    if node in builder.statement_blocks:
        return _statements([builder.build(each, views or each is not node.statements[-1]) for each in node.statements])
    if not node.statements:
        return constant(None)
    leading = [builder.build(statement, views=True) for statement in node.statements[:-1]]
    last = builder.build(node.statements[-1], views)
    if not leading:
        return last

    def run_all(scope: Scope) -> Value:
        for statement in leading:
            statement(scope)
        return last(scope)

    return run_all


def _statements(statements: list[Code]) -> Code:
    def run_all(scope: Scope) -> None:
        if scope.compilation.tracer is None:
            for statement in statements:
                statement(scope)
        else:
            scope.compilation.tracer.run(statements, scope)

    return run_all


def _restoring_matches(builder: Builder, setters_before: int, code: Code) -> Code:
    """Makes the match variables that a conditional sets end with it."""
    if builder.match_setters == setters_before:
        return code
    builder.match_setters = setters_before

    def restoring(scope: Scope) -> Value:
        matches = scope.matches
        value = code(scope)
        scope.matches = matches
        return value

    return restoring


def if_else(builder: Builder, node: nodes.If, views: bool) -> Code:
    match_setters = builder.match_setters
    test = builder.build(node.test, views=True)
    then = builder.build(node.then, views)
    otherwise = builder.build(node.otherwise, views) if node.otherwise else None
    name = local_name(node.test)

    def branch(scope: Scope) -> Value:
        value = scope.variables[name] if name in scope.variables else test(scope)
        if value is not None and value is not False:
            return then(scope)
        return None if otherwise is None else otherwise(scope)

    return _restoring_matches(builder, match_setters, branch)


def case(builder: Builder, node: nodes.Case, views: bool) -> Code:
    return _choice(builder, node, node.options, views)


def selector(builder: Builder, node: nodes.Selector, views: bool) -> Code:
    return _choice(builder, node, [([option], result) for option, result in node.options], views)


def _choice(
    builder: Builder,
    node: nodes.Case | nodes.Selector,
    branches: Sequence[tuple[list[nodes.Node], nodes.Node]],
    views: bool,
) -> Code:
    match_setters = builder.match_setters
    place = builder.place(node.subject)
    subject = builder.build(node.subject)
    default: Code | None = constant(None) if type(node) is nodes.Case else None
    options: list[tuple[Code, bool, Code]] = []
    by_text: dict[str, Code] = {}
    only_literals = True
    for patterns, result in branches:
        body = builder.build(result, views)
        for pattern in patterns:
            scalar = scalar_of(pattern)
            if scalar is DEFAULT:
                default = body
                continue
            options.append((builder.build(pattern), is_splat(pattern), body))
            if scalar is MISSING:
                only_literals = False
                builder.match_setters += 1
            elif type(scalar) is str and scalar.isascii():
                by_text.setdefault(scalar.lower(), body)

    def search(scope: Scope, value: Value) -> Code | None:
        for code, splat, body in options:
            choices = code(scope) if splat else (code(scope),)
            for option in choices:
                try:
                    found = comparison.case_matches(value, option)
                except PuppetError as error:
                    raise error.at(place) from None
                if found:
                    if found is not True:
                        scope.matches = found
                    return body
        return default

    def choose(scope: Scope) -> Value:
        value = subject(scope)
        if only_literals and type(value) is str and value.isascii():
            body = by_text.get(value.lower(), default)
        else:
            body = search(scope, value)
        if body is None:
            raise PuppetError(f"No option of this selector matches {inspect(value)}", place).at(builder.place(node))
        return body(scope)

    return _restoring_matches(builder, match_setters, choose)
