"""The ssh_authorized_key type: one key of a user's authorized_keys file."""

import hashlib
import os
import pwd
import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Name, Resource, ResourceType
from muster_agent.types.tables.entry import Fields, Tables, entry_changes, is_wanted, one_line, target_path

SHORT_TYPES = {
    "dsa": "ssh-dss",
    "rsa": "ssh-rsa",
    "ed25519": "ssh-ed25519",
    "ecdsa-sk": "sk-ecdsa-sha2-nistp256@openssh.com",
    "ed25519-sk": "sk-ssh-ed25519@openssh.com",
}
_TYPE = r"(?:sk-)?(?:ssh|ecdsa)-[\w@.-]+"
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_OPTION = rf"[\w-]+(?:={_QUOTED})?"
_LINE = re.compile(rf'\s*(?:(?!#)((?:[^\s"]|{_QUOTED})+)\s+)??({_TYPE})\s+(\S+)(.*)', re.DOTALL)


class KeySpec(NamedTuple):
    name: str
    user: str | None
    target: str | None
    fields: Fields | None
    as_user: bool


class Line(NamedTuple):
    text: str
    name: str | None
    fields: Fields


class SshAuthorizedKey(ResourceType[KeySpec, list[Line]]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._tables = Tables(self.system, _parse)

    def parse(self, resource: Resource) -> KeySpec:
        user, target = resource.text("user"), target_path(resource)
        if not user and not target:
            raise ResourceError("a key needs a user or a target")
        name, fields = (resource.text("name") or resource.title).strip(), None
        # What a user has written in a key that is being purged must not stop the run.
        if is_wanted(resource):
            name, fields = one_line("the name", name), _fields(resource)
        return KeySpec(name, user, target, fields, resource.flag("drop_privileges", True))

    def identity(self, resource: Resource, spec: KeySpec) -> Hashable:
        return spec.name, _path(spec.user, spec.target) or spec.user

    def relations(self, spec: KeySpec) -> list[tuple[str, Name]]:
        return [("require", ("user", spec.user))] if spec.user else []

    def observe(self, spec: KeySpec) -> list[Line]:
        path = _path(spec.user, spec.target)
        return [line for line in self._tables.read(path) if line.name == spec.name] if path else []

    def plan(self, spec: KeySpec, state: list[Line]) -> Iterator[Change]:
        # A second key under a managed name would otherwise outlive a rotation and a purge.
        wanted = (spec.fields or {}).items()
        worst = max(state, key=lambda line: not wanted <= line.fields.items(), default=None)
        return entry_changes(worst.fields if worst else None, spec.fields, partial(self._save, spec))

    def watched(self, spec: KeySpec) -> list[str]:
        return [path] if (path := _path(spec.user, spec.target)) else []

    def instances(self) -> Iterator[Resource]:
        """Those of the files that the catalog names, so that a purge never reaches other users' keys."""
        owners = {}
        for resource in self.context.declared("ssh_authorized_key"):
            owners[_path(resource.text("user"), target_path(resource))] = resource.text("user")
        for path, user in owners.items():
            if path:
                yield from _keys_in(self._tables, user, path)

    def _save(self, spec: KeySpec) -> None:
        path = _path(spec.user, spec.target)
        if path is None:
            raise ResourceError(f"there is no user {spec.user}")
        lines = self._tables.read(path)
        place = next((index for index, line in enumerate(lines) if line.name == spec.name), len(lines))
        texts = [line.text for line in lines if line.name != spec.name]
        if spec.fields is not None:
            fields = (lines[place].fields if place < len(lines) else {}) | spec.fields
            if not fields.keys() >= {"type", "key"}:
                raise ResourceError("a new key needs both type and key")
            texts.insert(place, " ".join(filter(None, (fields["options"], fields["type"], fields["key"], spec.name))))
        self._write(spec, path, texts)

    def _write(self, spec: KeySpec, path: str, texts: list[str]) -> None:
        if not spec.as_user:
            # sshd reads the file as the user, who does not own it.
            owner, mode, folder_mode = None, 0o644, 0o755
        elif spec.user:
            uid = self.system.uid(spec.user)
            owner, mode, folder_mode = (uid, pwd.getpwuid(uid).pw_gid), 0o600, 0o700
            old = self.system.stat(path, follow=True)
            if old and uid not in (0, old.st_uid) and not old.st_mode & 0o004:
                raise ResourceError(f"{spec.user} may not read {path}, so it will not be handed over to that user")
        else:
            owner, mode, folder_mode = None, None, 0o700
        if self.system.stat(os.path.dirname(path)) is None:
            self.system.make_folder(os.path.dirname(path), folder_mode, *(owner or ()))
        self._tables.write(path, texts, mode, owner)


def unmanaged_keys(context: Context, user: str, path: str) -> Iterator[Resource]:
    """For each key in a file that the catalog does not put there, a resource that removes it."""
    managed = {
        str(each.parameters.get("name", each.title)).strip()
        for each in context.declared("ssh_authorized_key")
        if _may_be_in(each, user, path)
    }
    for key in _keys_in(Tables(context.system, _parse), user, path):
        if key.parameters["name"] not in managed:
            yield Resource(key.type, key.title, key.parameters | {"ensure": "absent"})


def _may_be_in(key: Resource, user: str, path: str) -> bool:
    owner, target = key.parameters.get("user"), key.parameters.get("target")
    if type(target) is str and target.startswith("/"):
        return os.path.realpath(target) == os.path.realpath(path)
    return owner == user or type(owner) is not str


def _keys_in(tables: Tables[Line], user: str | None, path: str) -> Iterator[Resource]:
    for name, fields in {line.name: line.fields for line in tables.read(path) if line.name}.items():
        parameters = {"ensure": "present", "name": name, **fields, "options": re.findall(_OPTION, fields["options"])}
        yield Resource(
            "ssh_authorized_key", f"{path}:{name}", parameters | {"target": path} | ({"user": user} if user else {})
        )


def _path(user: str | None, target: str | None) -> str | None:
    """None until the user exists."""
    with suppress(KeyError):
        return target or os.path.join(pwd.getpwnam(user or "").pw_dir, ".ssh/authorized_keys")
    return None


def _fields(resource: Resource) -> Fields:
    options = [one_line("an option", option) for option in resource.texts("options") if option != "absent"]
    for option in options:
        if not re.fullmatch(r'[\w-]+(=".*")?', option):
            raise ResourceError(f'each of the options must be a name or name="value", not {option!r}')
    fields = {"options": ",".join(options)}
    if kind := resource.text("type"):
        fields["type"] = SHORT_TYPES.get(kind, kind)
        if not re.fullmatch(_TYPE, fields["type"]):
            raise ResourceError(f"{kind!r} is not a type of SSH key, such as ssh-ed25519")
    if key := resource.text("key"):
        if re.search(r"\s", key):
            raise ResourceError("key must be the encoded key alone, without its type or comment")
        fields["key"] = key
    return fields


def _parse(text: str) -> Line:
    found = _LINE.fullmatch(text)
    if not found:
        return Line(text, None, {})
    options, kind, key, comment = found.groups("")
    name = comment.strip() or f"unnamed-{hashlib.sha256(os.fsencode(key)).hexdigest()[:12]}"
    return Line(text, name, {"type": kind, "key": key, "options": options})
