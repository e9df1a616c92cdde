"""The user type, by the shadow suite's commands."""

import os
import pwd
import re
from collections.abc import Iterator
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource, ResourceType
from muster_agent.types.accounts import database
from muster_agent.types.observed import Observed
from muster_language.values import Sensitive

FLAGS = {"uid": "-u", "gid": "-g", "comment": "-c", "home": "-d", "shell": "-s", "groups": "-G", "expiry": "-e"}
AGES = {"password_min_age": "-m", "password_max_age": "-M", "password_warn_days": "-W"}
SHADOWED = frozenset({"password", "expiry", *AGES})
Properties = dict[str, str]


class UserSpec(NamedTuple):
    name: str
    ensure: str
    properties: Properties
    """As the commands take them: groups are joined by commas, and no expiry is the empty string."""
    only_these_groups: bool
    manage_home: bool
    system: bool
    allow_duplicate: bool
    local: bool
    purged_key_files: list[str]


class User(ResourceType[UserSpec, Properties | None]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._shadow = Observed(context, lambda: database.rows(self.system, "/etc/shadow", 9))
        # usermod changes only the local file, so a directory's groups count only where the resource names them.
        self._groups = Observed(context, lambda: database.local_groups(self.system))

    def parse(self, resource: Resource) -> UserSpec:
        properties = _properties(resource)
        key_files = [each for each in resource.texts("purge_ssh_keys") if each != "false"]
        if not all(each == "true" or each.startswith(("/", "~/", "%h/")) for each in key_files):
            raise ResourceError("purge_ssh_keys must be true, false, or paths that start with /, ~/ or %h/")
        return UserSpec(
            name=database.account_name(resource),
            ensure=resource.choice("ensure", ("present", "absent"), "present" if properties else ""),
            properties=properties,
            only_these_groups=resource.choice("membership", ("inclusive", "minimum"), "minimum") == "inclusive",
            manage_home=resource.flag("managehome"),
            system=resource.flag("system"),
            allow_duplicate=resource.flag("allowdupe"),
            local=resource.flag("forcelocal"),
            purged_key_files=["~/.ssh/authorized_keys" if each == "true" else each for each in key_files],
        )

    def relations(self, spec: UserSpec) -> Iterator[tuple[str, Name]]:
        primary = spec.properties.get("gid", "")
        names = [primary, *spec.properties.get("groups", "").split(",")]
        if primary.isdecimal():
            names += [
                each.title for each in self.context.declared("group") if str(each.parameters.get("gid")) == primary
            ]
        return (("require", ("group", name)) for name in names if name)

    def generate(self, spec: UserSpec) -> Iterator[Resource]:
        if not spec.purged_key_files or spec.ensure == "absent":
            return
        from muster_agent.types.tables.ssh_authorized_key import unmanaged_keys

        if entry := database.find_user(self.system, spec.name, spec.local):
            home = spec.properties.get("home", entry.pw_dir)
            for path in spec.purged_key_files:
                path = path if path.startswith("/") else os.path.join(home, path.partition("/")[2])
                yield from unmanaged_keys(self.context, spec.name, path)

    def observe(self, spec: UserSpec) -> Properties | None:
        entry = database.find_user(self.system, spec.name, spec.local)
        if entry is None:
            return None
        state = self._state(entry)
        wanted = spec.properties.get("gid", "")
        group = database.find_group(self.system, wanted) if wanted and not wanted.isdecimal() else None
        if group and group.gr_gid == entry.pw_gid:
            state["gid"] = wanted
        for name in set(spec.properties.get("groups", "").split(",")) - {"", *state["groups"].split(",")}:
            if (group := database.find_group(self.system, name)) and spec.name in group.gr_mem:
                state["groups"] = ",".join(sorted(filter(None, [name, *state["groups"].split(",")])))
        if SHADOWED & spec.properties.keys():
            row = self._shadow.get().get(spec.name) or [spec.name, entry.pw_passwd, *[""] * 7]
            state["password"] = row[1]
            state |= {name: value or "-1" for name, value in zip(AGES, row[3:6], strict=True)}
            state["expiry"] = "" if row[7] in ("", "-1") else str(date(1970, 1, 1) + timedelta(int(row[7])))
        return state

    def _state(self, entry: pwd.struct_passwd) -> Properties:
        groups = sorted(group.gr_name for group in self._groups.get() if entry.pw_name in group.gr_mem)
        values = (str(entry.pw_uid), str(entry.pw_gid), entry.pw_gecos, entry.pw_dir, entry.pw_shell, ",".join(groups))
        return dict(zip(FLAGS, values, strict=False))

    def plan(self, spec: UserSpec, state: Properties | None) -> Iterator[Change]:
        if state is None:
            if spec.ensure == "present":
                yield Change("ensure", "absent", "present", partial(self._create, spec))
        elif spec.ensure == "absent":
            command = ["userdel", *(["-r"] if spec.manage_home else []), spec.name]
            yield Change("ensure", "present", "absent", partial(self.system.run, command, check=True))
        else:
            for name, value in spec.properties.items():
                if name == "groups":
                    groups = database.members_wanted(state[name].split(","), value.split(","), spec.only_these_groups)
                    value = ",".join(filter(None, groups))
                if value != state[name]:
                    shown = Sensitive if name == "password" else str
                    yield Change(name, shown(state[name]), shown(value), partial(self._set, spec, name, value))

    def instances(self) -> Iterator[Resource]:
        for entry in pwd.getpwall():
            state = self._state(entry)
            groups = state.pop("groups")
            parameters = {"ensure": "present", **state, "uid": entry.pw_uid, "gid": entry.pw_gid}
            yield Resource("user", entry.pw_name, {**parameters, "groups": groups.split(",")} if groups else parameters)

    def _create(self, spec: UserSpec) -> None:
        command = ["useradd", "-m" if spec.manage_home else "-M", *(["-r"] if spec.system else [])]
        for name, value in spec.properties.items():
            if name in FLAGS and value:
                command += self._option(spec, name, value)
        # useradd would refuse to make the user's own group a second time.
        if "gid" not in spec.properties and database.find_group(self.system, spec.name):
            command += ["-g", spec.name]
        self.system.run([*command, spec.name], check=True)
        for name, value in spec.properties.items():
            if name not in FLAGS:
                self._set(spec, name, value)

    def _set(self, spec: UserSpec, name: str, value: str) -> None:
        if name == "password":
            # On a command line, anyone could read the hash.
            self.system.run(["chpasswd", "-e"], input=f"{spec.name}:{value}\n", check=True)
        elif name in AGES:
            self.system.run(["chage", AGES[name], value, spec.name], check=True)
        else:
            move = ["-m"] if name == "home" and spec.manage_home else []
            self.system.run(["usermod", *self._option(spec, name, value), *move, spec.name], check=True)

    def _option(self, spec: UserSpec, name: str, value: str) -> list[str]:
        if name == "shell" and value and not self.system.which(value):
            raise ResourceError(f"the shell {value} is not an executable file")
        return [FLAGS[name], value, *(["-o"] if name == "uid" and spec.allow_duplicate else [])]


def _properties(resource: Resource) -> Properties:
    found = {name: resource.text(name) for name in ("comment", "home", "shell", "gid", "password", "expiry")}
    found |= {name: database.whole_number(resource, name) for name in ("uid", *AGES)}
    if "groups" in resource.parameters:
        groups = resource.texts("groups")
        if any(group.isdecimal() or "," in group for group in groups):
            raise ResourceError("groups must be a list of names, without numbers or commas")
        found["groups"] = ",".join(groups)
    properties = {name: value for name, value in found.items() if value is not None}
    for name, value in properties.items():
        if re.search(r"[:\n\0]", value):
            raise ResourceError(f"{name} must not hold a colon or a line break")
    if properties.get("expiry") == "absent":
        properties["expiry"] = ""
    elif not re.fullmatch(r"\d{4}-\d\d-\d\d", properties.get("expiry", "1970-01-01")):
        raise ResourceError("expiry must be a date such as 2030-12-31, or absent")
    return properties
