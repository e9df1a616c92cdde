"""Makes, lists and removes schedules, and starts what is due.

A schedule keeps a request as it was sent. At each of its times that request goes through the same use case as if it had
just come, in the name of the schedule's maker: so the target, the code and the maker's rights are those of that moment.
Each time has its own key, so replicas that race, or one that dies halfway, start it once.
"""

import time
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Final, NamedTuple, Self

import structlog
from pydantic import Field, model_validator

from muster_model.states import JobState, RunbookState
from muster_orchestrator.faults import describe_fault
from muster_orchestrator.schedules import store
from muster_orchestrator.schedules.timing import Timing, zone_named
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.database import DATABASE_DOWN
from muster_orchestrator.store.paging import Page, PageRequest
from muster_orchestrator.store.rows import ScheduleRow, ScheduleSummary
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.tokens import Caller, holder_of
from muster_orchestrator.usecases import actions, jobs, limits, runbooks
from muster_orchestrator.usecases.access import LimitedOperator, as_actor, as_limited_operator
from muster_orchestrator.usecases.action_requests import NewCommand, NewScript, NewTask
from muster_orchestrator.usecases.requests import Body, Line, NewJob, Seconds, Windowed
from muster_orchestrator.usecases.runbooks import NewRunbookRun
from muster_proto.errors import Conflict, NotFound, Refused, Unavailable

log = structlog.get_logger()


class NewSchedule(Body):
    """When to start something. Give one of the last keys, with the body that would start it now."""

    at: datetime | None = Field(None, description="Once, or with `cron` the earliest time")
    cron: Line | None = Field(None, description="Five fields, as in a crontab")
    timezone: Line = Field("UTC", description="Of `cron`, and of times without an offset")
    window: Annotated[Seconds, Field(ge=10)] | None = Field(None, description="No node starts later than this after")
    until: datetime | None = None
    run: NewJob | None = None
    command: NewCommand | None = None
    script: NewScript | None = None
    task: NewTask | None = None
    runbook: NewRunbookRun | None = None

    @model_validator(mode="after")
    def _check_whole(self) -> Self:
        if self.at is None and self.cron is None:
            raise ValueError("a schedule needs `at` or `cron`")
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}")
        return self

    @property
    def kind(self) -> str:
        return next(kind for kind in _KINDS if getattr(self, kind) is not None)

    def moment(self, given: datetime | None) -> float | None:
        zone = zone_named(self.timezone)
        return None if given is None else given.replace(tzinfo=given.tzinfo or zone).timestamp()


class _Kind(NamedTuple):
    """One thing that can be scheduled."""

    request: type[Body]
    authorise: Callable[[Orchestrator, Caller, str], Any]
    check: Callable[[Orchestrator, Any, Any, list[str]], str]
    """Refuses a request that could not start now, and gives the name of what it runs."""
    start: Callable[..., Any]
    is_running: Callable[[Orchestrator, int], bool]


def _job_is_running(service: Orchestrator, number: int) -> bool:
    return jobs.show_job(service, number)["state"] == JobState.RUNNING


def _check_run(service: Orchestrator, caller: LimitedOperator, request: NewJob, names: list[str]) -> str:
    jobs.check_run(service, caller, names, request.environment)
    return ""


def _check_action(service: Orchestrator, caller: Caller, request: Any, names: list[str]) -> str:
    limits.require(service, caller, request.attempt(names))
    return actions.resolve_action(service, request).subject


def _check_runbook(service: Orchestrator, caller: Caller, request: NewRunbookRun, names: list[str]) -> str:
    limits.require(service, caller, request.attempt(names))
    return runbooks.show_runbook(service, caller, request.environment, request.runbook)["name"]


def _runbook_is_running(service: Orchestrator, number: int) -> bool:
    return runbooks.show_run(service, number)["state"] == RunbookState.RUNNING


