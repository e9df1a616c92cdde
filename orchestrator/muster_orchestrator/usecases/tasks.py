"""Lists and describes the tasks of an environment."""

from typing import Any

from msgspec import UNSET
from typing_extensions import TypedDict

from muster_model.actions import REDACTED
from muster_model.tasks import Parameter, TaskDefinition
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest, names_in, page
from muster_orchestrator.trust.rights import Attempt, may_list
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import limits
from muster_proto.errors import Refused


class ParameterDescription(TypedDict):
    """One parameter of a task. `type` is in Puppet's language."""

    type: str
    description: str
    sensitive: bool
    default: Any


class TaskDescription(TypedDict):
    """A task. With null for `parameters` it takes any, and with an `error` it can't be run."""

    name: str
    description: str
    parameters: dict[str, ParameterDescription] | None
    supports_noop: bool
    private: bool
    builtin: bool
    error: str | None


def list_tasks(
    service: Orchestrator, caller: Caller, environment: str, paging: PageRequest, *, private: bool = False
) -> Page[TaskDescription]:
    """One task's bad metadata hides no other."""
    limits.require_library(service, caller, environment)
    library = service.libraries.open(environment)
    described = {}
    for name in (name for name in library.names() if may_list(caller, Attempt("task", name, environment))):
        try:
            described[name] = _describe(library.find(name))
        except Refused as error:
            described[name] = _describe(TaskDefinition(name), str(error))
    names = [name for name, task in described.items() if private or not task["private"]]
    return page([described[name] for name in names_in(names, paging)], "name", paging)


def show_task(service: Orchestrator, caller: Caller, environment: str, name: str) -> TaskDescription:
    limits.require_listed(service, caller, Attempt("task", name, environment))
    return _describe(service.libraries.open(environment).find(name)) | {"name": name}


def _describe(task: TaskDefinition, error: str | None = None) -> TaskDescription:
    parameters = task.parameters
    return {
        "name": task.name,
        "description": task.description,
        "parameters": None if parameters is None else {name: _parameter(each) for name, each in parameters.items()},
        "supports_noop": task.supports_noop,
        "private": task.private,
        "builtin": task.builtin is not None,
        "error": error,
    }


def _parameter(parameter: Parameter) -> ParameterDescription:
    default = None if parameter.default is UNSET else parameter.default
    return {
        "type": parameter.type or "Data",
        "description": parameter.description or "",
        "sensitive": bool(parameter.sensitive),
        "default": REDACTED if parameter.sensitive and default is not None else default,
    }
