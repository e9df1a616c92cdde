"""Answers `puppetdb_query` for the workers."""

from sqlalchemy import Connection

from muster_model.puppetdb.answers import answer, read_query
from muster_model.puppetdb.source import Row
from muster_orchestrator.catalogs.views import NO_OVERLAY, Overlay
from muster_orchestrator.puppetdb.source import StoredSource
from muster_orchestrator.store.cipher import ColumnCipher


def answer_query(connection: Connection, cipher: ColumnCipher, text: str, overlay: Overlay = NO_OVERLAY) -> list[Row]:
    return answer(StoredSource(connection, cipher, overlay), read_query(text))
