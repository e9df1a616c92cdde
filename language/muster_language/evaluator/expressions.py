"""Literals, strings, arrays and hashes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeGuard

from muster_language.errors import Place, PuppetError
from muster_language.evaluator.scope import Code, Scope
from muster_language.syntax import nodes
from muster_language.syntax.nodes import scalar_of
from muster_language.syntax.validation import repeated_key, repetition
from muster_language.types.text import to_text
from muster_language.values import MISSING, Sensitive, Value, to_key
from muster_language.values.regexp import Regexp
from muster_language.values.sizes import MAX_TEXT, check_nested

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder


def constant(value: Value) -> Code:
    return lambda scope: value


def local_name(node: nodes.Node) -> Value:
    """The name of a plain variable, which code may look for in its scope to save a call, or MISSING."""
    return node.name if type(node) is nodes.Variable and node.name.isidentifier() and node.name != "facts" else MISSING


def is_splat(node: nodes.Node) -> TypeGuard[nodes.Unary]:
    return type(node) is nodes.Unary and node.operator == "*"


def literal(builder: Builder, node: nodes.Literal) -> Code:
    return constant(node.value)


def word(builder: Builder, node: nodes.Word) -> Code:
    return constant(node.name)


def regex(builder: Builder, node: nodes.Regex) -> Code:
    try:
        return constant(Regexp(node.source))
    except PuppetError as error:
        raise error.at(builder.place(node)) from None


def _text(scope: Scope, value: Value) -> str:
    if type(value) is list or type(value) is dict:
        check_nested([value], "String")
    text, secrets = to_text(value), scope.compilation.secrets
    if secrets.known:
        secrets.derive(value, text)
    return text


def interpolation(builder: Builder, node: nodes.Interpolation) -> Code:
    steps: list[tuple[str, Value, Code]] = []
    tail = ""
    for part in node.parts:
        if type(part) is nodes.Literal and type(part.value) is str:
            tail += part.value
        else:
            steps.append((tail, local_name(part), builder.build(part)))
            tail = ""
    place = builder.place(node)

    if len(steps) == 1:
        head, name, only = steps[0]

        def interpolate_one(scope: Scope) -> Value:
            value = scope.variables[name] if name in scope.variables else only(scope)
            piece = value if type(value) is str else _text(scope, value)
            short = scope.compilation.secrets.short
            if short and piece in short:
                scope.compilation.secrets.note(f"{head}{piece}{tail}")
            return f"{head}{piece}{tail}"

        return interpolate_one

    def interpolate(scope: Scope) -> Value:
        text = ""
        variables = scope.variables
        is_secret = False
        short = scope.compilation.secrets.short
        for before, name, code in steps:
            value = variables[name] if name in variables else code(scope)
            piece = value if type(value) is str else _text(scope, value)
            if short and piece in short:
                is_secret = True
            text = f"{text}{before}{piece}"
        if is_secret:
            scope.compilation.secrets.note(text + tail)
        if len(text) > MAX_TEXT:
            raise PuppetError(f"This string is longer than {MAX_TEXT:,} characters", place)
        return text + tail

    return interpolate


def heredoc(builder: Builder, node: nodes.Heredoc) -> Code:
    from muster_language.syntax.embedded import check_syntax

    code = builder.build(node.text)
    syntax = node.syntax
    place = builder.place(node)

    def checked(scope: Scope) -> Value:
        text = code(scope)
        try:
            check_syntax(syntax, text)
        except PuppetError as error:
            raise error.at(place) from None
        return text

    return checked


def value_list(builder: Builder, items: list[nodes.Node], views: bool = False) -> Callable[[Scope], list[Value]]:
    """Code for the items of an array or the arguments of a call, with each splat unfolded."""
    scalars = [scalar_of(item) for item in items]
    if MISSING not in scalars:
        return lambda scope: scalars.copy()
    codes = [builder.build(item, views) for item in items]
    if any(map(is_splat, items)):
        steps = list(zip(codes, map(is_splat, items), strict=True))
        return lambda scope: [each for code, splat in steps for each in (code(scope) if splat else (code(scope),))]
    if len(codes) == 1:
        (first,) = codes
        return lambda scope: [first(scope)]
    if len(codes) == 2:
        first, second = codes
        if (last := scalars[1]) is not MISSING:
            return lambda scope: [first(scope), last]
        return lambda scope: [first(scope), second(scope)]
    if len(codes) == 3:
        first, second, third = codes
        return lambda scope: [first(scope), second(scope), third(scope)]
    return lambda scope: [code(scope) for code in codes]


def array(builder: Builder, node: nodes.ArrayLiteral) -> Code:
    return value_list(builder, node.items)


def hash_literal(builder: Builder, node: nodes.HashLiteral) -> Code:
    keys = [scalar_of(key) for key, _ in node.entries]
    values = [builder.build(value) for _, value in node.entries]
    if MISSING in keys:
        entries = list(zip([builder.build(key) for key, _ in node.entries], values, strict=True))
        code: Code = lambda scope: {to_key(key(scope)): value(scope) for key, value in entries}  # noqa: E731
    else:
        code = _hash_with_keys(list(map(to_key, keys)), [value for _, value in node.entries], values)
    repeated = repeated_key(node)
    return code if repeated is None else _with_warning(code, *repetition(builder.source, repeated))


def _hash_with_keys(keys: list[Value], values: list[nodes.Node], codes: list[Code]) -> Code:
    literals = dict(zip(keys, map(scalar_of, values), strict=True))
    repeats = len(literals) < len(keys)
    computed = [
        (key, local_name(value), code)
        for key, value, code in zip(keys, values, codes, strict=True)
        if repeats or literals[key] is MISSING
    ]

    def make(scope: Scope) -> Value:
        made = literals.copy()
        variables = scope.variables
        for key, name, code in computed:
            made[key] = variables[name] if name in variables else code(scope)
        return made

    return make


def _with_warning(code: Code, message: str, place: Place) -> Code:
    def warn_or_fail(scope: Scope) -> Value:
        scope.compilation.warn_or_fail(message, place)
        return code(scope)

    return warn_or_fail


def render(builder: Builder, node: nodes.Render) -> Code:
    text = scalar_of(node.value)
    if type(text) is str:
        return lambda scope: scope.compilation.output.append(text)
    code = builder.build(node.value)

    def render_value(scope: Scope) -> None:
        value = code(scope)
        scope.compilation.output.append(
            value if type(value) is str or type(value) is Sensitive else _text(scope, value)
        )

    return render_value
