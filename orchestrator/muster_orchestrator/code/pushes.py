"""Deploys a branch when the git server says that it was pushed."""

import fnmatch
from collections.abc import Mapping
from functools import partial
from typing import Final

import structlog

from muster_model.states import PushState
from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.code.asking import asking
from muster_orchestrator.code.delivery import surveyed
from muster_orchestrator.code.deploys import Change, deploy, refuse_during_rollout, remove_environment
from muster_orchestrator.code.previews import WorkerPreviewer
from muster_orchestrator.code.protection import check_code
from muster_orchestrator.code.puppet_versions import snapshot_for
from muster_orchestrator.code.push_events import check_signature, pushed_branches
from muster_orchestrator.code.validation import validate
from muster_orchestrator.context import AppContext
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.store.blobs import missing_blobs, store_blobs
from muster_orchestrator.store.deploys import deployed_version
from muster_orchestrator.store.pushes import add_push, is_superseded, note_push
from muster_orchestrator.store.rows import TaskRow
from muster_orchestrator.store.tasks import add_task
from muster_orchestrator.task_runner import TaskKind
from muster_orchestrator.trust import audit
from muster_orchestrator.trust.tokens import Caller
from muster_proto.code import git
from muster_proto.code.location import CodeLocation
from muster_proto.errors import AwaitsApproval, Conflict, NotFound, Refused
from muster_proto.pki.identity import ENVIRONMENT

ACTOR: Final = "git webhook"
PUSH_TASK: Final = "push"
ATTEMPTS: Final = 11
"""The last is about 85 minutes after the first."""
log = structlog.get_logger()


def accept_push(context: AppContext, headers: Mapping[str, str], body: bytes) -> list[str]:
    """Gives the branches that will be deployed. Only their names are taken from the message."""
    settings = context.settings.git
    if not settings.url:
        raise NotFound("No git repository is set up")
    check_signature(settings.secret, headers, body)
    branches = [branch for branch in pushed_branches(body) if _is_wanted(branch, settings.branches)]
    with context.database.write() as connection:
        for branch in branches:
            push = add_push(connection, branch, git.environment_of(branch))
            add_task(connection, PUSH_TASK, {"branch": branch, "push": push})
            audit.record(connection, ACTOR, "push", branch)
    return branches


def _is_wanted(branch: str, patterns: tuple[str, ...]) -> bool:
    listed = any(fnmatch.fnmatchcase(branch, pattern) for pattern in patterns)
    return listed and ENVIRONMENT.fullmatch(git.environment_of(branch)) is not None


def push_tasks(context: AppContext, sender: Sender) -> TaskKind:
    """Each deploys the branch as it is by then, so a late or repeated message does no harm."""
    perform, note_failure = partial(_deploy_push, context, sender), partial(_note_failure, context)
    return TaskKind(PUSH_TASK, perform, note_failure, ATTEMPTS, _may_pass)


def _may_pass(error: Exception) -> bool:
    """Only a verdict on the code itself is final, or a request for one."""
    if isinstance(error, AwaitsApproval):
        return False
    return isinstance(error, git.CommandFailed | Conflict) or not isinstance(error, Refused)


def _push_of(task: TaskRow) -> int:
    """A task that release 1 left has no push of its own, and no push has the number 0."""
    return int(task["content"].get("push", 0))


def _note_failure(context: AppContext, task: TaskRow, reason: str, final: bool) -> None:
    branch = task["content"]["branch"]
    log.warning("push_not_deployed", branch=branch, reason=reason)
    with context.database.write() as connection:
        note_push(connection, _push_of(task), PushState.REFUSED if final else PushState.RETRYING, reason=reason)
        audit.record(connection, ACTOR, "refuse push", branch, reason=reason)


def _deploy_push(context: AppContext, sender: Sender, task: TaskRow) -> None:
    branch, push = task["content"]["branch"], _push_of(task)
    with context.database.write() as connection:
        # The later push has a task of its own, for the same commit.
        if push and is_superseded(connection, push, branch):
            note_push(connection, push, PushState.SUPERSEDED)
            return
    _deploy_branch(context, sender, branch, push)


def _deploy_branch(context: AppContext, sender: Sender, branch: str, push: int) -> None:
    settings, environment = context.settings.git, git.environment_of(branch)
    rivals = [name for name in git.branches(settings.url) if git.environment_of(name) == environment]
    if not rivals:
        with context.database.write() as connection:
            note_push(connection, push, PushState.REMOVED)
            if deployed_version(connection, environment) is None:
                return
            remove_environment(connection, environment)
            audit.record(connection, ACTOR, "remove environment", environment)
        return
    if len(rivals) > 1:
        raise Refused(f"The branches {' and '.join(rivals)} would both be the environment {environment}")
    location = CodeLocation(settings.url, environment, f"refs/heads/{branch}")
    with location.read(settings.modulepath, settings.prepare) as (folder, source):
        with context.database.write() as connection:
            missing = missing_blobs(connection, (entry.digest for entry in folder.index.files.values()))
        for batch in folder.batches(missing):
            with context.database.write() as connection:
                store_blobs(connection, context.cipher, batch)
    with context.database.write() as connection:
        context.snapshots.store(connection, folder.index)
    version = snapshot_for(context, environment, folder.index.version)
    validate(sender, environment, version)
    is_paced = settings.canary or settings.batch
    run = Options(canary=settings.canary, batch=settings.batch or None) if settings.run or is_paced else None
    pacing = run and {"canary": run.canary, "batch": run.batch}
    body = {"environment": environment, "version": version, "source": source, "run": pacing, "check": settings.check}
    with asking(context, Caller(ACTOR, ""), "push", body), context.database.read() as connection:
        refuse_during_rollout(connection, environment)
        check_code(connection, context.cipher, environment, version)
    change = Change(environment, version, source, ACTOR, run)
    change = surveyed(context, WorkerPreviewer(context, sender), change, check=settings.check)
    with context.database.write() as connection:
        made = deploy(connection, context.cipher, context.snapshots, change)
        note_push(connection, push, PushState.DEPLOYED, deploy=made["id"])
        audit.record(connection, ACTOR, "deploy", environment, deploy=made["id"], source=source)
