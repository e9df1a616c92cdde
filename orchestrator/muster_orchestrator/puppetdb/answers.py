"""Answers `puppetdb_query` for the workers."""

from sqlalchemy import Connection

from muster_model.puppetdb.answers import answer, read_query
from muster_model.puppetdb.source import Row
from muster_orchestrator.puppetdb.source import StoredSource
from muster_orchestrator.store.cipher import ColumnCipher


def answer_query(connection: Connection, cipher: ColumnCipher, text: str) -> list[Row]:
    return answer(StoredSource(connection, cipher), read_query(text))
