"""The environments whose code workers must confine. The database has the list, so that every replica has the same."""

from collections.abc import Sequence

from sqlalchemy import Connection, delete, select

from muster_model.confinement import covers
from muster_orchestrator.store.database import insert_missing
from muster_orchestrator.store.tables import confined_environments
from muster_proto.errors import Forbidden


def confined_patterns(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(confined_environments.c.pattern)))


def is_confined(connection: Connection, environment: str) -> bool:
    return covers(confined_patterns(connection), environment)


def require_confined(connection: Connection, environment: str) -> None:
    """For code that a limited role sends."""
    if not is_confined(connection, environment):
        raise Forbidden(
            f"A limited role may send code only to a confined environment, which {environment} is not. "
            "An admin adds it to `confined_environments` in the orchestrator's settings."
        )


def store_patterns(connection: Connection, setting: Sequence[str]) -> bool:
    """Whether that changed the list. Only `!PATTERN` takes one out, so a replica with older settings frees no code."""
    before = confined_patterns(connection)
    if added := [{"pattern": each} for each in setting if not each.startswith("!")]:
        insert_missing(connection, confined_environments, added)
    dropped = [each[1:] for each in setting if each.startswith("!")]
    connection.execute(delete(confined_environments).where(confined_environments.c.pattern.in_(dropped)))
    return confined_patterns(connection) != before
