"""The sshkey type: a host's key in a known_hosts file."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Resource
from muster_agent.types.native import NativeType
from muster_agent.types.tables.entry import (
    Wanted,
    ensure_of,
    entry_changes,
    require_fields,
    target_path,
    updated,
    wanted_fields,
)
from muster_agent.types.tables.key_types import HOST_KEY_TYPES, key_type
from muster_agent.types.tables.table_file import Row, TableFiles

KNOWN_HOSTS = "/etc/ssh/ssh_known_hosts"
_PROPERTIES = ("key", "host_aliases", "target")


class SshkeySpec(NamedTuple):
    """An sshkey resource's parameters."""

    host: str
    type: str
    ensure: str
    target: str
    fields: Wanted

    @property
    def name(self) -> str:
        """A host has one key of each type."""
        return f"{self.host}@{self.type}"


class Sshkey(NativeType[SshkeySpec, list[Row]]):
    """The key by which this machine knows an SSH server."""

    parameters = ("ensure", "provider", "type", *_PROPERTIES)

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._files = TableFiles(self.system, _parse, new_mode=0o644)

    def parse(self, resource: Resource) -> SshkeySpec:
        titled_host, _, titled_type = resource.title.partition("@")
        host = resource.text("name") or titled_host
        kind = resource.text("type") or titled_type
        aliases = resource.texts("host_aliases")
        if re.search(r"[\s,]", "".join([host, *aliases])):
            raise ResourceError("a host's name must be one word with no comma; give others as a list in host_aliases")
        fields = wanted_fields(resource, ("key",))
        if self.release >= (2, 5, 1) and any(key != key.strip() for key in fields.get("key", ())):
            raise ResourceError("key must not start or end with a space or a line break")
        if "key" in fields:
            fields["key"] = [key.strip() for key in fields["key"]]
        if "host_aliases" in resource.parameters:
            fields["host_aliases"] = [",".join(aliases)]
        return SshkeySpec(
            host=host,
            type=kind and key_type(kind, HOST_KEY_TYPES),
            ensure=ensure_of(resource, _PROPERTIES),
            target=target_path(resource) or KNOWN_HOSTS,
            fields=fields,
        )

    def identity(self, resource: Resource, spec: SshkeySpec) -> str:
        return spec.name

    def observe(self, spec: SshkeySpec) -> list[Row]:
        return self._files.named(spec.target, spec.name)

    def plan(self, spec: SshkeySpec, state: list[Row]) -> Iterator[Change]:
        present = state[-1].fields if state else None
        return entry_changes(spec.ensure, present, spec.fields, partial(self._save, spec, state))

    def watched(self, spec: SshkeySpec) -> list[str]:
        return [spec.target]

    def instances(self) -> Iterator[Resource]:
        for name, row in {row.name: row for row in self._files.rows(KNOWN_HOSTS) if row.name}.items():
            parameters: dict[str, object] = {"ensure": "present", "key": row.fields["key"], "target": KNOWN_HOSTS}
            if aliases := row.fields["host_aliases"]:
                parameters["host_aliases"] = aliases.split(",")
            yield Resource("sshkey", name, parameters)

    def purgeable(self) -> list[Resource]:
        return [Resource("sshkey", each.title, {}) for each in self.instances()]

    def _save(self, spec: SshkeySpec, rows: list[Row]) -> None:
        if spec.ensure == "absent":
            self._files.remove(spec.target, rows)
            return
        old = rows[-1] if rows else None
        fields = updated(old.fields if old else {"host_aliases": ""}, spec.fields)
        require_fields(fields | {"type": spec.type}, "type", "key")
        hosts = ",".join(filter(None, (spec.host, fields["host_aliases"])))
        self._files.put(spec.target, old, Row(f"{hosts} {spec.type} {fields['key']}", spec.name, fields))


def _parse(text: str) -> Row:
    words = text.split()
    # Puppet takes no indented line for an entry, and a marker such as `@revoked` makes a line mean something else.
    if len(words) < 3 or text.startswith(("#", "@", " ", "\t")):
        return Row(text)
    host, _, aliases = words[0].partition(",")
    return Row(" ".join(words), f"{host}@{words[1]}", {"key": " ".join(words[2:]), "host_aliases": aliases})
