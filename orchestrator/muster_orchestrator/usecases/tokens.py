"""Makes, lists and revokes tokens, and shows the audit log of what was done with them."""

from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import AuditRow, TokenSummary
from muster_orchestrator.trust import audit, tokens
from muster_orchestrator.trust.tokens import CreatedToken
from muster_orchestrator.usecases.access import Admin, as_actor
from muster_orchestrator.usecases.requests import NewJoinToken, NewToken


def list_tokens(service: Orchestrator, _: Admin, paging: PageRequest) -> Page[TokenSummary]:
    with service.context.database.read() as connection:
        return tokens.list_tokens(connection, paging)


def create_token(service: Orchestrator, caller: Admin, request: NewToken) -> CreatedToken:
    if request.may_act:
        as_actor(service, caller, "give the right to run actions")
    with service.context.database.write() as connection:
        return tokens.issue_api_token(
            connection,
            request.name,
            request.role,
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


def list_audit(service: Orchestrator, _: Admin, paging: PageRequest, actor: str | None = None) -> Page[AuditRow]:
    with service.context.database.read() as connection:
        return audit.list_entries(connection, paging, actor)
