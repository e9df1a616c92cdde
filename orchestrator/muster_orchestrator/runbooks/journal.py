"""Answers a runbook's requests, each of them once.

A request that is new is carried out and entered in the journal in one transaction, so a step's job exists if and only
if its entry does. A request that comes again, from a worker that lost the answer or is replaying, gets the stored
answer. If it is not the request that the journal has at its position, the runbook is stopped: it has taken another
path, and nothing says which of its steps have been run.
"""

import hashlib
from typing import Any

import msgspec
from sqlalchemy import Connection

from muster_model.runbooks import (
    JOURNAL_LIMIT,
    Act,
    Answer,
    FindNodes,
    Finish,
    KnownNode,
    Query,
    Question,
    ReadFacts,
    Remember,
    Run,
    Sleep,
    Wait,
    essence_of,
)
from muster_orchestrator.catalogs.views import NO_OVERLAY, collect
from muster_orchestrator.confinement import is_confined
from muster_orchestrator.context import AppContext
from muster_orchestrator.inventory.facts import read_published_facts
from muster_orchestrator.inventory.nodes import extensions_of
from muster_orchestrator.inventory.residents import sight_of_exports
from muster_orchestrator.puppet.handover import check_may_collect
from muster_orchestrator.puppetdb.answers import answer_query
from muster_orchestrator.query.selection import select_nodes
from muster_orchestrator.runbooks import entries, runs, steps
from muster_orchestrator.store.clock import SHARED_TIME
from muster_orchestrator.store.rows import RunbookRow
from muster_orchestrator.store.sight import narrowed
from muster_proto.errors import Conflict, Refused


class Stopped(Exception):
    """The runbook may not go on, for a reason that it can't catch."""


class Journal:
    """One run's journal, as one turn may use it."""

    def __init__(self, context: AppContext, number: int, turn: int) -> None:
        self._context = context
        self._cipher = context.cipher
        self._number = number
        self._turn = turn

    def answer(self, question: Question) -> Answer:
        """Raises `Conflict` when the turn is over, which this very question may have brought about."""
        digest = self._cipher.digest(["runbook", hashlib.sha256(essence_of(question.request)).hexdigest()])
        try:
            return self._look_up(question, digest) or self._enter(question, digest, self._observe(question))
        except Stopped as reason:
            with self._context.database.write() as connection:
                runs.require_turn(connection, self._number, self._turn, locked=True)
                runs.stop_run(connection, self._number, str(reason))
            raise Conflict(str(reason)) from None

    def _look_up(self, question: Question, digest: str) -> Answer | None:
        """Most questions are a `Wait` that is still pending, and those write nothing."""
        request = question.request
        with self._context.database.read() as connection:
            run = runs.require_turn(connection, self._number, self._turn)
            entry = self._entry(connection, question, digest)
            if entry is None or entry.answer or run["fruitless_turns"] or not isinstance(request, Wait):
                return entry.answer if entry else None
            return None if steps.ended_steps(connection, self._number, request.steps) else Answer(pending=True)

    def _entry(self, connection: Connection, question: Question, digest: str) -> entries.Entry | None:
        if not 0 <= question.position < JOURNAL_LIMIT:
            raise Stopped(f"It has made {JOURNAL_LIMIT:,} requests, which is the limit. Is there an endless loop?")
        entry = entries.read_entry(connection, self._cipher, self._number, question.position)
        if entry and entry.digest != digest:
            raise Stopped(
                f"A worker took it over, and it then went another way: its request {question.position} was "
                f"'{entry.title or entry.kind}', and is now a different {entries.kind_of(question)}. "
                "It depends on something that has changed, so it was stopped, and no step was run again"
            )
        return entry

    def _observe(self, question: Question) -> Answer | None:
        """The answer to a request that only reads, which is worked out before any lock is taken."""
        request = question.request
        if isinstance(request, Remember):
            return Answer(request)
        if not isinstance(request, FindNodes | ReadFacts | Query):
            return None
        try:
            with self._context.database.read() as connection:
                run = runs.require_turn(connection, self._number, self._turn)
                if isinstance(request, Query):
                    check_may_collect(connection)
                sight = steps.sight_of_run(connection, self._cipher, run)
                if isinstance(request, Query) and request.exported:
                    sight = sight_of_exports(connection, run["environment"], sight)
                with narrowed(connection, sight):
                    return Answer(self._read(connection, request))
        except Refused as refusal:
            return Answer(refusal=str(refusal))

    def _read(self, connection: Connection, request: FindNodes | ReadFacts | Query) -> Any:
        if isinstance(request, FindNodes):
            return select_nodes(connection, request.target, self._context.stale_before(), self._context.cipher)
        if isinstance(request, ReadFacts):
            return {
                name: KnownNode(read_published_facts(connection, self._cipher, name), extensions)
                for name, extensions in extensions_of(connection, request.nodes).items()
            }
        read = collect if request.exported else answer_query
        return read(connection, self._cipher, request.text.replace("\0", ""), NO_OVERLAY)

    def _enter(self, question: Question, digest: str, observed: Answer | None) -> Answer:
        request, position = question.request, question.position
        with self._context.database.write() as connection:
            run = runs.require_turn(connection, self._number, self._turn, locked=True)
            entry = self._entry(connection, question, digest)
            if entry and entry.answer:
                return entry.answer
            runs.note_progress(connection, run)
            if entry is None:
                columns = self._carry_out(connection, run, question)
                entries.add_entry(connection, self._cipher, self._number, question, digest, **columns)
            answer = observed or Answer()
            if isinstance(request, Wait):
                ended = steps.ended_steps(connection, self._number, request.steps)
                if not ended:
                    return Answer(pending=True)
                answer = Answer([steps.end_of(connection, self._cipher, step) for step in ended])
            entries.store_answer(connection, self._cipher, self._number, position, answer)
            return answer

    def _carry_out(self, connection: Connection, run: RunbookRow, question: Question) -> dict[str, Any]:
        """Gives the entry's further columns."""
        request = question.request
        if isinstance(request, Act | Run):
            try:
                if isinstance(request, Act) and is_confined(connection, run["environment"]):
                    self._require_own_files(connection, run, request)
                return steps.start_step(connection, self._cipher, run, question.position, request)
            except Refused as refusal:
                raise Stopped(f"Its step '{request.title}' was refused. {refusal}") from None
        if isinstance(request, Finish):
            runs.finish_run(connection, self._cipher, self._number, request.succeeded, request.value)
        return {"due_at": SHARED_TIME + request.seconds} if isinstance(request, Sleep) else {}

    def _require_own_files(self, connection: Connection, run: RunbookRow, step: Act) -> None:
        """Its nodes may fetch whatever it names, and confined code can make its process name anything."""
        own = {entry.digest for entry in self._context.snapshots.require(connection, run["version"]).files.values()}
        if any(file.digest not in own for action in (step.action, *step.per_node.values()) for file in action.files()):
            raise Refused("The environment is confined, so its runbooks may send only its own files")


def read_question(content: bytes) -> Question:
    try:
        return msgspec.json.decode(content, type=Question)
    except (msgspec.DecodeError, RecursionError):
        raise Refused("The runbook's request is malformed, or from a newer muster") from None
