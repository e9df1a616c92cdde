"""The kinds of step in a YAML runbook: the keys that each may have, and the call that it stands for."""

from collections.abc import Callable
from typing import Final, NamedTuple

from muster_language.errors import Source
from muster_language.evaluator.scope import Scope
from muster_language.evaluator.units import Unit
from muster_language.runbooks.objects import checked
from muster_language.runbooks.syntax import Manifest
from muster_language.values import Hash, Value

COMMON_KEYS: Final = ("name", "description", "targets")
_OPTIONS: Final = ("catch_errors", "run_as", "env_vars", "noop")
_IN_ORDER: Final = Source(
    "a resources step",
    """$resources.map |$each| { Resource[$each['type']] { $each['title']: * => $each['parameters'] } }
    .reduce |$earlier, $later| { $earlier -> $later }""",
)


class StepKind(NamedTuple):
    """One kind of step. `perform` takes the step with its code evaluated."""

    perform: Callable[[Scope, Hash], Value]
    required: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()


def _options(step: Hash) -> Hash:
    """The last argument of the step's function."""
    parameters: Hash = checked(step.get("parameters") or {}, "Hash", "parameters")
    for_scripts = {key: step[key] for key in ("arguments", "pwsh_params") if step.get(key)}
    return parameters | for_scripts | {f"_{key}": step[key] for key in _OPTIONS if key in step}


def _calling(function: str, *keys: str) -> Callable[[Scope, Hash], Value]:
    def perform(scope: Scope, step: Hash) -> Value:
        description = [step["description"]] if step.get("description") else []
        return scope.compilation.call(scope, function, [*(step[key] for key in keys), *description, _options(step)])

    return perform


def _saying(function: str, key: str) -> Callable[[Scope, Hash], Value]:
    return lambda scope, step: scope.compilation.call(scope, function, [step[key]])


def _plan(scope: Scope, step: Hash) -> Value:
    targets = [] if step.get("targets") is None else [step["targets"]]
    return scope.compilation.call(scope, "run_plan", [step["plan"], *targets, _options(step)])


def _resources(scope: Scope, step: Hash) -> Value:
    manifest = Manifest(Unit(_IN_ORDER), {"resources": [resource_of(each) for each in step["resources"]]})
    options = _options(step) | ({"_description": step["description"]} if step.get("description") else {})
    scope.compilation.call(scope, "apply_prep", [step["targets"], {"_catch_errors": step.get("catch_errors")}])
    return scope.compilation.call(scope, "apply", [step["targets"], options, manifest])


def resource_of(written: Value) -> Hash | None:
    """A resource has a `type` and a `title`, or one key that is its type. None if it has neither form."""
    keys = [key for key in written if key != "parameters"] if type(written) is dict else []
    if "type" in keys and "title" in keys:
        type_name, title = written["type"], written["title"]
    elif len(keys) == 1 and keys[0] not in ("type", "title"):
        type_name, title = keys[0], written[keys[0]]
    else:
        return None
    return {"type": type_name, "title": title, "parameters": written.get("parameters") or {}}


_ON_NODES: Final = ("catch_errors", "run_as")
STEP_KINDS: Final = {
    "command": StepKind(_calling("run_command", "command", "targets"), ("targets",), (*_ON_NODES, "env_vars")),
    "script": StepKind(
        _calling("run_script", "script", "targets"), ("targets",), (*_ON_NODES, "env_vars", "arguments", "pwsh_params")
    ),
    "task": StepKind(_calling("run_task", "task", "targets"), ("targets",), (*_ON_NODES, "noop", "parameters")),
    "upload": StepKind(
        _calling("upload_file", "upload", "destination", "targets"), ("destination", "targets"), _ON_NODES
    ),
    "download": StepKind(
        _calling("download_file", "download", "destination", "targets"), ("destination", "targets"), _ON_NODES
    ),
    "plan": StepKind(_plan, (), (*_ON_NODES, "parameters")),
    "resources": StepKind(_resources, ("targets",), (*_ON_NODES, "noop")),
    "eval": StepKind(lambda _, step: step["eval"]),
    "message": StepKind(_saying("out::message", "message")),
    "verbose": StepKind(_saying("out::verbose", "verbose")),
}
