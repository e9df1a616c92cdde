"""The tokens of people whom the provider vouched for, and the codes that carry a sign-in to a command line."""

import hashlib
import re
import secrets
import time
from collections.abc import Sequence
from typing import Final

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from sqlalchemy import Connection, delete, insert, select

from muster_orchestrator.store.tables import sign_in_codes, tokens
from muster_orchestrator.trust.tokens import Caller, CreatedToken, create_token, joined_roles
from muster_proto.errors import Forbidden

MAKER: Final = "OpenID Connect"
"""What such a token was created by."""
CODE_SECONDS: Final = 300
_LETTERS: Final = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def give_token(connection: Connection, name: str, roles: Sequence[str], seconds: float) -> CreatedToken:
    return create_token(connection, "api", name, joined_roles(roles), MAKER, seconds=seconds)


def take_back_token(connection: Connection, caller: Caller) -> bool:
    """Whether it was from a sign-in. Any other token stays."""
    own = delete(tokens).where(tokens.c.id == caller.token, tokens.c.created_by == MAKER)
    return bool(connection.execute(own).rowcount)


def expiry_of(connection: Connection, caller: Caller) -> float | None:
    expiry: float | None = connection.scalar(select(tokens.c.expires_at).where(tokens.c.id == caller.token))
    return expiry


def give_code(connection: Connection, challenge: str, name: str, roles: Sequence[str]) -> str:
    """It is of use only with the verifier that the challenge was made from, which never leaves the command."""
    code = "-".join("".join(secrets.choice(_LETTERS) for _ in range(4)) for _ in range(4))
    row = {"digest": _digest(code, challenge), "name": name, "roles": roles, "expires_at": time.time() + CODE_SECONDS}
    connection.execute(insert(sign_in_codes), row)
    return code


def spend_code(connection: Connection, code: str, verifier: str) -> tuple[str, list[str]]:
    """The person's name and roles."""
    columns, digest = sign_in_codes.c, _digest(code, create_s256_code_challenge(verifier))
    spending = delete(sign_in_codes).where(columns.digest == digest, columns.expires_at > time.time())
    row = connection.execute(spending.returning(columns.name, columns.roles)).first()
    if row is None:
        raise Forbidden("The code is mistyped, used or expired, or belongs to another `muster login`")
    return row.name, row.roles


def _digest(code: str, challenge: str) -> str:
    return hashlib.sha256(f"{re.sub('[^A-Z0-9]', '', code.upper())} {challenge}".encode()).hexdigest()
