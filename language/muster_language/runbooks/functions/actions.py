"""Functions that have targets run a command, a script, a task or their own catalog."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from msgspec.structs import replace

from muster_language.errors import PuppetError
from muster_language.functions.builtin import builtin
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.objects import as_json, checked
from muster_language.runbooks.results import Result, ResultSet
from muster_language.runbooks.steps import StepCall, as_code_errors
from muster_language.runbooks.targets import Target
from muster_language.runbooks.task_parameters import check_parameters
from muster_language.types.text import to_text
from muster_language.values import Block, Hash, Sensitive, Value, flatten, truthy
from muster_model.actions import Action, Command, Ping, Script, Task
from muster_model.errors import Refused
from muster_model.runbooks import Run
from muster_model.tasks import TaskDefinition, UnknownTask

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

OPTIONS: Final = "Hash[String[1], Any]?"
_AVAILABLE_SECONDS: Final = 120


def description_and_options(rest: tuple[Value, ...]) -> tuple[str | None, Hash]:
    """Most steps end with a description, a hash, both or neither."""
    options = rest[-1] if rest and type(rest[-1]) is dict else {}
    return rest[0] if rest and type(rest[0]) is str else None, options


def _opened(evaluation: Evaluation, value: Value) -> Value:
    """The value with each Sensitive unwrapped, and from now on known as a secret."""
    if type(value) is Sensitive:
        evaluation.compilation.secrets.note_sensitive(value)
        return _opened(evaluation, value.value)
    if type(value) is list:
        return [_opened(evaluation, item) for item in value]
    return {key: _opened(evaluation, item) for key, item in value.items()} if type(value) is dict else value


def _variables(step: StepCall) -> dict[str, str]:
    given = _opened(step.evaluation, step.option("_env_vars", "Hash[String[1], Any]") or {})
    return {name: as_json(value) if type(value) in (list, dict) else to_text(value) for name, value in given.items()}


@builtin("run_command", "String[1]", "TargetSpec", OPTIONS)
@builtin("run_command", "String[1]", "TargetSpec", "String", OPTIONS)
def run_command(evaluation: Evaluation, command: str, targets: Value, *rest: Value) -> ResultSet:
    step = StepCall(evaluation, "run_command", "command", command, *description_and_options(rest))
    return step.on_all(evaluation.targets.resolve(targets), Command(command, _variables(step)))


@builtin("run_script", "String[1]", "TargetSpec", OPTIONS)
@builtin("run_script", "String[1]", "TargetSpec", "String", OPTIONS)
def run_script(evaluation: Evaluation, name: str, targets: Value, *rest: Value) -> ResultSet:
    step = StepCall(evaluation, "run_script", "script", name, *description_and_options(rest))
    if step.options.get("pwsh_params"):
        raise RunbookError.unsupported("run_script", "pwsh_params is for Windows, which no node runs")
    arguments = _opened(evaluation, step.option("arguments", "Array") or [])
    with as_code_errors():
        file = evaluation.tasks.script(name)
    script = Script(name, file, tuple(map(to_text, flatten(arguments))), _variables(step))
    return step.on_all(evaluation.targets.resolve(targets), script)


@builtin("run_task", "String[1]", "TargetSpec", OPTIONS)
@builtin("run_task", "String[1]", "TargetSpec", "Optional[String]", OPTIONS)
def run_task(evaluation: Evaluation, name: str, spec: Value, *rest: Value) -> ResultSet:
    step = StepCall(evaluation, "run_task", "task", name, *description_and_options(rest))
    targets = evaluation.targets.resolve(spec)
    if not targets:
        return ResultSet([])
    parameters = {key: value for key, value in step.options.items() if not key.startswith("_")}
    return step.on_all(targets, _task(step, _definition(evaluation, name), parameters))


@builtin("run_task_with", "String[1]", "TargetSpec", OPTIONS, block=1)
@builtin("run_task_with", "String[1]", "TargetSpec", "Optional[String]", OPTIONS, block=1)
def run_task_with(evaluation: Evaluation, name: str, spec: Value, *rest: Value, block: Block) -> ResultSet:
    """Parameters that don't fit the task fail only their own target."""
    step = StepCall(evaluation, "run_task", "task", name, *description_and_options(rest))
    targets = evaluation.targets.resolve(spec)
    if not targets:
        return ResultSet([])
    definition = _definition(evaluation, name)
    with as_code_errors():
        definition.action({}, noop=truthy(step.options.get("_noop")))
    tasks: dict[Target, Action] = {}
    unfit: list[Result] = []
    for target in targets:
        parameters = block(target)
        try:
            tasks[target] = _task(step, definition, checked(parameters, "Hash[String, Any]", "The lambda's result"))
        except PuppetError as error:
            failure = RunbookError(error.message, "puppetlabs.tasks/exception-error", issue_code="EXCEPTION")
            unfit.append(step.result(target, {"_error": failure.as_data()}))
    return step.conclude([*(step.result(target, value) for target, value in step.perform(tasks).items()), *unfit])


