"""Checks the values given to a task against the types in its metadata."""

from collections.abc import Callable, Mapping
from typing import Any

from muster_language.errors import PuppetError
from muster_language.functions.python import from_python
from muster_language.types import PType
from muster_language.types.mismatch import describe_mismatch
from muster_model.actions import Parameters
from muster_model.errors import Refused
from muster_model.tasks import Parameter, TaskDefinition, read_word


def check_parameters(
    parse_type: Callable[[str], PType],
    task: TaskDefinition,
    given: Mapping[str, Any],
    words: Mapping[str, str] | None = None,
) -> Parameters:
    """The values with their defaults. Each of `words` is text, which is read as JSON if that gives the right type."""
    declared = task.parameters or {}
    types = {name: _type_of(parse_type, task, name, parameter) for name, parameter in declared.items()}
    values = dict(given)
    for name, word in (words or {}).items():
        value = read_word(word)
        values[name] = value if name not in types or _fits(types[name], value) else word
    try:
        values = task.with_defaults(values)
    except Refused as error:
        raise PuppetError(str(error)) from None
    faults = [
        _describe(name, declared[name], ptype, values)
        for name, ptype in types.items()
        if not _fits(ptype, values.get(name))
    ]
    if faults:
        raise PuppetError(f"Task {task.name}: {'; '.join(faults)}")
    return values


def _type_of(parse_type: Callable[[str], PType], task: TaskDefinition, name: str, parameter: Parameter) -> PType:
    try:
        return parse_type(parameter.type or "Data")
    except PuppetError as error:
        raise PuppetError(f"Task {task.name}: the type of parameter '{name}' is not valid: {error.message}") from None


def _fits(ptype: PType, value: Any) -> bool:
    try:
        return ptype.matches(from_python(value))
    except PuppetError:
        return False


def _describe(name: str, parameter: Parameter, ptype: PType, values: Parameters) -> str:
    if name not in values:
        return f"expects a value for parameter '{name}'"
    if parameter.sensitive:
        return f"the sensitive parameter '{name}' is not of the type {parameter.type}"
    return f"parameter '{name}' {describe_mismatch(ptype, from_python(values[name]))}"
