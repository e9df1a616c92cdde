"""What the package type asks of a package manager."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cmp_to_key
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Context
from muster_agent.types.observed import Observed
from muster_agent.types.package.versions import in_range, is_range

ANY_VERSION = ("present", "installed", "latest")


class PackageSpec(NamedTuple):
    name: str
    ensure: tuple[str, ...]
    """Any of these is in step. The first is what a change aims for."""
    provider: str | None
    command: str | None
    source: str | None
    responsefile: str | None
    install_options: tuple[str, ...]
    uninstall_options: tuple[str, ...]
    keep_configuration: bool
    mark: str
    allow_virtual: bool | None
    install_only: bool
    reinstall_on_refresh: bool

    @property
    def version(self) -> str | None:
        """The version or range to install, if it matters."""
        return None if self.ensure[0] in ANY_VERSION else self.ensure[0]


class Installed(NamedTuple):
    versions: tuple[str, ...] = ()
    held: bool = False
    remains: bool = False
    """Whether there is something to purge, such as the configuration of a removed package."""


class Provider(ABC):
    tool: ClassVar[str]
    holds: ClassVar[bool] = False

    def __init__(self, context: Context, command: str | None) -> None:
        self.context = context
        self.system = context.system
        self.program = command or self.tool
        self.packages = Observed(context, self.list_packages)

    @abstractmethod
    def list_packages(self) -> dict[str, Installed]:
        """Everything that is installed, in one query."""

    @abstractmethod
    def compare(self, left: str, right: str) -> int: ...

    @abstractmethod
    def latest(self, spec: PackageSpec) -> str | None:
        """The version that an upgrade would bring, or None if there is none on offer."""

    @abstractmethod
    def install(self, specs: Sequence[PackageSpec], again: bool = False) -> None:
        """Several specs have no source and share their options. `again` installs what is already there."""

    @abstractmethod
    def remove(self, spec: PackageSpec, purge: bool) -> None: ...

    def hold(self, spec: PackageSpec, held: bool) -> None:
        raise ResourceError(f"{self.tool} cannot hold a package")

    def query(self, spec: PackageSpec) -> Installed:
        return self.packages.get().get(spec.name, Installed())

    def satisfies(self, version: str, wanted: str) -> bool:
        return in_range(version, wanted, self.compare) if is_range(wanted) else self.compare(version, wanted) == 0

    def best(self, spec: PackageSpec, offered: Sequence[str]) -> str:
        fitting = [version for version in offered if self.satisfies(version, spec.ensure[0])]
        if not fitting:
            raise ResourceError(f"no version of {spec.name} that is on offer is {spec.ensure[0]}")
        return max(fitting, key=cmp_to_key(self.compare))

    def required_source(self, spec: PackageSpec) -> str:
        if not spec.source:
            raise ResourceError(f"{self.tool} installs from a file: give the package a source")
        return spec.source
