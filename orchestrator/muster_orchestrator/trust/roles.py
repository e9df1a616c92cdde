"""Roles: the three that every fleet has, and those that an admin defines."""

import time
from collections.abc import Collection
from typing import Final

import msgspec
from msgspec import Struct
from sqlalchemy import Connection, delete, select

from muster_model.confinement import covers
from muster_model.groups import NODE_GROUPS
from muster_orchestrator.store.database import upsert
from muster_orchestrator.store.tables import roles
from muster_proto.errors import NotFound

LEVELS: Final = ("viewer", "operator", "admin")
"""Each may do all that those before it may. Each is also the name of a role with that level and no limits."""


class Role(Struct, frozen=True, forbid_unknown_fields=True):
    """A level, and where it holds. In the names of environments, tasks and runbooks, `*` stands for any text."""

    name: str
    level: str
    environments: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    tasks: tuple[str, ...] = ()
    runbooks: tuple[str, ...] = ()
    commands: bool = False
    scripts: bool = False
    actions: bool = False
    """Every kind of action, by any name."""
    description: str = ""

    @property
    def is_limited(self) -> bool:
        return bool(self.environments or self.groups) or (self._names_actions and not self.actions)

    @property
    def acts(self) -> bool:
        return self.has_level("operator") and (self.actions or self._names_actions)

    @property
    def _names_actions(self) -> bool:
        return bool(self.tasks or self.runbooks or self.commands or self.scripts)

    def has_level(self, level: str) -> bool:
        return LEVELS.index(self.level) >= LEVELS.index(level)

    def names_environment(self, environment: str) -> bool:
        return environment != NODE_GROUPS and covers(self.environments, environment)


def defined_roles(connection: Connection, names: Collection[str] | None = None) -> list[Role]:
    """All, or those of these names that exist."""
    statement = select(roles.c.definition).order_by(roles.c.name)
    found = connection.scalars(statement if names is None else statement.where(roles.c.name.in_(names)))
    return [msgspec.convert(definition, Role) for definition in found]


def require_roles(connection: Connection, names: Collection[str]) -> list[Role]:
    found = [*(Role(name, name) for name in LEVELS if name in names), *defined_roles(connection, names)]
    if unknown := sorted(set(names).difference(role.name for role in found)):
        raise NotFound(f"There is no role {unknown[0][:100]!r}. `muster roles` lists those that there are.")
    return found


def store_role(connection: Connection, role: Role, actor: str) -> None:
    row = {"name": role.name, "definition": msgspec.to_builtins(role), "actor": actor, "at": time.time()}
    upsert(connection, roles, [row])


def delete_role(connection: Connection, name: str) -> None:
    connection.execute(delete(roles).where(roles.c.name == name))
