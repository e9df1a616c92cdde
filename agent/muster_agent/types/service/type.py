"""The service type."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.facts.providers import default_service_provider
from muster_agent.resource import Change, Context, Resource
from muster_agent.types.native import NativeType, names
from muster_agent.types.service.base import Base, ServiceSpec
from muster_agent.types.service.init import Debian, Init, Redhat
from muster_agent.types.service.systemd import Systemd

PROVIDERS: dict[str, type[Base]] = {"systemd": Systemd, "debian": Debian, "redhat": Redhat, "init": Init, "base": Base}


class ServiceState(NamedTuple):
    """Whether a service runs, and starts at boot. None is for what the resource doesn't manage."""

    ensure: str | None
    enable: str | None


class Service(NativeType[ServiceSpec, ServiceState]):
    """A daemon, and whether it starts at boot."""

    parameters = names("binary enable ensure hasrestart hasstatus path pattern provider restart start status stop")
    inert: ClassVar = dict.fromkeys(
        names("control flags logonaccount logonpassword manifest timeout"), "it is for other systems than Linux"
    )
    refreshable = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._default = default_service_provider(context.facts)

    def parse(self, resource: Resource) -> ServiceSpec:
        name = resource.text("name") or resource.title
        if not name or name.startswith("-") or not name.isprintable():
            raise ResourceError(f"{name!r} is not the name of a service")
        provider = resource.choice("provider", list(PROVIDERS), self._default)
        if provider not in PROVIDERS:
            raise ResourceError(f"muster has no service provider for {provider}")
        ensure = resource.choice("ensure", ("running", "stopped", "true", "false"), "")
        binary = resource.text("binary")
        commands = {action: resource.text(action) for action in ("start", "stop", "restart", "status")}
        return ServiceSpec(
            name=name,
            ensure={"true": "running", "false": "stopped"}.get(ensure, ensure),
            enable=resource.choice("enable", PROVIDERS[provider].enable_values or Systemd.enable_values, ""),
            provider=provider,
            commands={action: command for action, command in commands.items() if command},
            binary=binary,
            pattern=resource.text("pattern") or re.escape(binary or name),
            path=tuple(folder for path in resource.texts("path") for folder in path.split(":")),
            has_status=resource.flag("hasstatus", True),
            has_restart=resource.flag("hasrestart"),
        )

    def observe(self, spec: ServiceSpec) -> ServiceState:
        provider = self.provider(spec)
        ensure = ("running" if provider.running(spec) else "stopped") if spec.ensure else None
        return ServiceState(ensure, provider.enabled(spec) if spec.enable else None)

    def plan(self, spec: ServiceSpec, state: ServiceState) -> Iterator[Change]:
        provider = self.provider(spec)
        if state.ensure not in (None, spec.ensure):
            action = provider.start if spec.ensure == "running" else provider.stop
            yield Change("ensure", state.ensure, spec.ensure, partial(action, spec))
        if state.enable not in (None, spec.enable):
            yield Change("enable", state.enable, spec.enable, partial(provider.set_enabled, spec))

    def refresh(self, spec: ServiceSpec, changed: Sequence[Change]) -> None:
        # A service that has just started has read its new configuration already.
        provider = self.provider(spec)
        if not any(change.property == "ensure" for change in changed) and provider.running(spec):
            provider.restart(spec)

    def instances(self) -> Iterator[Resource]:
        return map(self.instance, PROVIDERS[self._default](self.system).names())

    def instance(self, name: str) -> Resource:
        state = self.observe(self.parse(Resource("service", name, {"ensure": "running", "enable": True})))
        parameters: dict[str, object] = {"ensure": state.ensure}
        if state.enable:
            parameters["enable"] = "mask" if state.enable == "mask" else state.enable == "true"
        return Resource("service", name, parameters)

    def provider(self, spec: ServiceSpec) -> Base:
        return PROVIDERS[spec.provider](self.system)
