"""One call into Ruby, and the answers to what it asks of the compile."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from muster_language.code.inputs import unviewed
from muster_language.errors import PuppetError, Source
from muster_language.evaluator.jumps import Break
from muster_language.ruby import questions
from muster_language.ruby.changes import Lent, apply_changes
from muster_language.ruby.sources import look
from muster_language.ruby.wire import Wire
from muster_language.values import MISSING, Block, Value

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope
    from muster_language.ruby.bridge import Ruby

NOTES: Final = frozenset({"log", "uncacheable"})
"""What Ruby says without waiting for an answer."""


class Call(Wire):
    """Each method `on_NAME` answers a question. Its `top` chooses the top scope over the caller's."""

    __slots__ = ("block", "errors", "lent", "path", "ruby", "scope", "template")

    def __init__(
        self,
        ruby: Ruby,
        scope: Scope,
        path: str,
        values: list[Value],
        block: Block | None = None,
        template: Source | None = None,
    ) -> None:
        self.run = scope.run
        self.handles = []
        self.ruby = ruby
        self.scope = scope
        self.path = path
        self.lent = Lent(values)
        self.block = block
        self.template = template
        self.errors: list[Exception] = []
        """Raised while answering. Ruby may rescue one, or hand it back by its number."""

    def answer(self, message: list[Any]) -> bytes:
        name, *arguments = message
        try:
            if method := getattr(self, "on_" + name, None):
                value = method(*arguments)
            else:
                value = questions.ANSWERS[name](self.run, *arguments)
            if name in NOTES:
                return b""
            return self.write(["=", value, self.lent.refreshed()] if self.lent.stale else ["=", value])
        except Exception as error:
            self.errors.append(error)
            if isinstance(error, PuppetError):
                return self.write(["!", len(self.errors) - 1, "error", error.message])
            return self.write(["!", len(self.errors) - 1, "break" if isinstance(error, Break) else "jump", ""])

    def _scope(self, top: bool) -> Scope:
        return self.run.top if top else self.scope

    def _lend(self, value: Value) -> list[Value]:
        if value is MISSING:
            return []
        self.lent.values.append(value)
        return [value]

    def on_variable(self, top: bool, name: str) -> list[Value]:
        return self._lend(self._scope(top).peek(name))

    def on_variables(self, top: bool, recursive: bool) -> dict[str, Value]:
        scope = self._scope(top)
        found = dict(self.run.inputs.fact(())) if recursive or scope.parent is None else {}
        names = scope.local_names() if recursive else [*scope.variables, *(scope.unusual or ())]
        return found | {name: unviewed(scope.declared(name)) for name in names}

    def on_bound(self, top: bool, name: str) -> bool:
        scope = self._scope(top)
        if scope.parent is None:
            return scope.find(name) is not MISSING
        return name in scope.variables or name in (scope.unusual or ())

    def on_assign(self, top: bool, name: str, value: Value) -> None:
        self._scope(top).assign(name, value)
        self._lend(value)

    def on_fact(self, path: list[str]) -> list[Value]:
        value = self.run.inputs.fact_or_view(tuple(path))
        return [] if value is MISSING else [value]

    def on_facts(self, path: list[str]) -> Value:
        return self.run.inputs.fact(tuple(path))

    def on_changes(self, rows: list[list[Any]], strings: list[list[Any]]) -> None:
        apply_changes(self.run, self.lent, [call.lent for call in self.ruby.calls], rows)
        for top, name, text in strings:
            self._replace_string(self._scope(top), name, text)

    def _replace_string(self, start: Scope, name: str, text: str) -> None:
        """Our strings can't change, so the variable, and the parameter that it came from, get a new one."""
        class_name, qualified, name = name.removeprefix("::").rpartition("::")
        scope = self.run.class_scopes.get(class_name) if qualified else start
        while scope is not None and name not in scope.variables:
            scope = scope.parent
        if scope is not None:
            if scope.resource.parameters.get(name) is scope.variables[name]:
                scope.resource.parameters[name] = text
            scope.variables[name] = text

    def on_call(self, top: bool, name: str, arguments: list[Value], block: list[Any] | None) -> Value:
        function = self.run.required_function(name)
        given = self.block if block == ["given"] else self.ruby.block(self, *block) if block else None
        place = self.run.place
        try:
            return function(self._scope(top), arguments, given)
        finally:
            self.run.place = place

    def on_yield(self, arguments: list[Value]) -> Value:
        assert self.block is not None
        if len(arguments) == 1 and type(arguments[0]) is list and self.block.least > 1:
            arguments = arguments[0]
        return self.block.call(arguments)

    def on_context(self, context: Any, method: str, arguments: list[Value]) -> Value:
        member = getattr(context, method)
        value = member(*arguments) if callable(member) else member
        if method in ("cache", "cached_value"):
            self._lend(value)
        return None if method == "cache" else value

    def on_container(self, top: bool) -> list[Value]:
        frame = self._scope(top).frame
        caller = frame.caller.definition.module_name if frame.caller else None
        definition = frame.definition
        return [
            frame.resource.type,
            frame.resource.title,
            definition.keyword,
            definition.name,
            definition.module_name,
            caller,
        ]

    def on_defaults(self, top: bool, type_name: str) -> dict[str, Value]:
        return {name: setting.value for name, setting in self._scope(top).frame.defaults_for(type_name).items()}

    def on_look(self, read: str) -> str | None:
        return look(self.run.environment, self.run.inputs, read)

    def on_template_file(self) -> str | None:
        return self.run.inputs.real_path(self.path) if "/" in self.path else None

    def on_dispatch(self, path: str, arguments: list[Value], block: list[Any] | None) -> int:
        given = Block(list, block[0], block[1], block[2]) if block else None
        return self.ruby.overloads(path).choose(arguments, given)

    def on_returned(self, path: str, choice: int, value: Value) -> None:
        self.ruby.overloads(path).check_result(choice, value)
