"""`resources { purge => true }`: removes whatever of a type the catalog does not manage."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Resource
from muster_agent.types.markers import Marker
from muster_agent.types.native import NativeType

_SYSTEM_USERS = frozenset({"root", "nobody", "bin", "noaccess", "daemon", "sys"})
_LAST_SYSTEM_UID = 499
_NEVER_PURGED = ("concat_file", "file", "service")


class Purge(NamedTuple):
    """A resources resource's parameters."""

    type: str
    wanted: bool
    unless_system_user: str
    unless_uids: frozenset[int]


class Resources(Marker[Purge]):
    """Generates a resource with `ensure => absent` for each that is on the machine and not in the catalog."""

    parameters = ("purge", "unless_system_user", "unless_uid")
    resolves_early = True

    def parse(self, resource: Resource) -> Purge:
        name = (resource.text("name") or resource.title).lower()
        limit = resource.text("unless_system_user") or "true"
        uids = resource.texts("unless_uid")
        if not (limit in ("true", "false") or limit.isdecimal()) or not all(uid.isdecimal() for uid in uids):
            raise ResourceError("unless_system_user must be true, false or a uid, and unless_uid must hold uids")
        kind = self.context.type_named(name)
        if kind is None:
            raise ResourceError(f"no module on this node provides the type {name}")
        if resource.flag("purge") and isinstance(kind, NativeType) and "ensure" not in kind.parameters:
            raise ResourceError(f"{name} has no ensure, so it cannot be purged")
        return Purge(name, resource.flag("purge"), limit, frozenset(map(int, uids)))

    def generate(self, spec: Purge) -> Iterator[Resource]:
        kind = self.context.type_named(spec.type)
        if not spec.wanted or kind is None:
            return
        if spec.type in _NEVER_PURGED:
            self.context.log("warning", f"no {spec.type} is purged this way")
            return
        last_system_uid = self._last_system_uid(spec)
        for found in kind.purgeable():
            if self.context.find(spec.type, found.title) or _is_spared_user(spec, found, last_system_uid):
                continue
            removal = Resource(spec.type, found.title, found.parameters | {"ensure": "absent"}, found.sensitive)
            if isinstance(kind, NativeType):
                try:
                    kind.parse(removal)
                except ResourceError as error:
                    # Raised here, it fails the purge, as in Puppet. Later it would stop the whole run.
                    raise ResourceError(f"nothing is purged, because of {removal.ref}: {error}") from None
            yield removal

    def _last_system_uid(self, spec: Purge) -> int | None:
        if spec.type != "user" or spec.unless_system_user == "false":
            return None
        if spec.unless_system_user != "true":
            return int(spec.unless_system_user)
        first = re.search(r"^\s*UID_MIN\s+(\d+)", self.system.read_text("/etc/login.defs") or "", re.MULTILINE)
        return int(first[1]) - 1 if first else _LAST_SYSTEM_UID


def _is_spared_user(spec: Purge, found: Resource, last_system_uid: int | None) -> bool:
    uid = found.text("uid") if spec.type == "user" else None
    if uid is None:
        return False
    is_system = last_system_uid is not None and (found.title in _SYSTEM_USERS or int(uid) <= last_system_uid)
    return is_system or int(uid) in spec.unless_uids
