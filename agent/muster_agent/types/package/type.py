"""The package type."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import partial
from importlib import import_module
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.facts.providers import default_package_provider
from muster_agent.resource import Change, Context, Name, Resource
from muster_agent.types.native import NativeType, names, strict_flag
from muster_agent.types.package.provider import ANY_VERSION, REMOVED, Installed, PackageSpec, Provider
from muster_language import flatten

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
_FOR_SOME_PROVIDERS = names(
    "allow_virtual allowcdrom command configfiles install_only install_options mark responsefile uninstall_options"
)


class PackageState(NamedTuple):
    """What is installed, and what an upgrade would bring."""

    installed: Installed
    latest: str | None


class Package(NativeType[PackageSpec, PackageState]):
    """A package of the system, or of a language."""

    parameters = ("ensure", "environment", "provider", "source", *_FOR_SOME_PROVIDERS)
    inert: ClassVar = {
        **dict.fromkeys(names("category description instance platform root status vendor"), "it can only be read"),
        **dict.fromkeys(
            names("adminfile enable_only flavor package_settings reinstall_on_refresh"), "it is for other providers"
        ),
    }
    refreshable = True

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._default = default_package_provider(context.facts)
        self._providers: dict[tuple[str | None, str | None], Provider] = {}

    def inert_for(self, resource: Resource) -> Mapping[str, str]:
        provider = self._provider_class(resource)
        untaken = [name for name in _FOR_SOME_PROVIDERS if provider and name not in provider.parameters]
        return self.inert | dict.fromkeys(untaken, "it is for other providers")

    def parse(self, resource: Resource) -> PackageSpec:
        inert = self.inert_for(resource)
        given = {name: value for name, value in resource.parameters.items() if name not in inert}
        resource = Resource(resource.type, resource.title, given)
        ensure = tuple(resource.texts("ensure")) or ("present",)
        for wanted in ensure:
            _check_ensure(wanted, self._provider_class(resource))
        # Puppet looks no further than the first version in a list.
        last = next((place for place, each in enumerate(ensure) if _is_version(each)), len(ensure))
        ensure = ensure[: last + 1]
        mark = resource.choice("mark", ("hold", "none"), "")
        if mark and ensure[0] in REMOVED:
            raise ResourceError(f"a package cannot both have a mark and be {ensure[0]}")
        return PackageSpec(
            name=resource.text("name") or resource.title,
            ensure=ensure,
            provider=resource.text("provider") or self._default,
            command=resource.text("command"),
            source=resource.text("source"),
            responsefile=resource.text("responsefile"),
            install_options=_options(resource, "install_options"),
            uninstall_options=_options(resource, "uninstall_options"),
            environment=_environment(resource),
            keep_configuration=resource.choice("configfiles", ("keep", "replace"), "keep") == "keep",
            mark=mark,
            allow_cdrom=strict_flag(resource, "allowcdrom"),
            allow_virtual=resource.flag("allow_virtual") if "allow_virtual" in given else None,
            install_only=resource.flag("install_only"),
        )

    def identity(self, resource: Resource, spec: PackageSpec) -> Hashable:
        ordinary = spec.provider == self._default and not spec.command
        return spec.name if ordinary else (spec.name, spec.provider, spec.command)

    def relations(self, spec: PackageSpec) -> Iterator[tuple[str, Name]]:
        for path in (spec.responsefile, spec.source):
            if path and path.startswith("/"):
                yield "require", ("file", path)

    def ready(self, spec: PackageSpec) -> bool:
        """Another package may yet bring pip or gem."""
        return spec.provider not in ("pip", "pip3", "gem") or bool(self.system.which(spec.command or spec.provider))

    def observe(self, spec: PackageSpec) -> PackageState:
        if not spec.name or spec.name.startswith("-") or not spec.name.isprintable():
            raise ResourceError(f"{spec.name!r} is not the name of a package")
        provider = self._provider(spec.provider, spec.command)
        installed = provider.query(spec)
        may_upgrade = installed.versions and "latest" in spec.ensure
        return PackageState(installed, provider.latest(spec) if may_upgrade else None)

    def plan(self, spec: PackageSpec, state: PackageState) -> Iterator[Change]:
        provider = self._provider(spec.provider, spec.command)
        installed = state.installed
        if any(_in_step(provider, wanted, state) for wanted in spec.ensure):
            if spec.mark and installed.versions and installed.held != (spec.mark == "hold"):
                yield Change("mark", "hold" if installed.held else "none", spec.mark, partial(provider.mark, spec))
            return
        previous = ", ".join(installed.versions) or "absent"
        if spec.ensure[0] in REMOVED:
            yield Change("ensure", previous, spec.ensure[0], partial(provider.remove, spec, spec.ensure[0] == "purged"))
        else:
            install = partial(provider.install, [spec])
            yield Change("ensure", previous, state.latest or spec.ensure[0], install, batch=_batch(spec), item=spec)

    def perform_together(self, changes: Sequence[Change]) -> None:
        specs: list[PackageSpec] = [change.item for change in changes]
        self._provider(specs[0].provider, specs[0].command).install(specs)

    def refresh(self, spec: PackageSpec, changed: Sequence[Change]) -> None:
        """As in Puppet, none of these providers reinstalls, but the notification is passed on."""

    def instances(self) -> Iterator[Resource]:
        for name, installed in sorted(self._provider(self._default, None).packages.get().items()):
            if versions := installed.versions:
                held = {"mark": "hold"} if installed.held else {}
                yield Resource("package", name, {"ensure": list(versions) if versions[1:] else versions[0], **held})

    def purgeable(self) -> list[Resource]:
        return [Resource("package", each.title, {}) for each in self.instances()]

    def _provider_class(self, resource: Resource) -> type[Provider] | None:
        name = resource.parameters.get("provider", self._default)
        return _load(name) if type(name) is str and name in PROVIDERS else None

    def _provider(self, name: str | None, command: str | None) -> Provider:
        if name is None or name not in PROVIDERS:
            raise ResourceError(f"muster has no package provider for this system; it has {', '.join(PROVIDERS)}")
        if (name, command) not in self._providers:
            self._providers[name, command] = _load(name)(self.context, command)
        return self._providers[name, command]


def _load(name: str) -> type[Provider]:
    provider: type[Provider] = getattr(import_module(f"{__package__}.{PROVIDERS[name]}"), name.capitalize())
    return provider


def _is_version(wanted: str) -> bool:
    return wanted not in (*ANY_VERSION, *REMOVED)


def _check_ensure(wanted: str, provider: type[Provider] | None) -> None:
    if not wanted:
        raise ResourceError("ensure must not be empty")
    if provider is None:
        return
    can_do = provider.purges if wanted == "purged" else provider.takes_versions or not _is_version(wanted)
    if wanted == "disabled" or not can_do:
        raise ResourceError(f"the {provider.tool} provider does not take ensure => {wanted!r}")


def _in_step(provider: Provider, wanted: str, state: PackageState) -> bool:
    versions = state.installed.versions
    if wanted in ("present", "installed"):
        return bool(versions)
    if wanted in REMOVED:
        return not versions and not (wanted == "purged" and state.installed.remains)
    if wanted == "latest":
        return any(state.latest is None or provider.compare(each, state.latest) == 0 for each in versions)
    return any(provider.satisfies(version, wanted) for version in versions)


def _batch(spec: PackageSpec) -> Hashable:
    """What packages must share to be installed by one command. Only a version lets it downgrade, or break a hold."""
    if spec.source or spec.responsefile:
        return None
    aim = (spec.ensure[0] == "latest", spec.version is None)
    options = (spec.install_options, spec.environment, spec.keep_configuration, spec.allow_cdrom)
    return spec.provider, spec.command, aim, options


def _options(resource: Resource, name: str) -> tuple[str, ...]:
    """Each is a string, or a hash whose entries become `key=value`."""
    options: list[str] = []
    for option in flatten([resource.parameters.get(name, [])]):
        if type(option) is dict:
            options += sorted(f"{key}={value}" for key, value in option.items())
        elif option is not None:
            options.append(str(option))
    return tuple(options)


def _environment(resource: Resource) -> tuple[tuple[str, str], ...]:
    settings = resource.texts("environment")
    if not all(re.match(r"\w+=", setting) for setting in settings):
        raise ResourceError("each item of environment must have the form NAME=value")
    return tuple((name, value) for name, _, value in (setting.partition("=") for setting in settings))
