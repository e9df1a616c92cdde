"""The rpm, yum and dnf providers."""

from collections.abc import Hashable, Sequence

from muster_agent.errors import ResourceError
from muster_agent.resource import Context
from muster_agent.types.observed import Observed
from muster_agent.types.package.provider import Installed, PackageSpec, Provider
from muster_agent.types.package.versions import compare_rpm, is_range

FORMAT = r"%{NAME} %{ARCH} %|EPOCH?{%{EPOCH}:}:{}|%{VERSION}-%{RELEASE}\n"
REPOSITORY_OPTIONS = ("--enablerepo", "--disablerepo", "--disableexcludes")
UPDATES_ON_OFFER = 100
ARCHITECTURES = ("noarch", "x86_64", "i686", "aarch64", "ppc64le", "s390x")


class Rpm(Provider):
    """Installs packages from files, and reads rpm's database for the other two providers as well."""

    tool = "rpm"
    parameters = frozenset({"allow_virtual", "install_only", "install_options", "uninstall_options"})

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, None)
        self._other_names: dict[str, Installed] = {}

    def list_packages(self) -> dict[str, Installed]:
        packages: dict[str, Installed] = {}
        self._other_names = {}
        for name, architecture, version in self._rows("-qa", check=True):
            for table, key in ((packages, name), (self._other_names, f"{name}.{architecture}")):
                table[key] = Installed((*table.get(key, Installed()).versions, version))
        return packages

    def _rows(self, *arguments: str, check: bool = False) -> list[list[str]]:
        done = self.system.run(["rpm", "--nosignature", "--nodigest", "--qf", FORMAT, *arguments], check=check)
        rows = [] if done.status else [line.split() for line in done.stdout.splitlines()]
        return [row for row in rows if len(row) == 3]

    def query(self, spec: PackageSpec) -> Installed:
        return self._by_name(spec) or Installed(tuple(row[2] for row in self._providers(spec)))

    def _by_name(self, spec: PackageSpec) -> Installed | None:
        if found := self.packages.get().get(spec.name) or self._other_names.get(spec.name):
            return found
        # rpm also knows a package as name-version.
        rows = self._rows("-q", spec.name) if any(map(str.isdecimal, spec.name)) else []
        return Installed(tuple(row[2] for row in rows)) if rows else None

    def _providers(self, spec: PackageSpec) -> list[list[str]]:
        return [] if spec.allow_virtual is False else self._rows("-q", "--whatprovides", spec.name)

    def compare(self, left: str, right: str) -> int:
        return compare_rpm(left, right)

    def satisfies(self, version: str, wanted: str) -> bool:
        stem, _, last = wanted.rpartition(".")
        return super().satisfies(version, stem if last in ARCHITECTURES else wanted)

    def latest(self, spec: PackageSpec) -> str | None:
        return next((row[2] for row in self._rows("-qp", self.required_source(spec), check=True)), None)

    def install(self, specs: Sequence[PackageSpec]) -> None:
        for spec in specs:
            mode = ["-U", "--oldpackage"] if self.query(spec).versions and not spec.install_only else ["-i"]
            self.run_for(spec, "rpm", *mode, *spec.install_options, self.required_source(spec))

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        # Otherwise rpm refuses a name with several versions, such as that of the kernels.
        every_version = ["--allmatches"] if spec.install_only else []
        self.run_for(spec, "rpm", *spec.uninstall_options, "-e", *every_version, self._real_name(spec))

    def _real_name(self, spec: PackageSpec) -> str:
        """The name of the package that provides a virtual one."""
        if self._by_name(spec):
            return spec.name
        providers = sorted({row[0] for row in self._providers(spec)})
        if len(providers) > 1:
            raise ResourceError(f"{spec.name} is provided by {' and '.join(providers)}: name the one to remove")
        return providers[0] if providers else spec.name


