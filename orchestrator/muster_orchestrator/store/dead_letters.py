"""The messages that were given up on. Each is kept as it came, encrypted, and only its description is ever shown."""

import time
from collections.abc import Sequence
from typing import Final, NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import chunks, count_rows, fetch_row, lock, select_rows, storable
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import DeadLetterRow
from muster_orchestrator.store.tables import dead_letters
from muster_proto.errors import NotFound

MOST_REFUSED: Final = 10_000
MOST_REFUSED_BYTES: Final = 256 * 2**20
_PLACE: Final = "dead letter"


class Letter(NamedTuple):
    """A message, with where it came from and why it was given up on."""

    body: bytes
    queue: str
    sender: str
    kind: str
    refused: bool
    reason: str


def add_letters(connection: Connection, cipher: ColumnCipher, letters: Sequence[Letter]) -> None:
    """Past their limits the oldest refused ones go. They never push out one that failed through no fault of its own."""
    for letter in letters:
        row = {
            "at": time.time(),
            "queue": storable(letter.queue, 300),
            "sender": storable(letter.sender, 300),
            "kind": letter.kind,
            "size": len(letter.body),
            "refused": letter.refused,
            "reason": letter.reason,
            "sealed": cipher.seal_bytes(letter.body, _PLACE),
        }
        connection.execute(insert(dead_letters), row)
    if any(letter.refused for letter in letters):
        _trim(connection)


def _trim(connection: Connection) -> None:
    lock(connection, "dead letters")
    newest = dead_letters.c.id.desc()
    count, size = func.count().over(order_by=newest), func.sum(dead_letters.c.size).over(order_by=newest)
    piled = select(dead_letters.c.id, count.label("rank"), size.label("bytes")).where(dead_letters.c.refused).subquery()
    spare = select(piled.c.id).where((piled.c.rank > MOST_REFUSED) | (piled.c.bytes > MOST_REFUSED_BYTES))
    connection.execute(delete(dead_letters).where(dead_letters.c.id.in_(spare)))


def count_letters(connection: Connection) -> int:
    return count_rows(connection, dead_letters)


def has_failed_letters(connection: Connection) -> bool:
    """Whether any might yet be stored by a replay."""
    return bool(count_rows(connection, dead_letters, ~dead_letters.c.refused))


def list_letters(connection: Connection, paging: PageRequest) -> Page[DeadLetterRow]:
    return newest_first(connection, DeadLetterRow, select_rows(dead_letters, DeadLetterRow), dead_letters.c.id, paging)


def letter_ids(connection: Connection) -> list[int]:
    """The oldest first."""
    return list(connection.scalars(select(dead_letters.c.id).order_by(dead_letters.c.id)))


def failed_letter_ids(connection: Connection, most_replays: int) -> list[int]:
    """Those that were not refused, and have been replayed less often than this."""
    failed = select(dead_letters.c.id).where(~dead_letters.c.refused, dead_letters.c.replays < most_replays)
    return list(connection.scalars(failed.order_by(dead_letters.c.id)))


def find_letter(connection: Connection, number: int) -> DeadLetterRow:
    statement = select_rows(dead_letters, DeadLetterRow).where(dead_letters.c.id == number)
    row = fetch_row(connection, DeadLetterRow, statement)
    if row is None:
        raise NotFound(f"There is no dead letter {number}")
    return row


def read_body(connection: Connection, cipher: ColumnCipher, number: int) -> bytes:
    sealed = connection.execute(select(dead_letters.c.sealed).where(dead_letters.c.id == number)).scalar_one()
    return cipher.open_bytes(sealed, _PLACE)


def note_replay(connection: Connection, number: int, reason: str) -> None:
    """For a replay that failed."""
    replayed = update(dead_letters).where(dead_letters.c.id == number)
    connection.execute(replayed.values(reason=reason, replays=dead_letters.c.replays + 1))


def delete_letters(connection: Connection, numbers: Sequence[int]) -> None:
    for part in chunks(numbers):
        connection.execute(delete(dead_letters).where(dead_letters.c.id.in_(part)))
