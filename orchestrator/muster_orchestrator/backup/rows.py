"""Copies every row from one database to another of the same format, whichever kind each is."""

from typing import Final

from sqlalchemy import Connection, Table, func, insert, select

from muster_orchestrator.store.tables import blobs, bucket_files, dead_letters, metadata

ROWS_AT_ONCE: Final = 2000
SEALED_ROWS_AT_ONCE: Final = 50


def copy_rows(source: Connection, target: Connection) -> None:
    for table in metadata.sorted_tables:
        names = [column.name for column in table.c]
        with source.execute(select(table).execution_options(yield_per=_rows_at_once(table))) as result:
            for rows in result.partitions():
                target.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])
        if target.dialect.name == "postgresql" and (serial := table.autoincrement_column) is not None:
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            target.execute(select(func.setval(sequence, func.max(serial))))


def _rows_at_once(table: Table) -> int:
    """One file or message may have many megabytes."""
    if table in (blobs, bucket_files, dead_letters):
        return 1
    return SEALED_ROWS_AT_ONCE if "sealed" in table.c else ROWS_AT_ONCE
