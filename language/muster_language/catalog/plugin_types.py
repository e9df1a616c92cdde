"""Finds the resource types that modules define in Python or as promise modules, without running them."""

from muster_language.catalog.schema import Schema
from muster_language.code.inputs import Inputs
from muster_language.code.layout import Layout


def plugin_schema(name: str, layout: Layout, inputs: Inputs) -> Schema | None:
    """Looks in the order that the agent does, in which both kinds come before a Ruby type."""
    if found := _first(f"lib/muster/types/{name}.py", layout, inputs):
        from muster_language.catalog.python_types import python_schema

        return python_schema(name, *found)
    if found := _first(f"lib/muster/promises/{name}.toml", layout, inputs):
        from muster_language.catalog.promise_types import promise_schema

        return promise_schema(name, *found)
    return None


def _first(file: str, layout: Layout, inputs: Inputs) -> tuple[str, bytes] | None:
    for module in layout.modules_with(file):
        path = f"{layout.module(module)}/{file}"
        return path, inputs.file(path) or b""
    return None
