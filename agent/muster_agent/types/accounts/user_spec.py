"""A user resource's parameters, checked."""

import re
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Resource
from muster_agent.types.accounts.database import whole_number

AGES = {"password_min_age": "-m", "password_max_age": "-M", "password_warn_days": "-W"}
"""With `chage`'s option for each."""
PROPERTIES = ("home", "uid", "gid", "comment", "shell", "password", *AGES, "groups", "expiry")
"""In the order in which Puppet changes them. It matters: a new uid takes over the files in the home of that moment."""


class UserSpec(NamedTuple):
    """A user resource's parameters."""

    name: str
    ensure: str
    properties: dict[str, list[str]]
    """The values that will do for each, as the commands take them: groups joined by commas, and no expiry as ""."""
    only_these_groups: bool
    manage_home: bool
    system: bool
    allow_duplicate: bool
    local: bool
    purged_key_files: list[str]

    @property
    def groups(self) -> list[str]:
        return [name for name in self.properties.get("groups", [""])[0].split(",") if name]


def user_spec(resource: Resource) -> UserSpec:
    properties = {name: values for name in PROPERTIES if (values := _values(resource, name))}
    key_files = [each for each in resource.texts("purge_ssh_keys") if each != "false"]
    if not all(each == "true" or each.startswith(("/", "~/", "%h/")) for each in key_files):
        raise ResourceError("purge_ssh_keys must be true, false, or paths that start with /, ~/ or %h/")
    return UserSpec(
        name=resource.text("name") or resource.title,
        ensure=resource.choice("ensure", ("present", "absent"), "present" if properties else ""),
        properties=properties,
        only_these_groups=resource.choice("membership", ("inclusive", "minimum"), "minimum") == "inclusive",
        manage_home=resource.flag("managehome"),
        system=resource.flag("system"),
        allow_duplicate=resource.flag("allowdupe"),
        local=resource.flag("forcelocal"),
        purged_key_files=["~/.ssh/authorized_keys" if each == "true" else each for each in key_files],
    )


def _values(resource: Resource, name: str) -> list[str]:
    values = resource.texts(name)
    if name == "groups" and name in resource.parameters:
        if any(not group or group.isdecimal() or "," in group for group in values):
            raise ResourceError("groups must be a list of names, without numbers or commas")
        return [",".join(values)]
    if name in AGES:
        return [whole_number(name, each) for each in values]
    if name in ("uid", "gid"):
        return [str(int(each)) if each.isdecimal() else each for each in values]
    if name == "password" and ":" in "".join(values):
        raise ResourceError("password must not hold a colon")
    if name == "expiry":
        if not all(re.fullmatch(r"absent|\d{4}-\d\d-\d\d", each) for each in values):
            raise ResourceError("expiry must be a date such as 2030-12-31, or absent")
        return ["" if each == "absent" else each for each in values]
    return values[:1] if name == "comment" else values
