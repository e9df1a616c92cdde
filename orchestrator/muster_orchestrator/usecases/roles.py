"""Defines, lists and removes roles."""

import re
from typing import Annotated, Any

import msgspec
from typing_extensions import TypedDict

from muster_orchestrator.inventory.groups import Certainties
from muster_orchestrator.schemas import described_as
from muster_orchestrator.service import Orchestrator
from muster_orchestrator.store.groups import live_outline
from muster_orchestrator.trust import audit, rights, roles
from muster_orchestrator.trust.roles import LEVELS, Role
from muster_orchestrator.usecases.access import Admin, require_every_action
from muster_orchestrator.usecases.requests import ROLE_NAME, RoleDefinition
from muster_proto.errors import NotFound, Refused


class ListedRole(TypedDict):
    """A role, with how many nodes it has now."""

    name: str
    definition: Annotated[dict[str, Any], described_as(Role)]
    limited: bool
    nodes: int


def list_roles(service: Orchestrator, _: Admin) -> list[ListedRole]:
    """The three that every fleet has come first."""
    with service.context.database.read() as connection:
        known = Certainties(connection, service.context.cipher)
        return [
            _listed(known, role)
            for role in (*roles.require_roles(connection, LEVELS), *roles.defined_roles(connection))
        ]


def define_role(service: Orchestrator, caller: Admin, name: str, definition: RoleDefinition) -> ListedRole:
    """It holds at once for every token that has the role."""
    if name in LEVELS or not re.fullmatch(ROLE_NAME, name):
        raise Refused(f"A role's name has up to 64 of a-z, 0-9 and _ . - and is none of {', '.join(LEVELS)}")
    role = Role(name, **definition.model_dump())
    if role.acts:
        require_every_action(service, caller, "give the right to run actions")
    with service.context.database.write() as connection:
        hierarchy = live_outline(connection)
        for group in role.groups:
            hierarchy.require(group)
            if hierarchy.tests_facts(group):
                raise Refused(
                    f"The group {group!r} can't limit a role, since its rule or an ancestor's tests a fact, and a node "
                    "can claim any fact. Use names, pins or trusted data."
                )
        roles.store_role(connection, role, caller.name)
        audit.record(connection, caller.name, "define role", name, **definition.model_dump(exclude_defaults=True))
        return _listed(Certainties(connection, service.context.cipher), role)


def remove_role(service: Orchestrator, caller: Admin, name: str) -> ListedRole:
    """Tokens that have it keep its name, and get nothing from it."""
    with service.context.database.write() as connection:
        found = roles.defined_roles(connection, [name])
        if not found:
            raise (
                Refused(f"Every fleet has the role {name}")
                if name in LEVELS
                else NotFound(f"There is no role {name[:100]!r}")
            )
        roles.delete_role(connection, name)
        audit.record(connection, caller.name, "remove role", name)
        return _listed(Certainties(connection, service.context.cipher), found[0])


def _listed(known: Certainties, role: Role) -> ListedRole:
    size = len(rights.nodes_of(known, [role]))
    return {"name": role.name, "definition": msgspec.to_builtins(role), "limited": role.is_limited, "nodes": size}
