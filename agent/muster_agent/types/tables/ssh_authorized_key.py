"""The ssh_authorized_key type: one key of a user's authorized_keys file."""

import errno
import os
import pwd
import re
import stat
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.machine.files import Entry
from muster_agent.machine.privileges import as_user
from muster_agent.resource import Change, Context, Name, Resource
from muster_agent.types.accounts.database import find_group, find_user
from muster_agent.types.native import NativeType
from muster_agent.types.tables.entry import (
    Fields,
    Wanted,
    ensure_of,
    entry_changes,
    require_fields,
    target_path,
    updated,
    wanted_fields,
)
from muster_agent.types.tables.key_types import USER_KEY_TYPES, key_type
from muster_agent.types.tables.table_file import Row, TableFiles

_PROPERTIES = ("type", "key", "user", "target", "options")
_FILE_MODE = 0o600
_TYPE = "|".join(map(re.escape, USER_KEY_TYPES))
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_LINE = re.compile(rf'\s*(?:(?!#)((?:[^\s"]|{_QUOTED})+)\s+)??({_TYPE})\s+(\S+)(.*)', re.DOTALL)
_UNNAMED = re.compile(r"/.*:unnamed-\d+")


class KeySpec(NamedTuple):
    """An ssh_authorized_key resource's parameters."""

    name: str
    ensure: str
    user: str | None
    target: str | None
    fields: Wanted
    drop_privileges: bool


class SshAuthorizedKey(NativeType[KeySpec, list[Row]]):
    """A key that may log in as a user. Its name is the key's comment."""

    parameters = ("drop_privileges", "ensure", "provider", *_PROPERTIES)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._files = TableFiles(self.system, _parse, _FILE_MODE)

    def parse(self, resource: Resource) -> KeySpec:
        user, target = resource.text("user"), target_path(resource)
        if not user and not target:
            raise ResourceError("a key needs a user or a target")
        name = (resource.text("name") or resource.title).strip()
        ensure = ensure_of(resource, _PROPERTIES)
        return KeySpec(name, ensure, user, target, _fields(resource), resource.flag("drop_privileges", True))

    def identity(self, resource: Resource, spec: KeySpec) -> Hashable:
        return spec.name, self._path(spec) or spec.user

    def relations(self, spec: KeySpec) -> list[tuple[str, Name]]:
        return [("require", ("user", spec.user))] if spec.user else []

    def observe(self, spec: KeySpec) -> list[Row]:
        path = self._path(spec)
        if path is None:
            return []
        if _UNNAMED.fullmatch(spec.name):
            # The number is a key's place among those with no comment, which shifts as a purge removes them.
            return [row for row in self._files.named(path, "") if row.fields["key"] in spec.fields.get("key", ())]
        return self._files.named(path, spec.name)

    def plan(self, spec: KeySpec, state: list[Row]) -> Iterator[Change]:
        """Keys often share a comment, such as `me@laptop`. As in Puppet, the last is managed and the rest stay."""
        present = state[-1].fields if state else None
        return entry_changes(spec.ensure, present, spec.fields, partial(self._save, spec, state))

    def watched(self, spec: KeySpec) -> list[str]:
        path = self._path(spec)
        return [path] if path else []

    def instances(self) -> list[Resource]:
        """Keys have no file that they are in by default."""
        return []

    def purgeable(self) -> list[Resource]:
        self.context.log("warning", "no key is purged this way; set purge_ssh_keys on each user instead")
        return []

    def _path(self, spec: KeySpec) -> str | None:
        """None until the user exists."""
        if spec.target:
            return spec.target
        user = find_user(self.system, spec.user or "")
        return user and os.path.join(user.pw_dir, ".ssh/authorized_keys")

    def _save(self, spec: KeySpec, rows: list[Row]) -> None:
        if not spec.user:
            raise ResourceError("a key cannot be written or removed without a user")
        user, path = _account(spec.user), self._path(spec)
        if path is None:
            raise ResourceError(f"there is no user {spec.user}")
        if spec.ensure == "absent":
            write = partial(self._files.remove, path, rows)
        else:
            old = rows[-1] if rows else None
            write = partial(self._files.put, path, old, _new_row(spec, old))
        if spec.drop_privileges:
            self._write_as_user(user, path, write)
        else:
            self._write_for_user(user, path, write)

    def _write_as_user(self, user: pwd.struct_passwd, path: str, write: Callable[[], None]) -> None:
        """The user's own rights decide, so the file is never one that the user could not have changed."""
        with as_user(user):
            found = self.system.stat(path, follow=True)
            if found and user.pw_uid not in (0, found.st_uid):
                raise ResourceError(f"{path} does not belong to {user.pw_name}; see drop_privileges")
            if found and user.pw_uid != 0 and not found.st_mode & stat.S_IWUSR:
                raise OSError(errno.EACCES, os.strerror(errno.EACCES), path)
            if self.system.stat(os.path.dirname(path)) is None:
                self.system.make_folder(os.path.dirname(path), 0o700)
            write()
            with Entry(path, follow=True) as entry:
                entry.set_access(_FILE_MODE)

    def _write_for_user(self, user: pwd.struct_passwd, path: str, write: Callable[[], None]) -> None:
        folder = Path(path).parent.resolve(strict=True)
        for each in [folder, *folder.parents][:-1]:
            found = each.stat()
            if found.st_uid != os.geteuid() or found.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                raise ResourceError(f"drop_privileges is false, and others can write in {each}")
        write()
        group = find_group(self.system, user.pw_name)
        with Entry(path, follow=True) as entry:
            entry.set_access(_FILE_MODE, user.pw_uid, group.gr_gid if group else None)


