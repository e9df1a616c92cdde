"""Tokens for the API and for joining the fleet. Only their digests are stored."""

import hashlib
import hmac
import re
import secrets
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Final, Literal

from msgspec.structs import replace as replace_fields
from sqlalchemy import Connection, delete, insert, select, update

from muster_orchestrator.store.database import count_rows, fetch_row, lock, select_rows
from muster_orchestrator.store.paging import Page, PageRequest, by_name
from muster_orchestrator.store.rows import TokenRow, TokenSummary
from muster_orchestrator.store.tables import tokens
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.roles import LEVELS, Role, defined_roles
from muster_proto.errors import Conflict, Forbidden, NotFound, Unauthenticated

HOLDER: Final = r"[\w.@+-]{1,100}"
FIRST_HOLDER: Final = "admin"
"""The name of the token that the orchestrator's host makes, unless it is given another."""


@dataclass(frozen=True)
class Caller:
    """The holder of an API token. They may do what any one of their roles allows, within that role's limits."""

    name: str
    role: str
    """The names of their roles, with commas between."""
    token: str = ""
    """The token's id."""
    may_act: bool = False
    """Gives every action to those of their roles that have no limits."""
    defined: tuple[Role, ...] = ()
    """Those of their roles that an admin has defined."""
    makers: tuple[str, ...] = ()
    """Who made their token, and the token that it was made with, and so on."""

    @property
    def roles(self) -> list[Role]:
        held = [*(Role(name, name) for name in self.role.split(",") if name in LEVELS), *self.defined]
        return [replace_fields(role, actions=True) if self.may_act and not role.is_limited else role for role in held]

    @property
    def people(self) -> frozenset[str]:
        """All who could be using the token. Two callers are surely two people only if these have none in common."""
        return frozenset(name.casefold() for name in (self.name, *self.makers))

    def has_role(self, level: str) -> bool:
        """Over the whole fleet. So whatever knows nothing of limits refuses a limited role."""
        return any(role.has_level(level) and not role.is_limited for role in self.roles)

    def has_level(self, level: str) -> bool:
        """Anywhere at all."""
        return any(role.has_level(level) for role in self.roles)


class CreatedToken(TokenSummary):
    """A new token. This is the only copy of its secret, `token`."""

    token: str


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()


def create_token(
    connection: Connection,
    kind: Literal["api", "join"],
    name: str,
    role: str,
    actor: str,
    *,
    seconds: float | None = None,
    uses: int | None = None,
    may_act: bool = False,
    makers: Collection[str] = (),
) -> CreatedToken:
    key, secret, now = secrets.token_hex(6), secrets.token_hex(24), time.time()
    row: TokenSummary = {
        "id": key,
        "kind": kind,
        "name": name,
        "role": role,
        "uses_left": uses,
        "created_by": actor,
        "created_at": now,
        "expires_at": None if seconds is None else now + seconds,
        "may_act": may_act,
    }
    connection.execute(insert(tokens), {**row, "secret_digest": _digest(secret), "makers": sorted(makers)})
    return {**row, "token": f"muster_{key}_{secret}"}


def issue_api_token(
    connection: Connection,
    name: str,
    role: str,
    actor: str,
    seconds: float | None = None,
    *,
    may_act: bool = False,
    makers: Collection[str] = (),
) -> CreatedToken:
    """`role` is as `joined_roles` gives it. `makers` are all besides its holder who get to see its secret."""
    made = create_token(connection, "api", name, role, actor, seconds=seconds, may_act=may_act, makers=makers)
    audit.record(connection, actor, "create token", made["id"], kind="api", role=role, name=name, may_act=may_act)
    return made


def issue_join_token(
    connection: Connection, ca_fingerprint: str, role: str, actor: str, seconds: float, uses: int
) -> CreatedToken:
    """It ends in the CA's fingerprint, by which the member that joins knows the fleet."""
    made = create_token(connection, "join", "", role, actor, seconds=seconds, uses=uses)
    audit.record(connection, actor, "create token", made["id"], kind="join", role=role, uses=uses)
    return {**made, "token": f"{made['token']}.{ca_fingerprint}"}


def _find(connection: Connection, kind: str, token: str) -> TokenRow | None:
    parts = re.fullmatch(r"muster_([0-9a-f]{12})_([0-9a-f]{48})", token)
    if parts is None:
        return None
    key, secret = parts.groups()
    row = fetch_row(connection, TokenRow, select(tokens).where(tokens.c.id == key, tokens.c.kind == kind))
    if row is None or not hmac.compare_digest(row["secret_digest"], _digest(secret)):
        return None
    return row if _is_current(row) else None


def _is_current(row: TokenSummary) -> bool:
    return row["expires_at"] is None or row["expires_at"] > time.time()


def authenticate(connection: Connection, token: str) -> Caller:
    row = _find(connection, "api", token)
    if row is None:
        raise Unauthenticated("The API token is unknown, revoked or expired")
    return _holder(connection, row)


def holder_of(connection: Connection, key: str) -> Caller:
    """For work that goes on in someone's name, and must end when their token does."""
    row = fetch_row(connection, TokenRow, select(tokens).where(tokens.c.id == key, tokens.c.kind == "api"))
    if row is None or not _is_current(row):
        raise Unauthenticated("The token of the one who asked for this has been revoked, or has expired")
    return _holder(connection, row)


def _holder(connection: Connection, row: TokenRow) -> Caller:
    # Nothing says how an older token descends from the first one.
    makers = (row["created_by"], FIRST_HOLDER) if row["makers"] is None else tuple(row["makers"])
    caller = caller_with(connection, row["name"], row["role"].split(","))
    return replace(caller, token=row["id"], may_act=row["may_act"], makers=makers)


def joined_roles(names: Iterable[str]) -> str:
    return ",".join(sorted(set(names)))


def caller_with(connection: Connection, name: str, role_names: Collection[str]) -> Caller:
    """With the roles as they are defined now. A name that is no role's gives nothing."""
    others = set(role_names).difference(LEVELS)
    return Caller(name, joined_roles(role_names), defined=tuple(defined_roles(connection, others)) if others else ())


def spend_join_token(connection: Connection, token: str) -> TokenRow:
    """What follows the dot in a join token is the CA's fingerprint, which is for the node to check."""
    row = _find(connection, "join", token.partition(".")[0])
    if row is not None:
        spending = update(tokens).where(tokens.c.id == row["id"], tokens.c.uses_left > 0)
        if connection.execute(spending.values(uses_left=tokens.c.uses_left - 1)).rowcount:
            return row
    raise Forbidden("The join token is unknown, used up or expired")


def list_tokens(connection: Connection, paging: PageRequest) -> Page[TokenSummary]:
    return by_name(connection, TokenSummary, select_rows(tokens, TokenSummary), tokens.c.id, paging)


def revoke_token(connection: Connection, key: str) -> TokenSummary:
    lock(connection, "tokens")
    row = fetch_row(connection, TokenSummary, select_rows(tokens, TokenSummary).where(tokens.c.id == key))
    if row is None:
        raise NotFound(f"There is no token {key!r}")
    connection.execute(delete(tokens).where(tokens.c.id == key))
    usable = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > time.time())
    if row["role"] == "admin" and not count_rows(connection, tokens, tokens.c.role == "admin", usable):
        raise Conflict("This is the last admin token. Create another before revoking it.")
    return row
