"""Holds use cases to the limits of a caller's roles: in what they read, and in what they change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_orchestrator.confinement import require_confined
from muster_orchestrator.inventory.groups import Certainties
from muster_orchestrator.inventory.residents import residents
from muster_orchestrator.query.selection import require_nodes
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.deploys import all_environments
from muster_orchestrator.store.sight import NarrowedDatabase, Sight
from muster_orchestrator.trust import audit, rights
from muster_orchestrator.trust.rights import Attempt
from muster_orchestrator.trust.roles import Role
from muster_orchestrator.trust.tokens import Caller
from muster_orchestrator.trust.uploads import not_uploaded
from muster_proto.errors import Forbidden, NotFound


class _Narrowed:
    """An orchestrator whose context reads with one sight. All else is the orchestrator's own."""

    def __init__(self, whole: Orchestrator, sight: Sight) -> None:
        self.whole = whole
        self.context = replace(whole.context, database=NarrowedDatabase(whole.context.database, sight))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.whole, name)


def seen_by(service: Orchestrator, caller: Caller, roles: Sequence[Role] | None = None) -> Orchestrator:
    """A use case that is given this finds only what the caller's roles show, or these of them."""
    service, roles = service.whole, caller.roles if roles is None else roles
    if not all(role.is_limited for role in roles):
        return service
    with service.context.database.read() as connection:
        sight = rights.sight_of(connection, service.context.cipher, caller, roles)
    return service if sight is None else cast(Orchestrator, _Narrowed(service, sight))


def seen_at(service: Orchestrator, caller: Caller, level: str) -> Orchestrator:
    return seen_by(service, caller, [role for role in caller.roles if role.has_level(level)])


def seen_acting(service: Orchestrator, caller: Caller) -> Orchestrator:
    return seen_by(service, caller, [role for role in caller.roles if role.acts])


def find_nodes(service: Orchestrator, caller: Caller, target: str | None) -> list[str]:
    """Those of a target, among the nodes that the caller sees. Without a target there are none."""
    if target is None:
        return []
    context = seen_by(service, caller).context
    with context.database.read() as connection:
        return require_nodes(connection, target, context.stale_before(), context.cipher)


def require(service: Orchestrator, caller: Caller, attempt: Attempt) -> None:
    context = service.whole.context
    with _audited(service, caller, str(attempt)), context.database.read() as connection:
        rights.require(connection, context.cipher, caller, attempt)


def usual_library(service: Orchestrator, caller: Caller) -> str:
    """The environment whose tasks and runbooks are shown until the caller picks one."""
    with service.context.database.read() as connection:
        names = [DEFAULT_ENVIRONMENT, *(each["name"] for each in all_environments(connection))]
    usable = (name for name in names if any(rights.may_use_code(role, name) for role in caller.roles))
    return next(usable, DEFAULT_ENVIRONMENT)


def require_library(service: Orchestrator, caller: Caller, environment: str) -> None:
    """For a listing of an environment's tasks or runbooks."""
    with _audited(service, caller, f"list the code of {environment}"):
        if not any(rights.may_use_code(role, environment) for role in caller.roles):
            raise Forbidden(f"No role of {caller.name} has the tasks and runbooks of {environment}")


def require_listed(service: Orchestrator, caller: Caller, attempt: Attempt) -> None:
    with _audited(service, caller, f"show {attempt}"):
        if not rights.may_list(caller, attempt):
            raise Forbidden(f"No role of {caller.name} allows {attempt}")


def require_code(service: Orchestrator, caller: Caller, environment: str, version: str | None = None) -> None:
    """For whatever runs or changes an environment's code. A limited role must have uploaded the `version`."""
    if caller.has_role("operator"):
        return
    context, roles = service.whole.context, rights.deploying_roles(caller, environment)
    with _audited(service, caller, f"change {environment}"), context.database.read() as connection:
        if not roles:
            raise Forbidden(f"No role of {caller.name} may plan or change the code of {environment}")
        require_confined(connection, environment)
        own = rights.nodes_of(Certainties(connection, context.cipher), roles)
        if not residents(connection, context.cipher, environment) <= own:
            raise Forbidden(f"The code of {environment} runs on nodes that are outside the roles of {caller.name}")
        if version and not_uploaded(connection, caller, [version]):
            raise NotFound(f"No holder of the role {caller.role} has uploaded the snapshot {version[:12]}")


@contextmanager
def _audited(service: Orchestrator, caller: Caller, attempt: str) -> Iterator[None]:
    try:
        yield
    except Forbidden:
        with service.context.database.write() as connection:
            audit.record(connection, caller.name, "denied", attempt)
        raise