def unmanaged_keys(context: Context, user: str, path: str) -> Iterator[Resource]:
    """For each key in a file whose comment names no key of the catalog, a resource that removes it."""
    declared = [each for each in context.declared("ssh_authorized_key") if each.parameters.get("ensure") != "absent"]
    spared = {str(each.parameters.get("name", each.title)).strip() for each in declared}
    removal = {"ensure": "absent", "user": user, "target": path}
    rows = TableFiles(context.system, _parse, _FILE_MODE).rows(path)
    for name in dict.fromkeys(row.name for row in rows):
        if name and name not in spared:
            yield Resource("ssh_authorized_key", f"{path}:{name}", {"name": name, **removal})
    for number, row in enumerate((row for row in rows if row.name == ""), 1):
        yield Resource("ssh_authorized_key", f"{path}:unnamed-{number}", {"key": row.fields["key"], **removal})


def _account(user: str) -> pwd.struct_passwd:
    try:
        return pwd.getpwuid(int(user)) if user.isdecimal() else pwd.getpwnam(user)
    except KeyError:
        raise ResourceError(f"there is no user {user}") from None


def _new_row(spec: KeySpec, old: Row | None) -> Row:
    fields = updated(old.fields if old else {}, spec.fields)
    require_fields(fields, "type", "key")
    return _row(spec.name, fields)


def _row(name: str, fields: Fields) -> Row:
    return Row(f"{fields['options']} {fields['type']} {fields['key']} {name}".lstrip(), name, fields)


def _fields(resource: Resource) -> Wanted:
    fields = wanted_fields(resource, ("type", "key"))
    if "type" in fields:
        fields["type"] = [key_type(each, USER_KEY_TYPES) for each in fields["type"]]
    if re.search(r"\s", "".join(fields.get("key", ()))):
        raise ResourceError("key must be the encoded key alone, without its type or comment")
    options = [option for option in resource.texts("options") if option != "absent"]
    for option in options:
        if not re.search(r'(?m)^[\w-]+(=".*")?$', option):
            raise ResourceError(f'each of the options must be a name or name="value", not {option!r}')
    return fields | {"options": [",".join(options)]}


def _parse(text: str) -> Row:
    found = _LINE.fullmatch(text)
    if not found:
        return Row(text)
    options, kind, key, comment = found.groups("")
    return _row(comment.strip(), {"type": kind, "key": key, "options": options})
