"""The log of who did what."""

import time
from typing import Any

from sqlalchemy import Connection, insert

from muster_orchestrator.store.database import storable
from muster_orchestrator.store.tables import audit


def record(connection: Connection, actor: str, action: str, subject: str, /, **detail: Any) -> None:
    """Called in the action's own transaction, so that neither exists without the other."""
    row = {"at": time.time(), "actor": actor, "action": action, "subject": storable(subject, 1000), "detail": detail}
    connection.execute(insert(audit), row)
