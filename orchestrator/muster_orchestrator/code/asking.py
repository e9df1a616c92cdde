"""Turns a change that needs approval into a request for that, with its plan."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from muster_orchestrator.code.plans import create_plan
from muster_orchestrator.context import AppContext
from muster_orchestrator.trust import approvals, audit
from muster_orchestrator.trust.approvals import NeedsApproval
from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import AwaitsApproval, NotFound


@contextmanager
def asking(context: AppContext, asker: Caller, kind: str, body: dict[str, Any]) -> Iterator[None]:
    """`body` asks for the same again, and is sent in the asker's name once it is approved."""
    try:
        yield
    except NeedsApproval as refusal:
        need, plan = refusal.need, None
        if need.what == "code":
            # An environment that has no nodes has no plan.
            with suppress(NotFound):
                plan = create_plan(
                    context, need.environment, need.version, "*", body.get("source") or kind, asker.name
                )["id"]
        with context.database.write() as connection:
            number = approvals.add_request(connection, context.cipher, asker, need, kind=kind, request=body, plan=plan)
            detail = {"approval": number, "kind": kind, "version": need.version, "plan": plan}
            audit.record(connection, asker.name, "ask approval", need.environment, **detail)
        who = "A second person" if asker.token else "Each of two people"
        raise AwaitsApproval(
            f"Nothing has changed yet: this awaits approval {number}. {who} reads it with "
            f"`muster approvals show {number}`, and carries it out with `muster approvals approve {number}`.",
            number,
        ) from None
