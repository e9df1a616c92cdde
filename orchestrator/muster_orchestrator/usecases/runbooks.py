"""Lists runbooks, and starts, follows and cancels their runs."""

import re
from typing import Annotated, Any, Final

import msgspec
from pydantic import Field
from typing_extensions import TypedDict

from muster_model.actions import Download
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.runbooks import Invocation, RunbookInfo
from muster_model.states import RunbookState
from muster_model.wording import some_names
from muster_orchestrator.actions.orders import read_actions
from muster_orchestrator.actions.results import has_nodes_after, read_results
from muster_orchestrator.confinement import is_confined
from muster_orchestrator.inventory.residents import residents
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.jobs.store import nodes_under_way, require_job
from muster_orchestrator.runbooks import entries, runs
from muster_orchestrator.runbooks.entries import ShownEntry
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.paging import Page, PageRequest, names_in, page
from muster_orchestrator.store.rows import RunbookOptions, RunbookSummary
from muster_orchestrator.trust import audit, rights
from muster_orchestrator.trust.rights import Attempt
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import Actor, LimitedOperator
from muster_orchestrator.usecases.actions import PAGE_BYTES, seen_with_results
from muster_orchestrator.usecases.requests import Body, Environment, Line, Seconds, Target
from muster_proto.errors import Conflict, NotFound, Refused

NO_DEFAULT_SHOWN: Final = "(hidden)"


class NewRunbookRun(Body):
    """A runbook to run."""

    runbook: Annotated[Line, Field(min_length=1)]
    target: Target | None = Field(None, description="The nodes for its `targets` or `nodes` parameter")
    parameters: dict[str, Any] = Field(default_factory=dict)
    words: dict[str, str] = Field({}, description="Parameters as text. Each is read as JSON if that gives its type")
    environment: Environment = DEFAULT_ENVIRONMENT
    override_freeze: bool = Field(False, description="Its actions run on frozen nodes too. This is audited")
    timeout: Annotated[Seconds, Field(gt=0)] = Field(Options.timeout, description="For each node in each step")
    wait: Annotated[Seconds, Field(ge=1)] = Field(Options.wait, description="For each node to answer")
    downloads: Annotated[Line, Field(pattern="^/")] = Field("/downloads", description="Where the client saves them")

    def options(self) -> RunbookOptions:
        return RunbookOptions(timeout=self.timeout, wait=self.wait, override_freeze=self.override_freeze)

    def attempt(self, names: list[str]) -> Attempt:
        return Attempt("runbook", self.runbook, self.environment, names)


class RunbookParameterDescription(TypedDict):
    """One parameter. Its type and default are in Puppet's language, and without a default it is required."""

    name: str
    type: str
    default: str | None
    description: str
    sensitive: bool


class RunbookDescription(TypedDict):
    """A runbook. `target_parameter` is the one that takes a run's `target`."""

    name: str
    summary: str
    description: str
    parameters: list[RunbookParameterDescription]
    target_parameter: str | None
    private: bool


class RunbookResult(TypedDict):
    """What a runbook returned, or else its error's `kind`, `msg` and `details`."""

    state: RunbookState
    value: Any


class Downloaded(TypedDict):
    """What one node gave for a download: each file's content in Base64, by its path below the folder of downloads."""

    node: str
    files: dict[str, str]


def list_runbooks(
    service: Orchestrator, caller: Caller, environment: str, paging: PageRequest, *, private: bool = False
) -> Page[RunbookDescription]:
    limits.require_library(service, caller, environment)
    found = service.runbooks.describe(environment, _live_version(service, environment))
    found = {
        name: info for name, info in found.items() if rights.may_list(caller, Attempt("runbook", name, environment))
    }
    names = sorted(name for name, info in found.items() if private or not info.private)
    return page([_describe(found[name]) for name in names_in(names, paging)], "name", paging)


def show_runbook(service: Orchestrator, caller: Caller, environment: str, name: str) -> RunbookDescription:
    limits.require_listed(service, caller, Attempt("runbook", name, environment))
    info = service.runbooks.describe(environment, _live_version(service, environment)).get(name)
    if info is None:
        raise NotFound(f"There is no runbook named {name[:200]!r}. `muster runbook list` shows those that there are.")
    return _describe(info)


def _describe(info: RunbookInfo) -> RunbookDescription:
    description: RunbookDescription = msgspec.to_builtins(info)
    description["parameters"] = list(description["parameters"])
    for parameter in description["parameters"]:
        if parameter["sensitive"] and parameter["default"] not in (None, "undef"):
            parameter["default"] = NO_DEFAULT_SHOWN
    takers = info.target_parameters
    description["target_parameter"] = takers[0] if len(takers) == 1 else None
    return description


def _live_version(service: Orchestrator, environment: str) -> str:
    if version := service.libraries.live_version(environment):
        return version
    raise NotFound(f"Runbooks are part of the code, and none has been deployed to {environment}")


