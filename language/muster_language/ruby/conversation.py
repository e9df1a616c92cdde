"""Takes one request to its outcome: from the memo as far as that goes, and then with Ruby."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Final

from muster_language.catalog.core_types import CORE_TYPES
from muster_language.errors import Place, PuppetError, RubyKilledError, Source
from muster_language.ruby.call import Call
from muster_language.ruby.memo import Step
from muster_language.ruby.process import Ended, RubyProcess
from muster_language.ruby.sources import look, record
from muster_language.ruby.wire import MARK_BYTES
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

_OUTCOMES: Final = frozenset({"done", "raised", "failed", "left"})
_PLAIN: Final = frozenset({str, int, float, bool, type(None)})
_EXCHANGE_LIMIT: Final = 2000

Exchanges = list[tuple[Step, bytes]]


class Left(Exception):
    """Unwinds our stack while `break`, `return` or `throw` unwinds Ruby's."""


class Conversation:
    """All that one compile says to its process."""

    def __init__(self, compilation: Compilation, process: RubyProcess) -> None:
        self._compilation = compilation
        self.process = process
        self._begun = False
        self._stateful: set[str] = set()
        """The functions that have kept something for their later calls."""
        self._kept_secrets: set[str] = set()
        """Those that Ruby had when it kept state, and so may use in a later call."""
        self._left_something = False
        self._scope_number: int | None = None
        self._any_state = False
        self._tainted = False
        """Whether state was kept where no end of a compile clears it."""

    def request(self, call: Call, message: list[Any], memorable: bool = True) -> Value:
        call.derivation.use(message)
        if self._any_state or call.path in self._stateful:
            call.derivation.use([*self._kept_secrets])
        request = call.write(message)
        exchanges: Exchanges = []
        step = self.process.memo.requests.get(_memo_key(call, request)) if memorable else None
        while step is not None and not self._any_state and call.path not in self._stateful:
            if step.reads is not None:
                return self._conclude(call, step)
            answer = call.answer(step.message or call.read(step.line))
            exchanges.append((step, answer))
            step = step.next.get(answer)
        try:
            return self._conclude(call, self._ask_ruby(call, request, exchanges, memorable))
        except Ended as ended:
            where = call.read(ended.failure_line)[2:] if ended.failure_line else []
            failure = _failure(call, ended.reason, *where)
            raise (RubyKilledError(failure.message, failure.place) if ended.killed else failure) from None

    def _conclude(self, call: Call, outcome: Step) -> Value:
        compilation = self._compilation
        if outcome.reads:
            compilation.inputs.remembered(
                outcome.reads, record, compilation.environment, compilation.inputs, outcome.reads
            )
        message = outcome.message or call.read(outcome.line)
        if message[0] == "done":
            if compilation.secrets.known:
                call.derivation.made(message[1])
            return message[1]
        if message[0] == "left":
            raise Left
        if message[0] == "failed":
            raise _failure(call, *message[1:])
        error = call.errors[message[1]]
        raise error.at(_place(call, message[2], message[3])) if isinstance(error, PuppetError) else error

    def _ask_ruby(self, call: Call, request: bytes, exchanges: Exchanges, memorable: bool) -> Step:
        process, opening = self.process, self._opening(call)
        try:
            process.send(opening + request)
            line, account = self._converse(call, exchanges)
        except BaseException:
            process.close()  # We no longer know whose turn it is.
            raise
        reads, purity = account
        self._left_something |= purity != "pure"
        self._tainted |= purity == "tainted"
        self._any_state |= purity in ("tainted", "compile")
        if purity == "function":
            self._stateful.add(call.path)
        if (self._any_state or call.path in self._stateful) and call.derivation.has_secret():
            self._kept_secrets |= call.derivation.secret
        outcome = _step(line, call.read(line), tuple(reads))
        if memorable and purity == "pure" and not self._any_state and len(exchanges) < _EXCHANGE_LIMIT:
            process.memo.keep(_memo_key(call, request), exchanges, outcome)
        return outcome

    def _opening(self, call: Call) -> bytes:
        """What Ruby must know before a request, and the memo must not."""
        compilation, lines = self._compilation, b""
        if not self._begun:
            self._begun = True
            if not self.process.loaded.answers:
                self.process.loaded.answers.append(("release:", compilation.settings.release))
            lines = call.write(["begin", compilation.environment.tree.root, compilation.settings.release])
        number = call.ruby.scopes.number(call.scope.frame)
        call.ruby.scopes.keep(call.scope)
        if number != self._scope_number:
            self._scope_number = number
            lines += call.write(["scope", number])
        return lines

    def keep_state(self) -> None:
        """Stops the use of the memo for the rest of the compile."""
        self._any_state = True

    def _converse(self, call: Call, exchanges: Exchanges) -> tuple[bytes, list[Any]]:
        """Questions that were answered on the way through the memo get the same answers, and take no effect again."""
        process, allowed = self.process, self._compilation.settings.ruby_seconds
        deadline = time.monotonic() + allowed
        answered = exchanges[::-1]
        while True:
            line = process.receive(deadline, allowed)
            if answered and line == answered[-1][0].line:
                process.send(answered.pop()[1])
                continue
            message = call.read(line)
            if message[0] == "code":
                process.send(self._code(call, *message[1:]))
            elif answered and message[0] != "failed":
                raise Ended("Ruby did something else when given the same input, so it keeps state that we cannot see")
            elif message[0] in _OUTCOMES:
                return line, call.read(process.receive(deadline, allowed))
            else:
                step = _step(line, message)
                # The clock is Ruby's own: one `include` from a function may be the whole compile.
                asked = time.monotonic()
                answer = call.answer(message)
                deadline += time.monotonic() - asked
                if len(exchanges) < _EXCHANGE_LIMIT:
                    exchanges.append((step, answer))
                process.send(answer)

    def _code(self, call: Call, kind: str, subject: str) -> bytes:
        """Ruby asks for code only the first time, so these questions are no part of what the memo keeps."""
        compilation = self._compilation
        if kind == "template":
            assert call.template is not None
            return call.write(["=", call.template.text])
        if kind == "core_type":
            schema = CORE_TYPES.get(subject)
            return call.write(["=", schema and [sorted(schema.attributes or ()), schema.key_attributes]])
        if kind == "text":
            return call.write(["=", (compilation.inputs.file(subject) or b"").decode(errors="surrogateescape")])
        answer = look(compilation.environment, compilation.inputs, subject)
        self.process.loaded.answers.append((subject, answer))
        return call.write(["=", answer])

    def finish(self, call: Call) -> None:
        """Has Ruby forget the compile. A process that cannot is closed."""
        try:
            if self._tainted or (self._left_something and not self.request(call, ["finish"], False)):
                self.process.close()
        except PuppetError:
            self.process.close()


def _memo_key(call: Call, request: bytes) -> bytes:
    """Ruby can tell whether its caller is the top scope without asking."""
    return request + b"top" if call.scope.frame.caller is None else request


def _step(line: bytes, message: list[Any], reads: tuple[str, ...] | None = None) -> Step:
    shareable = message[0] in ("fact", "facts") or (_PLAIN.issuperset(map(type, message)) and MARK_BYTES not in line)
    return Step(line, message if shareable else None, reads)


def _failure(call: Call, text: str, path: str | None = None, line: int = 0) -> PuppetError:
    place, text = _place(call, path, line), call.derivation.censored(text)
    return PuppetError(text if place or call.path in text else f"{text}, in {call.path}", place)


def _place(call: Call, path: str | None, line: int) -> Place | None:
    if call.template is not None and path == call.template.path:
        return _whole_line(call.template, line)
    content = call.compilation.environment.tree.read(path) if path else None
    return _whole_line(Source(path, content.decode(errors="replace")), line) if path and content else None


def _whole_line(source: Source, line: int) -> Place:
    start = source.at_line(line).start
    text = source.text[start:].partition("\n")[0]
    return Place(source, start + len(text) - len(text.lstrip()), start + len(text.rstrip()))
