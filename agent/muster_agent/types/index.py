"""Finds a type by its name: a native one, else a module's Python type, a promise module, or its Ruby code."""

from collections.abc import Callable
from importlib import import_module
from types import MappingProxyType
from typing import Any

from muster_agent.resource import Context, Resource, ResourceType
from muster_agent.types.providers import needs_ruby

NATIVE = MappingProxyType(
    {
        "anchor": "markers:Anchor",
        "concat_file": "concat:ConcatFile",
        "concat_fragment": "concat:ConcatFragment",
        "cron": "tables.cron:Cron",
        "exec": "exec:Exec",
        "file": "file.type:File",
        "file_line": "file_line:FileLine",
        "filebucket": "markers:Filebucket",
        "group": "accounts.group:Group",
        "host": "tables.host:Host",
        "ini_setting": "ini_setting:IniSetting",
        "mount": "tables.mount:Mount",
        "notify": "notify:Notify",
        "package": "package.type:Package",
        "resources": "resources:Resources",
        "schedule": "schedule:Schedule",
        "service": "service.type:Service",
        "ssh_authorized_key": "tables.ssh_authorized_key:SshAuthorizedKey",
        "tidy": "tidy:Tidy",
        "user": "accounts.user:User",
    }
)
"""Each as `module:Class` below this package. A run imports only those that its catalog uses."""

_FINDERS = (
    "muster_agent.types.python:find_python_type",
    "muster_agent.promises.type:find_promise_type",
    "muster_agent.bridge.type:find_ruby_type",
)
"""Each is a function of a name and the context, which gives a type or None."""


_IN_RUBY = " in Ruby"


def implementation(resource: Resource, context: Context) -> str:
    """The name under which to find what serves a resource: its type, unless it asks for a module's own provider."""
    return resource.type + _IN_RUBY if needs_ruby(resource, context.facts) else resource.type


def find_type(name: str, context: Context) -> ResourceType[Any, Any] | None:
    if name in NATIVE:
        return _load(f"{__package__}.{NATIVE[name]}")(context)
    if name.endswith(_IN_RUBY):
        return _load("muster_agent.bridge.type:RubyType")(context, name.removesuffix(_IN_RUBY))
    for finder in _FINDERS:
        if (found := _load(finder)(name, context)) is not None:
            return found
    return None


def _load(place: str) -> Callable[..., ResourceType[Any, Any] | None]:
    module, _, attribute = place.partition(":")
    maker: Callable[..., ResourceType[Any, Any] | None] = getattr(import_module(module), attribute)
    return maker
