"""Earlier conversations with Ruby, kept so that they can be had again without it.

Ruby that keeps no state and reads nothing but our answers always asks the same next question. So conversations form a
tree: a request leads to a question, each answer to another question, and the last to the outcome. Following it does
all that the questions ask, so reads are recorded and resources declared just as if Ruby had run.

A compile has a tree of its own. A conversation gets into the `Memo`, which serves other nodes, only once a second fork
has had it again without any of the calls that came before it: see witness.py.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

from muster_language.errors import Source

SIZE_LIMIT: Final = 32 << 20
CONVERSATION_LIMIT: Final = 1 << 20
_OVERHEAD: Final = 300
_SIZE_OF_A_MISS: Final = 60
_SEEN_LIMIT: Final = 1 << 15
_NEW_ROLE: Final = 50
"""A compile with this many new conversations that don't name its node is the first of its kind."""
_WORTH_A_FORK: Final = 4
"""Fewer calls cost less than the fork that would confirm them, unless they are all that their compile needs one for."""

Exchanges = list[tuple[bytes, bytes]]
"""Each question or note, and its answer."""


class Grounds:
    """All that a Hiera backend looked at before it said that it lacks a key. Keys with the same grounds share one."""

    __slots__ = ("exchanges", "in_cache", "reads")

    def __init__(self, exchanges: Exchanges, reads: tuple[str, ...]) -> None:
        self.exchanges = [(question, _copy(answer)) for question, answer in exchanges]
        self.reads = reads
        self.in_cache = any(question.startswith(b'["context"') for question, _ in exchanges)
        """Whether some of it lies in the cache of the backend's context."""


class Misses(NamedTuple):
    """The keys that one backend, with its options, lacked on the same grounds."""

    backend: bytes
    grounds: Grounds
    keys: list[str]


class Transcript(NamedTuple):
    """One call from its request to its outcome."""

    request: bytes
    scope_number: int
    template: Source | None
    exchanges: Exchanges
    outcome: bytes
    reads: tuple[str, ...]
    """The code that it used."""
    misses: Misses | None = None
    """For a call of a backend that stands for others like it."""

    def ours(self) -> list[bytes]:
        """All that Ruby was told."""
        return [opening(self.request, self.scope_number == 0), *(answer for _, answer in self.exchanges)]

    def theirs(self) -> list[bytes]:
        """All that Ruby said."""
        return [*(question for question, _ in self.exchanges), self.outcome]


def opening(request: bytes, at_top: bool) -> bytes:
    """What a conversation is found by. Ruby can tell whether its caller is the top scope without asking."""
    return request + b"top" if at_top else request


class Step:
    """A line from Ruby, and the line that follows each answer to it."""

    __slots__ = ("line", "message", "next", "reads")

    def __init__(self, line: bytes, reads: tuple[str, ...] | None = None) -> None:
        self.line = line
        self.reads = reads
        """The code that an outcome came from. None for a question."""
        self.message: list[Any] | None = None
        """The line decoded, once it has been and if calls can share that."""
        self.next: dict[bytes, Step] = {}


Tree = dict[bytes, Step]


def graft(tree: Tree, transcript: Transcript) -> int:
    """Adds a conversation, and gives about how many bytes that took."""
    size = 0
    for given, line in zip(transcript.ours(), transcript.theirs(), strict=True):
        step = tree.get(given)
        if step is None or step.line != line:
            reads = transcript.reads if line is transcript.outcome else None
            step = tree[_copy(given)] = Step(line, reads)
            size += len(given) + 2 * len(line) + _OVERHEAD
        tree = step.next
    return size


def _copy(line: bytes) -> bytes:
    """orjson's bytes keep the whole buffer that they were written in."""
    return bytes(memoryview(line))


class Memo:
    """The conversations that one process's compiles share, within a limit of size."""

    def __init__(self) -> None:
        self.requests: Tree = {}
        self.users: defaultdict[str, set[str]] = defaultdict(set)
        """For each read of the code, the functions and templates whose remembered calls made it."""
        self.misses: dict[bytes, dict[str, Grounds]] = {}
        """For each backend with its options, the keys that it has lacked."""
        self.is_trusted = True
        """False once Ruby has been seen to keep state where we can't find it."""
        self._grounds: dict[tuple[object, ...], Grounds] = {}
        self._size = 0
        self._seen: set[int] = set()
        self._compiles = 0

    def worth_keeping(self, transcripts: Sequence[Transcript], node: str) -> list[Transcript]:
        """Of one compile's new conversations. Many hold something of that node's alone, and never come again."""
        self._compiles += 1
        # A process's first compile may be its only one.
        may_last = self._compiles > 1 and self._size < SIZE_LIMIT // 2
        if len(self._seen) > _SEEN_LIMIT:
            self._seen.clear()
        host = node.partition(".")[0].encode(errors="replace")
        repeated: set[int] = set()
        anonymous: set[int] = set()
        for place, transcript in enumerate(transcripts if self.is_trusted else ()):
            given = b"".join(transcript.ours())
            if len(given) + sum(map(len, transcript.theirs())) > CONVERSATION_LIMIT:
                continue
            if hash(given) in self._seen:
                repeated.add(place)
            elif host not in given:
                (repeated if transcript.misses and may_last else anonymous).add(place)
            self._seen.add(hash(given))
        is_new_role = may_last and len(anonymous) >= _NEW_ROLE
        worthy = [transcripts[place] for place in sorted(repeated | anonymous if is_new_role else repeated)]
        calls = sum(len(each.misses.keys) if each.misses else 1 for each in worthy)
        return worthy if calls >= min(_WORTH_A_FORK, len(transcripts)) else []

    def keep(self, transcript: Transcript) -> None:
        if self._size > SIZE_LIMIT:
            self.forget()
        if transcript.misses is None:
            self._size += graft(self.requests, transcript)
            return
        backend, grounds, keys = transcript.misses
        known = self._grounds.setdefault((grounds.reads, *grounds.exchanges), grounds)
        self.misses.setdefault(backend, {}).update(dict.fromkeys(keys, known))
        self._size += len(backend) + _SIZE_OF_A_MISS * len(keys)
        if known is grounds:
            self._size += sum(len(answer) + _OVERHEAD for _, answer in grounds.exchanges)

    def forget(self) -> None:
        self.requests, self.misses, self._grounds, self._size = {}, {}, {}, 0
