"""Functions that steer a runbook: other runbooks, errors, parallel work and waiting."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final, NoReturn

from muster_language.errors import PuppetError
from muster_language.evaluator.jumps import Return
from muster_language.functions.builtin import builtin
from muster_language.runbooks.calls import call_runbook, checked_result, with_targets
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.functions.actions import OPTIONS
from muster_language.runbooks.futures import Call, Future
from muster_language.runbooks.objects import checked
from muster_language.types.text import to_text
from muster_language.values import Block, Hash, Value, flatten, truthy
from muster_language.values.objects import ObjectValue
from muster_model.runbooks import Sleep
from muster_model.wording import counted

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

_FUTURES: Final = "Variant[Future, Array[Future]]"
_SECONDS: Final = "Variant[Integer[0], Float[0.0]]"


@builtin("run_plan", "String", "Hash?")
def run_plan(evaluation: Evaluation, name: str, given: Hash | None = None) -> Value:
    return run_plan_on(evaluation, name, None, given)


@builtin("run_plan", "String", "TargetSpec", "Hash?")
def run_plan_on(evaluation: Evaluation, name: str, targets: Value, given: Hash | None = None) -> Value:
    runbook, given = evaluation.runbooks.find(name), given or {}
    arguments = {key: value for key, value in given.items() if not to_text(key).startswith("_")}
    if targets is not None:
        parameter, *others = runbook.info.target_parameters or ["nodes"]
        if others:
            raise PuppetError(f"{name} has both $nodes and $targets, so run_plan() must be given them by name")
        arguments = with_targets(runbook, arguments, parameter, targets)
    run_as = checked(given.get("_run_as"), "Optional[String[1]]", "run_plan(): _run_as")
    try:
        return call_runbook(evaluation, runbook, arguments, run_as)
    except RunbookError as error:
        if not truthy(given.get("_catch_errors")):
            raise
        return error.as_value()


@builtin("fail_plan", "String[1]", "String[1]?", OPTIONS, "String[1]?")
def fail_plan(
    _: Evaluation, message: str, kind: str | None = None, details: Hash | None = None, issue_code: str | None = None
) -> NoReturn:
    raise RunbookError(message, kind or "bolt/plan-failure", details, issue_code)


@builtin("fail_plan", "Error")
def fail_with_error(evaluation: Evaluation, error: ObjectValue) -> NoReturn:
    fail_plan(evaluation, *(error.values[name] for name in ("msg", "kind", "details", "issue_code")))


@builtin("catch_errors", "Array[String[1]]?", block=0)
def catch_errors(_: Evaluation, kinds: list[str] | None = None, *, block: Block) -> Value:
    try:
        return block()
    except RunbookError as error:
        if kinds is not None and error.kind not in kinds:
            raise
        return error.as_value()


@builtin("without_default_logging", block=0)
def without_default_logging(_: Evaluation, *, block: Block) -> Value:
    """Its steps are shown all the same, since a runbook's steps are its record."""
    return block()


def _result_of(evaluation: Evaluation, block: Block, *arguments: Value) -> Value:
    try:
        value = block(*arguments)
    except Return as jump:
        value = jump.value
    return checked_result(value, "A parallel block", evaluation.compilation)


def _spawn(evaluation: Evaluation, block: Block, *arguments: Value, name: str | None = None) -> Future:
    scheduler = evaluation.scheduler
    return scheduler.spawn(partial(_result_of, evaluation, block, *arguments), scheduler.current.call, name)


@builtin("background", "String[1]?", block=0)
def background(evaluation: Evaluation, name: str | None = None, *, block: Block) -> Future:
    future = _spawn(evaluation, block, name=name)
    future.call.futures.append(future)
    return future


@builtin("parallelize", "Array", block=1)
def parallelize(evaluation: Evaluation, items: list[Value], *, block: Block) -> list[Value]:
    futures = [_spawn(evaluation, block, item) for item in items]
    for future in futures:
        future.call = Call(future.call.run_as)
    return _await(evaluation, futures, None, {})


@builtin("wait", OPTIONS)
@builtin("wait", _SECONDS, OPTIONS)
@builtin("wait", _FUTURES, OPTIONS)
@builtin("wait", _FUTURES, _SECONDS, OPTIONS)
def wait(evaluation: Evaluation, *arguments: Value) -> list[Value]:
    """Without futures, it waits for all that this call of the runbook has put in the background."""
    options: Hash = next((each for each in arguments if type(each) is dict), {})
    seconds = next((each for each in arguments if type(each) in (int, float)), None)
    if arguments and isinstance(arguments[0], Future | list):
        return _await(evaluation, flatten(arguments[:1]), seconds, options)
    current = evaluation.scheduler.current
    if current in current.call.futures:
        raise RunbookError("In a background block, wait() must be told which futures", "bolt/infinite-wait")
    return _await(evaluation, current.call.futures, seconds, options)


def _await(evaluation: Evaluation, futures: list[Future], seconds: float | None, options: Hash) -> list[Value]:
    """`futures` may grow meanwhile. One that runs out of time goes no further, but its step is not cancelled."""
    scheduler = evaluation.scheduler

    def running() -> list[Future]:
        return [future for future in futures if future.state == "running"]

    if seconds is None:
        scheduler.wait_until(lambda: not running())
    elif running():
        timer = scheduler.start(Sleep(title=f"wait up to {seconds} s for futures", seconds=seconds))
        scheduler.wait_until(lambda: scheduler.has_ended(timer) or not running())
        scheduler.forget(timer)
    for future in running():
        message = f"{future} timed out after {seconds} seconds."
        future.fail(RunbookError(message, "bolt/future-timeout-error", {"future": future.name}))
    results = [future.outcome() for future in futures]
    failed = [index for index, future in enumerate(futures) if future.error]
    if failed and not truthy(options.get("_catch_errors")):
        details = {"action": "parallelize", "failed_indices": failed, "results": results}
        message = f"parallel block failed on {counted(len(failed), 'target')}"
        raise RunbookError(message, "bolt/parallel-failure", details)
    return results


@builtin("ctrl::sleep", "Numeric")
def sleep(evaluation: Evaluation, seconds: float) -> None:
    checked(seconds, _SECONDS, "ctrl::sleep()")
    evaluation.scheduler.perform(Sleep(title=f"sleep {seconds} s", seconds=seconds))


@builtin("ctrl::do_until", OPTIONS, block=0)
def do_until(evaluation: Evaluation, options: Hash | None = None, *, block: Block) -> Value:
    options = options or {}
    limit = checked(options.get("limit"), "Optional[Numeric]", "ctrl::do_until(): limit")
    interval = checked(options.get("interval"), "Optional[Numeric]", "ctrl::do_until(): interval")
    tries = 1
    while not truthy(value := block()) and not (limit and tries >= limit):
        tries += 1
        if interval:
            sleep(evaluation, interval)
    return value
