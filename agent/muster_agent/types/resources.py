"""`resources { purge => true }`: removes whatever of a type the catalog does not manage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Resource
from muster_agent.types.markers import Marker

_SYSTEM_USERS = frozenset({"root", "nobody", "bin", "noaccess", "daemon", "sys"})
_LAST_SYSTEM_UID = 499


class Purge(NamedTuple):
    type: str
    wanted: bool
    unless_system_user: str
    unless_uids: frozenset[str]


class Resources(Marker[Purge]):
    resolves_early = True

    def parse(self, resource: Resource) -> Purge:
        name = (resource.text("name") or resource.title).lower()
        limit = resource.text("unless_system_user") or "true"
        uids = resource.texts("unless_uid")
        if not (limit in ("true", "false") or limit.isdecimal()) or not all(uid.isdecimal() for uid in uids):
            raise ResourceError("unless_system_user must be true, false or a uid, and unless_uid must hold uids")
        if self.context.type_named(name) is None:
            raise ResourceError(f"no module on this node provides the type {name}")
        return Purge(name, resource.flag("purge"), limit, frozenset(uids))

    def generate(self, spec: Purge) -> Iterator[Resource]:
        kind = self.context.type_named(spec.type)
        if not spec.wanted or kind is None or spec.type in ("file", "exec"):
            return
        last_system_uid = self._last_system_uid(spec)
        for found in kind.instances():
            uid = found.text("uid") if spec.type == "user" else None
            if uid is not None:
                system = last_system_uid >= 0 and (found.title in _SYSTEM_USERS or int(uid) <= last_system_uid)
                if system or uid in spec.unless_uids:
                    continue
            if not self.context.find(spec.type, found.title):
                yield Resource(spec.type, found.title, found.parameters | {"ensure": "absent"}, found.sensitive)

    def _last_system_uid(self, spec: Purge) -> int:
        if spec.type != "user" or spec.unless_system_user == "false":
            return -1
        if spec.unless_system_user != "true":
            return int(spec.unless_system_user)
        first = re.search(r"^\s*UID_MIN\s+(\d+)", self.system.read_text("/etc/login.defs") or "", re.MULTILINE)
        return int(first[1]) - 1 if first else _LAST_SYSTEM_UID