def start_runbook(
    service: Orchestrator, caller: Actor, request: NewRunbookRun, label: str = "", key: str | None = None
) -> RunbookSummary:
    """It keeps the code that is live now to its end. `label` and `key` are as for a job."""
    names = _as_written(limits.find_nodes(service, caller, request.target), request.target or "")
    limits.require(service, caller, request.attempt(names))
    context, version = service.context, _live_version(service, request.environment)
    with context.database.read() as connection:
        if is_confined(connection, request.environment):
            own = residents(connection, context.cipher, request.environment)
            if others := sorted(set(names) - own):
                problem = f"{request.environment} is confined, so its runbooks reach only its own nodes"
                raise Refused(f"{problem}, and not {some_names(others)}")
    invocation = Invocation(request.runbook, names, request.parameters, request.words, request.downloads.rstrip("/"))
    try:
        msgspec.json.encode(invocation)
    except (UnicodeError, RecursionError):
        raise Refused("A parameter is not UTF-8 text, or is nested too deeply") from None
    with context.database.write() as connection:
        number = runs.run_by_key(connection, key) if key else None
        if number is None:
            number = runs.add_run(
                connection,
                context.cipher,
                caller,
                invocation,
                target=label or request.target or "",
                environment=request.environment,
                version=version,
                options=request.options(),
                key=key,
            )
            # Which values are sensitive is not known until a worker reads the runbook, so none is recorded.
            given = [name[:100] for name in (*request.parameters, *request.words)][:100]
            detail = {"run": number, "nodes": len(names), "environment": request.environment, "parameters": given}
            audit.record(connection, caller.name, "runbook", request.runbook, **detail)
    service.sender.call_for_runbooks()
    return show_run(service, number)


def _as_written(names: list[str], target: str) -> list[str]:
    """A runbook may take its targets in turn, so those that are named keep their order, ahead of the rest."""
    selected = set(names)
    written = (word for word in re.split(r"""[\s,'"]+""", target) if word in selected)
    return list(dict.fromkeys([*written, *names]))


def list_runs(service: Orchestrator, paging: PageRequest) -> Page[RunbookSummary]:
    with service.context.database.read() as connection:
        return runs.list_runs(connection, paging)


def show_run(service: Orchestrator, number: int) -> RunbookSummary:
    with service.context.database.read() as connection:
        return runs.find_run(connection, number)


def list_steps(service: Orchestrator, caller: Caller, number: int, paging: PageRequest) -> Page[ShownEntry]:
    """Messages may quote output, so they are only for those who may see that."""
    after = paging.after or "-1"
    if not (after.isascii() and after.removeprefix("-").isdigit() and len(after) < 10):
        raise Refused("`after` must be a position")
    context, with_messages = service.context, shows_output(service, caller, number)
    with context.database.read() as connection:
        runs.find_run(connection, number)
        found = entries.list_entries(
            connection, context.cipher, number, int(after), paging.limit + 1, with_messages=with_messages
        )
    return page(found, "position", paging)


def shows_output(service: Orchestrator, caller: Caller, number: int) -> bool:
    if not rights.may_act(caller):
        return False
    try:
        return bool(show_run(limits.seen_acting(service, caller), number))
    except NotFound:
        return False


def show_result(service: Orchestrator, caller: Actor, number: int) -> RunbookResult:
    with limits.seen_acting(service, caller).context.database.read() as connection:
        run = runs.find_run(connection, number)
        if run["state"] == RunbookState.RUNNING:
            raise Conflict(f"Runbook run {number} has not ended")
        return {"state": run["state"], "value": runs.read_result(connection, service.context.cipher, run)}


def list_downloads(service: Orchestrator, caller: Actor, job: int, paging: PageRequest) -> Page[Downloaded]:
    cipher = service.context.cipher
    with seen_with_results(service, caller, job).context.database.read() as connection:
        action = require_job(connection, job)["action"] and read_actions(connection, cipher, job).shared
        if not isinstance(action, Download):
            raise Conflict(f"Job {job} is not a download")
        found = read_results(connection, cipher, job, paging.after or "", paging.limit, PAGE_BYTES)
        has_more = bool(found) and has_nodes_after(connection, job, found[-1].node)
    items = [
        Downloaded(node=node, files={f"{action.destination}/{node}/{path}": text for path, text in files.items()})
        for node, _status, result in found
        if result and isinstance(files := result.value.get("_sensitive"), dict)
    ]
    return {"items": items, "next": found[-1].node if has_more else None}


def cancel_run(service: Orchestrator, caller: LimitedOperator, number: int) -> RunbookSummary:
    """It starts no further step, and those under way are cancelled as jobs are."""
    show_run(limits.seen_at(service, caller, "operator"), number)
    with service.context.database.write() as connection:
        cancelled = runs.cancel_run(connection, number, f"Cancelled by {caller.name}")
        if cancelled is None:
            raise Conflict(f"Runbook run {number} has ended")
        of_runs = [job for job in cancelled if not require_job(connection, job)["action"]]
        under_way = [each for job in of_runs for each in nodes_under_way(connection, job)]
        audit.record(connection, caller.name, "cancel", f"runbook run {number}")
    service.sender.cancel(under_way)
    service.wake()
    return show_run(service, number)
