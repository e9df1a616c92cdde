"""One call into Ruby, and the answers to what it asks of the compile.

A question is a name and arguments. Its answer is `=` and a value, or `!` and the number of an exception that stays here
until Ruby hands it back. Ruby works on copies, so each array and hash that it is given is noted as lent, and the
changes that it reports are repeated on ours.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Final

from muster_language.catalog.resource import Setting
from muster_language.code.derivation import Derivation
from muster_language.code.inputs import unviewed
from muster_language.errors import CallError, MissingKeyError, Place, PuppetError, Source
from muster_language.evaluator.jumps import Break
from muster_language.evaluator.scope import Frame, Scope
from muster_language.ruby import questions, resources, scopes
from muster_language.ruby.changes import Lent, apply_changes, find_holder
from muster_language.ruby.memo import Exchanges, Misses, Transcript
from muster_language.ruby.secrets import follow_answer, follow_question, source_of
from muster_language.ruby.sources import look, look_or_probe
from muster_language.ruby.tracing import traced_answer
from muster_language.ruby.wire import Wire
from muster_language.values import MISSING, Block, Value
from muster_model.reads import NAMES

if TYPE_CHECKING:
    from muster_language.ruby.bridge import Ruby

NOTES: Final = frozenset({"log", "cache", "uncacheable", "keeps_state", "keeps_values", "also_defines"})
"""What Ruby says without waiting for an answer."""
NOTE_LINES: Final = tuple(b'["%b"' % name.encode() for name in NOTES)
_NO_EFFECT: Final = frozenset({"log", "setting", "stack"})
_ERROR_KINDS: Final = {
    CallError: "call",
    MissingKeyError: "lookup",
    PuppetError: "error",
    Break: "break",
    Exception: "jump",
}
_MISUSE: Final = (TypeError, ValueError, LookupError, AttributeError, ArithmeticError, AssertionError)
"""What our code raises when Ruby hands it a value that no manifest could."""

Which = int | None
"""A scope's number, or None for the caller's."""
Row = list[Any]
"""An attribute's name, its value, and its place in `origins` if it has one."""


