"""Takes one request to its outcome: from the memo as far as that goes, and then with Ruby.

Following the memo answers each remembered question for real. Where an answer leads off the known paths, Ruby gets the
request after all. It asks the same questions again, and is given the same answers without their taking effect twice.

A call is remembered only if it was pure and did not look outside. Once Ruby has kept something, the calls that could
find it pass the memo by for the rest of the compile.
"""

from __future__ import annotations

import time
from collections import defaultdict
from typing import TYPE_CHECKING, Any, Final

from muster_language.errors import Place, PuppetError, RubyKilledError, Source
from muster_language.ruby.call import Call
from muster_language.ruby.call_probes import Transcript
from muster_language.ruby.fork import OUTCOMES, READ, Account, Fork, Request
from muster_language.ruby.memo import Memo, Step
from muster_language.ruby.process import Ended, RubyProcess
from muster_language.ruby.sources import record
from muster_language.ruby.wire import MARK_BYTES
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

_CALLS: Final = (b'["call",', b'["call_legacy",', b'["render",')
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
        self._fork = Fork(compilation.environment, compilation.inputs, process)
        self._stateful: set[str] = set()
        """The functions and templates that use a file which has kept something for its later calls."""
        self._kept_secrets: set[str] = set()
        """Those that Ruby had when it kept state, and so may use in a later call."""
        self._any_state = False
        """Whether something was kept where any call may find it."""
        self._probed_files: dict[str, bool] = {}
        """For each file that has kept something, whether only calls that are probes have used it since."""
        self._recalled: defaultdict[bytes, list[Transcript]] = defaultdict(list)
        """The calls that were made for this request already, to check its probes."""
        for probe, transcript in compilation.inputs.probes.results.items():
            if probe.kind == "call":
                self._recalled[transcript.request].append(transcript)

    def request(self, call: Call, message: list[Any], memorable: bool = True) -> Value:
        call.derivation.use(message)
        if self._any_state or call.path in self._stateful:
            call.derivation.use([*self._kept_secrets])
        request = call.write(message)
        exchanges: Exchanges = []
        step = self.process.memo.requests.get(_memo_key(call, request)) if memorable else None
        if self._recalled and self._recalled.get(request) and not self._any_state and call.path not in self._stateful:
            step = self._follow(call, self._recalled[request].pop(0), exchanges)
            if step:
                return self._conclude(call, step)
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

    def _follow(self, call: Call, transcript: Transcript, exchanges: Exchanges) -> Step | None:
        """The outcome of a call that has been made already, unless the compile answers it otherwise."""
        for question, expected in transcript.exchanges:
            message = call.read(question)
            answer = call.answer(message)
            exchanges.append((Step(question, None), answer))
            if answer != expected and not question.startswith(READ):
                return None
        transcript.log(self._compilation.inputs.probes, call.path, call.template)
        self._compilation.inputs.probes.look_afresh()
        call.ruby.scopes.keep(call.scope)
        return Step(transcript.outcome, None, transcript.reads)

    def _ask_ruby(self, call: Call, line: bytes, exchanges: Exchanges, memorable: bool) -> Step:
        scope_number = call.ruby.scopes.number(call.scope.frame)
        call.ruby.scopes.keep(call.scope)
        try:
            request = self._fork.send(line, scope_number, call.template)
            last = self._converse(call, request, exchanges)
            account = self._fork.account(request)
        except BaseException:
            self.process.close()  # We no longer know whose turn it is.
            raise
        self._note_state(call, account)
        outcome = _step(last, call.read(last), account.reads)
        repeatable = account.purity == "pure" and not self._any_state and len(exchanges) < _EXCHANGE_LIMIT
        if request.consults or request.varies or account.stateful_files:
            said = [(step.line, answer) for step, answer in exchanges]
            transcript = Transcript(line, scope_number, said, last, account.reads)
            self._note_outside(call, request, account, transcript if repeatable else None)
        elif memorable and repeatable and call.path not in self._stateful:
            self.process.memo.keep(_memo_key(call, line), exchanges, outcome)
            for read in account.reads:
                self.process.memo.users[read].add(call.path)
        if request.consults or account.purity != "pure":
            self._compilation.inputs.probes.look_afresh()
        return outcome

    def _note_state(self, call: Call, account: Account) -> None:
        self._any_state |= account.purity == "stateful"
        for path in account.stateful_files:
            self._stateful |= {call.path, *self.process.memo.users.get(f"file:{path}", ())}
        if (self._any_state or call.path in self._stateful) and call.derivation.has_secret():
            self._kept_secrets |= call.derivation.secret

    def _note_outside(self, call: Call, request: Request, account: Account, transcript: Transcript | None) -> None:
        """A call is a probe if it consulted the outside, or uses a file that may have kept what such a call learned.

        It can be made again alone only if all that it could find was kept by other probes.
        """
        inputs, files = self._compilation.inputs, account.stateful_files
        probed = [self._probed_files[path] for path in files if path in self._probed_files]
        is_probe = bool(request.consults) or any(probed)
        for path in files:
            self._probed_files.setdefault(path, is_probe)
        if not is_probe:
            reasons = request.varies
        elif (
            transcript and all(probed) and transcript.request.startswith(_CALLS) and not transcript.holds_ruby_objects()
        ):
            transcript.log(inputs.probes, call.path, call.template)
            reasons = []
        else:
            doing = next(iter(request.consults), f"{call.path} may use what Ruby kept from outside")
            reasons = [f"{doing}, in a call that cannot be made again by itself"]
        for reason in reasons:
            call.answer(["uncacheable", reason])

    def keep_state(self) -> None:
        """Stops the use of the memo for the rest of the compile."""
        self._any_state = True

    def _converse(self, call: Call, request: Request, exchanges: Exchanges) -> bytes:
        fork = self._fork
        answered = exchanges[::-1]
        while True:
            line = fork.receive(request)
            if answered and line == answered[-1][0].line:
                fork.reply(line, answered.pop()[1])
                continue
            message = call.read(line)
            if answered and message[0] != "failed":
                raise Ended("Ruby did something else when given the same input, so it keeps state that we cannot see")
            if line.startswith(OUTCOMES):
                return line
            step = _step(line, message)
            # The clock is Ruby's own: one `include` from a function may be the whole compile.
            asked = time.monotonic()
            answer = call.answer(message)
            request.deadline += time.monotonic() - asked
            if len(exchanges) < _EXCHANGE_LIMIT:
                exchanges.append((step, answer))
            fork.reply(line, answer)

    def finish(self) -> None:
        self._fork.end()
        if self._compilation.inputs.probes.changed_meanwhile():
            # Ruby may have read other content than we digested.
            self.process.memo = Memo()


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
