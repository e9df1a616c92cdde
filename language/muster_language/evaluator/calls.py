"""Calls, lambdas, and functions written in Puppet."""

from __future__ import annotations

from collections.abc import Callable
from sys import intern
from typing import TYPE_CHECKING, Any, Final

from muster_language import types
from muster_language.code.inputs import FactView, unviewed
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.expressions import value_list
from muster_language.evaluator.jumps import Next, Return
from muster_language.evaluator.scope import Code, Function, Scope
from muster_language.evaluator.signature import Signature, checked_result
from muster_language.syntax import nodes
from muster_language.values import MISSING, Block, Value

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder
    from muster_language.evaluator.compilation import Compilation

_PLAIN: Final = frozenset({str, int, float, bool, type(None), list, dict, FactView})


class UnusedOutput(Place):
    """The place of a `generate()` that is a statement, where a program only checks something."""

    __slots__ = ()


def _is_method_call(builder: Builder, node: nodes.Call) -> bool:
    return bool(node.arguments) and not builder.source.text.startswith(f"{node.name}(", node.start)


def call(builder: Builder, node: nodes.Call, views: bool) -> Code:
    name = intern(node.name.removeprefix("::"))
    place = builder.place(node)
    if name == "generate" and any(node in block.statements for block in builder.statement_blocks):
        place = UnusedOutput(*place)
    may_view = any(type(each) in (nodes.Variable, nodes.Access, nodes.Call) for each in node.arguments)
    evaluate_arguments = value_list(builder, node.arguments, may_view)
    make_block = _lambda(builder, node.block) if node.block else None
    is_method = _is_method_call(builder, node)

    def invoke(scope: Scope) -> Value:
        arguments = evaluate_arguments(scope)
        block = make_block and make_block(scope)
        compilation = scope.compilation
        compilation.place = place
        try:
            if is_method and arguments and type(arguments[0]) not in _PLAIN:
                result = _call_member(arguments[0], name, arguments[1:], block)
                if result is not MISSING:
                    compilation.secrets.derive(arguments, result)
                    return result
            function = compilation.functions.get(name) or compilation.required_function(name)
            if may_view:
                for argument in arguments:
                    if type(argument) is FactView and not getattr(function, "takes_views", False):
                        arguments = list(map(unviewed, arguments))
                        break
            result = function(scope, arguments, block)
        except PuppetError as error:
            error.at(place)
            raise
        return result.whole() if type(result) is FactView and not views else result

    return invoke


def _call_member(receiver: Any, name: str, arguments: list[Value], block: Block | None) -> Value:
    if name in getattr(receiver, "METHODS", ()):
        return receiver.call_method(name, [unviewed(each) for each in arguments], block)
    return types.member(receiver, name, arguments)


def _lambda(builder: Builder, node: nodes.Lambda) -> Callable[[Scope], Block]:
    match_setters = builder.match_setters
    signature = Signature(builder, node.parameters, node.return_type)
    body = builder.build(node.body)
    builder.match_setters = match_setters
    names = signature.names
    count = len(signature.names)
    least = len(signature.required)
    most = signature.most
    is_simple = not signature.is_typed and least == count
    source = builder.source.text[node.start : node.end]

    def close_over(outer: Scope) -> Block:
        compilation = outer.compilation
        frame = outer.frame

        def call_lambda(arguments: list[Value]) -> Value:
            if is_simple and len(arguments) == count:
                scope = Scope(compilation, frame, outer, dict(zip(names, arguments, strict=False)))
                returns = None
            else:
                scope = Scope(compilation, frame, outer, {})
                returns = signature.bind_positions(scope, arguments, "The lambda")
            try:
                result = body(scope)
            except Next as jump:
                result = jump.value
            return result if returns is None else checked_result(returns, result, "the lambda")

        return Block(call_lambda, least, most, count, source)

    return close_over


def puppet_function(builder: Builder, node: nodes.FunctionDefinition) -> Function:
    signature = Signature(builder, node.parameters, node.return_type)
    body = builder.build(node.body)
    what = f"{node.name}()"
    place = builder.place(node)

    def check_count(arguments: list[Value]) -> None:
        if signature.most is not None and len(arguments) > signature.most:
            raise PuppetError(f"{what} takes at most {signature.most} arguments, not {len(arguments)}")

    def function(caller: Scope, arguments: list[Value], block: Block | None) -> Value:
        check_count(arguments)
        if block is not None:
            raise PuppetError(f"{what} takes no lambda")
        compilation = caller.compilation
        scope = Scope(compilation, compilation.top.frame, compilation.top, {})
        scope.matches = False
        compilation.descend()
        try:
            returns = signature.bind_positions(scope, arguments, what)
            try:
                result = body(scope)
            except (Next, Return) as jump:
                result = jump.value
        finally:
            compilation.depth -= 1
        try:
            return checked_result(returns, result, what)
        except PuppetError as error:
            raise error.at(place) from None

    def result_type(compilation: Compilation, arguments: list[Value]) -> types.PType | None:
        check_count(arguments)
        return signature.result_type(compilation.top, arguments, what)

    vars(function).update(takes_views=True, result_type=result_type, follows_secrets=True)
    return function