_KINDS: Final = {
    "run": _Kind(NewJob, as_limited_operator, _check_run, jobs.start_job, _job_is_running),
    "command": _Kind(NewCommand, as_actor, _check_action, actions.start_action, _job_is_running),
    "script": _Kind(NewScript, as_actor, _check_action, actions.start_action, _job_is_running),
    "task": _Kind(NewTask, as_actor, _check_action, actions.start_action, _job_is_running),
    "runbook": _Kind(NewRunbookRun, as_actor, _check_runbook, runbooks.start_runbook, _runbook_is_running),
}


def create_schedule(service: Orchestrator, caller: LimitedOperator, new: NewSchedule) -> ScheduleSummary:
    context, kind, request = service.context, _KINDS[new.kind], getattr(new, new.kind)
    kind.authorise(service, caller, f"schedule a {new.kind}")
    timing = Timing(new.cron, new.timezone, new.window, new.moment(new.until))
    first = timing.first(new.moment(new.at), time.time())
    name = kind.check(service, caller, request, limits.find_nodes(service, caller, request.target))
    try:
        work = store.Work(new.kind, name, request.target or "", request.model_dump_json().encode())
    except ValueError:
        raise Refused("The request holds something that is not UTF-8 text, or is nested too deeply") from None
    with context.database.write() as connection:
        made = store.add_schedule(connection, context.cipher, caller, work, timing, first)
        detail = {"schedule": made["id"], "kind": new.kind, "name": made["name"], "cron": new.cron, "first": first}
        audit.record(connection, caller.name, "schedule", work.target, **detail)
    return made


def list_schedules(service: Orchestrator, paging: PageRequest) -> Page[ScheduleSummary]:
    with service.context.database.read() as connection:
        return store.list_schedules(connection, paging)


def remove_schedule(service: Orchestrator, caller: LimitedOperator, number: int) -> ScheduleSummary:
    """What it has already started goes on."""
    with limits.seen_at(service, caller, "operator").context.database.read() as connection:
        store.find_schedule(connection, number)
    with service.context.database.write() as connection:
        removed = store.remove_schedule(connection, number)
        audit.record(connection, caller.name, "remove schedule", f"schedule {number}")
    return removed


def start_due(service: Orchestrator, now: float) -> None:
    with service.context.database.read() as connection:
        due = store.due_schedules(connection, now)
    for schedule in due:
        _take_turn(service, schedule, now)


def _take_turn(service: Orchestrator, schedule: ScheduleRow, now: float) -> None:
    """While something that it needs is away, it stays due."""
    timing, due = store.timing_of(schedule), schedule["next_at"] or now
    following, started, error = timing.after(now), None, None
    if now > timing.latest_start(due):
        following, error = timing.after_missed(due, now), "It could not be started in time"
    else:
        try:
            started = _start(service, schedule, due)
        except Unavailable as outage:
            log.warning("schedule_delayed", schedule=schedule["id"], reason=str(outage))
            return
        except DATABASE_DOWN:
            raise
        except Exception as fault:
            error = describe_fault(fault)
            if not isinstance(fault, Refused):
                log.exception("schedule_failed", schedule=schedule["id"])
    with service.context.database.write() as connection:
        if store.note_turn(connection, schedule, following, started, error) and error:
            # Its words may quote a parameter's value, though never a sensitive one.
            audit.record(connection, schedule["actor"], "miss schedule", f"schedule {schedule['id']}", reason=error)
            log.warning("schedule_missed", schedule=schedule["id"])


def _start(service: Orchestrator, schedule: ScheduleRow, due: float) -> int:
    kind = _KINDS[schedule["kind"]]
    if _is_still_running(service, kind, schedule["last_started"]):
        raise Conflict("What it started last was still running")
    with service.context.database.read() as connection:
        maker = holder_of(connection, schedule["token"])
    caller = kind.authorise(service, maker, f"start schedule {schedule['id']}")
    request = kind.request.model_validate_json(store.request_of(service.context.cipher, schedule))
    if schedule["window"] and isinstance(request, Windowed):
        request.not_after = due + schedule["window"]
    return int(kind.start(service, caller, request, key=f"schedule {schedule['key']} {due}")["id"])


def _is_still_running(service: Orchestrator, kind: _Kind, number: int | None) -> bool:
    try:
        return number is not None and kind.is_running(service, number)
    except NotFound:
        return False
