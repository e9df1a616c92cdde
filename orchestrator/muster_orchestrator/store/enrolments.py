"""The certificate requests that await approval, or were rejected."""

from sqlalchemy import Connection, delete, select

from muster_model.states import EnrolmentState
from muster_orchestrator.store.database import count_rows, fetch_row, select_rows, upsert
from muster_orchestrator.store.paging import Page, PageRequest, by_name
from muster_orchestrator.store.rows import EnrolmentRow, EnrolmentSummary
from muster_orchestrator.store.tables import enrolments
from muster_orchestrator.store.transitions import transition


def save_request(connection: Connection, row: EnrolmentRow) -> None:
    upsert(connection, enrolments, [row])


def find_request(connection: Connection, name: str) -> EnrolmentRow | None:
    return fetch_row(connection, EnrolmentRow, select(enrolments).where(enrolments.c.name == name))


def reject_request(connection: Connection, name: str) -> None:
    connection.execute(transition(EnrolmentState.REJECTED).where(enrolments.c.name == name))


def delete_request(connection: Connection, name: str) -> None:
    connection.execute(delete(enrolments).where(enrolments.c.name == name))


def count_requests(connection: Connection) -> int:
    return count_rows(connection, enrolments)


def list_pending(connection: Connection, paging: PageRequest) -> Page[EnrolmentSummary]:
    pending = select_rows(enrolments, EnrolmentSummary).where(enrolments.c.state == EnrolmentState.PENDING)
    return by_name(connection, EnrolmentSummary, pending, enrolments.c.name, paging)


def count_pending(connection: Connection) -> int:
    return count_rows(connection, enrolments, enrolments.c.state == EnrolmentState.PENDING)
