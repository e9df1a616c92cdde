"""Tokens for the API and for joining the fleet. Only their digests are stored."""

import hashlib
import hmac
import re
import secrets
import time
from dataclasses import dataclass
from typing import Final

from sqlalchemy import Connection, delete, insert, select, update

from muster_orchestrator.store.database import Record, fetch_one, lock
from muster_orchestrator.store.tables import tokens
from muster_proto.errors import Conflict, Forbidden, NotFound, Unauthenticated

ROLES: Final = ("viewer", "operator", "admin")
"""Each may do all that those before it may."""

SHOWN: Final = tuple(column for column in tokens.c if column.name != "secret_digest")


@dataclass(frozen=True)
class Caller:
    name: str
    role: str

    def require(self, role: str) -> None:
        if ROLES.index(self.role) < ROLES.index(role):
            raise Forbidden(f"This needs the {role} role, and the token of {self.name} has the {self.role} role")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(
    connection: Connection,
    kind: str,
    name: str,
    role: str,
    actor: str,
    *,
    seconds: float | None = None,
    uses: int | None = None,
) -> Record:
    """`kind` is api or join. The answer's `token` cannot be had again."""
    key, secret, now = secrets.token_hex(6), secrets.token_hex(24), time.time()
    row = {
        "id": key,
        "kind": kind,
        "name": name,
        "role": role,
        "uses_left": uses,
        "created_by": actor,
        "created_at": now,
        "expires_at": None if seconds is None else now + seconds,
    }
    connection.execute(insert(tokens), {**row, "secret_digest": _digest(secret)})
    return {**row, "token": f"muster_{key}_{secret}"}


def _find(connection: Connection, kind: str, token: str) -> Record | None:
    parts = re.fullmatch(r"muster_([0-9a-f]{12})_([0-9a-f]{48})", token)
    row = parts and fetch_one(connection, select(tokens).where(tokens.c.id == parts[1], tokens.c.kind == kind))
    if not parts or not row or not hmac.compare_digest(row["secret_digest"], _digest(parts[2])):
        return None
    return row if row["expires_at"] is None or row["expires_at"] > time.time() else None


def authenticate(connection: Connection, token: str) -> Caller:
    row = _find(connection, "api", token)
    if row is None:
        raise Unauthenticated("The API token is unknown, revoked or expired")
    return Caller(row["name"], row["role"])


def spend_join_token(connection: Connection, token: str) -> Record:
    """What follows the dot in a join token is the CA's fingerprint, which is for the node to check."""
    row = _find(connection, "join", token.partition(".")[0])
    if row is not None:
        spending = update(tokens).where(tokens.c.id == row["id"], tokens.c.uses_left > 0)
        if connection.execute(spending.values(uses_left=tokens.c.uses_left - 1)).rowcount:
            return row
    raise Forbidden("The join token is unknown, used up or expired")


def revoke_token(connection: Connection, key: str) -> Record:
    lock(connection, "tokens")
    row = fetch_one(connection, delete(tokens).where(tokens.c.id == key).returning(*SHOWN))
    if row is None:
        raise NotFound(f"There is no token {key!r}")
    usable = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > time.time())
    if row["role"] == "admin" and not connection.scalar(
        select(tokens.c.id).where(tokens.c.role == "admin", usable).limit(1)
    ):
        raise Conflict("This is the last admin token. Create another before revoking it.")
    return row
