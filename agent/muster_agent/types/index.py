"""Finds a type by its name: a native one, else a module's Python type, a promise module, or its Ruby code."""

from collections.abc import Callable
from importlib import import_module
from types import MappingProxyType
from typing import Any

from muster_agent.resource import Context, Resource, ResourceType
from muster_agent.types.native import NativeType
from muster_agent.types.providers import needs_ruby
from muster_agent.types.releases import UnknownRelease, release_defining

NATIVE = MappingProxyType(
    {
        "anchor": "markers:Anchor",
        "concat_file": "concat.type:ConcatFile",
        "concat_fragment": "concat.type:ConcatFragment",
        "cron": "tables.cron:Cron",
        "exec": "exec:Exec",
        "file": "file.type:File",
        "file_line": "text.file_line:FileLine",
        "filebucket": "markers:Filebucket",
        "group": "accounts.group:Group",
        "host": "tables.host:Host",
        "ini_setting": "text.ini_setting:IniSetting",
        "mount": "tables.mount:Mount",
        "notify": "notify:Notify",
        "package": "package.type:Package",
        "resources": "resources:Resources",
        "schedule": "schedule:Schedule",
        "service": "service.type:Service",
        "ssh_authorized_key": "tables.ssh_authorized_key:SshAuthorizedKey",
        "sshkey": "tables.sshkey:Sshkey",
        "tidy": "tidy:Tidy",
        "user": "accounts.user:User",
        "yumrepo": "tables.yumrepo:Yumrepo",
    }
)
"""Each as `module:Class` below this package. A run imports only those that its catalog uses."""

_FINDERS = (
    "muster_agent.types.python:find_python_type",
    "muster_agent.promises.type:find_promise_type",
    "muster_agent.bridge.type:find_ruby_type",
)
"""Each is a function of a name and the context, which gives a type or None."""

_RUBY_TYPE = "muster_agent.bridge.type:RubyType"
_IN_RUBY = " in Ruby"


def implementation(resource: Resource, context: Context) -> str:
    """The name under which to find what serves a resource: its type, unless it asks for a module's own provider."""
    return resource.type + _IN_RUBY if needs_ruby(resource, context.facts) else resource.type


def find_type(name: str, context: Context) -> ResourceType[Any, Any] | None:
    if name in NATIVE:
        return _native_type(name, context)
    if name.endswith(_IN_RUBY):
        return _load(_RUBY_TYPE)(context, name.removesuffix(_IN_RUBY))
    for finder in _FINDERS:
        if (found := _load(finder)(name, context)) is not None:
            return found
    return None


def _native_type(name: str, context: Context) -> ResourceType[Any, Any] | None:
    release = release_defining(name, context.modules)
    if isinstance(release, UnknownRelease):
        why = f"the {name} type of {release.folder} is not from a release that muster knows (digest {release.digest})"
        context.log("info", f"{why}, so its own Ruby code runs")
        return _load(_RUBY_TYPE)(context, name, why)
    kind = _load(f"{__package__}.{NATIVE[name]}")(context)
    assert isinstance(kind, NativeType)
    kind.release = release
    return kind


def _load(place: str) -> Callable[..., ResourceType[Any, Any] | None]:
    module, _, attribute = place.partition(":")
    maker: Callable[..., ResourceType[Any, Any] | None] = getattr(import_module(module), attribute)
    return maker
