"""Follows the queries that nodes' code asks, so that workers can keep answers and a changed answer runs its nodes.

The first time that a query is asked, its topics are put under watch. From then on each transaction that changes one
moves its revision in the fleet state, and a worker keeps the answer while those revisions stand. Soon after one has
moved, the orchestrator asks the query again itself. If the rows differ, the nodes that asked are outdated, as
collectors are by a changed export.
"""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

from sqlalchemy import Connection, func, select, update

from muster_model.errors import Refused
from muster_model.puppetdb.queries import read_query
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay
from muster_orchestrator.fleet_state import note_change
from muster_orchestrator.inventory.exports import note_changed_answer, query_key
from muster_orchestrator.inventory.topics import RUNS, Revision, read_revisions, watch_topics
from muster_orchestrator.puppetdb.answers import Planner
from muster_orchestrator.puppetdb.relations import Row, View
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database, upsert
from muster_orchestrator.store.tables import collectors, queries, topics

PAUSE_SECONDS: Final = 2.0
"""The least time between two checks of one query."""
ROUND_SECONDS: Final = 1.0
QUERIES_A_ROUND: Final = 500


@dataclass(frozen=True)
class Answer:
    """A query's rows, and the revisions of the data that they were made from."""

    rows: list[Row]
    digest: str
    """It leaves out the fields that any run may change."""
    topics: frozenset[str]
    revisions: Mapping[str, Revision]
    """Of those of its topics that are watched."""
    newest: int
    """The last revision of any topic."""

    @property
    def holds_while(self) -> dict[str, int]:
        """Empty if the rows may change at any time."""
        is_covered = self.topics == self.revisions.keys()
        return {name: revision.number for name, revision in self.revisions.items()} if is_covered else {}


def read_answer(connection: Connection, cipher: ColumnCipher, text: str, overlay: Overlay = NO_OVERLAY) -> Answer:
    view = View(connection, cipher, overlay, for_code=True)
    plan = Planner(view).plan(read_query(text))
    rows = plan.rows()
    moving = {each.name for each in plan.columns if each.field.topic == RUNS}
    settled = [{name: row[name] for name in row if name not in moving} for row in rows] if moving else rows
    newest = connection.scalar(select(func.max(topics.c.revision))) or 0
    return Answer(rows, cipher.digest(settled), frozenset(view.topics), read_revisions(connection, view.topics), newest)


def answer_and_watch(database: Database, cipher: ColumnCipher, text: str) -> Answer:
    key = query_key(cipher, text)
    with database.read() as connection:
        answer = read_answer(connection, cipher, text)
        known = connection.execute(select(queries.c.answer, queries.c.checked_at).where(queries.c.key == key)).first()
    if unwatched := answer.topics - answer.revisions.keys() - {RUNS}:
        with database.write() as connection:
            watch_topics(connection, unwatched)
        # Not in that transaction: a writer may hold the counter of changes while it waits to read the topics.
        with database.write() as connection:
            note_change(connection)
        with database.read() as connection:
            answer = read_answer(connection, cipher, text)
    if known is None or known.answer != answer.digest:
        with database.write() as connection:
            _note_answer(connection, cipher, text, answer)
    return answer


def _note_answer(connection: Connection, cipher: ColumnCipher, text: str, answer: Answer) -> None:
    key = query_key(cipher, text)
    known = connection.execute(select(queries).where(queries.c.key == key).with_for_update()).first()
    if known and known.revision > answer.newest:
        return
    moved = [each.state_number for each in answer.revisions.values() if known and each.number > known.revision]
    if known and moved and known.answer != answer.digest:
        note_changed_answer(connection, key, max(moved))
    row = {"answer": answer.digest, "topics": sorted(answer.revisions), "revision": answer.newest}
    upsert(connection, queries, [{"key": key, **row, "checked_at": time.time(), "sealed": cipher.seal(text, "query")}])


def recheck_queries(database: Database, cipher: ColumnCipher, now: float) -> None:
    """One round, of the queries that some node's catalog depends on and whose topics have moved."""
    with database.read() as connection:
        revisions = {row.name: row.revision for row in connection.execute(select(topics))}
        newest = max(revisions.values(), default=0)
        due = select(queries).where(queries.c.revision < newest, queries.c.checked_at <= now - PAUSE_SECONDS)
        due = due.where(queries.c.key.in_(select(collectors.c.type)))
        rows = connection.execute(due.order_by(queries.c.revision).limit(QUERIES_A_ROUND)).all()
    until, untouched = time.monotonic() + ROUND_SECONDS, []
    for row in rows:
        if time.monotonic() > until:
            break
        has_moved = any(revisions.get(name, 0) > row.revision for name in row.topics)
        if not (has_moved and _recheck(database, cipher, cipher.open(row.sealed, "query"))):
            untouched.append(row.key)
    if untouched:
        with database.write() as connection:
            behind = update(queries).where(queries.c.key.in_(untouched), queries.c.revision < newest)
            connection.execute(behind.values(revision=newest))


def _recheck(database: Database, cipher: ColumnCipher, text: str) -> bool:
    """False for a query that is now refused, which its nodes learn at their next run."""
    try:
        with database.read() as connection:
            answer = read_answer(connection, cipher, text)
    except Refused:
        return False
    with database.write() as connection:
        _note_answer(connection, cipher, text, answer)
    return True
