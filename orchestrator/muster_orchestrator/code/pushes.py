"""Deploys a branch when the git server says that it was pushed."""

import fnmatch
import hmac
from collections.abc import Mapping
from typing import Final

import orjson
import structlog

from muster_orchestrator.bus.sender import Sender
from muster_orchestrator.code.deploys import Change, deploy, remove_environment
from muster_orchestrator.code.puppet_versions import snapshot_for
from muster_orchestrator.code.validation import validate
from muster_orchestrator.context import AppContext
from muster_orchestrator.jobs.rules import Options
from muster_orchestrator.store.blobs import missing_blobs, store_blobs
from muster_orchestrator.store.database import storable
from muster_orchestrator.store.tasks import add_task, finish_task, take_task
from muster_orchestrator.trust import audit
from muster_orchestrator.webhooks import signature
from muster_proto.code import git
from muster_proto.code.location import CodeLocation
from muster_proto.errors import Conflict, FleetError, NotFound, Refused, Unauthenticated, Unavailable
from muster_proto.pki.identity import ENVIRONMENT

ACTOR: Final = "git webhook"
ATTEMPTS: Final = 6
log = structlog.get_logger()


def accept_push(context: AppContext, headers: Mapping[str, str], body: bytes) -> str | None:
    """Gives the branch that will be deployed, if any. Only its name is taken from the message."""
    settings = context.settings.git
    if not settings.url:
        raise NotFound("No git repository is set up")
    signed = hmac.compare_digest(
        headers.get("x-hub-signature-256", "").encode(), signature(settings.secret, body).encode()
    )
    if not (signed or hmac.compare_digest(headers.get("x-gitlab-token", "").encode(), settings.secret.encode())):
        raise Unauthenticated("The webhook's signature is wrong")
    try:
        ref = orjson.loads(body).get("ref")
    except (ValueError, AttributeError):
        raise Refused("The webhook's body must be a JSON object") from None
    if not isinstance(ref, str) or not ref.startswith("refs/heads/") or not ref.isprintable():
        return None
    branch = ref.removeprefix("refs/heads/")
    wanted = any(fnmatch.fnmatchcase(branch, pattern) for pattern in settings.branches)
    if not wanted or not ENVIRONMENT.fullmatch(git.environment_of(branch)):
        return None
    with context.database.write() as connection:
        add_task(connection, "push", {"branch": branch})
        audit.record(connection, ACTOR, "push", branch)
    return branch


def deploy_pushes(context: AppContext, sender: Sender) -> None:
    """Each deploys the branch as it is by then, so a late or repeated message does no harm."""
    while task := take_task(context.database, "push", 120):
        branch = task["content"]["branch"]
        try:
            _deploy_branch(context, sender, branch)
        except FleetError as error:
            log.warning("push_not_deployed", branch=branch, reason=str(error))
            with context.database.write() as connection:
                audit.record(connection, ACTOR, "refuse push", branch, reason=storable(str(error)))
            if isinstance(error, Unavailable | Conflict) and task["attempts"] < ATTEMPTS:
                continue
        finish_task(context.database, task)


def _deploy_branch(context: AppContext, sender: Sender, branch: str) -> None:
    settings, environment = context.settings.git, git.environment_of(branch)
    rivals = [name for name in git.branches(settings.url) if git.environment_of(name) == environment]
    if not rivals:
        with context.database.write() as connection:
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
    run = Options(canary=settings.canary) if settings.run or settings.canary else None
    with context.database.write() as connection:
        made = deploy(connection, context.cipher, context.snapshots, Change(environment, version, source, ACTOR, run))
        audit.record(connection, ACTOR, "deploy", environment, deploy=made["id"], source=source)
