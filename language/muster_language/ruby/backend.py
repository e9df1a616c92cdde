"""A Hiera backend in Ruby, and the keys that it is known to lack.

A lookup passes every level, so nearly all calls of a backend find nothing, and many keys are missed for one reason: a
file does not have them. When the memo answers such a call, and the call did nothing but look, what it saw is kept as
the key's `Grounds`. A compile follows the memo for the first key that has those grounds, which records the reads and
shows that they hold. Each later key with the same grounds costs two lookups in a table.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from muster_language.hiera.context import LookupContext, NotFound
from muster_language.ruby.call import Call
from muster_language.ruby.memo import Exchanges, Grounds
from muster_language.ruby.wire import Writer
from muster_language.values import MISSING, Hash, Value

if TYPE_CHECKING:
    from muster_language.evaluator.scope import Scope
    from muster_language.ruby.bridge import Ruby
    from muster_language.ruby.overloads import Overloads

_LOOKS: Final = (
    *(b'["%b",' % name for name in b"read look fact facts setting".split()),
    *(b'["context",0,"%b"' % name for name in b"cache_has_key cached_value environment_name explaining".split()),
)
"""Questions that have no effect, and whose answers do not depend on the caller."""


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
        self._name = Writer().write([path, options])
        self._memo = self._conversation.process.memo
        self._misses = self._memo.misses.get(self._name, {})
        self._holding: set[Grounds] = set()
        """The grounds that have been seen to hold, since the files or the cache may last have changed."""
        self._era = self._probes.era
        self._calls_under_way = 0

    def lacks(self, scope: Scope, key: str) -> bool:
        """True only where it is known without a call."""
        return (
            self._misses.get(key) in self._holding
            and self._era == self._probes.era
            and self._is_usual(scope, key)
            and self._conversation.may_use_memo(self._path)
        )

    def find(self, scope: Scope, key: str, context: LookupContext) -> Value:
        """The key's value or MISSING."""
        call = Call(self._ruby, scope, self._path, [key, dict(self._options), context])
        reads = None
        self._calls_under_way += 1
        try:
            return self._ruby.call_function(self._overloads, call)
        except NotFound:
            if all(question.startswith(_LOOKS) for question, _ in call.exchanges):
                reads = call.remembered_reads
            return MISSING
        finally:
            self._calls_under_way -= 1
            if reads is None:
                # The call may have changed the cache.
                self._holding = {grounds for grounds in self._holding if not grounds.in_cache}
            elif self._probes.reuses_looks and self._is_usual(scope, key):
                self._note_miss(key, call.exchanges, reads)

    def _is_usual(self, scope: Scope, key: str) -> bool:
        """Whether Ruby would get the same request as for any other node."""
        return scope.frame.caller is not None and key not in self._cache and not self._calls_under_way

    def _note_miss(self, key: str, exchanges: Exchanges, reads: tuple[str, ...]) -> None:
        if self._era != self._probes.era:
            self._era, self._holding = self._probes.era, set()
        self._holding.add(self._memo.keep_miss(self._name, key, exchanges, reads))
        self._misses = self._memo.misses[self._name]
