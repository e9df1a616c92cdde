"""Makes a new version of the node groups from an edit of the live one."""

from collections.abc import Mapping
from typing import NamedTuple

from sqlalchemy import Connection

from muster_model.groups import NO_GROUPS, NODE_GROUPS
from muster_model.groups.group import Group
from muster_model.groups.hierarchy import Hierarchy
from muster_model.states import DeployState
from muster_model.wording import some_names
from muster_orchestrator.store.cipher import ColumnCipher
from muster_orchestrator.store.database import lock
from muster_orchestrator.store.deploys import add_deploy, live_deploy, switch_environment
from muster_orchestrator.store.groups import live_version, read_groups, store_groups


class EditedGroups(NamedTuple):
    """A stored version that is not deployed yet."""

    version: str
    based_on: str
    summary: str
    """The names of the groups that differ."""


def edit_groups(
    connection: Connection, cipher: ColumnCipher, edits: Mapping[str, object], *, replace: bool = False
) -> EditedGroups:
    """Each edit is a whole group, or None to remove one. With `replace`, no other group is kept."""
    based_on = live_version(connection)
    live = read_groups(connection, cipher, based_on)
    groups = {} if replace else dict(live.groups)
    for name, written in edits.items():
        if written is None:
            live.require(name)
            groups.pop(name, None)
        else:
            groups[name] = Group.read(name, written)
    edited = Hierarchy(groups).with_secrets_of(live)
    return EditedGroups(store_groups(connection, cipher, edited), based_on, _summary(live.groups, edited.groups))


def begin_history(connection: Connection, actor: str) -> None:
    """The first deploy is of no groups, so that the first groups can be rolled out and back like any others."""
    lock(connection, "code")
    if live_deploy(connection, NODE_GROUPS) is None:
        state = DeployState.DEPLOYED
        first = add_deploy(connection, NODE_GROUPS, NO_GROUPS, state, previous=None, source="no groups", actor=actor)
        switch_environment(connection, first)


def _summary(old: Mapping[str, Group], new: Mapping[str, Group]) -> str:
    differing = {
        "added": [name for name in new if name not in old],
        "changed": [name for name in new if name in old and new[name] != old[name]],
        "removed": [name for name in old if name not in new],
    }
    return "; ".join(f"{verb} {some_names(names)}" for verb, names in differing.items() if names) or "no change"
