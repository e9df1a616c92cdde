"""Stores and reads the entries of a runbook's journal. Answers and messages are sealed."""

import time
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import Connection, insert, select, update
from typing_extensions import TypedDict

from muster_model.runbooks import Act, Answer, Message, Question, Remember, Step
from muster_model.states import JobState
from muster_orchestrator.jobs.store import JobProgress, find_jobs
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import storable
from muster_orchestrator.store.tables import runbook_entries


class Entry(NamedTuple):
    """What the journal has at one position."""

    kind: str
    title: str | None
    digest: str
    answer: Answer | None
    """None for a `Wait` while nothing has ended."""


class ShownMessage(TypedDict):
    """A line that the runbook printed (at the level `message`) or logged."""

    level: str
    text: str


class ShownStep(TypedDict):
    """One step. `job` is null for a sleep, and for a step that none of its nodes could be asked."""

    kind: str
    title: str
    state: JobState
    finished_at: float | None
    job: JobProgress | None
    unknown_nodes: list[str]


class ShownEntry(TypedDict):
    """What a runbook said, and then the step that it started, if it did."""

    position: int
    at: float
    messages: list[ShownMessage]
    step: ShownStep | None


def kind_of(question: Question) -> str:
    request = question.request
    return request.action.kind if isinstance(request, Act) else str(request.__struct_config__.tag)


def read_entry(connection: Connection, cipher: ColumnCipher, run: int, position: int) -> Entry | None:
    wanted = select(*runbook_entries.c["kind", "title", "digest", "sealed_answer"])
    row = connection.execute(wanted.where(runbook_entries.c.run == run, runbook_entries.c.position == position)).first()
    if row is None:
        return None
    return Entry(row.kind, row.title, row.digest, row.sealed_answer and _open(cipher, run, position, row.sealed_answer))


def add_entry(
    connection: Connection, cipher: ColumnCipher, run: int, question: Question, digest: str, **columns: Any
) -> None:
    request, place = question.request, f"messages of {_place(run, question.position)}"
    row = {
        "run": run,
        "position": question.position,
        "kind": kind_of(question),
        "title": storable(request.title, 500) if isinstance(request, Step) else None,
        "digest": digest,
        "at": time.time(),
        "sealed_messages": cipher.seal_bytes(msgspec.json.encode(question.messages), place)
        if question.messages
        else None,
    }
    connection.execute(insert(runbook_entries).values(row | columns))


def store_answer(connection: Connection, cipher: ColumnCipher, run: int, position: int, answer: Answer) -> None:
    sealed = cipher.seal_bytes(msgspec.json.encode(answer), _place(run, position))
    entry = (runbook_entries.c.run == run) & (runbook_entries.c.position == position)
    connection.execute(update(runbook_entries).where(entry).values(sealed_answer=sealed))


def read_remembered(connection: Connection, cipher: ColumnCipher, run: int) -> dict[int, Remember]:
    """The answer to such a request is the request itself."""
    wanted = select(*runbook_entries.c["position", "sealed_answer"]).where(runbook_entries.c.run == run)
    rows = connection.execute(wanted.where(runbook_entries.c.kind == "remember"))
    return {
        position: msgspec.convert(_open(cipher, run, position, sealed).value, Remember) for position, sealed in rows
    }


def list_entries(
    connection: Connection, cipher: ColumnCipher, run: int, after: int, limit: int, *, with_messages: bool
) -> list[ShownEntry]:
    """Those that have a step or a message."""
    columns = runbook_entries.c
    wanted = select(*columns["position", "kind", "title", "at", "job", "due_at", "unknown_nodes", "sealed_messages"])
    is_shown = columns.title.is_not(None) | (columns.sealed_messages.is_not(None) & with_messages)
    wanted = wanted.where(columns.run == run, columns.position > after, is_shown)
    rows = connection.execute(wanted.order_by(columns.position).limit(limit)).all()
    jobs = find_jobs(connection, [row.job for row in rows if row.job])

    def messages(position: int, sealed: bytes | None) -> list[ShownMessage]:
        if sealed is None or not with_messages:
            return []
        content = cipher.open_bytes(sealed, f"messages of {_place(run, position)}")
        return [{"level": each.level, "text": each.text} for each in msgspec.json.decode(content, type=list[Message])]

    return [
        ShownEntry(
            position=row.position,
            at=row.at,
            messages=messages(row.position, row.sealed_messages),
            step=None if row.title is None else _step(row, jobs.get(row.job)),
        )
        for row in rows
    ]


def _step(row: Any, job: JobProgress | None) -> ShownStep:
    unknown = row.unknown_nodes or []
    if job:
        state, finished_at = job["state"], job["finished_at"]
    elif row.due_at is None:
        state, finished_at = JobState.FAILED, row.at
    else:
        state, finished_at = (JobState.SUCCEEDED, row.due_at) if row.due_at <= time.time() else (JobState.RUNNING, None)
    if unknown and state == JobState.SUCCEEDED:
        state = JobState.FAILED
    return ShownStep(
        kind=row.kind, title=row.title, state=state, finished_at=finished_at, job=job, unknown_nodes=unknown
    )


def _open(cipher: ColumnCipher, run: int, position: int, sealed: bytes) -> Answer:
    return msgspec.json.decode(cipher.open_bytes(sealed, _place(run, position)), type=Answer)


def _place(run: int, position: int) -> str:
    return f"runbook {run} entry {position}"


def is_step(connection: Connection, job: int) -> bool:
    return connection.scalar(select(runbook_entries.c.run).where(runbook_entries.c.job == job).limit(1)) is not None
