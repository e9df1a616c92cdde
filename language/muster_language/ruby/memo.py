"""Earlier conversations with Ruby, kept so that they can be had again without it.

Ruby that keeps no state and reads nothing but our answers always asks the same next question. So conversations form a
tree: a request leads to a question, each answer to another question, and the last to the outcome. Following it does
all that the questions ask, so reads are recorded and resources declared just as if Ruby had run.
"""

from collections import defaultdict
from typing import Any, Final

SIZE_LIMIT: Final = 24 << 20
CONVERSATION_LIMIT: Final = 1 << 20
_OVERHEAD: Final = 400
_FREELY_KEPT: Final = 1 << 20
_SEEN_LIMIT: Final = 8192


class Step:
    """A line from Ruby. `message` is the line decoded, where that can be shared between calls."""

    __slots__ = ("line", "message", "next", "reads")

    def __init__(self, line: bytes, message: list[Any] | None, reads: tuple[str, ...] | None = None) -> None:
        self.line = line
        self.message = message
        self.reads = reads
        """The code that an outcome came from. None for a question."""
        self.next: dict[bytes, Step] = {}


class Memo:
    """The tree of one process's conversations, within a limit of size."""

    def __init__(self) -> None:
        self.requests: dict[bytes, Step] = {}
        self.users: defaultdict[str, set[str]] = defaultdict(set)
        """For each read of the code, the functions and templates whose remembered calls made it."""
        self._size = 0
        self._seen: set[int] = set()

    def keep(self, request: bytes, exchanges: list[tuple[Step, bytes]], outcome: Step) -> None:
        steps = [*(step for step, _ in exchanges), outcome]
        keys = [request, *(answer for _, answer in exchanges)]
        size = sum(map(len, keys)) + sum(len(step.line) + _OVERHEAD for step in steps)
        if size > CONVERSATION_LIMIT or (self._size > _FREELY_KEPT and not self._seen_before(keys)):
            return
        if self._size > SIZE_LIMIT:
            self.requests, self._size = {}, 0
        choices = self.requests
        for key, step in zip(keys, steps, strict=True):
            known = choices.get(key)
            if known is None or known.line != step.line:
                # orjson's bytes keep the whole buffer that they were written in, so the key is copied.
                known = choices[bytes(memoryview(key))] = Step(step.line, step.message, step.reads)
                self._size += len(key) + 2 * len(step.line) + _OVERHEAD
            choices = known.next

    def _seen_before(self, keys: list[bytes]) -> bool:
        """Many conversations hold one node's name or address, and never come again."""
        mark = hash(tuple(keys))
        if mark in self._seen:
            return True
        if len(self._seen) >= _SEEN_LIMIT:
            self._seen.clear()
        self._seen.add(mark)
        return False
