"""Finds a type by its name: a native one, else a module's Python type, a promise module, or its Ruby code."""

from importlib import import_module
from types import MappingProxyType
from typing import Any

from muster_agent.resource import Context, ResourceType

NATIVE = MappingProxyType(
    {
        "anchor": "markers:Anchor",
        "concat_file": "concat:ConcatFile",
        "concat_fragment": "concat:ConcatFragment",
        "exec": "exec:Exec",
        "file": "file.type:File",
        "file_line": "file_line:FileLine",
        "filebucket": "markers:Filebucket",
        "ini_setting": "ini_setting:IniSetting",
        "notify": "notify:Notify",
        "resources": "resources:Resources",
        "schedule": "schedule:Schedule",
        "tidy": "tidy:Tidy",
    }
)
"""Each as `module:Class` below this package. A run imports only those that its catalog uses."""

_FINDERS = ("muster_agent.types.python:find_python_type",)
"""Each is a function of a name and the context, which gives a type or None."""


def find_type(name: str, context: Context) -> ResourceType[Any, Any] | None:
    found: ResourceType[Any, Any] | None
    if name in NATIVE:
        found = _load(f"{__package__}.{NATIVE[name]}")(context)
        return found
    for finder in _FINDERS:
        if (found := _load(finder)(name, context)) is not None:
            return found
    return None


def _load(place: str) -> Any:
    module, _, attribute = place.partition(":")
    return getattr(import_module(module), attribute)
