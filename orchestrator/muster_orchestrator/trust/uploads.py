"""What the holders of limited roles have uploaded. To know a digest must not be enough to deploy another's file."""

import time
from collections.abc import Iterable

from sqlalchemy import Connection, select

from muster_orchestrator.store.database import chunks, upsert
from muster_orchestrator.store.tables import uploads
from muster_orchestrator.trust.tokens import Caller


def note_uploaded(connection: Connection, caller: Caller, digests: Iterable[str]) -> None:
    if not caller.has_role("operator"):
        rows = [{"holder": caller.role, "digest": digest, "at": time.time()} for digest in sorted(set(digests))]
        upsert(connection, uploads, rows)


def not_uploaded(connection: Connection, caller: Caller, digests: Iterable[str]) -> set[str]:
    """Empty for an operator of the whole fleet."""
    lacking = set() if caller.has_role("operator") else set(digests)
    own = select(uploads.c.digest).where(uploads.c.holder == caller.role)
    for part in chunks(lacking):
        lacking.difference_update(connection.scalars(own.where(uploads.c.digest.in_(part))))
    return lacking