class Call(Wire):
    """One request to Ruby, with what Ruby has been lent for it. Each method `on_NAME` answers a question."""

    __slots__ = (
        "arguments",
        "block",
        "derivation",
        "errors",
        "exchanges",
        "holders",
        "lambdas",
        "lent",
        "origins",
        "path",
        "results",
        "ruby",
        "saw_root",
        "scope",
        "sum_up",
        "template",
    )

    def __init__(
        self,
        ruby: Ruby,
        scope: Scope,
        path: str,
        values: list[Value],
        block: Block | None = None,
        template: Source | None = None,
    ) -> None:
        self.compilation = scope.compilation
        self.handles = []
        self.ruby = ruby
        self.scope = scope
        self.path = path
        self.arguments = values
        self.holders: dict[int, list[str]] = {}
        self.lent = Lent([*values])
        self.block = block
        self.template = template
        self.errors: list[Exception] = []
        """Raised while answering. Ruby may rescue one, or hand it back by its number."""
        self.origins: list[Setting] = []
        """The resource defaults that Ruby has been shown."""
        self.lambdas: dict[Which, Scope] = {}
        """The local scopes that Ruby has opened."""
        self.exchanges: Exchanges = []
        self.sum_up: Callable[[Call, Transcript], Misses | None] | None = None
        """For a backend's call, which may be remembered together with others like it."""
        self.results: list[tuple[str, str]] = []
        """Each string that a function or lambda has given Ruby, after what gave it."""
        self.saw_root = False
        self.derivation = Derivation(self.compilation.secrets, opens=True)
        """All that Ruby is told goes into it, and all that Ruby says comes out of it."""
        self.derivation.read_code = partial(source_of, self.compilation, path, template)
        if template is not None and "/" not in path:
            # An inline template is itself a value.
            self.derivation.use(template.text)

    def answer(self, message: list[Any]) -> bytes:
        name, *arguments = message
        try:
            if self.compilation.secrets.known:
                arguments = follow_question(self.derivation, name, arguments)
            if self.compilation.tracer is None:
                value = self._answer(name, arguments)
            else:
                value = traced_answer(self.compilation.tracer, self, name, arguments, self._answer)
            self.derivation.use(value)
            if self.compilation.secrets.known:
                follow_answer(self.compilation.secrets, name, arguments, value)
            if name in NOTES:
                return b""
            return self.write(["=", value, self.lent.refreshed()] if self.lent.stale else ["=", value])
        except Exception as error:
            if name in NOTES:
                raise
            self.errors.append(error)
            kind = next(kind for base, kind in _ERROR_KINDS.items() if isinstance(error, base))
            text = error.message if isinstance(error, PuppetError) else ""
            self.derivation.use(text)
            return self.write(["!", len(self.errors) - 1, kind, text])

    def _answer(self, name: str, arguments: list[Any]) -> Value:
        if name not in _NO_EFFECT:
            self.note_root()
        try:
            if answer := _ANSWERS.get(name):
                return answer(self, *arguments)
            return questions.ANSWERS[name](self.compilation, *arguments)
        except _MISUSE as error:
            subject = f"{arguments[1]}()" if name == "call" else f"the compiler's '{name}'"
            raise PuppetError(f"Ruby gave {subject} a value that it cannot take ({type(error).__name__})") from error

    def note_root(self) -> None:
        """A path from the stack counts as read only once it can have an effect: most calls just log it."""
        if self.saw_root:
            self.compilation.inputs.real_path(".")

    def frame(self, which: Which) -> Frame:
        return self.scope.frame if which is None else self.ruby.scopes.frames[which]

    def scope_of(self, which: Which) -> Scope:
        if which in self.lambdas:
            return self.lambdas[which]
        return self.scope if which is None else self.ruby.scopes.of(self.frame(which))

    def which(self, frame: Frame) -> Which:
        return None if frame is self.scope.frame else self.ruby.scopes.number(frame)

    def rows_of(self, settings: dict[str, Setting]) -> list[Row]:
        rows = [[name, each.value, number] for number, (name, each) in enumerate(settings.items(), len(self.origins))]
        self.origins += settings.values()
        self.lend_all(each.value for each in settings.values())
        return rows

    def settings_from(self, rows: list[Row], frame: Frame, place: Place | None) -> dict[str, Setting]:
        new = Setting(None, frame.definition, place)
        return {
            name: (new if origin is None else self.origins[origin])._replace(value=value)
            for name, value, origin in rows
        }

    def lend_all(self, values: Iterable[Value]) -> None:
        self.lent.values += values

    def _lend(self, value: Value) -> list[Value]:
        if value is MISSING:
            return []
        self.lent.values.append(value)
        return [value]

    def on_variable(self, which: Which, name: str) -> list[Value]:
        return self._lend(self.scope_of(which).peek(name))

    def on_variables(self, which: Which, recursive: bool) -> list[dict[str, Value]]:
        """The single facts, and then the variables."""
        scope = self.scope_of(which)
        facts = self.compilation.inputs.fact(()) if recursive or scope.parent is None else {}
        names = scope.local_names() if recursive else [*scope.variables, *(scope.unusual or ())]
        variables = {name: unviewed(scope.declared(name)) for name in names}
        self.lend_all(variables.values())
        return [facts, variables]

    def on_variable_names(self, which: Which) -> list[str]:
        """Those of the facts and variables in sight that are not undef."""
        scope = self.scope_of(which)
        is_set = dict.fromkeys(self.compilation.inputs.fact((NAMES,)), True)
        is_set.update((name, scope.declared(name) is not None) for name in scope.local_names())
        return [name for name in is_set if is_set[name]]

    def on_bound(self, which: Which, name: str) -> bool:
        scope = self.scope_of(which)
        if scope.parent is None:
            return scope.find(name) is not MISSING
        return name in scope.variables or name in (scope.unusual or ())

    def on_assign(self, which: Which, name: str, value: Value) -> None:
        self.scope_of(which).assign(name, value)
        self._lend(value)

    def on_fact(self, path: list[str]) -> list[Value]:
        value = self.compilation.inputs.fact_or_view(tuple(path))
        return [] if value is MISSING else [value]

    def on_facts(self, path: list[str]) -> Value:
        return self.compilation.inputs.fact(tuple(path))

    def on_changes(self, rows: list[list[Any]], strings: list[list[Any]]) -> None:
        apply_changes(self.compilation, self.lent, [call.lent for call in self.ruby.calls], rows)
        for which, name, text in strings:
            if type(name) is list:
                self._refuse_if_held(*self.results[name[0]])
                continue
            for each in self._variables_holding(name) if type(name) is int else [name]:
                self._replace_string(self.scope_of(which), each, text)

    def _refuse_if_held(self, giver: str, string: str) -> None:
        """Most results are new strings, which are Ruby's to change."""
        # Python has one object for each shorter string, so only the function tells whether it is a variable's.
        if len(string) < 2 and giver != "getvar()":
            return
        names = [f"${name}" for name in self.scope.local_names() if self.scope.declared(name) is string]
        found = find_holder(self.compilation, {id(string): giver})
        if holder := names[0] if names else found and found[0]:
            raise PuppetError(f"Ruby changes in place the string that {giver} gave it, which {holder} holds")

    def _lend_result(self, giver: str, value: Value) -> Value:
        if type(value) is str:
            self.results.append((giver, value))
        else:
            self.lent.values.append(value)
        return value

    def _variables_holding(self, position: int) -> list[str]:
        """The variables in sight whose string is that very argument."""
        if position not in self.holders:
            string, scope = self.arguments[position], self.scope
            names = [name for name in scope.local_names() if scope.declared(name) is string]
            if len(string) < 2 and len(names) > 1:
                # Python has one object for each such string, so it does not tell which variable was passed.
                raise PuppetError(f"Ruby changes in place a string that may be ${names[0]} or ${names[1]}")
            self.holders[position] = names
        return self.holders[position]

    def _replace_string(self, start: Scope, name: str, text: str) -> None:
        """Our strings can't change, so the variable, and the parameter that it came from, get a new one."""
        class_name, qualified, name = name.removeprefix("::").rpartition("::")
        scope = self.compilation.class_scopes.get(class_name) if qualified else start
        while scope is not None and name not in scope.variables:
            scope = scope.parent
        if scope is not None:
            if scope.resource.parameters.get(name) is scope.variables[name]:
                scope.resource.parameters[name] = text
            scope.variables[name] = text

    def on_call(self, which: Which, name: str, arguments: list[Value], block: list[Any] | None) -> Value:
        function = self.compilation.required_function(name)
        given = self.block if block == ["given"] else self.ruby.block(self, *block) if block else None
        place = self.compilation.place
        try:
            return self._lend_result(f"{name}()", function(self.scope_of(which), arguments, given))
        finally:
            self.compilation.place = place

    def on_yield(self, arguments: list[Value]) -> Value:
        assert self.block is not None
        if len(arguments) == 1 and type(arguments[0]) is list and self.block.least > 1:
            arguments = arguments[0]
        return self._lend_result("its lambda", self.block.call(arguments))

    def on_context(self, handle: int, method: str, arguments: list[Value]) -> Value:
        member = getattr(self.handles[handle], method)
        value = member(*arguments) if callable(member) else member
        if method == "cached_value":
            self._lend(value)
        return value

    def on_cache(self, handle: int, key: Value, value: Value) -> None:
        self._lend(self.handles[handle].cache(key, value))

    def on_keeps_state(self) -> None:
        self.ruby.keep_state()

    def on_keeps_values(self) -> None:
        self.lent.number()
        self.ruby.keepers.append(self)

    def on_also_defines(self, names: list[str]) -> None:
        """A file of the 3.x API may define more functions than its own. They can be called once it has been."""
        for name in names:
            if self.compilation.function(name) is None:
                self.compilation.functions[name] = partial(self.ruby.call_legacy, name, self.path)

    def on_stack(self) -> list[list[Value]]:
        place = self.compilation.place
        if place is None:
            return []
        self.saw_root = True
        return [[os.path.normpath(os.path.join(self.compilation.environment.tree.root, place.source.path)), place.line]]

    def on_look(self, read: str) -> str | None:
        return look(self.compilation.environment, self.compilation.inputs, read)

    def on_read(self, read: str) -> str | None:
        return look_or_probe(self.compilation.environment, self.compilation.inputs, read)

    def on_template_file(self) -> str | None:
        return self.compilation.inputs.real_path(self.path) if "/" in self.path else None

    def on_template_defining(self, method: str) -> list[str] | None:
        source = self.ruby.template_methods.get(method)
        return [source.path, source.text] if source else None

    def on_dispatch(self, path: str, arguments: list[Value], block: list[Any] | None) -> int:
        given = Block(list, block[0], block[1], block[2]) if block else None
        return self.ruby.overloads(path).choose(arguments, given)

    def on_returned(self, path: str, choice: int, value: Value) -> None:
        self.ruby.overloads(path).check_result(choice, value)


_ANSWERS: Final = {
    **scopes.ANSWERS,
    **resources.ANSWERS,
    **{name.removeprefix("on_"): method for name, method in vars(Call).items() if name.startswith("on_")},
}
