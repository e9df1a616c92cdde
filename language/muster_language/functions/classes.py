"""Built-ins that declare classes."""

from collections.abc import Callable

from muster_language.catalog.names import split_reference
from muster_language.catalog.resource import Resource
from muster_language.errors import PuppetError
from muster_language.evaluator.compilation import Compilation
from muster_language.evaluator.scope import Frame, Scope
from muster_language.functions.builtin import builtin
from muster_language.types import ClassType
from muster_language.types.text import inspect
from muster_language.values import Value, flatten


def _class_name(value: Value) -> str:
    if type(value) is not str:
        reference = split_reference(value)
        value = reference[1] if reference and reference[0] == "Class" else value
    if type(value) is not str or not value:
        raise PuppetError(f"{inspect(value)} does not name a class")
    return value.lower().removeprefix("::")


def _declaring(
    action: Callable[[Compilation, Frame, list[str]], object], scope: Scope, classes: tuple[Value, ...]
) -> list[ClassType]:
    names = [_class_name(each) for each in flatten(classes)]
    scope.compilation.affect(action, scope.frame, names)
    return [ClassType(name) for name in names]


def _include(compilation: Compilation, frame: Frame, names: list[str]) -> list[Resource]:
    """Adds all of the classes before it evaluates any."""
    classes = [compilation.loader.required_class(name) for name in names if name != "settings"]
    resources = [compilation.ensure_class(frame, found) for found in classes]
    for resource in resources:
        compilation.evaluate(resource)
    return resources


def _require(compilation: Compilation, frame: Frame, names: list[str]) -> None:
    _include(compilation, frame, names)
    parameters = frame.resource.parameters
    if names:
        given = [each for each in flatten([parameters.get("require")]) if each is not None]
        parameters["require"] = given + [ClassType(name) for name in names]


def _contain(compilation: Compilation, frame: Frame, names: list[str]) -> None:
    for resource in _include(compilation, frame, names):
        compilation.catalog.contain(frame.resource, resource)


@builtin("include", "Any+", scope=True)
def include(scope: Scope, *classes: Value) -> list[ClassType]:
    return _declaring(_include, scope, classes)


@builtin("require", "Any+", scope=True)
def require(scope: Scope, *classes: Value) -> list[ClassType]:
    return _declaring(_require, scope, classes)


@builtin("contain", "Any+", scope=True)
def contain(scope: Scope, *classes: Value) -> list[ClassType]:
    return _declaring(_contain, scope, classes)
