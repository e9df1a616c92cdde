"""The host type: an entry of /etc/hosts."""

import ipaddress
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Change, Context, Resource, ResourceType
from muster_agent.types.tables.entry import Fields, Tables, entry_changes, is_wanted, one_line, target_path

HOSTS = "/etc/hosts"


class HostSpec(NamedTuple):
    name: str
    target: str
    fields: Fields | None


class Line(NamedTuple):
    text: str
    name: str | None
    fields: Fields


class Host(ResourceType[HostSpec, Line | None]):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._tables = Tables(self.system, _parse)

    def parse(self, resource: Resource) -> HostSpec:
        name = resource.text("name") or resource.title
        target = target_path(resource) or HOSTS
        if not is_wanted(resource):
            return HostSpec(name, target, None)
        aliases = resource.texts("host_aliases")
        for each in (name, *aliases):
            if not re.fullmatch(r"[^\s#]+", each):
                raise ResourceError(f"{each!r} is not a host name")
        fields = {
            key: one_line(key, value).strip() for key in ("ip", "comment") if (value := resource.text(key)) is not None
        }
        if "host_aliases" in resource.parameters:
            fields["host_aliases"] = " ".join(aliases)
        try:
            ipaddress.ip_address(fields.get("ip", "::"))
        except ValueError:
            raise ResourceError(f"ip must be an IPv4 or IPv6 address, not {fields['ip']!r}") from None
        return HostSpec(name, target, fields)

    def observe(self, spec: HostSpec) -> Line | None:
        """A name often has a line for each IP version, so the nearest to the wanted address is the one to change."""
        wanted = (spec.fields or {}).get("ip", "")
        lines = [line for line in self._tables.read(spec.target) if line.name == spec.name]
        return max(
            lines,
            key=lambda line: (line.fields["ip"] == wanted, (":" in line.fields["ip"]) == (":" in wanted)),
            default=None,
        )

    def plan(self, spec: HostSpec, state: Line | None) -> Iterator[Change]:
        return entry_changes(state.fields if state else None, spec.fields, partial(self._save, spec, state))

    def watched(self, spec: HostSpec) -> list[str]:
        return [spec.target]

    def instances(self) -> Iterator[Resource]:
        declared = (each.parameters.get("target") for each in self.context.declared("host"))
        for target in dict.fromkeys([HOSTS, *(each for each in declared if type(each) is str)]):
            for name, fields in {line.name: line.fields for line in self._tables.read(target) if line.name}.items():
                values = {**fields, "host_aliases": fields["host_aliases"].split(), "target": target}
                yield Resource("host", name, {"ensure": "present", **{key: v for key, v in values.items() if v}})

    def _save(self, spec: HostSpec, state: Line | None) -> None:
        lines = self._tables.read(spec.target)
        if spec.fields is None:
            lines = [line for line in lines if line.name != spec.name]
        elif state is not None and state in lines:
            lines[lines.index(state)] = _line(spec.name, state.fields | spec.fields)
        elif "ip" in spec.fields:
            lines.append(_line(spec.name, spec.fields))
        else:
            raise ResourceError("a new host needs an ip")
        self._tables.write(spec.target, [line.text for line in lines])


def _parse(text: str) -> Line:
    entry, _, comment = text.partition("#")
    words = entry.split()
    if len(words) < 2:
        return Line(text, None, {})
    return _line(words[1], {"ip": words[0], "host_aliases": " ".join(words[2:]), "comment": comment.strip()})


def _line(name: str, fields: Fields) -> Line:
    comment = fields.get("comment")
    columns = (fields["ip"], name, fields.get("host_aliases"), comment and f"# {comment}")
    return Line("\t".join(filter(None, columns)), name, fields)
