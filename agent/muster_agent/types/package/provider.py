"""What the package type asks of a package manager."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cmp_to_key
from typing import ClassVar, NamedTuple

from muster_agent.errors import ResourceError
from muster_agent.resource import Context
from muster_agent.types.observed import Observed
from muster_agent.types.package.versions import in_range, is_range

ANY_VERSION = ("present", "installed", "latest")
REMOVED = ("absent", "purged")


class PackageSpec(NamedTuple):
    """A package resource's parameters. Those that its provider does not take have their defaults."""

    name: str
    ensure: tuple[str, ...]
    """Any of these is in step. The first is what a change aims for."""
    provider: str | None
    command: str | None
    source: str | None
    responsefile: str | None
    install_options: tuple[str, ...]
    uninstall_options: tuple[str, ...]
    environment: tuple[tuple[str, str], ...]
    keep_configuration: bool
    mark: str
    allow_cdrom: bool
    allow_virtual: bool | None
    install_only: bool

    @property
    def version(self) -> str | None:
        """The version or range to install, if it matters."""
        return None if self.ensure[0] in ANY_VERSION else self.ensure[0]


class Installed(NamedTuple):
    """What there is of a package on the machine."""

    versions: tuple[str, ...] = ()
    held: bool = False
    remains: bool = False
    """Whether there is something to purge, such as the configuration of a removed package."""


class Provider(ABC):
    """One package manager, for one run."""

    tool: ClassVar[str]
    parameters: ClassVar[frozenset[str]]
    """Those that it acts on, beyond the ones that every provider does. They are the same as in Puppet."""
    purges: ClassVar[bool] = True
    takes_versions: ClassVar[bool] = True
    unattended: ClassVar[Mapping[str, str]] = {}
    """The variables that keep the tool from asking questions."""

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
    def install(self, specs: Sequence[PackageSpec]) -> None:
        """Several specs have no source, and share their options and environment."""

    @abstractmethod
    def remove(self, spec: PackageSpec, purge: bool) -> None: ...

    def mark(self, spec: PackageSpec) -> None:
        """Holds or releases a package that is otherwise as it should be."""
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

    def run_for(self, spec: PackageSpec, *command: str) -> str:
        """Runs a command that must succeed, with the resource's `environment`."""
        return self.system.run(command, environment={**self.unattended, **dict(spec.environment)}, check=True).stdout
