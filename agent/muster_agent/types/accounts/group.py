"""The group type, by the shadow suite's commands."""

import grp
from collections.abc import Iterator
from functools import partial
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Resource
from muster_agent.types.accounts.database import check_name, find_group, find_user, members_wanted, whole_number
from muster_agent.types.accounts.members import PendingMembers, puppet_manages_members
from muster_agent.types.native import NativeType, names


class GroupSpec(NamedTuple):
    """A group resource's parameters."""

    name: str
    ensure: str
    gids: list[str]
    """Any of these will do. The first is the one that gets set."""
    members: list[str] | None
    only_these_members: bool
    system: bool
    allow_duplicate: bool
    local: bool


class Group(NativeType[GroupSpec, grp.struct_group | None]):
    """A group of users."""

    parameters = names("allowdupe auth_membership ensure forcelocal gid members provider system")
    inert: ClassVar = dict.fromkeys(("attribute_membership", "attributes", "ia_load_module"), "it is for AIX")

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._pending = context.shared(PendingMembers)

    def parse(self, resource: Resource) -> GroupSpec:
        members = [member.strip() for text in resource.texts("members") for member in text.split(",") if member]
        return GroupSpec(
            name=resource.text("name") or resource.title,
            ensure=resource.choice("ensure", ("present", "absent"), "present"),
            gids=[whole_number("gid", each) for each in resource.texts("gid")],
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
            yield Change("ensure", "present", "absent", partial(self._run, spec, "groupdel"))
        else:
            if spec.gids and str(state.gr_gid) not in spec.gids:
                renumber = partial(self._run, spec, "groupmod", *self._gid_options(spec))
                yield Change("gid", str(state.gr_gid), spec.gids[0], renumber)
            present = sorted(set(state.gr_mem))
            wanted = self._members(spec, present)
            if wanted != present:
                yield Change("members", present, wanted, partial(self._set_members, spec, wanted))

    def instances(self) -> Iterator[Resource]:
        for group in grp.getgrall():
            yield Resource("group", group.gr_name, {"ensure": "present", "gid": group.gr_gid})

    def _members(self, spec: GroupSpec, present: list[str]) -> list[str]:
        """The members that the group should have at this point of the run."""
        if spec.members is None:
            return present
        enforced = puppet_manages_members(self.system, self.context.facts)
        listed = [name for name in spec.members if name in present or self._can_join(spec, name, enforced)]
        unlisted = [name for name in present if name not in listed]
        if unlisted and spec.only_these_members and not enforced:
            message = f"{', '.join(unlisted)} may stay: on a system without libuser, Puppet removes no member either"
            self.context.log("warning", message)
        return members_wanted(present, listed, spec.only_these_members and enforced)

    def _can_join(self, spec: GroupSpec, user: str, enforced: bool) -> bool:
        if find_user(self.system, user):
            return True
        declared = self.context.find("user", user)
        if declared and declared.parameters.get("ensure") != "absent":
            if not self.context.noop:
                self._pending.groups_of.setdefault(user, []).append(spec.name)
        elif enforced:
            raise ResourceError(f"members names {user}, and there is no such user")
        else:
            self.context.log("warning", f"members names {user}, and there is no such user")
        return False

    def _create(self, spec: GroupSpec) -> None:
        self._run(spec, "groupadd", *self._gid_options(spec), *(["-r"] if spec.system else []))
        if members := self._members(spec, []):
            self._set_members(spec, members)

    def _gid_options(self, spec: GroupSpec) -> list[str]:
        if not spec.gids:
            return []
        return ["-g", spec.gids[0], "-o"] if spec.allow_duplicate else ["-g", spec.gids[0]]

    def _set_members(self, spec: GroupSpec, members: list[str]) -> None:
        self._run(spec, "gpasswd", "-M", ",".join(members))

    def _run(self, spec: GroupSpec, *command: str) -> None:
        check_name(spec.name)
        self.system.run([*command, spec.name], check=True)
