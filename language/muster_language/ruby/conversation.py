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
from muster_language.hiera.context import NotFound
from muster_language.ruby.call import Call
from muster_language.ruby.call_probes import can_repeat, log_call
from muster_language.ruby.fork import OUTCOMES, READ, Account, Fork, Request
from muster_language.ruby.memo import SIZE_LIMIT, Step, Transcript, Tree, graft, opening
from muster_language.ruby.process import Ended, RubyProcess
from muster_language.ruby.sources import record
from muster_language.ruby.wire import MARK_BYTES
from muster_language.ruby.witness import confirmed
from muster_language.values import Value

if TYPE_CHECKING:
    from muster_language.evaluator.compilation import Compilation

_PLAIN: Final = frozenset({str, int, float, bool, type(None)})
_EXCHANGE_LIMIT: Final = 2000
_OF_A_NODE: Final = (b'["call', b'["render",')
"""The other requests are about the code."""


class Left(Exception):
    """Unwinds our stack while `break`, `return` or `throw` unwinds Ruby's."""


class Conversation:
    """All that one compile says to its process."""

    def __init__(self, compilation: Compilation, process: RubyProcess) -> None:
        self._compilation = compilation
        self.process = process
        self._fork = Fork(compilation.environment, compilation.inputs, process)
        self._own: Tree = {}
        """What this compile's fork has said, which serves no other compile as it is."""
        self._own_size = 0
        self._transcripts: dict[object, Transcript] = {}
        self._unconfirmed: dict[object, tuple[str, Transcript]] = {}
        """The calls that Ruby has run, each after its file, until a second fork has given the same."""
        self.confirms_all = False
        """For a compile whose calls other nodes will skip."""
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

    def may_use_memo(self, path: str) -> bool:
        return not self._any_state and path not in self._stateful

    def request(self, call: Call, message: list[Any], memorable: bool = True) -> Value:
        call.derivation.use(message)
        line = call.write(message)
        outcome = None
        if not self.may_use_memo(call.path):
            call.derivation.use([*self._kept_secrets])
        elif self._recalled and self._recalled.get(line):
            outcome = self._follow_recalled(call, self._recalled[line].pop(0))
        elif memorable:
            outcome = self._follow_memo(call, opening(line, call.scope.frame.caller is None))
        if self._compilation.tracer is not None and line.startswith(_OF_A_NODE):
            self._compilation.tracer.called(call.path)
        try:
            return self._conclude(call, outcome or self._ask_ruby(call, line, memorable))
        except Ended as ended:
            where = call.read(ended.failure_line)[2:] if ended.failure_line else []
            failure = _failure(call, ended.reason, *where)
            raise (RubyKilledError(failure.message, failure.place) if ended.killed else failure) from None

    def record_code(self, reads: tuple[str, ...]) -> None:
        inputs = self._compilation.inputs
        inputs.remembered(reads, record, self._compilation.environment, inputs, reads)

    def _conclude(self, call: Call, outcome: Step) -> Value:
        compilation = self._compilation
        if outcome.reads:
            self.record_code(outcome.reads)
        message = outcome.message or _decoded(call, outcome)
        if message[0] == "done":
            if compilation.secrets.known:
                call.derivation.made(message[1])
            return message[1]
        if message[0] == "not_found":
            raise NotFound
        if message[0] == "left":
            raise Left
        if message[0] == "failed":
            raise _failure(call, *message[1:])
        error = call.errors[message[1]]
        raise error.at(_place(call, message[2], message[3])) if isinstance(error, PuppetError) else error

    def _follow_memo(self, call: Call, key: bytes) -> Step | None:
        """The outcome, unless an answer leads off the known paths."""
        step = self.process.memo.requests.get(key) or self._own.get(key)
        while step is not None and step.reads is None:
            answer = call.answer(step.message or _decoded(call, step))
            call.exchanges.append((step.line, answer))
            step = step.next.get(answer) if self.may_use_memo(call.path) else None
        return step

    def _follow_recalled(self, call: Call, transcript: Transcript) -> Step | None:
        """The outcome of a call that has been made already, unless the compile answers it otherwise."""
        for question, expected in transcript.exchanges:
            answer = call.answer(call.read(question))
            call.exchanges.append((question, answer))
            if answer != expected and not question.startswith(READ):
                return None
        log_call(self._compilation.inputs.probes, call.path, transcript)
        self._compilation.inputs.probes.look_afresh()
        call.ruby.scopes.keep(call.scope)
        return Step(transcript.outcome, transcript.reads)

    def _ask_ruby(self, call: Call, line: bytes, memorable: bool) -> Step:
        scope_number = call.ruby.scopes.number(call.scope.frame)
        call.ruby.scopes.keep(call.scope)
        try:
            request = self._fork.send(line, scope_number, call.template)
            last = self._converse(call, request)
            account = self._fork.account(request)
        except BaseException:
            self.process.close()  # We no longer know whose turn it is.
            raise
        self._note_state(call, account)
        transcript = Transcript(line, scope_number, call.template, call.exchanges, last, account.reads)
        repeatable = account.purity == "pure" and not self._any_state and len(call.exchanges) < _EXCHANGE_LIMIT
        self._unconfirmed[id(transcript)] = call.path, transcript
        if request.consults or request.varies or account.stateful_files:
            self._note_outside(call, request, account, transcript if repeatable else None)
        elif memorable and repeatable and call.path not in self._stateful:
            self._remember(call, transcript)
        if request.consults or account.purity != "pure":
            self._compilation.inputs.probes.look_afresh()
        return Step(last, account.reads)

    def _remember(self, call: Call, transcript: Transcript) -> None:
        memo = self.process.memo
        if not memo.is_trusted or self._own_size > SIZE_LIMIT:
            return
        for read in transcript.reads:
            memo.users[read].add(call.path)
        if call.sum_up and (misses := call.sum_up(call, transcript)):
            # The last of them stands for all, since the most calls came before it.
            self._transcripts.pop(misses.grounds, None)
            del self._unconfirmed[id(transcript)]
            last = self._transcripts[misses.grounds] = transcript._replace(misses=misses)
            self._unconfirmed[misses.grounds] = call.path, last
        else:
            self._own_size += graft(self._own, transcript)
            self._transcripts[object()] = transcript

    def _note_state(self, call: Call, account: Account) -> None:
        self._any_state |= account.purity == "stateful"
        for path in account.stateful_files:
            self._stateful |= {call.path, *self.process.memo.users.get(f"file:{path}", ())}
        if tracer := self._compilation.tracer:
            if account.purity != "pure" or call.path in self._stateful or self._any_state:
                tracer.varies("ruby" if self._any_state else None)
            for path in account.stateful_files:
                tracer.varies(("ruby file", path))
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
        elif transcript and all(probed) and can_repeat(transcript):
            log_call(inputs.probes, call.path, transcript)
            reasons = []
        else:
            doing = next(iter(request.consults), f"{call.path} may use what Ruby kept from outside")
            reasons = [f"{doing}, in a call that cannot be made again by itself"]
        for reason in reasons:
            call.answer(["uncacheable", reason])

    def keep_state(self) -> None:
        """Stops the use of the memo for the rest of the compile."""
        self._any_state = True

    def _converse(self, call: Call, request: Request) -> bytes:
        fork, exchanges = self._fork, call.exchanges
        answered = exchanges[::-1]
        while True:
            line = fork.receive(request)
            if answered and line == answered[-1][0]:
                fork.reply(line, answered.pop()[1])
                continue
            if answered and not line.startswith(b'["failed"'):
                raise Ended("Ruby did something else when given the same input, so it keeps state that we cannot see")
            if line.startswith(OUTCOMES):
                return line
            message = call.read(line)
            # The clock is Ruby's own: one `include` from a function may be the whole compile.
            asked = time.monotonic()
            answer = call.answer(message)
            request.deadline += time.monotonic() - asked
            if len(exchanges) < _EXCHANGE_LIMIT:
                exchanges.append((line, answer))
            fork.reply(line, answer)

    @property
    def doubted(self) -> set[str]:
        """After `finish`, the functions and templates that have a call which was not confirmed."""
        return {path for path, _ in self._unconfirmed.values()}

    def finish(self) -> None:
        """Ends the fork, and shares what is worth it of its conversations."""
        self._fork.end()
        compilation, memo = self._compilation, self.process.memo
        if compilation.is_abandoned:
            # The node's own calls would seem to recur.
            return
        worthy = memo.worth_keeping([*self._transcripts.values()], compilation.node.name)
        tried = [*self._transcripts.values()] if self.confirms_all else worthy
        if not tried:
            return
        same = [] if self.process.closed else confirmed(compilation.environment, self.process, tried)
        sound = set(map(id, same or ()))
        self._unconfirmed = {key: call for key, call in self._unconfirmed.items() if id(call[1]) not in sound}
        if compilation.inputs.probes.changed_meanwhile():
            # Ruby may have read other content than we digested.
            return
        if same is None:
            memo.forget()
            memo.is_trusted = False
        else:
            for transcript in reversed(worthy):
                if id(transcript) in sound:
                    memo.keep(transcript)


def _decoded(call: Call, step: Step) -> list[Any]:
    message: list[Any] = call.read(step.line)
    if message[0] in ("fact", "facts") or (_PLAIN.issuperset(map(type, message)) and MARK_BYTES not in step.line):
        step.message = message
    return message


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
