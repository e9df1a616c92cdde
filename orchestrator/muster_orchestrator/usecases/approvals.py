"""Protects environments, and decides on the changes that wait for a second person.

An approved request goes through the same use case as if it had just come, in the name of whoever asked. That finds the
approval, and spends it, only if the change is still exactly the one that was approved.
"""

from typing import Any

from typing_extensions import TypedDict

from muster_model.states import ApprovalState, PlanState
from muster_orchestrator.code import protection
from muster_orchestrator.code.asking import asking
from muster_orchestrator.code.deploys import StartedDeploy
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.plans import find_plan
from muster_orchestrator.store.rows import ApprovalRow, ApprovalSummary, ProtectionRow
from muster_orchestrator.trust import approvals, audit
from muster_orchestrator.trust.tokens import Caller, holder_of
from muster_orchestrator.usecases import branch_pins, deploys, groups, jobs, limits
from muster_orchestrator.usecases.access import Admin, LimitedOperator, as_admin, as_limited_operator, as_operator
from muster_orchestrator.usecases.requests import NewDeploy, NewGroupDeploy, NewPin, Resumption, Rollback
from muster_proto.errors import AwaitsApproval, Conflict, Forbidden, Refused


class Protection(TypedDict):
    """Whether an environment is now protected."""

    environment: str
    protected: bool


def list_protections(service: Orchestrator) -> list[ProtectionRow]:
    with service.context.database.read() as connection:
        return approvals.list_protections(connection)


def protect(service: Orchestrator, caller: Admin, environment: str) -> Protection:
    with service.context.database.write() as connection:
        protection.protect(connection, environment, caller.name)
        audit.record(connection, caller.name, "protect", environment)
    return {"environment": environment, "protected": True}


def unprotect(service: Orchestrator, caller: Admin, environment: str) -> Protection:
    """It needs approval too, or an admin would need nobody."""
    with asking(service.context, caller, "unprotect", {}), service.context.database.write() as connection:
        protection.unprotect(connection, environment)
        audit.record(connection, caller.name, "unprotect", environment)
    return {"environment": environment, "protected": False}


def list_approvals(
    service: Orchestrator, paging: PageRequest, state: ApprovalState | None = None
) -> Page[ApprovalSummary]:
    with service.context.database.read() as connection:
        return approvals.list_requests(connection, paging, state)


def show_approval(service: Orchestrator, number: int) -> ApprovalSummary:
    with service.context.database.read() as connection:
        return approvals.find_request(connection, number)


def approval_of_plan(service: Orchestrator, plan: int) -> ApprovalSummary | None:
    with service.context.database.read() as connection:
        return approvals.request_of_plan(connection, plan)


def approve(service: Orchestrator, caller: LimitedOperator, number: int) -> ApprovalSummary:
    """Where an outage kept an approved change from being carried out, this tries again."""
    _require_could_ask(service, caller, number)
    with service.context.database.write() as connection:
        row = approvals.claim_request(connection, number)
        is_due = row["state"] == ApprovalState.APPROVED
        if not is_due:
            if row["state"] != ApprovalState.PENDING:
                raise Conflict(f"Approval {number} is {row['state']}")
            if row["plan"] and (state := find_plan(connection, row["plan"])["state"]) != PlanState.FINISHED:
                advice = "Wait for it" if state == PlanState.RUNNING else "Ask for the change again"
                raise Conflict(f"Plan {row['plan']} is {state}, so there is nothing to approve. {advice}.")
            shared = sorted(caller.people.intersection(row["people"]))
            if shared:
                audit.record(connection, caller.name, "denied", f"approve {number}")
            else:
                is_due = approvals.add_approver(connection, row, caller)
                detail = {"approval": number, "version": row["version"], "plan": row["plan"], "asked_by": row["actor"]}
                audit.record(connection, caller.name, "approve change", row["environment"], **detail)
    if not is_due and shared:
        raise Forbidden(
            f"This needs a second person, and {shared[0]} holds or made both this token and one that is behind the "
            "request. Tokens are two people's only if each comes from a sign-in or from the orchestrator's host."
        )
    if is_due:
        _carry_out(service, row, caller)
    return show_approval(service, number)


def reject(service: Orchestrator, caller: LimitedOperator, number: int) -> ApprovalSummary:
    """Whoever asked may also withdraw their request."""
    found = show_approval(limits.seen_by(service, caller), number)
    if found["actor"] != caller.name:
        _require_could_ask(service, caller, number)
    with service.context.database.write() as connection:
        if not approvals.end_request(connection, number, ApprovalState.REJECTED, f"Rejected by {caller.name}"):
            raise Conflict(f"Approval {number} is {approvals.find_request(connection, number)['state']}")
        audit.record(connection, caller.name, "reject change", found["environment"], approval=number)
    return show_approval(service, number)


def _require_could_ask(service: Orchestrator, caller: LimitedOperator, number: int) -> None:
    found, attempt = show_approval(limits.seen_by(service, caller), number), f"decide on approval {number}"
    if found["kind"] == "unprotect":
        as_admin(service, caller, attempt)
    elif found["kind"] in ("pin", "unpin"):
        as_operator(service, caller, attempt)
    else:
        limits.require_code(service, caller, found["environment"])


def _carry_out(service: Orchestrator, row: ApprovalRow, approver: Caller) -> None:
    context = service.context
    try:
        with context.database.read() as connection:
            asker = holder_of(connection, row["token"]) if row["token"] else approver
        outcome = _send(service, asker, row, approvals.open_request(context.cipher, row))
    except Refused as refusal:
        is_outdated = isinstance(refusal, AwaitsApproval)
        problem = f"What it would change has changed since. {refusal}" if is_outdated else str(refusal)
        with context.database.write() as connection:
            approvals.end_request(
                connection, row["id"], ApprovalState.OUTDATED if is_outdated else ApprovalState.FAILED, problem
            )
        raise Conflict(f"Approval {row['id']} was given, and could not be carried out. {problem}") from None
    with context.database.write() as connection:
        approvals.end_request(connection, row["id"], ApprovalState.DONE, outcome)


def _send(service: Orchestrator, asker: Caller, row: ApprovalRow, body: dict[str, Any]) -> str:
    """Gives what came of it, in words."""
    environment, attempt = row["environment"], f"carry out approval {row['id']}"
    caller = as_limited_operator(service, asker, attempt)
    match row["kind"]:
        case "deploy" | "push":
            return _said(deploys.deploy_stored(service, caller, NewDeploy.model_validate(body)))
        case "rollback":
            return _said(deploys.rollback(service, caller, environment, Rollback.model_validate(body)))
        case "groups":
            operator = as_operator(service, asker, attempt)
            return _said(groups.deploy_groups(service, operator, NewGroupDeploy.model_validate(body)))
        case "force":
            job = jobs.resume_job(service, caller, body.pop("job"), Resumption.model_validate(body))
            return f"The code is live, and job {job['id']} runs the nodes that were left."
        case "pin":
            branch_pins.pin(service, caller, NewPin.model_validate(body))
            return "The nodes are pinned."
        case "unpin":
            branch_pins.unpin(service, caller, body["target"])
            return "The nodes are unpinned."
    unprotect(service, as_admin(service, asker, attempt), environment)
    return f"{environment} is no longer protected."


def _said(made: StartedDeploy) -> str:
    return made["summary"] + (f" Job {made['job']} runs its nodes." if made["job"] else "")
