"""The database's clock, on which replicas agree however wrong their own are."""

from typing import Any, Final

from sqlalchemy import Connection, Double, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement


class _Now(FunctionElement[float]):
    """The present time, in each database's own SQL."""

    type = Double()
    inherit_cache = True


@compiles(_Now, "postgresql")
def _on_postgresql(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


@compiles(_Now)
def _on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - julianday('1970-01-01')) * 86400)"


SHARED_TIME: Final = _Now()
"""Seconds since 1970, as an expression."""


def shared_time(connection: Connection) -> float:
    return connection.execute(select(SHARED_TIME)).scalar_one()
