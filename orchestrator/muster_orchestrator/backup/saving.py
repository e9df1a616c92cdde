"""Makes a backup of one moment, while orchestrators go on working. It changes nothing."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path
from typing import IO

from alembic.runtime.migration import MigrationContext
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from muster_orchestrator.backup.archive import DATABASE_FILE, KEY_FILES, write_archive
from muster_orchestrator.backup.rows import copy_rows
from muster_orchestrator.bootstrap import KEY_MARK, key_mark
from muster_orchestrator.fleet_state import KEYS_REVISION
from muster_orchestrator.settings import Settings
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import Database, counter
from muster_orchestrator.trust.authority import Authority
from muster_proto.errors import Refused, Unavailable


def back_up(settings: Settings, output: IO[bytes], scratch: Path | None = None) -> None:
    """`scratch` is a folder with room for a copy of the database."""
    if Authority.load(settings.state_dir) is None:
        raise Refused(f"{settings.state_dir} holds no fleet. Give the orchestrator's settings with --config.")
    with tempfile.TemporaryDirectory(prefix=".muster-backup-", dir=scratch) as name:
        folder = Path(name)
        try:
            with closing(Database(settings.database_url)) as database, database.read() as connection:
                if _format(connection) is None:
                    raise Refused("The database holds no fleet. Check the `database` setting.")
                _copy_keys(connection, settings.state_dir, folder)
                copy = _copy_pages if connection.dialect.name == "sqlite" else _copy_tables
                copy(connection, folder / DATABASE_FILE)
        except (DBAPIError, sqlite3.Error) as error:
            raise Unavailable(f"Cannot copy the database: {getattr(error, 'orig', error)}") from None
        write_archive(folder, output)


def _copy_keys(connection: Connection, state: Path, folder: Path) -> None:
    """They must be those of the moment that the connection sees."""
    for key_file in KEY_FILES:
        if (state / key_file).exists():
            shutil.copyfile(state / key_file, folder / key_file)
    authority = Authority.load(folder)
    assert authority is not None
    if counter(connection, KEY_MARK) != key_mark(ColumnCipher(authority.ring.digest_key.secret)):
        raise Refused(f"The keys in {state} belong to another fleet than the database does")
    if counter(connection, KEYS_REVISION) != authority.ring.revision:
        raise Unavailable(f"The keys in {state} are being rotated. Try again while this orchestrator is running.")


def _copy_pages(connection: Connection, path: Path) -> None:
    source = connection.connection.driver_connection
    assert isinstance(source, sqlite3.Connection)
    with closing(sqlite3.connect(path)) as target:
        source.backup(target)


def _copy_tables(connection: Connection, path: Path) -> None:
    with closing(Database(f"sqlite:///{path}")) as copy:
        copy.migrate()
        with copy.write() as target:
            if (found := _format(connection)) != (own := _format(target)):
                raise Refused(
                    f"The database has format {found}, and this muster copies format {own}. "
                    "Back it up with the release that the orchestrator runs."
                )
            copy_rows(connection, target)


def _format(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()
