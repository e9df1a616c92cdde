"""Tells which of a catalog's types the agent has no code of its own for."""

from collections.abc import Mapping
from typing import Any

from muster_agent.resource import Resource
from muster_agent.types.index import NATIVE
from muster_agent.types.providers import needs_ruby
from muster_language import Layout
from muster_model.catalog import CatalogDocument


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
