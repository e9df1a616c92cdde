"""Who is signed in to the dashboard. Any replica can open a session's cookie, and the database says if it holds."""

import secrets
import time
from dataclasses import dataclass, field
from typing import Final

from sqlalchemy import Connection, delete, insert

from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import count_rows
from muster_orchestrator.store.tables import sessions
from muster_orchestrator.trust.sign_ins import take_back_token
from muster_orchestrator.trust.tokens import Caller, authenticate
from muster_proto.errors import Unauthenticated, Unavailable

SECONDS: Final = 12 * 3600
VIEWER_SECONDS: Final = 30 * 86_400
"""A screen on a wall has nobody to sign it in each morning, and a viewer can change nothing."""
_PLACE: Final = "dashboard session"


@dataclass(frozen=True)
class Session:
    """One browser's sign-in."""

    id: str
    caller: Caller
    form_key: str = field(repr=False)
    """Every form sends it back, which another site cannot do."""


def begin_session(
    connection: Connection, cipher: ColumnCipher, caller: Caller, token: str, seconds: int = 0
) -> tuple[str, int]:
    """The cookie's value, and the seconds that it lasts. The token goes in the cookie, and never in the database."""
    key = secrets.token_hex(16)
    seconds = seconds or (VIEWER_SECONDS if caller.role == "viewer" else SECONDS)
    connection.execute(insert(sessions), {"id": key, "expires_at": time.time() + seconds})
    return cipher.seal([key, token], _PLACE).hex(), seconds


def resume_session(connection: Connection, cipher: ColumnCipher, cookie: str) -> Session:
    """The token is checked each time, so revoking it ends its sessions."""
    try:
        key, token = cipher.open(bytes.fromhex(cookie), _PLACE)
    except (ValueError, IndexError, Unavailable):
        raise Unauthenticated("Sign in first") from None
    if not count_rows(connection, sessions, sessions.c.id == key, sessions.c.expires_at > time.time()):
        raise Unauthenticated("The session has ended")
    return Session(key, authenticate(connection, token), cipher.digest(["form key", key]))


def end_session(connection: Connection, session: Session) -> None:
    connection.execute(delete(sessions).where(sessions.c.id == session.id))
    take_back_token(connection, session.caller)
