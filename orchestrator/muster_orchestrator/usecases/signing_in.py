"""Signs people in through the OpenID Connect provider. Any replica can take any step."""

import time
from collections.abc import Mapping
from typing import Annotated, Final, NamedTuple

import structlog
from pydantic import Field
from sqlalchemy import Connection
from typing_extensions import TypedDict

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust import audit, sessions, sign_ins
from muster_orchestrator.trust.oidc import Attempt, Person, Provider
from muster_orchestrator.trust.tokens import Caller, CreatedToken, authenticate, caller_with
from muster_orchestrator.usecases.requests import Body
from muster_proto.errors import FleetError, Forbidden, NotFound, Refused, Unavailable

START: Final = "/sign-in/oidc"
ATTEMPT_SECONDS: Final = 600
_PLACE: Final = "sign-in attempt"

log = structlog.get_logger()


class SignInCode(Body):
    """What the browser showed, with the secret whose challenge was in the address."""

    code: Annotated[str, Field(max_length=100, pattern=r"^[ -~]*$")]
    verifier: Annotated[str, Field(pattern=r"^[A-Za-z0-9._~-]{43,128}$")]


class SignInAddress(TypedDict):
    """Where a browser starts."""

    url: str


class Whoami(TypedDict):
    """The caller. `token` is their token's id."""

    name: str
    roles: list[str]
    token: str
    expires_at: float | None


class BrowserSession(NamedTuple):
    """The end of a sign-in to the dashboard."""

    cookie: str
    seconds: int
    onward: str


class CommandCode(NamedTuple):
    """The end of the browser's part in a sign-in on the command line."""

    code: str
    name: str


def start_address(service: Orchestrator) -> SignInAddress:
    return {"url": _provider(service).dashboard + START}


def begin(service: Orchestrator, onward: str, challenge: str) -> tuple[str, str]:
    """The provider's address, and a cookie to come back with. `challenge` is a command's, or empty."""
    attempt = Attempt.new()
    kept = [list(attempt), onward, challenge, time.time() + ATTEMPT_SECONDS]
    return _provider(service).address(attempt), service.context.cipher.seal(kept, _PLACE).hex()


def finish(service: Orchestrator, cookie: str, answer: Mapping[str, str]) -> BrowserSession | CommandCode:
    provider, context = _provider(service), service.context
    try:
        attempt, onward, challenge, until = context.cipher.open(bytes.fromhex(cookie), _PLACE)
    except (ValueError, IndexError, Unavailable):
        raise Forbidden("This browser has no sign-in under way") from None
    if until < time.time():
        raise Forbidden("The sign-in took too long")
    try:
        person = provider.person(Attempt(*attempt), answer)
    except FleetError as refusal:
        log.warning("sign_in_refused", reason=str(refusal))
        raise
    roles = _roles_of(service, person)
    with context.database.write() as connection:
        if challenge:
            audit.record(connection, person.name, "get sign-in code", "command line", sub=person.subject)
            return CommandCode(sign_ins.give_code(connection, challenge, person.name, roles), person.name)
        token = _admit(service, connection, person.name, roles, "dashboard", sub=person.subject)["token"]
        caller, seconds = authenticate(connection, token), context.settings.oidc.seconds
        return BrowserSession(*sessions.begin_session(connection, context.cipher, caller, token, seconds), onward)


def redeem(service: Orchestrator, request: SignInCode) -> CreatedToken:
    _provider(service)
    with service.context.database.write() as connection:
        name, roles = sign_ins.spend_code(connection, request.code, request.verifier)
        return _admit(service, connection, name, roles, "command line")


def sign_out(service: Orchestrator, caller: Caller) -> Whoami:
    was = whoami(service, caller)
    with service.context.database.write() as connection:
        if not sign_ins.take_back_token(connection, caller):
            raise Refused("This token is not from a sign-in. An admin revokes it with `muster tokens revoke`")
        audit.record(connection, caller.name, "sign out", "command line", token=caller.token)
    return was


def whoami(service: Orchestrator, caller: Caller) -> Whoami:
    with service.context.database.read() as connection:
        expiry = sign_ins.expiry_of(connection, caller)
    roles = sorted(role.name for role in caller.roles)
    return {"name": caller.name, "roles": roles, "token": caller.token, "expires_at": expiry}


def _provider(service: Orchestrator) -> Provider:
    if service.provider is None:
        raise NotFound("This fleet has no OpenID Connect provider, so it takes only tokens")
    return service.provider


def _roles_of(service: Orchestrator, person: Person) -> list[str]:
    mapping = service.context.settings.oidc.roles
    mapped = {role for group in person.groups for role in mapping.get(group, ())}
    with service.context.database.write() as connection:
        roles = sorted(role.name for role in caller_with(connection, person.name, mapped).roles)
        if not roles:
            audit.record(connection, person.name, "denied", "sign in", sub=person.subject, groups=person.groups[:100])
    if unknown := sorted(mapped.difference(roles)):
        log.warning("mapped_roles_not_defined", roles=unknown)
    if not roles:
        raise Forbidden(f"The provider knows you as {person.name}, but none of your groups has a role in this fleet")
    return roles


def _admit(
    service: Orchestrator, connection: Connection, name: str, roles: list[str], where: str, **detail: str
) -> CreatedToken:
    made = sign_ins.give_token(connection, name, roles, service.context.settings.oidc.seconds)
    audit.record(connection, name, "sign in", where, roles=roles, token=made["id"], **detail)
    return made
