"""Sets a trace's scopes to what they would hold at each time of another node's compile."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Any

from muster_language.code.inputs import FactView
from muster_language.evaluator.compilation import Compilation
from muster_language.sharing.mutations import HOLDING
from muster_language.sharing.sameness import same
from muster_language.sharing.steps import DivergedError, History, Step
from muster_language.sharing.trace import MATCH, Trace
from muster_language.values import MISSING, Value


class Scopes:
    """A scope that no step runs in keeps its recorded variables. Each other gets new ones, filled in as time passes."""

    def __init__(self, trace: Trace, compilation: Compilation) -> None:
        self._trace = trace
        self._compilation = compilation
        self._positions: dict[History, int] = {}
        """For each scope that has been opened, which of its states it is in."""
        self._unfinished: set[History] = set()
        self._matches: dict[int, Any] = {}
        """This node's regex matches, by the id of the recorded ones that they replace."""
        self._unusual: dict[History, dict[str, Any] | None] = {}
        """What each was last given, which saves comparing it."""
        self._classes = 0
        self.assigned: list[Value] = []
        """The new values of variables, but for those that Ruby is known to change in place."""
        for history in trace.lasting:
            scope, last = history.scope, history.states[-1]
            scope.compilation, scope.variables, scope.matches = compilation, history.variables, last.matches
            scope.unusual = last.unusual and self._with_own_views(last.unusual)

    def enter_node(self, node_match: Any) -> Iterator[Step]:
        """Takes over the compilation's top scope. Gives the steps that read what differs there."""
        trace, compilation = self._trace, self._compilation
        history, variables = trace.histories[trace.top], compilation.top.variables
        compilation.top = compilation.node_scope = trace.top
        compilation.class_scopes = {}
        self.advance([history], 0)
        recorded, trace.top.variables = trace.top.variables, variables
        if list(recorded) != list(variables):
            raise DivergedError("the node has other parameters")
        for name, value in variables.items():
            if self._differs(history, name, recorded[name], value):
                yield from history.readers.get(name, ())
        if (node_match is None) != (trace.node_match is None):
            raise DivergedError("the node matches its definition in another way")
        if node_match is not None:
            yield from self._replace_match(trace.node_match, node_match)

    def advance(self, needed: Iterable[History], time: int) -> None:
        trace, compilation, positions = self._trace, self._compilation, self._positions
        for history in needed:
            if history not in positions:
                history.items = history.items or list(history.variables.items())
                history.scope.compilation, history.scope.variables = compilation, {}
                positions[history] = -1
                self._unfinished.add(history)
        for history in list(self._unfinished):
            position = bisect_right(history.times, time) - 1
            if position > positions[history]:
                self._move(history, position)
        if self._classes < len(trace.class_times) and trace.class_times[self._classes] <= time:
            count = bisect_right(trace.class_times, time)
            compilation.class_scopes.update(trace.class_scopes[self._classes : count])
            self._classes = count
        if trace.histories[trace.node_scope].times[0] < time:
            compilation.node_scope = trace.node_scope

    def _move(self, history: History, position: int) -> None:
        scope = history.scope
        count, matches, unusual = history.states[position]
        scope.variables.update(history.items[len(scope.variables) : count])
        scope.matches = matches and self._matches.get(id(matches), matches)
        scope.unusual = self._unusual[history] = unusual and self._with_own_views(unusual)
        self._reach(history, position)

    def _reach(self, history: History, position: int) -> None:
        self._positions[history] = position
        if position == len(history.states) - 1:
            self._unfinished.discard(history)

    def _with_own_views(self, unusual: dict[str, Any]) -> dict[str, Any]:
        inputs = self._compilation.inputs
        return {name: FactView(inputs, each.path) if type(each) is FactView else each for name, each in unusual.items()}

    def compare(self, histories: Iterable[History], time: int) -> list[Step]:
        """After code has run in these scopes up to a time: the steps that read what it has left different."""
        readers: list[Step] = []
        for history in histories:
            scope, start = history.scope, self._positions[history]
            position = bisect_right(history.times, time) - 1
            count, matches, unusual = history.states[position]
            if count != len(scope.variables):
                raise DivergedError("other variables are assigned")
            is_as_given = unusual is history.states[start].unusual and scope.unusual is self._unusual[history]
            if not (is_as_given or same(unusual, scope.unusual)):
                raise DivergedError("a variable holds other facts")
            if scope.matches is not (matches and self._matches.get(id(matches), matches)):
                is_new = all(state.matches is not matches for state in history.states[: start + 1])
                if not (is_new and matches and scope.matches):
                    raise DivergedError("a regex matches for only one of the nodes")
                readers += self._replace_match(matches, scope.matches)
            if position > start:
                for name, old in history.items[history.states[start].variables : count]:
                    new = scope.variables.get(name, MISSING)
                    if new is MISSING:
                        raise DivergedError("other variables are assigned")
                    if old is not new and self._differs(history, name, old, new):
                        readers += history.readers.get(name, ())
                self._unusual[history] = scope.unusual
                self._reach(history, position)
        return readers

    def _differs(self, history: History, name: str, old: Value, new: Value) -> bool:
        if type(new) in HOLDING and name not in self._trace.mutations.holders.get(history, ()):
            self.assigned.append(new)
        return not same(old, new)

    def _replace_match(self, old: Any, new: Any) -> list[Step]:
        self._matches[id(old)] = new
        return self._trace.readers.get((MATCH, id(old)), [])
