"""Transactions on SQLite or PostgreSQL, and the few statements that differ between them."""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any, Final, TypeVar, cast

import orjson
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import (
    BigInteger,
    Boolean,
    ColumnElement,
    Connection,
    Double,
    Engine,
    Executable,
    FromClause,
    Select,
    StaticPool,
    Table,
    Text,
    bindparam,
    create_engine,
    event,
    func,
    literal,
    literal_column,
    make_url,
    select,
)
from sqlalchemy import cast as sql_cast
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from sqlalchemy.types import TypeEngine

from muster_model.puppetdb.paths import MISSING, dig
from muster_orchestrator.store.tables import counters, metadata
from muster_proto.errors import Refused, Unavailable


class StaleKeys(Unavailable):
    """This replica lacks the fleet's current keys, and may store nothing until it has them."""


T = TypeVar("T")
Row = TypeVar("Row", bound=Mapping[str, object])
DATABASE_DOWN: Final = (OperationalError, InterfaceError, InternalError, PoolTimeout, StaleKeys)
"""PostgreSQL counts as internal a write to a standby, and a transaction that it ended for its silence."""
SILENT_SECONDS: Final = 60
NETWORK_TIMEOUTS: Final = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}
"""Without these, a server that vanishes holds a thread for a quarter of an hour or more. The URL can overrule them."""
_JSON: Final[dict[str, Any]] = {
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
}
_LOCK_KEY: Final = func.hashtextextended(bindparam("name", type_=Text), 0)
_LOCKS: Final = {
    True: select(func.pg_advisory_xact_lock_shared(_LOCK_KEY)),
    False: select(func.pg_advisory_xact_lock(_LOCK_KEY)),
}
_SQL_TYPES: Final[dict[type, Any]] = {str: Text, int: BigInteger, float: Double, bool: Boolean}


class Database:
    """A pool of connections, which hands out transactions to read or to write in."""

    def __init__(self, url: str) -> None:
        self.engine = _engine(url)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        # SQLite's own waiting is a sleep and retry, which lets a busy writer starve the others.
        self._writer: AbstractContextManager[Any] = threading.Lock() if self._is_sqlite else nullcontext()
        self.before_writing: Callable[[], None] = lambda: None

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A transaction that sees one moment's data."""
        with self.engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self, *, unchecked: bool = False) -> Iterator[Connection]:
        """A transaction that commits unless the block raises. Never nest it. `unchecked` skips `before_writing`."""
        if not unchecked:
            self.before_writing()
        with self._writer, self.engine.begin() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                # A replica that hangs or is cut off must not keep its locks from the others.
                connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{SILENT_SECONDS}s'")
            yield connection

    def answers(self) -> bool:
        try:
            with self.read() as connection:
                connection.execute(select(1))
        except DATABASE_DOWN:
            return False
        return True

    def takes_writes(self) -> bool:
        """Tells a fault of the database from one that only some statement meets, which raise the same errors."""
        try:
            with self.write() as connection:
                increment(connection, "write probes")
        except DATABASE_DOWN:
            return False
        return True

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
        known = {script.revision for script in ScriptDirectory.from_config(config).walk_revisions()}
        with self.write() as connection:
            lock(connection, "migration")
            found = MigrationContext.configure(connection).get_current_revision()
            if found is not None and found not in known:
                raise Refused(f"The database has format {found}, from a newer muster. Upgrade muster to open it.")
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def close(self) -> None:
        self.engine.dispose()


def _engine(text: str) -> Engine:
    try:
        url = make_url(text)
    except ArgumentError:
        raise Refused("The `database` setting is not a URL such as postgresql://user@host/muster") from None
    options: dict[str, Any] = {
        **_JSON,
        "hide_parameters": True,
        "pool_size": 10,
        "max_overflow": 30,
    }
    if url.get_backend_name() in ("postgresql", "postgres"):
        try:
            url = url.set(drivername="postgresql+psycopg", query={**NETWORK_TIMEOUTS, **url.query})
            return create_engine(url, pool_pre_ping=True, **options)
        except ImportError:
            raise Refused("PostgreSQL needs its driver: install muster[postgres]") from None
    if url.get_backend_name() != "sqlite":
        raise Refused(f"muster stores its data in SQLite or PostgreSQL, not {url.get_backend_name()}")
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None}, **options)

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        connection.execute("PRAGMA journal_mode = WAL")
        # A message is acknowledged once it is committed, so a commit must outlast a power cut.
        connection.execute("PRAGMA synchronous = FULL")

    event.listen(engine, "connect", _add_functions)
    return engine


def memory_connection() -> Connection:
    """To a new database that has every table, and lasts as long as the connection."""
    engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False}, **_JSON)
    event.listen(engine, "connect", _add_functions)
    connection = engine.connect()
    metadata.create_all(connection)
    return connection


def _add_functions(connection: Any, _: Any) -> None:
    connection.create_function("json_extract_path", -1, _json_extract_path, deterministic=True)


def _json_extract_path(text: str | None, *steps: str) -> str | None:
    """PostgreSQL's function of this name. SQLite's own paths can't name every key."""
    value = MISSING if text is None else dig(orjson.loads(text), steps, MISSING)
    return None if value is MISSING else orjson.dumps(value).decode()


