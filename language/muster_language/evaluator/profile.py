"""Where a compile's time goes, by class, function and template."""

from collections import Counter
from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from muster_language.evaluator.scope import Function, Scope
from muster_language.values import Block, Value

T = TypeVar("T")


class Row(NamedTuple):
    """The calls of one class, define, function or template, and their time."""

    kind: str
    name: str
    calls: int
    seconds: float
    """Less the time of the other rows that ran inside it."""


class Profile:
    """A timer of one compile's classes, defines, functions and templates."""

    def __init__(self) -> None:
        self._calls: Counter[tuple[str, str]] = Counter()
        self._seconds: dict[tuple[str, str], float] = {}
        self._inner = 0.0

    def time(self, kind: str, name: str, work: Callable[..., T], *arguments: Any) -> T:
        outer = self._inner
        self._inner = 0.0
        start = perf_counter()
        try:
            return work(*arguments)
        finally:
            spent = perf_counter() - start
            self._calls[kind, name] += 1
            self._seconds[kind, name] = self._seconds.get((kind, name), 0.0) + spent - self._inner
            self._inner = outer + spent

    def timed(self, name: str, function: Function) -> Function:
        def call(scope: Scope, arguments: list[Value], block: Block | None) -> Value:
            if name in ("template", "epp") and arguments:
                return self.time("template", str(arguments[0]), function, scope, arguments, block)
            return self.time("function", name, function, scope, arguments, block)

        vars(call).update(getattr(function, "__dict__", {}))
        return call

    def rows(self) -> list[Row]:
        rows = [Row(*key, self._calls[key], seconds) for key, seconds in self._seconds.items()]
        return sorted(rows, key=lambda row: -row.seconds)
