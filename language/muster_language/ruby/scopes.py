"""The answers to Ruby's questions about scopes. A scope of Puppet's is one of our frames, with its variables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final

from muster_language.code.inputs import unviewed
from muster_language.errors import PuppetError, Source
from muster_language.evaluator.scope import Frame, Scope
from muster_language.evaluator.units import Unit
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.ruby.call import Call, Row, Which


class Scopes:
    """The scopes that Ruby has met in one compile. The top scope's number is 0."""

    def __init__(self, compilation: Compilation) -> None:
        self._compilation = compilation
        self.frames: list[Frame] = [compilation.top.frame]
        self._numbers = {compilation.top.frame: 0}
        self._outermost = {compilation.top.frame: compilation.top}

    def number(self, frame: Frame) -> int:
        if frame not in self._numbers:
            self._numbers[frame] = len(self.frames)
            self.frames.append(frame)
        return self._numbers[frame]

    def keep(self, scope: Scope) -> None:
        """Nothing else holds a define's variables once it has run."""
        if scope.frame not in self._outermost:
            while scope.parent is not None and scope.parent.frame is scope.frame:
                scope = scope.parent
            self._outermost[scope.frame] = scope

    def of(self, frame: Frame) -> Scope:
        """The variables of a frame, without those of its lambdas."""
        compilation = self._compilation
        for scope in (
            self._outermost.get(frame),
            compilation.class_scopes.get(frame.definition.name),
            compilation.node_scope,
        ):
            if scope is not None and scope.frame is frame:
                return scope
        raise PuppetError(f"Ruby cannot reach the variables of {frame.resource.ref} from another scope")


def _enter_lambda(call: Call, which: Which, variables: dict[str, Value]) -> None:
    outer = call.scope_of(which)
    call.lambdas[which] = Scope(call.compilation, outer.frame, outer, variables)


def _leave_lambda(call: Call, which: Which) -> None:
    call.lambdas[which] = call.lambdas[which].parent or call.compilation.top


def _evaluate(call: Call, which: Which, code: str, name: str) -> Value:
    unit = Unit(Source(name, code))
    if unit.places:
        raise PuppetError("Code that Ruby evaluates cannot define a class, define, function, type or node")
    return unviewed(unit.body(call.scope_of(which)))


def _container(call: Call, which: Which) -> list[Value]:
    return call.ruby.resources.describe(call.frame(which).resource)


def _source(call: Call, which: Which) -> list[str]:
    definition = call.frame(which).definition
    return [definition.keyword, definition.name, definition.module_name]


def _parent(call: Call, which: Which) -> list[Which]:
    caller = call.frame(which).caller
    return [call.which(caller)] if caller else []


def _class_scope(call: Call, name: str) -> list[Which]:
    scope = call.compilation.class_scopes.get(name)
    return [call.which(scope.frame)] if scope else []


def _defaults(call: Call, which: Which, type_name: str) -> list[Row]:
    return call.rows_of(call.frame(which).declared_defaults(type_name))


def _own_defaults(call: Call, which: Which, type_name: str) -> list[Row]:
    return call.rows_of(call.frame(which).defaults.get(type_name, {}))


def _set_defaults(call: Call, which: Which, type_name: str, rows: list[Row], removed: list[str]) -> None:
    frame = call.frame(which)
    defaults = frame.defaults.setdefault(type_name, {})
    defaults.update(call.settings_from(rows, frame, call.compilation.place))
    for name in removed:
        defaults.pop(name, None)
    call.compilation.types_with_defaults.add(type_name)
    call.lend_all(value for _, value, _ in rows)


def _ask_for_defaults(call: Call, which: Which) -> None:
    call.ruby.ask_for_defaults(call.frame(which))


ANSWERS: Final[dict[str, Callable[..., Value]]] = {
    "enter_lambda": _enter_lambda,
    "leave_lambda": _leave_lambda,
    "evaluate": _evaluate,
    "container": _container,
    "source": _source,
    "parent": _parent,
    "class_scope": _class_scope,
    "defaults": _defaults,
    "own_defaults": _own_defaults,
    "set_defaults": _set_defaults,
    "ask_for_defaults": _ask_for_defaults,
}
