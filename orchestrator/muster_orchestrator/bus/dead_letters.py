"""Gathers the broker's dead letters into the database, and stores again the messages that failed.

The inbox puts what it gives up on straight in the database. What workers reject, and what the broker has delivered too
often, waits in the broker's own queue until someone asks about dead letters. It is moved and never just read, because
RabbitMQ 4 drops a message that has been put back 20 times.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Final

import structlog

from muster_orchestrator.bus.inbox import PREFETCH, Inbox
from muster_orchestrator.context import AppContext
from muster_orchestrator.faults import describe_fault
from muster_orchestrator.store.dead_letters import (
    Letter,
    add_letters,
    delete_letters,
    failed_letter_ids,
    find_letter,
    note_replay,
    read_body,
)
from muster_proto.amqp import topology
from muster_proto.errors import FleetError, NotFound
from muster_proto.wire.envelope import EnvelopeCodec, claimed_kind

OWN_REPLAYS: Final = 5
"""How often a message that met a fault is replayed before it is left to an operator."""
LETTERS_A_STEP: Final = 100
BYTES_A_STEP: Final = 4 * 2**20
log = structlog.get_logger()


def is_replayable(queue: str) -> bool:
    """Nobody waits any longer for the answer to a request that was given up on."""
    return queue in PREFETCH


class DeadLetters:
    """A replica's access to the messages that were given up on."""

    def __init__(self, context: AppContext, codec: EnvelopeCodec, inbox: Inbox) -> None:
        self._context = context
        self._codec = codec
        self._inbox = inbox

    def gather(self) -> None:
        """Moves what the broker holds at this moment. Each is acknowledged only after its commit."""
        name = topology.DEAD_LETTERS.key
        with self._context.settings.broker.channel(self._codec.credentials) as channel:
            left = channel.queue_declare(name, passive=True).method.message_count or 0
            batch: list[Letter] = []
            tag = 0
            while left:
                method, properties, body = channel.basic_get(name)
                if method is None or properties is None or body is None:
                    left = 0
                else:
                    left, tag = left - 1, method.delivery_tag or 0
                    batch.append(_letter(body, method.routing_key or "", properties.user_id or "", properties.headers))
                full = len(batch) >= LETTERS_A_STEP or sum(len(letter.body) for letter in batch) >= BYTES_A_STEP
                if batch and (full or not left):
                    with self._context.database.write() as connection:
                        add_letters(connection, self._context.cipher, batch)
                    channel.basic_ack(tag, multiple=True)
                    batch = []

    def replay(self, number: int) -> str | None:
        """Gives why it is still a dead letter, if it is. It passes every check that a new message does."""
        database = self._context.database
        with database.read() as connection:
            letter, body = find_letter(connection, number), read_body(connection, self._context.cipher, number)
        if not is_replayable(letter["queue"]):
            return "A request to a worker can't be replayed. Run its node again, or repeat the plan or deploy"
        try:
            self._inbox.store(body, letter["sender"])
        except Exception as error:
            if not isinstance(error, FleetError):
                log.exception("replay_failed", dead_letter=number)
            with database.write() as connection:
                note_replay(connection, number, describe_fault(error))
            return describe_fault(error)
        with database.write() as connection:
            delete_letters(connection, [number])
        return None

    def replay_failed(self) -> None:
        """A fault that has passed, or that an upgrade has mended, needs no operator."""
        with self._context.database.read() as connection:
            numbers = failed_letter_ids(connection, OWN_REPLAYS)
        for number in numbers:
            with suppress(NotFound):
                self.replay(number)


def _letter(body: bytes, queue: str, sender: str, headers: Mapping[str, Any] | None) -> Letter:
    overdelivered = (headers or {}).get("x-first-death-reason") == "delivery_limit"
    if overdelivered:
        reason = "The broker delivered it too often, and it was never acknowledged"
    elif is_replayable(queue):
        reason = "An orchestrator rejected it, and its log says why"
    else:
        reason = "A worker refused it or kept failing on it, and its log says why"
    return Letter(body, queue, sender, claimed_kind(body), not (overdelivered and is_replayable(queue)), reason)
