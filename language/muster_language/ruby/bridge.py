"""What a compile can ask of Ruby.

Each method makes a `Call`, which answers Ruby's questions, and hands it to the compile's `Conversation`. That follows
the `Memo` as far as it can, and otherwise talks to a `Fork` of a `RubyProcess` from the `RubyPool`.
"""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Final

import orjson

from muster_language.catalog.binary_strings import BinaryStrings
from muster_language.catalog.document import resource_document
from muster_language.catalog.resource import Setting
from muster_language.catalog.schema import Schema
from muster_language.code.inputs import unviewed
from muster_language.code.node import Node
from muster_language.errors import Place, PuppetError, Source
from muster_language.ruby.backend import RubyBackend
from muster_language.ruby.call import Call
from muster_language.ruby.changes import find_holder
from muster_language.ruby.conversation import Conversation
from muster_language.ruby.overloads import Overloads
from muster_language.ruby.pool import RubyPool
from muster_language.ruby.resources import Resources
from muster_language.ruby.schema import make_schema
from muster_language.ruby.scopes import Scopes
from muster_language.ruby.template import facts_by_instance_variable, gather, names_in
from muster_language.ruby.twins import TWINS, with_twin
from muster_language.types import PType
from muster_language.values import Block, Value
from muster_model.reference import capitalized

if TYPE_CHECKING:
    from muster_language.compiler import Environment
    from muster_language.evaluator.compilation import Compilation
    from muster_language.evaluator.scope import Frame, Function, Scope

DEPTH_LIMIT: Final = 100


