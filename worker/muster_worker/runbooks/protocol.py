"""The messages between a worker and the process of one runbook.

The worker sends `Start`. The process then sends one `Ask` at a time, and gets a `Reply` to each.
"""

from msgspec import Struct

from muster_language import Settings


class Start(Struct, tag=True):
    """The runbook to evaluate."""

    snapshot: str
    """The folder of the code's version."""
    settings: Settings
    assignment: bytes
    """In JSON, as the orchestrator gave it."""
    memory: int
    """Its limit in bytes, or 0."""


class Reply(Struct, tag=True):
    """The JSON of an `Answer`."""

    answer: bytes


class Ask(Struct, tag=True):
    """A packed `Question`, which the worker passes on unread."""

    question: bytes


class Ended(Struct, tag=True):
    """The last message. With a `fault`, the evaluator itself failed."""

    fault: str | None = None
    trace: str = ""


ToProcess = Start | Reply
FromProcess = Ask | Ended
