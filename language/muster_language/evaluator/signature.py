"""The parameters of a class, define, function, lambda or template, and how values are bound to them."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from muster_language.code.inputs import FactView, unviewed
from muster_language.errors import Place, PuppetError
from muster_language.evaluator.access import is_fixed
from muster_language.evaluator.scope import PENDING, Code, Scope
from muster_language.syntax import nodes
from muster_language.syntax.nodes import scalar_of
from muster_language.types import PType, core_type, describe_mismatch
from muster_language.types.mismatch import describe_type_mismatch, passes_unchecked
from muster_language.types.text import inspect
from muster_language.values import MISSING, Deferred, Value

if TYPE_CHECKING:
    from muster_language.evaluator.builder import Builder
    from muster_language.evaluator.compilation import Compilation


class Checks(NamedTuple):
    """A signature's types, evaluated."""

    types: dict[str, PType]
    """By parameter name. The result's type has the name ""."""
    unchecked_defaults: list[str]
    """The parameters whose defaults have to be checked on each use."""


class Signature:
    """A list of parameters, with their types and defaults built to code."""

    def __init__(
        self, builder: Builder, parameters: list[nodes.Parameter], return_type: nodes.Node | None = None
    ) -> None:
        self.names = [parameter.name for parameter in parameters]
        self.rest = self.names[-1] if parameters and parameters[-1].captures_rest else None
        self.required = [each.name for each in parameters if each.default is None and not each.captures_rest]
        self.most = None if self.rest else len(parameters)
        self.places = {parameter.name: builder.place(parameter) for parameter in parameters}
        types = {each.name: each.type for each in parameters if each.type} | ({"": return_type} if return_type else {})
        self._types: dict[str, Code] = {}
        self.typed_by_variables: list[str] = []
        for name, node in types.items():
            builder.names_read = set()
            self._types[name] = builder.build(node)
            if builder.names_read:
                self.typed_by_variables.append(name)
        self._types_are_fixed = all(map(is_fixed, types.values()))
        self.is_typed = bool(types)
        self.defaults: dict[str, Code] = {}
        looks_ahead = False
        for index, parameter in enumerate(parameters):
            if parameter.default is not None:
                builder.names_read = set()
                self.defaults[parameter.name] = builder.build(parameter.default)
                looks_ahead = looks_ahead or not builder.names_read.isdisjoint(self.names[index:])
        # Literal defaults are bound in one step, unless an earlier default could see that they came early.
        scalars = {each.name: scalar_of(each.default) for each in parameters if each.default and not looks_ahead}
        self._literals = {name: value for name, value in scalars.items() if value is not MISSING}
        self.computed = {name: code for name, code in self.defaults.items() if name not in self._literals}
        self.defaults_in_catalog = (
            *(name for name, value in self._literals.items() if value is not None),
            *self.computed,
        )
        self._pending = dict.fromkeys(self.names, PENDING)

    def checks(self, scope: Scope) -> Checks:
        if self._types_are_fixed:
            return scope.compilation.inputs.remembered(self, self._checks, scope)
        return self._checks(scope)

    def _checks(self, scope: Scope) -> Checks:
        types = {name: code(scope) for name, code in self._types.items()}
        for name, found in types.items():
            if not isinstance(found, PType):
                raise PuppetError(f"{inspect(found)} is not a type", self.places.get(name))
        literals = self._literals
        unchecked_defaults = [
            name
            for name in self.defaults
            if name in types and (name not in literals or not types[name].matches(literals[name]))
        ]
        return Checks(types, unchecked_defaults)

    def bind_names(self, scope: Scope, given: dict[str, Value], what: str, place: Place | None) -> None:
        """Binds `given` in a new scope, with defaults for what is absent or undef. The caller checks the names."""
        variables = scope.variables
        defaults = self.defaults
        variables.update(self._literals)
        for name, value in given.items():
            if value is not None or name not in defaults:
                variables[name] = value
        for name in self.required:
            if name not in variables:
                raise PuppetError(f"{what} needs a value for its parameter '{name}'", place or self.places[name])
        if self.computed:
            scope.unusual = self._pending
            for name, code in self.computed.items():
                if name not in variables:
                    variables[name] = code(scope)
                    scope.matches = None
            scope.unusual = None
        if self.is_typed:
            types, unchecked_defaults = self.checks(scope.compilation.top)
            for name in (*given, *unchecked_defaults):
                if name in types:
                    expected = types[name]
                    value = variables[name]
                    if type(value) not in expected.classes and not expected.matches(value):
                        self.check_unmatched(scope.compilation, what, name, expected, value, place)

    def check_unmatched(
        self, compilation: Compilation, what: str, name: str, expected: PType, value: Value, place: Place | None
    ) -> None:
        """A named parameter may take a value that is not of its type, such as a Deferred whose result will be."""
        if passes_unchecked(expected, value):
            return
        if type(value) is not Deferred:
            raise self._refusal(what, name, describe_mismatch(expected, value), place)
        try:
            result = compilation.result_type(value.name, value.arguments)
        except PuppetError as error:
            raise self._refusal(what, name, f"has a Deferred that can't be called: {error.message}", place) from None
        if result is not None and not expected.generalize().accepts(result.generalize()):
            cause = f"{describe_type_mismatch(expected, result)} from the deferred {value.name}()"
            raise self._refusal(what, name, cause, place)

    def _refusal(self, what: str, name: str, cause: str, place: Place | None) -> PuppetError:
        message = f"{what}: parameter '{name}' {cause}"
        return PuppetError(message, place, f"The parameter is defined at {self.places[name]}.")

    def bind_positions(self, scope: Scope, arguments: list[Value], what: str) -> PType | None:
        """Binds arguments in a new scope, and returns the type that the result must have."""
        if len(arguments) < len(self.required):
            raise self._too_few(arguments, what)
        given = dict(zip(self.names, arguments, strict=False))
        if self.rest in given:
            given[self.rest] = rest = [unviewed(each) for each in arguments[len(self.names) - 1 :]]
            if rest == [None] and self.rest in self.defaults:
                del given[self.rest]
        for name, value in given.items():
            scope.bind(name, value)
        if len(given) < len(self.names):
            self._bind_defaults(scope, self.names[len(given) :])
        if not self.is_typed:
            return None
        assert scope.parent is not None
        types = self.checks(scope.parent).types
        for name, expected in types.items():
            if name:
                self._check_position(scope, name, expected, what)
        return types.get("")

    def result_type(self, scope: Scope, arguments: list[Value], what: str) -> PType | None:
        """Checks a call that is not made here, so no default is evaluated."""
        if len(arguments) < len(self.required):
            raise self._too_few(arguments, what)
        types = self.checks(scope).types
        for name, value in zip(self.names, arguments, strict=False):
            if name != self.rest and name in types and not types[name].matches(value):
                raise self._refusal(what, name, describe_mismatch(types[name], value), None)
        return types.get("")

    def _too_few(self, arguments: list[Value], what: str) -> PuppetError:
        return PuppetError(f"{what} needs a value for its parameter '{self.required[len(arguments)]}'")

    def _bind_defaults(self, scope: Scope, names: list[str]) -> None:
        views = scope.unusual
        matches = scope.matches
        scope.unusual = self._pending | (views or {})
        for name in names:
            value = self.defaults[name](scope) if name in self.defaults else []
            scope.variables[name] = [value] if name == self.rest and type(value) is not list else value
            scope.matches = matches
        scope.unusual = views

    def _check_position(self, scope: Scope, name: str, expected: PType, what: str) -> None:
        value = scope.find(name)
        if type(value) is FactView:
            if expected is core_type("Hash") or expected is core_type("Any"):
                return
            value = value.whole()
        is_each = name == self.rest and str(expected).partition("[")[0] != "Array"
        items = value if is_each else (value,)
        for item in items:
            if not expected.matches(item):
                raise self._refusal(what, name, describe_mismatch(expected, item), None)


def checked_result(expected: PType | None, value: Value, what: str) -> Value:
    if expected is not None and not expected.matches(value):
        raise PuppetError(f"The result of {what} {describe_mismatch(expected, value)}")
    return value
