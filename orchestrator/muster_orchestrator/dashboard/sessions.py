"""Who is signed in. Any replica can open a session's cookie, and the database says whether it still holds."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Final

from sqlalchemy import delete, insert, select

from muster_orchestrator.context import AppContext
from muster_orchestrator.store.tables import sessions
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.tokens import Caller, authenticate
from muster_proto.errors import Unauthenticated, Unavailable

SECONDS: Final = 12 * 3600
VIEWER_SECONDS: Final = 30 * 86_400
"""A screen on a wall has nobody to sign it in each morning, and a viewer can change nothing."""
_PLACE: Final = "dashboard session"


@dataclass(frozen=True)
class Session:
    id: str
    caller: Caller
    token: str = field(repr=False)
    form_key: str = field(repr=False)
    """Every form sends it back, which another site cannot do."""


def begin_session(context: AppContext, token: str) -> tuple[str, int]:
    """The cookie's value, and the seconds that it lasts. The token goes in the cookie, and never in the database."""
    with context.database.read() as connection:
        caller = authenticate(connection, token)
    key, seconds = secrets.token_hex(16), VIEWER_SECONDS if caller.role == "viewer" else SECONDS
    with context.database.write() as connection:
        connection.execute(insert(sessions), {"id": key, "expires_at": time.time() + seconds})
        audit.record(connection, caller.name, "sign in", "dashboard")
    return context.cipher.seal([key, token], _PLACE).hex(), seconds


def resume_session(context: AppContext, cookie: str) -> Session:
    """The token is checked each time, so revoking it ends its sessions."""
    try:
        key, token = context.cipher.open(bytes.fromhex(cookie), _PLACE)
    except (ValueError, IndexError, Unavailable):
        raise Unauthenticated("Sign in first") from None
    with context.database.read() as connection:
        if not connection.scalar(
            select(sessions.c.id).where(sessions.c.id == key, sessions.c.expires_at > time.time())
        ):
            raise Unauthenticated("The session has ended")
        return Session(key, authenticate(connection, token), token, context.cipher.digest(["form key", key]))


def end_session(context: AppContext, session: Session) -> None:
    with context.database.write() as connection:
        connection.execute(delete(sessions).where(sessions.c.id == session.id))
        audit.record(connection, session.caller.name, "sign out", "dashboard")
