"""Built-ins that steer evaluation, and those that log."""

import re
from collections.abc import Callable
from typing import Final, NoReturn

from muster_language.errors import PuppetError
from muster_language.evaluator.jumps import Break, Next, Return
from muster_language.evaluator.scope import Scope
from muster_language.functions.builtin import builtin
from muster_language.types.text import ruby_text, to_text
from muster_language.values import MISSING, Block, Deferred, Sensitive, Value

_VARIABLE: Final = re.compile(r"((?:::)?(?:[a-z]\w*::)*[a-z_]\w*)(?:\.(.*))?\Z", re.ASCII | re.DOTALL)


@builtin("next", "Any?", scope=True)
def next_(scope: Scope, value: Value = None) -> NoReturn:
    raise Next(value, scope.compilation.place)


@builtin("break", scope=True)
def break_(scope: Scope) -> NoReturn:
    raise Break(None, scope.compilation.place)


@builtin("return", "Any?", scope=True)
def return_(scope: Scope, value: Value = None) -> NoReturn:
    raise Return(value, scope.compilation.place)


@builtin("fail", "Any*")
def fail(*values: Value) -> NoReturn:
    raise PuppetError(" ".join(map(ruby_text, values)) or "fail() was called")


@builtin("import", "Any*")
def import_(*names: Value) -> NoReturn:
    raise PuppetError("import is no longer part of the language", hint="Put the code in a module, or in manifests/.")


@builtin("call", "String", "Any*", scope=True)
@builtin("call", "String", "Any*", scope=True, block="any")
def call(scope: Scope, name: str, *arguments: Value, block: Block | None = None) -> Value:
    return scope.compilation.call(scope, name, list(arguments), block)


@builtin("call", "Deferred", scope=True)
def resolved(scope: Scope, value: Value) -> Value:
    """A value with each Deferred in it called, innermost first. What a call returns is left as it is."""
    if type(value) is Deferred:
        top = scope.compilation.top
        arguments = resolved(scope, value.arguments)
        if not value.name.startswith("$"):
            return scope.compilation.call(top, value.name, arguments)
        variable = top.peek(value.name[1:])
        return scope.compilation.call(top, "dig", [None if variable is MISSING else variable, *arguments])
    if type(value) is list:
        return [resolved(scope, item) for item in value]
    if type(value) is dict:
        return {key: resolved(scope, item) for key, item in value.items()}
    return Sensitive(resolved(scope, value.value)) if type(value) is Sensitive else value


@builtin("getvar", "String", "Any?", scope=True)
@builtin("getvar", "String", "Any?", scope=True, block=1)
def getvar(scope: Scope, path: str, default: Value = None, *, block: Block | None = None) -> Value:
    found = _VARIABLE.match(path)
    if found is None:
        raise PuppetError(f"getvar() needs a path that starts with a variable's name, not '{path}'")
    value = scope.peek(found[1])
    if value is MISSING:
        return default
    return scope.compilation.required_function("get")(scope, [value, found[2] or "", default], block)


def _logger(level: str) -> Callable[..., None]:
    @builtin(level, "Any*", scope=True)
    def log(scope: Scope, *values: Value) -> None:
        if level != "debug":
            scope.compilation.log(level, " ".join(map(to_text, values)))

    return log


debug, info, notice, warning, err, alert, emerg, crit = map(
    _logger, ("debug", "info", "notice", "warning", "err", "alert", "emerg", "crit")
)
