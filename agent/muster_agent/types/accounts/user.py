"""The user type, by the shadow suite's commands."""

import grp
import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import ClassVar

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource
from muster_agent.types.accounts import database
from muster_agent.types.accounts.members import PendingMembers
from muster_agent.types.accounts.user_spec import AGES, PROPERTIES, UserSpec, user_spec
from muster_agent.types.native import NativeType, names
from muster_agent.types.observed import Observed
from muster_language import Sensitive

FLAGS = {"uid": "-u", "gid": "-g", "comment": "-c", "home": "-d", "shell": "-s", "groups": "-G", "expiry": "-e"}
SHADOWED = frozenset({"password", "expiry", *AGES})
Properties = dict[str, str]


class User(NativeType[UserSpec, Properties | None]):
    """An account. A change of `home` changes the entry alone, and moves nothing."""

    parameters = (
        *PROPERTIES,
        *names("allowdupe ensure forcelocal managehome membership provider purge_ssh_keys system"),
    )
    inert: ClassVar = dict.fromkeys(
        names(
            """attribute_membership attributes auth_membership auths ia_load_module iterations key_membership keys
            loginclass profile_membership profiles project role_membership roles salt"""
        ),
        "it is for other systems than Linux",
    )

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._shadow = Observed(context, lambda: database.rows(self.system, "/etc/shadow", 9))
        # usermod changes only the local file, so a directory's groups count only where the resource names them.
        self._groups = Observed(context, lambda: database.local_groups(self.system))
        self._pending = context.shared(PendingMembers)

    def parse(self, resource: Resource) -> UserSpec:
        return user_spec(resource)

    def relations(self, spec: UserSpec) -> Iterator[tuple[str, Name]]:
        primary = spec.properties.get("gid", [])
        groups = [*(each for each in primary if not each.isdecimal()), *spec.groups]
        if any(map(str.isdecimal, primary)):
            declared = self.context.declared("group")
            groups += [each.title for each in declared if str(each.parameters.get("gid")) in primary]
        return (("require", ("group", name)) for name in groups)

    def generate(self, spec: UserSpec) -> Iterator[Resource]:
        if not spec.purged_key_files or spec.ensure == "absent":
            return
        from muster_agent.types.tables.ssh_authorized_key import unmanaged_keys

        if entry := database.find_user(self.system, spec.name, spec.local):
            home = spec.properties.get("home", [entry.pw_dir])[0]
            for path in spec.purged_key_files:
                absolute = path if path.startswith("/") else os.path.join(home, path.partition("/")[2])
                yield from unmanaged_keys(self.context, spec.name, os.path.normpath(absolute))

    def observe(self, spec: UserSpec) -> Properties | None:
        entry = database.find_user(self.system, spec.name, spec.local)
        if entry is None:
            return None
        state = self._state(entry, spec.groups)
        for name in spec.properties.get("gid", ()):
            group = None if name.isdecimal() else database.find_group(self.system, name)
            if group and group.gr_gid == entry.pw_gid:
                state["gid"] = name
        if SHADOWED & spec.properties.keys():
            row = self._shadow.get().get(spec.name) or [spec.name, entry.pw_passwd, *[""] * 7]
            state["password"] = row[1]
            state |= {name: value or "-1" for name, value in zip(AGES, row[3:6], strict=True)}
            state["expiry"] = "" if row[7] in ("", "-1") else str(date(1970, 1, 1) + timedelta(int(row[7])))
        return state

    def _state(self, entry: pwd.struct_passwd, listed_groups: list[str]) -> Properties:
        groups = {group.gr_name for group in self._groups.get() if entry.pw_name in group.gr_mem}
        for name in set(listed_groups) - groups:
            group = database.find_group(self.system, name)
            if group and entry.pw_name in group.gr_mem:
                groups.add(name)
        return {
            "uid": str(entry.pw_uid),
            "gid": str(entry.pw_gid),
            "comment": entry.pw_gecos,
            "home": entry.pw_dir,
            "shell": entry.pw_shell,
            "groups": ",".join(sorted(groups)),
        }

    def plan(self, spec: UserSpec, state: Properties | None) -> Iterator[Change]:
        if state is None:
            if spec.ensure == "present":
                yield Change("ensure", "absent", "present", partial(self._create, spec))
        elif spec.ensure == "absent":
            command = ["userdel", "-r"] if spec.manage_home else ["userdel"]
            yield Change("ensure", "present", "absent", partial(self._run, spec, *command))
        else:
            for name, values in spec.properties.items():
                if name == "groups":
                    present = filter(None, state[name].split(","))
                    values = [",".join(database.members_wanted(present, spec.groups, spec.only_these_groups))]
                if state[name] not in values:
                    shown = Sensitive if name == "password" else str
                    yield Change(name, shown(state[name]), shown(values[0]), partial(self._set, spec, name, values))

    def instances(self) -> Iterator[Resource]:
        for entry in pwd.getpwall():
            state = self._state(entry, [])
            groups = state.pop("groups")
            parameters = {"ensure": "present", **state, "uid": entry.pw_uid, "gid": entry.pw_gid}
            yield Resource("user", entry.pw_name, {**parameters, "groups": groups.split(",")} if groups else parameters)

    def purgeable(self) -> list[Resource]:
        return [Resource("user", entry.pw_name, {"uid": entry.pw_uid}) for entry in pwd.getpwall()]

    def _create(self, spec: UserSpec) -> None:
        command = ["useradd", "-m" if spec.manage_home else "-M", *(["-r"] if spec.system else [])]
        for name, values in spec.properties.items():
            if name in FLAGS and (values[0] or name == "shell"):
                command += self._option(spec, name, values)
        # useradd would refuse to make the user's own group a second time.
        if "gid" not in spec.properties and database.find_group(self.system, spec.name):
            command += ["-g", spec.name]
        self._run(spec, *command)
        for name, values in spec.properties.items():
            if name not in FLAGS:
                self._set(spec, name, values)
        for group in dict.fromkeys(self._pending.groups_of.pop(spec.name, ())):
            self.system.run(["gpasswd", "-a", spec.name, group], check=True)

    def _set(self, spec: UserSpec, name: str, values: list[str]) -> None:
        if name == "password":
            database.check_name(spec.name)
            if "\n" in values[0]:
                raise ResourceError("a line break in a password would set another account's too")
            # On a command line, anyone could read the hash.
            self.system.run(["chpasswd", "-e"], input=f"{spec.name}:{values[0]}\n", check=True)
        elif name in AGES:
            self._run(spec, "chage", AGES[name], values[0])
        else:
            self._run(spec, "usermod", *self._option(spec, name, values))

    def _option(self, spec: UserSpec, name: str, values: list[str]) -> list[str]:
        value = _first_existing_group(values) if name == "gid" else values[0]
        if name == "shell" and not (value.startswith("/") and self.system.which(value)):
            raise ResourceError(f"the shell {value!r} is not an executable file")
        if name == "uid" and spec.allow_duplicate:
            return [FLAGS[name], value, "-o"]
        return [FLAGS[name], value]

    def _run(self, spec: UserSpec, *command: str) -> None:
        database.check_name(spec.name)
        self.system.run([*command, spec.name], check=True)


def _first_existing_group(groups: list[str]) -> str:
    """Or else the first, for the command to complain of."""
    for group in groups:
        with suppress(KeyError):
            found = grp.getgrgid(int(group)) if group.isdecimal() else grp.getgrnam(group)
            return str(found.gr_gid)
    return groups[0]
