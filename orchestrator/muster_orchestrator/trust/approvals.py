"""Stores which environments are protected, and the requests that wait for a second person."""

import hashlib
import time
from typing import Any, Final, NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, insert, select, update

from muster_model.states import ApprovalState
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import count_rows, fetch_row, fetch_rows, insert_missing, select_rows, storable
from muster_orchestrator.store.paging import Page, PageRequest, newest_first
from muster_orchestrator.store.rows import ApprovalRow, ApprovalSummary, ProtectionRow
from muster_orchestrator.store.tables import approvals, protections
from muster_orchestrator.store.transitions import transition
from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import Conflict, NotFound

VERSIONS_KEPT: Final = 1000
_PLACE: Final = "request for approval"


class Need(NamedTuple):
    """A change that needs approval. An approval is good for one that is the same in every part, once."""

    what: str
    environment: str
    version: str
    baseline: str
    """What it was to change from."""
    summary: str

    @property
    def key(self) -> str:
        return hashlib.sha256(repr(self[:4]).encode()).hexdigest()


class NeedsApproval(Conflict):
    """A change was tried that nobody has approved."""

    def __init__(self, need: Need) -> None:
        super().__init__(f"A second person must approve this: {need.summary}")
        self.need = need


def list_protections(connection: Connection) -> list[ProtectionRow]:
    return fetch_rows(connection, ProtectionRow, select_rows(protections, ProtectionRow).order_by("environment"))


def protected_environments(connection: Connection) -> set[str]:
    return set(connection.scalars(select(protections.c.environment)))


def approved_versions(connection: Connection, environment: str) -> list[str]:
    return connection.scalar(select(protections.c.approved).where(protections.c.environment == environment)) or []


def note_approved_version(connection: Connection, environment: str, version: str) -> None:
    approved = [*approved_versions(connection, environment), version][-VERSIONS_KEPT:]
    connection.execute(update(protections).where(protections.c.environment == environment).values(approved=approved))


def add_protection(connection: Connection, environment: str, live_version: str, actor: str) -> None:
    row = {"environment": environment, "approved": [live_version], "actor": actor, "at": time.time()}
    insert_missing(connection, protections, [row])


def remove_protection(connection: Connection, environment: str) -> None:
    connection.execute(delete(protections).where(protections.c.environment == environment))
    outdate(connection, environment)


def require_approved(connection: Connection, need: Need, *, spend: bool = True) -> None:
    """It is spent in the change's own transaction."""
    given = select(approvals.c.id).where(approvals.c.key == need.key, approvals.c.state == ApprovalState.APPROVED)
    number = connection.scalar(given.order_by(approvals.c.id.desc()).limit(1))
    if number is None or (spend and not _move(connection, ApprovalState.DONE, approvals.c.id == number)):
        raise NeedsApproval(need)
    if spend:
        _move(connection, ApprovalState.OUTDATED, approvals.c.key == need.key)


def outdate(connection: Connection, environment: str) -> None:
    """Ends the open requests for an environment, whose plans compare with code that it no longer has."""
    _move(connection, ApprovalState.OUTDATED, approvals.c.environment == environment)


def add_request(
    connection: Connection,
    cipher: ColumnCipher,
    asker: Caller,
    need: Need,
    *,
    kind: str,
    request: dict[str, Any],
    plan: int | None,
) -> int:
    """It takes the place of the same asker's earlier request for the same change."""
    _move(connection, ApprovalState.OUTDATED, (approvals.c.key == need.key) & (approvals.c.actor == asker.name))
    row = {
        "key": need.key,
        "kind": kind,
        "environment": need.environment,
        "version": need.version,
        "summary": storable(need.summary, 100_000),
        "plan": plan,
        "state": ApprovalState.PENDING,
        "actor": asker.name,
        "at": time.time(),
        "approvers": [],
        "token": asker.token,
        "role": asker.role,
        "people": sorted(asker.people),
        "sealed": cipher.seal(request, _PLACE),
    }
    number: int = connection.execute(insert(approvals).returning(approvals.c.id), row).scalar_one()
    return number


def find_request(connection: Connection, number: int) -> ApprovalSummary:
    row = fetch_row(
        connection, ApprovalSummary, select_rows(approvals, ApprovalSummary).where(approvals.c.id == number)
    )
    if row is None:
        raise NotFound(f"There is no approval {number}")
    return row


def claim_request(connection: Connection, number: int) -> ApprovalRow:
    statement = select_rows(approvals, ApprovalRow).where(approvals.c.id == number).with_for_update()
    row = fetch_row(connection, ApprovalRow, statement)
    if row is None:
        raise NotFound(f"There is no approval {number}")
    return row


def open_request(cipher: ColumnCipher, row: ApprovalRow) -> dict[str, Any]:
    request: dict[str, Any] = cipher.open(row["sealed"], _PLACE)
    return request


def list_requests(connection: Connection, paging: PageRequest, state: ApprovalState | None) -> Page[ApprovalSummary]:
    statement = select_rows(approvals, ApprovalSummary)
    statement = statement.where(approvals.c.state == state) if state else statement
    return newest_first(connection, ApprovalSummary, statement, approvals.c.id, paging)


def count_waiting(connection: Connection) -> int:
    return count_rows(connection, approvals, approvals.c.state == ApprovalState.PENDING)


def request_of_plan(connection: Connection, plan: int) -> ApprovalSummary | None:
    return fetch_row(
        connection, ApprovalSummary, select_rows(approvals, ApprovalSummary).where(approvals.c.plan == plan)
    )


def add_approver(connection: Connection, row: ApprovalRow, approver: Caller) -> bool:
    """Whether that makes two people. Nobody knows who made a push, so a push takes two approvers."""
    approvers, mine = [*row["approvers"], approver.name], approvals.c.id == row["id"]
    people = sorted(approver.people.union(row["people"]))
    connection.execute(update(approvals).where(mine).values(approvers=approvers, people=people))
    return (bool(row["token"]) or len(approvers) > 1) and _move(connection, ApprovalState.APPROVED, mine)


def end_request(connection: Connection, number: int, state: ApprovalState, outcome: str) -> bool:
    """False if it had ended otherwise."""
    mine = approvals.c.id == number
    _move(connection, state, mine)
    ended = update(approvals).where(mine, approvals.c.state == state, approvals.c.outcome.is_(None))
    return bool(connection.execute(ended.values(outcome=storable(outcome))).rowcount)


def _move(connection: Connection, state: ApprovalState, which: ColumnElement[bool]) -> bool:
    return bool(connection.execute(transition(state).where(which)).rowcount)
