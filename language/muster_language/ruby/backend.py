"""A Hiera backend in Ruby, and the keys that it is known to lack.

A lookup passes every level, so nearly all calls of a backend find nothing, and many keys are missed for one reason: a
file does not have them. When such a call did nothing but look, what it saw is kept as the key's `Grounds`, in place of
its conversation. A compile looks again for the first key that has those grounds, which records the reads and shows
that they hold. Each later key with the same grounds costs two lookups in a table.

Nothing is known of a backend whose options name the node. A replay knows which keys are to come, so once the backend
has lacked a few on the same grounds, one **batch** asks which of the rest it lacks on those grounds too.
"""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Final

import orjson

from muster_language.errors import CallError
from muster_language.hiera.context import LookupContext, NotFound
from muster_language.ruby.call import Call
from muster_language.ruby.fork import READ
from muster_language.ruby.memo import Grounds, Misses, Transcript
from muster_language.ruby.wire import Writer
from muster_language.values import MISSING, Hash, Value

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope
    from muster_language.ruby.bridge import Ruby
    from muster_language.ruby.overloads import Overloads

_NOT_FOUND: Final = b'["not_found"]'
_LOOKS: Final = (
    *(b'["%b",' % name for name in (b"read", b"look", b"setting")),
    *(b'["context",0,"%b"' % name for name in (b"cache_has_key", b"cached_value", b"environment_name", b"explaining")),
)
"""Questions that have no effect, and whose answers depend on neither the node nor the caller."""
_MISSES_BEFORE_A_BATCH: Final = 4


class RubyBackend:
    """A `lookup_key` function at one location of a hierarchy, for one compile."""

    def __init__(self, ruby: Ruby, overloads: Overloads, path: str, options: Hash, cache: Hash) -> None:
        self._ruby = ruby
        self._overloads = overloads
        self._path = path
        self._options = options
        self._cache = cache
        self._conversation = ruby.conversation
        self._probes = ruby.probes
        self._name = bytes(memoryview(Writer().write([path, options])))
        self._grounds = dict(self._conversation.process.memo.misses.get(self._name, ()))
        """For each key that it has lacked, in this compile or an earlier one."""
        self._may_batch = not self._grounds and not overloads.dispatches_itself
        self._new: dict[tuple[object, ...], Misses] = {}
        self._holding: set[Grounds] = set()
        """The grounds that have been seen to hold, since the files or the cache may last have changed."""
        self._era = self._probes.era
        self._calls_under_way = 0

    def lacks(self, scope: Scope, key: str) -> bool:
        """True only where it is known without a look."""
        return self._grounds.get(key) in self._holding and self._era == self._probes.era and self._is_usual(scope, key)

    def find(self, scope: Scope, key: str, context: LookupContext) -> Value:
        """The key's value or MISSING."""
        is_usual = self._is_usual(scope, key) and self._probes.reuses_looks
        if is_usual and key in self._grounds and self._still_hold(self._grounds[key], scope, context):
            return MISSING
        call = Call(self._ruby, scope, self._path, [key, dict(self._options), context])
        call.sum_up = self._sum_up if is_usual else None
        self._calls_under_way += 1
        try:
            return self._ruby.call_function(self._overloads, call)
        except NotFound:
            pass
        finally:
            self._calls_under_way -= 1
            if not _only_looked(call):
                self._holding = {grounds for grounds in self._holding if not grounds.in_cache}
        if self._may_batch and is_usual:
            self._ask_in_batch(scope, key, context)
        return MISSING

    def _ask_in_batch(self, scope: Scope, lacked: str, context: LookupContext) -> None:
        tracer, grounds = scope.compilation.tracer, self._grounds.get(lacked)
        misses = grounds and self._new.get((grounds.reads, *grounds.exchanges))
        if tracer is None or not misses or len(misses.keys) < _MISSES_BEFORE_A_BATCH:
            return
        self._may_batch = False
        questions = [question for question, _ in misses.grounds.exchanges]
        if not (all(each.startswith(READ) for each in questions) and self._is_usual(scope, lacked)):
            return
        choice, keys = self._overloads.choose([lacked, self._options, context], None), []
        for key in tracer.expected_keys():
            with suppress(CallError):
                is_open = key not in self._grounds and key not in self._cache
                if is_open and self._overloads.choose([key, self._options, context], None) == choice:
                    keys.append(key)
        if not keys:
            return
        seen = [list(map(orjson.loads, questions)), misses.grounds.reads]
        verdicts = self._ruby.batch(scope, self._path, choice, keys, self._options, *seen)
        if not self._conversation.may_use_memo(self._path):
            tracer.refuse("a backend keeps state")
        self._grounds.update((key, misses.grounds) for key, lacks in zip(keys, verdicts, strict=False) if lacks)

    def _is_usual(self, scope: Scope, key: str) -> bool:
        """Whether Ruby would get the same request as in any other compile, and take it the same way."""
        return (
            scope.frame.caller is not None
            and key not in self._cache
            and not self._calls_under_way
            and self._conversation.may_use_memo(self._path)
        )

    def _still_hold(self, grounds: Grounds, scope: Scope, context: LookupContext) -> bool:
        call = Call(self._ruby, scope, self._path, [])
        call.handles.append(context)
        if scope.compilation.tracer is not None:
            scope.compilation.tracer.called(self._path)
        if any(call.answer(call.read(question)) != answer for question, answer in grounds.exchanges):
            return False
        self._conversation.record_code(grounds.reads)
        self._note_holding(grounds)
        return True

    def _note_holding(self, grounds: Grounds) -> None:
        if self._era != self._probes.era:
            self._era, self._holding = self._probes.era, set()
        self._holding.add(grounds)

    def _sum_up(self, call: Call, transcript: Transcript) -> Misses | None:
        if transcript.outcome != _NOT_FOUND or not _only_looked(call):
            return None
        seen = (transcript.reads, *transcript.exchanges)
        if seen not in self._new:
            self._new[seen] = Misses(self._name, Grounds(transcript.exchanges, transcript.reads), [])
        misses, key = self._new[seen], call.arguments[0]
        misses.keys.append(key)
        self._grounds[key] = misses.grounds
        self._note_holding(misses.grounds)
        return misses


def _only_looked(call: Call) -> bool:
    return all(question.startswith(_LOOKS) for question, _ in call.exchanges)
