"""Answers the workers that evaluate runbooks."""

import msgspec

from muster_model.runbooks import Act, Assignment, Run
from muster_orchestrator.runbooks import entries, runs
from muster_orchestrator.runbooks.journal import Journal, read_question
from muster_orchestrator.service import Orchestrator
from muster_proto.messages import RunbookCall
from muster_proto.wire.packing import expand


def answer_call(service: Orchestrator, worker: str, call: RunbookCall) -> bytes:
    if call.purpose == RunbookCall.TAKE:
        return msgspec.json.encode(_assign(service, worker))
    if call.purpose == RunbookCall.ASK:
        question = read_question(expand(call.question))
        answer = Journal(service.context, call.number, call.turn).answer(question)
        if isinstance(question.request, Act | Run):
            service.wake()
        return msgspec.json.encode(answer)
    with service.context.database.write() as connection:
        runs.require_turn(connection, call.number, call.turn, locked=True)
        if call.purpose == RunbookCall.KEEP:
            runs.renew_lease(connection, call.number, worker)
        elif call.purpose == RunbookCall.FAIL:
            runs.stop_run(connection, call.number, call.reason)
        else:
            runs.end_lease(connection, call.number)
    return b""


def _assign(service: Orchestrator, worker: str) -> Assignment | None:
    cipher = service.context.cipher
    with service.context.database.write() as connection:
        run = runs.begin_turn(connection, worker)
        if run is None:
            return None
        invocation = runs.read_invocation(connection, cipher, run["id"])
        remembered = entries.read_remembered(connection, cipher, run["id"])
    state = service.sender.state()
    number = state.number if state.confined else 0
    return Assignment(run["id"], run["turn"], run["environment"], run["version"], invocation, remembered, number)
