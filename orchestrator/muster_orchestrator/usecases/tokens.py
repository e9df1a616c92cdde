"""Makes, lists and revokes tokens, and shows the audit log of what was done with them."""

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import AuditRow, TokenSummary
from muster_orchestrator.trust import audit, tokens
from muster_orchestrator.trust.roles import require_roles
from muster_orchestrator.trust.tokens import CreatedToken
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import Admin, LimitedAdmin, require_every_action
from muster_orchestrator.usecases.requests import NewJoinToken, NewToken
from muster_proto.errors import Refused


def list_tokens(service: Orchestrator, _: Admin, paging: PageRequest) -> Page[TokenSummary]:
    with service.context.database.read() as connection:
        return tokens.list_tokens(connection, paging)


def create_token(service: Orchestrator, caller: Admin, request: NewToken) -> CreatedToken:
    names = request.role.split(",")
    with service.context.database.read() as connection:
        roles = require_roles(connection, names)
    if request.may_act and not any(role.has_level("operator") and not role.is_limited for role in roles):
        raise Refused("The right to run every action needs the operator or the admin role, with no limits")
    if request.may_act or any(role.acts for role in roles):
        require_every_action(service, caller, "give the right to run actions")
    with service.context.database.write() as connection:
        return tokens.issue_api_token(
            connection,
            request.name,
            tokens.joined_roles(names),
            caller.name,
            request.seconds,
            may_act=request.may_act,
            makers=caller.people,
        )


def create_join_token(service: Orchestrator, caller: Admin, request: NewJoinToken) -> CreatedToken:
    fingerprint = service.context.authority.fingerprint
    with service.context.database.write() as connection:
        return tokens.issue_join_token(
            connection, fingerprint, request.role, caller.name, request.seconds, request.uses
        )


def revoke_token(service: Orchestrator, caller: Admin, key: str) -> TokenSummary:
    with service.context.database.write() as connection:
        revoked = tokens.revoke_token(connection, key)
        audit.record(connection, caller.name, "revoke token", key, name=revoked["name"])
    return revoked


def list_audit(
    service: Orchestrator, caller: LimitedAdmin, paging: PageRequest, actor: str | None = None
) -> Page[AuditRow]:
    with limits.seen_at(service, caller, "admin").context.database.read() as connection:
        return audit.list_entries(connection, paging, actor)