def json_at(document: ColumnElement[Any], steps: Sequence[str]) -> ColumnElement[str]:
    """The JSON text at a path of keys and array indexes in a JSON column, or null where there is nothing."""
    return sql_cast(func.json_extract_path(document, *steps), Text)


def given_rows(connection: Connection, types: Sequence[TypeEngine[Any]], rows: Iterable[Sequence[Any]]) -> FromClause:
    """A table of any number of rows, which travel as one value."""
    text = literal(orjson.dumps(list(rows)).decode())
    cells: list[ColumnElement[Any]]
    if connection.dialect.name == "postgresql":
        row = func.jsonb_array_elements(sql_cast(text, postgresql.JSONB)).table_valued("value").c.value
        cells = [row.op("->>")(literal_column(str(place))) for place in range(len(types))]
    else:
        row = func.json_each(text).table_valued("value").c.value
        cells = [func.json_extract(row, f"$[{place}]") for place in range(len(types))]
    typed = (sql_cast(cell, _SQL_TYPES[kind.python_type]) for cell, kind in zip(cells, types, strict=True))
    return select(*(cell.label(f"cell_{place}") for place, cell in enumerate(typed))).subquery()


def favour_indexes(connection: Connection) -> None:
    """For the rest of the transaction. PostgreSQL's default is for spinning disks, and has it scan whole tables."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.set_config("random_page_cost", "1.1", True)))


def lock(connection: Connection, name: str, *, shared: bool = False) -> None:
    """Holds a named lock until the transaction ends. SQLite has one writer at a time, so it needs none."""
    if connection.dialect.name != "postgresql":
        return
    held: set[tuple[str, bool]] = transaction_notes(connection).setdefault("locks", set())
    if (name, shared) not in held:
        connection.execute(_LOCKS[shared], {"name": f"muster {name}"})
        held.add((name, shared))


def transaction_notes(connection: Connection) -> dict[str, Any]:
    """A place for what a write transaction need find out only once, however many messages it stores."""
    notes: dict[str, Any]
    transaction, notes = connection.info.get("notes", (None, {}))
    if transaction is None or transaction is not connection.get_transaction():
        notes = {}
        connection.info["notes"] = connection.get_transaction(), notes
    return notes


def insert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has the `on_conflict` methods."""
    return insert_in(connection.dialect.name, table)


def insert_in(dialect: str, table: Table) -> postgresql.Insert | sqlite.Insert:
    """For a statement that is built once and kept, since building one costs more than running it."""
    return postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    """Writes rows that have the same keys, over any with the same primary key."""
    if rows:
        connection.execute(_upsert(connection.dialect.name, table, tuple(rows[0])), rows)


@cache
def _upsert(dialect: str, table: Table, names: tuple[str, ...]) -> Executable:
    statement = insert_in(dialect, table)
    keys = [column.name for column in table.primary_key]
    changes = {name: statement.excluded[name] for name in names if name not in keys}
    return statement.on_conflict_do_update(index_elements=keys, set_=changes)


def insert_missing(connection: Connection, table: Table, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        connection.execute(_insert_missing(connection.dialect.name, table), rows)


@cache
def _insert_missing(dialect: str, table: Table) -> Executable:
    return insert_in(dialect, table).on_conflict_do_nothing()


def select_rows(table: Table, row_type: type[Row]) -> Select[Any]:
    """Selects the columns that a type of row has."""
    return select(*(table.c[name] for name in row_type.__annotations__))


def fetch_rows(connection: Connection, row_type: type[Row], statement: Executable, **values: object) -> list[Row]:
    """The statement's columns must be the keys of `row_type`."""
    result = connection.execute(statement, values)
    names = [str(name) for name in result.keys()]  # noqa: SIM118 - a result is not a dict
    return cast(list[Row], [dict(zip(names, row, strict=True)) for row in result])


def fetch_row(connection: Connection, row_type: type[Row], statement: Executable, **values: object) -> Row | None:
    return next(iter(fetch_rows(connection, row_type, statement, **values)), None)


def count_rows(connection: Connection, table: Table, *conditions: ColumnElement[bool]) -> int:
    return connection.execute(select(func.count()).select_from(table).where(*conditions)).scalar_one()


def increment(connection: Connection, name: str) -> int:
    statement = insert(connection, counters).values(name=name, value=1)
    counting = statement.on_conflict_do_update(index_elements=["name"], set_={"value": counters.c.value + 1})
    return int(connection.execute(counting.returning(counters.c.value)).scalar_one())


def counter(connection: Connection, name: str) -> int:
    return int(connection.scalar(select(counters.c.value).where(counters.c.name == name)) or 0)


def start_counter(connection: Connection, name: str, value: int) -> None:
    """Leaves one that exists as it is."""
    insert_missing(connection, counters, [{"name": name, "value": value}])


def set_counter(connection: Connection, name: str, value: int) -> None:
    upsert(connection, counters, [{"name": name, "value": value}])


def chunks(values: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    """Both databases limit the number of values in one statement."""
    whole = list(values)
    for start in range(0, len(whole), size):
        yield whole[start : start + size]


def storable(text: str, limit: int = 4000) -> str:
    """Text from a node as a column can hold it: bounded, with no NUL and no lone surrogate."""
    return text[:limit].replace("\0", "\ufffd").encode(errors="replace").decode()
