"""One fork of a Ruby process, which serves one compile or one check of probes and then ends.

The parent is asked only to load code, and is answered only about code, so nothing of a node can reach it. What forks
have had to load is loaded in the parent before the next one starts. runtime/forks.rb is the other side.

Two kinds of line are dealt with here and are no part of a conversation: requests for code, which Ruby makes only the
first time, and its word that a call has looked outside.
"""

from __future__ import annotations

import time
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import orjson

from muster_language.catalog.core_types import CORE_TYPES
from muster_language.code.inputs import Inputs
from muster_language.errors import Source
from muster_language.ruby.process import Ended, RubyProcess
from muster_language.ruby.sources import look, unrecorded
from muster_language.ruby.template import names_in
from muster_language.ruby.wire import MARK, Writer

if TYPE_CHECKING:
    from muster_language.compiler import Environment

READ: Final = b'["read",'
"""How Ruby announces a read. It waits for the answer only the first time, and never uses it."""
OUTCOMES: Final = (b'["done"', b'["not_found"', b'["raised"', b'["failed"', b'["left"')


class Account(NamedTuple):
    """What Ruby says of a request after its outcome."""

    reads: tuple[str, ...]
    """The code that it used, loaded already or not."""
    purity: str
    """`pure`, `impure` if the outcome serves only this once, or `stateful` if it kept what any later call may find."""
    stateful_files: list[str]
    """The files that it used and that have kept something for their own later calls."""


class Request:
    """A request under way: what Ruby may ask for, and what it has said of the outside."""

    __slots__ = ("consults", "deadline", "template", "varies")

    def __init__(self, template: Source | None, seconds: float) -> None:
        self.template = template
        self.deadline = time.monotonic() + seconds
        self.consults: list[str] = []
        """Its uses of the network, of programs and of the machine, in words."""
        self.varies: list[str] = []
        """Its uses of the clock and of chance."""


class Fork:
    """A fork of `process`, which is made at the first request."""

    def __init__(self, environment: Environment, inputs: Inputs, process: RubyProcess) -> None:
        self._environment = environment
        self._inputs = inputs
        self._process = process
        self._seconds = environment.settings.ruby_seconds
        self._write = Writer().write
        self._started = False
        self._scope_number: int | None = None
        self._announced: set[bytes] = set()
        self._accounts: dict[bytes, Account] = {}
        self._templates: dict[str, Source] = {}

    def send(self, line: bytes, scope_number: int, template: Source | None) -> Request:
        if not self._started:
            self._started = True
            self._start()
        if scope_number != self._scope_number:
            self._scope_number = scope_number
            line = b'["scope",%d]\n%b' % (scope_number, line)
        self._process.send(line)
        return Request(template, self._seconds)

    def receive(self, request: Request) -> bytes:
        """Ruby's next question, note or outcome."""
        while True:
            line = self._process.receive(request.deadline, self._seconds)
            if line.startswith(b'["code",'):
                _, kind, subject = orjson.loads(line)
                self._process.send(self._write(["=", self._code(request, kind, _text(subject))]))
            elif line.startswith(b'["outside",'):
                _, kind, reason = orjson.loads(line)
                (request.varies if kind == "varies" else request.consults).append(_text(reason))
            else:
                return line

    def reply(self, question: bytes, answer: bytes) -> None:
        if question.startswith(READ):
            if question in self._announced:
                return
            if answer.startswith(b'["="'):
                self._announced.add(question)
        self._process.send(answer)

    def account(self, request: Request) -> Account:
        line = self._process.receive(request.deadline, self._seconds)
        if line in self._accounts:
            return self._accounts[line]
        reads, purity, stateful_files, loaded = orjson.loads(line)
        for each in loaded:
            template = self._templates.get(each[1]) if each[0] == "template" else None
            self._process.preloads.offer(self._write(["preload", *each]), template, at_once=each[0] == "library")
        account = self._accounts[line] = Account(tuple(map(_text, reads)), purity, stateful_files)
        return account

    def end(self) -> None:
        if self._started:
            self._process.end_fork()

    def _start(self) -> None:
        process, settings = self._process, self._environment.settings
        process.loaded.note("release:", settings.release)
        process.await_fork(self._seconds)
        begin = self._write(["begin", self._environment.tree.root, settings.release])
        process.send(begin)
        while preload := process.preloads.next():
            if not self._preload(*preload):
                # It may have got half way, so the parent is of no more use.
                process.preloads.refuse(preload[0])
                process.restart()
                process.send(begin)
        process.fork(self._seconds)

    def _preload(self, line: bytes, template: Source | None) -> bool:
        """Whether the parent loaded it from code alone. This compile may never use it, so it counts as no read."""
        parent = Fork(self._environment, unrecorded(self._environment), self._process)
        request = Request(template, self._seconds)
        try:
            self._process.send(line)
            return parent.receive(request).startswith(b'["done"') and parent._is_pure(request)
        except Ended:
            return False

    def _is_pure(self, request: Request) -> bool:
        _, purity, *_ = orjson.loads(self._process.receive(request.deadline, self._seconds))
        return bool(purity == "pure")

    def _code(self, request: Request, kind: str, subject: str) -> Any:
        if kind == "template":
            template = request.template
            assert template is not None
            self._templates[names_in(template.path, template.text).digest] = template
            return template.text
        if kind == "core_type":
            schema = CORE_TYPES.get(subject)
            return schema and [sorted(schema.attributes or ()), schema.key_attributes]
        if kind == "text":
            return (self._inputs.file(subject) or b"").decode(errors="surrogateescape")
        answer = look(self._environment, self._inputs, subject)
        self._process.loaded.note(subject, answer)
        return answer


def _text(part: str | dict[str, list[str]]) -> str:
    """A path that Ruby holds as bytes comes in hex."""
    return part if isinstance(part, str) else bytes.fromhex(part[MARK][1]).decode(errors="surrogateescape")
