"""Follows the arrays and hashes that Ruby changes in place.

Such a change shows in every variable and attribute that holds the container, so equal values are no longer as good as
each other. Each step that writes or reads one of those holders therefore runs for every node, with new containers. A
replay may then change any container in place, so long as nothing but those holders has it.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Final

from muster_language.evaluator.compilation import declare_resource
from muster_language.sharing.steps import DivergedError, History, Step
from muster_language.values import Deferred, Sensitive, Value

if TYPE_CHECKING:
    from muster_language.sharing.trace import Trace

HOLDING: Final = frozenset({list, dict, Sensitive, Deferred})


class Mutations:
    """The holders of what a recorded compile changed. Raises `DivergedError` if a replay could not renew them all."""

    def __init__(self, trace: Trace, changed: set[int], facts: Value) -> None:
        """`changed` has the containers' ids."""
        self._changed = changed
        self._settled: set[int] = set()
        """The containers that other holders have. A replay takes them over, so it must leave them as they are."""
        self.holders: dict[History | Step, set[str]] = {}
        """The names of the variables of a scope, or of the attributes in a declaration or a binding."""
        for history in trace.histories.values():
            for number, name in self._sort(history, history.variables):
                trace.varying.update(history.readers.get(name, ()), _writer(trace, history, number))
        for binding in trace.bindings.values():
            if self._sort(binding, binding.after):
                trace.varying.add(binding)
        others = [facts]
        for effect in trace.effects:
            if effect.key[0] is not declare_resource:
                others += (effect.key, effect.result)
            elif self._sort(effect, effect.key[4]) and effect.parent:
                trace.varying.add(effect.parent)
        if self._holds_changed(others):
            raise DivergedError("Ruby changes a fact, a default or an override in place")

    def _sort(self, owner: History | Step, table: dict[str, Value]) -> list[tuple[int, str]]:
        found = [
            (number, name)
            for number, (name, value) in enumerate(table.items())
            if type(value) in HOLDING and id(value) not in self._settled and self._holds_changed([value])
        ]
        if found:
            self.holders[owner] = {name for _, name in found}
        return found

    def _holds_changed(self, values: list[Value]) -> bool:
        held = containers_in(values)
        if held.isdisjoint(self._changed):
            self._settled |= held
            return False
        return True

    def check(self, changed: set[int], new_values: list[Value]) -> None:
        """For the end of a replay. `new_values` are those that it has put in other holders."""
        if not (changed.isdisjoint(self._settled) and changed.isdisjoint(containers_in(new_values))):
            raise DivergedError("Ruby changes something else in place")


def containers_in(values: Iterable[Value]) -> set[int]:
    found = set()
    waiting = list(values)
    for value in waiting:
        kind = type(value)
        if kind is str:
            continue
        if kind is list or kind is dict:
            if id(value) not in found:
                found.add(id(value))
                waiting += value.values() if kind is dict else value
        elif kind is Sensitive:
            waiting.append(value.value)
        elif kind is Deferred:
            waiting.append(value.arguments)
        elif isinstance(value, tuple):
            waiting += value
    return found


def _writer(trace: Trace, history: History, number: int) -> Iterator[Step]:
    """The step that assigned a scope's variable of that number, unless the compile started with it."""
    position = bisect_right([state.variables for state in history.states], number)
    time = history.times[position] + (position == 0)
    started = bisect_left(trace.step_starts, time)
    step = trace.steps[started - 1] if started else trace.root
    while step.parent is not None and step.end < time:
        step = step.parent
    if step.parent is not None:
        yield step