class Yum(Rpm):
    """Installs packages, with those that they need, from repositories."""

    tool = "yum"

    def __init__(self, context: Context, command: str | None) -> None:
        super().__init__(context, command)
        self._updates: dict[Hashable, Observed[dict[str, str]]] = {}

    def latest(self, spec: PackageSpec) -> str | None:
        """As in Puppet, only the repositories have a say, and `source` has none."""
        key = (self._repositories(spec), spec.environment)
        updates = self._updates.setdefault(key, Observed(self.context, lambda: self._list_updates(spec)))
        return updates.get().get(spec.name)

    def _repositories(self, spec: PackageSpec) -> tuple[str, ...]:
        options = spec.install_options
        return tuple(
            option
            for before, option in zip(("", *options), options, strict=False)
            if option.startswith(REPOSITORY_OPTIONS) or before in REPOSITORY_OPTIONS
        )

    def _list_updates(self, spec: PackageSpec) -> dict[str, str]:
        # A new repository asks whether its key is to be trusted.
        command = [self.tool, "-q", "-y", *self._repositories(spec), "check-update"]
        done = self.system.run(command, environment=dict(spec.environment))
        if done.status not in (0, UPDATES_ON_OFFER):
            said = done.stderr.strip()[-2000:]
            self.context.log("warning", f"no updates are known, as {self.tool} exited with {done.status}: {said}")
            return {}
        updates: dict[str, str] = {}
        for name, version in _listed(done.stdout.partition("\nObsoleting")[0]):
            updates |= {name: version, name.rpartition(".")[0]: version}
        return updates

    def install(self, specs: Sequence[PackageSpec]) -> None:
        actions: dict[str, list[str]] = {}
        for spec in specs:
            action, target = self._step(spec)
            actions.setdefault(action, []).append(target)
        for action, targets in actions.items():
            self.run_for(specs[0], self.tool, "-y", *specs[0].install_options, action, *targets)
        self.packages.forget()
        for spec in specs:
            self._check_installed(spec)

    def _check_installed(self, spec: PackageSpec) -> None:
        """yum exits with 0 when it finds only some of the packages, or another version."""
        is_pattern = spec.name.startswith("@") or not set(spec.name).isdisjoint("*?[")
        if not spec.version and (is_pattern or spec.source):
            return
        versions = self.query(spec).versions
        if not any(not spec.version or self.satisfies(version, spec.version) for version in versions):
            raise ResourceError(f"{self.tool} did not install {spec.name} {spec.version or ''}".strip())

    def _step(self, spec: PackageSpec) -> tuple[str, str]:
        """The command and its target. `install` may lower a version too, so it is only for what is not there."""
        present = self.query(spec).versions
        if spec.allow_virtual is False and not present and not spec.source:
            self.run_for(spec, self.tool, "-q", "-y", *self._repositories(spec), "list", spec.name)
        if spec.ensure[0] == "latest":
            if spec.source:
                self.context.log("warning", f"the latest {spec.name} comes from the repositories, not from its source")
            return "upgrade" if present else "install", spec.name
        if not spec.version:
            return "install", spec.source or spec.name
        version = self._best_offered(spec) if is_range(spec.version) and not spec.source else spec.version
        target = spec.source or _with_version(spec.name, version)
        if not present:
            return "install", target
        is_lower = not is_range(version) and all(self.compare(each, version) > 0 for each in present)
        return "downgrade" if is_lower and not spec.install_only else "upgrade", target

    def _best_offered(self, spec: PackageSpec) -> str:
        command = [self.tool, "-q", "-y", *self._repositories(spec), "list", "--showduplicates", spec.name]
        listing = self.system.run(command, environment=dict(spec.environment)).stdout
        return self.best(spec, [version for _, version in _listed(listing)])

    def remove(self, spec: PackageSpec, purge: bool) -> None:
        # Only a purge may take with it the packages that depend on this one.
        if purge:
            self.run_for(spec, self.tool, "-y", *spec.uninstall_options, "remove", spec.name)
        else:
            super().remove(spec, purge)


class Dnf(Yum):
    """Yum's successor, which takes the same commands."""

    tool = "dnf"


def _with_version(package: str, version: str) -> str:
    name, _, architecture = package.rpartition(".")
    return f"{name}-{version}.{architecture}" if architecture in ARCHITECTURES else f"{package}-{version}"


def _listed(output: str) -> list[tuple[str, str]]:
    """The `name.arch` and version in each row of a listing, in which a long name pushes the rest onto the next line."""
    rows = (line.split() for line in output.replace("\n ", " ").splitlines())
    return [(row[0], row[1]) for row in rows if len(row) == 3 and "." in row[0] and "-" in row[1]]