def _definition(evaluation: Evaluation, name: str) -> TaskDefinition:
    try:
        return evaluation.tasks.find(name)
    except UnknownTask as error:
        raise RunbookError(str(error), "bolt/unknown-task") from None
    except Refused as error:
        raise PuppetError(str(error)) from None


def _task(step: StepCall, definition: TaskDefinition, parameters: Hash) -> Task:
    compilation = step.evaluation.compilation
    given = _opened(step.evaluation, parameters)
    for name, value in given.items():
        checked(value, "Data", f"Task {definition.name}: parameter '{name}'")
    values = check_parameters(compilation.parse_type, definition, given)
    with as_code_errors():
        task = definition.action(values, noop=truthy(step.options.get("_noop")))
    compilation.secrets.note_sensitive([Sensitive(values.get(name)) for name in task.sensitive])
    wrapped = [name for name, value in parameters.items() if value != given[name]]
    return replace(task, sensitive=tuple(dict.fromkeys([*task.sensitive, *wrapped])))


@builtin("wait_until_available", "TargetSpec", OPTIONS)
def wait_until_available(evaluation: Evaluation, targets: Value, options: Hash | None = None) -> ResultSet:
    """`retry_interval` has no part to play, since the request waits in the node's queue."""
    description = to_text((options or {}).get("description")) or "wait until available"
    step = StepCall(evaluation, "wait_until_available", "wait_until_available", description, description, options or {})
    seconds = step.option("wait_time", "Numeric")
    wait = max(1, _AVAILABLE_SECONDS if seconds is None else seconds)
    return step.on_all(evaluation.targets.resolve(targets), Ping(), wait)


@builtin("muster::run", "TargetSpec", OPTIONS)
@builtin("muster::run", "TargetSpec", "String", OPTIONS)
def run(evaluation: Evaluation, spec: Value, *rest: Value) -> ResultSet:
    """An ordinary run of each target's own catalog."""
    step = StepCall(evaluation, "muster::run", "run", None, *description_and_options(rest))
    if unknown := step.options.keys() - {"noop", "tags", "skip_tags", "_catch_errors", "_timeout"}:
        raise PuppetError(f"muster::run() has no option {min(unknown)}")
    targets = evaluation.targets.resolve(spec)
    request = Run(
        title=step.title,
        nodes=list(dict.fromkeys(target.node for target in targets)),
        timeout=step.option("_timeout", "Integer[1]"),
        noop=bool(step.option("noop", "Boolean")),
        tags=tuple(step.option("tags", "Array[String[1]]") or ()),
        skip_tags=tuple(step.option("skip_tags", "Array[String[1]]") or ()),
    )
    values = evaluation.scheduler.perform(request) if targets else {}
    return step.conclude([step.result(target, values[target.node]) for target in targets])
