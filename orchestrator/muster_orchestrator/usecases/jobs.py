"""Starts, follows, cancels, retries and resumes jobs."""

from muster_model.states import DeployState, JobState
from muster_orchestrator.code.asking import asking
from muster_orchestrator.code.protection import refuse_other_code
from muster_orchestrator.code.resuming import resume
from muster_orchestrator.jobs import store
from muster_orchestrator.jobs.acting import carry_over
from muster_orchestrator.jobs.store import JobNodeResult, JobProgress
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import find_deploy
from muster_orchestrator.store.paging import Page, PageRequest, page
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.rights import RUN, Attempt
from muster_orchestrator.usecases import limits
from muster_orchestrator.usecases.access import LimitedOperator, as_actor
from muster_orchestrator.usecases.requests import NewJob, Resumption
from muster_proto.errors import Conflict


def start_job(
    service: Orchestrator, caller: LimitedOperator, request: NewJob, label: str = "", key: str | None = None
) -> JobProgress:
    """`label` is what to call the target, where that is a list of names that the caller found by a query.

    A second start with the same `key` starts nothing.
    """
    label = label or request.target
    context = service.context
    names, canaries = (limits.find_nodes(service, caller, target) for target in (request.target, request.canaries))
    check_run(service, caller, names, request.environment)
    with context.database.write() as connection:
        job = store.job_by_key(connection, key) if key else None
        if job is None:
            job = store.create_job(connection, label, names, request.options(), caller.name, canaries=canaries, key=key)
            audit.record(connection, caller.name, "run", label, job=job, nodes=len(names), noop=request.noop)
    service.wake()
    return show_job(service, job)


def check_run(service: Orchestrator, caller: LimitedOperator, names: list[str], environment: str | None) -> None:
    limits.require(service, caller, Attempt(RUN, environment=environment, nodes=names))
    if environment is not None:
        with service.context.database.read() as connection:
            refuse_other_code(connection, service.context.cipher, names, environment)


def list_jobs(service: Orchestrator, paging: PageRequest, state: JobState | None = None) -> Page[JobProgress]:
    with service.context.database.read() as connection:
        return store.list_jobs(connection, paging, state)


def show_job(service: Orchestrator, number: int) -> JobProgress:
    with service.context.database.read() as connection:
        return store.find_job(connection, number)


def list_job_nodes(service: Orchestrator, number: int, paging: PageRequest, status: str = "") -> Page[JobNodeResult]:
    with service.context.database.read() as connection:
        store.find_job(connection, number)
        return page(store.read_job_nodes(connection, number, paging.after, paging.limit + 1, status), "name", paging)


def cancel_job(service: Orchestrator, caller: LimitedOperator, number: int) -> JobProgress:
    _check_may_steer(service, caller, number)
    with service.context.database.write() as connection:
        job = store.find_job(connection, number)
        if not store.stop_job(connection, number, JobState.CANCELLED, f"Cancelled by {caller.name}"):
            problem = "is already stopping" if job["state"] == JobState.RUNNING else "has ended"
            raise Conflict(f"Job {number} {problem}")
        # The nodes of an action hear of it from the job's driver, which repeats it until they have ended.
        under_way = [] if job["action"] else store.nodes_under_way(connection, number)
        audit.record(connection, caller.name, "cancel", f"job {number}")
    service.sender.cancel(under_way)
    service.wake()
    return show_job(service, number)


def retry_job(service: Orchestrator, caller: LimitedOperator, number: int, *, skipped: bool = False) -> JobProgress:
    """The nodes that a halted rollout skipped can get its code only by resuming it, so then that is what it does."""
    _check_may_repeat(service, caller, number)
    with service.context.database.read() as connection:
        job_row = store.require_job(connection, number)
        deploy = find_deploy(connection, job_row["deploy"]) if job_row["deploy"] else None
    if deploy and deploy["state"] == DeployState.HALTED and skipped:
        return resume_job(service, caller, number, Resumption.model_validate({}))
    with service.context.database.write() as connection:
        job = store.retry_job(connection, number, caller.name, skipped=skipped)
        carry_over(connection, service.context.cipher, caller, number, job)
        audit.record(connection, caller.name, "retry", f"job {number}", job=job)
    service.wake()
    return show_job(service, job)


def resume_job(service: Orchestrator, caller: LimitedOperator, number: int, request: Resumption) -> JobProgress:
    """Starts a job for the nodes that an ended one left. If that was a halted rollout's, the rollout goes on."""
    context = service.context
    _check_may_repeat(service, caller, number)
    with (
        asking(service.context, caller, "force", {"job": number, **request.model_dump(exclude_unset=True)}),
        context.database.write() as connection,
    ):
        job = resume(connection, context.cipher, number, caller.name, force=request.force, pacing=request.overrides())
        carry_over(connection, context.cipher, caller, number, job)
        audit.record(connection, caller.name, "force" if request.force else "resume", f"job {number}", job=job)
    service.sender.state()
    service.wake()
    return show_job(service, job)


def _check_may_repeat(service: Orchestrator, caller: LimitedOperator, number: int) -> None:
    """What it may do with an action is checked as the new job is given that."""
    job = _check_may_steer(service, caller, number)
    if job["action"]:
        as_actor(service, caller, f"repeat job {number}")
    elif environment := store.options_of(job).environment:
        with service.context.database.read() as connection:
            names = store.names_in_job(connection, number)
        check_run(service, caller, names, environment)


def _check_may_steer(service: Orchestrator, caller: LimitedOperator, number: int) -> JobProgress:
    job = show_job(limits.seen_at(service, caller, "operator"), number)
    with service.context.database.read() as connection:
        deploy = find_deploy(connection, job["deploy"]) if job["deploy"] else None
        names = store.names_in_job(connection, number) if deploy and not caller.has_role("operator") else []
    if deploy:
        limits.require_code(service, caller, deploy["environment"])
        limits.require(service, caller, Attempt(RUN, nodes=names))
    return job
