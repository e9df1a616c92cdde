"""The package type."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.facts.providers import default_package_provider
from muster_agent.resource import Change, Context, Name, Resource, ResourceType
from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_language.values import flatten

PROVIDERS = {
    "apt": "debian",
    "dpkg": "debian",
    "dnf": "redhat",
    "yum": "redhat",
    "rpm": "redhat",
    "pip": "pip",
    "pip3": "pip",
    "gem": "gem",
}
"""The module of each. Its class has the provider's name."""


class PackageState(NamedTuple):
    installed: Installed
    latest: str | None


class Package(ResourceType[PackageSpec, PackageState]):
    refreshable = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._default = default_package_provider(context.facts)
        self._providers: dict[tuple[str, str | None], Provider] = {}

    def parse(self, resource: Resource) -> PackageSpec:
        name = resource.text("name") or resource.title
        ensure = tuple(resource.texts("ensure")) or ("present",)
        if not name or name.startswith("-") or not name.isprintable():
            raise ResourceError(f"{name!r} is not the name of a package")
        if not all(ensure):
            raise ResourceError("ensure must not be empty")
        mark = resource.choice("mark", ("hold", "none"), "")
        if mark == "hold" and ensure[0] in ("absent", "purged"):
            raise ResourceError(f"a package cannot be both held and {ensure[0]}")
        return PackageSpec(
            name=name,
            ensure=ensure,
            provider=resource.text("provider"),
            command=resource.text("command"),
            source=resource.text("source"),
            responsefile=resource.text("responsefile"),
            install_options=_options(resource, "install_options"),
            uninstall_options=_options(resource, "uninstall_options"),
            keep_configuration=resource.choice("configfiles", ("keep", "replace"), "keep") == "keep",
            mark=mark,
            allow_virtual=resource.flag("allow_virtual") if "allow_virtual" in resource.parameters else None,
            install_only=resource.flag("install_only"),
            reinstall_on_refresh=resource.flag("reinstall_on_refresh"),
        )

    def identity(self, resource: Resource, spec: PackageSpec) -> Hashable:
        ordinary = spec.provider in (None, self._default) and not spec.command
        return spec.name if ordinary else (spec.name, spec.provider, spec.command)

    def relations(self, spec: PackageSpec) -> Iterator[tuple[str, Name]]:
        for path in (spec.responsefile, spec.source):
            if path and path.startswith("/"):
                yield "require", ("file", path)

    def ready(self, spec: PackageSpec) -> bool:
        """Another package may yet bring pip or gem."""
        return spec.provider not in ("pip", "pip3", "gem") or bool(self.system.which(spec.command or spec.provider))

    def observe(self, spec: PackageSpec) -> PackageState:
        provider = self._provider(spec.provider, spec.command)
        installed = provider.query(spec)
        return PackageState(
            installed, provider.latest(spec) if installed.versions and "latest" in spec.ensure else None
        )

    def plan(self, spec: PackageSpec, state: PackageState) -> Iterator[Change]:
        provider = self._provider(spec.provider, spec.command)
        installed = state.installed
        if not any(self._in_step(provider, wanted, state) for wanted in spec.ensure):
            previous = ", ".join(installed.versions) or "absent"
            alone = spec.ensure[0] in ("absent", "purged") or spec.source or spec.responsefile or installed.held
            shared = (spec.install_options, spec.keep_configuration, spec.ensure[0] == "latest")
            perform = partial(self._ensure, provider, spec, installed)
            batch = None if alone else (provider, shared)
            yield Change("ensure", previous, state.latest or spec.ensure[0], perform, batch=batch, item=spec)
        if spec.mark and provider.holds and installed.held != (spec.mark == "hold"):
            previous = "hold" if installed.held else "none"
            yield Change("mark", previous, spec.mark, partial(provider.hold, spec, spec.mark == "hold"))

    def _in_step(self, provider: Provider, wanted: str, state: PackageState) -> bool:
        versions = state.installed.versions
        if wanted in ("present", "installed"):
            return bool(versions)
        if wanted in ("absent", "purged"):
            return not versions and not (wanted == "purged" and state.installed.remains)
        if wanted == "latest":
            return any(state.latest is None or provider.compare(each, state.latest) == 0 for each in versions)
        return any(provider.satisfies(version, wanted) for version in versions)

    def _ensure(self, provider: Provider, spec: PackageSpec, installed: Installed) -> None:
        if installed.held:
            provider.hold(spec, False)
        if spec.ensure[0] in ("absent", "purged"):
            provider.remove(spec, purge=spec.ensure[0] == "purged")
            return
        try:
            provider.install([spec])
        finally:
            if installed.held and spec.mark != "none":
                provider.hold(spec, True)

    def perform_together(self, changes: Sequence[Change]) -> None:
        specs: list[PackageSpec] = [change.item for change in changes]
        self._provider(specs[0].provider, specs[0].command).install(specs)

    def refresh(self, spec: PackageSpec, changed: Sequence[Change]) -> None:
        if spec.reinstall_on_refresh and spec.ensure[0] not in ("absent", "purged") and not changed:
            self._provider(spec.provider, spec.command).install([spec], again=True)

    def instances(self) -> Iterator[Resource]:
        for name, installed in sorted(self._provider(None, None).packages.get().items()):
            if versions := installed.versions:
                held = {"mark": "hold"} if installed.held else {}
                yield Resource("package", name, {"ensure": list(versions) if versions[1:] else versions[0], **held})

    def _provider(self, name: str | None, command: str | None) -> Provider:
        name = name or self._default
        if name is None or name not in PROVIDERS:
            raise ResourceError(f"muster has no package provider for this system; it has {', '.join(PROVIDERS)}")
        if (name, command) not in self._providers:
            maker = getattr(import_module(f"{__package__}.{PROVIDERS[name]}"), name.capitalize())
            self._providers[name, command] = maker(self.context, command)
        return self._providers[name, command]


def _options(resource: Resource, name: str) -> tuple[str, ...]:
    """Each is a string, or a hash whose entries become `key=value`."""
    options: list[str] = []
    for option in flatten([resource.parameters.get(name, [])]):
        if type(option) is dict:
            options += [f"{key}={value}" for key, value in option.items()]
        elif option is not None:
            options.append(str(option))
    return tuple(options)
