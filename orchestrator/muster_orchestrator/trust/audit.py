"""The log of who did what."""

import time
from typing import Any

from sqlalchemy import Connection, insert, select

from muster_orchestrator.store.database import storable
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import AuditRow
from muster_orchestrator.store.tables import audit


def record(connection: Connection, actor: str, action: str, subject: str, /, **detail: Any) -> None:
    """Called in the action's own transaction, so that neither exists without the other."""
    row = {"at": time.time(), "actor": actor, "action": action, "subject": storable(subject, 1000), "detail": detail}
    connection.execute(insert(audit), row)


def list_entries(connection: Connection, paging: PageRequest, actor: str | None = None) -> Page[AuditRow]:
    statement = select(audit).where(audit.c.actor == actor) if actor else select(audit)
    return newest_first(connection, AuditRow, statement, audit.c.id, paging)
