"""Calls a runbook, from outside or from another, with its parameters by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from muster_language.errors import PuppetError, did_you_mean
from muster_language.evaluator.scope import Scope
from muster_language.functions.python import from_python
from muster_language.runbooks.data_types import runbook_type
from muster_language.runbooks.definitions import Runbook
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.futures import Call
from muster_language.types.text import to_text
from muster_language.values import Hash, Sensitive, Value
from muster_model.runbooks import Invocation
from muster_model.tasks import read_word

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation
    from muster_language.runbooks.evaluation import Evaluation


def starting_arguments(compilation: Compilation, runbook: Runbook, invocation: Invocation) -> Hash:
    """What a person gave is never Sensitive, so it is wrapped for the parameters whose types ask for that."""
    types = runbook.signature.checks(compilation.top).types
    sensitive = {each.name for each in runbook.info.parameters if each.sensitive}

    def wrapped(name: str, value: Value) -> Value:
        return Sensitive(value) if name in sensitive and value is not None else value

    arguments = {name: wrapped(name, from_python(value)) for name, value in invocation.parameters.items()}
    for name, word in invocation.words.items():
        value = wrapped(name, from_python(read_word(word)))
        arguments[name] = value if name not in types or types[name].matches(value) else wrapped(name, word)
    compilation.secrets.note_sensitive(arguments)
    if invocation.targets and len(takers := runbook.info.target_parameters) == 1:
        return with_targets(runbook, arguments, takers[0], ",".join(invocation.targets))
    if invocation.targets:
        compilation.log("warning", f"The targets are not used: {runbook.info.name} has no one parameter for them")
    return arguments


def with_targets(runbook: Runbook, arguments: Hash, parameter: str, targets: Value) -> Hash:
    if arguments.get(parameter) is not None:
        raise PuppetError(f"{runbook.info.name} is given its targets twice, once as the parameter '{parameter}'")
    return arguments | {parameter: targets}


def call_runbook(evaluation: Evaluation, runbook: Runbook, arguments: Hash, run_as: str | None = None) -> Value:
    compilation, future, name = evaluation.compilation, evaluation.scheduler.current, runbook.info.name
    for given in arguments:
        if given not in runbook.signature.names:
            hint = did_you_mean(to_text(given), runbook.signature.names)
            raise PuppetError(f"{name} has no parameter named '{to_text(given)}'", hint=hint)
    scope = Scope(compilation, compilation.top.frame, compilation.top, {})
    scope.matches = False
    caller, future.call = future.call, Call(run_as or future.call.run_as)
    compilation.descend()
    try:
        runbook.signature.bind_names(scope, arguments, name, None)
        return checked_result(runbook.body(scope), f"The runbook {name}", compilation)
    finally:
        compilation.depth -= 1
        future.call = caller


def checked_result(value: Value, what: str, compilation: Compilation) -> Value:
    if not runbook_type("PlanResult").matches(value):
        text = to_text(value)
        message = f"{what} gave a value that is no PlanResult: {text}"
        raise RunbookError(message, "bolt/invalid-plan-result", {"result_string": text}).at(compilation.place)
    return value
