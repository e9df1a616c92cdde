"""The kinds of data that queries read, and the revision of each one that is watched.

A topic is the set of nodes, one fact or one type of resource. Whoever changes a watched one moves its revision in the
same transaction, so an answer is current for as long as the revisions that it was read with are.
"""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Final, NamedTuple

import orjson
from sqlalchemy import Connection, func, select, update

from muster_model.puppetdb.paths import MISSING, dig
from muster_orchestrator.fleet_state import note_numbered_change
from muster_orchestrator.store.database import chunks, insert_missing, lock, transaction_notes
from muster_orchestrator.store.tables import topics

NODES: Final = "nodes"
"""Which nodes there are, with their environments and certificates."""
RUNS: Final = "runs"
"""What any run may change, such as reports, times and all of a node's facts. It is never watched."""
ANY_RESOURCE: Final = "resources"
_FACT: Final = "fact "
_LONGEST: Final = 300
_LOCK: Final = "topics"
_WATCHED: Final = select(topics.c.name)


class Revision(NamedTuple):
    """A topic's last change."""

    number: int
    state_number: int
    """The lowest fleet state that has it."""


def fact_topic(steps: Sequence[str]) -> str:
    name = _FACT + orjson.dumps(list(map(str, steps))).decode()
    return name if len(name) <= _LONGEST else RUNS


def resource_topic(kind: str) -> str:
    return f"{ANY_RESOURCE} {kind}" if len(kind) <= _LONGEST else ANY_RESOURCE


def read_revisions(connection: Connection, names: Collection[str]) -> dict[str, Revision]:
    rows = (row for part in chunks(names) for row in connection.execute(select(topics).where(topics.c.name.in_(part))))
    return {row.name: Revision(row.revision, row.state_number) for row in rows}


def watch_topics(connection: Connection, names: Iterable[str]) -> None:
    """It waits for the transactions that have already looked at what is watched."""
    lock(connection, _LOCK)
    number = _next_revision(connection)
    insert_missing(connection, topics, [{"name": name, "revision": number, "state_number": 0} for name in names])


def _next_revision(connection: Connection) -> int:
    """By the clock, so that a restored database never gives one number to other data."""
    return max((connection.scalar(select(func.max(topics.c.revision))) or 0) + 1, int(time.time() * 1000))


def _unmoved(connection: Connection) -> set[str]:
    """The watched topics that this transaction has not moved yet."""
    notes = transaction_notes(connection)
    if _LOCK not in notes:
        lock(connection, _LOCK, shared=True)
        notes[_LOCK] = set(connection.scalars(_WATCHED))
    names: set[str] = notes[_LOCK]
    return names


def watches_resources(connection: Connection) -> bool:
    return any(name.startswith(ANY_RESOURCE) for name in _unmoved(connection))


def note_topics(connection: Connection, *changed: str) -> None:
    unmoved = _unmoved(connection)
    if moved := unmoved.intersection(changed):
        values = {"state_number": note_numbered_change(connection), "revision": _next_revision(connection)}
        connection.execute(update(topics).where(topics.c.name.in_(moved)).values(values))
        unmoved -= moved


def note_changed_facts(connection: Connection, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
    """For the facts that other nodes see of one node."""

    def differs(topic: str) -> bool:
        steps = orjson.loads(topic.removeprefix(_FACT))
        # Python finds 1 and true equal, and their spellings are not.
        return repr(dig(old, steps, MISSING)) != repr(dig(new, steps, MISSING))

    note_topics(connection, *(name for name in _unmoved(connection) if name.startswith(_FACT) and differs(name)))
