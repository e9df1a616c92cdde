"""Answers `puppetdb_query` for the workers."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from muster_model.puppetdb.answers import answer, read_query
from muster_model.puppetdb.errors import QueryError
from muster_model.puppetdb.source import Row
from muster_orchestrator.puppetdb.source import StoredSource
from muster_orchestrator.query.errors import BadQuery
from muster_orchestrator.store.cipher import ColumnCipher
from muster_proto.errors import Refused


def answer_query(connection: Connection, cipher: ColumnCipher, text: str) -> list[Row]:
    with refusing_bad_queries():
        return answer(StoredSource(connection, cipher), read_query(text))


@contextmanager
def refusing_bad_queries() -> Iterator[None]:
    """Turns the engine's error into the one that the API answers with a 400."""
    try:
        yield
    except QueryError as error:
        if error.position is None:
            raise Refused(error.problem) from None
        raise BadQuery(error.problem, error.position) from None
