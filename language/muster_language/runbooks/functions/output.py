"""Functions that speak to whoever follows the runbook, and those that would ask them something."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Final, NoReturn

from muster_language.functions.builtin import builtin
from muster_language.runbooks.errors import RunbookError
from muster_language.runbooks.functions.actions import OPTIONS
from muster_language.runbooks.objects import as_json
from muster_language.runbooks.results import Result, ResultSet
from muster_language.types.text import to_text
from muster_language.values import Hash, Sensitive, Value

if TYPE_CHECKING:
    from muster_language.runbooks.evaluation import Evaluation

_LEVELS: Final = {
    "out::message": "message",
    "out::verbose": "info",
    "log::trace": "debug",
    "log::debug": "debug",
    "log::info": "info",
    "log::warn": "warning",
    "log::error": "err",
    "log::fatal": "crit",
}


def _speaker(name: str) -> Callable[..., None]:
    @builtin(name, "Any")
    def say(evaluation: Evaluation, message: Value) -> None:
        is_structured = isinstance(message, list | dict | Result | ResultSet)
        evaluation.journal.say(_LEVELS[name], as_json(message, 2) if is_structured else to_text(message))

    return say


message, verbose, trace, debug, info, warn, error, fatal = map(_speaker, _LEVELS)


def _nobody(function: str) -> NoReturn:
    reason = f"{function}() has no default, and nobody is there to answer it. Make the answer a parameter"
    raise RunbookError(reason, "bolt/no-tty-error", {"function": function})


@builtin("prompt", "String", OPTIONS)
def prompt(_: Evaluation, question: str, options: Hash | None = None) -> Value:
    """As in Bolt without a terminal, the answer is the default."""
    if options is None or options.get("default") is None:
        _nobody("prompt")
    if type(options["default"]) is not str:
        raise RunbookError.invalid("The default of prompt() must be a String")
    return Sensitive(options["default"]) if options.get("sensitive") else options["default"]


@builtin("prompt::menu", "String", "Variant[Array, Hash[String[1], Any]]", OPTIONS)
def menu(_: Evaluation, question: str, choices: Value, options: Hash | None = None) -> Value:
    if options is None or options.get("default") is None:
        _nobody("prompt::menu")
    if options["default"] not in (choices.values() if type(choices) is dict else choices):
        raise RunbookError.invalid("The default of prompt::menu() must be one of its choices")
    return options["default"]
