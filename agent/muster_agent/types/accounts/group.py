"""The group type, by the shadow suite's commands."""

import grp
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.resource import Change, Resource, ResourceType
from muster_agent.types.accounts.database import account_name, find_group, members_wanted, whole_number


class GroupSpec(NamedTuple):
    name: str
    ensure: str
    gid: str | None
    members: list[str] | None
    only_these_members: bool
    system: bool
    allow_duplicate: bool
    local: bool


class Group(ResourceType[GroupSpec, grp.struct_group | None]):
    def parse(self, resource: Resource) -> GroupSpec:
        members = [member for text in resource.texts("members") for member in text.split(",") if member]
        return GroupSpec(
            name=account_name(resource),
            ensure=resource.choice("ensure", ("present", "absent"), "present"),
            gid=whole_number(resource, "gid"),
            members=members if "members" in resource.parameters else None,
            only_these_members=resource.flag("auth_membership"),
            system=resource.flag("system"),
            allow_duplicate=resource.flag("allowdupe"),
            local=resource.flag("forcelocal"),
        )

    def observe(self, spec: GroupSpec) -> grp.struct_group | None:
        return find_group(self.system, spec.name, spec.local)

    def plan(self, spec: GroupSpec, state: grp.struct_group | None) -> Iterator[Change]:
        if state is None:
            if spec.ensure == "present":
                yield Change("ensure", "absent", "present", partial(self._create, spec))
        elif spec.ensure == "absent":
            yield Change("ensure", "present", "absent", partial(self._run, "groupdel", spec.name))
        else:
            if spec.gid not in (None, str(state.gr_gid)):
                renumber = partial(self._run, "groupmod", *self._number(spec), spec.name)
                yield Change("gid", str(state.gr_gid), spec.gid, renumber)
            if spec.members is not None:
                wanted = members_wanted(state.gr_mem, spec.members, spec.only_these_members)
                if wanted != sorted(set(state.gr_mem)):
                    yield Change("members", sorted(state.gr_mem), wanted, partial(self._set_members, spec, wanted))

    def instances(self) -> Iterator[Resource]:
        for group in grp.getgrall():
            yield Resource("group", group.gr_name, {"ensure": "present", "gid": group.gr_gid})

    def _create(self, spec: GroupSpec) -> None:
        self._run("groupadd", *self._number(spec), *(["-r"] if spec.system else []), spec.name)
        if spec.members:
            self._set_members(spec, spec.members)

    def _number(self, spec: GroupSpec) -> list[str]:
        return ["-g", spec.gid, *(["-o"] if spec.allow_duplicate else [])] if spec.gid else []

    def _set_members(self, spec: GroupSpec, members: list[str]) -> None:
        self._run("gpasswd", "-M", ",".join(members), spec.name)

    def _run(self, *command: str) -> None:
        self.system.run(command, check=True)
