"""Configuration management for large fleets.

The names here are muster's public Python API. Each is loaded when first used, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from muster.api.catalog import Catalog, Resource
    from muster.api.compiler import Compiler, FactsProvider, compile_repo, compile_string
    from muster_agent.errors import ResourceError
    from muster_agent.resource import Change, ResourceType
    from muster_language import Caller, Deferred, LookupContext, PuppetError, Sensitive, function

__all__ = [
    "Caller",
    "Catalog",
    "Change",
    "Compiler",
    "Deferred",
    "FactsProvider",
    "LookupContext",
    "PuppetError",
    "Resource",
    "ResourceError",
    "ResourceType",
    "Sensitive",
    "compile_repo",
    "compile_string",
    "function",
]

_HOMES = {
    "muster.api.catalog": ("Catalog", "Resource"),
    "muster.api.compiler": ("Compiler", "FactsProvider", "compile_repo", "compile_string"),
    "muster_agent.errors": ("ResourceError",),
    "muster_agent.resource": ("Change", "ResourceType"),
    "muster_language": ("Caller", "Deferred", "LookupContext", "PuppetError", "Sensitive", "function"),
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(home), name)
        raise AttributeError(f"module 'muster' has no attribute '{name}'")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
