"""What a catalog needs that muster's agent or gateway doesn't have."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final

from muster_agent.resource import Resource
from muster_agent.types.index import NATIVE
from muster_agent.types.providers import needs_ruby
from muster_language.code.layout import Layout
from muster_language.values import flatten
from muster_model.catalog import CatalogDocument, ResourceDocument

_OTHER_MOUNT: Final = re.compile(r"puppet://[^/]*/+(?!(?:modules|plugins|pluginfacts|locales)(?:/|$))([^/]+)")


def bridged_types(catalog: CatalogDocument, facts: Mapping[str, Any], layout: Layout) -> list[str]:
    """The types, and providers of native types, that the agent would run through Puppet's Ruby library."""
    bridged = set()
    for resource in catalog["resources"]:
        name, parameters = resource["type"].lower(), resource.get("parameters", {})
        if resource["kind"] != "compilable_type" or name == "stage":
            continue
        if name not in NATIVE:
            bridged.add(name)
        elif needs_ruby(Resource(name, resource["title"], parameters), facts):
            bridged.add(f"{name} ({parameters.get('provider', 'default provider')})")
    plugins = ("lib/muster/types/{}.py", "lib/muster/promises/{}.toml")
    return sorted(name for name in bridged if not any(layout.modules_with(each.format(name)) for each in plugins))


def obstacles(catalog: CatalogDocument) -> list[str]:
    return sorted(set(_obstacles(catalog["resources"])))


def _obstacles(resources: list[ResourceDocument]) -> Iterator[str]:
    parameters = [each.get("parameters", {}) for each in resources if each["kind"] == "compilable_type"]
    for given in parameters:
        for source in flatten([given.get("source")]):
            if isinstance(source, str) and (mount := _OTHER_MOUNT.match(source)):
                yield f"A source is in the mount {mount[1]!r} of fileserver.conf, and muster serves only modules"
