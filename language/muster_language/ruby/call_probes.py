"""A call into Ruby that consulted the network, a program or the machine, as a probe.

We can't see what such a call read, but we can make it again. The probe holds the request and the answers that the call
got from its compile, which stand while the rest of the read set does. Its own answer is a digest of all that Ruby said:
its questions and its outcome. So the call is made again with no compile, in a fork that is fed those answers.

A Hiera backend hands what it fetched to its context. The answers to that follow from the questions, and are left out,
so that a receipt holds nothing that was fetched.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Final

import orjson

from muster_language.code.probes import Probe, Probes, digest
from muster_language.errors import Source
from muster_language.ruby.call import NOTE_LINES
from muster_language.ruby.fork import OUTCOMES, READ, Fork
from muster_language.ruby.memo import Transcript
from muster_language.ruby.process import Ended
from muster_language.ruby.sources import unrecorded
from muster_language.ruby.wire import MARK_BYTES

if TYPE_CHECKING:
    from muster_language.compiler import Environment

NOTHING: Final = b'["=",null]\n'
_CALLS: Final = (b'["call",', b'["call_legacy",', b'["render",')
_ANY_MARK: Final = b"\0"
"""Stands for the mark, which each process chooses anew. No JSON holds this byte."""


def can_repeat(transcript: Transcript) -> bool:
    """Ruby's own objects live in the fork of one compile."""
    holds_ruby_objects = MARK_BYTES + b'":["ruby"' in b"".join(transcript.ours())
    return transcript.request.startswith(_CALLS) and not holds_ruby_objects


def log_call(probes: Probes, path: str, transcript: Transcript) -> None:
    script = [
        [_digest([question]), _portable(answer)]
        for question, answer in transcript.exchanges
        if answer and not question.startswith(READ) and answer != _evident_answer(question)
    ]
    text = transcript.template and transcript.template.text
    subject = [path, text, _portable(transcript.request), transcript.scope_number, script]
    probes.log(probes.next_turn("call", json.dumps(subject)), _digest(transcript.theirs()))


class Recaller:
    """Makes the calls of one catalog's probes again, in their order and in one fork."""

    def __init__(self, environment: Environment, probes: Probes) -> None:
        self._pool = environment.compiler.ruby_pool
        self._process = self._pool.take(environment)
        self._fork = Fork(environment, unrecorded(environment), self._process)
        self._probes = probes

    def ask(self, probe: Probe) -> None:
        try:
            transcript = self._probes.results.get(probe) or self._call(probe)
        except Ended:
            transcript = None
        except BaseException:
            self._process.close()
            raise
        self._probes.log(probe, _digest(transcript.theirs()) if transcript else "no outcome")
        self._probes.look_afresh()

    def close(self) -> None:
        self._fork.end()
        self._pool.give_back(self._process)

    def _call(self, probe: Probe) -> Transcript | None:
        """None if Ruby asks something that it did not ask before."""
        path, text, portable_request, scope_number, script = json.loads(probe.subject)
        line = _local(portable_request)
        template = None if text is None else Source(path, text)
        request = self._fork.send(line, scope_number, template)
        exchanges = []
        while not (said := self._fork.receive(request)).startswith(OUTCOMES):
            answer = _local(script.pop(0)[1]) if script and script[0][0] == _digest([said]) else _evident_answer(said)
            if answer is None:
                return None
            exchanges.append((said, answer))
            self._fork.reply(said, answer)
        account = self._fork.account(request)
        transcript = Transcript(line, scope_number, template, exchanges, said, account.reads)
        if account.purity != "pure":
            return None
        # A call that keeps something must run in the compile's own fork, for the calls after it to find that.
        if not account.stateful_files:
            self._probes.results[probe] = transcript
        return transcript


def _evident_answer(question: bytes) -> bytes | None:
    """The answer that any compile would give, if there is one."""
    if question.startswith(NOTE_LINES):
        return b""
    if question.startswith(READ):
        return NOTHING
    if question.startswith(b'["context"'):
        _, _, method, arguments = orjson.loads(question)
        if method == "cache_all":
            return NOTHING
        if method == "interpolate" and len(arguments) == 1 and b"%{" not in question:
            return orjson.dumps(["=", arguments[0]], option=orjson.OPT_APPEND_NEWLINE)
    return None


def _digest(lines: Iterable[bytes]) -> str:
    return digest(b"\n".join(lines).replace(MARK_BYTES, _ANY_MARK))


def _portable(line: bytes) -> str:
    return line.replace(MARK_BYTES, _ANY_MARK).decode()


def _local(text: str) -> bytes:
    return text.encode().replace(_ANY_MARK, MARK_BYTES)
