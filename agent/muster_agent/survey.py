"""Lists what is on the machine, and writes it as Puppet code."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from muster_agent.errors import ResourceError
from muster_agent.resource import Context, Name, Resource
from muster_language import Value


def managed_names(catalog_file: Path | None, state_dir: Path) -> set[Name]:
    """The name of each resource in a catalog's JSON, or else in the catalog that the agent last got."""
    try:
        catalog = json.loads(catalog_file.read_bytes()) if catalog_file else _last_good(state_dir)
        named = (
            (each["type"].lower(), each.get("parameters", {}).get("name", each["title"]))
            for each in catalog["resources"]
        )
        return {(type_name, _plain_name(type_name, str(name))) for type_name, name in named}
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ResourceError(f"{catalog_file} is not a catalog, such as `muster compile` prints") from None


def _last_good(state_dir: Path) -> Any:
    from muster_agent.service.last_good import LastGood
    from muster_proto.wire.packing import unpack

    held = LastGood(state_dir / "catalog.json").load()
    if held is None:
        raise ResourceError(f"No agent has left a catalog in {state_dir}. Give --state-dir or --catalog.")
    return unpack(held.catalog.document)["catalog"]


def present(context: Context, type_name: str, name: str | None, managed: Collection[Name]) -> list[Resource]:
    kind = context.type_named(type_name)
    if kind is None:
        raise ResourceError(f"There is no resource type {type_name}. A module's type needs --modulepath.")
    if name is None:
        found = list(kind.instances())
    else:
        found = [kind.instance(name) or Resource(type_name, name, {"ensure": "absent"})]
    return [each for each in found if (type_name, _plain_name(type_name, each.title)) not in managed]


def _plain_name(type_name: str, name: str) -> str:
    return name.removesuffix(".service") if type_name == "service" else name


def shown(resource: Resource) -> dict[str, Any]:
    names = sorted(resource.parameters, key=lambda name: (name != "ensure", name))
    return {name: "[redacted]" if name in resource.sensitive else resource.parameters[name] for name in names}


def as_code(resource: Resource) -> str:
    parameters = shown(resource)
    width = max(map(len, parameters), default=0)
    lines = "".join(f"  {name:{width}} => {_literal(value)},\n" for name, value in parameters.items())
    return f"{resource.type} {{ {_literal(resource.title)}:\n{lines}}}\n"


def _literal(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_literal(key)} => {_literal(item)}' for key, item in value.items())}}}"
    if not isinstance(value, str):
        return "undef" if value is None else json.dumps(value)
    if value.isprintable():
        return "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    # Users choose some of this text, so no control character reaches the terminal.
    escaped = (f"\\{c}" if c in '"\\$' else c if c.isprintable() else f"\\u{{{ord(c):X}}}" for c in value)
    return f'"{"".join(escaped)}"'