class Ruby:
    """One compile's way into Ruby. Its functions belong to that compile, and its schemas serve any of the same code."""

    def __init__(self, pool: RubyPool, compilation: Compilation) -> None:
        self._pool = pool
        self._compilation = compilation
        self.probes = compilation.inputs.probes
        self.calls: list[Call] = []
        """Those under way, outermost first."""
        self.keepers: list[Call] = []
        """Earlier calls whose copies of arrays and hashes Ruby may still hold."""
        self.binary_strings = BinaryStrings(compilation.secrets)
        self.has_large_integers = False
        self.template_methods: dict[str, Source] = {}
        """For each method that templates define, the one that was rendered last."""
        self.scopes = Scopes(compilation)
        self.resources = Resources(compilation)

    @cached_property
    def conversation(self) -> Conversation:
        return Conversation(self._compilation, self._pool.take(self._compilation.environment))

    @cached_property
    def _facts(self) -> dict[str, str]:
        return facts_by_instance_variable(list(self._compilation.node.facts))

    def _request(self, call: Call, message: list[Any], memorable: bool = True) -> Value:
        if len(self.calls) >= DEPTH_LIMIT:
            message_text = f"Calls into Ruby are nested more than {DEPTH_LIMIT} deep"
            raise PuppetError(message_text, hint="Is there an endless recursion?")
        self.calls.append(call)
        try:
            value = self.conversation.request(call, message, memorable)
        finally:
            self.calls.pop()
        if value is not None:
            call.note_root()
        return value

    def keep_state(self) -> None:
        self.conversation.keep_state()

    def ask_for_defaults(self, frame: Frame) -> None:
        """Lets the `lookupdefaults` that Ruby has given a scope find the defaults of all that is declared below it."""
        frame.find_defaults = partial(self._defaults, frame, self.calls[-1].path, self._compilation.place)
        self._compilation.ruby_finds_defaults = True

    def _defaults(self, frame: Frame, path: str, place: Place | None, type_name: str) -> dict[str, Setting]:
        call = Call(self, self.scopes.of(frame), path, [])
        return call.settings_from(self._request(call, ["lookup_defaults", type_name], False), frame, place)

    def _about(self, question: str, path: str, *details: str) -> Value:
        return self._request(Call(self, self._compilation.top, path, []), [question, path, *details])

    def function(self, name: str, path: str, legacy: bool) -> Function:
        function = partial(self.call_legacy, name, path) if legacy else self._modern_function(name, path)
        vars(function).update(follows_secrets=True)
        twin = TWINS.get((name, self._compilation.inputs.digest(path)))
        return with_twin(twin, function) if twin else function

    def _modern_function(self, name: str, path: str) -> Function:
        overloads = self.overloads(path)
        if overloads.name != name:
            raise PuppetError(f"{path} must define the function {name}, not {overloads.name}")
        function = partial(self._call, overloads, path)
        vars(function).update(takes_views=True, as_backend=partial(RubyBackend, self, overloads, path))
        return function

    def overloads(self, path: str) -> Overloads:
        return self._compilation.inputs.remembered(("ruby overloads", path), self._overloads, path)

    def _overloads(self, path: str) -> Overloads:
        description = self._about("describe_function", path)
        try:
            return Overloads(self._compilation, description)
        except PuppetError as error:
            raise PuppetError(f"A type that {path} declares is wrong: {error.message}", hint=error.hint) from None

    def _call(
        self, overloads: Overloads, path: str, scope: Scope, arguments: list[Value], block: Block | None
    ) -> Value:
        return self.call_function(overloads, Call(self, scope, path, arguments, block))

    def call_function(self, overloads: Overloads, call: Call) -> Value:
        arguments, block = call.arguments, call.block
        choice = None if overloads.dispatches_itself else overloads.choose(arguments, block)
        shape = block and [block.least, block.most, block.parameter_count]
        value = self._request(call, ["call", call.path, choice, arguments, shape])
        if choice is not None:
            overloads.check_result(choice, value)
        return value

    def batch(self, scope: Scope, path: str, *details: Value) -> list[bool]:
        """See runtime/batch.rb."""
        verdicts: list[bool] = self._request(Call(self, scope, path, []), ["batch", path, *details], False)
        return verdicts

    def call_legacy(self, name: str, path: str, scope: Scope, arguments: list[Value], block: Block | None) -> Value:
        return self._request(Call(self, scope, path, []), ["call_legacy", path, name, arguments])

    def block(self, call: Call, number: int, least: int, most: int | None, count: int) -> Block:
        """A block that Ruby passes to a function of ours."""

        def call_block(arguments: list[Value]) -> Value:
            outer, call.exchanges = call.exchanges, []
            try:
                return self._request(call, ["call_block", number, [unviewed(each) for each in arguments]], False)
            finally:
                call.exchanges = outer

        return Block(call_block, least, most, count)

    def render(self, scope: Scope, source: Source) -> str:
        names = names_in(source.path, source.text)
        variables, facts = gather(scope, names, self._facts)
        self.template_methods.update(dict.fromkeys(names.methods, source))
        if tracer := self._compilation.tracer:
            for name in facts.values():
                tracer.has_fact(name)
            for name in names.methods:
                tracer.varies(("template method", name, source.path))
        call = Call(self, scope, source.path, [*variables.values()], None, source)
        text: str = self._request(call, ["render", names.digest, source.path, variables, facts])
        return text

    def check_template(self, source: Source) -> None:
        """Compiles a template without running it."""
        call = Call(self, self._compilation.top, source.path, [], None, source)
        self._request(call, ["check_template", names_in(source.path, source.text).digest, source.path])

    def schema(self, name: str, path: str) -> Schema:
        in_ruby = partial(_parse_title, self._compilation.environment, name, path)
        return make_schema(self._about("describe_type", path, name), in_ruby)

    def data_type(self, name: str, path: str) -> PType:
        declared, interface = self._about("describe_data_type", path)
        if declared.lower() != name:
            raise PuppetError(f"{path} must define the data type {capitalized(name)}, not {declared}")
        return self._compilation.parse_type(f"Object[{{name => '{declared}',\n{interface}\n}}]")

    def finish_catalog(self) -> None:
        """Converts binary strings, and refuses what only Ruby can make and no catalog can hold."""
        compilation = self._compilation
        self._refuse_later_changes()
        self.binary_strings.convert(compilation.catalog)
        for resource in compilation.catalog.resources if self.binary_strings or self.has_large_integers else ():
            try:
                if resource.exported or not resource.virtual:
                    orjson.dumps(resource_document(resource, compilation.settings.strict))
            except TypeError:
                message = f"{resource.ref} holds an integer of more than 64 bits, or a name that is not UTF-8 text"
                raise PuppetError(message, resource.place) from None

    def _refuse_later_changes(self) -> None:
        """A change to a copy is repeated here only during the call that got it."""
        if not self.keepers:
            return
        rows = self._request(Call(self, self._compilation.top, self.keepers[0].path, []), ["later_changes"], False)
        changed = {
            id(call.lent.containers[number]): call
            for call, numbers in zip(self.keepers, rows, strict=True)
            for number in numbers
        }
        if changed and (found := find_holder(self._compilation, changed)):
            holder, call = found
            raise PuppetError(f"Ruby changes {holder} in place, after the call of {call.path} that was given it")

    def finish(self) -> None:
        if "conversation" in self.__dict__:
            self.conversation.finish()
            self._pool.give_back(self.conversation.process)


def _parse_title(environment: Environment, name: str, path: str, title: str) -> dict[str, Value]:
    """A schema outlives the compile that made it, so this needs a compile of its own."""
    with environment.session(Node("")) as session:
        attributes: dict[str, Value] = session.scope.compilation.ruby._about("parse_title", path, name, title)
        return attributes
