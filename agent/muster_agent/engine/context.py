"""What the types of one run share: the machine, the catalog's resources by name, the language and the log."""

import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from muster_agent.backups import RemoteBucket
from muster_agent.deferred.resolver import Resolver
from muster_agent.engine.secrets import RunSecrets
from muster_agent.engine.settings import RunSettings
from muster_agent.engine.step import Step, explain
from muster_agent.machine.deadline import TimelyBucket
from muster_agent.machine.sources import Fetch, Sources, check_url
from muster_agent.machine.system import System
from muster_agent.resource import Context, Name, Resource, ResourceType, Shared
from muster_agent.types.index import find_type
from muster_language import Value
from muster_model.mounts import MountReader, mounted_path
from muster_model.reference import Reference
from muster_model.report import Log, printable
from muster_model.sources import Listings

_LARGEST_HIDDEN = 2**16
"""Of a mount's file, whose lines are then looked for in all that the run says."""
_MOST_LOGS = 10_000
_LONGEST_LOG = 8000


def modules_in(modulepath: Iterable[str]) -> dict[str, str]:
    modules: dict[str, str] = {}
    for folder in filter(os.path.isdir, modulepath):
        for name in sorted(os.listdir(folder)):
            if name.isidentifier() and os.path.isdir(path := os.path.join(folder, name)):
                modules.setdefault(name, path)
    return modules


class RunContext:
    def __init__(
        self,
        settings: RunSettings,
        facts: Mapping[str, Any],
        system: System | None = None,
        *,
        sources: Listings | None = None,
        fetch: Fetch | None = None,
        bucket: RemoteBucket | None = None,
        mounts: MountReader | None = None,
        secrets: Iterable[str] = (),
        on_log: Callable[[Log], None] | None = None,
    ) -> None:
        self.settings = settings
        self.facts = facts
        self.system = system or System()
        self.vardir = os.path.abspath(settings.vardir)
        self.modules: Mapping[str, str] = modules_in(settings.modulepath)
        self.sources = Sources(self.modules, sources or {}, fetch, mounts, self.vardir, self.system)
        self.bucket: RemoteBucket | None = TimelyBucket(bucket, self.system) if bucket else None
        self.secrets = RunSecrets(secrets)
        self.system.secrets = self.secrets
        self.resolver = Resolver(settings, facts, self.secrets, self.log, self.system)
        self.noop = settings.noop
        self.loglevel = "notice"
        self.performed = 0
        self.speaker: str | None = None
        """The resource to which log lines belong."""
        self.logs: list[Log] = []
        self.named: dict[Name, Step] = {}
        self.by_type: dict[str, list[Resource]] = {}
        self._on_log = on_log
        self._shared: dict[object, Any] = {}
        self._types: dict[str, ResourceType[Any, Any] | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.speaker = None
        for each in (*filter(None, self._types.values()), *self._shared.values(), self.resolver):
            try:
                each.close()
            except Exception as error:
                self.log("warning", f"while ending the run: {explain(error)}")

    def safe(self, message: str) -> str:
        """A message as it may be stored and shown."""
        return printable(self.secrets.blank(message)[:_LONGEST_LOG])

    def log(self, level: str, message: str) -> None:
        log = Log(level=level, source=self.speaker and self.safe(self.speaker), message=self.safe(message))
        if self._on_log:
            self._on_log(log)
        if level != "debug" and len(self.logs) <= _MOST_LOGS:
            full = len(self.logs) == _MOST_LOGS
            self.logs.append(Log(level="warning", message="the rest of this run's log is left out") if full else log)

    def step_named(self, type_name: str, name: str) -> Step | None:
        if type_name == "class":
            name = name.lower().removeprefix("::")
        step = self.named.get((type_name, name))
        if step is None and (kind := self._types.get(type_name)):
            return self.named.get((type_name, kind.canonical(name)))
        return step

    def step_at(self, ref: str) -> Step | None:
        type_name, title = Reference.split(ref)
        return self.step_named(type_name.lower(), title)

    def find(self, type_name: str, name: str) -> Resource | None:
        step = self.step_named(type_name, name)
        return None if step is None else step.resource

    def declared(self, type_name: str) -> list[Resource]:
        return self.by_type.get(type_name, [])

    def amend(self, type_name: str, name: str, parameter: str, value: Value) -> None:
        if step := self.step_named(type_name, name):
            step.resource.parameters[parameter] = value
            if step.kind is not None and step.spec is not None and not step.deferred:
                step.spec = step.kind.parse(step.resource)

    def declared_types(self) -> list[str]:
        return list(self.by_type)

    def shared(self, maker: Callable[[Context], Shared]) -> Shared:
        if maker not in self._shared:
            self._shared[maker] = maker(self)
        found: Shared = self._shared[maker]
        return found

    def type_named(self, name: str) -> ResourceType[Any, Any] | None:
        if name not in self._types:
            self._types[name] = find_type(name, self)
        return self._types[name]

    def source(self, url: str) -> bytes | None:
        check_url(url)
        found = self.sources.find(url)
        if found is None or found.kind != "file":
            return None
        content = b"".join(found.chunks())
        if mounted_path(url) and len(content) <= _LARGEST_HIDDEN:
            self.secrets.add(content.decode(errors="replace"))
        return content

    def call(self, function: str, *arguments: Value) -> Value:
        return self.resolver.call(function, list(arguments))

    def resolve(self, value: Value) -> Value:
        return self.resolver.resolve(value)
