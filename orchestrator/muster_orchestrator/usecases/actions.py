"""Starts commands, scripts and tasks, and shows their output and results."""

import hashlib
from posixpath import basename
from typing import Any, Final, Literal, NamedTuple

from sqlalchemy import Connection
from typing_extensions import TypedDict

from muster_model.actions import Action, ActionFile, Command, Script
from muster_model.redaction import Secrets
from muster_model.tasks import BUILTIN_PREFIX, read_word
from muster_orchestrator.actions import output, results
from muster_orchestrator.actions.orders import read_actions
from muster_orchestrator.actions.output import OutputPiece
from muster_orchestrator.actions.results import NodeResult, ResultGroup
from muster_orchestrator.jobs import acting
from muster_orchestrator.jobs.store import JobProgress, require_job
from muster_orchestrator.runbooks.entries import is_step
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.blobs import missing_blobs, store_blobs
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import ActionSummary
from muster_orchestrator.trust import rights
from muster_orchestrator.trust.rights import Attempt
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import Actor
from muster_orchestrator.usecases.action_requests import ActionRequest, NewCommand, NewScript, NewTask
from muster_orchestrator.usecases.jobs import show_job
from muster_proto.errors import Conflict, Forbidden, NotFound

PAGE_BYTES: Final = 8 * 2**20


class ResultItem(TypedDict):
    """One node's result, with the keys that Bolt gives. `value` is null while the node is `pending`."""

    target: str
    action: str
    object: str
    status: Literal["success", "failure", "pending"]
    value: dict[str, Any] | None


class OutputPage(TypedDict):
    """Live output. Pass the last `id` as `after` for what follows."""

    items: list[OutputPiece]


class ResultOverview(NamedTuple):
    """As much of a job's results as fits a page."""

    inputs: str
    groups: list[ResultGroup]
    groups_left_out: int
    live: dict[str, str]


def start_action(
    service: Orchestrator, caller: Actor, request: ActionRequest, label: str = "", key: str | None = None
) -> JobProgress:
    """`label` is what to call the target. A second start with the same `key` starts nothing."""
    context = service.context
    names, canaries = (limits.find_nodes(service, caller, target) for target in (request.target, request.canaries))
    limits.require(service, caller, request.attempt(names))
    new = acting.NewAction(
        target=label or request.target,
        names=names,
        action=resolve_action(service, request),
        options=request.options(),
        canaries=canaries,
        override_freeze=request.override_freeze,
        environment=request.source_environment(),
        key=key,
    )
    with context.database.write() as connection:
        if isinstance(request, NewScript) and request.content is not None:
            digest = hashlib.sha256(request.content).hexdigest()
            store_blobs(connection, context.cipher, dict.fromkeys(missing_blobs(connection, [digest]), request.content))
        job = acting.start_action(connection, context.cipher, caller, new)
    service.wake()
    return show_job(service, job)


def resolve_action(service: Orchestrator, request: ActionRequest) -> Action:
    """Finds what a request names in the live code, and checks it."""
    if isinstance(request, NewCommand):
        return Command(request.command, request.variables, run_as=request.run_as)
    if isinstance(request, NewTask):
        return _resolve_task(service, request)
    if request.content is None:
        file = service.libraries.open(request.environment).script(request.script)
    else:
        name = basename(request.script).lstrip(".") or "script"
        file = ActionFile(name, hashlib.sha256(request.content).hexdigest())
    return Script(request.script, file, request.arguments, request.variables, run_as=request.run_as)


def _resolve_task(service: Orchestrator, request: NewTask) -> Action:
    """As in Bolt, a name that starts with an underscore is an option, and no parameter."""
    libraries, environment = service.libraries, request.environment
    version = "" if request.task.startswith(BUILTIN_PREFIX) else libraries.live_version(environment)
    task = libraries.open(environment, version).find(request.task)
    given = {name: value for name, value in request.parameters.items() if not name.startswith("_")}
    words = {name: word for name, word in request.words.items() if not name.startswith("_")}
    checked = libraries.check_parameters(environment, version, task, given, words)
    noop = request.noop or request.parameters.get("_noop") or read_word(request.words.get("_noop", ""))
    run_as = request.run_as or request.parameters.get("_run_as") or request.words.get("_run_as")
    return task.action(checked, noop=bool(noop), run_as=str(run_as) if run_as else None)


def seen_with_results(service: Orchestrator, caller: Caller, number: int) -> Orchestrator:
    """What an action printed is for those who could have started it: by itself, or as a step of their runbook."""
    acting = limits.seen_acting(service, caller)
    if acting is service.whole:
        return acting
    with acting.context.database.read() as connection:
        summary = require_job(connection, number)["action"]
        if summary is None or is_step(connection, number):
            return acting
    attempt = Attempt(summary["kind"], summary["name"], summary["environment"])
    roles = rights.roles_for(caller, attempt)
    if not roles:
        raise Forbidden(f"No role of {caller.name} allows {attempt}, and so none shows its results")
    return limits.seen_by(service, caller, roles)


def shows_results(service: Orchestrator, caller: Caller, number: int) -> bool:
    try:
        return rights.may_act(caller) and bool(show_job(seen_with_results(service, caller, number), number))
    except (Forbidden, NotFound):
        return False


def list_results(service: Orchestrator, caller: Actor, number: int, paging: PageRequest) -> Page[ResultItem]:
    """A page of large results is shorter than its limit."""
    context, after = seen_with_results(service, caller, number).context, paging.after or ""
    with context.database.read() as connection:
        summary = _action_of(connection, number)
        found = results.read_results(connection, context.cipher, number, after, paging.limit, PAGE_BYTES)
        has_more = bool(found) and results.has_nodes_after(connection, number, found[-1].node)
    return {"items": [_item(summary, each) for each in found], "next": found[-1].node if has_more else None}


def list_output(service: Orchestrator, caller: Actor, number: int, after: int, limit: int) -> OutputPage:
    with seen_with_results(service, caller, number).context.database.read() as connection:
        _action_of(connection, number)
        return {"items": output.read_output(connection, service.context.cipher, number, after, limit)}


def overview(service: Orchestrator, caller: Actor, number: int, most: int) -> ResultOverview:
    """`most` bounds both the groups, and the running nodes whose output is given."""
    cipher = service.context.cipher
    with seen_with_results(service, caller, number).context.database.read() as connection:
        _action_of(connection, number)
        action = read_actions(connection, cipher, number).shared
        groups, left_out = results.read_groups(connection, cipher, number, most)
        live = output.latest_output(connection, cipher, number, most, pieces=20)
    return ResultOverview(acting.shown_inputs(action, Secrets(action.secrets)), groups, left_out, live)


def _action_of(connection: Connection, number: int) -> ActionSummary:
    summary = require_job(connection, number)["action"]
    if summary is None:
        raise Conflict(f"Job {number} is one of runs, so its nodes have reports and no results")
    return summary


def _item(summary: ActionSummary, found: NodeResult) -> ResultItem:
    item = ResultItem(target=found.node, action=summary["kind"], object=summary["name"], status="pending", value=None)
    if found.result:
        item["status"] = "success" if found.result.ok else "failure"
        item["value"] = found.result.redacted()
    return item
