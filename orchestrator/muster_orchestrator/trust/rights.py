"""The one place that decides what a caller's roles let them see, and have nodes do."""

from collections.abc import Collection, Sequence
from typing import Final, NamedTuple

from sqlalchemy import Connection

from muster_model.confinement import covers
from muster_model.environments import DEFAULT_ENVIRONMENT
from muster_model.tasks import BUILTIN_PREFIX
from muster_model.wording import some_names
from muster_orchestrator.inventory.groups import Certainties
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.deploys import environments_ever_deployed
from muster_orchestrator.store.sight import Sight
from muster_orchestrator.trust.roles import Role
from muster_orchestrator.trust.tokens import Caller
from muster_proto.errors import Forbidden

RUN: Final = "run"
"""The kind of attempt that needs only the operator's level: a run, a freeze or a pin."""


class Attempt(NamedTuple):
    """Something that someone wants nodes to do."""

    kind: str
    subject: str = ""
    environment: str | None = None
    """Whose code it is, if it is not the nodes' own."""
    nodes: Collection[str] = ()

    def __str__(self) -> str:
        what = f"the {self.kind} {self.subject[:200]}" if self.kind in ("task", "runbook") else f"a {self.kind}"
        return f"{what} from the environment {self.environment}" if self.environment else what


def may_act(caller: Caller) -> bool:
    """Whether they may start any action at all."""
    return any(role.acts for role in caller.roles)


def require_acting(caller: Caller, kind: str = "") -> None:
    if not may_act(caller):
        wanted = f"A {kind}" if kind else "This"
        raise Forbidden(
            f"{wanted} needs the right to run actions, which the token of {caller.name} lacks. "
            "Someone who has that right gives it with `muster tokens create --actions`, "
            "and `muster orchestrator --write-operator-config` makes the first such token."
        )


def roles_for(caller: Caller, attempt: Attempt) -> list[Role]:
    """Those that allow it on their own nodes."""
    return [role for role in caller.roles if role.has_level("operator") and _allows(role, attempt)]


def _allows(role: Role, attempt: Attempt) -> bool:
    kind, subject, environment, _ = attempt
    if kind == RUN:
        return environment is None or not role.is_limited or role.names_environment(environment)
    if environment is not None and not may_use_code(role, environment):
        return False
    named = {
        "task": covers(role.tasks, subject) or covers(role.tasks, subject.removeprefix(BUILTIN_PREFIX)),
        "runbook": covers(role.runbooks, subject),
        "command": role.commands,
        "script": role.scripts,
    }
    return role.actions or named.get(kind, False)


def may_use_code(role: Role, environment: str) -> bool:
    """For its tasks, scripts and runbooks. Any other team could give a task of theirs the name that a role allows."""
    if not role.is_limited:
        return True
    return role.names_environment(environment) if role.environments else environment == DEFAULT_ENVIRONMENT


def may_list(caller: Caller, attempt: Attempt) -> bool:
    """Whether they are shown a task or a runbook."""
    return caller.has_role("viewer") or bool(roles_for(caller, attempt))


def require(connection: Connection, cipher: ColumnCipher, caller: Caller, attempt: Attempt) -> None:
    """Whatever starts a job in someone's name passes here. The connection must not be narrowed."""
    if attempt.kind != RUN:
        require_acting(caller, attempt.kind)
    roles = roles_for(caller, attempt)
    if not roles:
        raise Forbidden(f"No role of {caller.name} allows {attempt}")
    if not attempt.nodes or not all(role.is_limited for role in roles):
        return
    if others := sorted(set(attempt.nodes) - nodes_of(Certainties(connection, cipher), roles)):
        raise Forbidden(f"No role of {caller.name} allows {attempt} on {some_names(others)}")


def deploying_roles(caller: Caller, environment: str) -> list[Role]:
    """A limited role changes only the code of environments that it names."""
    return roles_for(caller, Attempt(RUN, environment=environment))


def nodes_of(known: Certainties, roles: Sequence[Role]) -> frozenset[str]:
    """A role's nodes pass both of its limits, whatever facts they send and whichever environment they ask for."""
    found: set[str] = set()
    for role in roles:
        own = known.in_groups(role.groups) if role.groups else known.everyone
        if role.environments:
            own = own & known.in_environments(role.names_environment)
        found |= own
    return frozenset(found)


def sight_of(connection: Connection, cipher: ColumnCipher, caller: Caller, roles: Sequence[Role]) -> Sight | None:
    """What these of the caller's roles show. None if that is the whole fleet."""
    if not all(role.is_limited for role in roles):
        return None
    named = [name for name in environments_ever_deployed(connection) if any(r.names_environment(name) for r in roles)]
    return Sight(nodes_of(Certainties(connection, cipher), roles), frozenset(named), caller.role if roles else "")
