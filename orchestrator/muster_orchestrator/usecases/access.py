"""Finds out who is calling, by a token, a session or a signed envelope, and whether their role allows it."""

from typing import NewType

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.trust import audit, rights, sessions
from muster_orchestrator.trust.members import require_member
from muster_orchestrator.trust.sessions import Session
from muster_orchestrator.trust.tokens import Caller, authenticate
from muster_proto.errors import Forbidden
from muster_proto.pki.identity import Identity, Role
from muster_proto.wire.envelope import M, VerifiedMessage

LimitedOperator = NewType("LimitedOperator", Caller)
"""A caller who has been found to be an operator of some of the fleet. A use case that takes one checks of which."""
LimitedAdmin = NewType("LimitedAdmin", LimitedOperator)
"""The same for an admin."""
Actor = NewType("Actor", LimitedOperator)
"""A caller who has been found to have the right to run some actions. `rights` says which, and where."""
Operator = NewType("Operator", LimitedOperator)
"""A caller who has been found to be an operator of the whole fleet."""
Admin = NewType("Admin", Operator)
"""A caller who has been found to be an admin of the whole fleet."""


def identify(service: Orchestrator, token: str) -> Caller:
    with service.context.database.read() as connection:
        return authenticate(connection, token)


def as_viewer(service: Orchestrator, caller: Caller, attempt: str) -> Caller:
    """For what shows the whole fleet."""
    _require(service, caller, "viewer", attempt)
    return caller


def as_operator(service: Orchestrator, caller: Caller, attempt: str) -> Operator:
    """`attempt` goes in the audit log if it is denied."""
    _require(service, caller, "operator", attempt)
    return Operator(LimitedOperator(caller))


def as_admin(service: Orchestrator, caller: Caller, attempt: str) -> Admin:
    _require(service, caller, "admin", attempt)
    return Admin(Operator(LimitedOperator(caller)))


def as_limited_viewer(service: Orchestrator, caller: Caller, attempt: str) -> Caller:
    _require(service, caller, "viewer", attempt, anywhere=True)
    return caller


def as_limited_operator(service: Orchestrator, caller: Caller, attempt: str) -> LimitedOperator:
    _require(service, caller, "operator", attempt, anywhere=True)
    return LimitedOperator(caller)


def as_limited_admin(service: Orchestrator, caller: Caller, attempt: str) -> LimitedAdmin:
    _require(service, caller, "admin", attempt, anywhere=True)
    return LimitedAdmin(LimitedOperator(caller))


def as_actor(service: Orchestrator, caller: Caller, attempt: str) -> Actor:
    operator = as_limited_operator(service, caller, attempt)
    if not rights.may_act(caller):
        _record_denial(service, caller, attempt)
    rights.require_acting(caller)
    return Actor(operator)


def require_every_action(service: Orchestrator, caller: Caller, attempt: str) -> None:
    """For giving others a right to run actions. The right to run a few must not be turned into more."""
    as_actor(service, caller, attempt)
    if not any(role.acts and not role.is_limited for role in caller.roles):
        _record_denial(service, caller, attempt)
        raise Forbidden(f"This needs the right to run every action on every node, which {caller.name} lacks")


def _require(service: Orchestrator, caller: Caller, role: str, attempt: str, *, anywhere: bool = False) -> None:
    if not (caller.has_level(role) if anywhere else caller.has_role(role)):
        _record_denial(service, caller, attempt)
        needed = f"the {role} role{' with no limits' if caller.has_level(role) else ''}"
        raise Forbidden(f"This needs {needed}, and the token of {caller.name} has the {caller.role} role")


def _record_denial(service: Orchestrator, caller: Caller, attempt: str) -> None:
    with service.context.database.write() as connection:
        audit.record(connection, caller.name, "denied", attempt)


def from_member(service: Orchestrator, body: bytes, kind: type[M]) -> VerifiedMessage[M]:
    """The database has the last word: this replica's list of revocations may be a moment old."""
    verified = service.codec.read(body, kind)
    with service.context.database.read() as connection:
        require_member(connection, verified.sender)
    return verified


def acting_node(service: Orchestrator, sender: Identity, node_certificate: bytes) -> str:
    """The node that a request is for: its sender, or the one of Puppet's whose certificate a gateway shows."""
    if sender.role is Role.NODE:
        return sender.name
    node = service.codec.trust.puppet_node(node_certificate)
    with service.context.database.read() as connection:
        require_member(connection, node)
    return node.name


def sign_in(service: Orchestrator, token: str) -> tuple[str, int]:
    """The value of the session's cookie, and the seconds that it lasts."""
    caller = identify(service, token)
    with service.context.database.write() as connection:
        audit.record(connection, caller.name, "sign in", "dashboard")
        return sessions.begin_session(connection, service.context.cipher, caller, token)


def resume_session(service: Orchestrator, cookie: str) -> Session:
    with service.context.database.read() as connection:
        return sessions.resume_session(connection, service.context.cipher, cookie)


def sign_out(service: Orchestrator, session: Session) -> None:
    with service.context.database.write() as connection:
        sessions.end_session(connection, session)
        audit.record(connection, session.caller.name, "sign out", "dashboard")
