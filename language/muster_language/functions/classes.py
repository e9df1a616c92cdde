"""Built-ins that declare classes."""

from muster_language.catalog.names import split_reference
from muster_language.errors import PuppetError
from muster_language.evaluator.scope import Scope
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


@builtin("include", "Any+", scope=True)
def include(scope: Scope, *classes: Value) -> list[ClassType]:
    names = [_class_name(each) for each in flatten(classes)]
    scope.compilation.include(scope, names)
    return [ClassType(name) for name in names]


@builtin("require", "Any+", scope=True)
def require(scope: Scope, *classes: Value) -> list[ClassType]:
    references = include(scope, *classes)
    parameters = scope.resource.parameters
    if references:
        parameters["require"] = [each for each in flatten([parameters.get("require")]) if each is not None] + references
    return references


@builtin("contain", "Any+", scope=True)
def contain(scope: Scope, *classes: Value) -> list[ClassType]:
    names = [_class_name(each) for each in flatten(classes)]
    for resource in scope.compilation.include(scope, names):
        scope.compilation.catalog.contain(scope.resource, resource)
    return [ClassType(name) for name in names]
