"""Earlier conversations with Ruby, kept so that they can be had again without it.

Ruby that keeps no state and reads nothing but our answers always asks the same next question. So conversations form a
tree: a request leads to a question, each answer to another question, and the last to the outcome. Following it does
all that the questions ask, so reads are recorded and resources declared just as if Ruby had run.
"""

from typing import Any, Final

SIZE_LIMIT: Final = 24 << 20
CONVERSATION_LIMIT: Final = 1 << 20
_OVERHEAD: Final = 400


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
    def __init__(self) -> None:
        self.requests: dict[bytes, Step] = {}
        self._size = 0

    def keep(self, request: bytes, exchanges: list[tuple[Step, bytes]], outcome: Step) -> None:
        steps = [*(step for step, _ in exchanges), outcome]
        keys = [request, *(answer for _, answer in exchanges)]
        if sum(map(len, keys)) + sum(len(step.line) + _OVERHEAD for step in steps) > CONVERSATION_LIMIT:
            return
        if self._size > SIZE_LIMIT:
            self.requests, self._size = {}, 0
        choices = self.requests
        for key, step in zip(keys, steps, strict=True):
            known = choices.get(key)
            if known is None or known.line != step.line:
                known = choices[key] = Step(step.line, step.message, step.reads)
                self._size += len(key) + 2 * len(step.line) + _OVERHEAD
            choices = known.next
