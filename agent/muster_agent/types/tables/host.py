"""The host type: an entry of /etc/hosts."""

import ipaddress
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Resource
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
from muster_agent.types.tables.table_file import Row, TableFiles

HOSTS = "/etc/hosts"
_PROPERTIES = ("ip", "host_aliases", "comment", "target")
_LABEL = re.compile(r"\w+|\w[\w-]+\w", re.ASCII)
_IPV4 = re.compile(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)
_ENTRY = re.compile(r"([0-9a-fA-F:][^\s#]+)\s+([^\s#+][^\s#]*)([^#]*)#?(.*)")
_SEEN_BY_PUPPET = re.compile(r"[0-9a-f:]\S+\s+\S\S")


class HostSpec(NamedTuple):
    """A host resource's parameters."""

    name: str
    ensure: str
    target: str
    fields: Wanted


class Host(NativeType[HostSpec, Row | None]):
    """An address and its names, in a hosts file."""

    parameters = ("ensure", "provider", *_PROPERTIES)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._files = TableFiles(self.system, _parse, new_mode=0o600)

    def parse(self, resource: Resource) -> HostSpec:
        name = resource.text("name") or resource.title
        if not all(map(_LABEL.fullmatch, name.rstrip(".").split("."))):
            raise ResourceError(f"{name!r} is not a host name")
        fields = wanted_fields(resource, ("ip", "comment"))
        for address in fields.get("ip", ()):
            if not _is_address(address):
                raise ResourceError(f"ip must be an IPv4 or IPv6 address, not {address!r}")
        if "comment" in fields:
            if re.search(r"[\r\n]", "".join(fields["comment"])):
                raise ResourceError("comment must not hold a line break")
            fields["comment"] = [comment.strip() for comment in fields["comment"]]
        if "host_aliases" in resource.parameters:
            aliases = resource.texts("host_aliases")
            if not all(re.fullmatch(r"\S+", alias) for alias in aliases):
                raise ResourceError("each of host_aliases must be one word")
            fields["host_aliases"] = [" ".join(aliases)]
        return HostSpec(name, ensure_of(resource, _PROPERTIES), target_path(resource) or HOSTS, fields)

    def observe(self, spec: HostSpec) -> Row | None:
        """The last line with the name. A name often has one for each IP version, so the wanted version comes first."""
        rows = self._files.named(spec.target, spec.name)
        versions = {":" in address for address in spec.fields.get("ip", ())}
        rows = [row for row in rows if (":" in row.fields["ip"]) in versions] or rows
        return rows[-1] if rows else None

    def plan(self, spec: HostSpec, state: Row | None) -> Iterator[Change]:
        present = state.fields if state else None
        return entry_changes(spec.ensure, present, spec.fields, partial(self._save, spec, state))

    def watched(self, spec: HostSpec) -> list[str]:
        return [spec.target]

    def instances(self) -> Iterator[Resource]:
        for name, row in {row.name: row for row in self._files.rows(HOSTS) if row.name}.items():
            values = {**row.fields, "host_aliases": row.fields["host_aliases"].split(), "target": HOSTS}
            yield Resource("host", name, {"ensure": "present"} | {key: each for key, each in values.items() if each})

    def purgeable(self) -> list[Resource]:
        found = {row.name: None for row in self._files.rows(HOSTS) if _SEEN_BY_PUPPET.match(row.text)}
        return [Resource("host", name, {}) for name in found if name]

    def _save(self, spec: HostSpec, old: Row | None) -> None:
        if spec.ensure == "absent":
            self._files.remove(spec.target, self._files.named(spec.target, spec.name))
            return
        fields = updated(old.fields if old else {"host_aliases": "", "comment": ""}, spec.fields)
        require_fields(fields, "ip")
        self._files.put(spec.target, old, _row(spec.name, fields))


def _is_address(text: str) -> bool:
    # Unlike Python, Puppet takes an IPv4 address with leading zeros.
    if found := _IPV4.fullmatch(text):
        return all(int(part) <= 255 for part in found.groups())
    try:
        ipaddress.IPv6Address(text.strip(" \t"))
    except ValueError:
        return False
    return True


def _parse(text: str) -> Row:
    found = _ENTRY.fullmatch(text)
    if not found:
        return Row(text)
    address, name, aliases, comment = found.groups()
    return _row(name, {"ip": address, "host_aliases": " ".join(aliases.split()), "comment": comment.strip()})


def _row(name: str, fields: Fields) -> Row:
    comment = fields["comment"] and f"# {fields['comment']}"
    return Row("\t".join(filter(None, (fields["ip"], name, fields["host_aliases"], comment))), name, fields)
