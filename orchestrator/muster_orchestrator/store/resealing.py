"""Moves every encrypted value in the database to the current storage key.

The schema says where they are: in each binary column that is not declared plain.
"""

from collections.abc import Iterator, Sequence
from typing import Any, Final

from sqlalchemy import Column, ColumnElement, Connection, LargeBinary, false, func, or_, select, tuple_, update

from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database
from muster_orchestrator.store.tables import metadata

ROWS_A_STEP: Final = 50


def sealed_columns() -> list[Column[Any]]:
    columns = (column for table in metadata.sorted_tables for column in table.c)
    return [column for column in columns if isinstance(column.type, LargeBinary) and not column.info.get("plain")]


def has_outdated_values(connection: Connection, cipher: ColumnCipher) -> bool:
    outdated = (select(1).select_from(column.table).where(_is_outdated(column, cipher)) for column in sealed_columns())
    return any(connection.scalar(statement.limit(1)) for statement in outdated)


def reseal(database: Database, cipher: ColumnCipher) -> Iterator[None]:
    """It yields after each transaction. It passes over rows that are locked, so a second pass may find more."""
    for column in sealed_columns():
        key = list(column.table.primary_key)
        first = waiting = select(*key).where(_is_outdated(column, cipher)).order_by(*key).limit(ROWS_A_STEP)
        while True:
            with database.read() as connection:
                rows = connection.execute(waiting).all()
            if not rows:
                break
            with database.write() as connection:
                for row in rows:
                    _reseal_row(connection, cipher, column, row)
            waiting = first.where(tuple_(*key) > tuple(rows[-1]))
            yield


def _reseal_row(connection: Connection, cipher: ColumnCipher, column: Column[Any], key: Sequence[Any]) -> None:
    is_row = [part == value for part, value in zip(column.table.primary_key, key, strict=True)]
    locked = select(column).where(*is_row, _is_outdated(column, cipher)).with_for_update(skip_locked=True)
    if sealed := connection.scalar(locked):
        connection.execute(update(column.table).where(*is_row).values({column: cipher.reseal(sealed)}))


def _is_outdated(column: Column[Any], cipher: ColumnCipher) -> ColumnElement[bool]:
    starts = (func.substr(column, 1, len(mark), type_=LargeBinary) == mark for mark in cipher.outdated_marks())
    return or_(false(), *starts)
