"""Additions to Deferred: a checked result, a lambda, resolving on demand, and evaluating code."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from muster_language.errors import Place, PuppetError, Source
from muster_language.evaluator.scope import RESERVED, Scope
from muster_language.evaluator.units import Unit
from muster_language.functions.builtin import builtin
from muster_language.syntax import nodes
from muster_language.syntax.parser import parse_manifest
from muster_language.types import PType, describe_mismatch
from muster_language.values import MISSING, Block, Deferred, Hash, Value
from muster_language.values.deferred import resolve_deferred

_CALL = "call($muster_function, *$muster_arguments) "


@builtin("muster::defer", "String", "Array?", "Type?", scope=True)
@builtin("muster::defer", "String", "Array?", "Type?", scope=True, block="any")
def defer(
    scope: Scope,
    name: str,
    arguments: list[Value] | None = None,
    returns: PType | None = None,
    *,
    block: Block | None = None,
) -> Deferred:
    """A lambda travels as its text, with the values of the variables that it uses."""
    options: Hash = {} if returns is None else {"returns": returns}
    if block is not None:
        if not block.source:
            raise PuppetError("Only a lambda that is written in Puppet code can be deferred")
        options |= {"lambda": block.source, "variables": _captured(scope, block.source)}
    return Deferred("muster::deferred_call", [name, arguments or [], options])


def _captured(scope: Scope, text: str) -> Hash:
    found = list(_nodes_in(parse_manifest(Source("the deferred lambda", _CALL + text)).body))
    outermost = next(node for node in found if isinstance(node, nodes.Lambda))
    # Facts are left for the agent to supply.
    own = {"facts", "::facts", *(parameter.name for parameter in outermost.parameters)}
    captured = {}
    for name in (node.name for node in found if isinstance(node, nodes.Variable) and node.name not in own):
        plain = name.removeprefix("::")
        holder = scope if name == plain else scope.compilation.top
        if ("::" in plain or holder.declared(plain) is not MISSING) and (value := scope.lookup(name)) is not MISSING:
            captured[name] = value
    return captured


def _nodes_in(part: Any) -> Iterator[nodes.Node]:
    if isinstance(part, nodes.Node):
        yield part
        part = [getattr(part, field.name) for field in fields(part)]
    if isinstance(part, list | tuple):
        for each in part:
            yield from _nodes_in(each)


@builtin("muster::deferred_call", "String", "Array", "Hash", scope=True)
def deferred_call(scope: Scope, name: str, arguments: list[Value], options: Hash) -> Value:
    compilation = scope.compilation
    if "lambda" in options:
        variables = {**options.get("variables", {}), "muster_function": name, "muster_arguments": arguments}
        with _qualified(scope, variables):
            result = _evaluate(scope, Source("the deferred lambda", _CALL + options["lambda"]), variables)
    else:
        result = compilation.call(scope, name, arguments)
    if isinstance(expected := options.get("returns"), PType) and not expected.matches(result):
        raise PuppetError(f"The result of the deferred {name} {describe_mismatch(expected, result)}")
    return result


@contextmanager
def _qualified(scope: Scope, variables: Hash) -> Iterator[None]:
    """The agent has evaluated no class, so each class that a lambda reads from is stood in for while it runs."""
    compilation = scope.compilation
    if compilation.tracer is not None:
        compilation.tracer.refuse("it resolves a deferred lambda")
    class_scopes = compilation.class_scopes
    top = compilation.top.variables
    compilation.class_scopes = dict(class_scopes)
    compilation.top.variables = dict(top)
    for name, value in variables.items():
        owner, qualified, leaf = name.rpartition("::")
        if qualified:
            owner = owner.removeprefix("::").lower()
            stand_in = compilation.class_scopes.setdefault(owner, Scope(compilation, compilation.top.frame, None, {}))
            stand_in.variables.setdefault(leaf, value)
    try:
        yield
    finally:
        compilation.class_scopes = class_scopes
        compilation.top.variables = top


@builtin("muster::resolve", "Any", scope=True)
def resolve(scope: Scope, value: Value) -> Value:
    return resolve_deferred(value, lambda name, arguments: scope.compilation.call(scope, name, arguments))


@builtin("muster::eval", "String", "Hash[String, Any]?", scope=True)
def evaluate(scope: Scope, code: str, variables: Hash | None = None) -> Value:
    if reserved := RESERVED.intersection(variables or ()):
        raise PuppetError(f"${min(reserved)} is reserved and cannot be given to muster::eval")
    return _evaluate(scope, Source("the code given to muster::eval", code), dict(variables or {}))


def _evaluate(scope: Scope, source: Source, variables: Hash) -> Value:
    compilation = scope.compilation
    unit = Unit(source)
    if unit.manifest.definitions:
        first = unit.manifest.definitions[0]
        raise PuppetError("Nothing can be defined in this code", Place(source, first.start, first.end))
    compilation.descend()
    try:
        return unit.body(Scope(compilation, scope.frame, compilation.top, variables))
    finally:
        compilation.depth -= 1


@builtin("muster::vault_lookup", "Any*")
def vault_lookup(*arguments: Value) -> Value:
    """The agent puts the real lookup in this one's place."""
    raise PuppetError(
        "muster::vault_lookup runs only on the agent, so that its secret stays out of the catalog",
        hint="Write Deferred('muster::vault_lookup', [PATH])",
    )
